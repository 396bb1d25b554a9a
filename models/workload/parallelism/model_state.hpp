#pragma once

#include <vector>

#include "models/workload/job_spec.hpp"
#include "models/workload/layers/work.hpp"
#include "models/workload/parallelism/layout.hpp"

namespace clustersim {

// Mixed-precision Adam, a parameter (Rajbhandari et al., arXiv:1910.02054, section 3.1).
inline constexpr Bytes weight_size{2};
inline constexpr Bytes optimizer_state_size{12};  // An fp32 master weight and two moments.
// 4-bit NormalFloat with its quantized scales (Dettmers et al., arXiv:2305.14314, section 3).
inline constexpr Bytes quantized_weight_size{4.127 / 8};

/// What `held` takes as weights, counted in 16-bit values: less where they are frozen in a narrower format.
Held stored_weights(const Layout& layout, Held held);

/// What trains, as weights and optimizer state, or the model's `state_size`. Zero for an emulated model that
/// states none.
Bytes checkpoint_size(const JobSpec& job);

/// How many of the job's GPUs hold distinct parts of a checkpoint.
int gpus_holding_state(const JobSpec& job, int gpus);

/// What adds up the gradients of `held` over its holders, in order; nothing where it has one holder.
std::vector<Exchange> gradient_reduction(const Layout& layout, Held held);

/// What makes its sharded weights whole.
std::vector<Exchange> weight_gathering(const Layout& layout, Held held);

}  // namespace clustersim
