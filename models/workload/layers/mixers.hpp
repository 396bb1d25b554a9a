#pragma once

#include <span>
#include <vector>

#include "models/fields/slot.hpp"
#include "models/workload/layers/part.hpp"

namespace clustersim {

/// The half of a layer in which tokens meet, between its first norm and its first residual.
struct Mixer {
  /// Adds its operations, and returns the last.
  Needs (*add_to)(Part& part, Needs input, LayerKind kind);
  /// Its own fields of `job.model`, all whole numbers. The first says every how many layers one is of this
  /// kind.
  std::vector<Field> fields;
};

/// By LayerKind::mixer. The first is attention, which every layer has that no other claims.
std::span<const Mixer> mixers();

}  // namespace clustersim
