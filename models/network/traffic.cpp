#include <algorithm>
#include <tuple>
#include <utility>

#include "models/catalog/traits.hpp"
#include "models/network/algorithms.hpp"
#include "models/network/scrambled.hpp"

namespace clustersim {
namespace {

double nvls_efficiency(const Topology& topology) {
  const double speed = traits_of(topology.cluster().node.gpu.architecture).nvls_speed;
  return topology.constants().nvls_efficiency * (speed > 0 ? speed : 1);
}

struct Loads {
  double out;
  double in;
};

/// What each of `members` sends to switches that reduce and multicast, and gets from them. A gather sends up
/// the member's own part and brings down the whole, and a scatter does the opposite.
Loads to_switches(Pattern pattern, double members) {
  return {gathers_in_switches(pattern) ? 1 / members : 1, scatters_in_switches(pattern) ? 1 / members : 1};
}

}  // namespace

Traffic::Traffic(Router& router)
    : router_(router),
      topology_(router.topology()),
      gpus_per_node_(topology_.cluster().node.gpus),
      per_leaf_(topology_.layout().leaves()),
      per_pod_(topology_.layout().pods),
      per_site_(topology_.layout().sites) {}

void Traffic::add(const Communicator& group, Pattern pattern) {
  const std::span<const int> ranks = group.in_rank_order();
  if (pattern == Pattern::send) return send(group, ranks.front(), ranks.back());
  if (pattern == Pattern::shift) {
    for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
      send(group, ranks[rank], ranks[(rank + 1) % ranks.size()]);
    }
    return;
  }
  if (group.shape().widest > 1) inside_islands(group, pattern);
  const int islands = group.shape().islands;
  if (islands == 1) return;
  if (pattern == Pattern::all_to_all) return all_to_all(group);
  find_ports(group);
  if (uses_sharp(pattern)) switch_tree(group, pattern);
  if (group.shape().sites > 1 && pattern != Pattern::chain) return through_sites(group, pattern);
  if (uses_sharp(pattern)) return;
  island_flows(pattern, islands,
               [&](int from, int to, double load) { between(ports_of(from), ports_of(to), load); });
}

// The pattern runs inside each site, and a ring over the sites carries one copy of what they have reduced. A
// tree's sum is at its two roots, and any other's is shared among all the ranks.
void Traffic::through_sites(const Communicator& group, Pattern pattern) {
  const GroupShape& shape = group.shape();
  std::vector<int> firsts;  // Of each site's islands, with one more at the end.
  for (int island = 0; island < shape.islands; ++island) {
    if (island == 0 || group.site_of_island(island) != group.site_of_island(island - 1))
      firsts.push_back(island);
  }
  firsts.push_back(shape.islands);
  const auto ports_in = [&](int site) {
    const int first = port_starts_[firsts[site]];
    return std::span(ports_).subspan(first, port_starts_[firsts[site + 1]] - first);
  };
  const auto passed_on = [](double members) { return (members - 1) / members; };
  const bool shards = pattern == Pattern::ring || pattern == Pattern::pat;
  const bool one_way = gathers_in_switches(pattern) || scatters_in_switches(pattern);
  const double across = passed_on(shape.sites) * (shards ? 1 / passed_on(shape.ranks) : one_way ? 1 : 2);
  for (int site = 0; site < shape.sites; ++site) {
    const int first = firsts[site];
    const int islands = firsts[site + 1] - first;
    const int next = (site + 1) % shape.sites;
    if (islands > 1 && !uses_sharp(pattern)) {
      const double ranks = 1.0 * shape.ranks * islands / shape.islands;
      const double inside = shards ? passed_on(ranks) / passed_on(shape.ranks) : 1;
      island_flows(pattern, islands, [&](int from, int to, double load) {
        between(ports_of(first + from), ports_of(first + to), load * inside);
      });
    }
    const bool one_root = islands == 1 && firsts[next + 1] - firsts[next] == 1;
    if (shards || uses_sharp(pattern) || one_root) {
      between(ports_in(site), ports_in(next), across);
    } else {
      between(ports_of(first), ports_of(firsts[next]), across / 2);
      between(ports_of(firsts[site + 1] - 1), ports_of(firsts[next + 1] - 1), across / 2);
    }
  }
}

// NCCL runs a ring or tree for each NIC that the island's ranks are next to.
void Traffic::find_ports(const Communicator& group) {
  ports_.clear();
  port_starts_.clear();
  for (int island = 0; island < group.shape().islands; ++island) {
    port_starts_.push_back(static_cast<int>(ports_.size()));
    for (const int gpu : group.island(island)) {
      router_.append_ports(gpu / gpus_per_node_, gpu % gpus_per_node_, ports_);
    }
    if (group.island(island).size() == 1) continue;
    const auto first = ports_.begin() + port_starts_.back();
    const auto nic_of = [](const Port& port) { return std::pair(port.node, port.nic); };
    const auto order_of = [](const Port& port) { return std::tuple(port.node, port.nic, port.gpu); };
    if (!std::ranges::is_sorted(first, ports_.end(), {}, nic_of))
      std::ranges::sort(first, ports_.end(), {}, order_of);
    ports_.erase(std::ranges::unique(first, ports_.end(), {}, nic_of).begin(), ports_.end());
  }
  port_starts_.push_back(static_cast<int>(ports_.size()));
}

