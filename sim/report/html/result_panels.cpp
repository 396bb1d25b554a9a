#include <algorithm>

#include "models/cost/bill.hpp"
#include "models/fields/codec.hpp"
#include "models/units/lists.hpp"
#include "models/units/readable.hpp"
#include "sim/report/html/panels.hpp"

namespace clustersim {
namespace {

constexpr double least_share_shown = 0.0005;

/// Writes the tiles, with each figure marked by its path in the command's JSON.
struct Tiles {
  const Headline& result;
  const std::string& prefix;
  const std::optional<PricesSpec>& prices;

  [[nodiscard]] Html figure(const std::string& path, double value, ChartUnit unit) const {
    return tag(fmt::format(R"(span data-path="{}")", Html(prefix + path).markup()), in_unit(unit, value));
  }
  [[nodiscard]] Html time(const char* path, Seconds value) const {
    return figure(path, value.si, ChartUnit::seconds);
  }
  [[nodiscard]] Html money(const char* path, Dollars value) const {
    return figure(path, value.si, ChartUnit::dollars);
  }
  [[nodiscard]] Html share(const char* path, double value) const {
    return figure(path, value, ChartUnit::share);
  }
  [[nodiscard]] Html count(const char* path, double value) const {
    return figure(path, value, ChartUnit::count);
  }

  /// The step time's error band, applied in full to a figure that grows or shrinks with the step time.
  [[nodiscard]] Html model_error(double value, ChartUnit unit, bool shrinks) const {
    const double band = result.error_band;
    if (band == 0) return {};
    const double shortest = std::max(0.01, 1 - band);
    const std::string range =
        fmt::format("{} to {}", in_unit(unit, shrinks ? value / (1 + band) : value * shortest),
                    in_unit(unit, shrinks ? value / shortest : value * (1 + band)));
    return joined({fmt::format("Model error ±{:.0f}%: ", 100 * band), tag("span class=range", range)});
  }

  /// The spread that random failures cause.
  [[nodiscard]] Html luck(const std::string& path, const std::optional<Spread>& spread,
                          ChartUnit unit) const {
    if (!spread) return "From one simulated run";
    if (spread->p10 == spread->p90) return {};
    return joined({"P10 to P90: ", figure(path + ".p10", spread->p10, unit), " to ",
                   figure(path + ".p90", spread->p90, unit)});
  }
  [[nodiscard]] Html wall_time_luck() const {
    return luck("run.percentiles.wall_time_s", result.wall_time_spread, ChartUnit::seconds);
  }

  /// The forecast's median, with its range and the simulated figure under it.
  [[nodiscard]] Html forecast_tile(const char* label, const std::string& path, const Spread& likely,
                                   ChartUnit unit, const Html& simulated, std::vector<Html> lines) const {
    const Html range = luck(path, likely, unit);
    lines.insert(lines.begin(), {range, joined({"As simulated: ", simulated})});
    return tile(label, figure(path + ".p50", likely.p50, unit), lines);
  }

  [[nodiscard]] Html cost_tile(bool leads_with_forecast) const {
    const CostResult& cost = result.money;
    if (!cost.total) return tile("Cost", "Unknown", {"Set prices.gpu_hour to get a cost"});
    std::vector<Html> lines;
    const bool forecast = leads_with_forecast && result.forecast.uncertain();
    if (cost.bill[BillItem::unused_commitment] > Dollars{}) {
      lines.push_back(
          joined({"The run uses ", money("cost.consumed", *cost.consumed), " of this commitment"}));
    }
    if (!forecast) lines.push_back(luck("cost.percentiles.total", cost.total_spread, ChartUnit::dollars));
    if (cost.per_billion_tokens) {
      lines.push_back(
          joined({money("cost.per_billion_tokens", *cost.per_billion_tokens), " per billion tokens"}));
    } else if (cost.per_million_samples) {
      lines.push_back(
          joined({money("cost.per_million_samples", *cost.per_million_samples), " per million samples"}));
    }
    if (prices && prices->gpu_hour && prices->uncommitted_nodes() == 0)
      lines.emplace_back(fmt::format("At {} per GPU-hour", readable(*prices->gpu_hour)));
    if (!result.unpriced.empty())
      lines.emplace_back(fmt::format("Excludes {}", counted(result.unpriced.size(), "unpriced item")));
    const Html total = money("cost.total", *cost.total);
    if (!forecast) return tile("Cost", total, lines);
    return forecast_tile("Likely cost", "forecast.cost", *result.forecast.cost, ChartUnit::dollars, total,
                         lines);
  }

