#include "sim/study/sweep/sweep.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "models/units/errors.hpp"

namespace clustersim {
namespace {

/// Which of an axis's values a point has.
std::size_t place_on(const SweepPlan& plan, std::size_t axis, std::size_t point) {
  for (std::size_t later = axis + 1; later < plan.axes.size(); ++later) {
    if (!plan.axes[later].follows) point /= plan.axes[later].values.size();
  }
  return point % plan.axes[axis].values.size();
}

std::size_t count_points(const SweepPlan& plan) {
  std::size_t count = 1;
  std::set<std::string> paths;
  const Axis* leader = &plan.axes.front();
  for (const Axis& axis : plan.axes) {
    const std::size_t values = axis.values.size();
    if (!paths.insert(axis.path).second)
      throw InputError("--vary", "{} is varied twice; give its values in one list", axis.path);
    if (axis.follows && values != leader->values.size()) {
      throw InputError("--vary", "{} has {} values and {} has {}; those joined by & need as many", axis.path,
                       values, leader->path, leader->values.size());
    }
    if (!axis.follows) count *= values;
    leader = &axis;
    if (count > most_points)
      throw InputError("--vary", "makes over {} points, the limit; use fewer values", most_points);
  }
  return count;
}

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
      if (!plan.axes[axis].follows && axis != leader) others.push_back(place_on(plan, axis, point));
    }
    lines[others].emplace(positions[place_on(plan, leader, point)], point);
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

std::vector<std::string> storage_paths_of(const std::vector<Trial>& trials) {
  const auto reads = [](const Trial& trial) { return trial.scenario && trial.scenario->only_reads(); };
  if (std::ranges::none_of(trials, reads)) return {};
  if (std::ranges::any_of(trials, [&](const Trial& trial) { return trial.works() && !reads(trial); }))
    throw InputError("--vary", "gives some points a job and others none; sweep them apart");
  if (std::ranges::find_if(trials, reads)->scenario->model_load)
    return {"model_load.last_ready_s", "throughput_bytes_per_s", "limit"};
  return {"throughput_bytes_per_s", "iops", "latency_s", "limit"};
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

std::vector<Sets> SweepPlan::points() const {
  std::vector<Sets> all(count_points(*this));
  for (std::size_t point = 0; point < all.size(); ++point) {
    for (std::size_t axis = 0; axis < axes.size(); ++axis)
      all[point].push_back(
          fmt::format("{}={}", axes[axis].path, axes[axis].values[place_on(*this, axis, point)]));
  }
  return all;
}

Sweep sweep(const ScenarioSource& source, const SweepPlan& plan, const StudyRunner& runner) {
  std::vector<Trial> trials = runner.prepare(source, plan.points());
  if (std::ranges::none_of(trials, &Trial::works))
    static_cast<void>(source.scenario(trials.front().sets));  // Throws.
  runner.run_all(trials, "points");
  const auto valid =
      std::ranges::find_if(trials, [](const Trial& trial) { return trial.trouble != Trouble::bad_input; });
  if (valid == trials.end()) trials.front().require_working();
  Sweep result{.name = valid->scenario->name, .axes = plan.axes};
  result.storage_paths = storage_paths_of(trials);
  std::optional<std::string> by = plan.by;
  if (!by && !result.storage_paths.empty()) by = result.storage_paths.front();
  result.measure = by ? path_measure(trials, *by, "--by") : cost_measure(trials);
  result.knee_measure = by ? result.measure : time_measure(trials);
  for (std::size_t index = 0; index < trials.size(); ++index) {
    SweepPoint point{.trial = std::move(trials[index])};
    for (std::size_t axis = 0; axis < plan.axes.size(); ++axis)
      point.values.push_back(plan.axes[axis].values[place_on(plan, axis, index)]);
    if (point.trial.works()) point.value = result.measure.of(point.trial);
    result.points.push_back(std::move(point));
  }
  mark_knees(result, plan);
  mark_best(result);
  return result;
}

}  // namespace clustersim
