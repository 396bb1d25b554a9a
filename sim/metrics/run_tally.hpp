#pragma once

#include <array>
#include <vector>

#include "models/reliability/reliability_spec.hpp"
#include "sim/metrics/cause.hpp"

namespace clustersim {

/// How often something happened, and how long it took in all.
struct Timed {
  double count = 0;
  Seconds total;

  void record(Seconds time) {
    ++count;
    total += time;
  }
  /// Adds `times` x what was recorded since `mark`.
  void repeat(const Timed& mark, double times) {
    count += (count - mark.count) * times;
    total += (total - mark.total) * times;
  }
  [[nodiscard]] Seconds mean_or(Seconds fallback) const { return count > 0 ? total / count : fallback; }
};

/// The stages of checkpoints that came to their end.
struct CheckpointTally {
  Timed holds;  // Waits for the checkpoint before.
  Timed pauses;
  Timed writes;
  Timed drains;
  Timed restores;

  static constexpr std::array all{&CheckpointTally::holds, &CheckpointTally::pauses, &CheckpointTally::writes,
                                  &CheckpointTally::drains, &CheckpointTally::restores};
};

/// What one replica counted.
struct RunTally {
  Breakdown breakdown;
  double steps = 0;
  CheckpointTally checkpoints;
  double failures = 0;
  std::array<double, fault_kinds> faults{};
  double nodes_drained = 0;
  double restarts_from_start = 0;
  Seconds time_preempted;                     // Summed over the nodes.
  std::vector<Seconds> time_with_nodes_down;  // By their number.
  double stops = 0;                           // Of the operations,
  double incidents = 0;                       // and those of them that threw work away.

  [[nodiscard]] Seconds wall_time() const { return breakdown.total(); }
  /// What a later part of the same job counted.
  void add(RunTally later);
};

/// Every figure that adds up, in a fixed order; not the nodes that are down.
template <class Visit>
void each_mean(RunTally& tally, Visit visit) {
  for (Seconds& time : tally.breakdown.amounts) visit(time.si);
  for (double* count : {&tally.steps, &tally.failures, &tally.nodes_drained, &tally.restarts_from_start,
                        &tally.stops, &tally.incidents, &tally.time_preempted.si})
    visit(*count);
  for (double& count : tally.faults) visit(count);
  for (const auto stage : CheckpointTally::all) {
    visit((tally.checkpoints.*stage).count);
    visit((tally.checkpoints.*stage).total.si);
  }
}

inline void RunTally::add(RunTally later) {
  std::vector<double> figures;
  each_mean(later, [&](double figure) { figures.push_back(figure); });
  each_mean(*this, [next = figures.begin()](double& figure) mutable { figure += *next++; });
}

}  // namespace clustersim
