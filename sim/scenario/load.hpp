#pragma once

#include <string>
#include <vector>

#include "sim/scenario/scenario.hpp"
#include "sim/scenario/text/input_files.hpp"

namespace clustersim {

/// Reads a file ("-" for stdin), its bases and each PATH=VALUE of `sets` into a valid scenario. Throws
/// InputError with everything that is wrong.
Scenario load_scenario(const std::string& path, const std::vector<std::string>& sets = {},
                       const InputFiles& files = {});

/// The same for JSON at hand, as if it were the content of `path`.
Scenario parse_scenario(const std::string& text, const std::vector<std::string>& sets = {},
                        const std::string& path = "scenario.json", const InputFiles& files = {});

/// What lets `cluster.nodes` be set on a cluster that was given in racks.
std::vector<std::string> without_racks(const ClusterSpec& cluster);

}  // namespace clustersim
