#pragma once

#include <atomic>
#include <stdexcept>

namespace clustersim {

struct Cancelled : std::runtime_error {
  Cancelled() : runtime_error("the work was cancelled") {}
};

/// While this lives, another thread can end this one's work, and that of its parallel_for, by setting `flag`.
class CancellationScope {
 public:
  explicit CancellationScope(const std::atomic<bool>* flag);
  CancellationScope(const CancellationScope&) = delete;
  ~CancellationScope();

  /// This thread's flag, or null.
  static const std::atomic<bool>* current();

 private:
  const std::atomic<bool>* outer_;
};

/// Long loops call this, where an exception can unwind them.
void throw_if_cancelled();

}  // namespace clustersim
