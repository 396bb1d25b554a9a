#pragma once

#include <vector>

#include "models/workload/job_spec.hpp"

namespace clustersim {

enum class PassKind { forward, backward, weights };

/// One micro-batch through one of a stage's chunks.
struct Pass {
  PassKind kind = PassKind::forward;
  int chunk = 0;
  int micro_batch = 0;
  bool leaves_weights = false;  // A backward pass, to a later pass of their own.
  bool paired = false;          // A forward pass, with the backward pass after it.

  /// The chunk is done with the micro-batch.
  [[nodiscard]] bool finishes() const { return kind != PassKind::forward && !leaves_weights; }
};

/// The order in which a stage runs its passes. With `pairs`, those of the steady state run two at a time.
std::vector<Pass> schedule_of(const ParallelismSpec& parallelism, int stage, int micro_batches,
                              bool pairs = false);

/// The fewest micro-batches, up to `micro_batches`, whose schedule has the same start and end. From there on,
/// each `pipeline` more add one period of the steady state.
int shortest_like_schedule(const ParallelismSpec& parallelism, int micro_batches, bool pairs = false);

}  // namespace clustersim
