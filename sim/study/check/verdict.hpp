#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sim/scenario/scenario.hpp"
#include "sim/simulation/result.hpp"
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
};

/// Each min and max.
std::vector<Verdict> judge_bounds(const std::map<std::string, Expectation>& expect, const Figures& result,
                                  const Figures* baseline = nullptr);
/// Each max_increase and max_decrease. Without a baseline, `missing` says why there is none.
std::vector<Verdict> judge_drift(const std::map<std::string, Expectation>& expect, const Figures& result,
                                 const Figures* baseline, const std::string& missing);

/// Adds a warning for each min or max that the result does not meet.
void warn_of_breaches(const Scenario& scenario, Result& result, std::string (*result_json)(const Result&));

}  // namespace clustersim
