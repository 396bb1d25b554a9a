#include "sim/components/step/step_recorder.hpp"

#include <algorithm>
#include <utility>

namespace clustersim {
namespace {

constexpr std::size_t most_meters_a_kind = 4;
constexpr std::array<std::string_view, stream_count> stream_names{"layer",       "state", "to_next",
                                                                  "to_previous", "host",  "experts"};

}  // namespace

std::vector<int> StepRecorder::followed(const RankClasses& ranks) {
  const std::size_t all = ranks.classes().size();
  std::vector<int> some(std::min(all, StepRecording::most_ranks));
  for (std::size_t at = 0; at < some.size(); ++at) some[at] = static_cast<int>(at * all / some.size());
  return some;
}

StepRecorder::StepRecorder(const Engine& engine, const Fabric& fabric, const RankClasses& ranks,
                           const std::vector<Program>& programs)
    : engine_(engine),
      programs_(programs),
      follower_of_(ranks.classes().size(), -1),
      meters_(fabric.meters(most_meters_a_kind)),
      busy_s_(meters_.size()) {
  for (const int rank : followed(ranks)) {
    follower_of_[rank] = static_cast<int>(followers_.size());
    followers_.push_back({{rank, ranks.classes()[rank].stage, ranks.classes()[rank].size}});
  }
}

StepRecorder::Follower* StepRecorder::follower_of(int rank) {
  const bool follows = follower_of_[rank] >= 0 && operations_ <= StepRecording::most_operations;
  return follows ? &followers_[follower_of_[rank]] : nullptr;
}

void StepRecorder::op_ended(int rank, std::size_t place, const Op& op, const Breakdown& booked) {
  Follower* const follower = follower_of(rank);
  if (!follower) return;
  ++operations_;
  if (op.kind == Op::Kind::post) follower->posted[static_cast<std::size_t>(op.stream)].push_back(op.count);
  const Seconds now = engine_.now();
  if (now == follower->until) return;
  Breakdown gained = booked;
  gained.add(follower->booked, -1);
  follower->booked = booked;

  const bool is_pass = place + 1 < programs_[follower->track.stage].sequences.front().size();
  const int pass = is_pass ? static_cast<int>(place) - 1 : -1;
  std::vector<GpuSpan>& spans = follower->track.spans;
  const auto add = [&](Seconds end, Cause cause) -> GpuSpan& {
    if (spans.empty() || spans.back().cause != cause || spans.back().pass != pass)
      spans.push_back({.start = follower->until, .cause = cause, .pass = pass});
    spans.back().end = follower->until = end;
    return spans.back();
  };
  if (op.kind == Op::Kind::kernels) {
    GpuSpan& span = add(now, op.cause);
    span.slowdown += gained[Cause::slowdown];
    span.imbalance += gained[Cause::imbalance];
    return;
  }
  // A wait is first for other ranks to arrive, and then for the traffic.
  for (const Cause early : {Cause::pipeline_bubble, Cause::imbalance}) {
    if (gained[early] > Seconds{}) add(std::min(now, follower->until + gained[early]), early);
    gained[early] = {};
  }
  const auto rest = std::ranges::max_element(gained.amounts);
  if (*rest > Seconds{}) add(now, static_cast<Cause>(rest - gained.amounts.begin()));
  if (!spans.empty()) spans.back().end = follower->until = now;
}

void StepRecorder::rebook(int rank, Cause from, Cause to, Seconds amount) {
  Follower* const follower = follower_of(rank);
  if (!follower) return;
  std::vector<GpuSpan>& spans = follower->track.spans;
  for (auto at = std::ssize(spans); at-- > 0 && amount.si > 1e-12;) {
    GpuSpan& span = spans[at];
    const Seconds length = span.end - span.start;
    Seconds part = span.cause == from && from != Cause::slowdown ? length : Seconds{};
    // Kernels hold their slowdown and imbalance inside them.
    Seconds* left = &part;
    if (span.cause != from && from != Cause::pipeline_bubble)
      left = from == Cause::slowdown ? &span.slowdown : &span.imbalance;
    const Seconds taken = std::min(amount, *left);
    if (taken == Seconds{}) continue;
    amount -= taken;
    *left -= taken;
    if (taken >= length) {
      span.cause = to;
      continue;
    }
    const GpuSpan moved{.start = span.end - taken, .end = span.end, .cause = to, .pass = span.pass};
    span.end = moved.start;
    spans.insert(spans.begin() + at + 1, moved);
  }
}

void StepRecorder::transfer_began(std::span<const int> ranks, Stream stream) {
  read_meters();
  for (const int rank : ranks) {
    if (Follower* const follower = follower_of(rank))
      follower->began[static_cast<std::size_t>(stream)] = engine_.now();
  }
}

void StepRecorder::transfer_ended(std::span<const int> ranks, Stream stream) {
  read_meters();
  const auto queue = static_cast<std::size_t>(stream);
  for (const int rank : ranks) {
    Follower* const follower = follower_of(rank);
    if (!follower) continue;
    const Exchange& traffic = programs_[follower->track.stage].traffic[follower->posted[queue].front()];
    follower->posted[queue].pop_front();
    follower->track.transfers.push_back(
        {follower->began[queue], engine_.now(), stream_names[queue], traffic});
  }
}

void StepRecorder::read_meters() {
  for (std::size_t at = 0; at < meters_.size(); ++at)
    busy_s_[at] = engine_.usage(meters_[at].resource).carried / engine_.capacity(meters_[at].resource);
  busy_totals_.observe(engine_.now(), busy_s_);
}

StepRecording StepRecorder::finish(const ParallelismSpec& parallelism, int micro_batches, bool pairs) {
  read_meters();
  StepRecording step{.time = engine_.now(),
                     .micro_batches = micro_batches,
                     .rank_classes = follower_of_.size(),
                     .cut_short = operations_ > StepRecording::most_operations};
  for (Follower& follower : followers_) {
    RankTrack& track = step.ranks.emplace_back(std::move(follower.track));
    track.passes = schedule_of(parallelism, track.stage, micro_batches, pairs);
    // A pair is one block, which goes by its forward pass.
    bool follows_pair = false;
    std::erase_if(track.passes, [&](const Pass& pass) { return std::exchange(follows_pair, pass.paired); });
  }
  const std::vector<SlicedTotals::Slice> slices = busy_totals_.slices();
  for (const SlicedTotals::Slice& slice : slices) step.slice_ends.push_back(slice.end);
  for (std::size_t at = 0; at < meters_.size(); ++at) {
    if (busy_s_[at] == 0) continue;
    LinkTrack& track =
        step.links.emplace_back(LinkTrack{meters_[at].kind, meters_[at].example, meters_[at].links});
    for (const SlicedTotals::Slice& slice : slices)
      track.utilization.push_back(std::clamp(slice.gained(at) / (slice.end - slice.start).si, 0.0, 1.0));
  }
  return step;
}

}  // namespace clustersim
