#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "models/fields/codec.hpp"
#include "models/units/quantity_text.hpp"
#include "sim/import/shell/unknown_values.hpp"
#include "sim/import/trainers/trainers.hpp"
#include "sim/scenario/text/text_scan.hpp"

namespace clustersim {
namespace {

constexpr auto harmless_deepspeed_keys = std::to_array<std::string_view>(
    {"optimizer.params", "scheduler.", "gradient_clipping", "steps_per_print", "wall_clock_breakdown",
     "fp16.", "tensorboard.", "wandb.", "flops_profiler.", "prescale_gradients", "zero_allow_untested",
     "pin_memory", "contiguous_gradients", "allgather_partitions", "gather_16bit", "comms_logger."});

constexpr auto unmodelled_deepspeed_keys = std::to_array<std::string_view>(
    {"sparse_attention.", "progressive_layer_drop.enabled", "compression_training.layer_reduction.enabled",
     "data_efficiency.data_routing.random_ltd.enabled", "hybrid_engine.enabled"});

/// "auto" is filled in by the calling trainer, so it is as good as left out.
void flatten(const Json& config, const std::string& prefix, std::map<std::string, std::string>& settings,
             std::vector<std::string>& open) {
  for (const auto& [key, value] : config.items()) {
    if (value.is_object()) {
      flatten(value, prefix + key + ".", settings, open);
    } else if (value == "auto") {
      open.push_back(prefix + key);
    } else if (!value.is_null()) {
      settings[prefix + key] = value.is_string() ? unmarkable(value.get<std::string>()) : value.dump();
    }
  }
}

void read_batch(Settings& config, const std::vector<std::string>& open, Draft& draft) {
  const auto global = config.count({"train_batch_size"});
  const auto micro = config.count({"train_micro_batch_size_per_gpu"});
  const auto accumulated = config.count({"gradient_accumulation_steps"});
  if (global) draft.set("job.global_batch", *global);
  if (micro) draft.set("job.micro_batch", *micro);
  if (micro && accumulated) {
    draft.batch_per_replica = *micro * *accumulated;
  } else if (!micro && !draft.find("job.micro_batch")) {
    // DeepSpeed takes one micro-batch a step where neither is given, but "auto" may be anything.
    const bool left_open =
        contains(open, "train_micro_batch_size_per_gpu") || contains(open, "gradient_accumulation_steps");
    if (accumulated || (global && !left_open)) draft.micro_batches = accumulated.value_or(1);
  }
}

void read_zero(Settings& config, Draft& draft) {
  const auto stage = config.count({"zero_optimization.stage"}, 0);
  draft.set("job.parallelism.zero", stage.value_or(config.on({"zero_optimization"}) ? 1 : 0));
  if (const auto elements = config.count({"zero_optimization.reduce_bucket_size"}); elements && stage < 2) {
    draft.set("job.parallelism.bucket_size", exact_text(Bytes{2 * *elements}));
  }
  if (stage >= 1 &&
      (config.has({"zero_optimization.overlap_comm"}) || !draft.find("job.stack.overlap_gradients"))) {
    const bool usual = stage == 3 && !config.has({"zero_optimization.overlap_comm"});
    draft.set("job.stack.overlap_gradients", usual || config.on({"zero_optimization.overlap_comm"}));
  }
  if (const auto group = config.count({"zero_optimization.mics_shard_size"}, -1); group > 0 && stage == 3)
    draft.set("job.parallelism.shard_group", *group);
  if (config.count({"zero_optimization.zero_hpz_partition_size"}, 0) > 1)
    config.warn({"zero_optimization.zero_hpz_partition_size"},
                "is not modelled: weights are gathered from all ranks");
  const auto offloads = [&](Settings::Names names) {
    const std::string device = config.text(names).value_or("none");
    return device != "none" && device != "false";
  };
  if (offloads({"zero_optimization.offload_optimizer.device", "zero_optimization.cpu_offload"}))
    offload_optimizer(draft);
  if (offloads({"zero_optimization.offload_param.device"}))
    config.warn({"zero_optimization.offload_param.device"}, "is not modelled: the weights stay on the GPUs");
}

void read_deepspeed_software(Settings& config, Draft& draft) {
  draft.imply_stack(config.on({"compile.deepcompile"}) ? "pytorch-compile" : "pytorch-eager",
                    "DeepSpeed wraps a PyTorch model.");
  if (const auto tensor = config.count({"tensor_parallel.autotp_size"}, 0); tensor > 1) {
    draft.set("job.parallelism.tensor", *tensor);
    draft.set("job.parallelism.sequence_parallel", false);
  }
  if (const auto context = config.count({"sequence_parallel_size"}); context > 1) {
    draft.set("job.parallelism.context", *context);
    draft.set("job.parallelism.context_kind", "all-to-all");
  }
  if (const auto gradients = config.text({"communication_data_type", "data_types.grad_accum_dtype"}))
    draft.set("job.stack.fp32_gradients", gradients == "fp32");
  if (config.on({"bf16.bf16_optimizer_states"})) draft.set("job.optimizer.moment_bytes", 2);
  const std::string optimizer = folded_name(config.text({"optimizer.type"}).value_or("adam"));
  if (optimizer == "muon") {
    draft.set("job.optimizer.kind", "muon");
  } else if (!contains(std::array{"adam", "adamw", "fusedadam"}, optimizer)) {
    config.warn({"optimizer.type"}, "is simulated as plain Adam");
  }
}

}  // namespace

void read_deepspeed(const Json& json, Draft& draft, std::string_view text) {
  if (!json.is_object()) draft.refuse("a DeepSpeed config is one JSON object");
  draft.has_deepspeed_file = true;
  Settings config(draft);
  std::vector<std::string> open;
  std::map<std::string, std::string> values;
  flatten(json, "", values, open);
  std::set<std::string> keys;
  for (const auto& [key, value] : values) keys.insert(key);
  std::map<std::string, int> lines = text.empty() ? std::map<std::string, int>{} : lines_of_paths(text, keys);
  for (const auto& [key, value] : values) config.add(key, {{value}, lines[key]});
  config.refuse_any(unmodelled_deepspeed_keys,
                    "changes the model, or the task, in a way that is not modelled");
  if (!open.empty()) draft.skip(fmt::format(R"(left to the trainer by "auto": {})", fmt::join(open, ", ")));
  read_batch(config, open, draft);
  const std::string autocast =
      config.on({"torch_autocast.enabled"}) ? config.text({"torch_autocast.dtype"}).value_or("float16") : "";
  const bool bf16 = config.on({"bf16.enabled", "bfloat16.enabled"}) || autocast.ends_with("bfloat16");
  const bool fp16 = config.on({"fp16.enabled"}) || (!bf16 && autocast.ends_with("float16"));
  if (bf16 && fp16) config.refuse({"fp16.enabled"}, "and bf16.enabled are both true; keep one");
  if (bf16 || fp16) {
    draft.set("job.precision", bf16 ? "bf16" : "fp16");
  } else if (!draft.find("job.precision") && !contains(open, "bf16.enabled") &&
             !contains(open, "fp16.enabled")) {
    draft.warn(
        "enables neither bf16 nor fp16; FP32 is not modelled, so bf16 is used unless a script says "
        "otherwise");
  }
  if (std::ranges::count(open, "zero_optimization.stage") == 0) read_zero(config, draft);
  if (bf16 && draft.number("job.parallelism.zero") == 0) {
    draft.warn("at stage 0 with bf16, some versions shard the optimizer as stage 1 does");
  }
  read_deepspeed_software(config, draft);
  config.list_unread(harmless_deepspeed_keys);
}

}  // namespace clustersim
