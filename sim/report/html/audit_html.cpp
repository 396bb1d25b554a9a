#include "sim/report/html/html_report.hpp"
#include "sim/report/html/panels.hpp"
#include "sim/report/study/study_reports.hpp"

namespace clustersim {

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
           joined({shown.tiles, section_panels(page, 0), shown.closing,
                   reproduce_panel(options, folded_scenario("The resolved scenario", *design.scenario))})});
}

}  // namespace clustersim
