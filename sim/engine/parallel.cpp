#include "sim/engine/parallel.hpp"

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "sim/engine/cancellation.hpp"

namespace clustersim {

void parallel_for(std::size_t count, const std::function<void(std::size_t)>& work, unsigned threads) {
  thread_local bool nested = false;
  const std::size_t cores = threads ? threads : std::thread::hardware_concurrency();
  const std::size_t wanted = nested ? 1 : std::min(count, cores);
  std::atomic<std::size_t> next = 0;
  std::mutex mutex;
  std::exception_ptr error;
  std::size_t first_failure = count;
  const auto take_work = [&, cancelled = CancellationScope::current()] {
    const CancellationScope scope(cancelled);
    const bool outer = std::exchange(nested, nested || wanted > 1);
    for (std::size_t index = next++; index < count; index = next++) {
      try {
        throw_if_cancelled();
        work(index);
      } catch (...) {
        const std::scoped_lock lock(mutex);
        next = count;
        if (index < first_failure) error = std::current_exception();
        first_failure = std::min(first_failure, index);
      }
    }
    nested = outer;
  };
  {
#ifndef __EMSCRIPTEN__  // A browser's threads need HTTP headers, which a page opened from disk cannot have.
    std::vector<std::jthread> others;
    while (others.size() + 1 < wanted) others.emplace_back(take_work);
#endif
    take_work();
  }
  if (error) std::rethrow_exception(error);
}

}  // namespace clustersim
