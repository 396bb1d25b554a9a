#pragma once

#include <vector>

#include "models/workload/layers/work.hpp"
#include "models/workload/parallelism/layout.hpp"

namespace clustersim {

/// What adds up the gradients of `held` over its holders, in order; nothing where it has one holder.
std::vector<Exchange> gradient_reduction(const Layout& layout, Held held);

/// What makes its sharded weights whole.
std::vector<Exchange> weight_gathering(const Layout& layout, Held held);

}  // namespace clustersim
