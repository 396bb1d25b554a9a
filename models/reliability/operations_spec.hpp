#pragma once

#include <optional>
#include <string_view>

#include "models/fields/codec.hpp"

namespace clustersim {

class Fields;

struct LossSpikeSpec {
  Seconds every;
  Seconds rollback;
};

struct PauseSpec {
  Seconds every;
  Seconds takes;
};

/// The batch grows in proportion to the samples trained, as with Megatron's --rampup-batch-size.
struct BatchRampSpec {
  int start_batch = 1;
  Count samples;

  /// The steps that it adds to a run of `batch` samples a step, between two counts of samples trained.
  [[nodiscard]] double extra_steps(int batch, double from, double to) const;
};

/// The stops that no failed part causes.
struct OperationsSpec {
  static constexpr std::string_view preset_family = "operations";
  std::optional<Seconds> crash_every;
  std::optional<LossSpikeSpec> loss_spikes;
  Seconds response_time;
  std::optional<PauseSpec> evaluation;
  std::optional<PauseSpec> maintenance;
  std::optional<BatchRampSpec> batch_ramp;

  [[nodiscard]] bool random() const { return crash_every || loss_spikes; }
  /// Of the stops that throw work away, in a second.
  [[nodiscard]] double incident_rate() const {
    return (crash_every ? 1 / crash_every->si : 0) + (loss_spikes ? 1 / loss_spikes->every.si : 0);
  }
  /// Of all that repeat.
  [[nodiscard]] double stop_rate() const;
};

void describe(LossSpikeSpec& spikes, Fields& field);
void describe(PauseSpec& pause, Fields& field);
void describe(BatchRampSpec& ramp, Fields& field);
void describe(OperationsSpec& operations, Fields& field);

}  // namespace clustersim
