#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "models/fields/codec.hpp"
#include "sim/import/trainers/trainers.hpp"
#include "sim/scenario/text/text_scan.hpp"

// These trainers build on Hugging Face's TrainingArguments, or are alike, and differ in spellings and
// defaults.

namespace clustersim {
namespace {

struct Dialect {
  const char* name;
  double sequence;
  double micro_batch;
  double epochs;
  bool recomputes;
  double rank;
  const char* adapted;
};
constexpr Dialect axolotl{"Axolotl", 512, 1, 1, false, 8, "q_proj v_proj"};
constexpr Dialect llama_factory{"LLaMA-Factory", 2048, 8, 3, true, 8, "all"};
constexpr Dialect automodel{"NeMo AutoModel", 0, 1, 1, false, 8, "all"};
constexpr Dialect trl{"TRL", 1024, 8, 3, true, 16, "q_proj v_proj"};
constexpr Dialect plain_trainer{"Hugging Face's Trainer", 0, 8, 3, false, 8, "q_proj v_proj"};

// clang-format off
constexpr auto other_tasks = std::to_array<std::string_view>({
    "rl", "reward_model", "process_reward_model", "num_generations", "max_completion_length", "beta", "kd_trainer",
    "teacher_model_name_or_path", "unfrozen_parameters", "processor_type", "lora_modules_to_save",
    "additional_target", "use_llama_pro", "mixture_of_depths", "use_galore", "use_apollo", "use_badam", "qat.",
    "image_max_pixels", "overrides_of_model_config.", "model_config.", "max_prompt_length", "reward_funcs", "use_vllm",
    "precompute_ref_log_probs", "modules_to_save", "peft_layers_to_transform", "layers_to_transform", "lisa_n_layers",
    "spectrum_top_fraction", "vision_tower"});

constexpr auto harmless_trainer_keys = std::to_array<std::string_view>({
    "learning_rate", "lr_", "warmup", "weight_decay", "adam_", "max_grad_norm", "seed", "logging", "log_", "report_to",
    "wandb", "hub_", "_dir", "_path", "run_name", "dataset", "data_", "template", "token", "trust_remote", "revision",
    "overwrite", "resume", "lora_alpha", "lora_dropout", "peft.alpha", "do_train", "plot_loss", "ddp_timeout", "strict",
    "tf32", "_type", "watchdog", "_kwargs", "wrap", "state_dict", "efficient_loading", "sync_module", "orig_params",
    "_target_", "optimizer.", "train_on_inputs", "preprocessing", "dist_env.", "rng."});
// clang-format on

const Dialect& dialect_of(const Settings& config, const Draft& draft) {
  if (config.any_under({"base_model"})) return axolotl;
  if (config.any_under({"model.pretrained_model_name_or_path"})) return automodel;
  if (config.any_under({"stage", "finetuning_type", "cutoff_len", "template"})) return llama_factory;
  const bool like_trl =
      config.any_under({"use_peft", "packing", "max_length", "max_seq_length", "dataset_text_field"});
  return config.any_under({"block_size", "model_max_length"}) || (draft.launches_own_script && !like_trl)
             ? plain_trainer
             : trl;
}

const Settings::Names model_keys{"base_model", "model_name_or_path", "model.pretrained_model_name_or_path"};

/// Of switches that are not spellings of one.
bool any_on(Settings& config, Settings::Names names) {
  return std::ranges::count_if(names, [&](std::string_view name) { return config.on({name}); }) > 0;
}

bool mentions_any(Settings& config, Settings::Names names, Settings::Names parts) {
  const std::string words = folded_name(config.words(names).value_or(""));
  return std::ranges::any_of(parts, [&](std::string_view part) { return words.find(part) != words.npos; });
}

/// Samples fill the sequence, with attention across all of it, where documents are joined without a mask or
/// each is padded to the full length.
void read_trainer_packing(Settings& config, const Dialect& dialect, bool has_packed_size, Draft& draft) {
  const bool packed = has_packed_size || any_on(config, {"sample_packing", "packing", "neat_packing"});
  const bool padded = config.on({"pad_to_sequence_len"}) && !packed;
  const bool unmasked =
      &dialect == &llama_factory
          ? (packed || config.text({"stage"}) == "pt") && !config.on({"neat_packing"})
          : (packed && config.text({"packing_strategy"}) == "wrapped") || config.has({"block_size"});
  if (!padded && !unmasked) return note_documents(packed, draft);
  if (draft.find("job.documents.mean_length"))
    draft.warn("computes every sample at its full length, so job.documents makes the step look too short");
}

void read_trainer_work(Settings& config, const Dialect& dialect, Draft& draft) {
  const auto packed_size = config.count({"packed_sequence.packed_sequence_size"}, 0);
  const auto sequence =
      config.count({"sequence_len", "cutoff_len", "max_length", "max_seq_length", "block_size",
                    "model_max_length", "dataset.seq_len", "dataset.seq_length"});
  if (const auto length = packed_size > 0 ? packed_size : sequence) {
    draft.set("job.sequence_length", *length);
  } else if (dialect.sequence > 0) {
    draft.assume("job.sequence_length", dialect.sequence, fmt::format("the default of {}", dialect.name));
  }
  read_trainer_packing(config, dialect, packed_size > 0, draft);

  const double micro =
      config.count({"micro_batch_size", "per_device_train_batch_size", "step_scheduler.local_batch_size"})
          .value_or(dialect.micro_batch);
  draft.set("job.micro_batch", micro);
  if (const auto global = config.count({"step_scheduler.global_batch_size"})) {
    draft.set("job.global_batch", *global);
  } else {
    const auto accumulated = config.count({"gradient_accumulation_steps"});
    draft.batch_per_replica =
        accumulated ? micro * *accumulated : config.count({"batch_size"}).value_or(micro);
  }

  const double epochs =
      config.number({"num_epochs", "num_train_epochs", "step_scheduler.num_epochs"}).value_or(dialect.epochs);
  if (const auto steps = config.count({"max_steps", "step_scheduler.max_steps"}, -1); steps > 0) {
    draft.set("job.target", {{"steps", *steps}});
  } else if (draft.find("job.documents.count") || draft.find("job.data.size")) {
    draft.set("job.target", {{"epochs", epochs}});
  } else if (!draft.find("job.target")) {
    draft.warn(
        fmt::format("trains for {} but does not give the data set's size; give --set job.documents.count=N "
                    "or --tokens, or else the run is 100 steps",
                    count_of(epochs, "epoch")));
  }
}

/// The trainers' own files are named for their sharding, as zero3_bf16.json, ds_z3_config.json and fsdp2.yaml
/// are.
void read_named_file(Settings& config, Draft& draft) {
  const bool launcher = config.has({"accelerate_config"}) && !draft.has_accelerate_file;
  const bool deepspeed = config.has({"deepspeed"});
  if (draft.has_deepspeed_file || draft.is_pinned("job.parallelism.zero") || (!deepspeed && !launcher))
    return;
  const std::string path = config.text({"deepspeed", "accelerate_config"}).value_or("");
  const std::string name = folded_name(path.substr(path.rfind('/') + 1));
  const auto holds = [&](const std::string& part) { return name.find(part) != name.npos; };
  for (const int stage : {0, 1, 2, 3}) {
    if (!holds(fmt::format("zero{}", stage)) && !holds(fmt::format("z{}", stage)) &&
        !holds(fmt::format("stage{}", stage)) && (stage < 3 || !holds("fsdp")))
      continue;
    const std::string why = fmt::format("inferred from the name {:.80}; import that file too", path);
    if (draft.find("job.parallelism.zero")) draft.set("job.parallelism.zero", stage);
    draft.assume("job.parallelism.zero", stage, why);
    draft.mark_assumed("job.parallelism.zero", why);
    if (holds("offload")) offload_optimizer(draft);
    return;
  }
  if (deepspeed && !(draft.number("job.parallelism.zero") > 0))
    config.refuse({"deepspeed"}, "names a file that is not opened; import it with this one");
}

void read_trainer_degrees(Settings& config, Draft& draft) {
  const auto copy = [&](const char* field, Settings::Names names) {
    if (config.text(names) != "none") config.copy_count(fmt::format("job.parallelism.{}", field), names);
  };
  copy("tensor", {"tensor_parallel_size", "distributed.tp_size"});
  copy("context", {"context_parallel_size", "sequence_parallel_degree", "distributed.cp_size"});
  copy("pipeline", {"distributed.pp_size"});
  copy("expert", {"distributed.ep_size"});
  const bool splits_sequence = config.on({"distributed.sequence_parallel"});
  if (draft.number("job.parallelism.tensor") > 1)
    draft.fill("job.parallelism.sequence_parallel", splits_sequence);
  if (config.any_under({"num_processes"})) read_processes(config, draft);
}

void read_trainer_sharding(Settings& config, const Dialect& dialect, Draft& draft) {
  read_named_file(config, draft);
  read_trainer_degrees(config, draft);
  if (const auto stage = config.count({"deepspeed.zero_optimization.stage"}, 0))
    draft.set("job.parallelism.zero", *stage);
  const Settings::Names strategy{"fsdp_config.fsdp_sharding_strategy", "fsdp_config.reshard_after_forward",
                                 "fsdp_config.fsdp_reshard_after_forward", "fsdp"};
  const bool shards = any_on(config, {"fsdp", "fsdp_version"}) ||
                      (&dialect == &axolotl && config.any_under({"fsdp_config."})) ||
                      (config.any_under({"distributed."}) &&
                       !mentions_any(config, {"distributed.strategy", "distributed._target_"}, {"ddp"}));
  if (shards) {
    const bool keeps_weights = mentions_any(config, strategy, {"shardgradop", "zero2", "false"});
    draft.set("job.parallelism.zero", mentions_any(config, strategy, {"noshard"}) ? 0
                                      : keeps_weights                             ? 2
                                                                                  : 3);
    draft.shards_within_node = mentions_any(config, strategy, {"hybrid"});
    if (config.text({"distributed.dp_replicate_size"}) != "none")
      draft.sharded_copies =
          config.count({"dp_replicate_size", "distributed.dp_replicate_size"}).value_or(draft.sharded_copies);
    if (const auto group = config.count({"dp_shard_size"}); group && !draft.gpus_pinned)
      draft.world = *group * draft.sharded_copies * draft.gpus_per_replica();
    if (config.on({"fsdp_config.offload_params", "fsdp_config.fsdp_offload_params"}) ||
        mentions_any(config, {"fsdp"}, {"offload"}))
      offload_optimizer(draft);
  }
  if (!draft.find("job.parallelism.zero"))
    draft.assume("job.parallelism.zero", 0,
                 "plain data parallelism; import accelerate's or DeepSpeed's file if it shards");
}

void read_trainer_kernels(Settings& config, const Dialect& dialect, Draft& draft) {
  const bool compiled = config.on({"torch_compile", "compile.enabled"});
  draft.imply_stack(compiled ? "pytorch-compile" : "pytorch-eager",
                    fmt::format("{} runs a PyTorch model.", dialect.name));
  const bool liger = any_on(config, {"use_liger_kernel", "use_liger", "enable_liger_kernel", "use_unsloth"});
  if (liger || config.on({"liger_rms_norm"})) draft.set("job.stack.fused_norms", true);
  if (liger || config.on({"liger_glu_activation", "liger_swiglu"}))
    draft.set("job.stack.fused_pointwise", true);
  const bool chunks_by_default = &dialect == &trl && !liger && !config.has({"loss_type"});
  if (chunks_by_default)
    draft.note(
        ImportNote::Kind::assumed,
        "the loss is computed in chunks, the default in TRL as of 2026; older releases need more memory");
  if (liger || chunks_by_default ||
      any_on(config, {"liger_fused_linear_cross_entropy", "cut_cross_entropy", "chunked_cross_entropy"}) ||
      mentions_any(config, {"plugins", "loss_type", "loss_fn._target_"},
                   {"cutcrossentropy", "chunked", "fusedlinear"})) {
    draft.set("job.stack.fused_loss", true);
    draft.set("job.stack.loss_chunks", usual_loss_chunks);
  }
  config.has({"flash_attention", "sdp_attention", "flex_attention",
              "xformers_attention"});  // None writes its scores out.
  if (mentions_any(config, {"attn_implementation", "flash_attn"}, {"eager", "disabled"}) ||
      config.on({"eager_attention"}))
    draft.set("job.flash_attention", false);

  const Settings::Names recompute{"gradient_checkpointing", "activation_checkpointing",
                                  "distributed.activation_checkpointing"};
  const bool recomputes = &dialect == &llama_factory ? !config.on({"disable_gradient_checkpointing"})
                          : config.has(recompute)    ? config.on(recompute)
                                                     : dialect.recomputes;
  if (&dialect == &trl && !config.has(recompute))
    draft.assume("job.recompute", "full", "TRL's default, unlike that of Hugging Face's Trainer");
  if ((recomputes && (&dialect != &trl || config.has(recompute))) ||
      config.on({"fsdp_config.activation_checkpointing", "fsdp_config.fsdp_activation_checkpointing"}))
    draft.set("job.recompute", "full");
  if (any_on(config, {"activation_offloading", "use_unsloth_gc"}) ||
      mentions_any(config, recompute, {"offload", "unsloth"})) {
    if (const auto model = draft.model()) draft.set("job.offload.activation_layers", *model->layers);
  }
}

void read_trainer_numerics(Settings& config, Draft& draft) {
  const bool bf16 = any_on(config, {"bf16", "pure_bf16"});
  if (config.on({"fp8", "fp8.enabled"})) {
    draft.set("job.precision", "fp8");
  } else if (config.on({"fp16"}) && !bf16) {
    draft.set("job.precision", "fp16");
  } else if (bf16) {
    draft.fill("job.precision", "bf16");
  }
  draft.assume("job.precision", "bf16", "the file names no precision, and FP32 is not modelled");
  const Settings::Names optimizer{"optim", "optimizer", "optimizer._target_"};
  if (config.on({"pure_bf16"})) draft.set("job.optimizer.moment_bytes", 2);
  if (mentions_any(config, optimizer, {"8bit", "4bit", "fp8"})) draft.set("job.optimizer.moment_bytes", 1);
  if (mentions_any(config, optimizer, {"muon"}) || config.on({"use_muon"})) {
    draft.set("job.optimizer.kind", "muon");
  } else if (config.has(optimizer) && !mentions_any(config, optimizer, {"adam"})) {
    config.warn(optimizer, "is simulated as Adam");
  }
  if (mentions_any(config, optimizer, {"fused"}) || !config.has(optimizer))
    draft.set("job.stack.fused_optimizer", true);
}

void read_trainer_adapter(Settings& config, const Dialect& dialect, Draft& draft) {
  const std::string kind = &dialect == &llama_factory ? config.choice({"finetuning_type"}, {"lora", "full"})
                                                      : config.choice({"adapter"}, {"full", "lora", "qlora"});
  const double bits =
      config.count({"quantization_bit", "bits"}).value_or(config.on({"load_in_8bit"}) ? 8 : 16);
  const bool quantized = kind == "qlora" || any_on(config, {"q_lora", "use_qlora"});
  const bool in_4_bits = any_on(config, {"load_in_4bit", "use_4bit_quantization", "gptq"}) || bits <= 4 ||
                         mentions_any(config, model_keys, {"4bit", "int4", "gptq", "awq"});
  if (kind == "full" && !quantized &&
      !any_on(config, {"use_peft", "use_lora", "use_peft_lora", "lora_enable"}) &&
      !config.any_under({"peft."})) {
    if (in_4_bits || bits < 16)
      draft.warn("loads quantized weights but names no adapter, so all weights train, in 16 bits");
    return;
  }
  if (bits != 4 && bits < 16)
    draft.warn(fmt::format("frozen weights of {} bits are simulated in {}", bits, bits < 4 ? 4 : 16));
  const std::string modules =
      config.words({"lora_target_modules", "lora_target", "peft.target_modules"}).value_or(dialect.adapted);
  set_adapter(quantized || in_4_bits,
              config.count({"lora_r", "lora_rank", "peft.dim"}).value_or(dialect.rank),
              config.on({"lora_target_linear", "peft.match_all_linear"}) ? "all" : modules, draft);
}

void read_trainer_checkpoints(Settings& config, const Dialect& dialect, Draft& draft) {
  const std::string strategy = config.text({"save_strategy"}).value_or("steps");
  auto steps = config.number({"save_steps", "step_scheduler.ckpt_every_steps"});
  if (!steps && &dialect != &axolotl && &dialect != &automodel) steps = 500;
  const bool weights_only = config.on({"save_only_model"});
  const auto keep = config.count({"save_total_limit"}, 0);
  if (strategy == "no" || strategy == "false")
    return draft.warn("no checkpoints are saved, so a failure loses the whole run");
  if (strategy != "steps" || !(steps >= 1))
    return draft.skip("checkpoints, since no interval in steps is given");
  draft.set("job.checkpoint.every", fmt::format("{} steps", *steps));
  if (weights_only) draft.set("job.checkpoint.bytes_per_parameter", 2);
  if (keep > 0) draft.set("job.checkpoint.keep", *keep);
}

}  // namespace

void read_huggingface_trainer(Settings& config, Draft& draft) {
  config.refuse_any(other_tasks,
                    "changes the task, or which weights train, in a way that import does not read");
  if (!contains(std::array{"sft", "pt"}, folded_name(config.text({"stage"}).value_or("sft"))))
    config.refuse({"stage"}, "is read only as sft or pt");
  const Dialect& dialect = dialect_of(config, draft);
  draft.note(ImportNote::Kind::read, fmt::format("settings of {}, with its defaults", dialect.name));
  if (const auto name = config.text(model_keys)) take_named_model(*name, draft);
  read_accelerate_flags(draft);
  read_trainer_work(config, dialect, draft);
  read_trainer_sharding(config, dialect, draft);
  read_trainer_kernels(config, dialect, draft);
  read_trainer_numerics(config, draft);
  read_trainer_adapter(config, dialect, draft);
  read_trainer_checkpoints(config, dialect, draft);
  draft.takes_a_node = true;
  config.list_unread(harmless_trainer_keys);
}

void read_adapter_config(std::string_view text, Draft& draft) {
  Settings config = settings_in_yaml(text, {}, draft);
  config.choice({"peft_type"}, {"LORA"});
  config.refuse_any(other_tasks, "changes which weights train, in a way that import does not read");
  const std::string name = config.text({"base_model_name_or_path"}).value_or("");
  if (!name.empty()) take_named_model(name, draft);
  const Json* kind = draft.find("job.adapter.kind");
  const bool quantized =
      (kind && *kind == "qlora") || mentions_any(config, {"base_model_name_or_path"}, {"4bit"});
  if (!kind && !quantized)
    draft.note(ImportNote::Kind::assumed,
               "the frozen weights have 16 bits; for 4, give --set job.adapter.kind=qlora");
  set_adapter(quantized, config.count({"r"}).value_or(8),
              config.words({"target_modules"}).value_or(trl.adapted), draft);
  draft.imply_stack("pytorch-eager", "PEFT adapts a PyTorch model.");
}

}  // namespace clustersim
