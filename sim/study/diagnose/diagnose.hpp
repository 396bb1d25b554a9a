#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sim/study/calibrate/measurements.hpp"
#include "sim/study/runner/tasks.hpp"
#include "sim/study/runner/trial.hpp"

namespace clustersim {

enum class FaultArea { network, slow_gpu, data, software, kernels };
constexpr std::array<std::string_view, 5> names_of(FaultArea) {
  return {"network", "slow_gpu", "data", "software", "kernels"};
}

/// A change to the scenario that alone explains the measurements.
struct RivalCause {
  FaultArea area = FaultArea::kernels;
  std::string summary;
  Sets sets;
  std::string test;                    // The measurement that tells it from the others.
  double error = 0;                    // What it leaves unexplained: the root mean square, relative.
  std::optional<Seconds> target_step;  // None if the target cannot run with it.
};

/// Here a step includes its wait for data, as a log's does.
struct DiagnosedRow {
  std::string id;
  Seconds measured;
  Seconds expected;
  double error_band = 0;
};

struct Diagnosis {
  std::vector<DiagnosedRow> rows;
  bool inside_band = true;
  std::vector<RivalCause> causes;  // By area.
  int target_gpus = 0;
  Seconds target_step;  // With none of them.
};

inline constexpr std::size_t most_diagnosed_rows = 64;

/// Of measured steps alone. `target` is the job whose step each cause is carried over to. Throws InputError.
Diagnosis diagnose(const std::vector<Measurement>& steps, const Scenario& target,
                   const TaskProgress& progress = {});

/// Adds a warning for each rival of the scenario's calibration under which its step would differ.
void warn_of_rival_causes(const Scenario& scenario, Result& result);

}  // namespace clustersim
