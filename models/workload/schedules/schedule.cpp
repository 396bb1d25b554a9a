#include "models/workload/schedules/schedule.hpp"

#include <algorithm>

namespace clustersim {
namespace {

/// Interleaving sends rounds of micro-batches through chunk after chunk. A round shorter than the pipeline
/// would deadlock behind a full one, so those left over lengthen the first rounds.
std::vector<int> rounds_of(int pipeline, int micro_batches) {
  const int count = std::max(1, micro_batches / pipeline);
  std::vector<int> rounds(count, micro_batches / count);
  for (int round = 0; round < micro_batches % count; ++round) ++rounds[round];
  return rounds;
}

std::vector<Pass> forward_passes(const std::vector<int>& rounds, int chunks) {
  std::vector<Pass> passes;
  int first = 0;
  for (const int length : rounds) {
    for (int chunk = 0; chunk < chunks; ++chunk) {
      for (int index = 0; index < length; ++index)
        passes.push_back({PassKind::forward, chunk, first + index});
    }
    first += length;
  }
  return passes;
}

}  // namespace

/// 1F1B and its interleaving: Narayanan et al., arXiv:2104.04473, section 2.2. Zero bubble: ZB-H1 of Qi et
/// al., arXiv:2401.10241, in which stage s puts the weights' gradients off by s passes.
std::vector<Pass> schedule_of(const ParallelismSpec& parallelism, int stage, int micro_batches) {
  const int chunks = parallelism.virtual_stages;
  const std::vector<int> rounds = rounds_of(parallelism.pipeline, micro_batches);
  const std::vector<Pass> forward = forward_passes(rounds, chunks);
  const int count = static_cast<int>(forward.size());
  const int downstream = parallelism.pipeline - 1 - stage;
  int warm_up = chunks == 1 ? downstream : 2 * downstream + (chunks - 1) * rounds.front();
  warm_up = parallelism.schedule == Schedule::gpipe ? count : std::min(warm_up, count);
  const bool split = parallelism.schedule == Schedule::zero_bubble;

  std::vector<Pass> passes(forward.begin(), forward.begin() + warm_up);
  const auto reverse = [&](PassKind kind, int index) {
    passes.push_back({kind, chunks - 1 - forward[index].chunk, forward[index].micro_batch});
  };
  for (int index = 0; index < count + stage; ++index) {
    if (index + warm_up < count) passes.push_back(forward[index + warm_up]);
    if (index < count) reverse(PassKind::backward, index);
    if (split && index >= stage) reverse(PassKind::weights, index - stage);
  }
  return passes;
}

int shortest_like_schedule(const ParallelismSpec& parallelism, int micro_batches) {
  const int left_over = micro_batches % parallelism.pipeline;
  const int rounds = parallelism.virtual_stages == 1 ? 2 : std::max(3, left_over + 2);
  return std::min(micro_batches, rounds * parallelism.pipeline + left_over);
}

}  // namespace clustersim
