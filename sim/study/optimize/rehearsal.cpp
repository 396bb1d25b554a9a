#include "sim/study/optimize/rehearsal.hpp"

#include <algorithm>
#include <array>

namespace clustersim {
namespace {

struct Understudy {
  const Program* program = nullptr;
  std::vector<Seconds> call_times;  // By the program's traffic.
  std::size_t block = 0;
  std::size_t op = 0;
  Seconds now;
  Seconds block_start;
  Seconds collectives_end;
  std::array<std::vector<Seconds>, stream_count> ends;  // Of each stream's posts.
  std::array<std::size_t, stream_count> received{};

  [[nodiscard]] const Op* current() const {
    const std::vector<int>& sequence = program->sequences.front();
    return block < sequence.size() ? &program->blocks[sequence[block]][op] : nullptr;
  }

  void next() {
    if (++op < program->blocks[program->sequences.front()[block]].size()) return;
    op = 0;
    ++block;
    block_start = now;
  }

  void await_posts(std::size_t stream, std::ptrdiff_t count) {
    if (count > 0) now = std::max(now, ends[stream][count - 1]);
  }
};

class Rehearsal {
 public:
  Rehearsal(const std::vector<Program>& programs, const CallTime& call_time,
            const ComputeConstants& constants)
      : stretch_(1 + constants.overlap_slowdown) {
    for (const Program& program : programs) {
      const int stage = static_cast<int>(ranks_.size());
      Understudy& rank = ranks_.emplace_back(Understudy{&program});
      for (const Exchange& call : program.traffic)
        rank.call_times.push_back(call_time(stage, call) * call.repeat);
    }
  }

  Seconds run() {
    while (ranks_.front().current()) {
      // Forward passes flow up the stages and backward passes down, so the sweeps alternate.
      for (bool moved = true; moved;) {
        moved = false;
        for (std::size_t stage = 0; stage < ranks_.size(); ++stage) moved |= advance(stage);
        for (std::size_t stage = ranks_.size(); stage-- > 0;) moved |= advance(stage);
      }
      pass_barrier();
    }
    return ranks_.front().now;
  }

 private:
  /// Until it waits for a neighbour or at a barrier. False if it did nothing.
  bool advance(std::size_t stage) {
    bool moved = false;
    for (Understudy& rank = ranks_[stage]; rank.current() && perform(stage, *rank.current()); moved = true)
      rank.next();
    return moved;
  }

  bool perform(std::size_t stage, const Op& op) {
    Understudy& rank = ranks_[stage];
    const auto stream = static_cast<std::size_t>(op.stream);
    switch (op.kind) {
      case Op::Kind::kernels: {
        const Seconds work = op.time + op.throttled + op.waiting;
        const Seconds slowed = std::clamp((rank.collectives_end - rank.now) / stretch_, Seconds{}, work);
        rank.now += work + slowed * (stretch_ - 1);
        return true;
      }
      case Op::Kind::host: rank.now = std::max(rank.now, rank.block_start + op.time); return true;
      case Op::Kind::post: post(rank, op); return true;
      case Op::Kind::wait_all_but:
        rank.await_posts(stream, std::ssize(rank.ends[stream]) - op.count);
        return true;
      case Op::Kind::wait_first: rank.await_posts(stream, op.count); return true;
      case Op::Kind::receive: {
        const std::size_t hop = op.stream == Stream::to_next ? ranks_.size() - 1 : 1;
        const std::vector<Seconds>& sent = ranks_[(stage + hop) % ranks_.size()].ends[stream];
        if (rank.received[stream] == sent.size()) return false;
        rank.block_start = rank.now = std::max(rank.now, sent[rank.received[stream]++]);
        return true;
      }
      case Op::Kind::barrier: break;
    }
    return false;
  }

  void post(Understudy& rank, const Op& op) const {
    std::vector<Seconds>& ends = rank.ends[static_cast<std::size_t>(op.stream)];
    const Seconds start = ends.empty() ? rank.now : std::max(rank.now, ends.back());
    ends.push_back(start + rank.call_times[op.count] + op.time);
    if (op.stream == Stream::layer || op.stream == Stream::state)
      rank.collectives_end = std::max(rank.collectives_end, ends.back());
  }

  void pass_barrier() {
    Seconds last;
    for (const Understudy& rank : ranks_) last = std::max({last, rank.now, rank.collectives_end});
    for (Understudy& rank : ranks_) {
      rank.now = last;
      if (rank.current()) rank.next();
    }
  }

  double stretch_;
  std::vector<Understudy> ranks_;
};

}  // namespace

Seconds rehearse(const std::vector<Program>& programs, const CallTime& call_time,
                 const ComputeConstants& constants) {
  return Rehearsal(programs, call_time, constants).run();
}

}  // namespace clustersim
