#pragma once

#include "sim/simulation/shared_replicas.hpp"
#include "sim/simulation/shared_result.hpp"

namespace clustersim {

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

}  // namespace clustersim
