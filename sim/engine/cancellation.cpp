#include "sim/engine/cancellation.hpp"

#include <utility>

namespace clustersim {
namespace {

const std::atomic<bool>*& flag_of_this_thread() {
  thread_local const std::atomic<bool>* flag = nullptr;
  return flag;
}

}  // namespace

CancellationScope::CancellationScope(const std::atomic<bool>* flag)
    : outer_(std::exchange(flag_of_this_thread(), flag)) {}

CancellationScope::~CancellationScope() { flag_of_this_thread() = outer_; }

const std::atomic<bool>* CancellationScope::current() { return flag_of_this_thread(); }

void throw_if_cancelled() {
  if (const std::atomic<bool>* flag = flag_of_this_thread(); flag && *flag) throw Cancelled();
}

}  // namespace clustersim
