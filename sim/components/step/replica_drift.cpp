#include <algorithm>
#include <functional>

#include "models/network/fabric_layout.hpp"
#include "models/network/planner.hpp"
#include "models/network/transport.hpp"
#include "models/units/lists.hpp"
#include "models/workload/parallelism/placement.hpp"
#include "sim/components/step/rank_classes.hpp"
#include "sim/components/step/step_simulation.hpp"

namespace clustersim {
namespace {

constexpr double most_passes_apart = 65'536;  // About half a second.

int widest_layer_group(const Layout& layout) {
  return std::max(layout.tensor * layout.context, layout.expert * layout.expert_tensor);
}

}  // namespace

bool layer_groups_leave_nvlink(const Layout& layout, const ClusterSpec& cluster) {
  const int group = widest_layer_group(layout);
  return cluster.gpus_per_domain() % group != 0 ||
         (layout.job.parallelism.order != RankOrder::tp_cp_dp_pp && group > 1);
}

bool replicas_may_drift(const Layout& layout, const ClusterSpec& cluster) {
  if (is_even_in_sites(cluster)) return false;
  if (transport_of(cluster).routing == Routing::ecmp) return true;
  const bool usual_order = layout.job.parallelism.order == RankOrder::tp_cp_dp_pp;
  const int group = widest_layer_group(layout);
  const bool groups_leave = layer_groups_leave_nvlink(layout, cluster);
  if (layout.pipeline == 1 && !groups_leave) return false;
  const FabricSpec& fabric = *cluster.fabric;
  if (!is_packed(cluster) || !fabric.faults.empty() || !usual_order) return true;
  // Folded, every expert group waits for the slowest one. Apart, the others send first and clear the links.
  if (layout.pipeline > 1 && layout.expert > 1) return true;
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
  constexpr int most_replicas_a_part = 4;
  const int ranks = layout.gpus / layout.pipeline;
  if (ranks * passes <= most_passes_apart) return ranks;
  const int replicas = layout.data;
  const int parts = static_cast<int>(std::min<double>(replicas, most_passes_apart / passes));
  return parts * most_replicas_a_part >= replicas ? parts : 1;
}

int affordable_sample(const Layout& layout, const ClusterSpec& cluster, double passes) {
  constexpr int fewest = 8;  // Fewer leave too many in step, so up to four times the budget is spent on them.
  const auto affordable = static_cast<int>(most_passes_apart / passes);
  const int sample = std::min(std::max(fewest, affordable), layout.data / replicas_together(layout));
  // The queues of congestion control would not see the followers.
  return layout.pipeline > 1 && 4 * affordable >= sample && !cluster.fabric->congestion_control ? sample : 1;
}

std::vector<int> replicas_by_luck(const Layout& layout, const Topology& topology, int parts) {
  struct Luck {
    int first_replica = 0;
    Seconds all_hops;  // For one byte.
    Seconds slowest_hop;
    bool heads_run = false;
  };
  const int together = replicas_together(layout);
  std::vector<Luck> units(layout.data / together);
  for (int unit = 0; unit < std::ssize(units); ++unit) units[unit].first_replica = unit * together;
  const RankClasses ranks(layout, topology.cluster(), {}, false);
  CollectivePlanner all(topology);
  CollectivePlanner one(topology);
  for (const Peers peers : {Peers::next_stage, Peers::previous_stage}) {
    std::vector<int> pairs;
    for (const Channel& channel : ranks.channels(peers)) append(pairs, channel.groups.gpus);
    const std::size_t in_stage = pairs.size() / layout.pipeline;
    const std::size_t in_unit = in_stage / units.size();
    for (std::span<const int> left(pairs); !left.empty(); left = left.subspan(in_stage)) {
      const LinkLoads& loads = all.route(left.first(in_stage), 2, Pattern::send);
      for (std::size_t unit = 0; unit < units.size(); ++unit) {
        Seconds hop;
        for (const LinkId link : one.route(left.subspan(unit * in_unit, in_unit), 2, Pattern::send).loaded())
          hop = std::max(hop, Bytes{loads[link]} / topology.capacity(link));
        units[unit].all_hops += hop;
        units[unit].slowest_hop = std::max(units[unit].slowest_hop, hop);
      }
    }
  }
  std::ranges::stable_sort(units, std::greater{}, &Luck::all_hops);
  // Either figure may be what limits a pipeline, so they take turns to choose the head of a run.
  for (int part = 0; part < parts / 2; ++part) {
    const auto figure = part % 2 == 0 ? &Luck::all_hops : &Luck::slowest_hop;
    const auto worst = std::ranges::max_element(
        units, {}, [&](const Luck& unit) { return unit.heads_run ? Seconds{} : unit.*figure; });
    worst->heads_run = true;
    std::iter_swap(worst, units.begin() + (part * std::ssize(units) + parts - 1) / parts);
  }
  std::vector<int> replicas;
  for (const Luck& unit : units) {
    for (int replica = 0; replica < together; ++replica) replicas.push_back(unit.first_replica + replica);
  }
  return replicas;
}

}  // namespace clustersim
