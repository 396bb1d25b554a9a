#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sim/metrics/cluster_figures.hpp"
#include "sim/simulation/result.hpp"

namespace clustersim {

/// What the scheduler's log would say of a job.
struct JobRecord {
  std::string name;
  JobState state = JobState::completed;
  int nodes = 1;
  int priority = 0;
  Seconds submit;
  Seconds start;  // The first.
  Seconds end;
  Seconds wait;
  Seconds held;
  Seconds useful;
  double requeues = 0;
  double preemptions = 0;
  double backfills = 0;
  double failures = 0;
  double leaf_spread = 1;
  std::optional<Dollars> cost;
};

struct ReportedJob {
  Result result;                     // Its step is that of its first placement, with no neighbours.
  std::optional<Seconds> best_step;  // None without a model.
  double completed_probability = 1;
};

/// Where the invoice goes. The parts sum to it.
struct ClusterCost {
  std::array<Dollars, node_uses> by_use{};  // The allocated part is the sum of the jobs' costs.
  Dollars storage;                          // Space, cache nodes and circuits.
  Dollars unused_commitment;
};

/// The part of a Result that only a cluster of several jobs has. With replicas, the cluster's figures are
/// means, and so are those of the reported jobs that every replica has. The rest is the first replica's.
struct SharedResult {
  int nodes = 1;  // With the spares.
  int gpus = 1;
  ClusterFigures cluster;
  std::optional<ClusterCost> cost;
  std::optional<Seconds> recorded_mean_wait;
  bool mostly_idle = false;  // Idle nodes lose more than the result's bottleneck.
  std::vector<JobRecord> jobs;
  std::vector<ReportedJob> reported;  // The first of those.
  std::vector<Allocation> allocations;
};

}  // namespace clustersim
