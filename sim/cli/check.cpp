#include <array>

#include <fmt/format.h>

#include "models/units/errors.hpp"
#include "sim/cli/commands.hpp"
#include "sim/cli/distribution.hpp"
#include "sim/cli/output.hpp"
#include "sim/report/study/check_report.hpp"

namespace clustersim {
namespace {

std::optional<double> tolerance_flag(const Arguments& arguments) {
  const auto text = arguments.flag("--tolerance");
  if (!text) return std::nullopt;
  try {
    const double share = Bound{*text}.in_base_units("");
    if (share >= 0 && share < 1) return share;
  } catch (const BadValue&) {  // NOLINT(bugprone-empty-catch): the message below suits it better.
  }
  throw InputError("--tolerance",
                   fmt::format(R"(got "{}", expected a fraction under 1, like 0.02, or 2%)", *text));
}

std::string report_as(const std::string& format, const CheckReport& report, Terminal terminal) {
  if (format == "json") return check_json(report);
  if (format == "junit") return check_junit(report);
  return format == "markdown" ? check_markdown(report) : page_text(check_page(report), terminal);
}

/// Bad input also goes to stderr, as it does from every command.
std::string input_errors(const CheckReport& report) {
  std::string text;
  for (const CheckedScenario& checked : report.scenarios) {
    if (checked.status == CheckStatus::bad_input && !checked.problem.empty())
      text += checked.trial.works() ? fmt::format("{}: {}\n", checked.file, checked.problem)
                                    : checked.problem + '\n';
    for (const Verdict& verdict : checked.verdicts) {
      if (verdict.status == CheckStatus::bad_input && checked.problem.empty())
        text += fmt::format("{}: expect.{}\n", checked.file, verdict.message);
    }
  }
  return text;
}

Outcome run_check(const Arguments& arguments) {
  const CheckPlan plan{arguments.operands, arguments.sets, arguments.flag("--update").has_value(),
                       tolerance_flag(arguments)};
  const auto path = arguments.flag("--baseline");
  if (!path && (plan.update || plan.tolerance))
    throw InputError("", "--update and --tolerance need --baseline FILE");
  std::optional<Baseline> baseline;
  CheckReport report;
  try {
    if (path) baseline.emplace(*path);
    report = check(plan, baseline ? &*baseline : nullptr, local_runner(arguments));
  } catch (const InputError& error) {  // CI still gets its reports.
    const Trial unread{.trouble = Trouble::bad_input};
    report = {{{"baseline", path.value_or(""), unread, CheckStatus::bad_input, error.what()}},
              CheckStatus::bad_input};
  }
  if (report.stored > 0) write_output(*path, baseline->text());
  for (const char* format : {"junit", "markdown"}) {
    if (const auto file = arguments.flag(fmt::format("--{}", format)))
      write_output(*file, report_as(format, report, {}));
  }
  constexpr std::array exit_codes{exit_fine, exit_failed, exit_infeasible, exit_bad_input};
  return {report_as(arguments.format, report, arguments.terminal),
          exit_codes[static_cast<std::size_t>(report.status)], input_errors(report)};
}

}  // namespace

Command check_command() {
  return {
      .name = "check",
      .help = "Do my sizing assumptions still hold?",
      .operand_help = "Scenario files, each with its `expect`",
      .most_operands = 10'000,
      .formats = {"text", "json", "markdown", "junit"},
      .flags = {{"--baseline", "FILE", "The accepted results, which drift is measured from"},
                {"--update", "", "Store these results in the baseline"},
                {"--tolerance", "SHARE", "Also bound the drift of step time, wall time and cost, like 2%"},
                {"--junit", "FILE", "Also write JUnit XML here"},
                {"--markdown", "FILE", "Also write a pull request's comment here"}},
      .run = run_check};
}

}  // namespace clustersim
