#pragma once

#include <vector>

#include "models/workload/layers/part.hpp"

namespace clustersim {

/// A pass through a part, as segments in the order of its dependencies. Traffic runs beside the kernels that
/// the job's stack lets hide it.
struct Chain {
  std::vector<Segment> segments;
  std::vector<int> places;  // Of each, once they are merged.

  /// Like segments as one. That is far less to simulate, and takes as long while no other pass runs between.
  [[nodiscard]] Work merged() const;
};

Chain forward_chain(const Part& part, const ComputeConstants& constants);
/// What the job runs again before a layer's backward pass.
Chain recomputed_chain(const Part& part, const ComputeConstants& constants);
/// A schedule may put the weights' gradients off.
Chain backward_chain(const Part& part, const ComputeConstants& constants, bool without_weights = false);

/// What selective recomputation redoes; none where it is every second matmul.
std::span<const Module> recomputed_modules(const JobSpec& job);

}  // namespace clustersim
