#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "models/units/units.hpp"

namespace clustersim::bench {

using Words = std::vector<std::string>;

/// Of a whole process, its start and its output included.
struct Cost {
  Seconds cpu;  // User and system, on all threads.
  Seconds wall;
  Bytes memory;  // Peak resident.
};

/// The least of as many runs as begin within `patience`. Throws if the program fails.
Cost measure(const Words& command, const std::filesystem::path& output = "/dev/null", Seconds patience = {1});

/// The largest relative difference between two files of raw doubles; infinite if their lengths differ.
double largest_difference(const std::filesystem::path& ours, const std::filesystem::path& theirs);

}  // namespace clustersim::bench
