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
  field(spikes.every, gap("every", "Mean training time between loss spikes.", true));
  field(spikes.rollback,
        length("rollback",
               "The job rolls back to a checkpoint that is at least this much training time older.", true));
}

void describe(PauseSpec& pause, Fields& field) {
  field(pause.every, gap("every", "Wall time from the end of one to the start of the next.", true));
  field(pause.takes, length("takes", "How long training is stopped each time.", true));
}

void describe(BatchRampSpec& ramp, Fields& field) {
  field(ramp.start_batch,
        {.key = "start_batch", .help = "Global batch size of the first step.", .required = true, .min = 1});
  field(ramp.samples, {.key = "samples",
                       .help = "Samples trained before the batch reaches job.global_batch.",
                       .required = true,
                       .min = 1});
}

void describe(OperationsSpec& operations, Fields& field) {
  field(operations.crash_every,
        gap("crash_every", "Mean running time between crashes or hangs that need a manual relaunch.", false));
  field(operations.loss_spikes,
        {"loss_spikes", "Loss spikes, which roll the job back past the newest checkpoint."});
  field(operations.response_time,
        length("response_time", "Time from a crash or a loss spike until someone has relaunched the job.",
               false));
  field(operations.evaluation,
        {"evaluation", "Periodic evaluation: training pauses, and then resumes where it was."});
  field(operations.maintenance,
        {"maintenance", "Planned maintenance: the job checkpoints, stops, and is relaunched."});
  field(operations.batch_ramp,
        {"batch_ramp", "Batch size ramp-up: the run begins with smaller, less efficient steps."});
}

}  // namespace clustersim
