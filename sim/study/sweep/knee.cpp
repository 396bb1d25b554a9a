#include <algorithm>
#include <cmath>

#include "sim/study/sweep/sweep.hpp"

namespace clustersim {
namespace {

/// The least distance from the chord that counts as a bend, as a share of the curve's rise.
constexpr double least_bend = 0.05;

/// The point furthest below the chord (Kneedle, Satopaa et al., 2011). The axes are logarithmic where they
/// can be, since time that halves with every doubling has no knee, however curved it looks.
std::optional<Knee> sharpest_bend(std::span<const CurvePoint> curve) {
  const bool logarithmic = std::ranges::all_of(
      curve, [&](const CurvePoint& point) { return point.x > 0 && point.y * curve.front().y > 0; });
  const auto scaled = [&](double value) {
    if (!logarithmic) return value;
    return value > 0 ? std::log(value) : -std::log(-value);
  };
  const double run = scaled(curve.back().x) - scaled(curve.front().x);
  const double rise = scaled(curve.back().y) - scaled(curve.front().y);
  if (run == 0 || rise == 0) return std::nullopt;
  std::optional<Knee> knee;
  double deepest = least_bend;
  for (std::size_t at = 1; at + 1 < curve.size(); ++at) {
    const double chord =
        scaled(curve.front().y) + rise * (scaled(curve[at].x) - scaled(curve.front().x)) / run;
    const double depth = (chord - scaled(curve[at].y)) / std::abs(rise);
    if (depth > deepest) knee = Knee{at, Knee::Shape::bends};
    deepest = std::max(deepest, depth);
  }
  return knee;
}

}  // namespace

std::optional<Knee> find_knee(std::span<const CurvePoint> curve) {
  if (curve.size() < 3) return std::nullopt;
  const auto best =
      static_cast<std::size_t>(std::ranges::min_element(curve, {}, &CurvePoint::y) - curve.begin());
  const auto flat = [&](std::size_t at) {
    return curve[at].y - curve[best].y <= flat_within * std::abs(curve[best].y);
  };
  const std::size_t end = curve.size() - 1;
  if (flat(0) && flat(end)) return std::nullopt;
  if (!flat(0) && !flat(end)) return Knee{best, Knee::Shape::optimum};
  std::size_t edge = flat(0) ? 0 : end;
  if (flat(0)) {
    while (flat(edge + 1)) ++edge;
  } else {
    while (flat(edge - 1)) --edge;
  }
  // On a fine grid, the last few points of any curve are within 2% of each other.
  const std::size_t far = flat(0) ? 0 : end;
  const std::size_t near = end - far;
  const auto slope = [&](std::size_t a, std::size_t b) {
    return std::abs((curve[a].y - curve[b].y) / std::max(std::abs(curve[a].y), std::abs(curve[b].y)) /
                    ((curve[a].x - curve[b].x) / std::max(std::abs(curve[a].x), std::abs(curve[b].x))));
  };
  if (edge != far && !(slope(edge, far) > slope(near, edge) / 2)) return Knee{edge, Knee::Shape::flattens};
  return sharpest_bend(curve);
}

}  // namespace clustersim
