#include "sim/components/run/job_nodes.hpp"

#include <algorithm>

namespace clustersim {

JobNodes::JobNodes(const RunPlan& plan, RunHost* host)
    : plan_(plan),
      host_(host),
      pool_(plan.cluster),
      stragglers_(plan.reliability.stragglers.value_or(StragglerSpec{})) {}

void JobNodes::advance(Ticks now) {
  const bool changed = pool_.next_change() <= now;
  pool_.advance(now);
  stragglers_.advance(now);
  if (changed && placed_ != StepCondition{}) consider_regrowing(now);
}

Ticks JobNodes::next_change(Ticks now) const {
  return std::min({stragglers_.next_change(), placed_ != StepCondition{} ? pool_.next_change() : never,
                   regrow_at_ > now ? regrow_at_ : never});
}

bool JobNodes::is_there(const Fault& fault) const {
  if (fault.kind == FaultKind::preemption) {
    const auto away = preempted_until_.find(plan_.faults.lost(fault.kind, fault.node).first);
    return away == preempted_until_.end() || away->second <= fault.at;
  }
  if (is_slow(fault.kind) || !plan_.reliability.fail_while_idle) return is_in_job(fault);
  return fault.scripted || fault.node < plan_.cluster.nodes - pool_.short_by();
}

bool JobNodes::is_in_job(const Fault& fault) const {
  return fault.scripted || fault.kind == FaultKind::preemption || fault.node < working();
}

void JobNodes::send_to_repair(NodeRange nodes, Ticks from, Seconds repair) {
  if (!host_) return pool_.send_to_repair(nodes, from, repair);
  for (int node = nodes.first; node < nodes.end(); ++node)
    pool_.send_to_repair({node, 1}, from, host_->replace(node, from, repair));
}

NodeRange JobNodes::suffer(const Fault& fault, Seconds unnoticed) {
  const NodeRange lost = fault.takes ? *fault.takes : plan_.faults.lost(fault.kind, fault.node);
  const Ticks noticed = std::min(fault.at + to_ticks(unnoticed), never);
  if (is_slow(fault.kind)) stragglers_.add(fault);
  if (fault.kind == FaultKind::network_switch) {
    switch_back_ = std::clamp(noticed + to_ticks(fault.repair), switch_back_, never);
  }
  if (fault.kind == FaultKind::preemption) {
    const Ticks back = std::min(fault.at + to_ticks(fault.repair), never);
    preempted_until_[lost.first] = back;
    time_preempted_ += to_seconds(back - fault.at) * lost.count;
  }
  send_to_repair(lost, noticed, fault.repair);
  stragglers_.remove(lost);
  return lost;
}

Seconds JobNodes::time_preempted(Ticks now) const {
  Seconds time = time_preempted_;
  for (const auto& [first, back] : preempted_until_) {
    if (back > now) time -= to_seconds(back - now) * plan_.reliability.preemptible->together;
  }
  return time;
}

int JobNodes::drain(Ticks now) {
  advance(now);
  const std::vector<Fault> drained = stragglers_.drain();
  for (const Fault& fault : drained) send_to_repair({fault.node, 1}, now, fault.repair);
  return static_cast<int>(drained.size());
}

std::optional<StepCondition> JobNodes::best_placement() const {
  StepCondition placement{.foreign_spare = pool_.needs_foreign_spare()};
  if (pool_.short_by() == 0) return placement;
  if (plan_.reliability.on_shortage == OnShortage::wait) return std::nullopt;
  const int unit = plan_.steps.nodes_per_replica();
  placement.nodes_missing = (pool_.short_by() + unit - 1) / unit * unit;
  const bool runs =
      placement.nodes_missing < plan_.cluster.nodes && plan_.steps.fits_without(placement.nodes_missing);
  return runs ? std::optional(placement) : std::nullopt;
}

bool JobNodes::launch(Ticks now) {
  placed_ = {};
  regrow_at_ = never;
  advance(now);
  const std::optional<StepCondition> placement = best_placement();
  if (!placement || switch_back_ > now) return false;
  placed_ = *placement;
  return true;
}

/// Repaired nodes come back for free at the next failure. Failing that, the job restarts once doing without
/// them has cost as much as a restart: the ski-rental rule, never worse than twice the best choice in
/// hindsight.
void JobNodes::consider_regrowing(Ticks now) {
  const std::optional<StepCondition> better = best_placement();
  if (!better || *better == placed_) return;
  const double gain = 1 - plan_.steps.step(*better).time / plan_.steps.step(placed_).time;
  if (gain <= 0) return;
  Seconds restart = plan_.reliability.relaunch();
  if (plan_.checkpoint) {
    const CheckpointFigures& figures = plan_.checkpoint->figures;
    restart += figures.write_time + figures.drain_time + figures.restore_time;
  }
  regrow_at_ = std::min(regrow_at_, now + to_ticks(restart / gain));
}

StepCondition JobNodes::condition() const {
  StepCondition condition = placed_;
  condition.slow_gpu = stragglers_.slowdown(FaultKind::slow_gpu);
  condition.slow_node = stragglers_.slowdown(FaultKind::slow_node);
  condition.slow_link = stragglers_.slowdown(FaultKind::slow_link);
  return condition;
}

}  // namespace clustersim
