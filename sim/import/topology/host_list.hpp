#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace clustersim {

/// Slurm's `r[1-2]n[01-04,07],login1`, in order. Throws BadValue if it is malformed or has over `most` names.
std::vector<std::string> expand_host_list(std::string_view list, std::size_t most);

}  // namespace clustersim
