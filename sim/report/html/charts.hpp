#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "sim/metrics/cause.hpp"
#include "sim/report/html/markup.hpp"

// Each chart is data for one of the scripts in assets/. A colour is a name in assets/colours.css.

namespace clustersim {

enum class ChartUnit { count, share, seconds, dollars, bytes, memory, bandwidth, flop_rate, gpu_time, watts };
constexpr std::array<std::string_view, 10> names_of(ChartUnit) {
  return {"count",  "share",     "seconds",   "dollars",  "bytes",
          "memory", "bandwidth", "flop_rate", "gpu_time", "watts"};
}
std::string in_unit(ChartUnit unit, double value);

/// "GPUs" for `gpus`, and "Cache nodes" for `cache_nodes`.
std::string key_label(std::string_view key);
std::string cause_label(Cause cause);
std::string cause_colour(Cause cause);
inline constexpr std::size_t series_colours = 8;
std::string series_colour(std::size_t number);

struct AxisTick {
  double at = 0;
  std::string label;
};

struct ChartAxis {
  std::string name;
  ChartUnit unit = ChartUnit::count;
  bool from_zero = true;
  std::vector<AxisTick> ticks;  // In place of the unit's own.
};

/// A dashed line.
struct ChartGuide {
  double at = 0;
  std::string label;
  bool level = false;  // Otherwise upright.
};

struct ChartBar {
  double from = 0;
  double to = 0;
  std::string colour;
  std::string name;  // For the legend; may be empty.
};

struct BarRow {
  std::string label;
  std::string note;
  std::vector<ChartBar> bars;
  bool strong = false;
  std::string detail;                            // On hover.
  std::optional<std::array<double, 2>> whisker;  // Its ends are written after the note.

  /// Adds a bar at the end of the last.
  void stack(double length, std::string colour, std::string name);
};

struct BarChart {
  ChartAxis axis;
  std::vector<BarRow> rows;
  std::vector<ChartGuide> guides;
};

enum class CurveStyle { line, dotted_line, area, columns, dots, ring };
constexpr std::array<std::string_view, 6> names_of(CurveStyle) {
  return {"line", "dotted_line", "area", "columns", "dots", "ring"};
}

struct PlotPoint {
  double x = 0;
  std::optional<double> y;  // None leaves a gap.
  std::string label;
};

struct PlotCurve {
  std::string name;
  std::string colour;
  CurveStyle style = CurveStyle::line;
  std::vector<PlotPoint> points;
};

struct PlotChart {
  ChartAxis x;
  ChartAxis y;
  std::vector<PlotCurve> curves;
  std::vector<ChartGuide> guides;
  bool small = false;
};

struct TimelineKind {
  std::string name;
  std::string colour;
  bool alternates = false;  // In shade, from one micro-batch to the next.
};

struct TimelineSpan {
  Seconds start;
  Seconds end;
  int kind = 0;
  int micro_batch = -1;
};

struct TimelineRow {
  std::string label;
  std::vector<std::vector<TimelineSpan>> lanes;  // One, or a thin one below it too; each in order of start.
};

struct TimelineChart {
  Seconds time;
  std::vector<TimelineKind> kinds;
  std::vector<TimelineRow> rows;
};

struct ClusterPart {
  std::string name;
  std::string about;
  int parent = -1;
  std::optional<double> full;  // The hop to it.
  std::string load;
  std::vector<std::string> hops;  // On hover.
};

/// A tree, whose root comes first.
struct PartsChart {
  std::vector<ClusterPart> parts;
};

struct HeatCell {
  std::size_t column = 0;
  std::size_t row = 0;
  double value = 0;
  std::string label;
  bool best = false;
};

struct HeatmapChart {
  ChartAxis figure;
  std::string column_name;
  std::string row_name;
  std::vector<std::string> columns;
  std::vector<std::string> rows;
  std::vector<HeatCell> cells;
};

// Nothing comes of a chart with no data. Each comes with a table of its values, which needs no script.
Html chart_html(const BarChart& chart);
Html chart_html(const PlotChart& chart);
Html chart_html(const TimelineChart& chart);
Html chart_html(const PartsChart& chart);
Html chart_html(const HeatmapChart& chart);

/// A chart under a small heading.
Html titled(const Html& title, const Html& chart);

}  // namespace clustersim
