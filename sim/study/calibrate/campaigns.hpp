#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sim/study/calibrate/calibrate.hpp"

namespace clustersim {

/// A finished run, as one scenario knows it.
struct Campaign {
  std::string id;
  std::string source;
  Scenario scenario;
  Seconds gpu_time;
  std::optional<double> steady_tokens_per_s;  // Of one GPU, in a healthy step.
};

/// Fits the team gaps of the study's calibration, and adds the account of that.
void fit_team_gaps(const std::vector<Campaign>& campaigns, CalibrationStudy& study,
                   const TaskProgress& progress);

}  // namespace clustersim
