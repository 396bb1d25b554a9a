#pragma once

#include <string>

#include "models/fields/slot.hpp"
#include "models/units/errors.hpp"
#include "sim/scenario/text/input_files.hpp"
#include "sim/scenario/text/json_text.hpp"

namespace clustersim {

/// Fills a spec from JSON, expanding presets, and lists everything that is wrong with it.
void read_spec(const Json& value, Slot& slot, const std::string& path, Problems& problems,
               const InputFiles& files = {});

}  // namespace clustersim
