#pragma once

#include <array>
#include <optional>

#include "models/reliability/reliability_spec.hpp"
#include "sim/metrics/cause.hpp"
#include "sim/metrics/spread.hpp"

namespace clustersim {

/// One checkpoint. Times are means over the run; a stage that never ended in it is timed on idle storage.
struct CheckpointFigures {
  Bytes size;
  Seconds pause;       // Training stands still.
  Seconds write_time;  // From the start of the pause until it is complete on its tier.
  Seconds drain_time;
  Seconds restore_time;
  double held_back = 0;  // Checkpoints of the run that waited for the one before.
  Seconds hold_time;     // The mean wait of those.
  double interval_steps = 0;
  std::optional<Seconds> best_interval;  // What "auto" picks; none where nothing fails.
  double best_interval_saves = 0;        // The share of the wall time, by Daly's expression.
};

/// Nodes under repair, over the wall time.
struct NodesDown {
  double mean = 0;
  int p99 = 0;  // So many spares would do for 99% of the time.
  int peak = 0;
  double short_share = 0;        // Of the time, with more down than there are spares.
  double short_probability = 0;  // The share of replicas in which that ever happens.
};

struct FaultFigures {
  std::optional<Seconds> job_mtbf;  // Of the random failures together.
  std::array<double, fault_kinds> by_kind{};
  double nodes_drained = 0;        // For being slow.
  double restarts_from_start = 0;  // Failures that no checkpoint survived.
  NodesDown nodes_down;
};

/// The whole run; with replicas, means, and ratios of means.
struct RunResult {
  Seconds wall_time;
  Seconds lead_time;  // Before that, until the nodes are there.
  double steps = 0;   // Kept, and not counting job.completed.
  double samples = 0;
  std::optional<double> tokens;
  Breakdown breakdown;            // Sums to the wall time.
  double gpu_seconds = 0;         // Of the training nodes and the spares.
  double useful_gpu_seconds = 0;  // In the steps that were kept, at their healthy pace.
  double goodput = 0;
  double gpu_utilization = 0;
  std::optional<double> mfu;
  std::optional<double> mfu_bf16;

  double failures = 0;
  FaultFigures faults;
  double checkpoints = 0;
  std::optional<Seconds> checkpoint_interval;
  std::optional<CheckpointFigures> checkpoint;

  int replicas = 1;
  bool random = false;  // Another seed would give another run.
  // These two are absent for one draw of a random run, which says nothing of them.
  std::optional<Spread> wall_time_spread;
  std::optional<double> deadline_probability;
  std::optional<bool> meets_deadline;  // With the job's confidence, or in the one draw.

  double stops = 0;        // Of the operations,
  double incidents = 0;    // and those of them that threw work away.
  Seconds time_preempted;  // Summed over the nodes.

  [[nodiscard]] Seconds finish() const { return lead_time + wall_time; }
};

}  // namespace clustersim
