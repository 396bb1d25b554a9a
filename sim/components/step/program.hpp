#pragma once

#include <span>
#include <vector>

#include "models/workload/layers/model_work.hpp"
#include "sim/engine/time.hpp"
#include "sim/metrics/cause.hpp"

namespace clustersim {

/// A rank's communication queues, each served in order beside its kernels.
enum class Stream { layer, state, to_next, to_previous, host, experts };
inline constexpr std::size_t stream_count = 6;

struct Op {
  enum class Kind {
    kernels,       // Runs for `time` and `throttled`, and on the slowest ranks for `waiting` too.
    host,          // Waits until `time` after the block's first op that is not a receive.
    post,          // Queues traffic number `count` on `stream`, which starts `time` late and has `drag`.
    wait_all_but,  // Waits until at most `count` of the stream's posts are unfinished.
    wait_first,    // Waits until the step's first `count` posts on the stream have finished.
    receive,       // Waits for the next send that a neighbour posts on its `stream`.
    barrier,       // Waits for every rank, and for all that they have posted.
  };

  Kind kind = Kind::kernels;
  Cause cause = Cause::compute;
  Stream stream = Stream::layer;
  int count = 0;
  Seconds time;
  Seconds throttled;
  Seconds waiting;
  double drag = 0;  // How much longer kernels take beside a post; 0 for the calibration's `overlap_slowdown`.

  /// Kernels, and the traffic of a layer's own groups.
  [[nodiscard]] bool is_layer_work() const {
    const bool is_call = kind == Kind::post || kind == Kind::wait_all_but;
    return kind == Kind::kernels || (is_call && (stream == Stream::layer || stream == Stream::experts));
  }
};

using Block = std::vector<Op>;

/// What each rank of a pipeline stage does in a step.
struct Program {
  std::vector<Exchange> traffic;
  std::vector<Block> blocks;
  /// For each count of micro-batches that was asked for, the blocks in the order that they run.
  std::vector<std::vector<int>> sequences;
  Flops recomputed;  // For one micro-batch.
};

/// What a pass sends to the next stage, or to the previous one.
Exchange pipeline_send(const Layout& layout, Peers peers);

/// One program a stage.
std::vector<Program> compile_programs(const Layout& layout, const KernelModel& kernels,
                                      std::span<const int> micro_batches);

}  // namespace clustersim
