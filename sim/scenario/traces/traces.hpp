#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "models/reliability/reliability_spec.hpp"
#include "models/scheduling/shared_spec.hpp"
#include "models/units/errors.hpp"
#include "sim/scenario/text/input_files.hpp"

namespace clustersim {

/// The columns of a fault trace that are no field of an event.
struct UnreadColumns {
  std::vector<std::string> names;
  std::vector<std::string> doubts;  // Of those that may stand for a field which the trace lacks.
};

/// Reads a CSV file whose columns are the fields of an event, for a job of `nodes` nodes. A time has its unit
/// in each cell ("36 h") or in its column's name (`at_h`). Throws InputError, with the lines at fault.
std::vector<FaultEvent> parse_fault_trace(const std::string& text, const std::string& file, int nodes,
                                          UnreadColumns* unread = nullptr);

/// What is wrong with one event, by the name of its field.
Problems event_problems(const FaultEvent& event, int nodes);

/// One stay of a job on its nodes, as a scheduler's log has it.
struct LoggedJob {
  std::string name;
  Seconds submit;  // On the log's own clock.
  std::optional<Seconds> wait;
  Seconds duration;
  std::optional<Seconds> time_limit;
  std::optional<double> gpus;
  std::optional<double> nodes;
  int priority = 0;
};

struct JobLog {
  std::vector<LoggedJob> jobs;
  int never_ran = 0;
};

// Each throws InputError, with the line at fault.
JobLog parse_sacct(std::string_view text, const std::string& file);
JobLog parse_swf(std::string_view text, const std::string& file, double gpus_per_processor);

struct Scenario;
/// Fills in the jobs of `scenario.shared.trace`, and warns of those that it leaves out. Throws InputError.
void read_job_trace(Scenario& scenario, const InputFiles& files = {});

}  // namespace clustersim
