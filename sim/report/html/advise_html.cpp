#include <fmt/format.h>

#include "sim/report/html/html_report.hpp"
#include "sim/report/html/panels.hpp"
#include "sim/report/study/study_reports.hpp"

namespace clustersim {
namespace {

constexpr double least_swing_drawn = 0.001;

Html savings_chart(const Advice& advice) {
  const bool priced = advice.design.headline.cost.has_value();
  BarChart chart{priced ? ChartAxis{"Saving", ChartUnit::dollars}
                        : ChartAxis{"Time saved", ChartUnit::seconds}};
  for (const Suggestion& change : advice.changes) {
    if (chart.rows.size() == most_designs_drawn) break;
    const Saving& saving = change.saving;
    const double amount = priced ? saving.dollars.value_or(Dollars{}).si : saving.time.si;
    ChartBar bar{0, amount, "series0", "Saving"};
    if (change.unpriced) bar = {0, amount, "series1", "Saving, if the change were free"};
    if (saving.too_close_to_call) bar = {0, amount, "faint", "Too close to call"};
    chart.rows.push_back({fmt::format("{}. {}", chart.rows.size() + 1, change.summary),
                          in_unit(chart.axis.unit, amount),
                          {bar},
                          false,
                          set_flags(change.trial.sets)});
  }
  return chart_html(chart);
}

Html tornado_chart(const Advice& advice) {
  const bool priced = advice.design.headline.cost.has_value();
  BarChart chart{{priced ? "Change in cost" : "Change in time", ChartUnit::share}};
  const auto share = priced ? &Saving::share : &Saving::time_share;
  for (const Sensitivity& input : advice.sensitivities) {
    if (input.swing() < least_swing_drawn || chart.rows.size() == most_designs_drawn) continue;
    BarRow row{.label = input.path, .detail = "Current value: " + input.value};
    const auto add = [&](const std::optional<Saving>& saving, const char* colour, const char* way) {
      if (saving)
        row.bars.push_back({0, -((*saving).*share), colour, fmt::format("{:g}% {}", input_swing * 100, way)});
      return saving ? relative_change(1, 1 - (*saving).*share) : "cannot run";
    };
    row.note = add(input.lower, "series1", "lower") + " / ";
    row.note += add(input.higher, "series0", "higher");
    chart.rows.push_back(std::move(row));
  }
  return chart_html(chart);
}

}  // namespace

std::string study_html(const Advice& advice, const Options& options) {
  const Page page = advise_page(advice);
  const Featured now = featured(advice.design, "result.", "The current design");
  Html body = now.tiles;
  // The sections are the context, the changes, the cuts and the sensitivities.
  const std::vector<Html> charts{{}, savings_chart(advice), {}, tornado_chart(advice)};
  for (std::size_t at = 1; at < page.sections.size(); ++at) {
    const Section& section = page.sections[at];
    body += panel(section.heading, {},
                  joined({at < charts.size() ? charts[at] : Html{}, section_content(section)}));
  }
  body += joined({waterfall_panel(advice.design.headline), now.closing,
                  reproduce_panel(advice.invocation, options,
                                  folded_scenario("The resolved scenario", *advice.design.scenario))});
  return html_document({.command = "advise",
                        .name = advice.design.scenario->name,
                        .verdict = page.verdict,
                        .lead = page.sections[0].notes,
                        .body = body});
}

}  // namespace clustersim
