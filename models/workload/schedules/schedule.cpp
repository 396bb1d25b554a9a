#include "models/workload/schedules/schedule.hpp"

#include <algorithm>
#include <array>
#include <queue>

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
  passes.reserve(rounds.size() * rounds.front() * chunks);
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

/// DualPipe (DeepSeek-V3, arXiv:2412.19437, section 3.2.1). Half the micro-batches enter at each end. A
/// stage's `near` chunk is of those that enter at its own end, and its `far` chunk of the others.
std::vector<Pass> dualpipe_schedule(int stages, int stage, int micro_batches, bool pairs) {
  const int near = 2 * stage < stages ? 0 : 1;
  const int far = 1 - near;
  const int outer = std::min(stage, stages - 1 - stage) + 1;  // Stages from here to that end.
  const int inner = stages / 2 - outer;                       // And on to the middle.
  std::vector<Pass> passes;
  std::array<int, 2> forwards{};
  std::array<int, 2> backwards{};
  std::queue<Pass> put_off;
  const auto forward = [&](int chunk, bool paired = false) {
    passes.push_back({PassKind::forward, chunk, forwards[chunk]++, false, paired});
  };
  const auto backward = [&](int chunk, bool leaves_weights = false) {
    if (leaves_weights) put_off.push({PassKind::weights, chunk, backwards[chunk]});
    passes.push_back({PassKind::backward, chunk, backwards[chunk]++, leaves_weights});
  };
  const auto weights = [&] {
    passes.push_back(put_off.front());
    put_off.pop();
  };
  const auto both = [&](int chunk) {
    forward(chunk, pairs);
    backward(1 - chunk);
  };
  for (int round = 0; round < 2 * inner; ++round) forward(near);
  for (int round = 0; round < 2 * outer; ++round) forward(round % 2 == 0 ? near : far);
  for (int round = 0; round < inner; ++round) {
    backward(far, true);
    weights();
    forward(far);
  }
  for (int round = 0; round < 2 * (micro_batches / 2 - stages + outer); ++round)
    both(round % 2 == 0 ? near : far);
  for (int round = 0; round < inner; ++round) {
    backward(far);
    both(far);
  }
  for (int round = 0; round < 2 * outer; ++round) backward(round % 2 == 0 ? far : near, round >= outer);
  for (int round = 0; round < inner; ++round) {
    weights();
    backward(near, true);
  }
  while (!put_off.empty()) weights();
  return passes;
}

}  // namespace

/// 1F1B and its interleaving: Narayanan et al., arXiv:2104.04473, section 2.2. Zero bubble: ZB-H1 of Qi et
/// al., arXiv:2401.10241, in which stage s puts the weights' gradients off by s passes.
std::vector<Pass> schedule_of(const ParallelismSpec& parallelism, int stage, int micro_batches, bool pairs) {
  if (parallelism.schedule == Schedule::dualpipe)
    return dualpipe_schedule(parallelism.pipeline, stage, micro_batches, pairs);
  const int chunks = parallelism.virtual_stages;
  const std::vector<int> rounds = rounds_of(parallelism.pipeline, micro_batches);
  const std::vector<Pass> forward = forward_passes(rounds, chunks);
  const int count = static_cast<int>(forward.size());
  const int downstream = parallelism.pipeline - 1 - stage;
  // Paired passes start together, so neither may need the other, nor what a neighbour's next pair gives.
  int warm_up =
      chunks == 1 && !pairs ? downstream : 2 * downstream + (chunks - 1) * rounds.front() + (pairs ? 1 : 0);
  warm_up = parallelism.schedule == Schedule::gpipe ? count : std::min(warm_up, count);
  const bool split = parallelism.schedule == Schedule::zero_bubble;

  std::vector<Pass> passes;
  passes.reserve(forward.size() * (split ? 3 : 2));
  passes.assign(forward.begin(), forward.begin() + warm_up);
  const auto reverse = [&](PassKind kind, int index) {
    passes.push_back({kind, chunks - 1 - forward[index].chunk, forward[index].micro_batch,
                      split && kind == PassKind::backward});
  };
  for (int index = 0; index < count + stage; ++index) {
    if (index + warm_up < count) passes.emplace_back(forward[index + warm_up]).paired = pairs;
    if (index < count) reverse(PassKind::backward, index);
    if (split && index >= stage) reverse(PassKind::weights, index - stage);
  }
  return passes;
}

int shortest_like_schedule(const ParallelismSpec& parallelism, int micro_batches, bool pairs) {
  const int left_over = micro_batches % parallelism.pipeline;
  const bool shallow =
      parallelism.virtual_stages == 1 && !pairs && parallelism.schedule != Schedule::dualpipe;
  const int rounds = shallow ? 2 : std::max(3, parallelism.virtual_stages == 1 ? 0 : left_over + 2);
  return std::min(micro_batches, rounds * parallelism.pipeline + left_over);
}

}  // namespace clustersim
