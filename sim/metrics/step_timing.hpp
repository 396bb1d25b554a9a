#pragma once

#include "sim/metrics/cause.hpp"

namespace clustersim {

/// One simulated step. The breakdown sums to the time.
struct StepTiming {
  Seconds time;
  Breakdown breakdown;
  Seconds host_wait;  // Of the slowdown: the GPU had run all that its host had issued.
};

}  // namespace clustersim
