#include <algorithm>
#include <functional>
#include <map>
#include <utility>

#include <fmt/format.h>

#include "models/units/readable.hpp"
#include "sim/report/html/html_report.hpp"
#include "sim/report/html/panels.hpp"
#include "sim/report/study/study_reports.hpp"

namespace clustersim {
namespace {

constexpr std::size_t most_side_by_side = 8;

using Designs = std::vector<const ComparedDesign*>;

Designs best_few(const Comparison& comparison, std::size_t most) {
  Designs designs;
  for (const std::size_t index : comparison.ranking) {
    if (designs.size() < most) designs.push_back(&comparison.designs[index]);
  }
  return designs;
}

Html ranking_chart(const Comparison& comparison) {
  BarChart chart{axis_of(comparison.measure)};
  for (const ComparedDesign* design : best_few(comparison, most_designs_drawn)) {
    if (!design->value || !design->trial.works()) continue;
    const double value = *design->value;
    const bool wins = chart.rows.empty() && design->disqualified.empty();
    BarRow row{design->name,
               comparison.measure.readable(value),
               {{0, value, wins ? "series0" : "faint"}},
               wins,
               design->disqualified};
    if (!design->disqualified.empty()) row.note.insert(0, "Ruled out: ");
    const Headline& headline = design->trial.headline;
    const bool follows_the_step =
        chart.axis.unit == ChartUnit::seconds || chart.axis.unit == ChartUnit::gpu_time ||
        (chart.axis.unit == ChartUnit::dollars && headline.cost == headline.consumed);
    if (const double doubt = headline.error_band + headline.chance;
        doubt > 0 && doubt < 1 && follows_the_step)
      row.whisker = {value * (1 - doubt), value * (1 + doubt)};
    chart.rows.push_back(std::move(row));
  }
  return chart_html(chart);
}

Html breakdown_chart(const Comparison& comparison) {
  BarChart chart{{"Wall time", ChartUnit::seconds}};
  for (const ComparedDesign* design : best_few(comparison, most_designs_drawn)) {
    if (design->trial.works()) chart.rows.push_back(breakdown_row(design->name, design->trial.headline));
  }
  return chart_html(chart);
}

TableRow heading_of(const char* corner, const Designs& designs) {
  TableRow row{corner};
  for (const ComparedDesign* design : designs) row.push_back(design->name);
  return row;
}

Html figures_table(const Designs& designs) {
  std::vector<TableRow> table{heading_of("", designs)};
  const auto add = [&](const char* label, ChartUnit unit, auto figure_of) {
    TableRow row{label};
    for (const ComparedDesign* design : designs) {
      std::optional<double> value;
      if (design->trial.works()) value = std::invoke(figure_of, design->trial.headline);
      row.push_back(value ? in_unit(unit, *value) : "-");
    }
    if (std::cmp_less(std::ranges::count(row, "-"), designs.size())) table.push_back(std::move(row));
  };
  const auto p90 = [](const std::optional<Spread>& spread) {
    return spread ? std::optional(spread->p90) : std::nullopt;
  };
  using enum ChartUnit;
  add("Wall time", seconds, [](const Headline& of) { return of.wall_time.si; });
  add("Wall time, P90", seconds, [&](const Headline& of) { return p90(of.wall_time_spread); });
  add("Cost", dollars, [](const Headline& of) { return si_of(of.money.total); });
  add("Cost, P90", dollars, [&](const Headline& of) { return p90(of.money.total_spread); });
  const bool commits = std::ranges::any_of(designs, [](const ComparedDesign* design) {
    return design->trial.headline.consumed < design->trial.headline.cost;
  });
  add(commits ? "Cost per billion tokens, excluding unused commitment" : "Cost per billion tokens", dollars,
      [](const Headline& of) { return si_of(of.money.per_billion_tokens); });
  add("MFU", share, &Headline::mfu);
  add("Goodput", share, &Headline::goodput);
  add("Step time", seconds,
      [](const Headline& of) { return of.cluster ? std::nullopt : std::optional(of.step_time.si); });
  add("Peak memory", memory, [](const Headline& of) { return si_of(of.peak_memory); });
  add("Failures", count, &Headline::failures);
  return html_table(table, "l" + std::string(designs.size(), 'r'));
}

/// Each design's changes are from the first.
Html inputs_table(const Designs& designs) {
  std::map<std::string, TableRow> by_path;
  for (std::size_t column = 0; column < designs.size(); ++column) {
    for (const InputChange& change : designs[column]->changes) {
      TableRow& row = by_path.try_emplace(change.path, designs.size() + 1, change.before).first->second;
      row[0] = change.path;
      row[column + 1] = change.after;
    }
  }
  if (by_path.empty()) return tag("p", "No input that affects the result differs.");
  std::vector<TableRow> table{heading_of("Input", designs)};
  for (const auto& [path, row] : by_path) table.push_back(row);
  return html_table(table, std::string(designs.size() + 1, 'l'));
}

}  // namespace

std::string study_html(const Comparison& comparison, const Options& options) {
  const Page page = compare_page(comparison);
  const Designs shown = best_few(comparison, most_side_by_side);
  const ComparedDesign& first = *shown.front();
  const Featured winner = first.trial.works()
                              ? featured(first.trial, fmt::format("results.{}.", comparison.ranking[0]),
                                         "Ranked first: " + first.name)
                              : Featured{};
  const std::string which =
      shown.size() < comparison.designs.size() ? fmt::format("The best {} designs.", shown.size()) : "";
  Html scenarios;
  for (const ComparedDesign* design : shown) {
    if (design->trial.scenario) scenarios += folded_scenario(design->name, *design->trial.scenario);
  }
  return html_document(
      {.command = "compare",
       .verdict = page.verdict,
       .alarming = !first.disqualified.empty(),
       .body = joined({winner.tiles,
                       panel("The ranking",
                             "A whisker, and the range in brackets, show the model's error plus the spread "
                             "from random failures.",
                             joined({ranking_chart(comparison), section_content(page.sections[0])})),
                       panel("Side by side", which, figures_table(shown)),
                       panel(page.sections[1].heading, {}, section_content(page.sections[1])),
                       panel("Where the time goes", {},
                             joined({breakdown_chart(comparison), section_content(page.sections[2])})),
                       panel("Inputs that differ", which, inputs_table(shown)), winner.closing,
                       reproduce_panel(comparison.invocation, options, scenarios)})});
}

}  // namespace clustersim
