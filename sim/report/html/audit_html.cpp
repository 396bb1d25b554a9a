#include "models/fields/codec.hpp"
#include "models/units/lists.hpp"
#include "sim/report/html/html_report.hpp"
#include "sim/report/html/panels.hpp"
#include "sim/report/study/study_reports.hpp"

namespace clustersim {
namespace {

/// The text report's table, with the failed rules first and each rule in words.
Html rules_panel(const Audit& audit, const Section& rules) {
  std::vector<TableRow> table{rules.table.front()};
  table[0][0] = "Status";
  std::vector<std::string_view> statuses;
  for (const RuleStatus status :
       {RuleStatus::fail, RuleStatus::waived, RuleStatus::pass, RuleStatus::unknown}) {
    for (std::size_t at = 0; at < audit.findings.size(); ++at) {
      const Finding& finding = audit.findings[at];
      if (finding.status != status) continue;
      table.emplace_back(rules.table[at + 1])[1] =
          fmt::format("{} ({})", statement_of(finding.rule), name_of(finding.rule));
      statuses.push_back(name_of(status));
    }
  }
  return panel(
      "The rules",
      "Failed rules come first. The name in brackets identifies the rule in a scenario's audit section.",
      joined({html_table(table, rules.alignment, statuses), html_list(rules.notes)}));
}

}  // namespace

std::string study_html(const Audit& audit, const Options& options) {
  const Page page = audit_page(audit);
  const Trial& design = audit.design;
  const Featured shown = design.works() ? featured(design, "result.", "") : Featured{};
  return html_document(
      {.command = "audit",
       .name = design.scenario->name,
       .verdict = page.verdict,
       .alarming = !design.works() || audit.count(RuleStatus::fail) > 0,
       .body =
           joined({shown.tiles, rules_panel(audit, page.sections[0]), section_panels(page, 1), shown.closing,
                   reproduce_panel(audit.invocation, options,
                                   folded_scenario("The resolved scenario", *design.scenario))})});
}

}  // namespace clustersim
