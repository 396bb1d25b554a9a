#include <algorithm>

#include "models/network/fabric_layout.hpp"
#include "models/network/transport.hpp"
#include "sim/components/step/step_simulation.hpp"

namespace clustersim {

bool replicas_may_drift(const Layout& layout, const ClusterSpec& cluster) {
  if (is_even(cluster)) return false;
  if (transport_of(cluster).routing == Routing::ecmp) return true;
  const bool usual_order = layout.job.parallelism.order == RankOrder::tp_cp_dp_pp;
  const int group =
      std::max(layout.tensor * layout.context, layout.expert * layout.expert_tensor);  // Of a layer.
  const bool groups_leave = cluster.gpus_per_domain() % group != 0 || (!usual_order && group > 1);
  if (layout.pipeline == 1 && !groups_leave) return false;
  const FabricSpec& fabric = *cluster.fabric;
  if (!is_packed(cluster) || !fabric.faults.empty() || !usual_order) return true;
  // Stages that fill their leaves or pods all cross the same thin links, and so do groups that tile them.
  const FabricLayout switches = layout_of(cluster);
  const long long block = 1LL * switches.nodes_per_leaf * cluster.node.gpus;
  const long long unit = fabric.core_oversubscription > 1 ? block * switches.blocks_per_pod : block;
  return (layout.pipeline > 1 && layout.gpus / layout.pipeline % unit != 0) ||
         (groups_leave && block % group != 0 && group % block != 0);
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
