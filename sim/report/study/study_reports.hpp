#pragma once

#include <string>
#include <vector>

#include "sim/report/page.hpp"
#include "sim/scenario/scenario.hpp"
#include "sim/study/advise/advise.hpp"
#include "sim/study/audit/audit.hpp"
#include "sim/study/check/check.hpp"
#include "sim/study/compare/compare.hpp"
#include "sim/study/diagnose/diagnose.hpp"
#include "sim/study/optimize/optimize.hpp"
#include "sim/study/sweep/sweep.hpp"

namespace clustersim {

Page compare_page(const Comparison& comparison);
std::string compare_json(const Comparison& comparison);
std::string compare_csv(const Comparison& comparison);

Page sweep_page(const Sweep& sweep);
std::string sweep_json(const Sweep& sweep);
std::string sweep_csv(const Sweep& sweep);

Page check_page(const CheckReport& report);
/// For a pull request. It starts with a fixed comment, by which a bot finds the one to update.
std::string check_markdown(const CheckReport& report);
std::string check_json(const CheckReport& report);
std::string check_junit(const CheckReport& report);

Page audit_page(const Audit& audit);
std::string audit_json(const Audit& audit);
std::string audit_csv(const Audit& audit);
std::string audit_junit(const Audit& audit);

Page advise_page(const Advice& advice);
std::string advise_json(const Advice& advice);
std::string advise_csv(const Advice& advice);

Page optimize_page(const Optimum& optimum);
std::string optimize_json(const Optimum& optimum);
std::string optimize_csv(const Optimum& optimum);

Page diagnose_page(const Diagnosis& diagnosis);
std::string diagnose_json(const Diagnosis& diagnosis);
Section causes_section(const Diagnosis& diagnosis);

struct MegatronFlags {
  std::vector<std::string> flags;        // Each with its value, as a shell reads them.
  std::vector<std::string> caveats;      // Where Megatron-LM cannot run the layout just as it was simulated.
  std::vector<std::string> environment;  // NAME=VALUE.
};

/// The layout, batch, precision and software settings of a transformer's job. The model's own flags stay the
/// user's.
MegatronFlags megatron_flags(const Scenario& scenario);

}  // namespace clustersim
