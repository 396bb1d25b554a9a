#include <algorithm>
#include <cmath>
#include <map>

#include <fmt/format.h>

#include "models/fields/codec.hpp"
#include "models/units/readable.hpp"
#include "sim/report/html/charts.hpp"
#include "sim/report/html/panels.hpp"
#include "sim/report/trace/trace_report.hpp"

namespace clustersim {
namespace {

constexpr std::size_t most_spans_with_traffic = 60'000;
constexpr double least_share_drawn = 0.0005;

/// Numbers the kinds of span as they turn up.
class TimelineKinds {
 public:
  explicit TimelineKinds(std::vector<TimelineKind>& kinds) : kinds_(kinds) {}

  int of(Cause cause, const Pass* pass = nullptr) {
    if (cause != Cause::compute || !pass) return number({cause_label(cause), cause_colour(cause)});
    if (pass->paired) return number({"Forward and backward, overlapped", "paired", true});
    return number(pass->kind == PassKind::forward ? TimelineKind{"Forward", "compute", true}
                                                  : TimelineKind{"Backward", "backward", true});
  }

 private:
  int number(const TimelineKind& kind) {
    auto known = std::ranges::find(kinds_, kind.name, &TimelineKind::name);
    if (known == kinds_.end()) known = kinds_.insert(known, kind);
    return static_cast<int>(known - kinds_.begin());
  }

