#pragma once

#include <compare>

namespace clustersim {

/// Written "2026-06".
struct Month {
  int since_year_zero = 0;

  auto operator<=>(const Month&) const = default;
};

constexpr Month month_of(int year, int month) { return {12 * year + month - 1}; }

}  // namespace clustersim
