#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "models/fields/codec.hpp"
#include "models/units/quantity_text.hpp"
#include "sim/import/readers.hpp"
#include "sim/import/shell/unknown_values.hpp"
#include "sim/scenario/text/text_scan.hpp"

namespace clustersim {
namespace {

constexpr auto harmless_deepspeed_keys = std::to_array<std::string_view>(
    {"optimizer.params", "scheduler.", "gradient_clipping", "steps_per_print", "wall_clock_breakdown",
     "fp16.", "tensorboard.", "wandb.", "flops_profiler.", "prescale_gradients", "zero_allow_untested",
     "pin_memory", "contiguous_gradients", "allgather_partitions", "gather_16bit", "comms_logger."});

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
  for (const char* key : {"zero_optimization.offload_optimizer.device",
                          "zero_optimization.offload_param.device", "zero_optimization.cpu_offload"}) {
    const std::string device = config.text({key}).value_or("none");
    if (device != "none" && device != "false") {
      config.warn(
          {key}, "is not modelled: everything stays on the GPUs, so the job is faster and larger than it is");
    }
  }
}

}  // namespace

void read_deepspeed(const Json& json, Draft& draft, std::string_view text) {
  if (!json.is_object()) draft.refuse("a DeepSpeed config is one JSON object");
  Settings config(draft);
  std::vector<std::string> open;
  std::map<std::string, std::string> values;
  flatten(json, "", values, open);
  std::set<std::string> keys;
  for (const auto& [key, value] : values) keys.insert(key);
  std::map<std::string, int> lines = text.empty() ? std::map<std::string, int>{} : lines_of_paths(text, keys);
  for (const auto& [key, value] : values) config.add(key, {{value}, lines[key]});
  if (!open.empty()) draft.skip(fmt::format(R"(left to the trainer by "auto": {})", fmt::join(open, ", ")));
  read_batch(config, open, draft);
  const bool bf16 = config.on({"bf16.enabled", "bfloat16.enabled"});
  const bool fp16 = config.on({"fp16.enabled"});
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
  const std::string optimizer = folded_name(config.text({"optimizer.type"}).value_or("adam"));
  if (!contains(std::array{"adam", "adamw", "fusedadam"}, optimizer))
    config.warn({"optimizer.type"}, "is simulated as plain Adam");
  config.list_unread(harmless_deepspeed_keys);
}

}  // namespace clustersim
