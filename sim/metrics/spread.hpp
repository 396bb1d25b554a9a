#pragma once

#include <vector>

namespace clustersim {

/// How a figure varies over replicas, in its base unit.
struct Spread {
  double p10 = 0;
  double p50 = 0;
  double p90 = 0;
  double at_confidence = 0;  // Not passed in the job's `confidence` share of replicas.
  double mean_low = 0;       // The 95% confidence interval of the mean.
  double mean_high = 0;
};

/// A normal quantile is taken no further into a tail than this.
inline constexpr double least_chance = 1e-4;
/// Of the standard normal distribution.
double normal_quantile(double chance);

/// Of at least one sample. Percentiles interpolate between neighbours; the interval is Student's.
Spread spread_of(std::vector<double> samples, double confidence);

}  // namespace clustersim
