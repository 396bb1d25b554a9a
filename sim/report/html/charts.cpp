#include "sim/report/html/charts.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include <boost/algorithm/string/replace.hpp>

#include "models/fields/codec.hpp"
#include "models/units/lists.hpp"
#include "models/units/readable.hpp"
#include "sim/report/html/page_assets.hpp"
#include "sim/report/json.hpp"
#include "sim/scenario/text/text_scan.hpp"

namespace clustersim {
namespace {

constexpr double ticks_per_timeline = 1e6;
constexpr std::size_t most_rows_open = 40;

/// Seven digits are enough to draw with, and keep the page small.
double shortened(double value) { return number_in<double>(fmt::format("{:.7g}", value)).value_or(value); }

OutputJson axis_json(const ChartAxis& axis) {
  OutputJson ticks = OutputJson::array();
  for (const AxisTick& tick : axis.ticks)
    ticks.push_back({{"at", shortened(tick.at)}, {"label", tick.label}});
  return {{"name", axis.name}, {"unit", name_of(axis.unit)}, {"from_zero", axis.from_zero}, {"ticks", ticks}};
}

OutputJson guides_json(const std::vector<ChartGuide>& guides) {
  OutputJson json = OutputJson::array();
  for (const ChartGuide& guide : guides)
    json.push_back({{"at", guide.at}, {"label", guide.label}, {"level", guide.level}});
  return json;
}

/// With no `<` in it, the JSON cannot end its element.
Html figure_of(const OutputJson& spec, const std::string& description) {
  if (page_assets().chart_library.empty())
    return tag("p class=caption", description + ": this build has no charts.");
  std::string text = json_line(spec);
  boost::replace_all(text, "<", R"(\u003c)");
  return Html::trusted(
      fmt::format(R"(<figure aria-label="{}"><script type="application/json">{}</script></figure>)",
                  Html(description).markup(), text));
}

/// A short table starts open, for readers that run no script.
Html as_a_table(const std::vector<TableRow>& rows, std::string_view alignment, const Html& caption = {}) {
  return tag(
      rows.size() <= most_rows_open ? "details open" : "details",
      joined({tag("summary", "As a table"), tag("p class=caption", caption), html_table(rows, alignment)}));
}

std::string on_axis(const ChartAxis& axis, double value) {
  const auto tick = std::ranges::find(axis.ticks, value, &AxisTick::at);
  return tick == axis.ticks.end() ? in_unit(axis.unit, value) : tick->label;
}

std::string guides_in_words(const std::vector<ChartGuide>& guides, const ChartAxis& x, const ChartAxis& y) {
  const auto described = [&](const ChartGuide& guide) {
    return fmt::format("{}: {}.", guide.label, on_axis(guide.level ? y : x, guide.at));
  };
  return joined_by(mapped(guides, described), " ");
}

std::string note_of(const BarRow& row, ChartUnit unit) {
  if (!row.whisker) return row.note;
  const auto [low, high] = *row.whisker;
  return fmt::format("{} ({} to {})", row.note, in_unit(unit, low), in_unit(unit, high));
}

Html bars_table(const BarChart& chart) {
  std::vector<TableRow> table{{"", chart.axis.name, "Details"}};
  bool has_details = false;
  for (const BarRow& row : chart.rows) {
    std::vector<std::string> parts;
    if (!row.detail.empty()) parts.push_back(row.detail);
    for (const ChartBar& bar : row.bars) {
      if (row.bars.size() > 1 && !bar.name.empty() && bar.to != bar.from)
        add_text(parts, "{} {}", bar.name, in_unit(chart.axis.unit, bar.to - bar.from));
    }
    has_details = has_details || !parts.empty();
    table.push_back({row.label, note_of(row, chart.axis.unit), joined_by(parts, "; ")});
  }
  return as_a_table(table, has_details ? "lrl" : "lr", guides_in_words(chart.guides, chart.axis, {}));
}

bool has_values(const PlotCurve& curve) {
  return std::ranges::any_of(curve.points, [](const PlotPoint& point) { return point.y.has_value(); });
}

/// A row for each x, and a column for each curve that has values.
Html curves_table(const PlotChart& chart) {
  TableRow heading{chart.x.name};
  std::map<double, TableRow> by_x;
  for (const PlotCurve& curve : chart.curves) {
    if (!has_values(curve)) continue;
    for (const PlotPoint& point : curve.points) {
      TableRow& row = by_x.try_emplace(point.x, TableRow{on_axis(chart.x, point.x)}).first->second;
      row.resize(heading.size() + 1);
      row.back() += (row.back().empty() ? "" : ", ") + (point.y ? on_axis(chart.y, *point.y) : "-");
    }
    heading.push_back(curve.name.empty() ? chart.y.name : curve.name);
  }
  std::vector<TableRow> table{heading};
  for (const auto& [x, row] : by_x) table.push_back(row);
  return as_a_table(table, "l" + std::string(heading.size() - 1, 'r'),
                    guides_in_words(chart.guides, chart.x, chart.y));
}

/// A row for each named point. The curves that are drawn on top come first.
Html points_table(const PlotChart& chart) {
  std::vector<TableRow> table{{"Design", chart.x.name, chart.y.name, "Shown as"}};
  for (auto at = chart.curves.size(); at-- > 0;) {
    const PlotCurve& curve = chart.curves[at];
    for (const PlotPoint& point : curve.points) {
      if (point.y)
        table.push_back({point.label, on_axis(chart.x, point.x), on_axis(chart.y, *point.y), curve.name});
    }
  }
  return as_a_table(table, "lrrl", guides_in_words(chart.guides, chart.x, chart.y));
}

/// Each row's total time in each kind of span, on its main lane.
Html timeline_table(const TimelineChart& chart) {
  std::map<int, std::vector<Seconds>> by_kind;
  std::vector<TableRow> table{{""}};
  for (const TimelineRow& row : chart.rows) {
    for (const TimelineSpan& span : row.lanes.front())
      by_kind.try_emplace(span.kind, chart.rows.size()).first->second[table.size() - 1] +=
          span.end - span.start;
    table.push_back({row.label});
  }
  for (const auto& [kind, totals] : by_kind) {
    table[0].push_back(chart.kinds[kind].name);
    for (std::size_t row = 0; row < totals.size(); ++row) table[row + 1].push_back(readable(totals[row]));
  }
  return as_a_table(table, "l" + std::string(by_kind.size(), 'r'), "Total time in the step, by activity.");
}

Html heatmap_table(const HeatmapChart& chart) {
  std::vector<TableRow> table{{chart.row_name}};
  append(table[0], chart.columns);
  for (const std::string& name : chart.rows) table.emplace_back(chart.columns.size() + 1, "-")[0] = name;
  for (const HeatCell& cell : chart.cells)
    table[cell.row + 1][cell.column + 1] = on_axis(chart.figure, cell.value) + (cell.best ? " (best)" : "");
  return as_a_table(table, "l" + std::string(chart.columns.size(), 'r'),
                    fmt::format("{}, with a column for each {}.", chart.figure.name, chart.column_name));
}

}  // namespace

std::string in_unit(ChartUnit unit, double value) {
  switch (unit) {
    case ChartUnit::share: return percent(value);
    case ChartUnit::seconds: return readable(Seconds{value});
    case ChartUnit::dollars: return readable(Dollars{value});
    case ChartUnit::bytes: return readable(Bytes{value});
    case ChartUnit::memory: return readable_memory(Bytes{value});
    case ChartUnit::bandwidth: return readable(Bandwidth{value});
    case ChartUnit::flop_rate: return readable(FlopRate{value});
    case ChartUnit::gpu_time: return readable_count(Seconds{value} / hours(1)) + " GPU-h";
    case ChartUnit::watts: return readable(Watts{value});
    case ChartUnit::count: break;
  }
  return readable_count(value);
}

std::string key_label(std::string_view key) {
  std::string words = boost::replace_all_copy(std::string(key), "_", " ");
  for (const auto& [plain, short_form] :
       {std::pair("gpu", "GPU"), std::pair("cpu", "CPU"), std::pair("nics", "NICs")})
    boost::replace_all(words, plain, short_form);
  return capitalised(words);
}

std::string cause_label(Cause cause) {
  const std::string_view words = in_words(cause);
  return capitalised(words.substr(words.starts_with("the ") ? 4 : 0));
}

std::string cause_colour(Cause cause) { return std::string(name_of(cause)); }

std::string series_colour(std::size_t number) { return fmt::format("series{}", number % series_colours); }

void BarRow::stack(double length, std::string colour, std::string name) {
  const double from = bars.empty() ? 0 : bars.back().to;
  if (length > 0) bars.push_back({from, from + length, std::move(colour), std::move(name)});
}

Html chart_html(const BarChart& chart) {
  if (chart.rows.empty()) return {};
  OutputJson spec{{"kind", "bars"}, {"axis", axis_json(chart.axis)}, {"guides", guides_json(chart.guides)}};
  for (const BarRow& row : chart.rows) {
    OutputJson bars = OutputJson::array();
    for (const ChartBar& bar : row.bars) {
      bars.push_back({{"from", shortened(bar.from)},
                      {"to", shortened(bar.to)},
                      {"colour", bar.colour},
                      {"name", bar.name}});
    }
    spec["rows"].push_back({{"label", row.label},
                            {"note", note_of(row, chart.axis.unit)},
                            {"strong", row.strong},
                            {"detail", row.detail},
                            {"whisker", or_null(row.whisker)},
                            {"bars", bars}});
  }
  return joined({figure_of(spec, chart.axis.name), bars_table(chart)});
}

Html chart_html(const PlotChart& chart) {
  OutputJson spec{{"kind", "plot"},
                  {"x", axis_json(chart.x)},
                  {"y", axis_json(chart.y)},
                  {"guides", guides_json(chart.guides)},
                  {"small", chart.small}};
  for (const PlotCurve& curve : chart.curves) {
    if (!has_values(curve)) continue;
    OutputJson points = OutputJson::array();
    for (const PlotPoint& point : curve.points) {
      points.push_back({shortened(point.x), point.y ? OutputJson(shortened(*point.y)) : OutputJson()});
      if (!point.label.empty()) points.back().push_back(point.label);
    }
    spec["curves"].push_back({{"name", curve.name},
                              {"colour", curve.colour},
                              {"style", name_of(curve.style)},
                              {"points", points}});
  }
  if (!spec.contains("curves")) return {};
  const bool scattered = std::ranges::count(chart.curves, CurveStyle::dots, &PlotCurve::style) > 0;
  return joined({figure_of(spec, fmt::format("{} against {}", chart.y.name, chart.x.name)),
                 scattered ? points_table(chart) : curves_table(chart)});
}

Html chart_html(const TimelineChart& chart) {
  if (chart.rows.empty()) return {};
  const Seconds tick = chart.time / ticks_per_timeline;
  const ChartAxis axis{"Time in the step", ChartUnit::seconds};
  OutputJson spec{{"kind", "timeline"}, {"axis", axis_json(axis)}, {"time_s", chart.time}, {"tick_s", tick}};
  for (const TimelineKind& kind : chart.kinds)
    spec["kinds"].push_back({{"name", kind.name}, {"colour", kind.colour}, {"alternates", kind.alternates}});
  for (const TimelineRow& row : chart.rows) {
    std::vector<std::vector<long>> lanes;
    for (const std::vector<TimelineSpan>& spans : row.lanes) {
      std::vector<long>& numbers = lanes.emplace_back();
      long last_end = 0;
      for (const TimelineSpan& span : spans) {
        const long start = std::lround(span.start / tick);
        const long end = std::lround(span.end / tick);
        if (end > start)
          numbers.insert(numbers.end(),
                         {start - std::exchange(last_end, end), end - start, span.kind, span.micro_batch});
      }
    }
    spec["rows"].push_back({{"label", row.label}, {"lanes", lanes}});
  }
  return joined({figure_of(spec, "Each stage's work and waits in one step"), timeline_table(chart)});
}

Html chart_html(const PartsChart& chart) {
  OutputJson spec{{"kind", "parts"}};
  std::vector<TableRow> table{{"Part", "Description", "Utilization"}};
  for (const ClusterPart& part : chart.parts) {
    spec["parts"].push_back({{"name", part.name},
                             {"about", part.about},
                             {"parent", part.parent},
                             {"full", or_null(part.full)},
                             {"load", part.load},
                             {"hops", part.hops}});
    table.push_back({part.name, part.about, part.hops.empty() ? part.load : joined_by(part.hops, "; ")});
  }
  return joined({figure_of(spec, "The parts of the cluster"), as_a_table(table, "lll")});
}

Html chart_html(const HeatmapChart& chart) {
  if (chart.cells.empty()) return {};
  OutputJson spec{{"kind", "heatmap"},
                  {"name", chart.figure.name},
                  {"unit", name_of(chart.figure.unit)},
                  {"column_name", chart.column_name},
                  {"row_name", chart.row_name},
                  {"columns", chart.columns},
                  {"rows", chart.rows}};
  for (const HeatCell& cell : chart.cells) {
    spec["cells"].push_back({{"column", cell.column},
                             {"row", cell.row},
                             {"value", shortened(cell.value)},
                             {"label", cell.label},
                             {"best", cell.best}});
  }
  return joined(
      {figure_of(spec, fmt::format("{} by {} and {}", chart.figure.name, chart.column_name, chart.row_name)),
       heatmap_table(chart)});
}

Html titled(const Html& title, const Html& chart) {
  return chart.empty() ? Html{} : tag("div", joined({tag("h3", title), chart}));
}

}  // namespace clustersim
