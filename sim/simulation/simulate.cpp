#include "sim/simulation/simulate.hpp"

#include "models/units/lists.hpp"
#include "models/units/readable.hpp"
#include "sim/components/generation/round.hpp"
#include "sim/components/step/steps.hpp"
#include "sim/metrics/run_recorder.hpp"
#include "sim/simulation/replicas.hpp"
#include "sim/simulation/run_notes.hpp"
#include "sim/simulation/shared_replicas.hpp"
#include "sim/simulation/simulated_job.hpp"
#include "sim/simulation/site.hpp"
#include "sim/simulation/step_library.hpp"

namespace clustersim {
namespace {

/// A step's time is taken as linear in its batch, through the first step and a full one. Each step that the
/// ramp adds then costs the part that no sample accounts for.
Seconds ramp_time(const Scenario& scenario, const Options& options, Seconds full_step) {
  if (!scenario.operations || !scenario.operations->batch_ramp) return {};
  const BatchRampSpec& ramp = *scenario.operations->batch_ramp;
  const int batch = *scenario.job->global_batch;
  JobSpec first = *scenario.job;
  first.global_batch = ramp.start_batch;
  const Seconds first_step = Steps(scenario.cluster, first, scenario.calibration, options).step({}).time;
  const Seconds fixed = first_step - (full_step - first_step) * ramp.start_batch / (batch - ramp.start_batch);
  const RunSpan span = span_of(*scenario.job);
  return std::max(Seconds{}, fixed) *
         ramp.extra_steps(batch, span.first_step * batch, (span.first_step + span.steps) * batch);
}

void add_run(const Scenario& scenario, const Options& options, Steps& steps, SimulatedJob& job,
             Recording* recording, PhaseStart phase) {
  Result& result = job.result;
  const Site site(scenario);
  RunRecorder recorder(result.step.timing);
  const RunPlan plan({.cluster = scenario.cluster,
                      .tiers = scenario.storage,
                      .job = *scenario.job,
                      .reliability = site.reliability,
                      .steps = steps,
                      .options = options,
                      .recorder = recording ? &recorder : nullptr,
                      .operations = scenario.operations.value_or(OperationsSpec{}),
                      .ramp_time = ramp_time(scenario, options, result.step.timing.time),
                      .phase = phase},
                     result.step.timing);
  Replicas replicas = run_replicas(plan, site.prices, site.power);
  result.run = summarise_run(plan, result.step, replicas, site.prices.lead_time);
  result.energy = energy_of(site.power, result.run.breakdown, plan.healthy);
  result.cost = site.cost_forecast(replicas.bill, result.run, replicas.wall_times_s, replicas.totals,
                                   scenario.job->confidence);
  result.storage = std::move(replicas.mean.storage);
  if (result.storage.ingest && result.cost.by_cause) {
    result.storage.ingest->share_out((*result.cost.by_cause)[Cause::ingest]);
  }
  for (std::string& warning : run_warnings(scenario, result)) result.warnings.push_back(std::move(warning));
  job.wall_times_s = replicas.wall_times_s;
  job.doubts = {allowance_for(scenario, plan.job, result.step.error_band, result.step.uncovered.empty()),
                exposure_of(plan.job, result), luck_of(plan, replicas)};
  if (!recording) return;
  *recording = {.run = std::move(recorder.recording), .wall_times_s = std::move(replicas.wall_times_s)};
  if (!result.step.model) return;
  const JobSpec& spec = *scenario.job;
  const ClusterSpec& cluster = scenario.cluster;
  recording->step = spec.generation
                        ? record_round(spec, cluster, scenario.calibration, options)
                        : record_step(Layout(spec, cluster.gpus()), cluster, scenario.calibration, options);
}

Result simulate_one_job(const Scenario& scenario, const Options& options, Recording* recording) {
  if (!scenario.job) {
    const char* fix = scenario.storage_load ? "`clustersim storage` runs its storage_load"
                      : scenario.model_load ? "`clustersim storage` runs its model_load"
                                            : "there is nothing to run";
    throw InputError("job", "is missing; {}", fix);
  }
  const JobSpec& spec = *scenario.job;
  SimulatedJob job = spec.phases.empty() ? simulate_job(scenario, options, recording)
                                         : simulate_phases(scenario, options, recording);
  if (scenario.operations) job.doubts.maintenance = scenario.operations->maintenance;
  job.doubts.deadline = spec.deadline;
  job.doubts.confidence = spec.confidence;
  Result& result = job.result;
  result.forecast = forecast_of(scenario, result, job.doubts);
  warn_of_deadline(spec, result);
  warn_of_cost(result.cost, result.warnings);
  return std::move(result);
}

}  // namespace

SimulatedJob simulate_job(const Scenario& scenario, const Options& options, Recording* recording,
                          PhaseStart phase) {
  Steps steps(scenario.cluster, *scenario.job, scenario.calibration, options,
              options.step_library ? options.step_library->steps_of(scenario, options) : nullptr);
  SimulatedJob job{blank_result(scenario, options)};
  Result& result = job.result;
  result.step = steps.healthy();
  if (!result.step.uncovered.empty()) {
    add_text(result.warnings, "The step model was not validated with {}, so its error band is doubled.",
             fmt::join(result.step.uncovered, ", nor with "));
  }
  const char* const remedy = scenario.cluster.gpus() <= most_gpus_unfolded(scenario.cluster)
                                 ? " --no-fold simulates them all separately."
                                 : "";
  if (result.step.lock_step_doubt > 0) {
    add_text(result.warnings,
             "This fabric is uneven, and there are too many data-parallel replicas to simulate separately. "
             "They run in lock step, which may account for up to {} of the step time.{}",
             percent(result.step.lock_step_doubt), remedy);
  }
  if (result.step.sampled_replicas > 0) {
    add_text(result.assumptions,
             "This fabric is uneven, so {} of the {} data-parallel replicas are simulated separately, "
             "including the worst affected. The pipeline sends of the rest load the links at the same times "
             "as theirs. Such a sample has been up to 8% off either way.{}",
             result.step.sampled_replicas, with_commas(result.step.model->data_parallel), remedy);
  }
  if (result.step.spread_evenly) {
    result.assumptions.emplace_back(
        "ECMP came out faster than adaptive routing, because its collisions stagger the replicas' sends. "
        "Real jitter would stagger them under either routing, so the step time shown is for adaptive "
        "routing.");
  }
  add_run(scenario, options, steps, job, recording, phase);
  result.bottleneck = bottleneck_of(scenario, result);
  return job;
}

Result simulate(const Scenario& scenario, const Options& options, Recording* recording) {
  try {
    return scenario.shared.any() ? simulate_shared(scenario, options)
                                 : simulate_one_job(scenario, options, recording);
  } catch (InputError& error) {
    for (Problem& problem : error.problems) problem.file = scenario.file;
    throw InputError(std::move(error.problems));
  }
}

}  // namespace clustersim
