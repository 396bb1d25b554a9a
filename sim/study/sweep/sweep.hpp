#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sim/study/runner/measure.hpp"
#include "sim/study/runner/study_runner.hpp"

namespace clustersim {

inline constexpr std::size_t most_points = 100'000;

/// One field and the values that it takes, each as `--set` would be given it.
struct Axis {
  std::string path;
  std::vector<std::string> values;
  bool follows = false;  // It moves together with the axis before it.
};

/// PATH=ITEM,ITEM,... An item is a value, or a range: FROM..TO by ones, FROM..TO:STEP, or FROM..TO:xFACTOR.
/// An `&` joins axes that move together. Neither it nor a comma counts inside JSON. Throws InputError.
std::vector<Axis> parse_axes(const std::vector<std::string>& texts);

/// Where each value lies, in base units; none unless all are numbers or quantities of one kind.
std::optional<std::vector<double>> positions_of(const Axis& axis);

/// Less is better in `y`; a figure where more is better comes negated.
struct CurvePoint {
  double x = 0;
  double y = 0;
};

struct Knee {
  enum class Shape {
    flattens,  // From here on, nothing is more than `flat_within` better.
    optimum,   // Both ends are worse.
    bends,     // It improves all the way, and more slowly from here.
  };
  std::size_t point = 0;
  Shape shape = Shape::flattens;
};

inline constexpr double flat_within = 0.02;

/// `curve` ascends in x. None for a flat line, a plain power law or fewer than three points.
std::optional<Knee> find_knee(std::span<const CurvePoint> curve);

/// How much of each point a sweep holds. Each level includes those before it.
enum class PointDetail {
  figures,  // The headline's numbers and the result paths that the sweep shows. The best point has a
            // scenario.
  notes,    // Assumptions and warnings.
  result,   // The whole result.
  scenario,
};

struct SweepPlan {
  std::vector<Axis> axes;         // They make a grid, the last one fastest.
  std::optional<std::string> by;  // A result path; by default, the knee is in time and the best is by cost.
  PointDetail detail = PointDetail::scenario;

  /// Throws InputError.
  [[nodiscard]] std::size_t count_points() const;
  /// Which of an axis's values a point has.
  [[nodiscard]] std::size_t place_on(std::size_t axis, std::size_t point) const;
  /// One for each axis.
  [[nodiscard]] Sets sets_of(std::size_t point) const;
  /// Each point's sets. Throws InputError.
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
  /// Where the points only read from storage: the result paths that are shown in place of a run's figures.
  std::vector<std::string> storage_paths;
  Invocation invocation;
};

/// Throws InputError if no point is a valid scenario.
Sweep sweep(const ScenarioSource& source, const SweepPlan& plan, const StudyRunner& runner);

}  // namespace clustersim
