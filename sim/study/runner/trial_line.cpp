#include "sim/study/runner/trial_line.hpp"

#include <utility>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "models/units/errors.hpp"
#include "models/units/readable.hpp"
#include "sim/scenario/text/json_text.hpp"

template <class T>
struct nlohmann::adl_serializer<std::optional<T>> {
  static void to_json(json& to, const std::optional<T>& value) { to = value ? json(*value) : json(); }
  static void from_json(const json& from, std::optional<T>& value) {
    if (!from.is_null()) value = from.get<T>();
  }
};

namespace clustersim {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Seconds, si)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Bytes, si)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Dollars, si)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Breakdown, amounts)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ByCause<Dollars>, amounts)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Spread, p10, p50, p90, at_confidence, mean_low, mean_high)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Bill, items, priced, unpriced)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(WindowChoice, length, fits_probability, too_short, too_long)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Windows, reserved, at_confidence, cheapest, break_even_use)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CostResult, bill, total, consumed, per_step, per_billion_tokens,
                                   per_million_samples, per_useful_gpu_hour, by_cause, total_spread, windows)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Date, since_1970)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TeamGap, median, spread)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Allowance, basis, step_spread, team)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Exposure, free, starved, slack)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(BillSlope, fixed, each_second, nodes_preempted)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Forecast, allowance, exposure, luck_spread, simulated_mean, bill,
                                   wall_time, cost, start, lead_time, deadline_probability, windows)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(WaitFigures, jobs, mean, p50, p95, longest)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ClusterCost, by_use, storage, unused_commitment)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ClusterHeadline, by_use, allocated, cost, completed, waits)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StepPhases, generation, logprob, training, weight_sync)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Headline, step_time, wall_time, steps, mfu, peak_memory, cost, consumed,
                                   unpriced, breakdown, bottleneck, bottleneck_summary, error_band, chance,
                                   misses_deadline, fits_in_memory, step_mfu, tokens_per_s, samples_per_s,
                                   samples, tokens, useful_gpu_seconds, goodput, gpu_utilization, failures,
                                   most_nodes_down, best_checkpoint_interval, wall_time_spread, money,
                                   cluster, assumptions, warnings, forecast, mfu_bf16, phases)

/// The headline, a tab and the result's JSON; or why there is none.
std::string trial_line(const StudyRunner& runner, const Trial& trial) {
  if (!trial.scenario) return "";
  try {
    const auto line = [](const Headline& headline, const std::string& json) {
      return dumped<Json>(headline) + '\t' + nlohmann::ordered_json::parse(json).dump();
    };
    if (runner.storage_json && trial.scenario->only_reads())
      return line({}, runner.storage_json(*trial.scenario));
    const Result result = simulate(*trial.scenario, runner.options);
    return line(headline_of(result), runner.result_json(result));
  } catch (const InputError& error) {
    return dumped<Json>({{"error", error.what()}, {"bad_input", true}});
  } catch (const Infeasible& error) {
    return dumped<Json>({{"error", error.what()}, {"bad_input", false}});
  }
}

void fill_trial(Trial& trial, const std::string& line) {
  if (!trial.scenario) return;
  const std::size_t tab = line.find('\t');
  const auto json = nlohmann::json::parse(line.substr(0, tab));
  if (tab != std::string::npos) return fill_trial(trial, json.get<Headline>(), line.substr(tab + 1));
  trial.trouble = json.at("bad_input") ? Trouble::bad_input : Trouble::cannot_work;
  trial.error = json.at("error");
}

void fill_trial(Trial& trial, Headline headline, std::string result) {
  trial.result = std::move(result);
  trial.headline = std::move(headline);
  if (trial.headline.fits_in_memory) return;
  trial.trouble = Trouble::out_of_memory;
  trial.error = fmt::format(
      "does not fit in GPU memory: the fullest GPU needs {} plus the runtime's reserve, and has {}",
      readable_memory(trial.headline.peak_memory.value_or(Bytes{})),
      readable_memory(trial.scenario->cluster.node.gpu.memory));
}

}  // namespace clustersim
