#pragma once

#include <compare>
#include <limits>
#include <optional>

namespace clustersim {

/// A number with a dimension, held in base units.
template <class Tag>
struct Quantity {
  double si = 0;

  friend constexpr auto operator<=>(Quantity, Quantity) = default;
  friend constexpr Quantity operator+(Quantity a, Quantity b) { return {a.si + b.si}; }
  friend constexpr Quantity operator-(Quantity a, Quantity b) { return {a.si - b.si}; }
  friend constexpr Quantity operator*(Quantity a, double k) { return {a.si * k}; }
  friend constexpr Quantity operator*(double k, Quantity a) { return {a.si * k}; }
  friend constexpr Quantity operator/(Quantity a, double k) { return {a.si / k}; }
  friend constexpr double operator/(Quantity a, Quantity b) { return a.si / b.si; }
  constexpr Quantity& operator+=(Quantity other) { return *this = *this + other; }
  constexpr Quantity& operator-=(Quantity other) { return *this = *this - other; }
};

template <class Tag>
constexpr std::optional<double> si_of(const std::optional<Quantity<Tag>>& quantity) {
  return quantity ? std::optional(quantity->si) : std::nullopt;
}

template <class Tag>
struct PerSecond;

using Seconds = Quantity<struct SecondsTag>;
using Bytes = Quantity<struct BytesTag>;
using Flops = Quantity<struct FlopsTag>;
using Joules = Quantity<struct JoulesTag>;
using Meters = Quantity<struct MetersTag>;
using Dollars = Quantity<struct DollarsTag>;
using Bandwidth = Quantity<PerSecond<BytesTag>>;
using FlopRate = Quantity<PerSecond<FlopsTag>>;
using Watts = Quantity<PerSecond<JoulesTag>>;

template <class Tag>
constexpr Seconds operator/(Quantity<Tag> amount, Quantity<PerSecond<Tag>> rate) {
  return {amount.si / rate.si};
}
template <class Tag>
constexpr Quantity<Tag> operator*(Quantity<PerSecond<Tag>> rate, Seconds time) {
  return {rate.si * time.si};
}
constexpr Bandwidth operator/(Bytes size, Seconds time) { return {size.si / time.si}; }
constexpr FlopRate operator/(Flops work, Seconds time) { return {work.si / time.si}; }

inline constexpr double unlimited = std::numeric_limits<double>::infinity();

constexpr Seconds microseconds(double n) { return {n / 1e6}; }
constexpr Seconds milliseconds(double n) { return {n / 1e3}; }
constexpr Seconds minutes(double n) { return {n * 60}; }
constexpr Seconds hours(double n) { return {n * 3600}; }
constexpr Seconds days(double n) { return hours(n * 24); }
constexpr Seconds months(double n) { return hours(n * 730); }
constexpr Seconds years(double n) { return months(n * 12); }
constexpr Bytes kibibytes(double n) { return {n * 1024}; }
constexpr Bytes mebibytes(double n) { return kibibytes(n * 1024); }
constexpr Bytes gibibytes(double n) { return mebibytes(n * 1024); }
constexpr Bytes gigabytes(double n) { return {n * 1e9}; }
constexpr Bytes terabytes(double n) { return {n * 1e12}; }
constexpr Bandwidth gigabytes_per_second(double n) { return {n * 1e9}; }
constexpr Bandwidth gigabits_per_second(double n) { return {n * 1e9 / 8}; }

}  // namespace clustersim
