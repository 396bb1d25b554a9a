#include <array>
#include <numeric>
#include <vector>

#include <boost/graph/adjacency_list.hpp>
#include <boost/graph/boykov_kolmogorov_max_flow.hpp>

#include "models/network/fabric_layout.hpp"
#include "models/network/topology.hpp"

namespace clustersim {
namespace {

using Traits = boost::adjacency_list_traits<boost::vecS, boost::vecS, boost::directedS>;
struct Arc {
  double capacity = 0;
  double residual = 0;
  Traits::edge_descriptor reverse;
};
using Graph = boost::adjacency_list<boost::vecS, boost::vecS, boost::directedS, boost::no_property, Arc>;

void add_cable(Graph& graph, std::size_t a, std::size_t b, Bandwidth capacity) {
  if (capacity.si <= 0) return;
  const auto there = boost::add_edge(a, b, Arc{capacity.si}, graph).first;
  const auto back = boost::add_edge(b, a, Arc{capacity.si, 0, there}, graph).first;
  graph[there].reverse = back;
}

struct Leaf {
  std::array<Bandwidth, 2> to_half;
  Bandwidth up;

  bool operator==(const Leaf&) const = default;
};

/// The fabric's cables, with what faults leave of them.
struct Cables {
  std::vector<Leaf> leaves;
  std::vector<Bandwidth> to_core;   // By pod.
  std::vector<Bandwidth> to_sites;  // By site.
};

Cables cables_of(const Topology& topology) {
  const ClusterSpec& cluster = topology.cluster();
  const FabricLayout& layout = topology.layout();
  std::vector<int> before(layout.blocks);  // The job's nodes in earlier blocks.
  for (int node = 0; node < cluster.nodes; ++node) ++before[topology.block_of(node)];
  std::exclusive_scan(before.begin(), before.end(), before.begin(), 0);
  std::vector<std::uint8_t> half_of(cluster.nodes);
  std::vector<std::array<int, 2>> nodes_in(layout.blocks);  // By half.
  for (int node = 0; node < cluster.nodes; ++node) {
    const int block = topology.block_of(node);
    half_of[node] = before[block]++ < cluster.nodes / 2 ? 0 : 1;
    ++nodes_in[block][half_of[node]];
  }

  Cables cables{.to_core = std::vector(layout.pods, layout.core_bandwidth * layout.core_links)};
  const Bandwidth of_a_node = layout.nic_bandwidth * layout.nics / layout.rails;
  cables.leaves.reserve(layout.leaves());
  for (const auto& [first, second] : nodes_in) {
    cables.leaves.insert(cables.leaves.end(), layout.rails,
                         {{of_a_node * first, of_a_node * second}, layout.uplink_bandwidth * layout.uplinks});
  }
  if (!cluster.fabric) return cables;
  if (layout.sites > 1) cables.to_sites.assign(layout.sites, cluster.fabric->sites->bandwidth);
  for (const LinkFault& fault : cluster.fabric->faults) {
    if (fault.at >= count_links(fault.link, cluster, layout).places) continue;
    const double lost = 1 - fault.capacity;
    if (fault.link == LinkKind::site) cables.to_sites[fault.at] = cables.to_sites[fault.at] * fault.capacity;
    if (fault.link == LinkKind::core) cables.to_core[fault.at] -= layout.core_bandwidth * lost;
    if (fault.link == LinkKind::uplink) cables.leaves[fault.at].up -= layout.uplink_bandwidth * lost;
    if (fault.link != LinkKind::nic) continue;
    Leaf& leaf = cables.leaves[layout.leaf_of(topology.block_of(fault.at), fault.index)];
    leaf.to_half[half_of[fault.at]] -= layout.nic_bandwidth * lost;
  }
  return cables;
}

}  // namespace

// The graph is folded. A pod's spines are one vertex, and so are a site's core and each run of like leaves.
Bandwidth bisection_bandwidth(const ClusterSpec& cluster, std::uint64_t seed) {
  if (cluster.nodes < 2) return {};
  const Topology topology(cluster, {}, {.seed = seed});
  const FabricLayout& layout = topology.layout();
  const Cables cables = cables_of(topology);

  enum Vertex : std::size_t { first_half, second_half, between_sites, first_pod };
  std::vector<int> runs;  // The first leaf of each, with one more at the end.
  const int leaves_a_pod = layout.blocks_per_pod * layout.rails;
  for (int leaf = 0; leaf < layout.leaves(); ++leaf) {
    if (leaf % leaves_a_pod == 0 || cables.leaves[leaf] != cables.leaves[leaf - 1]) runs.push_back(leaf);
  }
  runs.push_back(layout.leaves());
  const std::size_t first_core = first_pod + layout.pods + runs.size();
  Graph graph(first_core + layout.sites);
  for (std::size_t run = 0; run + 1 < runs.size(); ++run) {
    const Leaf& leaf = cables.leaves[runs[run]];
    const int count = runs[run + 1] - runs[run];
    const int pod = runs[run] / leaves_a_pod;
    const std::size_t vertex = first_pod + layout.pods + run;
    add_cable(graph, first_half, vertex, leaf.to_half[0] * count);
    add_cable(graph, second_half, vertex, leaf.to_half[1] * count);
    if (layout.tiers() > 1) add_cable(graph, vertex, first_pod + pod, leaf.up * count);
  }
  for (int pod = 0; layout.tiers() > 2 && pod < layout.pods; ++pod)
    add_cable(graph, first_pod + pod, first_core + layout.site_of_pod(pod), cables.to_core[pod]);
  for (std::size_t site = 0; site < cables.to_sites.size(); ++site)
    add_cable(graph, (layout.tiers() > 2 ? first_core : first_pod) + site, between_sites,
              cables.to_sites[site]);
  return {boost::boykov_kolmogorov_max_flow(
      graph, boost::get(&Arc::capacity, graph), boost::get(&Arc::residual, graph),
      boost::get(&Arc::reverse, graph), boost::get(boost::vertex_index, graph), first_half, second_half)};
}

}  // namespace clustersim
