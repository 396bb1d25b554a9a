#pragma once

#include <span>
#include <vector>

#include "models/fields/slot.hpp"
#include "models/workload/layers/part.hpp"

namespace clustersim {

/// The half of a layer in which tokens meet, between its first norm and its first residual.
struct Mixer {
  char letter;  // In `mixer_pattern`.
  /// Adds its operations, and returns the last.
  Needs (*add_to)(Part& part, Needs input, LayerKind kind);
  /// Its own fields of `job.model`, whole numbers that it needs all of. The tensor group divides the first.
  std::vector<Field> fields;
};

/// By LayerKind::mixer. The first is attention.
std::span<const Mixer> mixers();

}  // namespace clustersim
