#pragma once

#include <cstddef>
#include <functional>
#include <vector>

namespace clustersim {

/// Unknowns that start at zero, which is also their prior's mean.
struct Unknown {
  double min = 0;
  double max = 0;
  double prior_deviation = 1;
};

struct Observation {
  double weight = 1;  // One over the variance of its residual.
  int fold = 0;       // Observations of one fold are held out together.
};

using Point = std::vector<double>;
/// Many threads may call it.
using Residual = std::function<double(std::size_t observation, const Point& at)>;

struct Solution {
  Point best;
  Point deviations;              // What is left of each prior's.
  std::vector<double> before;    // Residuals at zero,
  std::vector<double> after;     // at `best`,
  std::vector<double> held_out;  // and at the best point without their fold. Empty with only one fold.
};

/// Bounded, regularised, robust least squares, by Gauss-Newton steps. `progress` counts the entries of the
/// Jacobians, from one thread at a time.
Solution fit_least_squares(const std::vector<Unknown>& unknowns, const std::vector<Observation>& observations,
                           const Residual& residual,
                           const std::function<void(std::size_t, std::size_t)>& progress);

}  // namespace clustersim
