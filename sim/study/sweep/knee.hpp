#pragma once

#include <cstddef>
#include <optional>
#include <span>

namespace clustersim {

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

}  // namespace clustersim
