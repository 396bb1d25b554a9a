#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "models/units/lists.hpp"
#include "sim/report/html/html_report.hpp"
#include "sim/report/html/panels.hpp"
#include "sim/report/study/study_reports.hpp"

namespace clustersim {
namespace {

constexpr std::size_t most_along_a_curve = 200;
constexpr std::size_t most_along_a_heat_map = 40;

/// Axes that move together, and where each point lies along them.
struct SweepDimension {
  std::vector<std::size_t> axes;
  std::vector<std::string> labels;
  std::vector<std::size_t> place_of;  // By point.
  std::string name;
};

/// Whether a point's value on one axis always settles its value on the other.
bool move_together(const Sweep& sweep, std::size_t first, std::size_t second) {
  if (sweep.axes[first].values.size() != sweep.axes[second].values.size()) return false;
  return sweep.axes[second].follows || sweep.points.size() == sweep.axes[first].values.size();
}

/// The one with the knees, or else the longest, comes first.
std::vector<SweepDimension> dimensions_of(const Sweep& sweep) {
  std::vector<SweepDimension> all;
  for (std::size_t axis = 0; axis < sweep.axes.size(); ++axis) {
    if (axis == 0 || !move_together(sweep, axis - 1, axis)) all.emplace_back();
    all.back().axes.push_back(axis);
  }
  std::size_t stride = sweep.points.size();  // The last axis moves fastest.
  for (SweepDimension& dimension : all) {
    dimension.labels = sweep.axes[dimension.axes.front()].values;
    dimension.name = sweep.axes[dimension.axes.front()].path;
    stride /= dimension.labels.size();
    for (std::size_t point = 0; point < sweep.points.size(); ++point)
      dimension.place_of.push_back(point / stride % dimension.labels.size());
  }
  std::ranges::stable_sort(all, std::greater{}, [&](const SweepDimension& dimension) {
    return std::pair(dimension.axes.front() == sweep.knee_axis, dimension.labels.size());
  });
  return all;
}

/// Numbers get a linear scale, or a logarithmic one if they grow by factors. Other values are evenly spaced.
ChartAxis axis_along(const Sweep& sweep, const SweepDimension& dimension) {
  ChartAxis axis{dimension.name};
  std::vector<double> places(dimension.labels.size());
  std::iota(places.begin(), places.end(), 0);
  if (const auto numbers = positions_of(sweep.axes[dimension.axes.front()])) {
    places = *numbers;
    std::vector<double> sorted = places;
    std::ranges::sort(sorted);
    if (sorted.front() > 0 && sorted.back() >= 8 * sorted.front() &&
        sorted.back() > 3 * sorted[(sorted.size() - 1) / 2] && sorted.size() > 2) {
      for (double& place : places) place = std::log2(place);
      axis.name += " (log scale)";
    }
  }
  for (std::size_t at = 0; at < places.size(); ++at) axis.ticks.push_back({places[at], dimension.labels[at]});
  return axis;
}

std::size_t stride_for(const SweepDimension& dimension, std::size_t most) {
  return (dimension.labels.size() + most - 1) / most;
}

std::optional<double> value_at(const Measure& measure, const SweepPoint& point) {
  return point.trial.works() ? measure.of(point.trial) : std::nullopt;
}

std::string settings_of(const SweepPoint& point) { return joined_by(point.trial.sets, ", "); }

/// A curve along the first dimension for each setting of the others.
Html curves_chart(const Sweep& sweep, const std::vector<SweepDimension>& dimensions, const Measure& measure) {
  const SweepDimension& along = dimensions.front();
  const ChartAxis x = axis_along(sweep, along);
  const std::size_t stride = stride_for(along, most_along_a_curve);
  PlotChart chart{{x.name}, axis_of(measure)};
  for (std::size_t at = 0; at < x.ticks.size(); at += stride) chart.x.ticks.push_back(x.ticks[at]);
  PlotCurve knees{"Knee", "ink", CurveStyle::ring};
  PlotCurve best{"Best", "alarm", CurveStyle::ring};
  for (std::size_t index = 0; index < sweep.points.size(); ++index) {
    const SweepPoint& point = sweep.points[index];
    const bool is_knee = point.knee && measure.name == sweep.knee_measure.name;
    const bool is_best = sweep.best == index && measure.name == sweep.measure.name;
    if (along.place_of[index] % stride != 0 && !is_knee && !is_best) continue;
    std::vector<std::string> others;
    for (std::size_t other = 1; other < dimensions.size(); ++other)
      others.push_back(point.trial.sets[dimensions[other].axes.front()]);
    const std::string name = joined_by(others, ", ");
    auto curve = std::ranges::find(chart.curves, name, &PlotCurve::name);
    if (curve == chart.curves.end())
      curve = chart.curves.insert(curve, {name, series_colour(chart.curves.size()), CurveStyle::dotted_line});
    const AxisTick& tick = x.ticks[along.place_of[index]];
    if (along.place_of[index] % stride != 0) chart.x.ticks.push_back(tick);
    curve->points.push_back({tick.at, value_at(measure, point)});
    if (is_knee) knees.points.push_back(curve->points.back());
    if (is_best) best.points.push_back(curve->points.back());
  }
  for (PlotCurve& curve : chart.curves) std::ranges::stable_sort(curve.points, {}, &PlotPoint::x);
  chart.curves.insert(chart.curves.end(), {knees, best});
  return titled(chart.y.name, chart_html(chart));
}

/// Over the first two dimensions. A cell shows the best of the points that fall in it.
Html heat_map(const Sweep& sweep, const SweepDimension& across, const SweepDimension& down) {
  HeatmapChart chart{axis_of(sweep.measure), across.name, down.name};
  const std::size_t wide = stride_for(across, most_along_a_heat_map);
  const std::size_t high = stride_for(down, most_along_a_heat_map);
  for (std::size_t at = 0; at < across.labels.size(); at += wide) chart.columns.push_back(across.labels[at]);
  for (std::size_t at = 0; at < down.labels.size(); at += high) chart.rows.push_back(down.labels[at]);
  std::map<std::pair<std::size_t, std::size_t>, std::size_t> shown;
  const auto rank = [&](std::size_t index) {
    return std::pair(sweep.best != index, sweep.measure.badness(*sweep.points[index].value));
  };
  for (std::size_t index = 0; index < sweep.points.size(); ++index) {
    if (!sweep.points[index].value) continue;
    std::size_t& holder =
        shown.try_emplace({across.place_of[index] / wide, down.place_of[index] / high}, index).first->second;
    if (rank(index) < rank(holder)) holder = index;
  }
  for (const auto& [cell, index] : shown) {
    const SweepPoint& point = sweep.points[index];
    chart.cells.push_back({cell.first, cell.second, *point.value, settings_of(point), sweep.best == index});
  }
  const bool shared = sweep.points.size() > chart.columns.size() * chart.rows.size();
  return panel(chart.figure.name + " over the grid",
               fmt::format("The best point is outlined. Points that cannot run are blank.{}",
                           shared ? " Where several points share a cell, it shows the best of them, and its "
                                    "tooltip gives the settings."
                                  : ""),
               chart_html(chart));
}

Html breakdown_panel(const Sweep& sweep) {
  if (sweep.points.size() > most_designs_drawn || !sweep.storage_paths.empty()) return {};
  BarChart chart{{"Wall time", ChartUnit::seconds}};
  for (const SweepPoint& point : sweep.points) {
    if (point.trial.works())
      chart.rows.push_back(breakdown_row(joined_by(point.values, ", "), point.trial.headline));
  }
  std::vector<std::string> paths = mapped(sweep.axes, &Axis::path);
  return panel("Where the time goes",
               fmt::format("Each row is labelled with its {}.", fmt::join(paths, ", ")), chart_html(chart));
}

}  // namespace

std::string study_html(const Sweep& sweep, const Options& options) {
  const Page page = sweep_page(sweep);
  const std::vector<SweepDimension> dimensions = dimensions_of(sweep);
  Html curves;
  if (sweep.points.size() / dimensions.front().labels.size() <= series_colours) {
    curves = curves_chart(sweep, dimensions, sweep.knee_measure);
    if (sweep.measure.name != sweep.knee_measure.name)
      curves += curves_chart(sweep, dimensions, sweep.measure);
  }
  const SweepPoint* const best = sweep.best ? &sweep.points[*sweep.best] : nullptr;
  const Featured shown = best && sweep.storage_paths.empty()
                             ? featured(best->trial, fmt::format("points.{}.result.", *sweep.best),
                                        "The best point: " + settings_of(*best))
                             : Featured{};
  return html_document(
      {.command = "sweep",
       .name = sweep.name,
       .verdict = page.verdict,
       .alarming = !best,
       .body = joined(
           {shown.tiles, panel("The effect of " + dimensions.front().name, {}, tag("div class=grid", curves)),
            dimensions.size() > 1 ? heat_map(sweep, dimensions[0], dimensions[1]) : Html{},
            breakdown_panel(sweep), panel("All points", {}, section_content(page.sections[0])),
            section_panels(page, 1), shown.closing,
            reproduce_panel(sweep.invocation, options,
                            best ? folded_scenario("The best point", *best->trial.scenario) : Html{})})});
}

}  // namespace clustersim
