#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "sim/scenario/text/json_text.hpp"

namespace clustersim {

/// The presets by family and name. An entry holds `about`, `value` (as in a scenario) and `sources` (by the
/// key of `value`, or `*` for the rest). It may hold `aliases`; a GPU holds its reference `server`, and
/// the GPUs of its NVLink `rack` if it has one; and `implies` holds defaults for the fields beside the one
/// that names the preset.
const Json& catalog();

std::vector<std::string_view> preset_names(std::string_view family);

/// By name or alias, in any case. Throws BadValue, with the nearest name.
const Json& find_preset(std::string_view family, std::string_view name);
/// How the catalog spells it. Throws as find_preset() does.
std::string preset_name(std::string_view family, std::string_view name);

/// How the catalog spells the preset that a written scenario names at `path`, or its GPU's. Empty for none.
std::string preset_at(const Json& scenario, const std::string& path, std::string_view family);
std::string gpu_preset_of(const Json& scenario);

}  // namespace clustersim
