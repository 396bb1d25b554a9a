#include "models/reliability/operations_spec.hpp"

#include <algorithm>
#include <cmath>

#include "models/fields/fields.hpp"

namespace clustersim {
namespace {

Field gap(std::string_view key, std::string_view help, bool required) {
  return {.key = key, .help = help, .required = required, .min = 1};
}

Field length(std::string_view key, std::string_view help, bool required) {
  return {.key = key, .help = help, .required = required, .max = years(1).si};
}

}  // namespace

/// The integral of 1 / b - 1 / batch over the samples, where b is linear in them.
double BatchRampSpec::extra_steps(int batch, double from, double to) const {
  from = std::min(from, samples.value);
  to = std::min(to, samples.value);
  const double growth = (batch - start_batch) / samples.value;
  return std::log((start_batch + growth * to) / (start_batch + growth * from)) / growth - (to - from) / batch;
}

double OperationsSpec::stop_rate() const {
  const auto rate = [](const std::optional<PauseSpec>& pause) {
    return pause ? 1 / (pause->every + pause->takes).si : 0;
  };
  return incident_rate() + rate(evaluation) + rate(maintenance);
}

void describe(LossSpikeSpec& spikes, Fields& field) {
  field(spikes.every, gap("every", "The mean training time between two.", true));
  field(spikes.rollback,
        length("rollback", "The job goes back to a checkpoint at least this much training older.", true));
}

void describe(PauseSpec& pause, Fields& field) {
  field(pause.every, gap("every", "Wall time from the end of one to the start of the next.", true));
  field(pause.takes, length("takes", "How long the GPUs do not train.", true));
}

void describe(BatchRampSpec& ramp, Fields& field) {
  field(ramp.start_batch,
        {.key = "start_batch", .help = "Samples in the first step.", .required = true, .min = 1});
  field(
      ramp.samples,
      {.key = "samples", .help = "Trained until the batch is job.global_batch.", .required = true, .min = 1});
}

void describe(OperationsSpec& operations, Fields& field) {
  field(operations.crash_every,
        gap("crash_every", "The mean running time between crashes and hangs that need a person.", false));
  field(operations.loss_spikes, {"loss_spikes", "Rollbacks past the newest checkpoint."});
  field(operations.response_time,
        length("response_time", "From a crash or a spike until someone has relaunched the job.", false));
  field(operations.evaluation, {"evaluation", "Training pauses, and goes on where it was."});
  field(operations.maintenance, {"maintenance", "The job saves, stops, and is relaunched."});
  field(operations.batch_ramp, {"batch_ramp", "The run begins with smaller, less efficient steps."});
}

}  // namespace clustersim
