#include "sim/study/audit/audit.hpp"

#include <algorithm>

#include "sim/scenario/validate/validate.hpp"

namespace clustersim {

std::size_t Audit::count(RuleStatus status) const {
  return std::ranges::count(findings, status, &Finding::status);
}

Audit audit(const ScenarioSource& source, const StudyRunner& runner) {
  refuse_phases(source.scenario(), "audit");
  Audit result{runner.run(source)};
  const Trial& design = result.design;
  if (design.trouble == Trouble::bad_input) design.require_working();
  const AuditWaivers waivers = design.scenario->audit.value_or(AuditSpec{}).waive;
  std::vector<Sets> remedies;
  for (std::size_t rule = 0; rule < rule_count; ++rule) {
    Finding finding = examine(static_cast<Rule>(rule), design, runner.options);
    if (finding.status != RuleStatus::fail || !design.works() || !design.scenario->job)
      finding.remedy.reset();
    if (finding.remedy) remedies.push_back(finding.remedy->sets);
    if (const auto& reason = waivers.reasons[rule]) {
      finding.status = RuleStatus::waived;
      finding.note = *reason;
    }
    result.findings.push_back(std::move(finding));
  }
  const std::vector<Trial> trials = runner.run_all(source, remedies, "remedies");
  auto trial = trials.begin();
  for (Finding& finding : result.findings) {
    if (!finding.remedy) continue;
    if (trial->works()) {
      finding.saving = saving_of(design, *trial);
    } else {
      finding.remedy.reset();
    }
    ++trial;
  }
  return result;
}

}  // namespace clustersim
