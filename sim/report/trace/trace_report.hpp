#pragma once

#include <string>
#include <vector>

#include "sim/metrics/recording.hpp"
#include "sim/simulation/result.hpp"

namespace clustersim {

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
