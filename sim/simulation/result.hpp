#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sim/metrics/cost_result.hpp"
#include "sim/metrics/energy.hpp"
#include "sim/metrics/forecast.hpp"
#include "sim/metrics/run_result.hpp"
#include "sim/metrics/step_result.hpp"
#include "sim/metrics/storage_result.hpp"

namespace clustersim {

struct Bottleneck {
  std::optional<Cause> cause;
  std::string summary;
};

struct SharedResult;

struct Result {
  std::string name;
  std::uint64_t seed = 0;
  std::vector<std::string> assumptions;
  std::vector<std::string> warnings;
  StepResult step;
  RunResult run;
  StorageResult storage;
  EnergyResult energy;
  CostResult cost;
  Bottleneck bottleneck;
  std::shared_ptr<const SharedResult> shared;  // With several jobs; the rest is then of the whole cluster.
  Forecast forecast;
  std::vector<Result>
      phases;  // The rest is then their sum, with the first one's step. They have no forecast.
};

}  // namespace clustersim
