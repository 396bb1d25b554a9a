#include "models/units/lists.hpp"
#include "models/workload/parallelism/layout.hpp"
#include "sim/scenario/validate/validate.hpp"

namespace clustersim {
namespace {

void validate_ramp(const Scenario& scenario, Problems& problems) {
  const FieldProblems refuse{problems, "operations.batch_ramp"};
  JobSpec first = *scenario.job;
  first.global_batch = scenario.operations->batch_ramp->start_batch;
  if (first.model.emulated()) {
    refuse("", "needs a transformer, since an emulated model has a fixed step time; remove it");
  } else if (first.generation) {
    refuse("", "is not modelled for a job that generates; remove it");
  } else if (first.target.duration) {
    refuse("", "is not modelled for a target that is a duration; remove it");
  } else if (first.global_batch >= scenario.job->global_batch) {
    refuse(".start_batch", "must be less than job.global_batch, {}", *scenario.job->global_batch);
  } else if (const Problems found = layout_problems(first, scenario.cluster); !found.empty()) {
    refuse(".start_batch", "does not suit the layout: {} {}", found.front().path, found.front().message);
  }
}

}  // namespace

void validate_operations(Scenario& scenario, Problems& problems) {
  if (!scenario.job) return;
  if (!scenario.operations) {
    scenario.assumptions.emplace_back("No operations: only failures stop the job.");
    return;
  }
  const OperationsSpec& operations = *scenario.operations;
  if (operations.batch_ramp) validate_ramp(scenario, problems);
  if (operations.response_time > Seconds{} && !operations.random())
    scenario.warnings.emplace_back(
        "operations.response_time does nothing without crash_every or loss_spikes.");
  if (!operations.random() && !operations.maintenance) return;
  if (!scenario.job->checkpoint)
    scenario.warnings.emplace_back(
        "operations: with no job.checkpoint, each relaunch loses all progress so far.");
  if (operations.random() && operations.response_time == Seconds{})
    scenario.assumptions.emplace_back("No operations.response_time: the job is relaunched at once.");
}

}  // namespace clustersim
