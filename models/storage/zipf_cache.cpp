#include <algorithm>
#include <cmath>

#include <boost/math/tools/toms748_solve.hpp>

#include "models/storage/cache_model.hpp"
#include "models/units/lists.hpp"

namespace clustersim {
namespace {

// A band ends at this many times the rank at which it began.
constexpr double band_growth = 1.15;

/// Where a rising function, negative at `low`, is zero; or `high`.
template <class Function>
double root(Function function, double low, double high) {
  if (function(high) <= 0) return high;
  if (function(low) >= 0) return low;
  std::uintmax_t iterations = 200;
  const boost::math::tools::eps_tolerance<double> tolerance(40);
  return boost::math::tools::toms748_solve(function, low, high, tolerance, iterations).second;
}

/// The sum of i^-exponent over the ranks from `first` to `last`, by the midpoint rule.
double weight_of(double first, double last, double exponent) {
  if (first == last) return std::pow(first, -exponent);
  const double span = std::log((last + 0.5) / (first - 0.5));
  const double power = 1 - exponent;
  return std::abs(power) < 1e-9 ? span : std::pow(first - 0.5, power) * std::expm1(power * span) / power;
}

}  // namespace

ZipfCache::ZipfCache(const CacheShape& shape) : shape_(shape) {
  const double objects = std::max(1.0, std::round(shape.objects));
  double total = 0;
  for (double first = 1; first <= objects;) {
    const double next = std::max(first + 1, std::floor(first * band_growth));
    const double last = std::min(objects, next - 1);
    const double weight = weight_of(first, last, shape.zipf_exponent);
    bands_.push_back({(last - first + 1) / objects, weight / (last - first + 1)});
    total += weight;
    first = next;
  }
  for (Band& band : bands_) band.rate *= objects / total;
  set_capacity(shape.capacity);
}

/// Without eviction the cache keeps the first objects drawn, which are distributed as LRU's are.
void ZipfCache::set_capacity(double capacity) {
  shape_.capacity = capacity;
  for (Band& band : bands_) band.steady_chance = 1;
  if (capacity >= 1) return;
  const bool by_recency = shape_.eviction == Eviction::lru || shape_.eviction == Eviction::none;
  const auto occupancy = [&](double draws) { return by_recency ? -std::expm1(-draws) : draws / (1 + draws); };
  const auto excess = [&](double log_lifetime) {
    const double lifetime = std::exp(log_lifetime);
    const auto held = [&](const Band& band) { return band.share * occupancy(band.rate * lifetime); };
    return summed(bands_, held) - capacity;
  };
  lifetime_ = std::exp(root(excess, -100, 250));
  for (Band& band : bands_) band.steady_chance = occupancy(band.rate * lifetime_);
}

double ZipfCache::held() const { return full_ ? shape_.capacity : std::min(held_after(0), shape_.capacity); }

double ZipfCache::held_after(double epochs) const {
  return summed(bands_, [&](const Band& band) {
    return band.share *
           (band.chance - (epochs > 0 ? (1 - band.chance) * std::expm1(-band.rate * epochs) : 0));
  });
}

double ZipfCache::read(double epochs) {
  const double reads = epochs * shape_.seen;
  double filling = reads;
  if (shape_.capacity < 1) {
    const auto excess = [&](double time) { return held_after(time) - shape_.capacity; };
    filling = full_ ? 0 : root(excess, 0, reads);
    full_ = filling < reads;
  }
  const double hits = relax(filling, false);
  return (hits + relax(reads - filling, true)) / reads;
}

/// An object comes in when it is drawn and, from a full cache, leaves after about a lifetime.
double ZipfCache::relax(double epochs, bool full) {
  if (epochs <= 0) return 0;
  const bool frozen = full && shape_.eviction == Eviction::none;
  double hits = 0;
  for (Band& band : bands_) {
    const double target = frozen ? band.chance : full ? band.steady_chance : 1;
    const double speed = band.rate + (full ? 1 / lifetime_ : 0);
    const double moved = (band.chance - target) * std::expm1(-speed * epochs);
    hits += band.share * band.rate * (target * epochs - moved / speed);
    band.chance += moved;
  }
  return hits;
}

void ZipfCache::keep(double share) {
  for (Band& band : bands_) band.chance *= share;
  full_ = false;
}

/// A preload cannot know which objects will be popular.
void ZipfCache::preload(double share) {
  const double of_lacking = std::min(1.0, share / (1 - held()));
  for (Band& band : bands_) band.chance += (1 - band.chance) * of_lacking;
}

void ZipfCache::fill() {
  for (Band& band : bands_) band.chance = band.steady_chance;
}

}  // namespace clustersim
