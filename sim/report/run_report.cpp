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
  std::string text = fmt::format("{} of {}, every {}{}; pause {}", count_text(run.checkpoints),
                                 readable(checkpoint.size), readable(*run.checkpoint_interval),
                                 spec.every.automatic() ? " (auto)" : "", readable(checkpoint.pause));
  if (checkpoint.write_time > checkpoint.pause * 1.001)
    text += ", complete after " + readable(checkpoint.write_time);
  if (spec.drain_to) text += ", drain " + readable(checkpoint.drain_time);
  text += ", restore " + readable(checkpoint.restore_time);
  if (checkpoint.best_interval && !spec.every.automatic()) {
    text += fmt::format(R"(; "auto" picks {} and saves {})", readable(*checkpoint.best_interval),
                        percent(checkpoint.best_interval_saves));
  }
  return text;
}

std::string failure_text(const RunResult& run) {
  const FaultFigures& faults = run.faults;
  std::string text = count_text(run.failures);
  if (faults.job_mtbf) text += ", one every " + readable(*faults.job_mtbf) + " of running";
  std::vector<std::string> kinds;
  for (std::size_t index = 0; index < fault_kinds; ++index) {
    const auto kind = static_cast<FaultKind>(index);
    if (faults.by_kind[index] > 0 && !is_slow(kind)) {
      add_text(kinds, "{} {}", name_of(kind), count_text(faults.by_kind[index]));
    }
  }
  if (kinds.size() > 1) text += fmt::format(" ({})", fmt::join(kinds, ", "));
  if (faults.restarts_from_start > 0)
    text += "; " + count_text(faults.restarts_from_start) + " lost all the work so far";
  return text;
}

std::string spares_text(int spares, const NodesDown& down) {
  return fmt::format(
      "{}, too few for {} of the time; {} nodes are down on average, and {} spares would do for 99% of it",
      spares, percent(down.short_share), count_text(down.mean), down.p99);
}

template <class Q>
std::string spread_text(const Spread& spread) {
  return fmt::format("P10 {}, P50 {}, P90 {}", readable(Q{spread.p10}), readable(Q{spread.p50}),
                     readable(Q{spread.p90}));
}

void add_forecast(const JobSpec& job, const Result& result, std::vector<Fact>& facts) {
  const RunResult& run = result.run;
  if (run.random && run.wall_time_spread) {
    const Spread& spread = *run.wall_time_spread;
    facts.push_back({"Finish", fmt::format("{}; mean of {} replicas +/- {} (95%)",
                                           spread_text<Seconds>(spread), with_commas(run.replicas),
                                           readable(Seconds{(spread.mean_high - spread.mean_low) / 2}))});
    if (result.cost.total_spread)
      facts.push_back({"Cost range", spread_text<Dollars>(*result.cost.total_spread)});
  } else if (run.random) {
    facts.push_back({"Finish", "this is one random draw; --replicas 200 gives a forecast"});
  }
  if (run.lead_time > Seconds{}) {
    facts.push_back({"Lead time", fmt::format("{}, so it ends {} after the order", readable(run.lead_time),
                                              readable(run.finish()))});
  }
  if (!job.deadline) return;
  facts.push_back(
      {"Deadline", readable(*job.deadline) + ": " +
                       (run.random && run.deadline_probability
                            ? fmt::format("{} chance, {} asked for", percent(*run.deadline_probability),
                                          percent(job.confidence))
                            : std::string(*run.meets_deadline ? "met" : "missed"))});
}

std::string window_text(const WindowChoice& window) {
  std::string text =
      fmt::format("{}, enough in {} of runs", readable(window.length), percent(window.fits_probability));
  if (!window.too_short || !window.too_long) return text;
  return text + fmt::format("; on average {} unused and {} extra for the extension",
                            readable(*window.too_long), readable(*window.too_short));
}

/// Only where a commitment is in question, and the run may take more or less time.
void add_windows(const PricesSpec& prices, const Windows& windows, std::vector<Fact>& facts) {
  if (!prices.minimum_term && !windows.cheapest) return;
  if (windows.reserved) facts.push_back({"Reserved", window_text(*windows.reserved)});
  facts.push_back({"Safe window", window_text(windows.at_confidence)});
  if (windows.cheapest) facts.push_back({"Cheapest", window_text(*windows.cheapest)});
}

std::string energy_text(const EnergyResult& energy) {
  return fmt::format("{}: {} on average and {} at full load; {} a GPU", readable(energy.total()),
                     readable(energy.mean.total()), readable(energy.peak), readable(energy.mean_gpu));
}

}  // namespace

std::vector<Fact> run_facts(const Scenario& scenario, const Result& result) {
  const RunResult& run = result.run;
  std::vector<Fact> facts;
  if (run.checkpoint) facts.push_back({"Checkpoints", checkpoint_text(*scenario.job->checkpoint, run)});
  if (run.failures > 0 || run.faults.job_mtbf) facts.push_back({"Failures", failure_text(run)});
  double slow_parts = 0;
  for (std::size_t kind = 0; kind < fault_kinds; ++kind) {
    if (is_slow(static_cast<FaultKind>(kind))) slow_parts += run.faults.by_kind[kind];
  }
  if (slow_parts > 0) {
    facts.push_back({"Stragglers", fmt::format("{}, of which {} drained", count_text(slow_parts),
                                               count_text(run.faults.nodes_drained))});
  }
  if (run.faults.nodes_down.peak > 0) {
    facts.push_back({"Spares", spares_text(all_spares(scenario.cluster), run.faults.nodes_down)});
  }
  add_forecast(*scenario.job, result, facts);
  if (const std::optional<Windows>& windows = result.cost.windows; windows && scenario.prices) {
    if (run.random) add_windows(*scenario.prices, *windows, facts);
    if (windows->break_even_use) {
      facts.push_back({"Break-even", fmt::format("a term beats paying on demand once {} of it is used",
                                                 percent(*windows->break_even_use))});
    }
  }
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
    text += "; " + readable(*cost.per_billion_tokens) + " a billion tokens";
  } else if (cost.per_million_samples) {
    text += "; " + readable(*cost.per_million_samples) + " a million samples";
  }
  if (cost.per_useful_gpu_hour) text += ", " + readable(*cost.per_useful_gpu_hour) + " a useful GPU-hour";
  std::vector<Fact> facts{{"Cost", text}};
  if (!cost.bill.unpriced.empty()) facts.push_back({"Not priced", joined_by(cost.bill.unpriced, ", ")});
  return facts;
}

}  // namespace clustersim
