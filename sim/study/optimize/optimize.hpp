#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "sim/study/optimize/layout_search.hpp"
#include "sim/study/runner/measure.hpp"
#include "sim/study/runner/study_runner.hpp"
#include "sim/study/sweep/sweep.hpp"

namespace clustersim {

struct OptimizePlan {
  /// The clusters to choose among. With no axis and no goal, only the layout is searched.
  SweepPlan choices;
  std::optional<Seconds> deadline;  // In place of the job's own.
  std::optional<Dollars> budget;
  LayoutSpace space;
  SearchEffort effort{.layouts = 5};
};

enum class Goal { layout, cheapest, fastest };
constexpr std::array<std::string_view, 3> names_of(Goal) { return {"layout", "cheapest", "fastest"}; }

/// A cluster with its best layout, or one of the layouts of the only cluster.
struct Contender {
  Sets choice;                 // Of the cluster.
  std::string layout;          // In words; empty for an emulated model.
  Trial trial;                 // Its sets turn the scenario into this design.
  std::optional<double> time;  // By the optimum's two measures.
  std::optional<double> cost;
  std::string ruled_out;
  bool on_front = false;       // No other design that works is both as fast and as cheap.
  bool close_to_best = false;  // Too close to call.
  // What it is judged by. One draw's luck is taken out of these and of the two measures.
  Seconds wall_time;
  std::optional<Dollars> invoice;
};

struct Optimum {
  Goal goal = Goal::layout;
  std::optional<Seconds> deadline;
  std::optional<Dollars> budget;
  Measure time_measure;
  Measure cost_measure;
  std::vector<Contender> contenders;  // The fastest first, and those that cannot run last.
  std::optional<std::size_t> best;    // None if all are ruled out.
  std::string written;                // The best as a scenario, with its presets still named.
  std::optional<Trial> present;       // The scenario as it stands, if it runs.
  std::size_t simulated = 0;          // Layouts.
  double open_gap = 0;                // The widest of the layout searches'.
  Invocation invocation;
};

/// Leaves the model, batch, sequence length and precision alone unless an axis varies them. The scenario's
/// own layout need not be valid. Throws InputError.
Optimum optimize(const ScenarioSource& source, const OptimizePlan& plan, const StudyRunner& runner);

/// The scenario, even if its layout does not suit its cluster or its batch. Throws InputError for anything
/// else.
Scenario read_with_any_layout(const ScenarioSource& source);

/// Sets that hold the batch where the scenario leaves it to follow the cluster, and apply the deadline.
Sets fixed_by(const OptimizePlan& plan, const ScenarioSource& source);

/// Each cluster to try. A deadline or a budget brings node counts of its own unless an axis gives them.
std::vector<Sets> cluster_choices(const OptimizePlan& plan, const ScenarioSource& source);

}  // namespace clustersim
