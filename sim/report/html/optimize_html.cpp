
#include "models/units/lists.hpp"
#include "sim/report/html/html_report.hpp"
#include "sim/report/html/panels.hpp"
#include "sim/report/study/study_reports.hpp"

namespace clustersim {
namespace {

constexpr std::size_t most_dots = 2000;

std::string label_of(const Contender& contender) {
  std::vector<std::string> parts = contender.choice;
  // The last two words of a path say enough.
  for (std::string& set : parts) {
    const std::size_t last_dot = set.rfind('.', set.find('='));
    if (last_dot != set.npos && last_dot > 0) set.erase(0, set.rfind('.', last_dot - 1) + 1);
  }
  if (!contender.layout.empty()) parts.push_back(contender.layout);
  return joined_by(parts, ", ");
}

Html front_panel(const Optimum& optimum) {
  PlotChart chart{axis_of(optimum.time_measure), axis_of(optimum.cost_measure)};
  chart.x.from_zero = chart.y.from_zero = false;
  PlotCurve front{"Pareto front", "series0", CurveStyle::dotted_line};
  PlotCurve others{"Other designs", "faint", CurveStyle::dots};
  PlotCurve best{"Best", "alarm", CurveStyle::ring};
  for (std::size_t index = 0; index < optimum.contenders.size(); ++index) {
    const Contender& contender = optimum.contenders[index];
    if (!contender.time || !contender.cost) continue;
    const PlotPoint point{
        *contender.time, contender.cost,
        label_of(contender) + (contender.ruled_out.empty() ? "" : ": " + contender.ruled_out)};
    if (contender.on_front || others.points.size() < most_dots)
      (contender.on_front ? front : others).points.push_back(point);
    if (optimum.best == index) best.points.push_back(point);
  }
  chart.curves = {others, front, best};
  if (optimum.deadline && optimum.time_measure.per == Measure::Per::run)
    chart.guides.push_back({optimum.deadline->si, "Deadline"});
  if (optimum.budget && optimum.cost_measure.name == "cost.total")
    chart.guides.push_back({optimum.budget->si, "Budget", true});
  return panel("Cost against time",
               optimum.goal == Goal::layout
                   ? "On a fixed cluster, the fastest layout is also the cheapest. Add --deadline, --budget "
                     "or --vary to search over clusters too."
                   : "A design is on the Pareto front if no other is both faster and cheaper.",
               chart_html(chart));
}

Html contenders_panel(const Optimum& optimum) {
  BarChart chart{{"Wall time", ChartUnit::seconds}};
  for (std::size_t index = 0; index < optimum.contenders.size(); ++index) {
    const Contender& contender = optimum.contenders[index];
    if (!contender.trial.works() || (chart.rows.size() >= most_designs_drawn && optimum.best != index))
      continue;
    chart.rows.push_back(breakdown_row(label_of(contender), contender.trial.headline));
    chart.rows.back().detail = set_flags(contender.trial.sets);
    chart.rows.back().strong = optimum.best == index;
  }
  return panel("Where the time goes", {}, chart_html(chart));
}

}  // namespace

std::string study_html(const Optimum& optimum, const Options& options) {
  const Page page = optimize_page(optimum);
  const Trial* const best = optimum.best ? &optimum.contenders[*optimum.best].trial : nullptr;
  const Featured shown = best ? featured(*best, "best.result.", "The best design") : Featured{};
  const Html front = front_panel(optimum);
  const Html breakdown = contenders_panel(optimum);
  return html_document(
      {.command = "optimize",
       .name = best ? best->scenario->name : "",
       .verdict = page.verdict,
       .alarming = !best,
       .body =
           joined({shown.tiles,
                   optimum.goal == Goal::layout ? joined({breakdown, front}) : joined({front, breakdown}),
                   panel("The designs", {}, section_content(page.sections[0])), section_panels(page, 1),
                   shown.closing,
                   reproduce_panel(optimum.invocation, options,
                                   best ? folded_scenario("The best design", *best->scenario) : Html{})})});
}

}  // namespace clustersim
