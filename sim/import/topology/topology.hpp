#pragma once

#include <cstddef>
#include <string>
#include <string_view>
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

/// Slurm's `r[1-2]n[01-04,07],login1`, in order. Throws BadValue if it is malformed or has over `most` names.
std::vector<std::string> expand_host_list(std::string_view list, std::size_t most);

}  // namespace clustersim
