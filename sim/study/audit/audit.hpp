#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sim/scenario/audit_spec.hpp"
#include "sim/study/advise/levers.hpp"
#include "sim/study/runner/measure.hpp"
#include "sim/study/runner/study_runner.hpp"

namespace clustersim {

enum class RuleStatus { pass, fail, unknown, waived };
constexpr std::array<std::string_view, 4> names_of(RuleStatus) {
  return {"pass", "fail", "unknown", "waived"};
}

/// A number in base units, or whether a statement holds; null where nothing says.
struct Reading {
  Figures::Value value;
  std::string text;
};

struct Finding {
  Rule rule = Rule::bisection;
  RuleStatus status = RuleStatus::unknown;
  Reading found;
  Reading threshold;
  std::string note;  // What to declare, why it is waived, or what the job really needs.
  /// Of a broken rule, where simulation can tell: a change that meets it, and what that saves this job.
  std::optional<Change> remedy;
  std::optional<Saving> saving;
};

struct Audit {
  Trial design;
  std::vector<Finding> findings;  // One a rule, in the rules' order.
  Invocation invocation;

  [[nodiscard]] std::size_t count(RuleStatus status) const;
};

/// The rules are still read for a design that cannot work. Throws InputError.
Audit audit(const ScenarioSource& source, const StudyRunner& runner);

/// One rule, before any waiver.
Finding examine(Rule rule, const Trial& design, const Options& options);

}  // namespace clustersim
