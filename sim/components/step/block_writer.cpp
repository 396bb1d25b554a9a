#include "sim/components/step/block_writer.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "sim/metrics/recording.hpp"

namespace clustersim {

void BlockWriter::run(const Kernels& kernels, Cause cause, Seconds waiting) {
  launches_ += kernels.launches;
  waiting += (kernels.time + kernels.throttled) * lag_;
  if (kernels.time + waiting == Seconds{}) return;
  add({.kind = Op::Kind::kernels,
       .cause = cause,
       .time = kernels.time,
       .throttled = kernels.throttled,
       .waiting = waiting});
}

void BlockWriter::run(const Work& work) {
  for (const Segment& segment : work.segments()) {
    const Cause cause = segment.recomputed ? Cause::recompute : Cause::compute;
    if (segment.ends_turn) {
      post(Stream::experts, segment.traffic.front(), pairing_);
      wait(Stream::experts, Cause::expert_comm);
      continue;
    }
    if (segment.overlapped) {
      for (const Exchange& traffic : segment.traffic) post(Stream::layer, traffic, true);
      run(segment.kernels, cause, segment.waiting);
      wait(Stream::layer, cause_of_traffic(segment.traffic.front().peers));
      continue;
    }
    run(segment.kernels, cause, segment.waiting);
    for (const Exchange& traffic : segment.traffic) {
      post(Stream::layer, traffic, false);
      wait(Stream::layer, cause_of_traffic(traffic.peers));
    }
  }
}

void BlockWriter::run_paired(const std::function<void()>& first, const std::function<void()>& second) {
  Block before = std::exchange(block_, {});
  pairing_ = true;
  first();
  const Block one = std::exchange(block_, {});
  second();
  const Block other = std::exchange(block_, std::move(before));
  pairing_ = false;

  // A pass gives way where it would wait for its dispatch. By its next turn, the other may have posted one
  // more.
  const auto gives_way = [](const Op& op) {
    return op.kind == Op::Kind::wait_all_but && op.stream == Stream::experts;
  };
  std::array<std::span<const Op>, 2> left{one, other};
  for (std::size_t turn = 0; !left[0].empty() || !left[1].empty(); turn = 1 - turn) {
    std::span<const Op>& ops = left[turn];
    if (!ops.empty() && gives_way(ops.front())) {
      wait(Stream::experts, ops.front().cause, left[1 - turn].empty() ? 0 : 1);
      ops = ops.subspan(1);
    }
    for (; !ops.empty() && !gives_way(ops.front()); ops = ops.subspan(1)) add(ops.front());
  }
}

void BlockWriter::post(Stream stream, const Exchange& traffic, bool beside_kernels) {
  auto known = std::ranges::find(program_.traffic, traffic);
  if (known == program_.traffic.end()) known = program_.traffic.insert(known, traffic);
  add({.kind = Op::Kind::post,
       .stream = stream,
       .count = static_cast<int>(known - program_.traffic.begin()),
       .time = beside_kernels ? traffic.size * traffic.repeat / busy_rate_ : Seconds{},
       .drag = traffic.multiprocessors / (1 - traffic.multiprocessors)});
  launches_ += traffic.repeat;
  if (traffic.peers < Peers::expert) layer_calls_ += traffic.repeat;
}

void BlockWriter::wait(Stream stream, Cause cause, int all_but) {
  add({.kind = Op::Kind::wait_all_but, .cause = cause, .stream = stream, .count = all_but});
}

void BlockWriter::wait_for_host(Seconds per_launch, bool graphs_hold_traffic) {
  const Seconds issuing = per_launch * (launches_ - (graphs_hold_traffic ? layer_calls_ : 0));
  add({.kind = Op::Kind::host, .cause = Cause::slowdown, .time = issuing});
}

int BlockWriter::finish() {
  if (block_.empty()) add({.kind = Op::Kind::host});
  program_.blocks.push_back(std::move(block_));
  return static_cast<int>(program_.blocks.size()) - 1;
}

}  // namespace clustersim
