#pragma once

#include <functional>

#include <nlohmann/json_fwd.hpp>

#include "models/units/errors.hpp"
#include "sim/scenario/scenario.hpp"
#include "sim/scenario/text/json_text.hpp"

namespace clustersim {

/// Reads and validates a scenario whose job has no phases.
using ScenarioReader = std::function<Scenario(const Json& written, Problems& problems)>;

/// Merges each of `job.phases` over the job, and reads it as a scenario of its own. The result is the first
/// phase's scenario, whose job lists them all.
Scenario read_phases(const Json& written, const ScenarioReader& read, Problems& problems);

/// Leaves each phase of a resolved job only what it changes, so that merging gives it back.
void shorten_phases(nlohmann::ordered_json& job);

}  // namespace clustersim
