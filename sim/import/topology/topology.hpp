#pragma once

#include <string>
#include <vector>

#include "sim/import/draft.hpp"

namespace clustersim {

/// Slurm's tree or blocks, as either of its two files gives them.
struct SlurmTopology {
  struct Group {
    std::string name;
    int line = 0;
    std::vector<std::string> nodes;
    std::vector<std::string> children;
  };
  std::vector<Group> switches;
  std::vector<Group> blocks;
  std::vector<double> block_sizes;
};

void place_on_topology(const SlurmTopology& topology, Draft& draft);

}  // namespace clustersim
