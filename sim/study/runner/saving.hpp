#pragma once

#include <optional>

#include "sim/study/runner/trial.hpp"

namespace clustersim {

/// What a changed design saves over the original; negative where it loses.
struct Saving {
  Seconds time;
  std::optional<Dollars> dollars;  // Off the invoice, so net of whatever the scenario prices.
  double time_share = 0;
  double share = 0;  // Of the invoice, or without one, of the GPU time.
  bool too_close_to_call = false;
};

/// Both must work. A job that runs for a fixed time saves what the original would need for the extra work.
Saving saving_of(const Trial& original, const Trial& changed);

}  // namespace clustersim
