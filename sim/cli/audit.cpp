#include "sim/cli/commands.hpp"
#include "sim/cli/study_output.hpp"
#include "sim/report/study/audit_report.hpp"

namespace clustersim {
namespace {

Outcome run_audit(const Arguments& arguments) {
  const Audit result =
      audit(ScenarioSource::read(arguments.operands.front(), arguments.sets), local_runner(arguments));
  Outcome outcome{arguments.format == "junit"
                      ? audit_junit(result)
                      : study_output(arguments, result, audit_page, audit_json, audit_csv)};
  if (result.count(RuleStatus::fail) > 0) outcome.exit_code = exit_failed;
  if (!result.design.works()) outcome.exit_code = exit_infeasible;
  return outcome;
}

}  // namespace

Command audit_command() {
  Command command{.name = "audit",
                  .help = "Is this design balanced by the usual rules?",
                  .formats = study_formats(),
                  .run = run_audit};
  command.formats.emplace_back("junit");
  return command;
}

}  // namespace clustersim
