#include "sim/simulation/site.hpp"

namespace clustersim {

Site::Site(const Scenario& scenario)
    : cluster(scenario.cluster),
      reliability(scenario.reliability.value_or(ReliabilitySpec{})),
      prices(scenario.prices.value_or(PricesSpec{})),
      power(scenario.power.value_or(PowerSpec{}), scenario.cluster, scenario.storage) {}

CostResult Site::cost_forecast(const Bill& mean, const RunResult& run,
                               const std::vector<double>& wall_times_s, const std::vector<double>& totals,
                               double confidence) const {
  CostResult cost = cost_of(mean, run);
  if (!run.wall_time_spread) return cost;
  if (cost.total) cost.total_spread = spread_of(totals, confidence);
  if (!prices.purchase)
    cost.windows = windows_for(wall_times_s, {run.wall_time_spread->at_confidence},
                               committed_gpus(cluster, prices), prices);
  return cost;
}

Result blank_result(const Scenario& scenario, const Options& options) {
  return {scenario.name, options.seed, scenario.assumptions, scenario.warnings};
}

}  // namespace clustersim
