#pragma once

#include <cmath>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "sim/simulation/shared_result.hpp"
#include "tests/run/run_support.hpp"

namespace clustersim::testing {

/// The cluster, storage and restart times of `round_job`, with these jobs in place of its own.
inline Result shared_result(int nodes, const std::string& jobs, const Sets& sets = {},
                            const Options& options = {}) {
  return round_result(Sets{"job=null", fmt::format("cluster.nodes={}", nodes), "jobs=[" + jobs + "]"} + sets,
                      options);
}

/// A job with no model. Times are in seconds.
inline std::string fixed(const std::string& name, int nodes, double submit, double duration,
                         const std::string& more = "") {
  return fmt::format(R"({{"name": "{}", "nodes": {}, "submit": "{} s", "duration": "{} s"{}{}}})", name,
                     nodes, submit, duration, more.empty() ? "" : ", ", more);
}

/// The job of `round_job`.
inline std::string trainer(const std::string& name, int nodes, const std::string& more = "") {
  return fmt::format(R"({{"name": "{}", "nodes": {}, "model": {{"step_time": "1 s", "state_size": "100 GB"}},
      "target": {{"steps": 1000}}, "checkpoint": {{"to": "shared", "every": "100 steps", "background_slowdown": 0}}{}{}}})",
                     name, nodes, more.empty() ? "" : ", ", more);
}

inline std::string list_of(const std::vector<std::string>& jobs) {
  return fmt::format("{}", fmt::join(jobs, ", "));
}

/// In whole milliseconds, as seconds.
inline std::vector<double> times_of(const Result& result, Seconds JobRecord::* time) {
  std::vector<double> times;
  for (const JobRecord& job : result.shared->jobs) times.push_back(std::round((job.*time).si * 1e3) / 1e3);
  return times;
}
inline std::vector<double> starts_of(const Result& result) { return times_of(result, &JobRecord::start); }
inline std::vector<double> ends_of(const Result& result) { return times_of(result, &JobRecord::end); }

inline const RunResult& run_of(const Result& result, std::size_t job) {
  return result.shared->reported.at(job).result.run;
}

using Times = std::vector<double>;

}  // namespace clustersim::testing
