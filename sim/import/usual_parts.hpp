#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "sim/import/draft.hpp"
#include "sim/scenario/catalog.hpp"

// What `init` and `import` both supply where the user has not.

namespace clustersim {

/// A draft in which each PATH=VALUE is fixed. Throws InputError.
Draft pinned_draft(const std::vector<std::string>& sets, const InputFiles& files = {});

/// Sets the nodes that `gpus` fill. Throws InputError if they fill no whole number.
void spread_over_nodes(double gpus, Draft& draft);

/// The preset of OCI's list price for a GPU's preset, and a note that says so. None where it lists none.
std::optional<std::pair<std::string, std::string>> list_price_of(const std::string& gpu);

/// "llama3-70b on 512 h100-sxm".
std::string usual_title(const Json& scenario, double gpus);

/// Unless the field at `path` names another tier, names a shared file system that grows with the cluster.
void assume_shared_tier(const std::string& path, Draft& draft);

}  // namespace clustersim
