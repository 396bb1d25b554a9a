#pragma once

#include <array>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "sim/metrics/recording.hpp"
#include "sim/simulation/result.hpp"

namespace clustersim {

/// A span on a track, for the trace and the tables. Those of one stream never overlap.
struct TrackEvent {
  std::string track;
  std::string stream;
  std::string name;
  Seconds start;
  Seconds end;        // The start, for an instant.
  std::string cause;  // The ledger's key, where there is one.
  std::optional<double> gpus;
  std::optional<double> micro_batch;
  std::optional<double> chunk;
  std::optional<double> bytes;
  std::optional<double> slowdown_s;
  std::optional<double> imbalance_s;
  std::optional<double> steps_kept;
  std::optional<double> cycles;
  std::optional<double> node;
};

struct EventNumber {
  const char* name;
  std::optional<double> TrackEvent::* member;
};
inline constexpr std::array<EventNumber, 9> event_numbers{{{"gpus", &TrackEvent::gpus},
                                                           {"micro_batch", &TrackEvent::micro_batch},
                                                           {"chunk", &TrackEvent::chunk},
                                                           {"bytes", &TrackEvent::bytes},
                                                           {"slowdown_s", &TrackEvent::slowdown_s},
                                                           {"imbalance_s", &TrackEvent::imbalance_s},
                                                           {"steps_kept", &TrackEvent::steps_kept},
                                                           {"cycles", &TrackEvent::cycles},
                                                           {"node", &TrackEvent::node}}};

struct SharedResult;
inline constexpr std::size_t most_jobs_traced = 2000;

struct JobPhase {
  Seconds start;
  Seconds end;
  bool queued = false;  // Otherwise it holds nodes.
};
/// End to end, from its submission. A requeue shows only in a job that the result reports in full.
std::vector<JobPhase> phases_of(const SharedResult& shared, std::size_t job);

using EventVisitor = std::function<void(const TrackEvent&)>;
void visit_events(const StepRecording& step, const EventVisitor& visit);
void visit_events(const Result& result, const RunRecording& run, const EventVisitor& visit);

struct SeriesValue {
  Seconds start;
  Seconds end;
  std::optional<double> value;  // None where it means nothing, like the step time while no step runs.
};

enum class SeriesOwner { job, rank, links, tier };

/// One figure over time, for the charts, the trace's counters and the tables.
struct TimeSeries {
  SeriesOwner owner = SeriesOwner::job;
  std::string name;       // With its unit, as in a result.
  std::string subject;    // The rank class, links, tier or cause.
  bool is_total = false;  // Each value is the count at its end. Otherwise it is the mean over its stretch.
  std::vector<SeriesValue> values;
};

std::vector<TimeSeries> step_series(const StepRecording& step);
std::vector<TimeSeries> run_series(const Result& result, const RunRecording& run);

std::string name_of_track(const RankTrack& track);
/// How the recording differs from the whole step; empty if it does not.
std::string step_caveat(const StepRecording& step);

/// The parts of a recording to write. Either may be null.
struct Traced {
  const Result& result;
  const StepRecording* step = nullptr;
  const RunRecording* run = nullptr;
};

enum class RowFormat { csv, json_lines };

/// In Chrome's Trace Event Format, which Perfetto reads.
std::string chrome_trace(const Traced& traced);
std::string events_table(const Traced& traced, RowFormat format);
std::string series_table(const Traced& traced, RowFormat format);
/// What the bounds on a recording's size left out of these.
std::vector<std::string> trace_caveats(const Traced& traced);

}  // namespace clustersim
