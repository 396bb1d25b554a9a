#pragma once

#include <span>
#include <string>
#include <string_view>

#include "models/units/units.hpp"

namespace clustersim {

struct Unit {
  std::string_view symbol;
  double multiplier = 1;
  double divisor = 1;  // Kept apart so that "3 ms" is exactly the double nearest 0.003.
};

/// The units that one kind of quantity is written in.
struct Dimension {
  std::string_view name;
  std::string_view example;
  std::span<const Unit> units;
  std::span<const Unit> spellings;  // Also read, never written.
};

const Dimension& dimension_of(Seconds);
const Dimension& dimension_of(Bytes);
const Dimension& dimension_of(Bandwidth);
const Dimension& dimension_of(FlopRate);
const Dimension& dimension_of(Watts);
const Dimension& dimension_of(Meters);

/// "400 Gb/s" in base units. Throws BadValue.
double parse_quantity(std::string_view text, const Dimension& dimension);
/// The shortest text that parses back to exactly `si`.
std::string exact_text(double si, const Dimension& dimension);
/// A count, with an optional K, M, B or T: "15.6T". Throws BadValue.
double parse_count(std::string_view text);

template <class Q>
Q parse(std::string_view text) {
  return {parse_quantity(text, dimension_of(Q{}))};
}
template <class Tag>
std::string exact_text(Quantity<Tag> quantity) {
  return exact_text(quantity.si, dimension_of(quantity));
}

}  // namespace clustersim
