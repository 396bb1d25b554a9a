#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <variant>

namespace clustersim {

class Fields;

/// The unit that a result path names by its ending, such as `_s` or `_bytes`.
enum class PathUnit { none, seconds, bytes, bandwidth, flop_rate, date };
PathUnit unit_of(std::string_view path);

/// A number in the result's base units, or a quantity with its unit.
struct Bound {
  std::variant<double, std::string> written;

  /// The unit must suit `path`. Throws BadValue.
  [[nodiscard]] double in_base_units(std::string_view path) const;
};

struct Expectation {
  std::optional<Bound> min;
  std::optional<Bound> max;
  std::optional<double> max_increase;
  std::optional<double> max_decrease;
};

void describe(Expectation& expectation, Fields& field);

}  // namespace clustersim
