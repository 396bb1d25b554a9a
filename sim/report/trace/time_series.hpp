#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sim/metrics/recording.hpp"
#include "sim/simulation/result.hpp"

namespace clustersim {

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
/// What the ledger books a wait for this traffic to.
Cause cause_of_traffic(Peers peers);
/// How the recording differs from the whole step; empty if it does not.
std::string step_caveat(const StepRecording& step);

}  // namespace clustersim
