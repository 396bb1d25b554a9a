#include <cmath>
#include <map>

#include "models/units/lists.hpp"
#include "models/units/readable.hpp"
#include "sim/report/json.hpp"
#include "sim/report/trace/trace_report.hpp"
#include "sim/simulation/shared_result.hpp"

namespace clustersim {
namespace {

/// A process stands for a track, and a thread for one of its streams.
class TraceWriter {
 public:
  /// `resolution_us` is one that a double holds exactly at any time, so that spans which touch never overlap.
  void begin(const char* scope, double resolution_us) {
    scope_ = scope;
    resolution_us_ = resolution_us;
  }

  void add(const TrackEvent& event) {
    const int process = process_of(event.track);
    OutputJson json{{"name", event.name},
                    {"cat", event.cause.empty() ? event.stream : event.cause},
                    {"pid", process},
                    {"tid", thread_of(process, event.stream)},
                    {"ts", in_us(event.start)}};
    if (event.end == event.start) {
      json.update({{"ph", "i"}, {"s", "t"}});
    } else {
      json.update({{"ph", "X"}, {"dur", in_us(event.end) - in_us(event.start)}});
    }
    for (const auto& [name, member] : event_numbers) {
      if (event.*member) json["args"][name] = *(event.*member);
    }
    write(json);
  }

  void add(const TimeSeries& series) {
    const bool own_track = series.owner == SeriesOwner::rank || series.owner == SeriesOwner::tier;
    std::string track = series.owner == SeriesOwner::links ? "links" : "job";
    if (own_track) track = (series.owner == SeriesOwner::tier ? "tier " : "") + series.subject;
    OutputJson json{
        {"name", own_track || series.subject.empty() ? series.name : series.name + " " + series.subject},
        {"ph", "C"},
        {"pid", process_of(track)}};
    const auto set = [&](Seconds time, double value) {
      json["ts"] = in_us(time);
      json["args"]["value"] = value;
      write(json);
    };
    if (series.is_total) set({}, 0);
    for (const SeriesValue& value : series.values) {
      if (value.value) set(series.is_total ? value.end : value.start, *value.value);
    }
    // A counter keeps its last value for ever.
    if (!series.is_total && !series.values.empty()) set(series.values.back().end, 0);
  }

  [[nodiscard]] std::string finished(const OutputJson& about) const {
    return fmt::format("{{\"displayTimeUnit\":\"ms\",\"otherData\":{},\"traceEvents\":[{}\n]}}\n",
                       json_line(about), events_);
  }

 private:
  [[nodiscard]] double in_us(Seconds time) const {
    return std::round(time.si * 1e6 / resolution_us_) * resolution_us_;
  }

  void write(const OutputJson& json) { events_ += (events_.empty() ? "\n" : ",\n") + json_line(json); }

  void describe(const char* what, int process, int thread, const OutputJson& arguments) {
    write({{"name", what}, {"ph", "M"}, {"pid", process}, {"tid", thread}, {"args", arguments}});
  }

  int process_of(const std::string& track) {
    const auto [known, added] = processes_.try_emplace(scope_ + ": " + track, last_id_ + 1);
    if (added) {
      ++last_id_;
      describe("process_name", last_id_, 0, {{"name", known->first}});
      describe("process_sort_index", last_id_, 0, {{"sort_index", last_id_}});
    }
    return known->second;
  }

  int thread_of(int process, const std::string& stream) {
    const auto [known, added] = threads_.try_emplace({process, stream}, last_id_ + 1);
    if (added) describe("thread_name", process, ++last_id_, {{"name", stream}});
    return known->second;
  }

  std::string scope_;
  double resolution_us_ = 1;
  int last_id_ = 0;
  std::map<std::string, int> processes_;
  std::map<std::pair<int, std::string>, int> threads_;
  std::string events_;
};

}  // namespace

std::string chrome_trace(const Traced& traced) {
  TraceWriter writer;
  const EventVisitor add = [&](const TrackEvent& event) { writer.add(event); };
  if (traced.step) {
    writer.begin("step", 0.125);
    visit_events(*traced.step, add);
    for (const TimeSeries& series : step_series(*traced.step)) writer.add(series);
  }
  if (traced.run) {
    writer.begin("run", 1);
    visit_events(traced.result, *traced.run, add);
    for (const TimeSeries& series : run_series(traced.result, *traced.run)) writer.add(series);
  }
  return writer.finished({{"name", traced.result.name},
                          {"seed", traced.result.seed},
                          {"left_out", joined_by(trace_caveats(traced), " ")}});
}

std::vector<std::string> trace_caveats(const Traced& traced) {
  std::vector<std::string> caveats;
  if (traced.step && !step_caveat(*traced.step).empty()) caveats.push_back(step_caveat(*traced.step));
  if (traced.step && !traced.result.phases.empty()) caveats.emplace_back("The step is the first phase's.");
  if (traced.run && traced.run->cut_short) {
    add_text(caveats, "Only the first {} events of the run are recorded; its series cover all of it.",
             with_commas(RunRecording::most_events));
  }
  if (traced.result.shared && traced.result.shared->jobs.size() > most_jobs_traced)
    add_text(caveats, "Only the first {} jobs have events; the series cover them all.",
             with_commas(most_jobs_traced));
  return caveats;
}

}  // namespace clustersim
