#include <algorithm>
#include <array>

#include "models/units/lists.hpp"
#include "sim/engine/cancellation.hpp"
#include "sim/study/optimize/step_bound.hpp"

// With fixed times, a call's end is known when it is posted. Each rank therefore runs ahead on a clock of its
// own, and stops only for a send or a barrier that the others have not reached. No event queue is needed.

namespace clustersim {
namespace {

using OpKind = Op::Kind;

/// The calls posted on one stream, which run one after another.
struct CallQueue {
  struct Call {
    Seconds end;
    double drag = 0;
  };
  std::vector<Call> calls;
  std::size_t finished = 0;
  Seconds free_at;

  /// The call that is under way at a time before `free_at`. Time only goes forwards.
  const Call& at(Seconds now) {
    while (calls[finished].end <= now) ++finished;
    return calls[finished];
  }
};

/// Consecutive ops of layer work. They take the same time whenever they run clear of the gradients' and
/// weights' traffic, and likewise whenever they run wholly beside it.
struct LocalRun {
  std::size_t ops = 0;
  std::optional<Seconds> alone;
  std::optional<Seconds> beside_state;
};

class RehearsedRank {
 public:
  RehearsedRank(const Program& program, std::vector<Seconds> call_times, double usual_drag)
      : program_(program), call_times_(std::move(call_times)), usual_drag_(usual_drag) {
    runs_.resize(program.blocks.size());
  }

  /// Until it must wait for another rank. False if it could do nothing.
  bool advance(const RehearsedRank& previous, const RehearsedRank& next) {
    const std::pair start(place_, op_);
    for (; !done(); ++place_, op_ = 0, run_ = 0, block_start_ = now_) {
      const int number = program_.sequences.front()[place_];
      const Block& block = program_.blocks[number];
      while (op_ < block.size()) {
        const Op& op = block[op_];
        if (op.is_layer_work()) {
          run_local(block, runs_[number]);
          continue;
        }
        if (op.kind == OpKind::barrier ||
            (op.kind == OpKind::receive &&
             !receive(op.stream, op.stream == Stream::to_next ? previous : next)))
          return start != std::pair(place_, op_);
        run(op);
        ++op_;
      }
    }
    return start != std::pair(place_, op_);
  }

  [[nodiscard]] bool done() const { return place_ == program_.sequences.front().size(); }
  [[nodiscard]] bool at_barrier() const {
    return !done() && program_.blocks[program_.sequences.front()[place_]][op_].kind == OpKind::barrier;
  }
  [[nodiscard]] Seconds idle_at() const {
    return std::max(now_, std::ranges::max_element(queues_, {}, &CallQueue::free_at)->free_at);
  }
  void pass_barrier(Seconds time) {
    now_ = time;
    ++op_;
  }

 private:
  CallQueue& queue(Stream stream) { return queues_[static_cast<std::size_t>(stream)]; }

  bool receive(Stream stream, const RehearsedRank& sender) {
    const auto& sent = sender.queues_[static_cast<std::size_t>(stream)].calls;
    std::size_t& received = received_[static_cast<std::size_t>(stream)];
    if (received == sent.size()) return false;
    block_start_ = now_ = std::max(now_, sent[received++].end);
    return true;
  }

  bool layers_are_idle() {
    return queue(Stream::layer).free_at <= now_ && queue(Stream::experts).free_at <= now_;
  }

  void run_local(const Block& block, std::vector<LocalRun>& runs) {
    const std::span rest = std::span(block).subspan(op_);
    if (run_ == runs.size())
      runs.push_back(
          {static_cast<std::size_t>(std::ranges::find_if_not(rest, &Op::is_layer_work) - rest.begin())});
    LocalRun& local = runs[run_++];
    op_ += local.ops;
    const Seconds start = now_;
    const Seconds state_end = queue(Stream::state).free_at;
    const bool clear = state_end <= start;
    const bool idle = layers_are_idle();
    std::optional<Seconds>& known = clear ? local.alone : local.beside_state;
    if (idle && known && (clear || start + *known <= state_end)) {
      now_ += *known;
      return;
    }
    for (const Op& op : rest.first(local.ops)) run(op);
    if (idle && layers_are_idle() && (clear || now_ <= state_end)) known = now_ - start;
  }

