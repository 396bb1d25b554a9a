#include <algorithm>

#include "models/fields/codec.hpp"
#include "models/units/lists.hpp"
#include "sim/report/junit.hpp"
#include "sim/report/study/common.hpp"
#include "sim/report/study/study_reports.hpp"

namespace clustersim {
namespace {

constexpr double least_cost = 0.0005;

std::string audit_verdict(const Audit& audit) {
  const std::string text =
      fmt::format("{}: of {} rules, {} pass, {} fail, {} unknown, {} waived.", audit.design.scenario->name,
                  audit.findings.size(), audit.count(RuleStatus::pass), audit.count(RuleStatus::fail),
                  audit.count(RuleStatus::unknown), audit.count(RuleStatus::waived));
  return audit.design.works() ? text : fmt::format("{} The design cannot work: {}", text, audit.design.error);
}

/// What breaking the rule costs this job.
std::string price(const Finding& finding) {
  if (!finding.saving) return "";
  const Saving& saving = *finding.saving;
  if (std::max(saving.share, saving.time_share) < least_cost) return "nothing";
  return saving_in_words(saving) + (saving.too_close_to_call ? ", too close to call" : "");
}

OutputJson value_json(const Reading& reading) {
  return std::visit(
      []<class T>(const T& value) {
        if constexpr (std::is_same_v<T, std::monostate>) {
          return OutputJson();
        } else {
          return OutputJson(value);
        }
      },
      reading.value);
}

}  // namespace

Page audit_page(const Audit& audit) {
  Section rules{.table = {{"", "Rule", "Found", "Threshold", "Cost to this job"}}, .alignment = "lllll"};
  Section broken{"Failed rules"};
  Section open{.heading = "Unknown", .folded = true};
  std::vector<std::string_view> undeclared;
  for (const Finding& finding : audit.findings) {
    const std::string id(name_of(finding.rule));
    const bool failed = finding.status == RuleStatus::fail;
    if (finding.status == RuleStatus::unknown && finding.note == "give audit.declared." + id) {
      undeclared.push_back(name_of(finding.rule));
    } else if (finding.status == RuleStatus::unknown) {
      add_text(open.notes, "{}: {}", id, finding.note);
    } else if (!failed && !finding.note.empty()) {
      add_text(rules.notes, "{}{}: {}", id, finding.status == RuleStatus::waived ? " is waived" : "",
               finding.note);
    }
    rules.table.push_back({failed ? "FAIL" : std::string(name_of(finding.status)), id, finding.found.text,
                           finding.threshold.text, price(finding)});
    if (!failed) continue;
    broken.steps.push_back({fmt::format(R"({}: "{}"{}{})", id, statement_of(finding.rule),
                                        finding.note.empty() ? "" : " Here: " + finding.note + ".",
                                        finding.remedy ? " To meet it:" : ""),
                            finding.remedy ? set_flags(finding.remedy->sets) : ""});
  }
  if (!undeclared.empty()) add_text(open.notes, "Not in audit.declared: {}", fmt::join(undeclared, ", "));
  return {audit_verdict(audit), {rules, broken, open}};
}

std::string audit_json(const Audit& audit) {
  OutputJson json = study_json("audit");
  json["name"] = audit.design.scenario->name;
  json["verdict"] = audit_verdict(audit);
  for (const Finding& finding : audit.findings) {
    OutputJson rule{{"id", name_of(finding.rule)},
                    {"rule", statement_of(finding.rule)},
                    {"status", name_of(finding.status)},
                    {"found", value_json(finding.found)},
                    {"threshold", value_json(finding.threshold)},
                    {"found_text", finding.found.text},
                    {"threshold_text", finding.threshold.text},
                    {"note", finding.note},
                    {"remedy", nullptr}};
    if (finding.saving) {
      rule["remedy"] = {{"summary", finding.remedy->summary},
                        {"set", finding.remedy->sets},
                        {"saves_dollars", or_null(finding.saving->dollars)},
                        {"saves_s", finding.saving->time},
                        {"too_close_to_call", finding.saving->too_close_to_call}};
    }
    json["rules"].push_back(std::move(rule));
  }
  if (!audit.design.works()) json["error"] = audit.design.error;
  if (!audit.design.result.empty()) json["result"] = result_of(audit.design);
  return json_text(json);
}

std::string audit_csv(const Audit& audit) {
  Csv csv;
  csv.texts({"id", "status", "found", "threshold", "costs_dollars", "costs_s", "note"}).end_row();
  for (const Finding& finding : audit.findings) {
    const auto& saving = finding.saving;
    const auto cell = [](const Reading& reading) { return reading.text == "-" ? "" : reading.text; };
    csv.texts({std::string(name_of(finding.rule)), std::string(name_of(finding.status)), cell(finding.found),
               cell(finding.threshold)});
    csv.number(saving && saving->dollars ? std::optional(saving->dollars->si) : std::nullopt);
    csv.number(saving ? std::optional(saving->time.si) : std::nullopt).text(finding.note).end_row();
  }
  return csv.str();
}

std::string audit_junit(const Audit& audit) {
  JunitSuite suite{audit.design.scenario->name};
  if (!audit.design.works())
    suite.cases.push_back({"the design works", JunitCase::Outcome::failure, audit.design.error});
  for (const Finding& finding : audit.findings) {
    JunitCase test{std::string(name_of(finding.rule)), JunitCase::Outcome::skipped,
                   fmt::format("{}: found {}, threshold {}", name_of(finding.status), finding.found.text,
                               finding.threshold.text),
                   finding.note};
    if (finding.status == RuleStatus::pass) test.outcome = JunitCase::Outcome::passed;
    if (finding.status == RuleStatus::fail) test.outcome = JunitCase::Outcome::failure;
    suite.cases.push_back(std::move(test));
  }
  return junit_xml("clustersim audit", {suite});
}

}  // namespace clustersim
