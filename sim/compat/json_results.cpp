
#include <fmt/format.h>

#include "models/fields/codec.hpp"
#include "sim/compat/shown_result.hpp"
#include "sim/study/runner/trial_line.hpp"

namespace clustersim {

namespace {

/// Reads a Headline's figures from a result's JSON, which is all that released programs hand over.
struct ResultReader {
  const Figures& figures;

  [[nodiscard]] double number(const std::string& path) const { return figures.number(path).value_or(0); }

  template <class Q>
  [[nodiscard]] std::optional<Q> quantity(const std::string& path) const {
    return figures.number(path) ? std::optional(Q{number(path)}) : std::nullopt;
  }

  template <class Key>
  void by_key(const char* path, auto& amounts) const {
    for (std::size_t index = 0; index < amounts.size(); ++index)
      amounts[index].si = number(fmt::format("{}.{}", path, names_of(Key{})[index]));
  }

  [[nodiscard]] std::optional<Spread> spread(const char* section, const char* key) const {
    const std::string at = fmt::format("{}.percentiles.{}.", section, key);
    const std::string mean = fmt::format("{}.mean_95_interval.{}.", section, key);
    if (!figures.number(at + "p10")) return std::nullopt;
    return Spread{number(at + "p10"),           number(at + "p50"),   number(at + "p90"),
                  number(at + "at_confidence"), number(mean + "low"), number(mean + "high")};
  }

  [[nodiscard]] CostResult cost() const {
    const auto dollars = [&](const std::string& key) { return quantity<Dollars>("cost." + key); };
    CostResult cost{
        .bill = {.priced = dollars("total").has_value(), .unpriced = figures.texts("cost.unpriced")},
        .total = dollars("total"),
        .consumed = dollars("consumed"),
        .per_step = dollars("per_step"),
        .per_billion_tokens = dollars("per_billion_tokens"),
        .per_million_samples = dollars("per_million_samples"),
        .per_useful_gpu_hour = dollars("per_useful_gpu_hour"),
        .total_spread = spread("cost", "total")};
    by_key<BillItem>("cost.breakdown", cost.bill.items);
    if (cost.total) by_key<Cause>("cost.by_cause", cost.by_cause.emplace().amounts);
    return cost;
  }

  /// What pages show of it.
  [[nodiscard]] Forecast forecast() const {
    const auto range = [&](const std::string& at) {
      return Spread{number(at + "p10"), number(at + "p50"), number(at + "p90"), number(at + "at_confidence")};
    };
    return {
        .wall_time = range("forecast.wall_time_s."),
        .cost = figures.number("forecast.cost.p50") ? std::optional(range("forecast.cost.")) : std::nullopt,
        .deadline_probability = figures.number("forecast.deadline_probability")};
  }

  [[nodiscard]] std::optional<ClusterHeadline> cluster() const {
    if (!figures.number("cluster.utilization")) return std::nullopt;
    ClusterHeadline cluster{.completed = number("cluster.jobs.completed"),
                            .waits = {number("cluster.jobs.submitted"),
                                      {number("cluster.wait_s.mean")},
                                      {number("cluster.wait_s.p50")},
                                      {number("cluster.wait_s.p95")}}};
    by_key<NodeUse>("cluster.breakdown_s", cluster.by_use);
    by_key<Cause>("cluster.allocated_s", cluster.allocated.amounts);
    if (!figures.number("cluster.cost.storage")) return cluster;
    cluster.cost = {.storage = {number("cluster.cost.storage")},
                    .unused_commitment = {number("cluster.cost.unused_commitment")}};
    by_key<NodeUse>("cluster.cost", cluster.cost->by_use);
    return cluster;
  }

  [[nodiscard]] Headline headline() const {
    Result result{.assumptions = figures.texts("assumptions"),
                  .warnings = figures.texts("warnings"),
                  .step = {.timing = {{number("step.time_s")}},
                           .tokens_per_s = figures.number("step.tokens_per_s"),
                           .samples_per_s = number("step.samples_per_s"),
                           .error_band = number("step.error_band"),
                           .fits_in_memory = figures.number("step.fits_in_memory") != 0},
                  .run = {.wall_time = {number("run.wall_time_s")},
                          .steps = number("run.steps"),
                          .samples = number("run.samples"),
                          .tokens = figures.number("run.tokens"),
                          .useful_gpu_seconds = number("run.useful_gpu_seconds"),
                          .goodput = number("run.goodput"),
                          .gpu_utilization = number("run.gpu_utilization"),
                          .mfu = figures.number("run.mfu"),
                          .failures = number("run.failures"),
                          .wall_time_spread = spread("run", "wall_time_s")},
                  .cost = cost(),
                  .bottleneck = {.summary = figures.text("bottleneck.summary")}};
    by_key<Cause>("run.breakdown_s", result.run.breakdown.amounts);
    Headline headline = headline_of(result);
    headline.peak_memory = quantity<Bytes>("step.peak_memory_bytes");
    headline.bottleneck = figures.text("bottleneck.cause");
    headline.misses_deadline = figures.number("run.meets_deadline") == 0;
    headline.step_mfu = figures.number("step.mfu");
    headline.most_nodes_down = static_cast<int>(number("run.nodes_down.peak"));
    headline.best_checkpoint_interval = quantity<Seconds>("run.checkpoint.best_interval_s");
    headline.cluster = cluster();
    headline.forecast = forecast();
    return headline;
  }
};

Headline headline_in(const ShownResult& result) { return ResultReader{result.figures()}.headline(); }

}  // namespace

std::string StudyRunner::record(const Scenario& scenario) const {
  const std::string line = trial_line(*this, {.scenario = std::make_shared<const Scenario>(scenario)});
  return line.substr(line.find('\t') + 1);
}

void complete_trial(Trial& trial, const std::string& record) {
  if (!trial.scenario) return;
  const Figures figures(record);
  if (figures.all().contains("error")) return fill_trial(trial, record);
  fill_trial(trial, ResultReader{figures}.headline(), record);
}

Html ShownResult::figure(const std::string& path, ChartUnit unit) const {
  const auto value = number(path);
  return value ? tag(fmt::format(R"(span data-path="{}")", Html(prefix_ + path).markup()),
                     in_unit(unit, *value))
               : "-";
}

Html headline_tiles(const Scenario& scenario, const ShownResult& result) {
  return headline_tiles(scenario, headline_in(result), result.prefix());
}
Html waterfall_panel(const ShownResult& result) { return waterfall_panel(headline_in(result)); }
Html bill_panel(const ShownResult& result, const std::vector<Fact>& facts) {
  return bill_panel(headline_in(result), facts);
}
Html assumptions_panel(const ShownResult& result) { return assumptions_panel(headline_in(result)); }

}  // namespace clustersim
