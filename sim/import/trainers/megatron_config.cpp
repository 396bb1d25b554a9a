#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "models/fields/codec.hpp"
#include "models/units/lists.hpp"
#include "sim/import/trainers/trainers.hpp"
#include "sim/scenario/text/text_scan.hpp"

// These configs mostly spell Megatron-LM's flags with underscores, so they are turned into flags.

namespace clustersim {
namespace {

constexpr auto sections_of_flags = std::to_array<std::string_view>(
    {"", "model", "language_model", "model_parallel", "train", "optimizer", "model.optim", "ddp", "dist",
     "mixed_precision", "comm_overlap", "checkpoint"});

struct Spelling {
  std::string_view key;  // Whole, or within one of those sections.
  std::string_view flag;
  bool if_false = false;
};

constexpr auto other_spellings = std::to_array<Spelling>({
    {"num_moe_experts", "--num-experts"},
    {"override_vocab_size", "--padded-vocab-size"},
    {"gated_linear_unit", "--glu-activation"},
    {"bias", "--disable-bias-linear", true},
    {"add_bias_linear", "--disable-bias-linear", true},
    {"qkv_bias", "--add-qkv-bias"},
    {"share_embeddings_and_output_weights", "--untie-embeddings-and-output-weights", true},
    {"num_layers_in_first_pipeline_stage", "--decoder-first-pipeline-num-layers"},
    {"num_layers_in_last_pipeline_stage", "--decoder-last-pipeline-num-layers"},
    {"activations_checkpoint_granularity", "--recompute-granularity"},
    {"activations_checkpoint_method", "--recompute-method"},
    {"activations_checkpoint_num_layers", "--recompute-num-layers"},
    {"fp8", "--fp8-format"},
    {"fp8_param", "--fp8-param-gather"},
    {"fp8_params", "--fp8-param-gather"},
    {"fp4", "--fp4-format"},
    {"fsdp", "--use-torch-fsdp2"},
    {"ub_tp_comm_overlap", "--tp-comm-overlap"},
    {"overlap_grad_sync", "--overlap-grad-reduce"},
    {"overlap_param_sync", "--overlap-param-gather"},
    {"overlap_p2p_comm", "--no-overlap-p2p-communication", true},
    {"gradient_accumulation_fusion", "--no-gradient-accumulation-fusion", true},
    {"grad_reduce_in_fp32", "--grad-reduce-in-bf16", true},
    {"gc_interval", "--manual-gc"},
    {"ddp.bucket_size", "--ddp-bucket-size"},
    {"trainer.max_steps", "--train-iters"},
    {"model.tokenizer.type", "--tokenizer-model"},
    {"tokenizer.tokenizer_model", "--tokenizer-model"},
    {"model.data.train_ds.max_seq_length", "--seq-length"},
    {"model.data.reset_attention_mask", "--reset-attention-mask"},
    {"model.data.train_ds.packed_sequence", "--reset-attention-mask"},
    {"dataset.packed_sequence_specs.packed_sequence_size", "--sft"},
    {"exp_manager.checkpoint_callback_params.async_save", "--async-save"},
});

// They describe the run's files, its logging or its learning.
constexpr auto plain_keys = std::to_array<std::string_view>(
    {"_target_", "name", "mcore_gpt", "megatron_amp_O2", "lr", "betas", "activation", "activation_func",
     "hf_model_id", "restore_from_path", "precision", "mixed_precision"});

bool is_false(const Settings::Entry& entry) { return entry.values.front() == "false"; }

/// Megatron-Bridge writes a dtype or an enum as a map.
std::string without_wrapper(const std::string& key, const Settings::Entry& entry) {
  const bool wraps = key.ends_with("._name_") ||
                     (key.ends_with("dtype._target_") && entry.values.front().starts_with("torch."));
  return wraps ? key.substr(0, key.rfind('.')) : key;
}

void add_flag(const std::string& written, Settings::Entry entry, Settings& flags) {
  const std::string key = without_wrapper(written, entry);
  const std::size_t dot = key.rfind('.');
  const std::string leaf = key.substr(dot + 1);
  const bool in_section = contains(sections_of_flags, dot == key.npos ? "" : key.substr(0, dot));
  const auto other = std::ranges::find_if(other_spellings, [&](const Spelling& spelling) {
    return spelling.key == key || (in_section && spelling.key == leaf);
  });
  const bool renamed = other != other_spellings.end();
  if (!renamed && (!in_section || contains(plain_keys, leaf))) return;
  if (is_false(entry) != (renamed && other->if_false) || entry.values.front() == "-1") return;
  std::string flag = renamed ? std::string(other->flag) : "--" + leaf;
  std::ranges::replace(flag, '_', '-');
  if (is_false(entry)) entry.values.clear();
  if (leaf.ends_with("_freq") && entry.values.size() > 1)
    entry.values = {"[" + joined_by(entry.values, ",") + "]"};
  entry.written = key;
  if (entry.overrides || !flags.entries().contains(flag)) flags.add(flag, std::move(entry));
}

/// In Megatron's own test and model-zoo files, the keys are the flags.
void add_model_argument(const std::string& key, Settings::Entry entry, Settings& flags) {
  if (is_false(entry)) return;
  if (key.ends_with("-freq") && entry.values.size() > 1)
    entry.values = {"[" + joined_by(entry.values, ",") + "]"};
  flags.add(key.substr(key.find('.') + 1), std::move(entry));
}

/// What one key implies of several flags.
void add_implied_flags(Settings& config, Settings& flags, Draft& draft) {
  const auto imply = [&](bool holds, const char* flag, std::vector<std::string> values = {}) {
    if (holds && !flags.entries().contains(flag)) flags.add(flag, {std::move(values)});
  };
  const auto says = [&](Settings::Names keys, std::string_view part) {
    return config.text(keys).value_or("").find(part) != std::string::npos;
  };
  const Settings::Names precision{"mixed_precision", "trainer.precision", "model.precision"};
  imply(says(precision, "bf16"), "--bf16");
  imply(says(precision, "16") && !says(precision, "bf16"), "--fp16");
  imply(says(precision, "fp8"), "--fp8-format");
  imply(says(precision, "nvfp4"), "--fp4-format");
  imply(says(precision, "mxfp8"), "--fp8-recipe", {"mxfp8"});
  imply(says(precision, "subchannel"), "--fp8-recipe", {"blockwise"});
  imply(says({"model.activation", "language_model.activation_func"}, "glu"), "--swiglu");
  imply(flags.entries().contains("--num-query-groups") && !config.has({"group_query_attention"}),
        "--group-query-attention");
  imply(flags.entries().contains("--async-save") && !config.any_under({"language_model."}),
        "--use-persistent-ckpt-worker");
  imply(says({"model.optim.name"}, "distributed"), "--use-distributed-optimizer");
  if (!config.any_under({"model.optim.name", "optimizer.use_distributed_optimizer", "language_model."})) {
    imply(true, "--use-distributed-optimizer");
    draft.note(ImportNote::Kind::assumed,
               "the distributed optimizer, as in NVIDIA's recipes: the file does not say");
  }
  const auto interval = config.number(
      {"exp_manager.checkpoint_callback_params.every_n_train_steps", "trainer.val_check_interval"});
  if (interval > 1 && config.any_under({"exp_manager."}) &&
      config.text({"exp_manager.create_checkpoint_callback"}) != "false") {
    imply(true, "--save");
    imply(true, "--save-interval", {fmt::to_string(*interval)});
  }
}

void read_peft(Settings& config, Draft& draft) {
  const Settings::Names scheme{"model.peft.peft_scheme", "peft._target_", "peft"};
  const std::string kind =
      folded_name(config.text(scheme).value_or(config.any_under({"peft."}) ? "lora" : "none"));
  if (kind == "none") return;
  if (!kind.ends_with("lora")) config.refuse(scheme, "is modelled only as LoRA");
  const bool nemo = config.any_under({"model.peft."});
  set_adapter(kind.ends_with("qlora"),
              config.count({"model.peft.lora_tuning.adapter_dim", "peft.dim"}).value_or(32),
              config.words({"model.peft.lora_tuning.target_modules", "peft.target_modules"})
                  .value_or(nemo ? "qkv" : "all"),
              draft);
}

void read_recipe_beyond_flags(Settings& config, Draft& draft) {
  if (const auto nodes = config.count({"trainer.num_nodes"})) draft.set("cluster.nodes", *nodes);
  if (const auto each = config.count({"trainer.devices"}, -1); each > 0)
    draft.set("cluster.node.gpus", *each);
  if (const auto replicas = config.count({"dataset.data_parallel_size"}); replicas && !draft.gpus_pinned)
    draft.world = *replicas * draft.gpus_per_replica();
  const auto keep =
      config.count({"checkpoint.most_recent_k", "exp_manager.checkpoint_callback_params.save_top_k"}, -1);
  if (keep && draft.find("job.checkpoint"))
    draft.set("job.checkpoint.keep", keep > 0 ? Json(*keep) : Json("all"));
  read_peft(config, draft);
}

}  // namespace

void read_megatron_config(Settings& config, Draft& draft) {
  for (const char* task : {"model.dpo.", "model.ppo.", "model.mm_cfg.", "model.encoder.", "model.decoder."}) {
    if (config.any_under({task}))
      draft.refuse(fmt::format("{}* describes a task or an architecture that is not modelled", task));
  }
  const bool holds_flags = config.any_under({"MODEL_ARGS."});
  const bool offloads = config.on({"model.cpu_offloading", "model_parallel.cpu_offloading"});
  Settings flags(draft);
  for (const auto& [key, entry] : config.entries()) {
    if (key.starts_with("MODEL_ARGS.")) add_model_argument(key, entry, flags);
    if (!holds_flags && (offloads || !key.ends_with("cpu_offloading_num_layers")))
      add_flag(key, entry, flags);
  }
  if (!holds_flags) add_implied_flags(config, flags, draft);
  if (!flags.entries().contains("--hidden-size")) {
    if (const auto name = config.text({"model.hf_model_id", "model.restore_from_path"}))
      take_named_model(*name, draft);
    draft.warn(
        "gives no model's shape, so it may hold only changes to a recipe; what it leaves out takes "
        "Megatron-LM's defaults");
  }
  read_megatron_model(flags, draft);
  read_megatron_job(flags, draft);
  read_recipe_beyond_flags(config, draft);
}

}  // namespace clustersim
