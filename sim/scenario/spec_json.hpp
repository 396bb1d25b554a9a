#pragma once

#include <string>

#include <nlohmann/json_fwd.hpp>

#include "models/fields/slot.hpp"
#include "models/units/errors.hpp"
#include "sim/scenario/scenario.hpp"
#include "sim/scenario/text/input_files.hpp"
#include "sim/scenario/text/json_text.hpp"

namespace clustersim {

/// Fills a spec from JSON, expanding presets, and lists everything that is wrong with it.
void read_spec(const Json& value, Slot& slot, const std::string& path, Problems& problems,
               const InputFiles& files = {});

/// Every field that has a value, in the order of declaration: no preset, base or default is left to look up.
/// Reading it gives the same scenario.
std::string scenario_text(const Scenario& scenario);
nlohmann::ordered_json scenario_json(const Scenario& scenario);

/// The same for any spec.
nlohmann::ordered_json spec_json(Slot& slot);
nlohmann::ordered_json scalar_json(const Scalar& value);

/// A scenario as written, with its keys in the order of declaration and a lone preset as its name.
nlohmann::ordered_json in_declared_order(const nlohmann::json& scenario);

/// JSON for people to edit: what fits on a line stays on one. It ends with a newline.
std::string compact_text(const nlohmann::ordered_json& json);

}  // namespace clustersim
