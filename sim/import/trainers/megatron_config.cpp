#include <algorithm>
#include <array>
#include <set>

#include <boost/algorithm/string/erase.hpp>
#include <fmt/format.h>

#include "models/fields/codec.hpp"
#include "models/units/lists.hpp"
#include "sim/import/trainers/trainers.hpp"
#include "sim/scenario/catalog.hpp"
#include "sim/scenario/text/text_scan.hpp"

// These configs mostly spell Megatron-LM's flags with underscores, so they are turned into flags.

namespace clustersim {
namespace {

// Where several hold a setting, the first counts: the later ones are filled in from it at the start of a run.
constexpr auto sections_of_flags = std::to_array<std::string_view>(
    {"trainer.strategy.ddp", "trainer.strategy", "trainer.plugins", "comm_overlap", "mixed_precision", "ddp",
     "dist", "train", "checkpoint", "model", "model.config", "language_model", "model_parallel", "optimizer",
     "model.optim", "optim.config", ""});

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
    {"save_optim", "--no-save-optim", true},
    {"mcore_gpt", "--use-legacy-models", true},
    {"use_flash_attention", "--use-flash-attn"},
    {"data.global_batch_size", "--global-batch-size"},
    {"data.micro_batch_size", "--micro-batch-size"},
    {"data.seq_length", "--seq-length"},
    {"dataset.seq_length", "--seq-length"},
    {"dataset.sequence_length", "--seq-length"},
    {"dataset.reset_attention_mask", "--reset-attention-mask"},
    {"dataset.inter_document_masking", "--reset-attention-mask"},
    {"model.data.train_ds.global_batch_size", "--global-batch-size"},
    {"model.data.train_ds.micro_batch_size", "--micro-batch-size"},
    {"trainer.strategy.ddp.bucket_size", "--ddp-bucket-size"},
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

// They are read apart from the flags, or change nothing by themselves: NeMo's fp8_hybrid needs its fp8.
// clang-format off
constexpr auto plain_keys = std::to_array<std::string_view>({
    "_target_", "name", "megatron_amp_O2", "lr", "betas", "activation", "activation_func", "hf_model_id",
    "restore_from_path", "precision", "mixed_precision", "fp8_hybrid", "fp8_e4m3", "grad_sync_dtype",
    "bucket_cap_mb", "most_recent_k"});

// What NVIDIA's recipes turn on, unlike Megatron-LM's defaults.
constexpr auto usual_in_recipes = std::to_array<std::pair<const char*, const char*>>({
    {"--hidden-dropout", "0"}, {"--attention-dropout", "0"}, {"--cross-entropy-loss-fusion", "true"},
    {"--overlap-grad-reduce", "true"}, {"--overlap-param-gather", "true"}, {"--manual-gc", "true"},
    {"--moe-grouped-gemm", "true"}, {"--moe-token-dispatcher-type", "alltoall"}});
// clang-format on

bool is_false(const Settings::Entry& entry) { return folded_name(entry.values.front()) == "false"; }

/// Megatron-Bridge writes a dtype or an enum as a map.
std::string without_wrapper(const std::string& key, const Settings::Entry& entry) {
  const bool wraps = key.ends_with("._name_") ||
                     (key.ends_with("dtype._target_") && entry.values.front().starts_with("torch."));
  return wraps ? key.substr(0, key.rfind('.')) : key;
}

/// A list as its flag takes it.
std::vector<std::string> list_as_flag(std::string_view flag, std::vector<std::string> values) {
  if (values.size() > 1 && flag.ends_with("-freq")) return {"[" + joined_by(values, ",") + "]"};
  if (values.back() != "|" || !flag.ends_with("-layout")) return values;
  const std::map<std::string, std::string> letters{
      {"embedding", "E"}, {"decoder", "t"}, {"mtp", "m"}, {"loss", "L"}};
  values.pop_back();
  return {summed(values,
                 [&](const std::string& part) { return letters.contains(part) ? letters.at(part) : part; })};
}

struct KeyAsFlag {
  std::string flag;
  Settings::Entry entry;
  bool on = false;
  std::ptrdiff_t rank = 0;  // The lowest counts.
};

std::optional<KeyAsFlag> flag_of(const std::string& written, Settings::Entry entry) {
  const std::string key = without_wrapper(written, entry);
  const std::size_t dot = key.rfind('.');
  const std::string leaf = key.substr(dot + 1);
  const auto section = std::ranges::find(sections_of_flags, dot == key.npos ? "" : key.substr(0, dot));
  const bool in_section = section != sections_of_flags.end();
  const auto other = std::ranges::find_if(other_spellings, [&](const Spelling& spelling) {
    return spelling.key == key || (in_section && spelling.key == leaf);
  });
  const bool renamed = other != other_spellings.end();
  if (!renamed && (!in_section || contains(plain_keys, leaf))) return std::nullopt;
  std::string flag = renamed ? std::string(other->flag) : "--" + leaf;
  std::ranges::replace(flag, '_', '-');
  const bool on = is_false(entry) == (renamed && other->if_false) && entry.values.front() != "-1";
  const std::ptrdiff_t rank = entry.overrides ? -2 : in_section ? section - sections_of_flags.begin() : -1;
  entry.values = is_false(entry) ? std::vector<std::string>{} : list_as_flag(flag, entry.values);
  entry.written = key;
  return KeyAsFlag{std::move(flag), std::move(entry), on, rank};
}

/// Returns every flag that the config has a say on. A switch is on if any section has it on, unless the
/// command line turns it off.
std::set<std::string> add_flags(Settings& config, Settings& flags) {
  const bool offloads =
      config.on({"model.cpu_offloading", "model.config.cpu_offloading", "model_parallel.cpu_offloading"});
  std::multimap<std::ptrdiff_t, KeyAsFlag> ranked;
  for (const auto& [key, entry] : config.entries()) {
    const auto found = flag_of(key, entry);
    if (found && (offloads || !key.ends_with("cpu_offloading_num_layers")))
      ranked.emplace(found->rank, *found);
  }
  std::set<std::string> stated;
  std::set<std::string> settled;
  for (const auto& [rank, key] : ranked) {
    stated.insert(key.flag);
    if ((key.on || key.entry.overrides) && settled.insert(key.flag).second && key.on)
      flags.add(key.flag, key.entry);
  }
  return stated;
}

/// In Megatron's own test and model-zoo files, the keys are the flags.
void add_model_argument(const std::string& key, Settings::Entry entry, Settings& flags) {
  if (is_false(entry)) return;
  entry.values = list_as_flag(key, entry.values);
  flags.add(key.substr(key.find('.') + 1), std::move(entry));
}

/// What one key implies of several flags.
void add_implied_flags(Settings& config, const std::set<std::string>& stated, Settings& flags, Draft& draft) {
  const auto imply = [&](bool holds, const char* flag, std::vector<std::string> values = {}) {
    if (holds && !flags.entries().contains(flag)) flags.add(flag, {std::move(values)});
  };
  const auto says = [&](Settings::Names keys, std::string_view part) {
    return config.text(keys).value_or("").find(part) != std::string::npos;
  };
  const Settings::Names precision{"mixed_precision", "trainer.plugins.precision", "trainer.precision",
                                  "model.precision"};
  imply(says(precision, "bf16"), "--bf16");
  imply(says(precision, "16") && !says(precision, "bf16"), "--fp16");
  imply(says(precision, "fp8"), "--fp8-format");
  imply(says(precision, "nvfp4"), "--fp4-format");
  if (says(precision, "fp8")) {
    const bool blocks = says(precision, "subchannel");
    flags.add("--fp8-recipe", {{blocks ? "blockwise" : says(precision, "mxfp8") ? "mxfp8" : "tensorwise"}});
    imply(!blocks, "--fp8-param-gather");
  }
  imply(says({"model.optim.grad_sync_dtype"}, "16"), "--grad-reduce-in-bf16");
  imply(says({"model.activation", "language_model.activation_func"}, "glu"), "--swiglu");
  imply(flags.entries().contains("--num-query-groups") && !config.has({"group_query_attention"}),
        "--group-query-attention");
  imply(flags.entries().contains("--async-save") && !config.any_under({"language_model."}),
        "--use-persistent-ckpt-worker");
  imply(says({"model.optim.name"}, "distributed"), "--use-distributed-optimizer");
  if (!stated.contains("--use-distributed-optimizer") &&
      !config.any_under({"model.optim.name", "language_model."})) {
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

/// From a class such as nemo.collections.llm.Llama31Config8B, whose name has no dots.
std::optional<std::string> preset_of_class(const std::string& target) {
  std::string name = folded_name(target.substr(target.rfind('.') + 1));
  for (const char* word : {"config", "modelprovider"}) boost::erase_first(name, word);
  for (const std::string_view preset : preset_names("model")) {
    std::vector<std::string> names =
        find_preset("model", preset).value("aliases", std::vector<std::string>{});
    names.emplace_back(preset);
    for (const std::string& each : names) {
      if (boost::erase_all_copy(folded_name(each), ".") == name) return std::string(preset);
    }
  }
  return std::nullopt;
}

/// The file holds changes to a recipe in Python, or to a checkpoint's own config.
void stand_in_for_recipe(Settings& config, const std::set<std::string>& stated, Settings& flags,
                         Draft& draft) {
  std::optional<std::string> name = config.text({"model.hf_model_id", "model.restore_from_path"});
  if (!name) name = preset_of_class(config.text({"model.config._target_", "model._target_"}).value_or(""));
  if (name) take_named_model(*name, draft);
  const bool in_python = !config.any_under({"MODEL_ARGS.", "model.optim."});
  draft.warn(fmt::format(
      "gives no model shape, so it may hold only overrides of a recipe; whatever it leaves out takes {}",
      in_python ? "the usual settings of NVIDIA's recipes, and 1 for a parallel size"
                : "Megatron-LM's defaults"));
  if (!in_python) return;
  for (const auto& [flag, value] : usual_in_recipes) {
    if (!stated.contains(flag)) flags.add(flag, {.values = {value}, .asked = true});
  }
  if (!flags.any_under({"--bf16", "--fp16"})) flags.add("--bf16", {});
}

void refuse_other_configs(Settings& config, const Settings& flags, Draft& draft) {
  for (const char* task : {"model.dpo.", "model.ppo.", "model.mm_cfg.", "model.encoder.", "model.decoder.",
                           "model.teacher.", "model.kd_config."}) {
    if (config.any_under({task}))
      draft.refuse(fmt::format("{}* describes a task or an architecture that is not modelled", task));
  }
  const Settings::Names classes{"model.config._target_", "model._target_"};
  const std::string target = config.text(classes).value_or("");
  for (const char* other : {"T5", "Bert", "VL", "Llava", "Neva", "Gemma", "Llama4", "diffusion"}) {
    if (target.find(other) != target.npos && flags.any_under({"--hidden-size"}))
      config.refuse(
          classes,
          "builds layers in Python that its keys do not describe; remove hidden_size from the file, "
          "and import the model's config.json with it");
  }
  const bool has_sign =
      config.any_under({"trainer.num_nodes", "model.hf_model_id"}) ||
      flags.any_under({"--tensor-model-parallel-size", "--pipeline-model-parallel-size",
                       "--context-parallel-size", "--expert-model-parallel-size", "--num-attention-heads",
                       "--train-iters", "--seq-length", "--encoder-seq-length", "--global-batch-size"});
  if (!has_sign || config.any_under({"out_dir", "model._component_", "actor_rollout_ref."}))
    draft.refuse("is not the config of a trainer that import reads; describe the job with `clustersim init`");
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
  if (const auto size = config.count({"model.optim.bucket_cap_mb"});
      size && draft.number("job.parallelism.zero") < 2)
    draft.set("job.parallelism.bucket_size", fmt::format("{} MiB", *size));
  read_peft(config, draft);
}

}  // namespace

void read_megatron_config(Settings& config, Draft& draft) {
  Settings flags(draft);
  std::set<std::string> stated;
  if (config.any_under({"MODEL_ARGS."})) {
    for (const auto& [key, entry] : config.entries()) {
      if (key.starts_with("MODEL_ARGS.")) add_model_argument(key, entry, flags);
    }
  } else {
    stated = add_flags(config, flags);
    refuse_other_configs(config, flags, draft);
    add_implied_flags(config, stated, flags, draft);
  }
  if (!flags.entries().contains("--hidden-size")) stand_in_for_recipe(config, stated, flags, draft);
  read_megatron_model(flags, draft);
  read_megatron_job(flags, draft);
  read_recipe_beyond_flags(config, draft);
}

}  // namespace clustersim
