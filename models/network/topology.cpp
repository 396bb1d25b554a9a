#include "models/network/topology.hpp"

#include <algorithm>
#include <numeric>

#include <fmt/format.h>

#include "models/catalog/traits.hpp"
#include "models/fields/codec.hpp"
#include "models/network/buffers.hpp"
#include "models/network/scrambled.hpp"

namespace clustersim {
namespace {

constexpr double pcie_efficiency = 0.8;  // Packet headers, encoding and read completions.
constexpr double least_left_by_background = 0.1;

double nvlink_efficiency(const GpuSpec& gpu, const NetworkConstants& constants) {
  if (!gpu.nvlink.switched) return constants.mesh_efficiency;
  return traits_of(gpu.architecture).blackwell_nvlink ? constants.blackwell_nvlink_efficiency
                                                      : constants.nvlink_efficiency;
}

/// Whole NVLink domains at random places. std::shuffle would differ between platforms.
std::vector<int> scattered_places(const ClusterSpec& cluster, int places, std::uint64_t seed) {
  const int size = cluster.nodes_per_domain();
  std::vector<int> slots(std::max(places / size, cluster.nodes / size));
  std::iota(slots.begin(), slots.end(), 0);
  for (std::size_t left = slots.size(); left > 1; --left) {
    std::swap(slots[left - 1], slots[scrambled(scrambled(seed) + left) % left]);
  }
  slots.push_back(static_cast<int>(slots.size()));  // A last, partial domain may find no whole slot.
  std::vector<int> place(cluster.nodes);
  for (int node = 0; node < cluster.nodes; ++node) place[node] = slots[node / size] * size + node % size;
  return place;
}

std::vector<int> places_in_sites(const ClusterSpec& cluster, const FabricLayout& layout) {
  std::vector<int> place(cluster.nodes);
  std::vector<int> filled(layout.sites);
  for (int node = 0; node < cluster.nodes; ++node) {
    const int site = cluster.site_of(node);
    place[node] = site * (layout.nodes / layout.sites) + filled[site]++;
  }
  return place;
}

}  // namespace

int nics_used_per_gpu(const ClusterSpec& cluster) {
  const NodeSpec& node = cluster.node;
  const int fewer = node.nics.count / node.gpus;
  if (fewer == 0 || node.nics.count % node.gpus == 0) return std::max(1, fewer);
  const auto each_nic = [&](int per_gpu) {
    return std::min(node.nics.bandwidth * transport_of(cluster).payload_share,
                    node.host.pcie_bandwidth * pcie_efficiency / per_gpu);
  };
  return each_nic(fewer + 1) * node.nics.count > each_nic(fewer) * (fewer * node.gpus) ? fewer + 1 : fewer;
}

Topology::Topology(const ClusterSpec& cluster, const NetworkConstants& constants,
                   const NetworkCondition& condition)
    : cluster_(cluster),
      constants_(constants),
      condition_(condition),
      layout_(layout_of(cluster)),
      transport_(transport_of(cluster)) {
  LinkId next = 0;
  for (std::size_t index = 0; index < link_kinds; ++index) {
    const auto kind = static_cast<LinkKind>(index);
    const LinkCount count = count_links(kind, cluster, layout_);
    Tier& links = tiers_[index];
    links.bundled = kind > LinkKind::nic && transport_.routing == Routing::adaptive ? count.each : 1;
    links.width = count.each / links.bundled;
    links.capacity = cable_capacity(kind) * links.bundled;
    links.first = next;
    const int places = kind > LinkKind::nic ? count.places : condition.excerpt.kept_of(count.places);
    next += 2 * static_cast<LinkId>(places * links.width);
    links.end = next;
  }
  place_nodes();
  apply_faults();
}

Bandwidth Topology::cable_capacity(LinkKind kind) const {
  const NodeSpec& node = cluster_.node;
  const double goodput = transport_.payload_share * constants_.nic_efficiency;
  switch (kind) {
    case LinkKind::nvlink: return node.gpu.nvlink.bandwidth * nvlink_efficiency(node.gpu, constants_);
    case LinkKind::pcie: return node.host.pcie_bandwidth * pcie_efficiency;
    case LinkKind::socket: return cluster_.numa.bandwidth;
    case LinkKind::nic: return beside_background(layout_.nic_bandwidth * goodput, 1.0 / layout_.nics);
    case LinkKind::uplink: {
      const double under_a_leaf = is_packed(cluster_) ? std::min(layout_.nodes_per_leaf, cluster_.nodes)
                                                      : std::max(1.0, 1.0 * cluster_.nodes / layout_.blocks);
      return beside_background(layout_.uplink_bandwidth * goodput / condition_.crowding.uplinks,
                               under_a_leaf / layout_.rails / layout_.uplinks);
    }
    case LinkKind::core: return layout_.core_bandwidth * goodput / condition_.crowding.core;
    case LinkKind::site: break;
  }
  return layout_.sites > 1 ? cluster_.fabric->sites->bandwidth * goodput : Bandwidth{};
}

Seconds Topology::round_trip(bool between_sites) const {
  return hop_latency(transport_.kind, layout_.tiers(), constants_) * 2 +
         (between_sites ? site_round_trip(cluster_) : Seconds{});
}

// Storage servers have leaves of their own in each pod, so their traffic climbs to the spines.
Bandwidth Topology::beside_background(Bandwidth capacity, double nodes_a_link) const {
  return std::max(capacity - condition_.background * nodes_a_link, capacity * least_left_by_background);
}

void Topology::place_nodes() {
  if (layout_.sites > 1) {
    blocks_ = places_in_sites(cluster_, layout_);
  } else if (cluster_.fabric && !cluster_.fabric->node_list.empty()) {
    blocks_ = cluster_.fabric->node_list;
    blocks_.resize(cluster_.nodes);  // A job that has shrunk keeps the first of its places.
  } else if (cluster_.fabric && cluster_.fabric->placement == NodePlacement::scattered) {
    blocks_ = scattered_places(cluster_, layout_.nodes, condition_.seed);
  } else {
    blocks_.resize(condition_.excerpt.kept_of(cluster_.nodes));
    std::iota(blocks_.begin(), blocks_.end(), 0);
  }
  for (int& place : blocks_) place /= layout_.nodes_per_leaf;
  pods_.resize(layout_.blocks);
  for (int block = 0; block < layout_.blocks; ++block) pods_[block] = block / layout_.blocks_per_pod;
}

void Topology::apply_faults() {
  const auto impair = [&](LinkKind kind, int at, int index, const auto& change) {
    for (const Direction direction : {Direction::out, Direction::in}) {
      change(impaired_.try_emplace(link(kind, at, index, direction), 1).first->second);
    }
  };
  if (cluster_.fabric) {
    for (const LinkFault& fault : cluster_.fabric->faults) {
      const LinkCount count = count_links(fault.link, cluster_, layout_);
      if (fault.at >= count.places || fault.index >= count.each) continue;  // The job has shrunk off it.
      const int bundled = tier(fault.link).bundled;
      impair(fault.link, fault.at, fault.index / bundled,
             [&](double& left) { left -= (1 - fault.capacity) / bundled; });
      any_dead_ = any_dead_ || fault.capacity == 0;
    }
  }
  if (condition_.slow_link == 1) return;
  for (int nic = 0; nic < layout_.nics; ++nic) {
    impair(LinkKind::nic, 0, nic, [&](double& left) { left /= condition_.slow_link; });
  }
}

double Topology::all_links(LinkKind kind) const {
  return 2.0 * count_links(kind, cluster_, layout_).places * width(kind);
}

LinkKind Topology::kind_of(LinkId link) const {
  std::size_t kind = 0;
  while (link >= tiers_[kind].end) ++kind;
  return static_cast<LinkKind>(kind);
}

double Topology::health(LinkId link) const {
  const auto found = impaired_.find(link);
  return found == impaired_.end() ? 1 : found->second;
}

std::string Topology::name_of_link(LinkId link) const {
  const LinkKind kind = kind_of(link);
  const Tier& links = tier(kind);
  const int cable = static_cast<int>((link - links.first) / 2);
  const int at = cable / links.width;
  const std::string which = links.bundled > 1 ? "(all)" : std::to_string(cable % links.width);
  const auto named = [&](std::string_view place, int number) {
    return fmt::format("{} {} {} {} {}", place, number, name_of(kind), which, link % 2 == 0 ? "out" : "in");
  };
  const Excerpt& excerpt = condition_.excerpt;
  const long long block = 1LL * layout_.nodes_per_leaf * cluster_.node.gpus;
  if (kind == LinkKind::site) return fmt::format("site {} link {}", at, link % 2 == 0 ? "out" : "in");
  if (kind == LinkKind::core) return named("pod", excerpt.original(at, block * layout_.blocks_per_pod));
  if (kind != LinkKind::uplink) return named("node", excerpt.original(at, cluster_.node.gpus));
  return named("leaf", layout_.leaf_of(excerpt.original(at / layout_.rails, block), at % layout_.rails));
}

}  // namespace clustersim