std::span<const Port> Traffic::ports_of(int island) const {
  return std::span(ports_).subspan(port_starts_[island], port_starts_[island + 1] - port_starts_[island]);
}

// Each side divides the load evenly among its NICs, and like-numbered NICs pair up.
void Traffic::between(std::span<const Port> from, std::span<const Port> to, double load) {
  const std::size_t slices = from.size() * to.size();
  if (slices == 1) return router_.over_fabric(from.front(), to.front(), load);
  const double slice = load / static_cast<double>(slices);
  for (std::size_t done = 0, source = 0, target = 0; done < slices;) {
    const std::size_t source_end = (source + 1) * to.size();
    const std::size_t target_end = (target + 1) * from.size();
    const std::size_t end = std::min(source_end, target_end);
    router_.over_fabric(from[source], to[target], slice * static_cast<double>(end - done));
    done = end;
    source += end == source_end ? 1 : 0;
    target += end == target_end ? 1 : 0;
  }
}

void Traffic::inside_islands(const Communicator& group, Pattern pattern) {
  const GroupShape& shape = group.shape();
  for (int index = 0; index < shape.islands; ++index) {
    const std::span<const int> island = group.island(index);
    if (island.size() == 1) continue;
    const auto size = static_cast<double>(island.size());
    // The rings and chains start at different GPUs, so the hop that each lacks is spread evenly.
    double load = 2 * (size - 1) / size;
    if (pattern == Pattern::ring || pattern == Pattern::chain)
      load = shape.islands == 1 ? 1 : (size - 1) / size;
    if (pattern == Pattern::sharp_gather || pattern == Pattern::sharp_scatter) load = (size - 1) / size;
    if (pattern == Pattern::all_to_all) {
      const bool relays = shape.islands > 1 && topology_.layout().rails > 1 && !shape.over_pcie;
      const double on_node = std::min<double>(size, gpus_per_node_);
      load = (size - 1 + (relays ? (shape.ranks - size) * (on_node - 1) / on_node : 0)) / shape.ranks;
    }
    if (pattern == Pattern::nvls || pattern == Pattern::nvls_sharp) {
      load = (1 + 1 / size) / nvls_efficiency(topology_);  // The buffer, and then its own part of the sum.
    }
    if (shape.over_pcie) {
      inside_by_pcie(group, island, pattern, load);
      continue;
    }
    Loads both{load, load};
    if (pattern == Pattern::nvls_gather || pattern == Pattern::nvls_scatter) {
      const auto [out, in] = to_switches(pattern, size);
      both = {out / nvls_efficiency(topology_), in / nvls_efficiency(topology_)};
    }
    for (const int gpu : island) {
      router_.on_gpu_link(LinkKind::nvlink, gpu, Direction::out, both.out);
      router_.on_gpu_link(LinkKind::nvlink, gpu, Direction::in, both.in);
    }
  }
}

void Traffic::inside_by_pcie(const Communicator& group, std::span<const int> island, Pattern pattern,
                             double load) {
  const std::size_t peers = pattern == Pattern::all_to_all ? island.size() - 1 : 1;
  const double each = load / static_cast<double>(peers);
  for (std::size_t rank = 0; rank < island.size(); ++rank) {
    for (std::size_t distance = 1; distance <= peers; ++distance) {
      const int from = island[rank];
      const int to = island[(rank + distance) % island.size()];
      if (group.share_nvlink(from, to)) {
        router_.on_gpu_link(LinkKind::nvlink, from, Direction::out, each);
        router_.on_gpu_link(LinkKind::nvlink, to, Direction::in, each);
      } else {
        router_.over_pcie(from, to, each);
      }
    }
  }
}

