#pragma once

#include <vector>

#include "models/cost/power.hpp"
#include "sim/engine/options.hpp"
#include "sim/scenario/scenario.hpp"
#include "sim/simulation/result.hpp"

namespace clustersim {

/// What one job and a shared cluster take alike from a scenario, with ideal sections for those left out.
struct Site {
  explicit Site(const Scenario& scenario);

  const ClusterSpec& cluster;
  ReliabilitySpec reliability;
  PricesSpec prices;
  SitePower power;

  /// The mean bill, how the replicas' totals spread, and the windows to reserve.
  [[nodiscard]] CostResult cost_forecast(const Bill& mean, const RunResult& run,
                                         const std::vector<double>& wall_times_s,
                                         const std::vector<double>& totals, double confidence) const;
};

Result blank_result(const Scenario& scenario, const Options& options);

}  // namespace clustersim
