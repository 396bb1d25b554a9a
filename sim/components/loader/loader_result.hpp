#pragma once

#include <vector>

#include "sim/components/loader/feed.hpp"
#include "sim/components/storage/storage_counters.hpp"

namespace clustersim {

/// How much of each epoch the GPUs spent waiting for data.
class EpochWaits {
 public:
  /// Spreads what the counters have gained since the last call evenly between two positions, in epochs.
  void note(const LoaderCounters& counters, double from, double to);
  /// Of the first `epochs`, or of those that are listed.
  [[nodiscard]] std::vector<double> shares(double epochs) const;

 private:
  struct Times {
    Seconds waiting;
    Seconds stepping;
  };

  Times noted_;
  std::vector<Times> by_epoch_;
};

/// The loader's figures, and for each thing that starved the GPUs, what would clear it.
LoaderResult loader_result(const StorageMap& map, const Feed& feed, const LoaderCounters& counters,
                           const EpochWaits& epoch_waits);

}  // namespace clustersim
