#pragma once

#include <vector>

#include "models/workload/job_spec.hpp"

namespace clustersim {

/// With a zero-bubble schedule, `backward` leaves the weights' gradients to a pass of their own.
enum class PassKind { forward, backward, weights };

/// One micro-batch through one of a stage's chunks.
struct Pass {
  PassKind kind = PassKind::forward;
  int chunk = 0;
  int micro_batch = 0;
};

/// The order in which a stage runs its passes.
std::vector<Pass> schedule_of(const ParallelismSpec& parallelism, int stage, int micro_batches);

/// The fewest micro-batches, up to `micro_batches`, whose schedule has the same start and end. From there on,
/// each `pipeline` more add one period of the steady state.
int shortest_like_schedule(const ParallelismSpec& parallelism, int micro_batches);

}  // namespace clustersim
