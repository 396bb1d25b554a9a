#include "sim/metrics/cluster_figures.hpp"

#include <algorithm>
#include <bit>
#include <vector>

#include "models/units/lists.hpp"
#include "sim/metrics/spread.hpp"

namespace clustersim {
namespace {

WaitFigures wait_figures(const std::vector<double>& waits_s) {
  if (waits_s.empty()) return {};
  const auto jobs = static_cast<double>(waits_s.size());
  const Spread spread = spread_of(waits_s, 0.95);
  return {.jobs = jobs,
          .mean = {summed(waits_s) / jobs},
          .p50 = {spread.p50},
          .p95 = {spread.at_confidence},
          .longest = {std::ranges::max(waits_s)}};
}

}  // namespace

Breakdown time_drawing_power(const JobTally& job) {
  Breakdown time = job.run.breakdown;
  const Seconds lost = time[Cause::lost_work];
  time[Cause::queued] = time[Cause::lost_work] = {};
  if (job.first_step) {
    time.add(job.first_step->timing.breakdown, lost / job.first_step->timing.time);
  } else {
    time[Cause::compute] += lost;
  }
  return time;
}

ClusterFigures cluster_figures(const NodeTally& tally, std::span<const JobTally> jobs, int nodes) {
  ClusterFigures figures{.idle_while_queued = tally.idle_while_queued / nodes,
                         .idle_windows = tally.idle_windows,
                         .longest_idle_window = tally.longest_idle_window};
  for (std::size_t use = 0; use < node_uses; ++use) figures.breakdown[use] = tally.by_use[use] / nodes;
  std::vector<double> waits_s;
  std::array<std::vector<double>, job_size_classes> by_size;
  Seconds spread_time;
  for (const JobTally& job : jobs) {
    const double share = static_cast<double>(job.submission.nodes) / nodes;
    figures.allocated.add(job.run.breakdown, share);
    figures.drawing.add(time_drawing_power(job), share);
    figures.useful += job.useful * share;
    spread_time += job.spread_time * share;
    ++figures.jobs_by_state[static_cast<std::size_t>(job.state)];
    if (job.wait() > milliseconds(1)) ++figures.jobs_that_waited;
    figures.preemptions += job.preemptions;
    figures.requeues += job.starts - 1;
    figures.backfills += job.backfills;
    waits_s.push_back(job.wait().si);
    by_size[std::bit_width(static_cast<unsigned>(job.submission.nodes - 1))].push_back(job.wait().si);
  }
  figures.allocated[Cause::queued] = {};
  figures.leaf_spread = spread_time / figures[NodeUse::allocated];
  figures.waits = wait_figures(waits_s);
  std::ranges::transform(by_size, figures.waits_by_size.begin(), wait_figures);
  return figures;
}

}  // namespace clustersim
