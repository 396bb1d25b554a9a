#pragma once

#include <cstdint>

#include "models/network/cluster_spec.hpp"

namespace clustersim {

/// The switches of the scale-out fabric, by arithmetic. A *block* is the nodes that share leaves: one leaf in
/// a fat tree, and one for each NIC of a node on rails. A *pod* is the blocks that share spines. Bandwidths
/// are nominal and per direction. Each site has as many whole pods, so its last places may be empty.
struct FabricLayout {
  int nodes = 1;  // Places in the fabric, the job's or not.
  int nics = 1;   // Of a node.
  Bandwidth nic_bandwidth;
  int rails = 1;
  int nodes_per_leaf = 1;
  int blocks = 1;
  int blocks_per_pod = 1;
  int pods = 1;
  int uplinks = 1;  // Of a leaf.
  Bandwidth uplink_bandwidth;
  int core_links = 1;  // Of a pod.
  Bandwidth core_bandwidth;
  int sites = 1;

  [[nodiscard]] int leaves() const { return blocks * rails; }
  [[nodiscard]] int tiers() const { return pods > sites ? 3 : leaves() > 1 ? 2 : 1; }
  [[nodiscard]] int site_of_pod(int pod) const { return pod / (pods / sites); }
  [[nodiscard]] int leaf_of(int block, int nic) const { return rails > 1 ? block * rails + nic : block; }
};

/// Of `cluster.nodes` and as many further nodes.
FabricLayout layout_of(const ClusterSpec& cluster, int further_nodes = 0);

/// Whether the job's nodes fill leaf after leaf.
bool is_packed(const ClusterSpec& cluster);

inline constexpr std::size_t link_kinds = names_of(LinkKind{}).size();

/// How many links of a kind there are, for a fault to name: `each` at each of `places` nodes, leaves, pods or
/// sites.
struct LinkCount {
  int places = 0;
  int each = 0;
};
LinkCount count_links(LinkKind kind, const ClusterSpec& cluster, const FabricLayout& layout);

/// What the fabric is built of, for the bill. The spares are wired in too.
struct FabricInventory {
  int tiers = 0;
  double nics = 0;
  double leaf_switches = 0;
  double spine_switches = 0;
  double core_switches = 0;
  double switch_ports = 0;  // In use.
  double optics = 0;        // One at each end of every cable.

  [[nodiscard]] double switches() const { return leaf_switches + spine_switches + core_switches; }
};
FabricInventory inventory_of(const ClusterSpec& cluster);

/// The most that the first half of the job's nodes can send to the second half over the fabric, at nominal
/// rates and with the scenario's faults: a maximum flow through the switches. The halves go by place.
Bandwidth bisection_bandwidth(const ClusterSpec& cluster, std::uint64_t seed);

}  // namespace clustersim
