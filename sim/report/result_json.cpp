#include "models/fields/codec.hpp"
#include "models/units/lists.hpp"
#include "sim/report/json.hpp"
#include "sim/report/result_parts.hpp"
#include "sim/report/result_report.hpp"
#include "sim/simulation/result.hpp"

namespace clustersim {
namespace {

OutputJson memory_json(const MemoryUse& memory) {
  OutputJson json{{"usable_bytes", memory.usable}, {"fullest_stage", memory.fullest_stage}};
  for (const StageMemory& stage : memory.stages) {
    json["stages"].push_back({{"total_bytes", stage.total()},
                              {"weights_bytes", stage.weights},
                              {"gradients_bytes", stage.gradients},
                              {"optimizer_bytes", stage.optimizer},
                              {"activations_bytes", stage.activations},
                              {"logits_bytes", stage.logits},
                              {"buffers_bytes", stage.buffers},
                              {"offloaded_bytes", stage.on_host}});
  }
  return json;
}

OutputJson imbalance_json(const StepResult& step) {
  const Lateness& late = step.lateness;
  const double scale = late.total() > Seconds{} ? step.timing.breakdown[Cause::imbalance] / late.total() : 0;
  return {{"gpu_speeds", late.gpu_speeds * scale},
          {"documents", late.documents * scale},
          {"routing", late.routing * scale},
          {"host_pauses", late.host_pauses * scale}};
}

OutputJson step_breakdown_json(const Breakdown& breakdown) {
  OutputJson json;
  for (const Cause cause : each<Cause>()) {
    if (in_step(cause)) json[name_of(cause)] = breakdown[cause];
  }
  return json;
}

OutputJson step_phases_json(const StepPhases& phases) {
  return {{"generation", phases.generation},
          {"logprob", phases.logprob},
          {"training", phases.training},
          {"weight_sync", phases.weight_sync}};
}

OutputJson generation_json(const RoundFigures& round) {
  const GenerationFigures& figures = round.generation;
  return {{"replicas", figures.replicas},
          {"longest_response_tokens", figures.longest_response},
          {"largest_batch", figures.largest_batch},
          {"kv_cache_bytes", figures.cache_size},
          {"kv_cache_full", figures.cache_was_full},
          {"evictions", figures.evictions},
          {"peak_memory_bytes", round.generator_memory.peak()},
          {"fits_in_memory", round.generator_memory.fits()}};
}

void add_figures_json(const Result& result, OutputJson& json) {
  add_step_json(result, json);
  add_run_json(result, json);
  add_storage_json(json, result.storage);
  json["bottleneck"]["cause"] = result.bottleneck.cause ? name_of(*result.bottleneck.cause) : "none";
  json["bottleneck"]["summary"] = result.bottleneck.summary;
}

}  // namespace

void add_step_json(const Result& result, OutputJson& json) {
  const std::optional<ModelFigures>& model = result.step.model;
  const auto figure = [&](auto member) { return model ? OutputJson((*model).*member) : OutputJson(); };
  const auto count = [&](double ModelFigures::* member) {
    const bool whole = model && (*model).*member < 1e18;
    return whole ? OutputJson(static_cast<std::int64_t>((*model).*member)) : figure(member);
  };
  json["model"] = {{"parameters", count(&ModelFigures::parameters)},
                   {"active_parameters", count(&ModelFigures::active_parameters)}};
  json["step"] = {{"time_s", result.step.timing.time},
                  {"error_band", result.step.error_band},
                  {"tokens_per_s", or_null(result.step.tokens_per_s)},
                  {"samples_per_s", result.step.samples_per_s},
                  {"mfu", figure(&ModelFigures::mfu)},
                  {"mfu_bf16", figure(&ModelFigures::mfu_bf16)},
                  {"mfu_full_attention", figure(&ModelFigures::mfu_full_attention)},
                  {"hfu", figure(&ModelFigures::hfu)},
                  {"model_flops_per_s_per_gpu", figure(&ModelFigures::flop_rate)},
                  {"data_parallel", figure(&ModelFigures::data_parallel)},
                  {"micro_batches", figure(&ModelFigures::micro_batches)},
                  {"breakdown_s", step_breakdown_json(result.step.timing.breakdown)},
                  {"phases_s", step_phases_json(result.step.phases())},
                  {"imbalance_s", imbalance_json(result.step)},
                  {"host_wait_s", result.step.timing.host_wait},
                  {"peak_memory_bytes", model ? OutputJson(model->memory.peak()) : OutputJson()},
                  {"fits_in_memory", result.step.fits_in_memory},
                  {"ways_to_fit", result.step.ways_to_fit},
                  {"memory", model ? memory_json(model->memory) : OutputJson()},
                  {"fabric", result.step.trains_layers() ? fabric_json(result.step.fabric) : OutputJson()}};
  if (result.step.round) json["step"]["generation"] = generation_json(*result.step.round);
}

OutputJson result_as_json(const Result& result) {
  OutputJson json;
  json["version"] = 1;
  json["tool_version"] = CLUSTERSIM_VERSION;
  json["name"] = result.name;
  json["seed"] = result.seed;
  add_figures_json(result, json);
  json["forecast"] = forecast_json(result.forecast);
  for (const Result& phase : result.phases)
    add_figures_json(phase, json["phases"].emplace_back(OutputJson{{"name", phase.name}}));
  if (result.shared) make_shared_json(result, json);
  json["assumptions"] = result.assumptions;
  json["warnings"] = result.warnings;
  return json;
}

std::string result_json(const Result& result) { return json_text(result_as_json(result)); }

}  // namespace clustersim
