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

void BlockWriter::run_paired(std::span<const Segment> first, std::span<const Segment> second) {
  std::array left{first, second};
  std::array<Cause, 2> awaited{};
  int posted = 0;  // In the other's last turn.
  for (std::size_t turn = 0; posted > 0 || !left[0].empty() || !left[1].empty(); turn = 1 - turn) {
    wait(Stream::layer, awaited[turn], std::exchange(posted, 0));
    for (; posted == 0 && !left[turn].empty(); left[turn] = left[turn].subspan(1)) {
      const Segment& segment = left[turn].front();
      const Cause cause = segment.recomputed ? Cause::recompute : Cause::compute;
      if (!segment.overlapped) run(segment.kernels, cause, segment.waiting);
      for (const Exchange& traffic : segment.traffic) {
        post(Stream::layer, traffic, true);
        awaited[turn] = cause_of_traffic(traffic.peers);
        ++posted;
      }
      if (segment.overlapped) run(segment.kernels, cause, segment.waiting);
    }
    if (posted == 0 && left[1 - turn].empty()) wait(Stream::layer, awaited[1 - turn]);
  }
}

void BlockWriter::post(Stream stream, const Exchange& traffic, bool beside_kernels) {
  auto known = std::ranges::find(program_.traffic, traffic);
  if (known == program_.traffic.end()) known = program_.traffic.insert(known, traffic);
  add({.kind = Op::Kind::post,
       .stream = stream,
       .count = static_cast<int>(known - program_.traffic.begin()),
       .time = beside_kernels ? traffic.size * traffic.repeat / busy_rate_ : Seconds{}});
  launches_ += traffic.repeat;
}

void BlockWriter::wait(Stream stream, Cause cause, int all_but) {
  add({.kind = Op::Kind::wait_all_but, .cause = cause, .stream = stream, .count = all_but});
}

void BlockWriter::wait_for_host(Seconds per_launch) {
  add({.kind = Op::Kind::host, .time = per_launch * launches_});
}

int BlockWriter::finish() {
  if (block_.empty()) add({.kind = Op::Kind::host});
  program_.blocks.push_back(std::move(block_));
  return static_cast<int>(program_.blocks.size()) - 1;
}

}  // namespace clustersim
