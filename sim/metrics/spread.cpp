#include "sim/metrics/spread.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include <boost/math/distributions/normal.hpp>
#include <boost/math/distributions/students_t.hpp>

namespace clustersim {
namespace {

double quantile(const std::vector<double>& sorted, double share) {
  const double place = share * static_cast<double>(sorted.size() - 1);
  const auto below = static_cast<std::size_t>(place);
  return std::lerp(sorted[below], sorted[std::min(below + 1, sorted.size() - 1)], place - std::floor(place));
}

}  // namespace

double normal_quantile(double chance) {
  return boost::math::quantile(boost::math::normal(), std::clamp(chance, least_chance, 1 - least_chance));
}

Spread spread_of(std::vector<double> samples, double confidence) {
  std::ranges::sort(samples);
  const auto count = static_cast<double>(samples.size());
  const double mean = std::accumulate(samples.begin(), samples.end(), 0.0) / count;
  double margin = 0;
  if (samples.front() < samples.back()) {
    double squares = 0;
    for (const double sample : samples) squares += (sample - mean) * (sample - mean);
    margin = boost::math::quantile(boost::math::students_t(count - 1), 0.975) *
             std::sqrt(squares / (count - 1) / count);
  }
  return {.p10 = quantile(samples, 0.1),
          .p50 = quantile(samples, 0.5),
          .p90 = quantile(samples, 0.9),
          .at_confidence = quantile(samples, confidence),
          .mean_low = mean - margin,
          .mean_high = mean + margin};
}

}  // namespace clustersim
