#include "sim/study/runner/measure.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "models/reliability/fault_model.hpp"
#include "models/units/errors.hpp"
#include "models/units/readable.hpp"

namespace clustersim {
namespace {

using Per = Measure::Per;

/// Even a step whose time is given has storage behind it, which is not modelled more finely than this.
constexpr double finest_difference = 0.001;

std::optional<double> work_done(const Trial& trial, Per per) {
  if (per == Per::run) return 1;
  if (per == Per::useful_gpu_hour) {
    const Seconds useful{trial.headline.useful_gpu_seconds};
    return useful > Seconds{} ? std::optional(useful / hours(1)) : std::nullopt;
  }
  const std::optional<double> done =
      per == Per::billion_tokens ? trial.headline.tokens : trial.headline.samples;
  if (!(done > 0)) return std::nullopt;
  return *done / (per == Per::billion_tokens ? 1e9 : 1e6);
}

bool same_target(const Trial& a, const Trial& b, Per per) {
  if (work_done(a, per) == work_done(b, per)) return true;
  // Batches of different sizes overshoot one target by different parts of a step.
  const auto wanted =
      per == Per::billion_tokens ? &ScenarioOutline::target_tokens : &ScenarioOutline::target_samples;
  const std::optional<double> target = a.outline().*wanted;
  return target && target == b.outline().*wanted;
}

Per common_unit(const std::vector<const Trial*>& trials) {
  if (std::ranges::any_of(trials, [](const Trial* trial) { return !trial->outline().has_job; })) {
    const auto completed = [](const Trial* trial) {
      return trial->headline.cluster ? std::optional(trial->headline.cluster->completed) : std::nullopt;
    };
    const std::string work = trials.front()->outline().shared_work;
    const auto like_the_first = [&](const Trial* trial) {
      return !work.empty() && trial->outline().shared_work == work &&
             completed(trial) == completed(trials.front());
    };
    return std::ranges::all_of(trials, like_the_first) ? Per::run : Per::useful_gpu_hour;
  }
  const bool tokens =
      std::ranges::all_of(trials, [](const Trial* trial) { return trial->headline.tokens.has_value(); });
  const Per per = tokens ? Per::billion_tokens : Per::million_samples;
  const auto like_the_first = [&](const Trial* trial) { return same_target(*trials.front(), *trial, per); };
  return std::ranges::all_of(trials, like_the_first) ? Per::run : per;
}

/// A job that is out of memory may have no run to speak of, and ranks last whatever the measure.
std::vector<const Trial*> working(std::span<const Trial> trials) {
  std::vector<const Trial*> found;
  for (const Trial& trial : trials) {
    if (trial.works()) found.push_back(&trial);
  }
  return found;
}

std::string key_ending(Per per) {
  if (per == Per::run) return "";
  if (per == Per::useful_gpu_hour) return "_per_useful_gpu_hour";
  return per == Per::billion_tokens ? "_per_billion_tokens" : "_per_million_samples";
}

}  // namespace

std::optional<double> Measure::of(const Trial& trial) const {
  if (trial.result.empty()) return std::nullopt;
  if (amount == Amount::result_path) {
    if (per == Per::run && name != "cost.total") return trial.figures().number(name);
    const CostResult& cost = trial.headline.money;
    const std::array by_unit{cost.total, cost.per_billion_tokens, cost.per_million_samples,
                             cost.per_useful_gpu_hour};
    return si_of(by_unit[static_cast<std::size_t>(per)]);
  }
  const double gpus = amount == Amount::gpu_time ? trial.outline().paid_gpus : 1;
  const auto work = work_done(trial, per);
  return work ? std::optional(gpus * trial.headline.wall_time.si / *work) : std::nullopt;
}

double Measure::badness(double value) const {
  return amount == Amount::result_path && more_is_better(name) ? -value : value;
}

std::string Measure::label() const {
  if (amount == Amount::result_path && per == Per::run) return name == "cost.total" ? "total cost" : name;
  std::string ending = key_ending(per);
  std::ranges::replace(ending, '_', ' ');
  if (amount == Amount::result_path) return "cost" + ending;
  return (amount == Amount::gpu_time ? "GPU time" : "wall time") + ending;
}

std::string Measure::readable(double value) const {
  if (amount == Amount::result_path) return readable_figure(name, value);
  if (amount == Amount::wall_time) return clustersim::readable(Seconds{value});
  return readable_count(Seconds{value} / hours(1)) + " GPU-h";
}

DefaultMeasures default_measures(const std::vector<const Trial*>& working) {
  const Per per = common_unit(working);
  const std::string ending = key_ending(per);
  const bool priced =
      std::ranges::all_of(working, [](const Trial* trial) { return trial->headline.cost.has_value(); });
  const std::string cost_path = per == Per::run ? "cost.total" : "cost." + ending.substr(1);
  return {priced ? Measure{cost_path, Measure::Amount::result_path, per}
                 : Measure{"gpu_seconds" + ending, Measure::Amount::gpu_time, per},
          {per == Per::run ? "run.wall_time_s" : "seconds" + ending, Measure::Amount::wall_time, per}};
}

Measure cost_measure(std::span<const Trial> trials) { return default_measures(working(trials)).cost; }

Measure time_measure(std::span<const Trial> trials) { return default_measures(working(trials)).time; }

Measure path_measure(std::span<const Trial> trials, const std::string& path, const std::string& flag) {
  std::string problem;
  for (const Trial& trial : trials) {
    if (trial.result.empty()) continue;
    try {
      if (trial.figures().named_number(path)) return {path};
      problem = "is null for every design; a cost needs prices, and MFU needs a transformer";
    } catch (const BadValue& error) {
      problem = error.what();
    }
  }
  if (!problem.empty()) throw InputError(flag, R"("{}" {})", path, problem);
  return {path};
}

double band_between(const Headline& a, const Headline& b) {
  const auto starved = [](const Headline& design) {
    return design.breakdown[Cause::data_wait] > design.wall_time * finest_difference;
  };
  return a.step_time == b.step_time && !starved(a) && !starved(b) ? 0 : std::max(a.error_band, b.error_band);
}

double resolution(const Headline& a, const Headline& b) {
  if (a.wall_time == b.wall_time && a.step_time == b.step_time && a.steps == b.steps) return 0;
  return std::max(finest_difference, band_between(a, b) + std::hypot(a.chance, b.chance));
}

double relative_gap(double a, double b) {
  return a == b ? 0 : std::abs(a - b) / std::min(std::abs(a), std::abs(b));
}

Saving saving_of(const Trial& original, const Trial& changed) {
  const Headline& before = original.headline;
  const Headline& after = changed.headline;
  const JobSpec& job = *original.scenario->job;
  const bool fixed_time = job.target.duration && job.phases.empty() && before.steps > 0 && after.steps > 0;
  const double work = fixed_time ? after.steps / before.steps : 1;
  const auto paid = [](const Trial& trial) {
    return trial.headline.wall_time.si * trial.outline().paid_gpus;
  };
  const auto share_saved = [&](double was, double is) { return was > 0 ? 1 - is / (was * work) : 0; };
  Saving saving{.time = before.wall_time * work - after.wall_time,
                .time_share = share_saved(before.wall_time.si, after.wall_time.si),
                .share = share_saved(paid(original), paid(changed))};
  if (before.cost && after.cost) saving.dollars = *before.cost * work - *after.cost;
  if (saving.dollars && before.cost->si > 0) saving.share = share_saved(before.cost->si, after.cost->si);
  const double doubt = resolution(before, after);
  saving.too_close_to_call =
      std::max(relative_gap(1, 1 - saving.share), relative_gap(1, 1 - saving.time_share)) < doubt;
  return saving;
}

}  // namespace clustersim
