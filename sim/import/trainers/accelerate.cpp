#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include <fmt/format.h>

#include "models/fields/codec.hpp"
#include "sim/import/shell/unknown_values.hpp"
#include "sim/import/trainers/trainers.hpp"
#include "sim/scenario/text/text_scan.hpp"

namespace clustersim {
namespace {

// clang-format off
constexpr auto harmless_accelerate_keys = std::to_array<std::string_view>({
    "debug", "downcast", "gpu_ids", "machine_rank", "main_", "rdzv", "same_network", "tpu_", "use_cpu",
    "affinity", "wrap", "state_dict", "efficient_loading", "sync_module", "orig_params", "fsdp_version",
    "zero3_", "clipping", "launcher", "hostfile", "prefetch", "fp8_config.", "dynamo_config."});
// clang-format on

void read_accelerated_deepspeed(Settings& config, Draft& draft) {
  if (config.has({"deepspeed_config.deepspeed_config_file"})) {
    if (!draft.has_deepspeed_file && !draft.find("job.parallelism.zero"))
      config.refuse({"deepspeed_config.deepspeed_config_file"},
                    "names a file that is not opened; import it with this one");
    return;
  }
  const double stage = config.count({"deepspeed_config.zero_stage"}, 0).value_or(2);
  draft.set("job.parallelism.zero", stage);
  if (stage > 0) draft.set("job.stack.overlap_gradients", stage == 3);
  if (config.text({"deepspeed_config.offload_optimizer_device"}).value_or("none") != "none")
    offload_optimizer(draft);
  if (config.text({"deepspeed_config.offload_param_device"}).value_or("none") != "none")
    config.warn({"deepspeed_config.offload_param_device"}, "is not modelled: the weights stay on the GPUs");
  config.has({"deepspeed_config.gradient_accumulation_steps"});  // The trainer's own setting wins.
}

void read_accelerated_fsdp(Settings& config, Draft& draft) {
  const Settings::Names names{"fsdp_config.fsdp_sharding_strategy", "fsdp_config.fsdp_reshard_after_forward"};
  const std::string strategy =
      config.choice(names, {"true", "false", "1", "2", "3", "4", "5", "FULL_SHARD", "SHARD_GRAD_OP",
                            "NO_SHARD", "HYBRID_SHARD", "HYBRID_SHARD_ZERO2"});
  const bool keeps_weights =
      strategy == "false" || strategy == "5" || strategy.ends_with('2') || strategy == "SHARD_GRAD_OP";
  draft.set("job.parallelism.zero", strategy == "3" || strategy == "NO_SHARD" ? 0 : keeps_weights ? 2 : 3);
  draft.shards_within_node = strategy == "4" || strategy == "5" || strategy.starts_with("HYBRID");
  if (config.on({"fsdp_config.fsdp_activation_checkpointing"})) draft.set("job.recompute", "full");
  if (config.on({"fsdp_config.fsdp_offload_params"})) {
    offload_optimizer(draft);
    config.warn({"fsdp_config.fsdp_offload_params"},
                "is modelled for the optimizer alone: the weights stay on the GPUs");
  }
}

void read_accelerated_degrees(Settings& config, Draft& draft) {
  const auto key = [](const char* name) {
    return fmt::format("parallelism_config.parallelism_config_{}", name);
  };
  config.copy_count("job.parallelism.tensor", {key("tp_size")});
  if (draft.number("job.parallelism.tensor") > 1) draft.set("job.parallelism.sequence_parallel", false);
  if (const auto context = config.count({key("cp_size")}); context > 1) {
    draft.set("job.parallelism.context", *context);
    draft.set("job.parallelism.context_kind",
              config.text({key("cp_comm_strategy")}) == "alltoall" ? "ring" : "all-gather");
  }
  if (const auto context = config.count({key("sp_size")}); context > 1) {
    draft.set("job.parallelism.context", *context);
    draft.set("job.parallelism.context_kind", "all-to-all");
  }
  if (config.count({key("dp_shard_size")}) > 1)
    draft.sharded_copies = config.count({key("dp_replicate_size")}).value_or(1);
}

}  // namespace

void read_processes(Settings& config, Draft& draft) {
  const double machines = config.count({"num_machines"}).value_or(1);
  const auto processes = config.count({"num_processes"});
  if (!processes || draft.gpus_pinned || draft.find("cluster.nodes")) return;  // A launch's flags win.
  if (std::fmod(*processes, machines) != 0)
    config.refuse({"num_processes"},
                  "counts the GPUs of all machines, and is not a multiple of num_machines");
  draft.set("cluster.nodes", machines);
  draft.set("cluster.node.gpus", *processes / machines);
}

void keep_accelerate_flags(const Settings& launcher, Draft& draft) {
  constexpr auto of_deepspeed = std::to_array<std::string_view>(
      {"zero_stage", "offload_optimizer_device", "offload_param_device", "deepspeed_config_file"});
  std::map<std::string, std::string>& kept = draft.accelerate_overrides;
  for (const auto& [flag, entry] : launcher.entries()) {
    if (!flag.starts_with("--")) continue;
    std::string key = flag.substr(2);
    std::ranges::replace(key, '-', '_');
    const std::string value = entry.doubt            ? unknown_mark(*entry.doubt)
                              : entry.values.empty() ? ""
                                                     : entry.values.front();
    if (key == "use_deepspeed" || key == "use_fsdp") kept["distributed_type"] = key.substr(4);
    if (key == "config_file") draft.overrides.try_emplace("accelerate_config", without_marks(value));
    if (key == "mixed_precision") kept[key] = value;
    if (key.starts_with("num_") && plain_number(value)) kept[key] = value;
    if (key == "dynamo_backend") kept["dynamo_config." + key] = value;
    if (key.starts_with("fsdp_")) kept["fsdp_config." + key] = value;
    if (key.starts_with("parallelism_config_")) kept["parallelism_config." + key] = value;
    if (contains(of_deepspeed, key)) kept["deepspeed_config." + key] = value;
  }
  if (launcher.any_under({"--num-machines"}) && !kept.contains("num_machines")) kept.erase("num_processes");
}

void read_accelerate_flags(Draft& draft) {
  if (draft.accelerate_overrides.empty()) return;
  draft.has_accelerate_file = draft.accelerate_overrides.contains("distributed_type");
  draft.accelerate_overrides.erase("num_processes");  // The launch has given them to the cluster.
  Settings config(draft);
  read_accelerate(config, draft);
}

void read_accelerate(Settings& config, Draft& draft) {
  for (const auto& [key, value] : std::exchange(draft.accelerate_overrides, {}))
    config.add(key, {.values = {value}, .overrides = true});
  const std::string kind =
      config.choice({"distributed_type"}, {"false", "NO", "MULTI_GPU", "DEEPSPEED", "FSDP"});
  read_processes(config, draft);
  if (kind == "DEEPSPEED") read_accelerated_deepspeed(config, draft);
  if (kind == "FSDP") read_accelerated_fsdp(config, draft);
  if (config.has({"distributed_type", "compute_environment"})) draft.fill("job.parallelism.zero", 0);
  read_accelerated_degrees(config, draft);
  const std::string precision = config.choice({"mixed_precision"}, {"false", "no", "bf16", "fp16", "fp8"});
  if (precision != "false" && precision != "no") draft.set("job.precision", precision);
  const std::string backend = folded_name(config.text({"dynamo_config.dynamo_backend"}).value_or("no"));
  draft.imply_stack(backend == "inductor" ? "pytorch-compile" : "pytorch-eager",
                    "accelerate launches a PyTorch model.");
  config.list_unread(harmless_accelerate_keys);
}

}  // namespace clustersim
