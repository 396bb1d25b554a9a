#include "sim/study/optimize/call_times.hpp"

#include <algorithm>
#include <cmath>

#include "models/network/fabric_layout.hpp"
#include "models/network/transport.hpp"
#include "models/units/lists.hpp"
#include "models/workload/parallelism/placement.hpp"
#include "sim/components/step/rank_classes.hpp"
#include "sim/components/step/step_simulation.hpp"

namespace clustersim {
namespace {

ClusterSpec repaired(ClusterSpec cluster) {
  if (cluster.fabric) cluster.fabric->faults.clear();
  return cluster;
}

/// A dead link's traffic takes other links, so it is left out.
std::optional<int> gpu_of_worst_fault(const ClusterSpec& cluster) {
  if (!cluster.fabric) return std::nullopt;
  std::optional<LinkFault> worst;
  for (const LinkFault& fault : cluster.fabric->faults) {
    const bool on_node =
        fault.link <= LinkKind::nic && fault.link != LinkKind::socket && fault.at < cluster.nodes;
    if (on_node && fault.capacity > 0 && (!worst || fault.capacity < worst->capacity)) worst = fault;
  }
  if (!worst) return std::nullopt;
  const int gpus = cluster.node.gpus;
  const int links = worst->link == LinkKind::nic ? std::max(1, cluster.node.nics.count) : gpus;
  return worst->at * gpus + std::min(gpus - 1, worst->index * gpus / links);
}

/// The group in which `gpu` makes its calls: for a send, the pair that it heads. Empty if it has none.
Groups group_of(const RankClasses& ranks, Peers peers, int gpu) {
  for (const Channel& channel : ranks.channels(peers)) {
    const Groups& groups = channel.groups;
    for (std::span<const int> left(groups.gpus); !left.empty(); left = left.subspan(groups.size)) {
      const std::span<const int> group = left.first(groups.size);
      if (std::ranges::count(is_send(peers) ? group.first(1) : group, gpu) > 0)
        return {groups.size, std::vector(group.begin(), group.end()), groups.all_ranks};
    }
  }
  return {};
}

/// With a NIC for each GPU and no thinner link above, groups take as long together as one does alone.
bool groups_have_own_links(const ClusterSpec& cluster) {
  return is_even(cluster) && is_packed(cluster) && cluster.node.nics.count >= cluster.node.gpus;
}

/// The group of the first GPU. Where the pipeline is the outer dimension, one stage is enough to find it.
Groups first_group(const Layout& layout, const ClusterSpec& cluster, Peers peers) {
  JobSpec job = layout.job;
  int gpus = layout.gpus;
  if (job.parallelism.order == RankOrder::tp_cp_dp_pp && peers <= Peers::expert_copies) {
    gpus /= layout.pipeline;
    job.parallelism.pipeline = job.parallelism.virtual_stages = 1;
    job.parallelism.chunk_layers.reset();
  }
  const Layout stage(job, gpus, &layout);
  Groups groups = std::move(RankClasses(stage, cluster, {}, true).channels(peers).front().groups);
  groups.gpus.resize(groups.size);
  return groups;
}

}  // namespace

CallTimes::CallTimes(const Scenario& scenario, std::uint64_t seed)
    : cluster_(scenario.cluster),
      repaired_(repaired(cluster_)),
      degraded_gpu_(gpu_of_worst_fault(cluster_)),
      to_host_(Topology(repaired_, scenario.calibration.network, {}).healthy_capacity(LinkKind::pcie)),
      healthy_fabric_(engine_, repaired_, scenario.calibration.network, {.seed = seed}) {
  if (degraded_gpu_)
    degraded_fabric_.emplace(engine_, cluster_, scenario.calibration.network, FabricOptions{.seed = seed});
}

CallTimes::Placement CallTimes::placement_of(const Layout& layout, Peers peers) {
  using enum Peers;
  const auto kind = static_cast<int>(peers);
  const RankOrder order = layout.job.parallelism.order;
  if (order == RankOrder::tp_cp_dp_pp) {  // A layer's groups then lie alike in every pipeline.
    if (peers == tensor) return {kind, layout.tensor};
    if (peers == context) return {kind, layout.tensor, layout.context};
    if (peers == expert) return {kind, layout.expert_tensor, layout.expert};
  }
  const bool dense = peers >= holders && peers <= copies;
  const bool sparse = peers >= expert_holders && peers <= expert_copies;
  return {kind,
          layout.tensor,
          layout.context,
          dense ? 0 : layout.expert,
          dense ? 0 : layout.expert_tensor,
          layout.pipeline,
          dense && peers != holders ? layout.dense_sharing.shards : 0,
          sparse && peers != expert_holders ? layout.expert_sharing.shards : 0,
          static_cast<int>(order)};
}

/// The first groups that make a collective, or each stage's pairs that make a send. The GPUs of an excerpt
/// are numbered from the start of the cluster, so the whole fabric serves for every excerpt.
std::vector<ChannelId> CallTimes::first_channels(const Layout& layout, Peers peers) {
  const bool one_is_enough = groups_have_own_links(repaired_);
  if (is_within_layer(peers) || (one_is_enough && !is_send(peers)))
    return {healthy_fabric_.add_channel(first_group(layout, repaired_, peers))};
  const int stages = is_send(peers) ? layout.pipeline : 1;
  std::vector<ChannelId> ids;
  // Replicas that drift apart do not each meet the worst of every hop.
  if (is_send(peers) && (one_is_enough || replicas_may_drift(layout, cluster_))) {
    const int stride = stride_of(layout, ParallelDimension::pipeline);
    const int hop = peers == Peers::next_stage ? 1 : stages - 1;
    for (int stage = 0; stage < stages; ++stage)
      ids.push_back(healthy_fabric_.add_channel({2, {stage * stride, (stage + hop) % stages * stride}}));
    return ids;
  }
  std::vector<Channel> channels = RankClasses(layout, repaired_, {}, true).channels(peers);
  for (int stage = 0; stage < stages; ++stage)
    ids.push_back(healthy_fabric_.add_channel(std::move(channels[stage * channels.size() / stages].groups)));
  return ids;
}

const std::vector<Seconds>& CallTimes::times_of(Callers& callers, Fabric& fabric, const Exchange& call) {
  const std::tuple key(call.size, call.op, call.fanout);
  if (const auto known = callers.times.find(key); known != callers.times.end()) return known->second;
  const auto time_on = [&](ChannelId channel) {
    return fabric.least_time(channel, call.op, call.size, call.fanout);
  };
  return callers.times.emplace(key, mapped(callers.channels, time_on)).first->second;
}

Seconds CallTimes::healthy(const Layout& layout, const Exchange& call, int stage) {
  if (is_with_host(call.peers)) return call.size / to_host_;
  const std::scoped_lock lock(mutex_);
  Callers& callers = healthy_[placement_of(layout, call.peers)];
  if (callers.channels.empty()) callers.channels = first_channels(layout, call.peers);
  return times_of(callers, healthy_fabric_, call)[is_send(call.peers) ? stage : 0];
}

Seconds CallTimes::degraded(const Layout& layout, const Exchange& call, int gpu) {
  if (!degraded_gpu_ || is_with_host(call.peers)) return {};
  const std::scoped_lock lock(mutex_);
  const auto [known, added] = degraded_.try_emplace({placement_of(layout, call.peers), gpu});
  Callers& callers = known->second;
  if (added) {
    Groups group = group_of(RankClasses(layout, cluster_, {}, true), call.peers, gpu);
    if (std::ranges::count(group.gpus, *degraded_gpu_) > 0)
      callers.channels.push_back(degraded_fabric_->add_channel(std::move(group)));
  }
  if (callers.channels.empty()) return {};
  const Seconds time = times_of(callers, *degraded_fabric_, call).front();
  return std::isfinite(time.si) ? time : Seconds{};  // The simulation refuses a route over a dead link.
}

}  // namespace clustersim
