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
  std::string identity;  // Everything that the lines depend on, but for what `restore` checks.
  std::size_t count = 0;
  std::function<std::string(std::size_t)> work;
  /// Set where `work` itself keeps what the study needs, so that no line has to be held. It takes a line that
  /// was computed earlier or elsewhere, and gives false if the task's inputs have changed since.
  std::function<bool(std::size_t, const std::string&)> restore;
};

/// Returns every task's line, in order; or none, once each task has gone through `work` or `restore`.
using TaskRunner = std::function<std::vector<std::string>(const Tasks&)>;

/// Told how many `things` are done. Many threads may call it.
using TaskProgress = std::function<void(const std::string& things, std::size_t done, std::size_t all)>;

/// A 64-bit hash, as sixteen hex digits.
std::string digest(const std::string& text);

}  // namespace clustersim
