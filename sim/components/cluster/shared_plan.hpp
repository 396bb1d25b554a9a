#pragma once

#include <cstdint>
#include <vector>

#include "models/reliability/fault_model.hpp"
#include "models/scheduling/shared_spec.hpp"
#include "sim/components/cluster/placed_steps.hpp"
#include "sim/components/run/run_plan.hpp"

namespace clustersim {

/// What a shared cluster is made from. All of it must outlive the plan.
struct SharedInputs {
  const ClusterSpec& cluster;
  const TierSpecs& given_tiers;
  const SharedSpec& shared;
  const ReliabilitySpec& reliability;
  const Calibration& calibration;
  const Options& options;
};

/// What all the replicas of a shared cluster have in common.
struct SharedPlan : SharedInputs {
  explicit SharedPlan(const SharedInputs& inputs);

  SchedulerSpec scheduler;
  TierSpecs tiers;
  FaultModel faults;
  ReliabilitySpec job_reliability;  // Without the script, whose places are the cluster's.
  bool random = false;              // Replicas differ.
  mutable PlacedSteps steps;
};

/// A job as a run sees it. One with no model is a single step, as long as the job.
class JobPlan {
 public:
  /// All of the job, at best.
  JobPlan(const SharedPlan& shared, const Submission& job);
  /// What is left of it, on these places.
  JobPlan(const SharedPlan& shared, const Submission& job, const RunSpan& left,
          const std::vector<int>& places, bool ingested);
  JobPlan(const JobPlan&) = delete;

  [[nodiscard]] const RunPlan& run() const { return *run_; }
  /// None for a job with no model.
  [[nodiscard]] const StepResult* step() const { return placed_ ? &placed_->healthy : nullptr; }

 private:
  void make_run(const SharedPlan& shared, const Submission& job, const RunSpan& left);

  JobSpec job_;
  TierSpecs tiers_;
  PlacedStep* placed_ = nullptr;
  std::optional<PlacedStep> single_step_;
  std::optional<RunPlan> run_;
};

/// All that the job has to do.
RunSpan span_of(const Submission& job);

/// The listed jobs as listed, then those of the trace, then one replica's arrivals. The arrivals depend on
/// nothing else in the scenario, so two designs meet the same jobs. The spec must outlive them.
std::vector<Submission> submissions_of(const SharedSpec& shared, std::uint64_t seed, std::uint64_t replica);

}  // namespace clustersim
