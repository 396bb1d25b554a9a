#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "models/scheduling/shared_spec.hpp"
#include "sim/scenario/text/input_files.hpp"

namespace clustersim {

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