  std::vector<TimelineKind>& kinds_;
};

/// Kernel spans include time that the ledger books to `cause`. This moves each pass's total into spans of
/// their own, at the end of its kernels. The order within a pass is not simulated, and no other span moves.
std::vector<GpuSpan> split_off(const std::vector<GpuSpan>& spans, Cause cause, Seconds GpuSpan::* included) {
  std::map<std::pair<int, Cause>, Seconds> left;
  for (const GpuSpan& span : spans) left[{span.pass, span.cause}] += span.*included;
  std::vector<GpuSpan> split;
  for (auto at = spans.size(); at-- > 0;) {
    GpuSpan span = spans[at];
    Seconds& owed = left[{span.pass, span.cause}];
    const Seconds taken = std::min(owed, span.end - span.start);
    owed -= taken;
    if (taken > Seconds{})
      split.push_back({.start = span.end - taken, .end = span.end, .cause = cause, .pass = span.pass});
    span.end -= taken;
    split.push_back(span);  // Even if empty: it may include time of the other cause.
  }
  std::ranges::reverse(split);
  return split;
}

TimelineChart timeline_of(const StepRecording& step) {
  std::map<int, const RankTrack*> stages;
  for (const RankTrack& track : step.ranks) {
    const RankTrack*& largest = stages[track.stage];
    if (!largest || track.gpus > largest->gpus) largest = &track;
  }
  std::size_t all_spans = 0;
  for (const auto& [stage, track] : stages) all_spans += track->spans.size() + track->transfers.size();
  TimelineChart chart{step.time};
  TimelineKinds kinds(chart.kinds);
  for (const auto& [stage, track] : stages) {
    TimelineRow& row = chart.rows.emplace_back(
        TimelineRow{track->name.empty() ? fmt::format("Stage {}", stage) : track->name});
    row.lanes.resize(all_spans <= most_spans_with_traffic && track->name.empty() ? 2 : 1);
    for (const GpuSpan& span : split_off(split_off(track->spans, Cause::imbalance, &GpuSpan::imbalance),
                                         Cause::slowdown, &GpuSpan::slowdown)) {
      const Pass* const pass = span.pass < 0 ? nullptr : &track->passes[span.pass];
      row.lanes[0].push_back(
          {span.start, span.end, kinds.of(span.cause, pass), pass ? pass->micro_batch : -1});
    }
    if (row.lanes.size() == 1) continue;
    for (const TransferSpan& span : track->transfers)
      row.lanes[1].push_back({span.start, span.end, kinds.of(cause_of_traffic(span.traffic.peers))});
    std::ranges::stable_sort(row.lanes[1], {}, &TimelineSpan::start);
  }
  return chart;
}

PlotCurve curve_of(const TimeSeries& series, std::string name, std::string colour) {
  PlotCurve curve{std::move(name), std::move(colour)};
  if (series.is_total) curve.points.push_back({0, 0});
  for (const SeriesValue& value : series.values)
    curve.points.push_back({series.is_total ? value.end.si : (value.start + value.end).si / 2, value.value});
  return curve;
}

bool is_all_zero(const TimeSeries& series) {
  return std::ranges::all_of(series.values,
                             [](const SeriesValue& value) { return value.value.value_or(0) == 0; });
}

PlotChart over_the_run(const ChartAxis& y) {
  return {.x = {"Time", ChartUnit::seconds}, .y = y, .small = true};
}

/// One curve for the job, or one a tier, each tier in its own colour throughout.
Html series_chart(const std::vector<TimeSeries>& all, const Result& result, const std::string& name,
                  const char* title, const ChartAxis& y, const std::string& colour = "") {
  PlotChart chart = over_the_run(y);
  const std::vector<TierResult>& tiers = result.storage.tiers;
  for (const TimeSeries& series : all) {
    if (series.name != name || (is_all_zero(series) && name != "hit_rate")) continue;
    const auto tier = std::ranges::find(tiers, series.subject, &TierResult::name) - tiers.begin();
    chart.curves.push_back(curve_of(series, series.subject, colour.empty() ? series_colour(tier) : colour));
  }
  return titled(title, chart_html(chart));
}

Html stalls_chart(const std::vector<TimeSeries>& all) {
  PlotChart chart = over_the_run({"Share of the time", ChartUnit::share});
  for (std::size_t index = step_causes; index < run_causes; ++index) {
    const auto cause = static_cast<Cause>(index);
    if (in_step(cause)) continue;
    for (const TimeSeries& series : all) {
      if (series.name != "time_share" || series.subject != name_of(cause)) continue;
      if (std::ranges::none_of(series.values,
                               [](const SeriesValue& share) { return share.value > least_share_drawn; }))
        continue;
      chart.curves.push_back(curve_of(series, cause_label(cause), cause_colour(cause)));
      chart.curves.back().style = CurveStyle::area;
    }
  }
  return titled("Stalls", chart_html(chart));
}

PlotChart histogram_of(const std::vector<double>& wall_times_s, const Spread& spread) {
  const auto [low, high] = std::ranges::minmax(wall_times_s);
  const auto replicas = static_cast<double>(wall_times_s.size());
  const auto bins = static_cast<std::size_t>(std::clamp(2 * std::sqrt(replicas), 5.0, 40.0));
  const double width = (high - low) / static_cast<double>(bins);
  PlotCurve counts{.colour = "series4", .style = CurveStyle::columns};
  for (std::size_t bin = 0; bin < bins; ++bin)
    counts.points.push_back({low + width * (static_cast<double>(bin) + 0.5), 0});
  for (const double time : wall_times_s)
    ++*counts.points[std::min(bins - 1, static_cast<std::size_t>((time - low) / width))].y;
  return {{"Time to finish", ChartUnit::seconds, false},
          {"Replicas"},
          {counts},
          {{spread.p10, "P10"}, {spread.p50, "P50"}, {spread.p90, "P90"}},
          true};
}

}  // namespace

Html step_panel(const StepRecording& step) {
  const TimelineChart chart = timeline_of(step);
  const char* rows = !step.ranks.front().name.empty()
                         ? "The rows are a sample of the generator's replicas, "
                           "busiest first, and the trainer if it is separate."
                         : "Each row is a typical GPU of a pipeline stage. Kernel slowdown and waiting for "
                           "the slowest GPU are drawn "
                           "as totals at the end of each pass.";
  const char* traffic =
      chart.rows.front().lanes.size() > 1
          ? " The thin line under a row is its communication, including what overlaps compute."
          : "";
  return panel("One healthy step",
               fmt::format("This step has no failure, straggler, checkpoint or wait for data. {}{} Drag the "
                           "handles to zoom. {}",
                           rows, traffic, step_caveat(step)),
               chart_html(chart));
}

Html run_panel(const Result& result, const Recording& recording, const std::vector<Fact>& facts) {
  const std::vector<TimeSeries> all = run_series(result, recording.run);
  const auto chart = [&](const char* name, const char* title, const ChartAxis& y,
                         const std::string& colour = "") {
    return series_chart(all, result, name, title, y, colour);
  };
  const Html charts =
      joined({chart("nodes_allocated", "Nodes allocated", {"Nodes"}, "series4"),
              chart("jobs_queued", "Job queue", {"Jobs waiting"}, "startup"),
              chart("steps_kept", "Progress", {"Steps completed"}, "compute"),
              chart("step_time_s", "Step time", {"Mean step time", ChartUnit::seconds}, "compute"),
              stalls_chart(all), chart("failures", "Failures", {"Failures so far"}, "lost_work"),
              chart("checkpoints", "Checkpoints", {"Checkpoints so far"}, "checkpoint"),
              chart("hit_rate", "Cache hit rate", {"Byte hit rate", ChartUnit::share}),
              chart("read_bytes_per_s", "Storage reads", {"Read rate", ChartUnit::bandwidth}),
              chart("written_bytes_per_s", "Storage writes", {"Write rate", ChartUnit::bandwidth}),
              chart("latency_s", "Storage latency", {"Time per request", ChartUnit::seconds})});
  return panel("The run over time",
               result.run.random && result.run.replicas > 1
                   ? fmt::format("The charts show the first of {} replicas. The figures below them are means "
                                 "over all replicas.",
                                 with_commas(result.run.replicas))
                   : "",
               joined({tag("div class=grid", charts), html_facts(facts)}));
}

Html finish_panel(const JobSpec& job, const Result& result, const std::vector<double>& wall_times_s,
                  const std::vector<Fact>& facts) {
  if (job.target.duration && result.phases.empty()) return panel("When it finishes", {}, html_facts(facts));
  const RunResult& run = result.run;
  BarChart ranges{{"Time to finish", ChartUnit::seconds}};
  const auto add = [&](const std::string& label, double low, double middle, double high) {
    ranges.rows.push_back({.label = label,
                           .note = readable(Seconds{middle}),
                           .bars = {{0, middle, "series4"}},
                           .whisker = std::array{low, high}});
  };
  if (const Spread& likely = result.forecast.wall_time; result.forecast.uncertain())
    add("Forecast, P10 to P90", likely.p10, likely.p50, likely.p90);
  Html histogram;
  if (const std::optional<Spread>& spread = run.wall_time_spread; spread && spread->p90 > spread->p10) {
    histogram = chart_html(histogram_of(wall_times_s, *spread));
    add("Random failures, P10 to P90", spread->p10, spread->p50, spread->p90);
  }
  if (const double band = result.step.error_band; band > 0) {
    add(fmt::format("Step-time error, ±{:.0f}%", 100 * band), run.wall_time.si * std::max(0.0, 1 - band),
        run.wall_time.si, run.wall_time.si * (1 + band));
  }
  if (job.deadline) {
    ranges.guides.push_back({std::max(0.0, (*job.deadline - run.lead_time).si),
                             run.lead_time.si > 0 ? "Deadline minus lead time" : "Deadline"});
    if (ranges.rows.empty())
      ranges.rows.push_back({"This run", readable(run.wall_time), {{0, run.wall_time.si, "series4"}}});
  }
  std::string caption = "Nothing in the simulated run is random.";
  if (run.random) {
    caption =
        run.replicas > 1
            ? fmt::format(
                  "The histogram shows how random failures alone spread the finish time, over {} replicas.",
                  with_commas(run.replicas))
            : "The simulated run is one random sample of failures. Add --replicas 200 to see how they spread "
              "the finish time.";
  }
  return panel("When it finishes", caption, joined({chart_html(ranges), histogram, html_facts(facts)}));
}

}  // namespace clustersim
