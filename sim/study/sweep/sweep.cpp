#include "sim/study/sweep/sweep.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "models/units/errors.hpp"
#include "sim/study/sweep/run_points.hpp"

namespace clustersim {
namespace {

std::optional<std::size_t> longest_numeric_axis(const std::vector<Axis>& axes) {
  std::optional<std::size_t> longest;
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    if (positions_of(axes[axis]) && (!longest || axes[axis].values.size() > axes[*longest].values.size()))
      longest = axis;
  }
  return longest;
}

void mark_knees(Sweep& result, const SweepPlan& plan) {
  result.knee_axis = longest_numeric_axis(plan.axes);
  if (!result.knee_axis) return;
  const std::vector<double> positions = *positions_of(plan.axes[*result.knee_axis]);
  std::size_t leader = *result.knee_axis;
  while (plan.axes[leader].follows) --leader;
  std::map<std::vector<std::size_t>, std::map<double, std::size_t>> lines;  // By the other axes, then by x.
  for (std::size_t point = 0; point < result.points.size(); ++point) {
    std::vector<std::size_t> others;
    for (std::size_t axis = 0; axis < plan.axes.size(); ++axis) {
      if (!plan.axes[axis].follows && axis != leader) others.push_back(plan.place_on(axis, point));
    }
    lines[others].emplace(positions[plan.place_on(leader, point)], point);
  }
  for (const auto& [others, line] : lines) {
    std::vector<CurvePoint> curve;
    std::vector<std::size_t> points;
    for (const auto& [x, point] : line) {
      const Trial& trial = result.points[point].trial;
      const auto y = trial.works() ? result.knee_measure.of(trial) : std::nullopt;
      if (!y) continue;
      curve.push_back({x, result.knee_measure.badness(*y)});
      points.push_back(point);
    }
    if (const auto knee = find_knee(curve)) result.points[points[knee->point]].knee = knee->shape;
  }
}

void choose_measures(Sweep& result, std::optional<std::string> by) {
  std::vector<const Trial*> working;
  for (const SweepPoint& point : result.points) {
    if (point.trial.works()) working.push_back(&point.trial);
    if (result.storage_paths.empty()) result.storage_paths = storage_paths_of(point.trial.outline());
  }
  if (!result.storage_paths.empty()) {
    if (!std::ranges::all_of(working, [](const Trial* trial) { return trial->outline().only_reads; }))
      throw InputError("--vary", "gives some points a job and others none; sweep them separately");
    if (!by) by = result.storage_paths.front();
  }
  if (!by) {
    const DefaultMeasures measures = default_measures(working);
    result.measure = measures.cost;
    result.knee_measure = measures.time;
    return;
  }
  // Unless a point has a number there, the last result says what is wrong with the path.
  std::span<const Trial> sample;
  for (const SweepPoint& point : result.points) {
    if (point.trial.result.empty()) continue;
    sample = {&point.trial, 1};
    if (point.trial.figures().number(*by)) break;
  }
  result.measure = result.knee_measure = path_measure(sample, *by, "--by");
}

void mark_best(Sweep& result) {
  const auto competes = [](const SweepPoint& point) {
    return point.value && !point.trial.headline.misses_deadline;
  };
  const auto badness = [&](const SweepPoint& point) {
    // Under a committed term, several points may cost the same.
    return std::pair(competes(point) ? result.measure.badness(*point.value) : unlimited,
                     point.trial.headline.wall_time.si);
  };
  const auto best = std::ranges::min_element(result.points, {}, badness);
  if (!competes(*best)) return;
  result.best = best - result.points.begin();
  for (SweepPoint& point : result.points) {
    point.close_to_best =
        &point != &*best && competes(point) &&
        too_close_to_call(*point.value, *best->value, resolution(point.trial.headline, best->trial.headline));
  }
}

}  // namespace

Sweep sweep(const ScenarioSource& source, const SweepPlan& plan, const StudyRunner& runner) {
  Sweep result{.axes = plan.axes, .points = run_points(source, plan, runner)};
  const auto valid = std::ranges::find_if(
      result.points, [](const SweepPoint& point) { return point.trial.trouble != Trouble::bad_input; });
  if (valid == result.points.end()) result.points.front().trial.require_working();
  const auto with_scenario = [&](Trial& trial) -> const Scenario& {
    if (!trial.scenario) trial.scenario = std::make_shared<const Scenario>(source.scenario(trial.sets));
    return *trial.scenario;
  };
  result.name = with_scenario(valid->trial).name;
  choose_measures(result, plan.by);
  for (SweepPoint& point : result.points) {
    if (point.trial.works()) point.value = result.measure.of(point.trial);
  }
  mark_knees(result, plan);
  mark_best(result);
  if (result.best) with_scenario(result.points[*result.best].trial);
  return result;
}

}  // namespace clustersim
