#pragma once

#include <compare>

namespace clustersim {

/// How many jobs share a link on average while this one uses it, this one included.
struct Crowding {
  double uplinks = 1;
  double core = 1;
  double paused = 0;  // The share of the time for which the others' congestion pauses its uplinks.

  auto operator<=>(const Crowding&) const = default;
};

}  // namespace clustersim
