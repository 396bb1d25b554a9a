#pragma once

#include <vector>

#include "models/cost/power.hpp"
#include "sim/components/cluster/shared_run.hpp"
#include "sim/metrics/cluster_figures.hpp"
#include "sim/metrics/energy.hpp"

namespace clustersim {

/// One replica of a shared cluster with its bill, or the mean of several.
struct BilledCluster {
  SharedOutcome outcome;
  ClusterFigures figures;
  Bill bill;
  /// For the reported jobs that every replica has: 1 if it was completed.
  std::vector<double> completed;
};

struct SharedReplicas {
  BilledCluster mean;
  // One for each replica, or just one where they are all alike.
  std::vector<double> wall_times_s;
  std::vector<double> totals;
  std::vector<std::vector<double>> job_wall_times_s;  // By job, like `completed`, and then the same.
};

/// Of the whole site. Nodes that no job holds draw what an idle one does.
EnergyResult cluster_energy(const SharedPlan& plan, const SitePower& power, const ClusterFigures& figures);

/// Runs and bills the replicas that the plan's options ask for. No figure depends on the threads.
SharedReplicas run_shared_replicas(const SharedPlan& plan, const PricesSpec& prices, const SitePower& power);

}  // namespace clustersim
