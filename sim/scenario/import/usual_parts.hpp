#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "sim/scenario/import/draft.hpp"

// What `init` and `import` both supply where the user has not.

namespace clustersim {

/// How the catalog spells the preset that a written scenario names at `path`, or its GPU's. Empty for none.
std::string preset_at(const Json& scenario, const std::string& path, std::string_view family);
std::string gpu_preset_of(const Json& scenario);

/// A draft in which each PATH=VALUE is fixed. Throws InputError.
Draft pinned_draft(const std::vector<std::string>& sets);

/// Sets the nodes that `gpus` fill. Throws InputError if they fill no whole number.
void spread_over_nodes(double gpus, Draft& draft);

/// The preset of OCI's list price for a GPU's preset, and a note that says so. None where it lists none.
std::optional<std::pair<std::string, std::string>> list_price_of(const std::string& gpu);

/// "llama3-70b on 512 h100-sxm".
std::string usual_title(const Json& scenario, double gpus);

/// Unless the field at `path` names another tier, names a shared file system that grows with the cluster.
void assume_shared_tier(const std::string& path, Draft& draft);

}  // namespace clustersim
