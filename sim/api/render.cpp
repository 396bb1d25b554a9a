
#include "models/fields/codec.hpp"
#include "models/units/lists.hpp"
#include "sim/api/api.hpp"
#include "sim/report/command_reports.hpp"
#include "sim/report/html/html_report.hpp"
#include "sim/report/result_parts.hpp"
#include "sim/report/result_report.hpp"
#include "sim/report/study/study_reports.hpp"
#include "sim/report/trace/trace_report.hpp"
#include "sim/scenario/field_tree.hpp"
#include "sim/scenario/spec_json.hpp"
#include "sim/simulation/simulate.hpp"

namespace clustersim::api {
namespace {

using Formats = std::vector<std::pair<std::string_view, std::function<std::string()>>>;

/// Writes the one that the style asks for.
std::string in_format(const Style& style, const Formats& formats) {
  const auto names = mapped(formats, &Formats::value_type::first);
  return formats[read_value("--format", [&] { return codec::choice(style.format, names); })].second();
}

template <class Study>
std::string study_text(const Study& study, const Style& style, Page (*page)(const Study&),
                       std::string (*json)(const Study&), std::string (*csv)(const Study&),
                       Formats formats = {}) {
  formats.insert(formats.begin(), {{"text", [&] { return page_text(page(study), style.terminal); }},
                                   {"json", [&] { return json(study); }},
                                   {"csv", [&] { return csv(study); }},
                                   {"markdown", [&] { return page_markdown(page(study)); }},
                                   {"html", [&] { return study_html(study, style.options); }}});
  return in_format(style, formats);
}

ExitCode feasible_if(bool works) { return works ? ExitCode::fine : ExitCode::infeasible; }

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

}  // namespace

Run with_recording(Run run, const Options& options) {
  simulate(run.scenario, options, &run.recording);
  return run;
}

Output render(const Run& run, const Style& style) {
  const Result& result = run.result;
  Formats formats{{"text", [&] { return result_text(run.scenario, result, style.terminal); }},
                  {"json", [&] { return result_json(result); }},
                  {"html", [&] { return run_html(run.scenario, result, run.recording, style.options); }}};
  if (result.shared) formats.emplace_back("csv", [&] { return shared_csv(result); });
  const bool fits = result.step.fits_in_memory;
  return {in_format(style, formats), feasible_if(fits),
          fits ? "" : run.scenario.file + ": " + out_of_memory_text(result)};
}

Output render_recording(const Run& run, const Style& style) {
  const Traced traced{run.result, run.recording.step && run.scope != "run" ? &*run.recording.step : nullptr,
                      run.scope != "step" ? &run.recording.run : nullptr};
  Output output{
      in_format(style, {{"trace", [&] { return chrome_trace(traced); }},
                        {"events.csv", [&] { return events_table(traced, RowFormat::csv); }},
                        {"events.jsonl", [&] { return events_table(traced, RowFormat::json_lines); }},
                        {"series.csv", [&] { return series_table(traced, RowFormat::csv); }},
                        {"series.jsonl", [&] { return series_table(traced, RowFormat::json_lines); }}})};
  for (const std::string& caveat : trace_caveats(traced)) output.message += caveat + '\n';
  return output;
}

Output render(const Comparison& comparison, const Style& style) {
  return {study_text(comparison, style, compare_page, compare_json, compare_csv),
          feasible_if(comparison.designs[comparison.ranking.front()].trial.works())};
}

Output render(const Sweep& sweep, const Style& style) {
  return {study_text(sweep, style, sweep_page, sweep_json, sweep_csv),
          feasible_if(std::ranges::any_of(sweep.points, &Trial::works, &SweepPoint::trial))};
}

Output render(const Check& check, const Style& style) {
  const CheckReport& report = check.report;
  constexpr std::array exit_codes{ExitCode::fine, ExitCode::failed, ExitCode::infeasible,
                                  ExitCode::bad_input};
  return {in_format(style, {{"text", [&] { return page_text(check_page(report), style.terminal); }},
                            {"json", [&] { return check_json(report); }},
                            {"markdown", [&] { return check_markdown(report); }},
                            {"junit", [&] { return check_junit(report); }}}),
          exit_codes[static_cast<std::size_t>(report.status)], input_errors(report)};
}

Output render(const Audit& audit, const Style& style) {
  const bool works = audit.design.works();
  return {study_text(audit, style, audit_page, audit_json, audit_csv,
                     {{"junit", [&] { return audit_junit(audit); }}}),
          works && audit.count(RuleStatus::fail) > 0 ? ExitCode::failed : feasible_if(works)};
}

Output render(const Advice& advice, const Style& style) {
  return {study_text(advice, style, advise_page, advise_json, advise_csv)};
}

Output render(const Optimum& optimum, const Style& style) {
  const auto scenario = [&] {
    return optimum.best ? optimum.written : throw Infeasible(optimize_page(optimum).verdict);
  };
  return {study_text(optimum, style, optimize_page, optimize_json, optimize_csv, {{"scenario", scenario}}),
          feasible_if(optimum.best.has_value())};
}

Output render(const CollectiveStudy& study, const Style& style) {
  return {in_format(style, {{"text", [&] { return collective_text(study, style.terminal); }},
                            {"json", [&] { return collective_json(study); }},
                            {"csv", [&] { return collective_csv(study); }}})};
}

Output render(const StorageLoadResult& result, const Style& style) {
  return {in_format(style, {{"text", [&] { return storage_load_text(result, style.terminal); }},
                            {"json", [&] { return storage_load_json(result); }}})};
}

Output render(const Scenario& scenario, const Style& style) {
  const auto text = [&] { return scenario_text(scenario); };
  Output output{in_format(style, {{"text", text}, {"json", text}})};
  if (style.format == "json") return output;
  for (const std::string& assumption : scenario.assumptions)
    output.message += "assumed: " + assumption + '\n';
  for (const std::string& warning : scenario.warnings) output.message += "warning: " + warning + '\n';
  return output;
}

Output render(const Import& import, const Style& style) {
  const std::string notes = notes_text(import.imported.notes);
  if (!import.measured) {
    if (style.format == "csv")
      throw InputError("--format", "csv is for measurements, and these files hold none");
    const auto text = [&] { return import.imported.scenario; };
    return {.text = in_format(style, {{"text", text}, {"json", text}}), .message = notes};
  }
  const Shortfalls& found = *import.measured;
  return {
      .text = in_format(style, {{"text", [&] { return shortfalls_text(found); }},
                                {"json", [&] { return shortfalls_json(found, import.imported.notes); }},
                                {"csv", [&] { return measurements_csv(found); }}}),
      .message = style.format == "json" ? "" : notes + (style.format == "csv" ? shortfalls_text(found) : "")};
}

Output render(const CalibrationStudy& study, const Style& style) {
  return {in_format(style, {{"text", [&] { return calibration_text(study, style.terminal); }},
                            {"json", [&] { return calibration_json(study); }},
                            {"catalog", [&] { return calibration_catalog(study); }}})};
}

Output render(const Diagnosis& diagnosis, const Style& style) {
  return {in_format(style, {{"text", [&] { return page_text(diagnose_page(diagnosis), style.terminal); }},
                            {"json", [&] { return diagnose_json(diagnosis); }},
                            {"markdown", [&] { return page_markdown(diagnose_page(diagnosis)); }}})};
}

Output render(const CatalogChoice& choice, const Style& style) {
  return {in_format(style, {{"text", [&] { return catalog_text(choice, style.terminal); }},
                            {"json", [&] { return catalog_json(choice); }}})};
}

Output render(const Schema& schema, const Style& style) {
  if (style.format == "json" && !schema.path.empty())
    throw InputError(schema.path,
                     "the JSON Schema cannot be limited to a path; leave out the path or --format");
  return {in_format(style, {{"text", [&] { return field_reference_text(schema.path, style.terminal); }},
                            {"json", schema_text},
                            {"markdown", [&] { return field_reference_markdown(schema.path); }}})};
}

}  // namespace clustersim::api
