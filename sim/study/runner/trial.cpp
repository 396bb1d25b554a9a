#include "sim/study/runner/trial.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "models/cost/bill.hpp"
#include "models/fields/codec.hpp"
#include "models/units/lists.hpp"
#include "sim/scenario/load.hpp"
#include "sim/study/runner/tasks.hpp"

namespace clustersim {
namespace {

/// With one replica there is no spread to measure. The time lost is then taken as a Poisson sum of n losses,
/// whose standard deviation is about its total over the root of n.
double chance_in(const RunResult& run) {
  if (run.wall_time.si <= 0) return 0;
  if (run.wall_time_spread) return std::max(0.0, run.wall_time_spread->mean_high / run.wall_time.si - 1);
  const Breakdown& time = run.breakdown;
  const Seconds lost = time[Cause::lost_work] + time[Cause::restart] + time[Cause::waiting_for_nodes] +
                       time[Cause::straggler] + (run.incidents > 0 ? time[Cause::stopped] : Seconds{});
  return 2 * (lost / run.wall_time) / std::sqrt(std::max(1.0, run.failures + run.incidents));
}

}  // namespace

Headline headline_of(const Result& result) {
  const StepResult& step = result.step;
  const RunResult& run = result.run;
  // A bill without its GPUs would rank designs by their small change.
  const bool priced = !leaves_out_gpus(result.cost.bill.unpriced);
  Headline headline{
      .wall_time = run.wall_time,
      .steps = run.steps,
      .mfu = run.mfu,
      .peak_memory = step.model ? std::optional(step.model->memory.peak()) : std::nullopt,
      .cost = priced ? result.cost.total : std::nullopt,
      .consumed = priced ? result.cost.consumed : std::nullopt,
      .unpriced = result.cost.bill.unpriced,
      .breakdown = run.breakdown,
      .bottleneck = std::string(result.bottleneck.cause ? name_of(*result.bottleneck.cause) : "none"),
      .bottleneck_summary = result.bottleneck.summary,
      .error_band = step.error_band,
      .chance = chance_in(run),
      .misses_deadline = run.meets_deadline == false,
      .fits_in_memory = step.fits_in_memory,
      .tokens_per_s = step.tokens_per_s,
      .samples_per_s = step.samples_per_s,
      .samples = run.samples,
      .tokens = run.tokens,
      .useful_gpu_seconds = run.useful_gpu_seconds,
      .goodput = run.goodput,
      .gpu_utilization = run.gpu_utilization,
      .failures = run.failures,
      .most_nodes_down = run.faults.nodes_down.peak,
      .best_checkpoint_interval = run.checkpoint ? run.checkpoint->best_interval : std::nullopt,
      .wall_time_spread = run.wall_time_spread,
      .money = result.cost,
      .assumptions = result.assumptions,
      .warnings = result.warnings,
      .forecast = result.forecast,
      .mfu_bf16 = run.mfu_bf16};
  if (result.shared) {
    const ClusterFigures& figures = result.shared->cluster;
    headline.cluster = {figures.breakdown, figures.allocated, result.shared->cost,
                        figures.jobs_by_state[static_cast<std::size_t>(JobState::completed)], figures.waits};
    if (result.shared->mostly_idle) headline.bottleneck = name_of(NodeUse::idle);
  } else {
    headline.step_time = step.timing.time;
    headline.phases = step.phases();
    if (step.model) headline.step_mfu = step.model->mfu;
  }
  return headline;
}

ScenarioSource ScenarioSource::read(const std::string& path, const Sets& sets, const InputFiles& files) {
  return {files.read(path), path, sets, files};
}

Scenario ScenarioSource::scenario(const Sets& more) const {
  return parse_scenario(text, with(more).sets, path, files);
}

ScenarioSource ScenarioSource::with(const Sets& more) const {
  ScenarioSource source = *this;
  append(source.sets, more);
  return source;
}

ScenarioOutline Trial::outline() const {
  if (!scenario) return dropped_scenario.value_or(ScenarioOutline{});
  const ClusterSpec& cluster = scenario->cluster;
  const auto& job = scenario->job;
  ScenarioOutline outline{.paid_gpus = 1.0 * (cluster.nodes + all_spares(cluster)) * cluster.node.gpus,
                          .has_job = job.has_value(),
                          .only_reads = scenario->only_reads(),
                          .loads_model = scenario->model_load.has_value()};
  if (job && job->phases.empty() && !job->completed) {
    if (job->target.tokens) outline.target_tokens = job->target.tokens->value;
    if (job->target.samples) outline.target_samples = job->target.samples->value;
  }
  const std::vector<double> amounts = amounts_of_work(scenario->shared);
  if (std::ranges::none_of(amounts, [](double amount) { return std::isnan(amount); }))
    outline.shared_work = digest(joined_by(amounts, " "));
  return outline;
}

void Trial::drop_scenario() {
  dropped_scenario = outline();
  scenario.reset();
}

void Trial::require_working() const {
  if (trouble == Trouble::bad_input) throw InputError("", error);
  if (!works()) throw Infeasible(error);
}

Trial prepare_trial(const ScenarioSource& source, Sets sets) {
  Trial trial{.sets = std::move(sets)};
  try {
    trial.scenario = std::make_shared<const Scenario>(source.scenario(trial.sets));
  } catch (const InputError& error) {
    Problems problems = error.problems;
    // A varied scenario is known by its sets.
    if (!trial.sets.empty()) std::ranges::for_each(problems, [](Problem& problem) { problem.file.clear(); });
    trial.trouble = Trouble::bad_input;
    trial.error = InputError(problems).what();
  }
  return trial;
}

}  // namespace clustersim
