#include "models/network/fabric_layout.hpp"

#include <algorithm>
#include <cmath>

namespace clustersim {
namespace {

int divided_up(int whole, int part) { return (whole + part - 1) / part; }

int whole_links(double links) { return std::max(1, static_cast<int>(std::ceil(links - 1e-9))); }

/// A site as a cluster of its own, with the fullest first.
ClusterSpec one_site(ClusterSpec cluster, int site = 0) {
  cluster.nodes = divided_up(cluster.domains() - site, cluster.sites()) * cluster.nodes_per_domain();
  cluster.spares = divided_up(cluster.spares - site, cluster.sites());
  cluster.fabric->sites.reset();
  return cluster;
}

}  // namespace

FabricLayout layout_of(const ClusterSpec& cluster, int further_nodes) {
  if (const int sites = cluster.sites(); sites > 1) {
    FabricLayout layout = layout_of(one_site(cluster), divided_up(further_nodes, sites));
    layout.sites = sites;
    layout.pods *= sites;
    layout.blocks = layout.pods * layout.blocks_per_pod;
    layout.nodes = layout.blocks * layout.nodes_per_leaf;
    return layout;
  }
  static const FabricSpec left_out;
  const FabricSpec& fabric = cluster.fabric ? *cluster.fabric : left_out;
  const NodeSpec& node = cluster.node;
  FabricLayout layout;
  layout.nodes = std::max(cluster.nodes + further_nodes, fabric.total_nodes.value_or(0));
  for (const int place : fabric.node_list) layout.nodes = std::max(layout.nodes, place + 1);
  layout.nics = std::max(1, node.nics.count);
  layout.nic_bandwidth = node.nics.count > 0 ? node.nics.bandwidth : node.frontend_bandwidth;
  layout.rails = fabric.topology == FabricTopology::rail_optimized ? layout.nics : 1;

  const int half = fabric.switch_ports / 2;
  const int ports_per_node = layout.nics / layout.rails;
  layout.nodes_per_leaf =
      std::min(layout.nodes, fabric.nodes_per_leaf.value_or(std::max(1, half / ports_per_node)));
  layout.blocks = divided_up(layout.nodes, layout.nodes_per_leaf);
  // A spine reaches as many leaves as it has ports, or half as many when it must reach a core too.
  const int blocks_per_pod = fabric.nodes_per_pod ? divided_up(*fabric.nodes_per_pod, layout.nodes_per_leaf)
                             : layout.leaves() <= fabric.switch_ports ? layout.blocks
                                                                      : std::max(1, half / layout.rails);
  layout.blocks_per_pod = std::min(layout.blocks, blocks_per_pod);
  layout.pods = divided_up(layout.blocks, layout.blocks_per_pod);

  // Where a ratio gives no whole number of links, the links are slowed so that the ratio is exact.
  const double uplinks =
      static_cast<double>(layout.nodes_per_leaf) * ports_per_node / fabric.oversubscription;
  layout.uplinks = whole_links(uplinks);
  layout.uplink_bandwidth = layout.nic_bandwidth * (uplinks / layout.uplinks);
  const double core_links = uplinks * layout.blocks_per_pod * layout.rails / fabric.core_oversubscription;
  layout.core_links = whole_links(core_links);
  layout.core_bandwidth = layout.nic_bandwidth * (core_links / layout.core_links);
  return layout;
}

bool is_packed(const ClusterSpec& cluster) {
  return !cluster.fabric ||
         (cluster.fabric->placement == NodePlacement::packed && cluster.fabric->node_list.empty());
}

LinkCount count_links(LinkKind kind, const ClusterSpec& cluster, const FabricLayout& layout) {
  switch (kind) {
    case LinkKind::nvlink:
      return {cluster.node.gpu.nvlink.bandwidth.si > 0 ? cluster.nodes : 0, cluster.node.gpus};
    case LinkKind::pcie: return {cluster.nodes, cluster.node.gpus};
    case LinkKind::socket: return {cluster.numa.sockets > 1 ? cluster.nodes : 0, 1};
    case LinkKind::nic: return {cluster.nodes, layout.nics};
    case LinkKind::uplink: return {layout.tiers() > 1 ? layout.leaves() : 0, layout.uplinks};
    case LinkKind::core: return {layout.tiers() > 2 ? layout.pods : 0, layout.core_links};
    case LinkKind::site: break;
  }
  return {layout.sites > 1 ? layout.sites : 0, 1};
}

FabricInventory inventory_of(const ClusterSpec& cluster) {
  if (cluster.sites() > 1) {
    FabricInventory all = inventory_of(one_site(cluster));
    for (int site = 1; site < cluster.sites(); ++site) {
      using Parts = FabricInventory;
      const Parts own = inventory_of(one_site(cluster, site));
      for (const auto count : {&Parts::nics, &Parts::leaf_switches, &Parts::spine_switches,
                               &Parts::core_switches, &Parts::switch_ports, &Parts::optics})
        all.*count += own.*count;
    }
    return all;
  }
  const int spares = cluster.spares + cluster.nvlink.spares_per_domain * cluster.domains();
  const FabricLayout layout = layout_of(cluster, spares);
  if (layout.nodes == 1) return {};
  const double radix = cluster.fabric ? cluster.fabric->switch_ports : FabricSpec{}.switch_ports;
  const int tiers = layout.tiers();
  const double leaves = layout.leaves();
  const double nics = static_cast<double>(layout.nodes) * layout.nics;
  const double uplinks = tiers > 1 ? leaves * layout.uplinks : 0;
  const double core_links = tiers > 2 ? static_cast<double>(layout.pods) * layout.core_links : 0;
  const double ports_of_leaf =
      static_cast<double>(layout.nodes_per_leaf) * layout.nics / layout.rails + uplinks / leaves;
  return {.tiers = tiers,
          .nics = nics,
          .leaf_switches = leaves * std::ceil(ports_of_leaf / radix),
          .spine_switches = layout.pods * std::ceil((uplinks + core_links) / layout.pods / radix),
          .core_switches = std::ceil(core_links / radix),
          .switch_ports = nics + 2 * (uplinks + core_links),
          .optics = 2 * (nics + uplinks + core_links)};
}

}  // namespace clustersim
