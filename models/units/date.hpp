#pragma once

#include <string>
#include <string_view>

#include "models/units/units.hpp"

namespace clustersim {

/// Written "2027-01-15".
struct Date {
  int since_1970 = 0;

  /// The day in which so long after this one's start falls.
  [[nodiscard]] Date after(Seconds time) const;
};

/// Throws BadValue.
Date parse_date(std::string_view text);
std::string readable(Date date);

}  // namespace clustersim
