#pragma once

#include <string>
#include <vector>

#include "models/units/errors.hpp"
#include "sim/scenario/text/json_text.hpp"

namespace clustersim {

struct HuggingFaceModel {
  std::string family;
  std::vector<std::string> left_out;  // What the config describes and the model does not.
};

/// Keys of a config that are missing or of the wrong type, by their paths in it.
struct BadConfigKeys : BadValue {
  explicit BadConfigKeys(Problems found);
  Problems problems;
};

/// Fills `model` as a scenario's `job.model`. Throws BadValue for a family, or a variant of one, that it
/// cannot count exactly.
HuggingFaceModel read_huggingface(const Json& config, Json& model);

}  // namespace clustersim
