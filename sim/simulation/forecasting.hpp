#pragma once

#include <optional>
#include <vector>

#include "sim/scenario/scenario.hpp"
#include "sim/simulation/result.hpp"

namespace clustersim {

/// For a job on the scenario's cluster, whose step has that error band. Nothing for an emulated model.
Allowance allowance_for(const Scenario& scenario, const JobSpec& job, double error_band, bool covered);

/// A start and a queue do not follow the step, nor does a run that lasts a set time.
Exposure exposure_of(const JobSpec& job, const Result& result);

struct ForecastInputs {
  Allowance allowance;
  Exposure exposure;
  std::vector<double> wall_times_s;  // Equally likely, by the luck of failures and stops.
  std::optional<Seconds> deadline;
  double confidence = 0.9;
  std::optional<PauseSpec> maintenance;
};

/// The times and dates alone.
Forecast forecast_time(const Scenario& scenario, const ForecastInputs& inputs);
/// With the cost and the windows, for a result that rents the whole cluster.
Forecast forecast_of(const Scenario& scenario, const Result& result, const ForecastInputs& inputs);

BillSlope slope_of(const Bill& bill, const RunResult& run);
/// The invoice of the scenario's cluster, had it been held for `time`.
Dollars invoice_at(const Scenario& scenario, const BillSlope& slope, Seconds time);

}  // namespace clustersim
