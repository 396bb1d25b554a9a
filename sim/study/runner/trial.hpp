#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sim/metrics/cause.hpp"
#include "sim/metrics/step_result.hpp"
#include "sim/scenario/scenario.hpp"
#include "sim/scenario/text/input_files.hpp"
#include "sim/simulation/shared_result.hpp"
#include "sim/study/runner/result_paths.hpp"

namespace clustersim {

/// PATH=VALUE, as `--set` takes them.
using Sets = std::vector<std::string>;

/// A scenario as the user wrote it, which a study varies just as `--set` would.
struct ScenarioSource {
  std::string text;
  std::string path = "scenario.json";
  Sets sets;
  InputFiles files;  // Where those that it names are found.

  /// Throws InputError.
  static ScenarioSource read(const std::string& path, const Sets& sets, const InputFiles& files = {});
  /// Throws InputError.
  [[nodiscard]] Scenario scenario(const Sets& more = {}) const;
  [[nodiscard]] ScenarioSource with(const Sets& more) const;
};

/// The command that asked for a study, so that its report can say how to repeat it.
struct Invocation {
  /// The command's name, its operands, and its flags apart from those in `Options`. Empty for a study that
  /// did not come through sim/api.
  std::vector<std::string> words;
  std::vector<ReadFile> files;
};

/// What studies and pages show of a cluster of several jobs.
struct ClusterHeadline {
  std::array<Seconds, node_uses> by_use{};
  Breakdown allocated;
  std::optional<ClusterCost> cost;
  double completed = 0;
  WaitFigures waits;
};

/// What studies and pages read of a result. A field that is added here must be added in trial_line.cpp.
struct Headline {
  Seconds step_time;
  Seconds wall_time;
  double steps = 0;
  std::optional<double> mfu;
  std::optional<Bytes> peak_memory;
  std::optional<Dollars> cost;  // The invoice; none unless the GPUs have a price.
  std::optional<Dollars> consumed;
  std::vector<std::string> unpriced;
  Breakdown breakdown;  // Of the run.
  std::string bottleneck;
  std::string bottleneck_summary;
  double error_band = 0;  // Of the step time, relative.
  double chance = 0;      // How far the draw of failures may have moved the wall time, relative, at 95%.
  bool misses_deadline = false;

  bool fits_in_memory = true;
  std::optional<double> step_mfu;
  std::optional<double> tokens_per_s;
  double samples_per_s = 0;
  double samples = 0;
  std::optional<double> tokens;
  double useful_gpu_seconds = 0;
  double goodput = 0;
  double gpu_utilization = 0;
  double failures = 0;
  int most_nodes_down = 0;
  std::optional<Seconds> best_checkpoint_interval;
  std::optional<Spread> wall_time_spread;
  CostResult money;  // Whole, even where the GPUs have no price.
  std::optional<ClusterHeadline> cluster;
  std::vector<std::string> assumptions;
  std::vector<std::string> warnings;
  Forecast forecast;
  std::optional<double> mfu_bf16;
  StepPhases phases;
};

Headline headline_of(const Result& result);

/// What ranking reads of a scenario, so that a large sweep need not hold each point's.
struct ScenarioOutline {
  double paid_gpus = 0;
  bool has_job = false;
  bool only_reads = false;
  bool loads_model = false;
  std::optional<double> target_tokens;  // Neither is set for a job that has phases or is resumed.
  std::optional<double> target_samples;
  std::string shared_work;  // A digest of several jobs' work; empty if one of them trains for a time.
};

enum class Trouble { none, bad_input, out_of_memory, cannot_work };

/// One design, and what came of simulating it.
struct Trial {
  Sets sets;
  std::shared_ptr<const Scenario> scenario;  // Null if it could not be read, or was dropped.
  std::string result;                        // Compact JSON, also for a job that is out of memory.
  Headline headline;
  Trouble trouble = Trouble::none;
  std::string error;
  std::optional<ScenarioOutline> dropped_scenario;

  [[nodiscard]] bool works() const { return trouble == Trouble::none; }
  /// For the paths that a user names.
  [[nodiscard]] Figures figures() const { return Figures(result); }
  /// Of the scenario, held or dropped; blank if it could not be read.
  [[nodiscard]] ScenarioOutline outline() const;
  void drop_scenario();
  /// Throws what `run` would, unless it works.
  void require_working() const;
};

/// Reads the scenario of a trial that has yet to be simulated.
Trial prepare_trial(const ScenarioSource& source, Sets sets);
/// For released programs, in sim/compat: fills a trial in from a line that `StudyRunner::record` gave.
void complete_trial(Trial& trial, const std::string& record);

}  // namespace clustersim
