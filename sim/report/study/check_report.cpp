#include <algorithm>
#include <array>

#include "models/fields/codec.hpp"
#include "models/units/lists.hpp"
#include "models/units/readable.hpp"
#include "sim/report/junit.hpp"
#include "sim/report/study/common.hpp"
#include "sim/report/study/study_reports.hpp"

namespace clustersim {
namespace {

const char* status_name(CheckStatus status) {
  constexpr std::array names{"pass", "fail", "cannot_work", "error"};
  return names[static_cast<std::size_t>(status)];
}

/// Names may repeat among many files.
std::string label(const CheckReport& report, const CheckedScenario& checked) {
  const bool alone = std::ranges::count(report.scenarios, checked.name, &CheckedScenario::name) == 1;
  return alone ? checked.name : fmt::format("{} ({})", checked.name, checked.file);
}

std::string check_verdict(const CheckReport& report) {
  std::size_t bounds = 0;
  std::size_t broken = 0;
  std::size_t stopped = 0;
  std::size_t narrow = 0;
  for (const CheckedScenario& checked : report.scenarios) {
    bounds += checked.verdicts.size();
    broken +=
        checked.verdicts.size() - std::ranges::count(checked.verdicts, CheckStatus::pass, &Verdict::status);
    narrow += checked.verdicts.size() - std::ranges::count(checked.verdicts, "", &Verdict::warning);
    stopped += !checked.problem.empty();
  }
  const std::string stored =
      report.stored > 0 ? fmt::format(" Stored {} in the baseline.", counted(report.stored, "scenario")) : "";
  const std::string scenarios = counted(report.scenarios.size(), "scenario");
  if (report.status == CheckStatus::pass && bounds == 0) return "Nothing was checked." + stored;
  if (report.status == CheckStatus::pass)
    return fmt::format("Passed: {} in {}{}.{}", counted(bounds, "bound"), scenarios,
                       narrow > 0 ? fmt::format(", {} by less than the error band", narrow) : "", stored);
  std::vector<std::string> parts;
  if (broken > 0) add_text(parts, "{} of {} did not hold", broken, counted(bounds, "bound"));
  if (stopped > 0) add_text(parts, "{} of {} could not be checked", stopped, scenarios);
  return fmt::format("Failed: {}.{}", fmt::join(parts, ", and "), stored);
}

std::vector<std::string> drift_in_words(const Drift& drift) {
  std::vector<std::string> lines;
  for (const Movement& movement : drift.movements) {
    const auto shown = [&](double value) { return readable_figure(movement.path, value); };
    add_text(lines, "{} went from {} to {} ({}).", movement.path, shown(movement.before), shown(movement.now),
             unit_of(movement.path) == PathUnit::date
                 ? fmt::format("{:+g} days", movement.now - movement.before)
                 : relative_change(movement.before, movement.now));
    if (drift.upgrade_moved && movement.rerun)
      lines.back() += fmt::format(" With the baseline's inputs it is now {}.", shown(*movement.rerun));
  }
  lines.push_back(drift.inputs.empty()
                      ? "No input changed."
                      : fmt::format("Changed inputs: {}.", changes_in_words(drift.inputs, 20)));
  std::vector<std::string> grown;
  for (const StallGrowth& stall : drift.grown) {
    if (grown.size() < 3)
      grown.push_back(
          fmt::format("{} from {} to {}", name_of(stall.cause), readable(stall.before), readable(stall.now)));
  }
  if (!grown.empty()) add_text(lines, "Largest increases: {}.", fmt::join(grown, "; "));
  const std::string versions = drift.version_before == drift.version_now
                                   ? "another build of " + drift.version_now
                                   : fmt::format("{} to {}", drift.version_before, drift.version_now);
  if (!drift.rerun_error.empty()) {
    add_text(
        lines,
        "An upgrade of clustersim ({}) may have changed the result: the stored scenario no longer runs ({}).",
        versions, drift.rerun_error);
  } else if (drift.upgrade_moved) {
    add_text(lines, "An upgrade of clustersim ({}) changed the result. To accept it, run with --update.",
             versions);
  } else {
    lines.emplace_back(
        "The change is not from clustersim itself: the baseline's inputs still give the baseline's result.");
  }
  return lines;
}

Section scenario_section(const CheckReport& report, const CheckedScenario& checked) {
  const bool passed = checked.status == CheckStatus::pass;
  const bool has_baseline =
      std::ranges::any_of(checked.verdicts, [](const Verdict& v) { return v.baseline.has_value(); });
  Section section{.heading = fmt::format("{}: {}", label(report, checked), passed ? "pass" : "FAIL"),
                  .alignment = has_baseline ? "lllrrrrr" : "lllrrr",
                  .folded = passed};
  if (!checked.problem.empty()) section.notes.push_back(checked.problem);
  if (!checked.verdicts.empty()) section.table = {{"", "Figure", "Bound", "Now", "Limit", "Vs. limit"}};
  if (has_baseline) section.table[0].insert(section.table[0].end(), {"Baseline", "Change"});
  for (const Verdict& verdict : checked.verdicts) {
    const auto shown = [&](const std::optional<double>& value) {
      return value ? readable_figure(verdict.path, *value) : "-";
    };
    const auto against = [&](const std::optional<double>& other) {
      return other && verdict.value && unit_of(verdict.path) != PathUnit::date
                 ? relative_change(*other, *verdict.value)
                 : "-";
    };
    const bool holds = verdict.status == CheckStatus::pass;
    TableRow row{holds ? "pass" : "FAIL", verdict.path,         verdict.bound,
                 shown(verdict.value),    shown(verdict.limit), against(verdict.limit)};
    if (has_baseline) row.insert(row.end(), {shown(verdict.baseline), against(verdict.baseline)});
    section.table.push_back(row);
    if (!holds) section.notes.push_back(verdict.message);
    if (!verdict.warning.empty()) add_text(section.notes, "Warning: {}.", verdict.warning);
  }
  if (checked.drift) append(section.notes, drift_in_words(*checked.drift));
  return section;
}

OutputJson drift_json(const Drift& drift) {
  OutputJson json{
      {"tool_version_before", drift.version_before},
      {"tool_version_now", drift.version_now},
      {"upgrade_moved", drift.rerun_error.empty() ? OutputJson(drift.upgrade_moved) : OutputJson()},
      {"changed_inputs", changes_json(drift.inputs)},
      {"moved", OutputJson::array()},
      {"grown", OutputJson::array()}};
  for (const Movement& movement : drift.movements) {
    json["moved"].push_back({{"path", movement.path},
                             {"before", movement.before},
                             {"with_baseline_inputs", or_null(movement.rerun)},
                             {"now", movement.now}});
  }
  for (const StallGrowth& stall : drift.grown)
    json["grown"].push_back(
        {{"cause", name_of(stall.cause)}, {"before_s", stall.before}, {"now_s", stall.now}});
  return json;
}

JunitCase::Outcome junit_outcome(CheckStatus status) {
  if (status == CheckStatus::pass) return JunitCase::Outcome::passed;
  return status == CheckStatus::bad_input ? JunitCase::Outcome::error : JunitCase::Outcome::failure;
}

}  // namespace

Page check_page(const CheckReport& report) {
  Page page{check_verdict(report)};
  for (const CheckedScenario& checked : report.scenarios)
    page.sections.push_back(scenario_section(report, checked));
  std::ranges::stable_sort(page.sections, {}, &Section::folded);
  return page;
}

std::string check_markdown(const CheckReport& report) {
  return "<!-- clustersim check -->\n" + page_markdown(check_page(report));
}

std::string check_json(const CheckReport& report) {
  OutputJson json = study_json("check");
  json["status"] = status_name(report.status);
  json["verdict"] = check_verdict(report);
  for (const CheckedScenario& checked : report.scenarios) {
    OutputJson item{{"name", checked.name},
                    {"file", checked.file},
                    {"status", status_name(checked.status)},
                    {"checks", OutputJson::array()}};
    for (const Verdict& verdict : checked.verdicts) {
      item["checks"].push_back(
          {{"path", verdict.path},
           {"bound", verdict.bound},
           {"status", status_name(verdict.status)},
           {"value", or_null(verdict.value)},
           {"limit", or_null(verdict.limit)},
           {"baseline", or_null(verdict.baseline)},
           {"message", verdict.message},
           {"warning", verdict.warning.empty() ? OutputJson() : OutputJson(verdict.warning)}});
    }
    item["drift"] = checked.drift ? drift_json(*checked.drift) : OutputJson();
    if (!checked.problem.empty()) item["error"] = checked.problem;
    if (!checked.trial.result.empty()) item["result"] = result_of(checked.trial);
    json["scenarios"].push_back(std::move(item));
  }
  return json_text(json);
}

std::string check_junit(const CheckReport& report) {
  std::vector<JunitSuite> suites;
  for (const CheckedScenario& checked : report.scenarios) {
    JunitSuite& suite = suites.emplace_back(JunitSuite{label(report, checked)});
    const std::string details = checked.drift ? joined_by(drift_in_words(*checked.drift), "\n") : "";
    if (!checked.problem.empty())
      suite.cases.push_back({"can be checked", junit_outcome(checked.status), checked.problem, details});
    for (const Verdict& verdict : checked.verdicts)
      suite.cases.push_back({fmt::format("{} {}", verdict.path, verdict.bound), junit_outcome(verdict.status),
                             verdict.warning.empty() ? verdict.message : verdict.warning, details});
  }
  return junit_xml("clustersim check", suites);
}

}  // namespace clustersim
