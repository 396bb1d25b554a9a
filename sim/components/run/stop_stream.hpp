#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "models/reliability/operations_spec.hpp"
#include "sim/engine/random_stream.hpp"
#include "sim/engine/time.hpp"

namespace clustersim {

enum class StopKind { crash, loss_spike, evaluation, maintenance };

/// When one replica's operations come due. As with faults, the random ones are drawn in wall time, so two
/// designs meet them at the same moments.
class StopStream {
 public:
  /// The planned stops go on from where they were after `elapsed`. The spec must outlive it.
  StopStream(const OperationsSpec& spec, Seconds elapsed, std::uint64_t seed, std::uint64_t replica);

  [[nodiscard]] Ticks next() const;
  StopKind take();
  /// A planned stop has ended, which sets the time of the next.
  void ended(StopKind kind, Ticks now) { plan(kind, now); }

 private:
  void plan(StopKind kind, Ticks after);

  const OperationsSpec& spec_;
  std::array<std::optional<RandomStream>, 2> random_;
  std::array<Ticks, 4> due_{never, never, never, never};
};

}  // namespace clustersim
