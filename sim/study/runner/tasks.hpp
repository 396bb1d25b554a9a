#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

namespace clustersim {

/// The independent pieces of a study. Each gives one line of text, so that it can be kept on disk or done on
/// another machine, and the study's output cannot tell.
struct Tasks {
  std::string things;    // What they are, such as "points".
  std::string identity;  // Everything that the lines depend on.
  std::size_t count = 0;
  std::function<std::string(std::size_t)> work;
};

/// Returns every task's line, in order.
using TaskRunner = std::function<std::vector<std::string>(const Tasks&)>;

/// Told how many `things` are done. Many threads may call it.
using TaskProgress = std::function<void(const std::string& things, std::size_t done, std::size_t all)>;

/// Sixteen hex digits, which only the same build is sure to repeat.
std::string digest(const std::string& text);

}  // namespace clustersim