  [[nodiscard]] Html of_cluster(const ClusterHeadline& cluster) const {
    const Seconds allocated = cluster.by_use[static_cast<std::size_t>(NodeUse::allocated)];
    return joined(
        {tile("Time for all jobs", time("run.wall_time_s", result.wall_time),
              {wall_time_luck(), joined({count("cluster.jobs.completed", cluster.completed), " of ",
                                         count("cluster.jobs.submitted", cluster.waits.jobs), " complete"})}),
         cost_tile(false),
         tile("Nodes allocated", share("cluster.utilization", allocated / result.wall_time),
              {joined({share("run.goodput", result.goodput), " goodput"})}),
         tile("Mean wait", time("cluster.wait_s.mean", cluster.waits.mean),
              {joined({"Median ", time("cluster.wait_s.p50", cluster.waits.p50), ", P95 ",
                       time("cluster.wait_s.p95", cluster.waits.p95)})})});
  }

  [[nodiscard]] Html time_tile(const JobSpec& job) const {
    const bool tokens = result.tokens.has_value();
    const double amount = result.tokens.value_or(result.samples);
    const Html work = count(tokens ? "run.tokens" : "run.samples", amount);
    const Html wall_time = time("run.wall_time_s", result.wall_time);
    const Html for_work = joined({"for ", work, tokens ? " tokens" : " samples"});
    if (result.forecast.uncertain()) {
      return forecast_tile("Likely time to finish", "forecast.wall_time_s", result.forecast.wall_time,
                           ChartUnit::seconds, wall_time, {for_work});
    }
    if (job.target.duration) {
      return tile(tokens ? "Tokens trained" : "Samples trained", work,
                  {model_error(amount, ChartUnit::count, true), joined({"in ", wall_time})});
    }
    return tile("Time to finish", wall_time,
                {model_error(result.wall_time.si, ChartUnit::seconds, false), wall_time_luck(), for_work});
  }

  [[nodiscard]] Html efficiency_tile(const JobSpec& job) const {
    const Html goodput = joined({share("run.goodput", result.goodput), " goodput"});
    if (!result.mfu)
      return tile("GPU utilization", share("run.gpu_utilization", result.gpu_utilization), {goodput});
    return tile(
        "MFU over the run", share("run.mfu", *result.mfu),
        {model_error(*result.mfu, ChartUnit::share, true),
         fmt::format("Dense {}, {} attention", name_of(job.precision), job.model.vision ? "full" : "causal"),
         goodput});
  }