  void run(const Op& op) {
    CallQueue& own = queue(op.stream);
    const auto count = static_cast<std::size_t>(op.count);
    switch (op.kind) {
      case OpKind::kernels: return run_kernels(op.time + op.throttled + op.waiting);
      case OpKind::host: now_ = std::max(now_, block_start_ + op.time); break;
      case OpKind::post:
        if (own.free_at <= now_ && op.is_layer_work()) {  // Nothing asks about those that have finished.
          own.calls.clear();
          own.finished = 0;
        }
        own.free_at = std::max(own.free_at, now_) + op.time + call_times_[count];
        own.calls.push_back({own.free_at, op.drag > 0 ? op.drag : usual_drag_});
        break;
      case OpKind::wait_all_but:
        if (count < own.calls.size()) now_ = std::max(now_, own.calls[own.calls.size() - 1 - count].end);
        break;
      case OpKind::wait_first:
        if (count > 0) now_ = std::max(now_, own.calls[count - 1].end);
        break;
      case OpKind::receive:
      case OpKind::barrier: break;
    }
  }

  /// Kernels run slower for as long as a collective runs beside them.
  void run_kernels(Seconds left) {
    for (;;) {
      double drag = 0;
      Seconds next_change{unlimited};
      for (const Stream stream : {Stream::layer, Stream::state, Stream::experts}) {
        if (queue(stream).free_at <= now_) continue;
        const CallQueue::Call& call = queue(stream).at(now_);
        drag = std::max(drag, call.drag);
        next_change = std::min(next_change, call.end);
      }
      const Seconds end = now_ + left * (1 + drag);
      if (end <= next_change) {
        now_ = end;
        return;
      }
      left -= (next_change - now_) / (1 + drag);
      now_ = next_change;
    }
  }

  const Program& program_;
  std::vector<Seconds> call_times_;  // As the program numbers its traffic.
  double usual_drag_;
  std::vector<std::vector<LocalRun>> runs_;  // By block.
  std::array<CallQueue, stream_count> queues_;
  std::array<std::size_t, stream_count> received_{};
  Seconds now_;
  Seconds block_start_;
  std::size_t place_ = 0;  // In the sequence of blocks.
  std::size_t op_ = 0;     // In the block, like the next.
  std::size_t run_ = 0;
};

}  // namespace

Seconds rehearse(const std::vector<Program>& programs, const CallTime& call_time,
                 const ComputeConstants& constants) {
  const int stages = static_cast<int>(programs.size());
  std::vector<RehearsedRank> ranks;
  ranks.reserve(stages);
  for (int stage = 0; stage < stages; ++stage) {
    const auto time_of = [&](const Exchange& call) { return call_time(stage, call) * call.repeat; };
    ranks.emplace_back(programs[stage], mapped(programs[stage].traffic, time_of), constants.overlap_slowdown);
  }
  throw_if_cancelled();
  for (;;) {
    bool moved = false;
    for (int stage = 0; stage < stages; ++stage) {
      if (ranks[stage].advance(ranks[(stage + stages - 1) % stages], ranks[(stage + 1) % stages]))
        moved = true;
    }
    if (moved) continue;
    const Seconds time = std::ranges::max_element(ranks, {}, &RehearsedRank::idle_at)->idle_at();
    if (std::ranges::all_of(ranks, &RehearsedRank::done)) return time;
    ensure(std::ranges::all_of(ranks, &RehearsedRank::at_barrier), "the ranks' programs deadlock");
    for (RehearsedRank& rank : ranks) rank.pass_barrier(time);
  }
}

}  // namespace clustersim
