#pragma once

#include <cstdint>
#include <optional>

#include "models/reliability/fault_model.hpp"
#include "models/reliability/operations_spec.hpp"
#include "models/reliability/run_span.hpp"
#include "sim/components/run/checkpointer.hpp"
#include "sim/components/step/step_source.hpp"
#include "sim/engine/options.hpp"
#include "sim/metrics/run_result.hpp"

namespace clustersim {

class RunRecorder;

inline constexpr double most_faults = 2e6;  // In one replica.
inline constexpr double most_unskipped_checkpoints = 1e7;

/// Where a run stands among its job's phases.
struct PhaseStart {
  std::uint64_t number = 0;
  Seconds elapsed;

  /// Each phase has luck of its own.
  [[nodiscard]] std::uint64_t stream_of(std::uint64_t replica) const { return replica + (number << 32U); }
};

/// What a run is made from. All of it must outlive the plan.
struct RunInputs {
  const ClusterSpec& cluster;
  const TierSpecs& tiers;
  const JobSpec& job;
  const ReliabilitySpec& reliability;
  StepSource& steps;
  const Options& options;
  RunRecorder* recorder = nullptr;  // Of the first replica.
  OperationsSpec operations;
  Seconds ramp_time;  // What the batch ramp adds to the run.
  PhaseStart phase;
};

struct CheckpointPlan {
  CheckpointLayout layout;
  CheckpointFigures figures;  // With the stages timed on idle storage.
};

/// What all the replicas of a run share.
struct RunPlan : RunInputs {
  /// Throws InputError past a limit, and Infeasible where not even one checkpoint can be written.
  RunPlan(const RunInputs& inputs, const StepTiming& healthy_step);

  StepTiming healthy;
  RunSpan span;
  FaultModel faults;
  std::optional<CheckpointPlan> checkpoint;
  bool random = false;         // Replicas differ.
  bool shares_fabric = false;  // Some storage traffic may cross the fabric's NICs.
};

}  // namespace clustersim