  [[nodiscard]] Html step_tile(const JobSpec& job) const {
    return tile(
        job.phases.empty() ? "Healthy step time" : "Step time, first phase",
        time("step.time_s", result.step_time),
        {job.model.emulated() ? "An input, not a prediction"
                              : model_error(result.step_time.si, ChartUnit::seconds, false),
         result.tokens_per_s ? joined({count("step.tokens_per_s", *result.tokens_per_s), " tokens/s"})
                             : joined({count("step.samples_per_s", result.samples_per_s), " samples/s"})});
  }
};

/// A share of the wall time, and its price.
struct Portion {
  std::string label;
  std::string colour;
  double share = 0;
  std::optional<double> dollars;
};

Portion portion_of(const Headline& result, Cause cause) {
  const Breakdown& ledger = result.cluster ? result.cluster->allocated : result.breakdown;
  const auto& dollars = result.money.by_cause;
  return {cause_label(cause), cause_colour(cause), ledger[cause] / result.wall_time,
          dollars ? std::optional((*dollars)[cause].si) : std::nullopt};
}

/// The largest first, and then together those too small to see.
std::vector<Portion> losses_of(const Headline& result) {
  std::vector<Portion> losses;
  Portion rest{"Other causes", "faint"};
  const auto add = [&](const Portion& loss) {
    if (loss.share >= least_share_shown) return losses.push_back(loss);
    rest.share += loss.share;
    if (loss.dollars) rest.dollars = rest.dollars.value_or(0) + *loss.dollars;
  };
  for (const Cause cause : each<Cause>()) {
    if (cause != Cause::compute && cause != Cause::generation) add(portion_of(result, cause));
  }
  for (const auto& [use, label] : {std::pair(NodeUse::idle, "Idle nodes"),
                                   {NodeUse::spare, "Spare nodes"},
                                   {NodeUse::repair, "Nodes in repair"}}) {
    if (!result.cluster) break;
    const auto index = static_cast<std::size_t>(use);
    const auto& cost = result.cluster->cost;
    add({label, "series7", result.cluster->by_use[index] / result.wall_time,
         cost ? std::optional(cost->by_use[index].si) : std::nullopt});
  }
  std::ranges::stable_sort(losses, std::greater{}, &Portion::share);
  if (rest.share >= least_share_shown) losses.push_back(rest);
  return losses;
}

}  // namespace

Html tile(const Html& label, const Html& value, const std::vector<Html>& lines) {
  Html content = joined({tag("p class=label", label), tag("p class=value", value)});
  for (const Html& line : lines) content += tag("p", line);
  return tag("div class=tile", content);
}

Html headline_tiles(const Scenario& scenario, const Headline& result, const std::string& prefix) {
  const Tiles tiles{result, prefix, scenario.prices};
  if (result.cluster) return tag("div class=tiles", tiles.of_cluster(*result.cluster));
  const JobSpec& job = *scenario.job;
  return tag("div class=tiles", joined({tiles.time_tile(job), tiles.cost_tile(true),
                                        tiles.efficiency_tile(job), tiles.step_tile(job)}));
}

Html waterfall_panel(const Headline& result) {
  const Seconds wall_time = result.wall_time;
  if (wall_time == Seconds{}) return {};
  const auto mfu = result.mfu;
  const Portion training = portion_of(result, Cause::compute);
  const Portion generating = portion_of(result, Cause::generation);
  const double compute = training.share + generating.share;
  const auto of_compute = [&](const char* label, const char* colour, double share) {
    const auto dollars =
        training.dollars ? std::optional(*training.dollars + *generating.dollars) : std::nullopt;
    return Portion{label, colour, share,
                   dollars && compute > 0 ? std::optional(*dollars * share / compute) : dollars};
  };
  std::vector<Portion> losses = losses_of(result);
  if (mfu) losses.push_back(of_compute("Kernels below peak", "backward", compute - *mfu));

  BarChart chart{{mfu ? "Share of peak FLOPs" : "Share of the GPUs' time", ChartUnit::share}};
  const auto add = [&](const Portion& portion, double from, bool strong) {
    chart.rows.push_back(
        {portion.label,
         percent(portion.share) + (portion.dollars ? " · " + readable(Dollars{*portion.dollars}) : ""),
         {{from, from + portion.share, portion.colour}},
         strong,
         readable(wall_time * portion.share) + " of the run"});
  };
  // A shared cluster's storage belongs to no GPU.
  std::optional<double> whole = si_of(result.money.consumed);
  if (whole && result.cluster && result.cluster->cost) *whole -= result.cluster->cost->storage.si;
  add({mfu ? "Peak FLOPs" : "Total GPU time", "faint", 1, whole}, 0, true);
  double left = 1;
  for (const Portion& loss : losses) add(loss, left -= loss.share, false);
  add(of_compute(mfu ? "Delivered MFU" : "Compute", "compute", mfu.value_or(compute)), 0, true);
  return panel("Where the time and the money go",
               "Each second of GPU time is assigned to one cause. Communication counts only while the GPUs "
               "wait for it.",
               chart_html(chart));
}

Html bill_panel(const Headline& result, const std::vector<Fact>& facts) {
  BarChart chart{{"Cost", ChartUnit::dollars}};
  if (const auto total = si_of(result.money.total)) {
    for (const BillItem item : each<BillItem>()) {
      const double dollars = result.money.bill[item].si;
      if (dollars == 0) continue;
      chart.rows.push_back({key_label(name_of(item)),
                            readable(Dollars{dollars}),
                            {{0, dollars, "series0"}},
                            false,
                            percent(dollars / *total) + " of the bill"});
    }
    std::ranges::stable_sort(chart.rows, std::greater{}, [](const BarRow& row) { return row.bars[0].to; });
    chart.rows.push_back({"Total", readable(Dollars{*total}), {{0, *total, "faint"}}, true});
  }
  return panel("The bill", {}, joined({chart_html(chart), html_facts(facts)}));
}

Html assumptions_panel(const Headline& result) {
  return panel("Assumptions", "The defaults and guesses that this result depends on.",
               html_list(result.assumptions));
}

}  // namespace clustersim
