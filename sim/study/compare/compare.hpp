#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "sim/study/runner/measure.hpp"
#include "sim/study/runner/study_runner.hpp"

namespace clustersim {

struct ComparedDesign {
  std::string name;  // Unlike any other's.
  Trial trial;
  std::optional<double> value;       // Of the measure.
  std::string disqualified;          // Why it comes last, if it does.
  std::vector<InputChange> changes;  // From the winner.
  std::optional<double> win_chance;  // Under the forecasts, among the designs that qualify.
};

/// Two designs, by index, that differ by less than can be told.
struct CloseCall {
  std::size_t better = 0;
  std::size_t worse = 0;
  double gap = 0;
  double resolution = 0;
};

struct Comparison {
  std::vector<ComparedDesign> designs;  // In the order given.
  std::vector<std::size_t> ranking;     // Best first.
  Measure measure;
  std::string why_this_measure;
  std::vector<CloseCall> close_calls;
  std::vector<std::string> incomparable;
  Invocation invocation;
};

/// `by` is a result path; by default, cost for equal work. Throws InputError.
Comparison compare(const std::vector<ScenarioSource>& sources, const std::optional<std::string>& by,
                   const StudyRunner& runner);

}  // namespace clustersim
