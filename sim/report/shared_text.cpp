#include <algorithm>
#include <functional>

#include "models/fields/codec.hpp"
#include "models/units/lists.hpp"
#include "models/units/readable.hpp"
#include "sim/report/page.hpp"
#include "sim/report/result_parts.hpp"
#include "sim/simulation/shared_result.hpp"

namespace clustersim {
namespace {

constexpr std::size_t most_jobs_shown = 12;

std::vector<Fact> cluster_facts(const Result& result) {
  std::vector<Fact> facts = queue_facts(result);
  append(facts, cost_facts(result.cost));
  append(facts, storage_facts(result.storage));
  return facts;
}

std::vector<TableRow> time_table(const Result& result) {
  constexpr double least_share_shown = 0.0005;
  const SharedResult& shared = *result.shared;
  const ClusterFigures& figures = shared.cluster;
  std::vector<TableRow> rows{{"Where the time goes", "Share", shared.cost ? "Cost" : ""}};
  const auto add = [&](std::string name, Seconds time, Dollars cost) {
    if (time < figures.wall_time * least_share_shown) return;
    rows.push_back({std::move(name), percent(time / figures.wall_time), shared.cost ? readable(cost) : ""});
  };
  const ClusterCost cost = shared.cost.value_or(ClusterCost{});
  const ByCause<Dollars> by_cause = result.cost.by_cause.value_or(ByCause<Dollars>{});
  auto causes = each<Cause>();
  std::ranges::stable_sort(causes, std::greater{}, [&](Cause cause) { return figures.allocated[cause].si; });
  for (std::size_t use = 0; use < node_uses; ++use) {
    add(std::string(names_of(NodeUse{})[use]), figures.breakdown[use], cost.by_use[use]);
    if (static_cast<NodeUse>(use) != NodeUse::allocated) continue;
    for (const Cause cause : causes)
      add(fmt::format("  {}", name_of(cause)), figures.allocated[cause], by_cause[cause]);
  }
  return rows;
}

}  // namespace

std::string shared_verdict(const Result& result) {
  const ClusterFigures& figures = result.shared->cluster;
  if (!result.step.fits_in_memory)
    return "A job does not fit in GPU memory; the figures below assume that it does.";
  const std::string cost = result.cost.total ? fmt::format(", for {}", readable(*result.cost.total)) : "";
  return fmt::format(
      "{} in {} at {} utilisation{}.", counted(static_cast<std::size_t>(figures.waits.jobs), "job"),
      readable(figures.wall_time), percent(figures[NodeUse::allocated] / figures.wall_time), cost);
}

std::vector<Fact> queue_facts(const Result& result) {
  const SharedResult& shared = *result.shared;
  const ClusterFigures& figures = shared.cluster;
  std::string jobs = fmt::format("{} completed", with_commas(figures.jobs_by_state.front()));
  for (const auto& [count, what] : {std::pair(figures.jobs_by_state[1], "timed out"),
                                    {figures.jobs_by_state[2], "failed"},
                                    {figures.backfills, "backfilled"},
                                    {figures.preemptions, "preempted"},
                                    {figures.requeues, "requeued"}}) {
    if (count > 0) jobs += fmt::format(", {} {}", with_commas(count), what);
  }
  const WaitFigures& waits = figures.waits;
  const std::string recorded = shared.recorded_mean_wait ? fmt::format("; the trace's mean was {}",
                                                                       readable(*shared.recorded_mean_wait))
                                                         : "";
  std::vector<Fact> facts{
      {"Useful", fmt::format("{} goodput on {} GPUs: the time that completed steps need at their best speed",
                             percent(result.run.goodput), with_commas(shared.gpus))},
      {"Jobs", jobs},
      {"Waits", fmt::format("mean {}, median {}, P95 {}, longest {}{}", readable(waits.mean),
                            readable(waits.p50), readable(waits.p95), readable(waits.longest), recorded)},
      {"Fragmentation",
       fmt::format("nodes are idle {} of the time while jobs queue; jobs span {:.2f} times as many leaf "
                   "switches as they need",
                   percent(figures.idle_while_queued / figures.wall_time), figures.leaf_spread)}};
  const Seconds idle = figures[NodeUse::idle] * shared.nodes;
  if (figures.longest_idle_window > Seconds{}) {
    const Seconds brief = figures.idle_windows[0].total + figures.idle_windows[1].total;
    facts.push_back(
        {"Idle", fmt::format("{} of idle time is in gaps under an hour; the longest gap on a node is {}",
                             percent(brief / idle), readable(figures.longest_idle_window))});
  }
  const auto paused = [](const ReportedJob& job) {
    return job.result.step.fabric.links[static_cast<std::size_t>(LinkKind::uplink)].paused_share;
  };
  if (const auto worst = std::ranges::max_element(shared.reported, {}, paused);
      worst != shared.reported.end() && paused(*worst) > 0) {
    facts.push_back(
        {"Pauses",
         fmt::format(
             "{} pauses its uplinks (PFC) for {} of the time, which affects every job that shares them",
             printable(worst->result.name), percent(paused(*worst)))});
  }
  if (figures.failures > 0) facts.push_back({"Failures", with_commas(figures.failures)});
  if (const auto& spread = result.run.wall_time_spread; spread && result.run.random) {
    facts.push_back(
        {"Forecast", fmt::format("P10 {}, P50 {}, P90 {} over {} replicas", readable(Seconds{spread->p10}),
                                 readable(Seconds{spread->p50}), readable(Seconds{spread->p90}),
                                 with_commas(result.run.replicas))});
  } else if (result.run.random) {
    facts.push_back({"Forecast", "this is one random run; --replicas gives means and percentiles"});
  }
  return facts;
}

std::vector<TableRow> wait_table(const ClusterFigures& figures) {
  std::vector<TableRow> rows{{"Nodes", "Jobs", "Mean wait", "P95", "Longest"}};
  for (std::size_t size = 0; size < job_size_classes; ++size) {
    const WaitFigures& waits = figures.waits_by_size[size];
    if (waits.jobs == 0) continue;
    const int most = 1 << size;
    rows.push_back({most <= 2 ? std::to_string(most) : fmt::format("{}-{}", most / 2 + 1, most),
                    with_commas(waits.jobs), readable(waits.mean), readable(waits.p95),
                    readable(waits.longest)});
  }
  return rows;
}

std::vector<TableRow> job_table(const SharedResult& shared, std::size_t most) {
  std::vector<TableRow> rows{{"Job", "Nodes", "Waited", "Ran", "Step", "Useful", "Cost", "Largest stall"}};
  for (std::size_t index = 0; index < std::min(shared.reported.size(), most); ++index) {
    const JobRecord& job = shared.jobs[index];
    const ReportedJob& report = shared.reported[index];
    std::string stall;
    if (const std::optional<Cause> cause = report.result.bottleneck.cause) {
      const RunResult& run = report.result.run;
      stall = fmt::format("{}, {}", in_words(*cause), percent(run.breakdown[*cause] / run.wall_time));
    }
    rows.push_back({printable(fmt::format("{:.30}", job.name)), with_commas(job.nodes), readable(job.wait),
                    readable(job.held), report.best_step ? readable(report.result.step.timing.time) : "-",
                    job.held > Seconds{} ? percent(job.useful / job.held) : "-",
                    job.cost ? readable(*job.cost) : "-",
                    job.state == JobState::completed ? stall : std::string(name_of(job.state))});
  }
  return rows;
}

std::string shared_text(const Result& result, Terminal terminal) {
  const SharedResult& shared = *result.shared;
  std::string text = terminal.bold(printable(result.name)) + "\n" +
                     verdict_lines(shared_verdict(result), result, terminal) + "\n" +
                     terminal.facts(cluster_facts(result)) + "\n" + terminal.table(time_table(result), "lrr");
  const bool many = shared.jobs.size() > std::min(shared.reported.size(), most_jobs_shown);
  if (many) text += "\n" + terminal.table(wait_table(shared.cluster), "lrrrr");
  if (!shared.reported.empty()) text += "\n" + terminal.table(job_table(shared, most_jobs_shown), "lrrrrrrl");
  return many ? text + terminal.dim("--format csv lists every job.") + "\n" : text;
}

}  // namespace clustersim
