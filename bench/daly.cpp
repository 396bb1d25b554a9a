// Checks whole runs against Daly's expression, and "auto" against a sweep.

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

#include <fmt/format.h>

#include "sim/scenario/load.hpp"
#include "sim/simulation/simulate.hpp"

namespace clustersim {
namespace {

/// In seconds, as in Daly's paper.
struct Case {
  double mtbf;
  double checkpoint;
  double restart;
};

RunResult run_case(const Case& job, double work, const std::string& every, int replicas) {
  const std::string text = fmt::format(
      R"({{"cluster": {{"nodes": 1, "node": "dgx-h100"}},
           "storage": {{"disk": {{"kind": "nas", "latency": "0 s", "read_bandwidth": "1 GB/s", "write_bandwidth": "{} GB/s"}}}},
           "job": {{"model": {{"step_time": "1 s", "state_size": "1 GB"}}, "target": {{"steps": {}}},
                   "checkpoint": {{"to": "disk", "every": "{}"}}}},
           "reliability": {{"node_mtbf": "{} s", "detection_time": "120 s", "restart_time": "{} s"}}}})",
      1 / job.checkpoint, work, every, job.mtbf, job.restart - 1);
  return simulate(parse_scenario(text), {.replicas = replicas}).run;
}

void check_against_daly() {
  constexpr double interval = 1200;
  fmt::print(
      "Mean wall time against Daly's; \"auto\" against the best of 13 intervals, a quarter to four times "
      "its own\n");
  fmt::print("{:>8}{:>12}{:>9}{:>9}{:>9}\n", "MTBF s", "checkpoint", "restart", "Daly", "auto");
  for (const double mtbf : {1200.0, 3600.0, 10800.0, 86400.0}) {
    for (const auto& [checkpoint, restart] :
         {std::pair(10.0, 60.0), {10.0, 600.0}, {300.0, 60.0}, {300.0, 600.0}}) {
      const Case job{mtbf, checkpoint, restart};
      const double work = 200 * mtbf;
      const double daly = work / interval * (mtbf + 120) * std::exp(restart / mtbf) *
                          std::expm1((interval + checkpoint) / mtbf);
      const double simulated = run_case(job, work, fmt::format("{} s", interval), 400).wall_time.si;
      const RunResult automatic = run_case(job, work, "auto", 40);
      Seconds best = automatic.wall_time;
      for (int third = -6; third <= 6; ++third) {
        const double every = automatic.checkpoint_interval->si * std::exp2(third / 3.0);
        best = std::min(best, run_case(job, work, fmt::format("{} s", every), 40).wall_time);
      }
      fmt::print("{:>8}{:>12}{:>9}{:>+8.2f}%{:>+8.2f}%\n", mtbf, checkpoint, restart,
                 100 * (simulated / daly - 1), 100 * (automatic.wall_time / best - 1));
    }
  }
}

}  // namespace
}  // namespace clustersim

int main() { clustersim::check_against_daly(); }
