#pragma once

#include <functional>
#include <string>
#include <vector>

#include "sim/study/advise/levers.hpp"
#include "sim/study/diagnose/diagnose.hpp"

namespace clustersim {

/// One thing that may differ from the scenario.
struct Suspect {
  FaultArea area = FaultArea::kernels;
  /// With the part that many times worse. A setting takes no notice of it.
  std::function<Change(double severity)> change;
  std::string test;
  double worst = 1;  // The severities that are plausible; both are 1 for a setting.
  double best = 1;
};

/// Those that the scenario's job and cluster leave room for. It must outlive them.
std::vector<Suspect> suspects_for(const Scenario& scenario, Seconds step_time);

}  // namespace clustersim
