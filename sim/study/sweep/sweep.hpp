#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "sim/study/runner/measure.hpp"
#include "sim/study/runner/study_runner.hpp"
#include "sim/study/sweep/axis.hpp"
#include "sim/study/sweep/knee.hpp"

namespace clustersim {

struct SweepPlan {
  std::vector<Axis> axes;         // They make a grid, the last one fastest.
  std::optional<std::string> by;  // A result path; by default, the knee is in time and the best is by cost.

  /// Each point's sets, one an axis. Throws InputError.
  [[nodiscard]] std::vector<Sets> points() const;
};

struct SweepPoint {
  Trial trial;
  std::vector<std::string> values;  // One an axis.
  std::optional<double> value;      // Of the measure that picks the best.
  std::optional<Knee::Shape> knee;
  bool close_to_best = false;  // Too close to call.
};

struct Sweep {
  std::string name;
  std::vector<Axis> axes;
  std::vector<SweepPoint> points;
  Measure measure;
  std::optional<std::size_t> best;  // None if no point works and meets its deadline.
  Measure knee_measure;
  std::optional<std::size_t>
      knee_axis;  // The numeric axis with the most values. Each line along it has a knee.
};

/// Throws InputError if no point is a valid scenario.
Sweep sweep(const ScenarioSource& source, const SweepPlan& plan, const StudyRunner& runner);

}  // namespace clustersim
