#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

namespace clustersim {

inline constexpr std::size_t most_points = 100'000;

/// One field and the values that it takes, each as `--set` would be given it.
struct Axis {
  std::string path;
  std::vector<std::string> values;
  bool follows = false;  // It moves together with the axis before it.
};

/// PATH=ITEM,ITEM,... An item is a value, or a range: FROM..TO by ones, FROM..TO:STEP, or FROM..TO:xFACTOR.
/// An `&` joins axes that move together. Neither it nor a comma counts inside JSON. Throws InputError.
std::vector<Axis> parse_axes(const std::vector<std::string>& texts);

/// Where each value lies, in base units; none unless all are numbers or quantities of one kind.
std::optional<std::vector<double>> positions_of(const Axis& axis);

}  // namespace clustersim
