#include "sim/cli/progress.hpp"

#include <algorithm>
#include <cstdio>

#include <fmt/format.h>
#include <unistd.h>

namespace clustersim {
namespace {

constexpr std::chrono::milliseconds between_draws{200};
constexpr std::size_t bar_width = 30;
constexpr const char* erase_line = "\r\x1b[K";

}  // namespace

ProgressBar::ProgressBar()
    : wanted_(isatty(STDERR_FILENO) != 0), next_draw_(std::chrono::steady_clock::now() + between_draws) {}

ProgressBar::~ProgressBar() {
  if (drawn_) std::fputs(erase_line, stderr);
}

void ProgressBar::show(const std::string& things, std::size_t done, std::size_t total) {
  if (!wanted_ || total == 0) return;
  const std::scoped_lock lock(mutex_);
  const auto now = std::chrono::steady_clock::now();
  if (now < next_draw_) return;
  next_draw_ = now + between_draws;
  drawn_ = true;
  const std::string filled(bar_width * std::min(done, total) / total, '#');
  std::fputs(
      fmt::format("{}[{:<{}}] {} of {} {}", erase_line, filled, bar_width, done, total, things).c_str(),
      stderr);
}

}  // namespace clustersim
