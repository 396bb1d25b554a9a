#include "sim/cli/progress.hpp"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <utility>

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "models/units/readable.hpp"
#include "sim/report/output.hpp"

namespace clustersim {
namespace {

constexpr std::chrono::milliseconds between_draws{200};
constexpr std::uint64_t bar_width = 20;
constexpr const char* erase_line = "\r\x1b[K";

/// A line that wrapped could not be drawn over.
std::size_t room_on_line() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col - 1 : 79;
}

}  // namespace

ProgressBar::ProgressBar(std::string title, bool reads_stdin)
    : title_(std::move(title)), needs_count_(reads_stdin) {
  if (isatty(STDERR_FILENO) != 0) painter_ = std::thread(&ProgressBar::keep_drawing, this);
}

ProgressBar::~ProgressBar() {
  if (!painter_.joinable()) return;
  {
    const std::scoped_lock lock(mutex_);
    ending_ = true;
    erase();
  }
  ended_.notify_one();
  painter_.join();
}

void ProgressBar::show(const std::string& things, std::size_t done, std::size_t total) {
  const std::scoped_lock lock(mutex_);
  needs_count_ = false;
  things_ = things;
  done_ = std::min(done, total);
  total_ = total;
}

void ProgressBar::print(const std::string& message) {
  const std::scoped_lock lock(mutex_);
  erase();
  print_message(message);
}

void ProgressBar::keep_drawing() {
  const auto start = std::chrono::steady_clock::now();
  std::unique_lock lock(mutex_);
  while (!ended_.wait_for(lock, between_draws, [&] { return ending_; })) {
    if (needs_count_) continue;
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    std::string line = fmt::format("{}: {:.1f} s", title_, elapsed.count());
    if (total_ > 0) {
      line += fmt::format(" [{:<{}}] {} of {} {}", std::string(bar_width * done_ / total_, '#'), bar_width,
                          with_commas(static_cast<double>(done_)), with_commas(static_cast<double>(total_)),
                          things_);
    }
    std::fputs((erase_line + line.substr(0, room_on_line())).c_str(), stderr);
    drawn_ = true;
  }
}

void ProgressBar::erase() {
  if (std::exchange(drawn_, false)) std::fputs(erase_line, stderr);
}

}  // namespace clustersim
