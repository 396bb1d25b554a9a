#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sim/scenario/scenario.hpp"
#include "sim/simulation/result.hpp"
#include "sim/study/check/baseline.hpp"
#include "sim/study/runner/result_paths.hpp"

namespace clustersim {

/// In order of gravity.
enum class CheckStatus { pass, fail, cannot_work, bad_input };

/// One bound of `expect`, held against a result. No error band widens it.
struct Verdict {
  std::string path;
  std::string bound;  // "min", "max", "max_increase" or "max_decrease".
  CheckStatus status = CheckStatus::pass;
  std::optional<double> value;
  std::optional<double> baseline;
  std::optional<double> limit;  // In the value's units, also for drift.
  std::string message;          // With the value and the limit.
  std::string warning;          // That it holds, but by less than the step's error band.
};

/// Each min and max.
std::vector<Verdict> judge_bounds(const std::map<std::string, Expectation>& expect, const Figures& result,
                                  const Figures* baseline = nullptr);
/// Each max_increase and max_decrease. Without a baseline, `missing` says why there is none.
std::vector<Verdict> judge_drift(const std::map<std::string, Expectation>& expect, const Figures& result,
                                 const Figures* baseline, const std::string& missing);

/// Adds a warning for each min or max that the result does not meet.
void warn_of_breaches(const Scenario& scenario, Result& result, std::string (*result_json)(const Result&));

/// A figure in the baseline, in this release with the baseline's inputs, and now.
struct Movement {
  std::string path;
  double before = 0;
  std::optional<double> rerun;  // None if this release cannot run the stored scenario.
  double now = 0;
};

struct StallGrowth {
  Cause cause = Cause::compute;
  Seconds before;
  Seconds now;
};

/// Why a result is not what the baseline holds.
struct Drift {
  std::string version_before;
  std::string version_now;
  std::vector<InputChange> inputs;  // The user's changes; the seed and the replicas count.
  std::vector<Movement> movements;  // Of the bounded figures and the headline ones.
  std::vector<StallGrowth> grown;   // Largest first.
  bool upgrade_moved = false;       // The baseline's own inputs give another result now.
  std::string rerun_error;
};

struct CheckedScenario {
  std::string name;
  std::string file;
  Trial trial;
  CheckStatus status = CheckStatus::pass;  // The gravest of its own and its verdicts'.
  std::string problem;                     // Of the scenario as a whole.
  std::vector<Verdict> verdicts;
  std::optional<Drift> drift;  // Only where something moved.
};

struct CheckPlan {
  std::vector<std::string> files;
  Sets sets;
  bool update = false;
  /// Lets step time, wall time and cost drift so far either way, where `expect` sets no drift for them.
  std::optional<double> tolerance;
  InputFiles inputs;
};

struct CheckReport {
  std::vector<CheckedScenario> scenarios;
  CheckStatus status = CheckStatus::pass;
  std::size_t stored = 0;  // Entries that the update wrote.
};

/// One bad file does not stop the others. `baseline` may be null. An update stores each scenario that works
/// in it, and accepts any drift, but no breach of a min or max.
CheckReport check(const CheckPlan& plan, Baseline* baseline, const StudyRunner& runner);

}  // namespace clustersim
