#include "models/units/lists.hpp"
#include "sim/report/json.hpp"
#include "sim/report/result_parts.hpp"

namespace clustersim {
namespace {

/// Always the same keys, so that a path in `expect` is known whatever the scenario.
void add_spread(const std::optional<Spread>& spread, const char* key, OutputJson& json) {
  const auto figure = [&](double Spread::* member) {
    return spread ? OutputJson((*spread).*member) : OutputJson();
  };
  json["percentiles"][key] = percentiles_json(figure);
  json["mean_95_interval"][key] = {{"low", figure(&Spread::mean_low)}, {"high", figure(&Spread::mean_high)}};
}

OutputJson checkpoint_json(const CheckpointFigures& checkpoint) {
  return {{"size_bytes", checkpoint.size},
          {"pause_s", checkpoint.pause},
          {"write_s", checkpoint.write_time},
          {"drain_s", checkpoint.drain_time},
          {"restore_s", checkpoint.restore_time},
          {"held_back", checkpoint.held_back},
          {"hold_s", checkpoint.hold_time},
          {"interval_steps", checkpoint.interval_steps},
          {"best_interval_s", or_null(checkpoint.best_interval)},
          {"best_interval_saves", checkpoint.best_interval_saves}};
}

void add_faults(const FaultFigures& faults, OutputJson& json) {
  json["job_mtbf_s"] = or_null(faults.job_mtbf);
  json["faults_by_kind"] = by_name_json<FaultKind>(faults.by_kind);
  json["nodes_drained"] = faults.nodes_drained;
  json["restarts_from_start"] = faults.restarts_from_start;
  const NodesDown& down = faults.nodes_down;
  json["nodes_down"] = {{"mean", down.mean},
                        {"p99", down.p99},
                        {"peak", down.peak},
                        {"short_share", down.short_share},
                        {"short_probability", down.short_probability}};
}

OutputJson run_json(const RunResult& run) {
  OutputJson json{{"wall_time_s", run.wall_time},
                  {"lead_time_s", run.lead_time},
                  {"finish_s", run.finish()},
                  {"steps", run.steps},
                  {"samples", run.samples},
                  {"tokens", or_null(run.tokens)},
                  {"gpu_seconds", run.gpu_seconds},
                  {"useful_gpu_seconds", run.useful_gpu_seconds},
                  {"mfu", or_null(run.mfu)},
                  {"mfu_bf16", or_null(run.mfu_bf16)},
                  {"goodput", run.goodput},
                  {"gpu_utilization", run.gpu_utilization},
                  {"breakdown_s", by_cause_json(run.breakdown)},
                  {"checkpoints", run.checkpoints},
                  {"checkpoint_interval_s", or_null(run.checkpoint_interval)},
                  {"checkpoint", run.checkpoint ? checkpoint_json(*run.checkpoint) : OutputJson()},
                  {"failures", run.failures},
                  {"stops", run.stops}};
  add_faults(run.faults, json);
  json["replicas"] = run.replicas;
  add_spread(run.wall_time_spread, "wall_time_s", json);
  json["deadline_probability"] = or_null(run.deadline_probability);
  json["meets_deadline"] = or_null(run.meets_deadline);
  return json;
}

OutputJson window_json(const std::optional<WindowChoice>& window) {
  if (!window)
    return {
        {"length_s", nullptr}, {"fits_probability", nullptr}, {"too_short", nullptr}, {"too_long", nullptr}};
  return {{"length_s", window->length},
          {"fits_probability", window->fits_probability},
          {"too_short", or_null(window->too_short)},
          {"too_long", or_null(window->too_long)}};
}

OutputJson energy_json(const EnergyResult& energy) {
  OutputJson json{{"total_kwh", energy.total() / kilowatt_hour}};
  json["breakdown_kwh"] = by_name_json<Consumer>(
      mapped(energy.mean.parts, [&](Watts part) { return part * energy.time / kilowatt_hour; }));
  json["mean_power_w"] = energy.mean.total();
  json["peak_power_w"] = energy.peak;
  json["mean_gpu_power_w"] = energy.mean_gpu;
  json["gpu_cap_w"] = energy.limit ? OutputJson(energy.limit->gpu_cap) : OutputJson();
  json["capped_by"] = energy.limit ? OutputJson(energy.limit->field) : OutputJson();
  return json;
}

OutputJson cost_json(const CostResult& cost) {
  OutputJson json{{"total", or_null(cost.total)}};
  json["breakdown"] = by_name_json<BillItem>(cost.bill.items, cost.total.has_value());
  json["consumed"] = or_null(cost.consumed);
  json["per_step"] = or_null(cost.per_step);
  json["per_billion_tokens"] = or_null(cost.per_billion_tokens);
  json["per_million_samples"] = or_null(cost.per_million_samples);
  json["per_useful_gpu_hour"] = or_null(cost.per_useful_gpu_hour);
  json["by_cause"] =
      by_name_json<Cause>(cost.by_cause.value_or(ByCause<Dollars>{}).amounts, cost.by_cause.has_value());
  add_spread(cost.total_spread, "total", json);
  json["window"] = windows_json(cost.windows);
  json["unpriced"] = cost.bill.unpriced;
  return json;
}

}  // namespace

OutputJson windows_json(const std::optional<Windows>& windows) {
  return {{"reserved", window_json(windows ? windows->reserved : std::nullopt)},
          {"at_confidence", window_json(windows ? std::optional(windows->at_confidence) : std::nullopt)},
          {"cheapest", window_json(windows ? windows->cheapest : std::nullopt)},
          {"break_even_use", or_null(windows ? windows->break_even_use : std::nullopt)}};
}

void add_run_json(const Result& result, OutputJson& json) {
  json["run"] = run_json(result.run);
  json["energy"] = energy_json(result.energy);
  json["cost"] = cost_json(result.cost);
}

}  // namespace clustersim
