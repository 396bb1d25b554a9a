#include "sim/import/topology/topology.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <unordered_set>

#include <boost/graph/adjacency_list.hpp>
#include <boost/graph/connected_components.hpp>
#include <boost/graph/topological_sort.hpp>

#include "models/network/cluster_spec.hpp"
#include "models/units/lists.hpp"

namespace clustersim {
namespace {

using Groups = std::vector<SlurmTopology::Group>;
using Pods = std::vector<std::vector<int>>;  // The nodes on each leaf of each pod.
using Wiring = boost::adjacency_list<boost::vecS, boost::vecS, boost::directedS>;
using Links = boost::adjacency_list<boost::vecS, boost::vecS, boost::undirectedS>;

std::map<std::string, std::size_t> by_name(const Groups& groups, const Draft& draft) {
  std::map<std::string, std::size_t> index;
  for (const auto& group : groups) {
    const auto [first, fresh] = index.emplace(group.name, index.size());
    if (!fresh) {
      draft.refuse(
          fmt::format(R"("{:.80}" is given twice, first on line {})", group.name, groups[first->second].line),
          group.line);
    }
  }
  return index;
}

/// A node that several groups list counts for the first.
std::vector<int> own_nodes(const Groups& groups, Draft& draft) {
  std::unordered_set<std::string_view> seen;
  std::vector<int> counts;
  for (const auto& group : groups) {
    const auto own =
        std::ranges::count_if(group.nodes, [&](const std::string& node) { return seen.insert(node).second; });
    counts.push_back(static_cast<int>(own));
    if (own == std::ssize(group.nodes)) continue;
    draft.warn(fmt::format("{} nodes of {:.80} were already listed, and count once",
                           std::ssize(group.nodes) - own, group.name),
               group.line);
  }
  return counts;
}

/// The leaves of the island with the most nodes, by the first switch above each.
Pods pods_of(const Groups& switches, Draft& draft) {
  const auto index = by_name(switches, draft);
  Wiring wiring(switches.size());
  Links links(switches.size());
  std::vector<std::size_t> parent(switches.size(), switches.size());
  for (std::size_t at = 0; at < switches.size(); ++at) {
    for (const std::string& name : switches[at].children) {
      const auto child = index.find(name);
      if (child == index.end())
        draft.refuse(fmt::format(R"(the switch "{:.80}" is not defined)", name), switches[at].line);
      boost::add_edge(at, child->second, wiring);
      boost::add_edge(at, child->second, links);
      parent[child->second] = std::min(parent[child->second], at);
    }
  }
  try {
    std::vector<std::size_t> order;
    boost::topological_sort(wiring, std::back_inserter(order));
  } catch (const boost::not_a_dag&) {
    draft.refuse("a switch is its own ancestor; remove the cycle");
  }
  std::vector<std::size_t> island(switches.size());
  std::vector<int> sizes(boost::connected_components(links, island.data()));
  const std::vector<int> nodes = own_nodes(switches, draft);
  for (std::size_t at = 0; at < switches.size(); ++at) sizes[island[at]] += nodes[at];
  const auto largest = static_cast<std::size_t>(std::ranges::max_element(sizes) - sizes.begin());
  std::map<std::size_t, std::vector<int>> by_parent;
  for (std::size_t at = 0; at < switches.size(); ++at) {
    if (nodes[at] == 0) continue;
    if (island[at] == largest) {
      by_parent[parent[at]].push_back(nodes[at]);
    } else {
      draft.warn(fmt::format("{:.80} and its {} nodes are not connected to the rest, so no job can span "
                             "them, and they are left out",
                             switches[at].name, nodes[at]),
                 switches[at].line);
    }
  }
  return mapped(by_parent, [](const auto& pod) { return pod.second; });
}

/// Every leaf and pod gets the room of the largest, and a smaller one leaves a gap.
void place_on_leaves(const Pods& pods, Draft& draft) {
  std::size_t per_leaf = 0;
  std::size_t leaves_per_pod = 0;
  std::vector<std::string> shown;
  for (const std::vector<int>& leaves : pods) {
    per_leaf = std::max<std::size_t>(per_leaf, std::ranges::max(leaves));
    leaves_per_pod = std::max(leaves_per_pod, leaves.size());
    shown.push_back(joined_by(leaves, ", "));
  }
  std::vector<std::size_t> places;
  for (std::size_t pod = 0; pod < pods.size(); ++pod) {
    for (std::size_t leaf = 0; leaf < pods[pod].size(); ++leaf) {
      for (int slot = 0; slot < pods[pod][leaf]; ++slot)
        places.push_back((pod * leaves_per_pod + leaf) * per_leaf + slot);
    }
  }
  if (places.empty()) draft.refuse("names no node");
  if (places.back() >= most_gpus) draft.refuse("its leaves are too uneven to lay out");
  draft.note(
      ImportNote::Kind::read,
      fmt::format("{} nodes{}, on leaves of {:.200}", places.size(),
                  pods.size() > 1 ? fmt::format(" in {} pods", pods.size()) : "", joined_by(shown, "; ")));
  draft.fill("cluster.nodes", places.size());
  draft.set("cluster.fabric.nodes_per_leaf", per_leaf);
  if (pods.size() > 1) draft.set("cluster.fabric.nodes_per_pod", per_leaf * leaves_per_pod);
  draft.assume("cluster.fabric.oversubscription", 1,
               "Slurm's topology guides placement, and states no bandwidth");
  const double wanted = std::max(1.0, draft.number("cluster.nodes").value_or(1));
  if (wanted > static_cast<double>(places.size())) {
    return draft.warn(
        fmt::format("the job has {} nodes, more than this topology; they are put on full leaves", wanted));
  }
  if (wanted < static_cast<double>(places.size())) draft.set("cluster.fabric.total_nodes", places.back() + 1);
  places.resize(static_cast<std::size_t>(wanted));
  if (places.back() + 1 != places.size()) draft.set("cluster.fabric.node_list", places);
}

void place_on_blocks(const SlurmTopology& topology, Draft& draft) {
  by_name(topology.blocks, draft);
  std::vector<int> sizes = own_nodes(topology.blocks, draft);
  std::erase(sizes, 0);
  if (sizes.empty()) draft.refuse("names no node");
  const double segment =
      topology.block_sizes.empty() ? std::ranges::min(sizes) : topology.block_sizes.front();
  const int all = summed(sizes);
  const double usable = summed(sizes, [&](int size) { return std::floor(size / segment) * segment; });
  if (usable == 0) draft.refuse(fmt::format("no block holds the {} nodes of the first block size", segment));
  if (draft.gpus_per_node() >
      4) {  // Such servers have no NVLink between them, so a block is a part of the fabric.
    return place_on_leaves({sizes}, draft);
  }
  draft.note(ImportNote::Kind::read,
             fmt::format("{} nodes in blocks of {:.200}; segments of {} use {} and leave {}", all,
                         joined_by(sizes, ", "), segment, usable, all - usable));
  if (!draft.gpus_per_node()) draft.assume("cluster.node.gpus", 4, "as in a tray of an NVLink rack");
  draft.assume("cluster.nvlink.domain", segment * *draft.gpus_per_node(),
               "a block is assumed to be an NVLink domain");
  if (!draft.find("cluster.nodes") && all > usable) {
    draft.assume("cluster.spares", all - usable, "the nodes left over after whole segments");
  }
  draft.fill("cluster.nodes", usable);
  draft.skip("the fabric between blocks, of which the file says nothing");
}

}  // namespace

void place_on_topology(const SlurmTopology& topology, Draft& draft) {
  if (topology.switches.empty() == topology.blocks.empty())
    draft.refuse("must have switches or blocks, and not both");
  if (topology.blocks.empty()) return place_on_leaves(pods_of(topology.switches, draft), draft);
  place_on_blocks(topology, draft);
}

}  // namespace clustersim
