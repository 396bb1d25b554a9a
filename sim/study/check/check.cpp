#include "sim/study/check/check.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <set>

#include "models/units/lists.hpp"
#include "sim/scenario/spec_json.hpp"
#include "sim/scenario/text/text_scan.hpp"

namespace clustersim {
namespace {

constexpr std::array headline_paths{"step.time_s", "run.wall_time_s", "cost.total"};

/// Another machine's maths library may round differently.
bool moved(double before, double now) { return std::abs(now - before) > 1e-9 * std::abs(before); }

std::vector<StallGrowth> grown_stalls(const Figures& before, const Headline& now) {
  std::vector<StallGrowth> grown;
  for (const Cause cause : each<Cause>()) {
    const Seconds then{before.number(fmt::format("run.breakdown_s.{}", name_of(cause))).value_or(0)};
    if (now.breakdown[cause] - then > now.wall_time * 1e-4)
      grown.push_back({cause, then, now.breakdown[cause]});
  }
  std::ranges::stable_sort(grown, std::greater{},
                           [](const StallGrowth& stall) { return stall.now - stall.before; });
  return grown;
}

/// The baseline's inputs in this release: whatever that changes is our doing, and the rest the user's.
Trial rerun(const BaselineEntry& entry, const InputFiles& files, StudyRunner runner) {
  runner.options.seed = entry.seed;
  runner.options.replicas = entry.replicas;
  Trial trial = runner.run({entry.written.value_or(entry.resolved), "the baseline", {}, files});
  return trial.scenario || !entry.written ? trial : runner.run({entry.resolved, "the baseline", {}, files});
}

std::optional<Drift> explain(const BaselineEntry& entry, const Trial& trial, const InputFiles& files,
                             const StudyRunner& runner) {
  const Figures before(entry.result);
  const Figures now = trial.figures();
  Drift drift{.version_before = entry.tool_version, .version_now = now.text("tool_version")};
  std::set<std::string> paths(headline_paths.begin(), headline_paths.end());
  for (const auto& [path, expectation] : trial.scenario->expect) paths.insert(path);
  for (const std::string& path : paths) {
    const auto then = before.number(path);
    const auto value = now.number(path);
    if (then && value && moved(*then, *value)) drift.movements.push_back({path, *then, std::nullopt, *value});
  }
  if (drift.movements.empty() && trial.works()) return std::nullopt;

  const Trial old = rerun(entry, files, runner);
  if (old.result.empty()) drift.rerun_error = old.error;
  for (Movement& movement : drift.movements) {
    if (!old.result.empty()) movement.rerun = old.figures().number(movement.path);
    drift.upgrade_moved |= movement.rerun && moved(movement.before, *movement.rerun);
  }
  drift.inputs = changed_inputs(Figures(old.scenario ? scenario_text(*old.scenario) : entry.resolved),
                                Figures(scenario_text(*trial.scenario)));
  if (entry.seed != runner.options.seed)
    drift.inputs.push_back({"--seed", std::to_string(entry.seed), std::to_string(runner.options.seed)});
  if (entry.replicas != runner.options.replicas)
    drift.inputs.push_back(
        {"--replicas", std::to_string(entry.replicas), std::to_string(runner.options.replicas)});
  drift.grown = grown_stalls(before, trial.headline);
  return drift;
}

std::map<std::string, Expectation> expectations(const Trial& trial, const CheckPlan& plan,
                                                const Figures* before) {
  auto expect = trial.scenario->expect;
  if (!plan.tolerance) return expect;
  const Figures now = trial.figures();
  for (const char* path : headline_paths) {
    if (!now.number(path) && !(before && before->number(path))) continue;  // It never had a price.
    Expectation& expectation = expect[path];
    if (!expectation.max_increase && !expectation.max_decrease)
      expectation.max_increase = expectation.max_decrease = plan.tolerance;
  }
  return expect;
}

std::string why_no_baseline(const Baseline* baseline) {
  if (!baseline) return "give --baseline FILE, and --update the first time";
  return fmt::format("{} {}; run with --update", baseline->path(),
                     baseline->exists() ? "does not hold this scenario" : "is not found");
}

void judge(CheckedScenario& checked, const CheckPlan& plan, const Baseline* baseline,
           const BaselineEntry* entry) {
  const Trial& trial = checked.trial;
  const auto stop = [&](CheckStatus status, const std::string& problem) {
    checked.status = status;
    checked.problem = problem;
  };
  if (!trial.works())
    return stop(trial.trouble == Trouble::bad_input ? CheckStatus::bad_input : CheckStatus::cannot_work,
                trial.error);
  const Figures now = trial.figures();
  const auto stored = entry ? std::optional(Figures(entry->result)) : std::nullopt;
  const Figures* before = stored ? &*stored : nullptr;
  const auto expect = expectations(trial, plan, before);
  checked.verdicts = judge_bounds(expect, now, before);
  const auto drifts = plan.update ? judge_drift(expectations(trial, plan, &now), now, &now, "")
                                  : judge_drift(expect, now, before, why_no_baseline(baseline));
  append(checked.verdicts, drifts);
  if (!plan.update && baseline && !entry)
    stop(CheckStatus::bad_input, "has no baseline: " + why_no_baseline(baseline));
  if (!plan.update && expect.empty()) {
    stop(
        CheckStatus::bad_input,
        R"(has nothing to check; add "expect", like {"run.mfu": {"min": 0.35}}, or give --baseline and --tolerance)");
  }
  for (const Verdict& verdict : checked.verdicts) checked.status = std::max(checked.status, verdict.status);
}

}  // namespace

CheckReport check(const CheckPlan& plan, Baseline* baseline, const StudyRunner& runner) {
  std::vector<ScenarioSource> sources;
  std::vector<Trial> trials;
  for (const std::string& file : plan.files) {
    try {
      sources.push_back(ScenarioSource::read(file, plan.sets, plan.inputs));
      trials.push_back(prepare_trial(sources.back(), {}));
    } catch (const InputError& error) {
      sources.push_back({"", file});
      trials.push_back({.trouble = Trouble::bad_input, .error = error.what()});
    }
  }
  runner.run_all(trials, "scenarios");
  CheckReport report;
  for (std::size_t index = 0; index < trials.size(); ++index) {
    const Trial& trial = trials[index];
    const std::string file = shown_path(plan.files[index]);
    CheckedScenario checked{
        .name = trial.scenario ? trial.scenario->name : file, .file = file, .trial = trial};
    const BaselineEntry* entry = baseline ? baseline->find(sources[index], checked.name) : nullptr;
    judge(checked, plan, baseline, entry);
    if (entry && !trial.result.empty()) checked.drift = explain(*entry, trial, plan.inputs, runner);
    report.status = std::max(report.status, checked.status);
    report.scenarios.push_back(std::move(checked));
  }
  for (std::size_t index = 0; plan.update && index < trials.size(); ++index) {
    if (!trials[index].works()) continue;
    baseline->store(sources[index], trials[index], runner.options);
    ++report.stored;
  }
  return report;
}

}  // namespace clustersim
