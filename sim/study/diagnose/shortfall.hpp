#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sim/import/import.hpp"
#include "sim/scenario/scenario.hpp"
#include "sim/study/benchmark/collective.hpp"

// Imported measurements beside what their hardware should give.

namespace clustersim {

struct NcclShortfall {
  NcclTable measured;
  std::optional<ClusterSpec> cluster;  // The part that one group ran on; none if the GPU is not known.
  std::string gpu;
  bool nics_assumed = false;
  std::vector<CollectivePoint> expected;  // For each row, where there is a cluster.
  std::string verdict;
};

struct StepShortfall {
  LoggedSteps measured;
  std::optional<Scenario> scenario;  // None if the other files do not make a whole one.
  std::string written;               // That scenario's JSON, less what lies beyond a step.
  std::optional<Seconds> expected;
  std::string verdict;
};

struct Shortfalls {
  std::vector<NcclShortfall> collectives;
  std::vector<StepShortfall> steps;
};

/// Throws InputError if the scenario's cluster is wrong.
Shortfalls find_shortfalls(const Imported& imported, const InputFiles& files = {});

}  // namespace clustersim
