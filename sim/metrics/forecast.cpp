#include "sim/metrics/forecast.hpp"

#include <algorithm>
#include <cmath>

#include "models/units/lists.hpp"

namespace clustersim {

double Allowance::spread() const { return std::hypot(step_spread, team.spread); }

double Allowance::factor(double chance) const {
  return team.median * std::exp(spread() * normal_quantile(chance));
}

double Exposure::stretch(double factor) const {
  return 1 + free * (factor - 1) + std::max(0.0, starved * (factor - 1) - slack);
}

double Exposure::factor_within(double most) const {
  const double extra = most - 1;
  if (free == 0 && extra < -1e-9) return 0;
  return 1 + std::min(free > 0 ? extra / free : unlimited, (extra + slack) / total());
}

std::array<double, 3> Forecast::shares() const {
  const double low = allowance.factor(0.1);
  const double high = allowance.factor(0.9);
  const double slope = high > low ? (exposure.stretch(high) - exposure.stretch(low)) / (high - low) : 0;
  std::array shares{luck_spread, slope * allowance.step_spread, slope * allowance.team.spread};
  for (double& share : shares) share *= share;
  const double all = summed(shares);
  for (double& share : shares) share = all > 0 ? share / all : 0;
  return shares;
}

std::optional<Date> Forecast::finish(double Spread::* percentile) const {
  return start ? std::optional(start->after(lead_time + Seconds{wall_time.*percentile})) : std::nullopt;
}

}  // namespace clustersim
