#pragma once

#include <condition_variable>
#include <cstddef>
#include <mutex>
#include <string>
#include <thread>

namespace clustersim {

/// One line on stderr, drawn only on a terminal and only once the work has lasted. A thread of its own draws
/// it, so that its clock moves while one long simulation holds the count still. Many threads may call it.
class ProgressBar {
 public:
  /// A command that `reads_stdin` may be waiting for someone who types, so it shows nothing before a count.
  ProgressBar(std::string title, bool reads_stdin);
  ProgressBar(const ProgressBar&) = delete;
  ~ProgressBar();

  /// `things` is what is counted, such as "points".
  void show(const std::string& things, std::size_t done, std::size_t total);
  /// As print_message() does, above the bar.
  void print(const std::string& message);

 private:
  void keep_drawing();
  void erase();

  std::string title_;
  bool needs_count_;
  std::mutex mutex_;
  std::condition_variable ended_;
  std::string things_;
  std::size_t done_ = 0;
  std::size_t total_ = 0;
  bool drawn_ = false;
  bool ending_ = false;
  std::thread painter_;  // Only on a terminal.
};

}  // namespace clustersim
