#include "models/workload/layers/work.hpp"

#include <algorithm>
#include <cmath>

#include "models/units/lists.hpp"

namespace clustersim {
namespace {

bool same_call(const Exchange& a, const Exchange& b) {
  return a.peers == b.peers && a.op == b.op && a.size == b.size;
}

}  // namespace

void Work::add(const Segment& segment, int times) {
  if (segment.ends_turn) {
    segments_.insert(segments_.end(), times, segment);
    turn_start_ = std::ssize(segments_);
    return;
  }
  const bool overlapped = segment.overlapped && !segment.traffic.empty();
  // Overlapped segments merge only with their equals: one's slack cannot hide another's traffic.
  auto like = std::find_if(segments_.begin() + turn_start_, segments_.end(), [&](const Segment& other) {
    return other.recomputed == segment.recomputed && other.overlapped == overlapped &&
           (!overlapped || (std::ranges::equal(other.traffic, segment.traffic, same_call) &&
                            std::abs(other.kernels.time / segment.kernels.time * segment.traffic[0].repeat -
                                     other.traffic[0].repeat) < 1e-9));
  });
  if (like == segments_.end())
    like = segments_.insert(like, {.overlapped = overlapped, .recomputed = segment.recomputed});
  like->kernels += segment.kernels * times;
  like->waiting += segment.waiting * times;
  for (const Exchange& traffic : segment.traffic) {
    auto call =
        std::ranges::find_if(like->traffic, [&](const Exchange& other) { return same_call(other, traffic); });
    if (call == like->traffic.end()) {
      call = like->traffic.insert(call, traffic);
      call->repeat = 0;
    }
    call->repeat += traffic.repeat * times;
  }
}

void Work::add(const Work& other, int times) {
  segments_.reserve(other.segments_.size());
  for (const Segment& segment : other.segments_) add(segment, times);
}

void Work::add_recomputed(const Work& forward) {
  for (Segment segment : forward.segments_) {
    segment.recomputed = true;
    add(segment);
  }
}

Kernels Work::kernels() const { return summed(segments_, &Segment::kernels); }

int Work::calls(Peers peers) const {
  int count = 0;
  for (const Segment& segment : segments_) {
    for (const Exchange& traffic : segment.traffic) count += traffic.peers == peers ? traffic.repeat : 0;
  }
  return count;
}

}  // namespace clustersim
