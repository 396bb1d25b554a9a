#include "sim/components/step/replica_drift.hpp"

#include <algorithm>

#include "models/network/fabric_layout.hpp"
#include "models/network/transport.hpp"

namespace clustersim {

bool replicas_may_drift(const Layout& layout, const ClusterSpec& cluster) {
  if (is_even(cluster)) return false;
  if (transport_of(cluster).routing == Routing::ecmp) return true;
  if (layout.pipeline == 1) return false;
  const FabricSpec& fabric = *cluster.fabric;
  if (!is_packed(cluster) || !fabric.faults.empty() || layout.job.parallelism.order != RankOrder::tp_cp_dp_pp)
    return true;
  // Where each stage fills its leaves or pods, all its sends cross the same thin links.
  const FabricLayout switches = layout_of(cluster);
  const long long block = 1LL * switches.nodes_per_leaf * cluster.node.gpus;
  const long long unit = fabric.core_oversubscription > 1 ? block * switches.blocks_per_pod : block;
  return layout.gpus / layout.pipeline % unit != 0;
}

ClusterSpec evened(ClusterSpec cluster) {
  if (!cluster.fabric) return cluster;
  FabricSpec& fabric = *cluster.fabric;
  fabric.oversubscription = fabric.core_oversubscription = 1;
  fabric.routing = Routing::adaptive;
  fabric.placement = NodePlacement::packed;
  fabric.node_list.clear();
  fabric.faults.clear();
  return cluster;
}

int affordable_parts(const Layout& layout, double passes) {
  constexpr double most_passes_apart = 65'536;  // About half a second.
  constexpr int most_replicas_a_part = 4;
  const int ranks = layout.gpus / layout.pipeline;
  if (ranks * passes <= most_passes_apart) return ranks;
  const int replicas = layout.data;
  const int parts = static_cast<int>(std::min<double>(replicas, most_passes_apart / passes));
  return parts * most_replicas_a_part >= replicas ? parts : 1;
}

}  // namespace clustersim
