#pragma once

#include <functional>
#include <span>

#include "models/workload/generation/generator.hpp"

namespace clustersim {

/// The responses that one tensor group is to generate, in the order of their prompts.
struct Requests {
  std::span<const int> lengths;
  int prompt_tokens = 1;
  int longest_allowed = 1;
  int samples_per_prompt = 1;
  int first = 0;  // Its first response's place among those of all groups.
};

struct BatchingOutcome {
  Seconds time;
  double tokens = 0;     // Generated.
  double prefilled = 0;  // Of prompts, and of evicted responses that were computed again.
  double evictions = 0;
  int largest_batch = 0;
  Bytes most_cached;
  bool cache_was_full = false;
};

/// Of a pass over so many tokens that samples so many, without attention.
using PassTime = std::function<Seconds(double tokens, double responses)>;

/// Continuous batching (Yu et al., OSDI 2022; Kwon et al., arXiv:2309.06180): every pass adds a token to each
/// running response, and others join as the KV cache allows. With `skip`, the passes until the batch next
/// changes are summed in one jump.
BatchingOutcome run_batches(const Requests& requests, const BatchLimits& limits,
                            const AttentionTimes& attention, const PassTime& pass_time, bool skip);

}  // namespace clustersim
