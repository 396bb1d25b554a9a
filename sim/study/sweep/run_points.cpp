#include "sim/study/sweep/run_points.hpp"

#include <algorithm>
#include <cstdint>
#include <mutex>
#include <utility>

#include <boost/algorithm/apply_permutation.hpp>
#include <nlohmann/json.hpp>

#include "models/units/errors.hpp"
#include "models/units/lists.hpp"
#include "sim/engine/cancellation.hpp"
#include "sim/scenario/text/json_text.hpp"
#include "sim/study/runner/trial_line.hpp"

namespace clustersim {
namespace {

/// Every shard finds the same one. Invalid points come in blocks, so the search leaps about.
Trial any_valid_point(const ScenarioSource& source, const SweepPlan& plan, const StudyRunner& runner) {
  constexpr std::uint64_t leap = 7'368'787;  // A prime over `most_points`, so that it reaches every point.
  const std::size_t count = plan.count_points();
  for (std::size_t tried = 0; tried < count; ++tried) {
    throw_if_cancelled();
    Trial trial = prepare_trial(source, plan.sets_of(tried * leap % count));
    if (trial.scenario) return trial;
    if (runner.progress) runner.progress("points checked", tried + 1, count);
  }
  return {.scenario = std::make_shared<const Scenario>(source.scenario(plan.sets_of(0)))};  // Throws.
}

/// A result with only those paths, each as one key.
std::string excerpt_of(const std::string& result, const std::vector<std::string>& paths) {
  if (paths.empty()) return "{}";
  const Figures figures(result);
  Json excerpt = Json::object();
  for (const auto& [path, value] : figures.all()) {
    if (std::ranges::count(paths, path) == 0) continue;
    const auto copy = [&, &key = path]<class Value>(const Value& held) {
      if constexpr (!std::is_same_v<Value, std::monostate>) excerpt[key] = held;
    };
    std::visit(copy, value);
  }
  return dumped(excerpt);
}

void trim(Trial& trial, const SweepPlan& plan) {
  if (plan.detail == PointDetail::scenario || !trial.scenario) return;
  trial.drop_scenario();
  if (plan.detail == PointDetail::result || trial.result.empty()) return;
  std::vector<std::string> paths = storage_paths_of(trial.outline());
  if (plan.by) paths.push_back(*plan.by);
  // Assigning a short text would leave the long one's memory in place.
  excerpt_of(trial.result, paths).swap(trial.result);
  if (plan.detail == PointDetail::notes) return;
  Headline& headline = trial.headline;
  std::string().swap(headline.bottleneck_summary);
  headline.assumptions = headline.warnings = {};
  headline.assumptions.shrink_to_fit();
  headline.warnings.shrink_to_fit();
}

/// The points in the order that they finish, so that a shard touches only the memory of its own.
class FinishedPoints {
 public:
  explicit FinishedPoints(const SweepPlan& plan) : plan_(plan), finished_(plan.count_points()) {
    points_.reserve(finished_.size());
  }

  /// Many threads may call it.
  void add(std::size_t index, Trial trial, const std::string& line) {
    fill_trial(trial, line);
    std::string result = trial.result;
    trim(trial, plan_);
    SweepPoint point{.trial = std::move(trial)};
    for (std::size_t axis = 0; axis < plan_.axes.size(); ++axis)
      point.values.push_back(plan_.axes[axis].values[plan_.place_on(axis, index)]);
    const std::scoped_lock lock(mutex_);
    if (finished_[index]) return;
    finished_[index] = true;
    points_.push_back(std::move(point));
    indices_.push_back(index);
    if (!result.empty() && index >= last_result_.first) last_result_ = {index, std::move(result)};
  }

  std::vector<SweepPoint> in_order() && {
    ensure(points_.size() == finished_.size(), "every point of a sweep is done");
    boost::algorithm::apply_reverse_permutation(points_, indices_);
    points_[last_result_.first].trial.result = std::move(last_result_.second);
    return std::move(points_);
  }

 private:
  const SweepPlan& plan_;
  std::mutex mutex_;
  std::vector<bool> finished_;
  std::vector<SweepPoint> points_;
  std::vector<std::size_t> indices_;  // Of those.
  std::pair<std::size_t, std::string> last_result_;
};

}  // namespace

std::vector<std::string> storage_paths_of(const ScenarioOutline& outline) {
  if (!outline.only_reads) return {};
  if (outline.loads_model) return {"model_load.last_ready_s", "throughput_bytes_per_s", "limit"};
  return {"throughput_bytes_per_s", "iops", "latency_s", "limit"};
}

std::vector<SweepPoint> run_points(const ScenarioSource& source, const SweepPlan& plan,
                                   const StudyRunner& runner) {
  // One point and the axes name the sweep. Another point may read a file of its own, so each line starts with
  // the identity of its point.
  std::string identity = runner.identity(*any_valid_point(source, plan, runner).scenario);
  for (const Axis& axis : plan.axes)
    identity += digest(fmt::format("{} {} {}", axis.follows, axis.path, joined_by(axis.values, "\n")));
  const auto identity_of = [&](const Trial& trial) {
    return runner.runner && trial.scenario ? runner.identity(*trial.scenario) : "";  // Only it keeps lines.
  };
  FinishedPoints points(plan);
  const auto work = [&](std::size_t index) {
    const Trial trial = prepare_trial(source, plan.sets_of(index));
    const std::string line = trial_line(runner, trial);
    points.add(index, trial, line);
    return identity_of(trial) + line;
  };
  const auto restore = [&](std::size_t index, const std::string& line) {
    const Trial trial = prepare_trial(source, plan.sets_of(index));
    const std::string start = identity_of(trial);
    if (line.starts_with(start)) points.add(index, trial, line.substr(start.size()));
    return line.starts_with(start);
  };
  static_cast<void>(runner.run_tasks({"points", identity, plan.count_points(), work, restore}));
  return std::move(points).in_order();
}

}  // namespace clustersim