// Each island sends the buffer up once and gets the sum back; a switch passes on one copy for all below it.
void Traffic::switch_tree(const Communicator& group, Pattern pattern) {
  const auto [out, in] = to_switches(pattern, group.shape().islands);
  const FabricLayout& layout = topology_.layout();
  const int tiers = group.tiers();
  for (int island = 0; island < group.shape().islands; ++island) {
    const std::span<const Port> ports = ports_of(island);
    const double load = 1 / static_cast<double>(ports.size());
    for (const Port& port : ports) {
      router_.through_port(port, Direction::out, load * out);
      router_.through_port(port, Direction::in, load * in);
      router_.note_connection(load, false);
      const int block = topology_.block_of(port.node);
      const auto leaf = static_cast<LinkId>(layout.leaf_of(block, port.nic));
      const auto pod = static_cast<LinkId>(topology_.pod_of_block(block));
      per_leaf_.add(leaf, load);
      per_pod_.add(pod, load);
    }
  }
  constexpr double evenly = 1e12;  // The subnet manager lays the trees out; nothing is hashed.
  const double share_of_leaf = 1.0 / std::min(layout.rails, static_cast<int>(ports_of(0).size()));
  for (const LinkId leaf : per_leaf_.loaded()) {
    const double load = std::min(per_leaf_[leaf], share_of_leaf);
    if (tiers > 1) router_.to_many(LinkKind::uplink, static_cast<int>(leaf), 0, evenly, load);
  }
  for (const LinkId pod : per_pod_.loaded()) {
    if (tiers > 2)
      router_.to_many(LinkKind::core, static_cast<int>(pod), 0, evenly, std::min(per_pod_[pod], 1.0));
  }
  per_leaf_.clear();
  per_pod_.clear();
}

// With PXN a message crosses NVLink to its receiver's rail first, so only other blocks lie beyond the leaf.
void Traffic::all_to_all(const Communicator& group) {
  const double ranks = group.shape().ranks;
  for (const int gpu : group.in_rank_order()) {
    const int block = topology_.block_of(gpu / gpus_per_node_);
    per_leaf_.add(static_cast<LinkId>(block), 1);
    per_pod_.add(static_cast<LinkId>(topology_.pod_of_block(block)), 1);
    per_site_.add(static_cast<LinkId>(topology_.site_of(gpu / gpus_per_node_)), 1);
  }
  const bool changes_rail = group.shape().over_pcie && topology_.layout().rails > 1;
  for (int index = 0; index < group.shape().islands; ++index) {
    const auto local = static_cast<double>(group.island(index).size());
    const double remote = ranks - local;
    for (const int gpu : group.island(index)) {
      const int block = topology_.block_of(gpu / gpus_per_node_);
      const int pod = topology_.pod_of_block(block);
      const int site = topology_.layout().site_of_pod(pod);
      const double past_site = ranks - per_site_[static_cast<LinkId>(site)];
      const double past_pod =
          topology_.layout().tiers() > 2 ? std::min(remote, ranks - per_pod_[static_cast<LinkId>(pod)]) : 0;
      double past_leaf = std::min(remote, ranks - per_leaf_[static_cast<LinkId>(block)]);
      if (changes_rail) past_leaf += (remote - past_leaf) * (1 - 1 / local);
      ports_.clear();
      router_.append_ports(gpu / gpus_per_node_, gpu % gpus_per_node_, ports_);
      const double share = 1 / (ranks * static_cast<double>(ports_.size()));
      for (const Port& port : ports_) {
        router_.through_port(port, Direction::out, remote * share);
        router_.through_port(port, Direction::in, remote * share);
        const std::uint64_t identity = scrambled(static_cast<std::uint64_t>(gpu)) + port.nic;
        const int leaf = topology_.layout().leaf_of(block, port.nic);
        router_.to_many(LinkKind::uplink, leaf, identity, past_leaf, past_leaf * share);
        router_.to_many(LinkKind::core, pod, ~identity, past_pod, past_pod * share);
        router_.to_many(LinkKind::site, site, identity, past_site, past_site * share);
        router_.note_connection(share, false);
        if (past_site > 0) router_.note_connection(share, true);
      }
    }
  }
  per_site_.clear();
  per_leaf_.clear();
  per_pod_.clear();
}

void Traffic::send(const Communicator& group, int from, int to) {
  const auto over_nvlink = [&](int source, int target) {
    router_.on_gpu_link(LinkKind::nvlink, source, Direction::out, 1);
    router_.on_gpu_link(LinkKind::nvlink, target, Direction::in, 1);
  };
  if (group.same_island(from, to)) {
    return group.share_nvlink(from, to) ? over_nvlink(from, to) : router_.over_pcie(from, to, 1);
  }
  // PXN: over NVLink to the GPU on the receiver's rail, and out through its NIC.
  const int relay = from - from % gpus_per_node_ + to % gpus_per_node_;
  if (relay != from && topology_.layout().rails > 1 && group.share_nvlink(from, relay)) {
    over_nvlink(from, relay);
    from = relay;
  }
  ports_.clear();
  router_.append_ports(from / gpus_per_node_, from % gpus_per_node_, ports_);
  const std::size_t sources = ports_.size();
  router_.append_ports(to / gpus_per_node_, to % gpus_per_node_, ports_);
  between(std::span(ports_).first(sources), std::span(ports_).subspan(sources), 1);
}

}  // namespace clustersim
