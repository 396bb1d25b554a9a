#include "sim/study/runner/trial.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include <fmt/format.h>

#include "models/cost/bill.hpp"
#include "models/fields/codec.hpp"
#include "models/units/errors.hpp"
#include "models/units/readable.hpp"
#include "sim/scenario/load.hpp"

namespace clustersim {
namespace {

template <class Q>
std::optional<Q> quantity(const Figures& figures, const std::string& path) {
  const auto number = figures.number(path);
  return number ? std::optional(Q{*number}) : std::nullopt;
}

/// With one replica there is no spread to measure. The time lost is then taken as a Poisson sum of n losses,
/// whose standard deviation is about its total over the root of n.
double chance_in(const Figures& figures, const Headline& headline) {
  if (headline.wall_time.si <= 0) return 0;
  if (const auto high = figures.number("run.mean_95_interval.wall_time_s.high"))
    return std::max(0.0, *high / headline.wall_time.si - 1);
  const Breakdown& time = headline.breakdown;
  const Seconds lost =
      time[Cause::lost_work] + time[Cause::restart] + time[Cause::waiting_for_nodes] + time[Cause::straggler];
  return 2 * (lost / headline.wall_time) /
         std::sqrt(std::max(1.0, figures.number("run.failures").value_or(0)));
}

Headline headline_of(const Figures& figures) {
  Headline headline{.step_time = {figures.number("step.time_s").value_or(0)},
                    .wall_time = {figures.number("run.wall_time_s").value_or(0)},
                    .steps = figures.number("run.steps").value_or(0),
                    .mfu = figures.number("run.mfu"),
                    .peak_memory = quantity<Bytes>(figures, "step.peak_memory_bytes"),
                    .cost = quantity<Dollars>(figures, "cost.total"),
                    .consumed = quantity<Dollars>(figures, "cost.consumed"),
                    .unpriced = figures.texts("cost.unpriced"),
                    .bottleneck = figures.text("bottleneck.cause"),
                    .bottleneck_summary = figures.text("bottleneck.summary"),
                    .error_band = figures.number("step.error_band").value_or(0),
                    .misses_deadline = figures.number("run.meets_deadline") == 0};
  for (std::size_t cause = 0; cause < run_causes; ++cause) {
    const std::string path = fmt::format("run.breakdown_s.{}", names_of(Cause{})[cause]);
    headline.breakdown.amounts[cause] = {figures.number(path).value_or(0)};
  }
  headline.chance = chance_in(figures, headline);
  // A bill without its GPUs would rank designs by their small change.
  if (leaves_out_gpus(headline.unpriced)) headline.cost = headline.consumed = std::nullopt;
  return headline;
}

}  // namespace

ScenarioSource ScenarioSource::read(const std::string& path, const Sets& sets, const InputFiles& files) {
  return {files.read(path), path, sets, files};
}

Scenario ScenarioSource::scenario(const Sets& more) const {
  return parse_scenario(text, with(more).sets, path, files);
}

ScenarioSource ScenarioSource::with(const Sets& more) const {
  ScenarioSource source = *this;
  source.sets.insert(source.sets.end(), more.begin(), more.end());
  return source;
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

void complete_trial(Trial& trial, const std::string& record) {
  if (!trial.scenario) return;
  const Figures figures(record);
  if (figures.all().contains("error")) {
    trial.trouble = figures.number("bad_input") == 1 ? Trouble::bad_input : Trouble::cannot_work;
    trial.error = figures.text("error");
    return;
  }
  trial.result = record;
  trial.headline = headline_of(figures);
  if (figures.number("step.fits_in_memory") == 0) {
    trial.trouble = Trouble::out_of_memory;
    trial.error =
        fmt::format("does not fit in GPU memory: the fullest GPU needs {} and the runtime's share, of {}",
                    readable_memory(trial.headline.peak_memory.value_or(Bytes{})),
                    readable_memory(trial.scenario->cluster.node.gpu.memory));
  }
}

}  // namespace clustersim
