#include "models/compute/jitter.hpp"

#include <cmath>
#include <map>
#include <mutex>
#include <numbers>

namespace clustersim {

/// The integral of z n phi(z) Phi(z)^(n-1). The integrand is smooth and dies at both ends, so that the
/// trapezoid rule converges geometrically.
double expected_maximum(int count) {
  if (count < 2) return 0;
  // A layout search asks for the same few counts many thousands of times.
  static std::mutex mutex;
  static std::map<int, double> known;
  const std::scoped_lock lock(mutex);
  const auto [result, is_new] = known.try_emplace(count);
  if (!is_new) return result->second;
  constexpr double step = 0.1;
  double sum = 0;
  for (int point = -60; point <= 90; ++point) {
    const double z = point * step;
    sum += z * std::exp(-z * z / 2) * std::pow(std::erfc(-z / std::numbers::sqrt2) / 2, count - 1);
  }
  return result->second = sum * step * count / std::sqrt(2 * std::numbers::pi);
}

}  // namespace clustersim
