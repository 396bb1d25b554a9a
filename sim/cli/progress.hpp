#pragma once

#include <chrono>
#include <cstddef>
#include <mutex>
#include <string>

namespace clustersim {

/// A bar on stderr, drawn only on a terminal and only once the work has lasted. Many threads may call it.
class ProgressBar {
 public:
  ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ~ProgressBar();

  /// `things` is what is counted, such as "points".
  void show(const std::string& things, std::size_t done, std::size_t total);

 private:
  bool wanted_;
  bool drawn_ = false;
  std::chrono::steady_clock::time_point next_draw_;
  std::mutex mutex_;
};

}  // namespace clustersim
