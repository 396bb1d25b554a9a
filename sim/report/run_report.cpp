#include <algorithm>
#include <cmath>

#include "models/reliability/fault_model.hpp"
#include "models/units/lists.hpp"
#include "models/units/readable.hpp"
#include "sim/report/result_parts.hpp"

namespace clustersim {
namespace {

/// A mean over replicas need not be whole.
std::string count_text(double count) {
  return count >= 10 || count == std::round(count) ? with_commas(std::round(count))
                                                   : fmt::format("{:.2g}", count);
}

std::string checkpoint_text(const CheckpointSpec& spec, const RunResult& run) {
  const CheckpointFigures& checkpoint = *run.checkpoint;
  std::string text = fmt::format("{} of {} each, every {}{}; pause {}", count_text(run.checkpoints),
                                 readable(checkpoint.size), readable(*run.checkpoint_interval),
                                 spec.every.automatic() ? " (auto)" : "", readable(checkpoint.pause));
  if (checkpoint.write_time > checkpoint.pause * 1.001)
    text += ", complete after " + readable(checkpoint.write_time);
  if (spec.drain_to) text += ", drain " + readable(checkpoint.drain_time);
  text += ", restore " + readable(checkpoint.restore_time);
  if (checkpoint.best_interval && !spec.every.automatic()) {
    text += fmt::format(R"(; "auto" would pick {} and save {})", readable(*checkpoint.best_interval),
                        percent(checkpoint.best_interval_saves));
  }
  return text;
}

std::string failure_text(const RunResult& run) {
  const FaultFigures& faults = run.faults;
  std::string text = count_text(run.failures);
  if (faults.job_mtbf) text += "; the job's MTBF is " + readable(*faults.job_mtbf) + " of run time";
  std::vector<std::string> kinds;
  for (std::size_t index = 0; index < fault_kinds; ++index) {
    const auto kind = static_cast<FaultKind>(index);
    if (faults.by_kind[index] > 0 && !is_slow(kind)) {
      add_text(kinds, "{} {}", name_of(kind), count_text(faults.by_kind[index]));
    }
  }
  if (kinds.size() > 1) text += fmt::format(" ({})", fmt::join(kinds, ", "));
  if (faults.restarts_from_start > 0)
    text += "; " + count_text(faults.restarts_from_start) + " lost all progress so far";
  return text;
}

std::string spares_text(const ClusterSpec& cluster, const RunResult& run) {
  const int spares = all_spares(cluster);
  const NodesDown& down = run.faults.nodes_down;
  const double waiting = run.breakdown[Cause::waiting_for_nodes] / run.wall_time;
  if (cluster.nodes_per_domain() > 1 && cluster.spares > 0 && waiting > down.short_share) {
    return fmt::format(
        "{}, but {} are outside the racks: such a spare has no NVLink to its group, which slows every step, "
        "and that time is counted under waiting_for_nodes. Keep spares inside the racks; see `advise`",
        spares, cluster.spares);
  }
  return fmt::format(
      "{}, too few for {} of the time; {} nodes are down on average, and {} spares would cover 99% of the "
      "time",
      spares, percent(down.short_share), count_text(down.mean), down.p99);
}

template <class Q>
std::string spread_text(const Spread& spread) {
  return fmt::format("P10 {}, P50 {}, P90 {}", readable(Q{spread.p10}), readable(Q{spread.p50}),
                     readable(Q{spread.p90}));
}

void add_replicas(const Result& result, std::vector<Fact>& facts) {
  const RunResult& run = result.run;
  if (!run.random) return;
  if (!run.wall_time_spread) {
    facts.push_back({"Replicas", "this is one random run; --replicas 200 averages over 200"});
    return;
  }
  const Spread& spread = *run.wall_time_spread;
  facts.push_back(
      {"Replicas",
       fmt::format("from random events alone, {}{}; the mean of {} runs is within +/- {} (95% confidence)",
                   spread_text<Seconds>(spread),
                   result.cost.total_spread ? " for " + spread_text<Dollars>(*result.cost.total_spread) : "",
                   with_commas(run.replicas), readable(Seconds{(spread.mean_high - spread.mean_low) / 2}))});
}

std::string energy_text(const EnergyResult& energy) {
  return fmt::format("{}: {} on average and {} at full load; {} per GPU", readable(energy.total()),
                     readable(energy.mean.total()), readable(energy.peak), readable(energy.mean_gpu));
}

}  // namespace

std::vector<Fact> run_facts(const Scenario& scenario, const Result& result) {
  const RunResult& run = result.run;
  std::vector<Fact> facts;
  if (run.checkpoint) facts.push_back({"Checkpoints", checkpoint_text(*scenario.job->checkpoint, run)});
  if (run.failures > 0 || run.faults.job_mtbf) facts.push_back({"Failures", failure_text(run)});
  if (run.stops > 0) {
    facts.push_back(
        {"Stops", fmt::format("{}, of which {} crashes or loss spikes; {} in total", count_text(run.stops),
                              count_text(run.incidents), readable(run.breakdown[Cause::stopped]))});
  }
  double slow_parts = 0;
  for (std::size_t kind = 0; kind < fault_kinds; ++kind) {
    if (is_slow(static_cast<FaultKind>(kind))) slow_parts += run.faults.by_kind[kind];
  }
  if (slow_parts > 0) {
    facts.push_back({"Stragglers", fmt::format("{}, of which {} drained", count_text(slow_parts),
                                               count_text(run.faults.nodes_drained))});
  }
  if (run.faults.nodes_down.peak > 0) {
    facts.push_back({"Spares", spares_text(scenario.cluster, run)});
  }
  add_replicas(result, facts);
  facts.push_back({"Energy", energy_text(result.energy)});
  return facts;
}

std::vector<Fact> cost_facts(const CostResult& cost) {
  if (!cost.total) return {{"Cost", "unknown; give prices.gpu_hour"}};
  std::string text = readable(*cost.total);
  std::vector<std::string> items;
  for (const BillItem item : each<BillItem>()) {
    if (cost.bill[item] == Dollars{}) continue;
    std::string name(name_of(item));
    std::ranges::replace(name, '_', ' ');
    items.push_back(name + " " + readable(cost.bill[item]));
  }
  if (items.size() > 1) text += fmt::format(" ({})", fmt::join(items, ", "));
  if (cost.per_billion_tokens) {
    text += "; " + readable(*cost.per_billion_tokens) + " per billion tokens";
  } else if (cost.per_million_samples) {
    text += "; " + readable(*cost.per_million_samples) + " per million samples";
  }
  if (cost.per_useful_gpu_hour) text += ", " + readable(*cost.per_useful_gpu_hour) + " per useful GPU-hour";
  std::vector<Fact> facts{{"Cost", text}};
  if (!cost.bill.unpriced.empty()) facts.push_back({"Not priced", joined_by(cost.bill.unpriced, ", ")});
  return facts;
}

}  // namespace clustersim
