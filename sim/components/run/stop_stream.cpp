#include "sim/components/run/stop_stream.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace clustersim {

StopStream::StopStream(const OperationsSpec& spec, Seconds elapsed, std::uint64_t seed, std::uint64_t replica)
    : spec_(spec) {
  if (spec.crash_every) random_[0].emplace(seed, "operations/crash", replica);
  if (spec.loss_spikes) random_[1].emplace(seed, "operations/loss-spike", replica);
  for (std::size_t kind = 0; kind < due_.size(); ++kind) plan(static_cast<StopKind>(kind), Ticks{});
  for (const auto& [kind, pause] :
       {std::pair(StopKind::evaluation, spec.evaluation), {StopKind::maintenance, spec.maintenance}}) {
    if (!pause) continue;
    const Seconds into_cycle{std::fmod(elapsed.si, (pause->every + pause->takes).si)};
    due_[static_cast<std::size_t>(kind)] = to_ticks(std::max(Seconds{}, pause->every - into_cycle));
  }
}

void StopStream::plan(StopKind kind, Ticks after) {
  const auto every = [](const auto& stop) { return stop ? std::optional(stop->every) : std::nullopt; };
  const auto index = static_cast<std::size_t>(kind);
  const std::optional<Seconds> gap = std::array{spec_.crash_every, every(spec_.loss_spikes),
                                                every(spec_.evaluation), every(spec_.maintenance)}[index];
  if (!gap) return;
  const double draw = index < random_.size() ? random_[index]->exponential(1) : 1;
  due_[index] = std::min(after + to_ticks(*gap * draw), never);
}

Ticks StopStream::next() const { return std::ranges::min(due_); }

StopKind StopStream::take() {
  const auto first = std::ranges::min_element(due_);
  const auto kind = static_cast<StopKind>(first - due_.begin());
  const Ticks at = std::exchange(*first, never);
  if (kind <= StopKind::loss_spike) plan(kind, at);
  return kind;
}

}  // namespace clustersim
