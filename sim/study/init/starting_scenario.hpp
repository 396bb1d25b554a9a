#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sim/scenario/text/input_files.hpp"

namespace clustersim {

/// A whole scenario, as JSON, around the little that `sets` say: a model, a GPU, and nodes unless `gpus` are
/// given. What it supplies is marked as assumed. Throws InputError, and Infeasible where no layout fits.
std::string starting_scenario(const std::vector<std::string>& sets, std::optional<int> gpus,
                              const std::string& schema = "", const InputFiles& files = {});

}  // namespace clustersim
