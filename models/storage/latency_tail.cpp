#include "models/storage/latency_tail.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include <boost/math/special_functions/erf.hpp>

#include "models/units/lists.hpp"

namespace clustersim {
namespace {

/// The expected largest of `count` standard normals, by Blom's estimate.
double largest_score(double count) {
  if (count <= 1) return 0;
  return std::numbers::sqrt2 * boost::math::erfc_inv(2 * 0.625 / (count + 0.25));
}

Seconds mean_time(std::span<const RequestKind> requests) {
  return summed(requests, [](const RequestKind& kind) { return kind.mean() * kind.share; });
}

double variance_of(std::span<const RequestKind> requests) {
  const Seconds mean = mean_time(requests);
  double variance = 0;
  for (const RequestKind& kind : requests) {
    const double own = std::pow(kind.first_byte.si, 2) * std::expm1(kind.sigma * kind.sigma);
    variance += kind.share * (own + std::pow((kind.mean() - mean).si, 2));
  }
  return variance;
}

Seconds slowest_request(std::span<const RequestKind> requests, double count) {
  Seconds slowest;
  for (const RequestKind& kind : requests) {
    const double of_kind = count * kind.share;
    const Seconds longest =
        kind.sigma > 0 ? std::max(kind.mean(), kind.at(largest_score(of_kind))) : kind.mean();
    slowest = std::max(slowest, longest * std::min(1.0, of_kind));
  }
  return slowest;
}

}  // namespace

Seconds RequestKind::at(double score) const {
  return first_byte * std::exp(sigma * score - sigma * sigma / 2) + rest;
}

double latency_sigma(const TierSpec& tier) {
  if (!tier.latency_p99 || *tier.latency_p99 <= *tier.latency) return 0;
  // p99 / mean = exp(z sigma - sigma^2 / 2); the smaller root is the lighter tail.
  return p99_score - std::sqrt(p99_score * p99_score - 2 * std::log(*tier.latency_p99 / *tier.latency));
}

Seconds batch_time(std::span<const RequestKind> requests, const Barrier& barrier) {
  return mean_time(requests) * (barrier.requests_per_batch / barrier.readers);
}

/// A rank that is the slowest over n batches holds the job to n + window - 1 steps in that time, and the pace
/// is that of the worst n. Its delay has two parts: the spread of the work that its readers share, and one
/// slow request. The slow stretch may begin at any step, which counts as sqrt(steps) times the ranks: that
/// exponent is chosen to follow a simulation of every request.
Seconds slowest_batch_time(std::span<const RequestKind> requests, const Barrier& barrier) {
  constexpr int doublings = 13;
  const double per_batch = barrier.requests_per_batch;
  const double mean = mean_time(requests).si;
  const double deviation = std::sqrt(variance_of(requests));
  // Readers beyond a batch's requests hold later batches in flight, which widens the window.
  const double window = barrier.prefetch == 0
                            ? std::max(1.0, 1 / per_batch)
                            : barrier.prefetch + std::max(0.0, barrier.readers / per_batch - 1);
  double pace = batch_time(requests, barrier).si;
  for (int doubling = 0; doubling <= (deviation > mean * 1e-9 ? doublings : 0); ++doubling) {
    const double batches = std::exp2(doubling);
    const double made = per_batch * batches;
    const double steps = batches + window - 1;
    const double rivals = barrier.ranks * std::sqrt(steps);
    const double spread = largest_score(rivals) * deviation *
                          std::sqrt(std::max(0.0, made - barrier.readers)) / barrier.readers;
    const double outlier = std::max(0.0, slowest_request(requests, rivals * made).si - mean);
    pace =
        std::max(pace, (mean * std::max(1.0, made / barrier.readers) + std::hypot(spread, outlier)) / steps);
  }
  return {pace};
}

}  // namespace clustersim
