#pragma once

#include <vector>

#include "models/cost/power.hpp"
#include "sim/components/cluster/shared_run.hpp"
#include "sim/metrics/cluster_figures.hpp"
#include "sim/metrics/energy.hpp"
#include "sim/simulation/shared_result.hpp"
#include "sim/simulation/simulate.hpp"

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

/// Shares a cluster's invoice out. A job pays for its nodes' time, the energy drawn in it, and its own
/// traffic. The arguments must outlive it.
class SharedBill {
 public:
  SharedBill(const SharedPlan& plan, const PricesSpec& prices, const SitePower& power,
             const BilledCluster& cluster)
      : plan_(plan), prices_(prices), power_(power), cluster_(cluster) {}

  /// The job's nodes' part of the site.
  [[nodiscard]] EnergyResult energy_of_job(const JobTally& job) const;
  [[nodiscard]] Bill of_job(const JobTally& job) const;
  [[nodiscard]] ClusterCost of_cluster() const;

 private:
  /// For all the nodes over that time.
  [[nodiscard]] Bill rent(Seconds time) const;
  [[nodiscard]] double nodes() const { return plan_.cluster.nodes + all_spares(plan_.cluster); }

  const SharedPlan& plan_;
  const PricesSpec& prices_;
  const SitePower& power_;
  const BilledCluster& cluster_;
};

/// What simulate() does with a scenario of several jobs. The result's `step` is that of a job that does not
/// fit in memory, if there is one.
Result simulate_shared(const Scenario& scenario, const Options& options);

}  // namespace clustersim
