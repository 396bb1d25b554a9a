#include "sim/compat/renamed.hpp"

namespace clustersim {}  // namespace clustersim
