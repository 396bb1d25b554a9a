#pragma once

#include <map>

#include "sim/components/run/node_pool.hpp"
#include "sim/components/run/run.hpp"
#include "sim/components/run/run_plan.hpp"
#include "sim/components/run/stragglers.hpp"

namespace clustersim {

/// The nodes that the job runs on: which it has, which are slow, and when a restart would pay.
class JobNodes {
 public:
  /// A `host` keeps the spares, if there is one.
  explicit JobNodes(const RunPlan& plan, RunHost* host = nullptr);

  /// Takes in the repairs, and the slow parts found or cleared, up to `now`.
  void advance(Ticks now);
  /// When advance() may next make a difference to the running job.
  [[nodiscard]] Ticks next_change(Ticks now) const;

  /// A random fault may pick a place that is empty, or one whose node a shrunken job has left aside.
  [[nodiscard]] bool is_there(const Fault& fault) const;
  [[nodiscard]] bool is_in_job(const Fault& fault) const;
  /// Returns the nodes lost. The repair starts once the fault has been `unnoticed` for that long.
  NodeRange suffer(const Fault& fault, Seconds unnoticed);
  /// Sends the slow nodes that were found to repair, and returns their number.
  int drain(Ticks now);

  /// Takes all the nodes that the job can use. False where those are too few, or a switch is down.
  bool launch(Ticks now);
  /// When to try again.
  [[nodiscard]] Ticks next_chance(Ticks now) const {
    return switch_back_ > now ? switch_back_ : pool_.next_change();
  }
  /// To drain a slow node, or to take back repaired ones.
  [[nodiscard]] bool wants_restart(Ticks now) const { return stragglers_.found_any() || now >= regrow_at_; }

  [[nodiscard]] int working() const { return plan_.cluster.nodes - placed_.nodes_missing; }
  [[nodiscard]] StepCondition condition() const;
  [[nodiscard]] const std::vector<Seconds>& time_with_nodes_down() const {
    return pool_.time_with_nodes_down();
  }
  /// Summed over the preemptible nodes, up to `now`.
  [[nodiscard]] Seconds time_preempted(Ticks now) const;

 private:
  [[nodiscard]] std::optional<StepCondition> best_placement() const;
  void consider_regrowing(Ticks now);
  void send_to_repair(NodeRange nodes, Ticks from, Seconds repair);

  const RunPlan& plan_;
  RunHost* host_;
  NodePool pool_;
  Stragglers stragglers_;
  StepCondition placed_;
  std::map<int, Ticks> preempted_until_;  // By the first node of a group.
  Seconds time_preempted_;                // Up to those times.
  Ticks switch_back_{};
  Ticks regrow_at_ = never;
};

}  // namespace clustersim
