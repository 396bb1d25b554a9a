#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/format.h>
#include <toml++/toml.h>

#include "models/fields/codec.hpp"
#include "models/units/errors.hpp"
#include "sim/import/shell/unknown_values.hpp"
#include "sim/import/trainers/trainers.hpp"
#include "sim/scenario/catalog.hpp"
#include "sim/scenario/text/text_scan.hpp"

// Defaults are those of torchtitan v0.2.2, the last to read TOML. Older places of a key follow its newest.

namespace clustersim {
namespace {

constexpr std::size_t largest_config = std::size_t{1} << 20;
constexpr std::ptrdiff_t most_dots_a_line = 200;
// clang-format off
constexpr auto harmless_titan_keys = std::to_array<std::string_view>({
    "job.", "profiling.", "profiler.", "metrics.", "optimizer.lr", "optimizer.beta", "optimizer.eps",
    "weight_decay", "lr_scheduler.", "_path", "folder", "dataset",
    "max_norm", "seed", "warmup_steps", "export_dtype", "model_only", "model_weights_only", "debug.",
    "comm.", "float8.", "validation.", "norm_type", "mixed_precision_reduce",
    "gc_freq", "output_dir"});
// clang-format on

std::string scalar_text(const toml::node& node) {
  if (const auto* text = node.as_string()) return unmarkable(text->get());
  if (const auto* flag = node.as_boolean()) return fmt::to_string(flag->get());
  return node.is_number() ? fmt::to_string(node.value_or(0.0)) : "";
}

void flatten_toml(const toml::table& table, const std::string& prefix, Settings& settings) {
  for (const auto& [key, node] : table) {
    const std::string name = prefix + std::string(key.str());
    if (const auto* inner = node.as_table()) {
      flatten_toml(*inner, name + ".", settings);
      continue;
    }
    Settings::Entry entry{.line = static_cast<int>(node.source().begin.line)};
    if (const auto* list = node.as_array()) {
      for (const toml::node& item : *list) entry.values.push_back(scalar_text(item));
    } else {
      entry.values = {scalar_text(node)};
    }
    settings.add(name, std::move(entry));
  }
}

Settings settings_in(std::string_view text, Draft& draft) {
  if (text.size() > largest_config) draft.refuse("is larger than the limit of 1 MiB for a config");
  const std::vector<std::string_view> lines = lines_of(text, draft.file());
  for (const std::string_view line : lines) {  // The library limits nested values, but not dotted keys.
    if (std::ranges::count(line, '.') > most_dots_a_line) draft.refuse("has keys that nest too deeply");
  }
  Settings settings(draft);
  try {
    flatten_toml(toml::parse(fmt::format("{}\n", fmt::join(lines, "\n"))), "", settings);
  } catch (const toml::parse_error& error) {
    draft.refuse(fmt::format("not valid TOML: {}", error.description()),
                 static_cast<int>(error.source().begin.line));
  }
  take_overrides(settings, draft);
  return settings;
}

void read_model(Settings& config, Draft& draft) {
  const std::string name = config.text({"model.name"}).value_or("llama3");
  const std::string flavor = config.text({"model.flavor"}).value_or("debugmodel");
  const bool described = draft.find("job.model") != nullptr;
  try {
    const bool deepseek = name == "deepseek_v3" && flavor == "671B";
    const std::string preset = preset_name("model", deepseek ? name : name + flavor);
    if (!described) return draft.set("job.model", preset);
    const Json& shape = find_preset("model", preset).at("value");
    const auto model = draft.model();
    if (model && (shape.value("layers", 0) != model->layers || shape.value("hidden", 0) != model->hidden))
      config.warn({"model.flavor"}, fmt::format("is {}, but another model is given, and is kept", preset));
  } catch (const BadValue&) {
    if (described) return;
    config.refuse(
        {"model.flavor"},
        fmt::format(
            "{:.80} is not in the catalog; import the model's config.json with this file, or give --model",
            flavor.empty() ? name : flavor + " of " + name));
  }
}

double degree(Settings& config, std::string_view name, double fallback = 1) {
  const auto in = [&](std::string_view section) { return fmt::format("{}.{}_degree", section, name); };
  const double found =
      config.count({in("parallelism"), in("training"), in("experimental")}, fallback).value_or(fallback);
  if (found == 0)
    config.refuse({in("parallelism"), in("training"), in("experimental")}, "is 0; give -1 or a count");
  return found;
}

void read_schedule(Settings& config, double stages, Draft& draft) {
  const Settings::Names names{"parallelism.pipeline_parallel_schedule",
                              "experimental.pipeline_parallel_schedule"};
  const std::string schedule = folded_name(config.text(names).value_or("1F1B"));
  const auto length = config.count({"parallelism.pipeline_parallel_layers_per_stage"});
  if (stages == 1 || schedule == "1f1b") return;
  if (schedule == "gpipe") return draft.set("job.parallelism.schedule", "gpipe");
  if (schedule.ends_with("zerobubble")) {
    config.warn(names, "is simulated as the plain zero-bubble schedule");
    return draft.set("job.parallelism.schedule", "zero-bubble");
  }
  if (schedule == "dualpipev")
    config.refuse(
        names,
        "is not modelled; dualpipe here feeds the pipeline from both ends, and holds each layer twice");
  if (schedule != "interleaved1f1b") config.refuse(names, "is not modelled");
  const auto model = draft.model();
  const auto layers = model ? model->layers : std::nullopt;
  draft.set("job.parallelism.virtual_stages",
            length && layers ? std::ceil((*layers + 2) / *length / stages) : 2);
}

void read_titan_layout(Settings& config, Draft& draft) {
  const double tensor = degree(config, "tensor_parallel");
  const double stages = degree(config, "pipeline_parallel");
  const double context = degree(config, "context_parallel");
  const double expert = degree(config, "expert_parallel");
  const double copies = degree(config, "data_parallel_replicate");
  const double shards =
      std::max(degree(config, "data_parallel_shard", -1), degree(config, "data_parallel", -1));
  draft.set("job.parallelism.tensor", tensor);
  draft.set("job.parallelism.pipeline", stages);
  draft.set("job.parallelism.context", context);
  if (expert > 1) draft.set("job.parallelism.expert", expert);
  if (degree(config, "expert_tensor_parallel") > 1 || expert > 1) {
    draft.set("job.parallelism.split_experts", degree(config, "expert_tensor_parallel") > 1);
  }
  draft.set("job.parallelism.tensor_overlap",
            config.on({"parallelism.enable_async_tensor_parallel",
                       "experimental.enable_async_tensor_parallel", "compile.enable_async_tensor_parallel"}));
  const std::string reshard =
      config.choice({"parallelism.fsdp_reshard_after_forward", "training.fsdp_reshard_after_forward"},
                    {"default", "always", "never"});
  const bool keeps_weights = reshard == "never" || (reshard == "default" && stages > 1);
  draft.set("job.parallelism.zero", shards == 1 && context == 1 ? 0 : keeps_weights ? 2 : 3);
  if (shards > 1 || shards == -1) draft.sharded_copies = copies;
  if (shards > 0) draft.world = copies * shards * context * tensor * stages;
  read_schedule(config, stages, draft);
  if (context > 1) {
    const bool ring = config.text({"parallelism.context_parallel_rotate_method"}) == "alltoall";
    draft.set("job.parallelism.context_kind", ring ? "ring" : "all-gather");
  }
  if (config.text({"parallelism.enable_sequence_parallel"}) == "false")
    draft.set("job.parallelism.sequence_parallel", false);
  if (expert == 1) return;
  const std::string backend =
      config.choice({"parallelism.expert_parallel_comm_backend"}, {"standard", "deepep", "hybridep"});
  if (backend != "standard") draft.set("job.stack.dispatcher", backend);
  if (config.on({"debug.moe_force_load_balance", "training.debug_moe_force_load_balance"}))
    draft.set("job.expert_routing", "forced-even");
}

/// The newest code counts a batch in tokens.
std::optional<double> samples_in(Settings& config, std::string_view key, double sequence) {
  const auto tokens = config.count({key}, -1);
  if (!(tokens > 0)) return std::nullopt;
  if (std::fmod(*tokens, sequence) != 0)
    config.refuse({key}, fmt::format("is not a whole number of sequences of {}", sequence));
  return *tokens / sequence;
}

void read_titan_batch(Settings& config, Draft& draft) {
  const double stages = degree(config, "pipeline_parallel");
  const double sequence = config.count({"training.max_context_length", "training.seq_len"}).value_or(2048);
  draft.set("job.sequence_length", sequence);
  double local = config.count({"training.local_batch_size", "training.batch_size"}).value_or(8);
  double micro = config.count({"parallelism.pipeline_parallel_microbatch_size"}).value_or(1);
  if (const auto count = config.count({"experimental.pipeline_parallel_microbatches"}))
    micro = local / *count;
  if (const auto samples = samples_in(config, "training.num_tokens_per_microbatch_per_dp_rank", sequence)) {
    micro = *samples;
    local = micro * (stages > 1 ? config.count({"parallelism.num_pp_microbatches"}).value_or(1) : 1);
  }
  draft.set("job.micro_batch", stages > 1 ? micro : local);
  const double global = samples_in(config, "training.num_tokens_per_train_step", sequence)
                            .value_or(config.count({"training.global_batch_size"}, -1).value_or(-1));
  if (global > 0) draft.set("job.global_batch", global);
  draft.batch_per_replica = global > 0 ? std::nullopt : std::optional(local);
}

void read_titan_converters(Settings& config, Draft& draft) {
  const std::string listed = config.words({"model.converters"}).value_or("");
  const char* precision = config.on({"float8.enable_float8_linear"}) ? "fp8" : "bf16";
  for (const std::string_view converter : words_of(listed, " ,")) {
    if (!converter.ends_with("float8") && !converter.ends_with("mx"))
      config.refuse({"model.converters"},
                    fmt::format("names {:.80}, which changes the model and is not read", converter));
    precision = converter.ends_with("mx") ? "mxfp8" : "fp8";
  }
  draft.set("job.precision", precision);
  if (precision != std::string_view("fp8")) return;
  if (config.on(
          {"quantize.linear.float8.enable_fsdp_float8_all_gather", "float8.enable_fsdp_float8_all_gather"}))
    draft.set("job.stack.fp8_weights", true);
  const Settings::Names recipe{"quantize.linear.float8.recipe_name", "float8.recipe_name"};
  if (config.text(recipe).value_or("tensorwise") != "tensorwise")
    config.warn(recipe, "is simulated as per-tensor scaling");
}

void read_titan_kernels(Settings& config, Draft& draft) {
  const std::string compiled = config.on({"compile.enable", "training.compile"})
                                   ? config.words({"compile.components"}).value_or("model")
                                   : "";
  const bool compiles_model = compiled.find("model") != compiled.npos;
  draft.name_stack(compiles_model ? "pytorch-compile" : "pytorch-eager");
  if (!compiles_model && compiled.find("loss") != compiled.npos) {
    // The compiler fuses the cast to fp32 into the loss.
    draft.set("job.stack.fused_loss", true);
    draft.set("job.stack.fp32_logits", false);
  }
  if (const auto chunks = config.count({"loss.num_chunks"})) draft.set("job.stack.loss_chunks", *chunks);
  const bool whole_loss =
      config.on({"parallelism.disable_loss_parallel", "training.disable_loss_parallel"}) ||
      config.text({"training.enable_loss_parallel"}) == "false";
  if (degree(config, "tensor_parallel") > 1 && whole_loss == compiles_model)
    draft.set("job.stack.splits_loss", !whole_loss);
  if (const auto kernel = config.text({"optimizer.implementation"}))
    draft.set("job.stack.fused_optimizer", kernel->starts_with("fused"));
}

void read_numerics(Settings& config, Draft& draft) {
  const std::string optimizer = folded_name(config.text({"optimizer.name"}).value_or("adam"));
  if (optimizer.ends_with("muon")) {
    draft.set("job.optimizer.kind", "muon");
  } else if (!optimizer.starts_with("adam")) {
    config.warn({"optimizer.name"}, "is simulated as Adam");
  }
  if (config.text({"training.mixed_precision_reduce"}) == "bfloat16")
    draft.set("job.stack.fp32_gradients", false);
  if (config.text({"training.dtype"}) == "bfloat16") draft.set("job.optimizer.moment_bytes", 2);
  if (config.on({"training.enable_cpu_offload", "parallelism.fsdp_enable_cpu_offloading"}))
    offload_optimizer(draft);
  if (config.text({"training.mixed_precision_param"}).value_or("bfloat16") != "bfloat16") {
    config.refuse({"training.mixed_precision_param"}, "is modelled only as bfloat16");
  }
  read_titan_converters(config, draft);
}

void read_titan_recompute(Settings& config, Draft& draft) {
  const std::string mode =
      config.choice({"activation_checkpoint.mode"}, {"selective", "none", "full", "memory_budget"});
  const std::string option = config.text({"activation_checkpoint.selective_ac_option"}).value_or("2");
  if (mode == "none" || mode == "full" || (mode == "selective" && (option == "op" || option == "1"))) {
    return draft.set("job.recompute", option == "1" && mode == "selective" ? "full" : mode);
  }
  const auto model = draft.model();
  if (const auto every = plain_number(option); mode == "selective" && model && every > 1) {
    draft.set("job.recompute", "full");
    return draft.set(
        "job.recompute_layers",
        std::max(1.0, std::floor(*model->layers / degree(config, "pipeline_parallel") / *every)));
  }
  draft.assume("job.recompute", "selective",
               mode == "selective" ? fmt::format("approximates recomputing one layer in {}", option)
                                   : fmt::format("approximates the mode {}", mode));
}

void read_checkpoints(Settings& config, Draft& draft) {
  const double interval = config.count({"checkpoint.interval"}).value_or(500);
  const bool seconds = config.text({"checkpoint.interval_type"}) == "seconds";
  const bool async =
      config.choice({"checkpoint.async_mode"}, {"disabled", "async", "async_with_pinned_mem"}) != "disabled";
  const double keep = config.count({"checkpoint.keep_latest_k"}, 0).value_or(10);
  if (!config.on({"checkpoint.enable", "checkpoint.enable_checkpoint"})) {
    return draft.warn("checkpoints are not enabled, so a failure loses the whole run");
  }
  draft.set("job.checkpoint.every", fmt::format("{} {}", interval, seconds ? "s" : "steps"));
  draft.set("job.checkpoint.mode", async ? "async" : "sync");
  draft.set("job.checkpoint.keep", keep == 0 ? Json("all") : Json(keep));
}

}  // namespace

void read_torchtitan(std::string_view text, Draft& draft) {
  Settings config = settings_in(text, draft);
  read_torchtitan_settings(config, draft);
}

void read_torchtitan_settings(Settings& config, Draft& draft) {
  if (const auto function = config.text({"config"})) {
    if (!add_torchtitan_recipe(*function, config)) {
      config.refuse({"config"},
                    fmt::format("{:.80} is a Python function, which is not read, and not one of torchtitan's "
                                "own recipes; import the run's log instead, or start from `clustersim init`",
                                *function));
    }
    config.has({"module"});
    draft.note(
        ImportNote::Kind::assumed,
        fmt::format("{} is assumed to match torchtitan's own recipe; check the sequence length and the batch",
                    *function));
  }
  read_model(config, draft);
  read_titan_layout(config, draft);
  read_titan_batch(config, draft);
  read_titan_kernels(config, draft);
  read_numerics(config, draft);
  read_titan_recompute(config, draft);
  draft.set("job.target", {{"steps", config.count({"training.steps"}).value_or(10'000)}});
  read_checkpoints(config, draft);
  if (config.on({"validation.enable", "validation.enabled"})) draft.skip("pauses for validation");
  config.list_unread(harmless_titan_keys);
}

}  // namespace clustersim
