#include <algorithm>
#include <cmath>

#include "models/units/lists.hpp"
#include "models/units/readable.hpp"
#include "sim/scenario/scenario.hpp"
#include "sim/scenario/text/text_scan.hpp"
#include "sim/scenario/traces/traces.hpp"

namespace clustersim {
namespace {

/// An SWF log opens with a comment or with a row of numbers.
JobTraceFormat trace_format_of(std::string_view text) {
  const std::string_view start = trimmed(text.substr(0, 4096));
  const std::string_view line = start.substr(0, start.find_first_of("\r\n"));
  const bool numbers = line.find_first_not_of("0123456789.,-+eE \t") == std::string_view::npos &&
                       line.find_first_not_of(", ") != line.npos;
  return line.starts_with(';') || numbers ? JobTraceFormat::swf : JobTraceFormat::sacct;
}

JobLog read_log(JobTraceSpec& trace, const std::string& file, const InputFiles& files) {
  const std::string text = files.read(trace.file.path);
  if (trimmed(text).empty()) refuse_file(file, "is empty; give the output of sacct, or an SWF log");
  if (!trace.format) trace.format = trace_format_of(text);
  if (trace.format == JobTraceFormat::sacct) return parse_sacct(text, file);
  if (!trace.gpus_per_processor) {
    throw InputError("trace.gpus_per_processor",
                     "is missing; an SWF log counts processors, so give the number of GPUs per processor");
  }
  return parse_swf(text, file, *trace.gpus_per_processor);
}

/// Sets each job's nodes from its GPUs, and drops the jobs that have no place on the cluster.
void fit_to_cluster(std::vector<LoggedJob>& jobs, const ClusterSpec& cluster,
                    std::vector<std::string>& warnings) {
  if (std::ranges::any_of(jobs, [](const LoggedJob& job) { return job.gpus.has_value(); })) {
    const std::size_t without = std::erase_if(jobs, [](const LoggedJob& job) { return !(job.gpus > 0.0); });
    if (without > 0) add_text(warnings, "trace: jobs with no GPUs are left out: {}.", without);
  }
  double used = 0;  // All three in GPU-seconds.
  double held = 0;
  double too_large = 0;
  for (LoggedJob& job : jobs) {
    if (job.gpus) job.nodes = std::max(1.0, std::ceil(*job.gpus / cluster.node.gpus - 1e-9));
    const double gpus = *job.nodes * cluster.node.gpus;
    used += job.gpus.value_or(gpus) * job.duration.si;
    held += gpus * job.duration.si;
    if (*job.nodes > cluster.nodes) too_large += gpus * job.duration.si;
  }
  if (held > used * (1 + 1e-9)) {
    add_text(warnings, "trace: jobs are rounded up to whole nodes, which adds {} to the log's GPU time.",
             percent(held / used - 1));
  }
  const std::size_t dropped =
      std::erase_if(jobs, [&](const LoggedJob& job) { return *job.nodes > cluster.nodes; });
  if (dropped == 0) return;
  add_text(warnings,
           "trace: jobs that need more than the {} nodes are left out: {}, with {} of the GPU time.",
           cluster.nodes, dropped, percent(too_large / held));
}

}  // namespace

void read_job_trace(Scenario& scenario, const InputFiles& files) {
  SharedSpec& shared = scenario.shared;
  const std::string file = shown_path(shared.trace->file.path);
  JobLog log = read_log(*shared.trace, file, files);
  if (log.jobs.empty()) refuse_file(file, "holds no job that ran; export a window in which some did");
  if (log.never_ran > 0) {
    add_text(scenario.assumptions, "trace: jobs that never ran are left out: {}.", log.never_ran);
  }
  fit_to_cluster(log.jobs, scenario.cluster, scenario.warnings);
  if (log.jobs.empty()) refuse_file(file, "holds no job that has GPUs and fits; raise cluster.nodes");

  std::ranges::stable_sort(log.jobs, {}, &LoggedJob::submit);
  Seconds waited;
  double waits = 0;
  for (LoggedJob& job : log.jobs) {
    const Seconds submit = (job.submit - log.jobs.front().submit) / shared.trace->load;
    if (submit + job.duration > longest_run) {
      refuse_file(file, "job {:.80} ends {} after the first is submitted, which exceeds the limit of {}",
                  job.name, readable(submit + job.duration), readable(longest_run));
    }
    // A job that hit its limit took a little longer to be killed.
    if (job.time_limit) job.time_limit = std::min(std::max(*job.time_limit, job.duration), longest_run);
    shared.traced.push_back({.name = std::move(job.name),
                             .submit = submit,
                             .nodes = static_cast<int>(*job.nodes),
                             .priority = job.priority,
                             .time_limit = job.time_limit,
                             .duration = std::max(job.duration, milliseconds(1))});
    waited += job.wait.value_or(Seconds{});
    waits += job.wait ? 1 : 0;
  }
  if (waits > 0) shared.recorded_mean_wait = waited / waits;
}

}  // namespace clustersim
