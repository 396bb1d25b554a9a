#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "models/fields/fields.hpp"
#include "models/units/lists.hpp"
#include "models/units/readable.hpp"
#include "sim/report/command_reports.hpp"
#include "sim/report/json.hpp"
#include "sim/report/study/study_reports.hpp"
#include "sim/scenario/spec_json.hpp"

namespace clustersim {
namespace {

OutputJson with_errors(OutputJson json, const FitErrors& errors) {
  json["error_before"] = errors.before;
  json["error_after"] = errors.after;
  json["error_held_out"] = or_null(errors.held_out);
  return json;
}

OutputJson table_json(const FittedTable& table) {
  OutputJson json = with_errors({{"held_out", table.holds_out_sources ? "sources" : "rows"}}, table.errors);
  for (const FittedSource& source : table.sources) {
    json["sources"].push_back(with_errors({{"name", source.name}, {"rows", source.rows}}, source.errors));
  }
  for (const FittedRow& row : table.rows) {
    json["rows"].push_back(
        with_errors({{"id", row.id}, {"source", row.source}, {"measured_s", row.measured}}, row.errors));
  }
  return json;
}

OutputJson constants_json(Calibration calibration) { return spec_json(*slot_of(calibration)); }

TableRow error_row(const std::string& name, std::size_t rows, const FitErrors& errors) {
  return {printable(name), fmt::format("{}", rows), percent(errors.before), percent(errors.after),
          errors.held_out ? percent(*errors.held_out) : "-"};
}

std::string gaps_text(const std::vector<FittedGap>& gaps, Terminal terminal) {
  std::vector<TableRow> rows{{"known", "runs", "before", "fitted", "cross-validated", "median", "spread"}};
  for (const FittedGap& fitted : gaps) {
    rows.push_back(error_row(fitted.level, fitted.table.rows.size(), fitted.table.errors));
    append(rows.back(), {fmt::format("{:.3f}", fitted.gap.median), fmt::format("{:.3f}", fitted.gap.spread)});
  }
  return terminal.bold(
             "Mean error in the GPU-hours of finished runs, and the ratio of real to simulated time; "
             "cross-validated by source") +
         "\n" + terminal.table(rows, "lrrrrrr") + "\n";
}

}  // namespace

std::string calibration_json(const CalibrationStudy& study) {
  OutputJson json{{"version", 1}, {"calibration", constants_json(study.calibration)}};
  for (const FittedTable& table : study.tables) json["fit"][name_of(table.kind)] = table_json(table);
  for (const FittedGap& fitted : study.campaigns)
    json["fit"]["campaigns"][fitted.level] = table_json(fitted.table);
  json["fit"]["warnings"] = study.warnings;
  json["fit"]["rival_causes"] = study.rivals ? rival_causes_json(*study.rivals) : OutputJson::array();
  for (const FittedConstant& constant : study.constants) {
    json["fit"]["constants"].push_back({{"path", constant.path},
                                        {"before", constant.before},
                                        {"after", constant.after},
                                        {"uncertainty", constant.uncertainty},
                                        {"pinned", constant.pinned}});
  }
  return json_text(json);
}

std::string calibration_text(const CalibrationStudy& study, Terminal terminal) {
  std::string text;
  for (const FittedTable& table : study.tables) {
    text +=
        terminal.bold(fmt::format("Mean error in the time of {}; cross-validated by leaving {} out",
                                  name_of(table.kind), table.holds_out_sources ? "each source" : "rows")) +
        "\n";
    std::vector<TableRow> rows{{"source", "rows", "before", "fitted", "cross-validated"}};
    for (const FittedSource& source : table.sources)
      rows.push_back(error_row(source.name, source.rows, source.errors));
    if (table.sources.size() > 1)
      rows.push_back(error_row("all, equally weighted", table.rows.size(), table.errors));
    text += terminal.table(rows, "lrrrr") + "\n";
  }
  if (!study.campaigns.empty()) text += gaps_text(study.campaigns, terminal);
  std::vector<TableRow> rows{{"constant", "before", "after", "±", ""}};
  std::vector<std::string> untouched;
  for (const FittedConstant& constant : study.constants) {
    if (!constant.pinned && std::abs(constant.after / constant.before - 1) < 0.01) {
      untouched.push_back(constant.path);
      continue;
    }
    rows.push_back({constant.path, fmt::format("{:.4g}", constant.before),
                    fmt::format("{:.4g}", constant.after), percent(constant.uncertainty),
                    constant.pinned ? "" : "poorly constrained"});
  }
  if (rows.size() > 1) text += terminal.table(rows, "lrrrl") + "\n";
  if (!untouched.empty())
    text += wrapped(fmt::format("Poorly constrained by the data, and changed by under 1%: {}.",
                                fmt::join(untouched, ", ")));
  for (const std::string& warning : study.warnings) text += "\n" + wrapped("Warning: " + printable(warning));
  if (study.rivals)
    text += "\n" + page_text({"The fit changes the constants, but other causes would explain these rows too.",
                              {causes_section(*study.rivals)}},
                             terminal);
  return text;
}

std::string calibration_catalog(const CalibrationStudy& study) {
  return json_text(
      {{"default",
        {{"about", "Fitted to published training runs, nccl-tests results and kernel times"},
         {"value", constants_json(study.calibration)},
         {"sources",
          {{"*", "`clustersim calibrate`, on the measurements credited in docs/validation.md"}}}}}});
}

}  // namespace clustersim
