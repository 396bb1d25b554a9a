#pragma once

#include <string>
#include <vector>

#include <catch2/catch.hpp>

#include "models/units/errors.hpp"
#include "sim/scenario/load.hpp"
#include "sim/simulation/simulate.hpp"

namespace clustersim::testing {

using Sets = std::vector<std::string>;

inline Sets operator+(Sets sets, const Sets& more) {
  sets.insert(sets.end(), more.begin(), more.end());
  return sets;
}

/// Round numbers for working by hand. Steps take 1 s. A checkpoint, every 100 steps of 1,000, takes 10 s to
/// write to `shared`, 5 s to read from it, 1 s either way on `local`, and 0.5 s to copy to host memory. A
/// failure takes 20 s to detect and 30 s to relaunch.
inline constexpr const char* round_job = R"({
  "cluster": {
    "nodes": 4,
    "node": {
      "gpu": "h100-sxm", "frontend_bandwidth": "1600 Gb/s",
      "nvme": {"capacity": "1 TB", "read_bandwidth": "25 GB/s", "write_bandwidth": "25 GB/s"},
      "host": {"pcie_bandwidth": "7.27272727272727 GB/s"}
    }
  },
  "storage": {
    "shared": {"kind": "parallel-fs", "read_bandwidth": "20 GB/s", "write_bandwidth": "10 GB/s", "latency": "0 s"},
    "local": {"kind": "local-nvme", "latency": "0 s"}
  },
  "job": {
    "model": {"step_time": "1 s", "state_size": "100 GB"},
    "target": {"steps": 1000},
    "checkpoint": {"to": "shared", "every": "100 steps", "background_slowdown": 0}
  },
  "reliability": {"detection_time": "20 s", "restart_time": "30 s"}
})";

inline Result round_result(const Sets& sets, const Options& options = {}) {
  return simulate(parse_scenario(round_job, sets, "round.json"), options);
}

inline RunResult round_run(const Sets& sets, const Options& options = {}) {
  return round_result(sets, options).run;
}

inline double booked(const RunResult& run, Cause cause) { return run.breakdown[cause].si; }

inline Approx exactly(double value) { return Approx(value).epsilon(1e-7).margin(1e-6); }

inline Sets events(const std::string& list) { return {"reliability.events=[" + list + "]"}; }

}  // namespace clustersim::testing
