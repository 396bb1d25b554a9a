#include "sim/import/import.hpp"

#include <algorithm>
#include <cmath>

#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/replace.hpp>

#include "models/units/lists.hpp"
#include "models/units/readable.hpp"
#include "models/workload/layers/transformer.hpp"
#include "sim/import/models/huggingface.hpp"
#include "sim/import/trainers/trainers.hpp"
#include "sim/import/usual_parts.hpp"
#include "sim/scenario/document.hpp"
#include "sim/scenario/load.hpp"
#include "sim/scenario/spec_json.hpp"
#include "sim/scenario/text/text_scan.hpp"

namespace clustersim {
namespace {

/// In the order of reading: each may need what those before it give.
enum class Format {
  scenario,
  huggingface,
  deepspeed,
  script,
  accelerate,
  trainer_config,
  adapter,
  torchtitan,
  topology_conf,
  topology_yaml,
  training_log,
  nccl_log
};

bool holds_any(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return text.find(part) != text.npos; });
}

Format json_format(const InputFile& file) {
  const Json json = parse_python_json(file.text, shown_path(file.path));
  const auto has_any = [&](std::initializer_list<const char*> keys) {
    return std::ranges::any_of(keys, [&](const char* key) { return json.contains(key); });
  };
  if (has_any({"peft_type"})) return Format::adapter;
  if (has_any({"model_name_or_path", "base_model"}) && !has_any({"architectures", "hidden_size"}))
    return Format::trainer_config;
  if (has_any({"log_history", "train_runtime"})) return Format::training_log;
  if (has_any({"model_type", "architectures"})) return Format::huggingface;
  if (has_any({"cluster", "job", "extends"})) return Format::scenario;
  if (has_any({"zero_optimization", "train_batch_size", "train_micro_batch_size_per_gpu", "bf16", "fp16"})) {
    return Format::deepspeed;
  }
  refuse_file(
      shown_path(file.path),
      "is JSON, but not a scenario, a DeepSpeed config or a Hugging Face config (which has a model_type)");
}

Format format_of(const InputFile& file) {
  const std::string_view text = file.text;
  if (trimmed(text).empty()) refuse_file(shown_path(file.path), "is empty");
  if (text.starts_with("#!")) return Format::script;
  std::vector<std::string_view> code = lines_of(text, shown_path(file.path));
  for (std::string_view& line : code) line = trimmed(line);
  std::erase_if(code, [](std::string_view line) {
    return line.empty() || line.starts_with('#') || line.starts_with("//");
  });
  const auto any_begins = [&](std::initializer_list<std::string_view> starts) {
    return std::ranges::any_of(starts, [&](std::string_view start) {
      return std::ranges::any_of(code, [&](std::string_view line) {
        return boost::istarts_with(line.substr(0, start.size()), start);
      });
    });
  };
  if (!code.empty() &&
      ((code.front().starts_with('{') && !code.front().starts_with("{'")) || code.front().starts_with("/*")))
    return json_format(file);
  const auto logs_a_rate = [](std::string_view line) {
    return holds_any(line, {"step:"}) && holds_any(line, {"mfu"}) && holds_any(line, {"tps:", "wps:"});
  };
  if (holds_any(text, {"elapsed time per iteration", "CurrSamplesPerSec", "train_step_timing in s",
                       "train_steps_per_second", "{'loss':", "* Running training *"}) ||
      std::ranges::any_of(code, logs_a_rate))
    return Format::training_log;
  if (holds_any(text, {"busbw"})) return Format::nccl_log;
  if (any_begins({"switchname", "blockname", "ringname"})) return Format::topology_conf;
  if (any_begins({"- topology:", "topology:"})) return Format::topology_yaml;
  if (any_begins({"[model]", "[training]", "[parallelism]"})) return Format::torchtitan;
  if (any_begins({"distributed_type:", "compute_environment:"})) return Format::accelerate;
  if (any_begins({"model_args:", "language_model:", "trainer:", "model:", "train:", "base_model:",
                  "model_name_or_path:"}))
    return Format::trainer_config;
  if (holds_any(text, {"#SBATCH", "sbatch ", "--num-layers", "--tensor-model-parallel-size", "--hidden-size",
                       "torchrun", "run_train.sh", "accelerate launch", "--model_name_or_path",
                       "llamafactory-cli", "axolotl train", ".global_batch_size="}))
    return Format::script;
  refuse_file(shown_path(file.path),
              "is not recognised; import reads a Hugging Face config.json, a launch script, a config of "
              "Megatron-LM, NeMo, Megatron-Bridge, torchtitan, "
              "DeepSpeed, accelerate, Axolotl, LLaMA-Factory or TRL, Slurm's topology.conf or topology.yaml, "
              "nccl-tests output, a training "
              "log, or a scenario to build on");
}

void read_model_config(std::string_view text, Draft& draft) {
  try {
    Json model;
    const HuggingFaceModel found = read_huggingface(parse_python_json(text, draft.file()), model);
    draft.set("job.model", model);
    draft.note(ImportNote::Kind::read, fmt::format("a model of the {} family", found.family));
    for (const std::string& part : found.left_out) draft.skip(part);
  } catch (const BadConfigKeys& error) {
    std::set<std::string> paths;
    for (const Problem& problem : error.problems) paths.insert(problem.path);
    std::map<std::string, int> lines = lines_of_paths(text, paths);
    for (const Problem& problem : error.problems) draft.object(problem.message, lines[problem.path]);
  } catch (const BadValue& error) {
    draft.refuse(error.what());
  }
}

void read_file(const InputFile& file, Format format, const ImportOptions& options, Draft& draft,
               Imported& imported) {
  draft.open(shown_path(file.path));
  switch (format) {
    case Format::scenario: return draft.merge(Document(file.text, file.path, {}, options.files).merged());
    case Format::huggingface: return read_model_config(file.text, draft);
    case Format::deepspeed: return read_deepspeed(parse_json(file.text, draft.file()), draft, file.text);
    case Format::script: return read_launch_script(file.text, options, draft);
    case Format::accelerate:
    case Format::trainer_config: return read_trainer_config(file.text, options, draft);
    case Format::adapter: return read_adapter_config(file.text, draft);
    case Format::torchtitan: return read_torchtitan(file.text, draft);
    case Format::topology_conf: return read_topology_conf(file.text, draft);
    case Format::topology_yaml: return read_topology_yaml(file.text, draft);
    case Format::training_log: return append(imported.logged_steps, read_training_log(file.text, draft));
    case Format::nccl_log: return append(imported.nccl_tables, read_nccl_log(file.text, options, draft));
  }
}

/// A launch whose config file was not given may still say enough on its command line.
void read_lone_launch(Draft& draft) {
  using enum Draft::Trainer;
  const Draft::Trainer trainer = *draft.launched;
  Settings config(draft);
  take_overrides(config, draft);
  if (trainer == torchtitan && config.any_under({"config"})) {
    read_torchtitan_settings(config, draft);
  } else if (trainer == huggingface && config.any_under({"model_name_or_path"})) {
    read_huggingface_trainer(config, draft);
  } else if (trainer == nemo) {
    read_megatron_config(config, draft);
  } else {
    read_accelerate_flags(draft);
    draft.imply_stack("pytorch-eager", "the script launches a PyTorch model.");
    draft.note(
        ImportNote::Kind::missing,
        fmt::format("the job, since files that a script names are not opened; import its {} file with it",
                    trainer == torchtitan ? "TOML" : "YAML"));
  }
  draft.refuse_if_objected();
}

/// Turns what waited for the number of GPUs into fields.
void settle_batch(Draft& draft) {
  draft.open("");
  const auto gpus = draft.gpus();
  if (!gpus) {
    if (draft.find("job.global_batch")) draft.batch_per_replica.reset();
    const bool batch_open =
        draft.batch_per_replica && draft.batch_per_replica != draft.number("job.micro_batch");
    const bool has_batch = draft.find("job.global_batch") != nullptr;
    if (draft.micro_batches && !has_batch) draft.skip("gradient accumulation, which needs --gpus");
    if (batch_open || (draft.micro_batches && has_batch) || draft.sharded_copies > 1) {
      draft.refuse(
          "the batch or the shard group depends on the number of GPUs; give --gpus, or --nodes and --gpu");
    }
    return;
  }
  const double replicas = *gpus / draft.gpus_per_replica();
  if (replicas != std::floor(replicas) || replicas < 1) return;  // Validation says why.
  if (draft.micro_batches && !draft.batch_per_replica && !draft.find("job.global_batch")) {
    draft.assume("job.micro_batch", 1, "the config leaves it to the trainer");
    draft.batch_per_replica = *draft.micro_batches * draft.number("job.micro_batch").value_or(1);
  }
  if (draft.batch_per_replica) draft.fill("job.global_batch", *draft.batch_per_replica * replicas);
  const auto batch = draft.number("job.global_batch");
  if (draft.batch_per_replica && batch != *draft.batch_per_replica * replicas) {
    draft.warn(fmt::format("the batch works out to {} on {}, which differs from the stated one",
                           *draft.batch_per_replica * replicas, count_of(replicas, "replica")));
  }
  if (draft.micro_batches && batch) draft.fill("job.micro_batch", *batch / replicas / *draft.micro_batches);
  if (draft.sharded_copies > 1) draft.set("job.parallelism.shard_group", replicas / draft.sharded_copies);
  if (draft.shards_within_node)
    draft.fill("job.parallelism.shard_group", std::min(replicas, *draft.gpus_per_node()));
}

std::string flag_for(const std::string& path) {
  if (path == "cluster") return "--gpus and --gpu";
  if (path == "cluster.nodes") return "--nodes or --gpus";
  if (path == "cluster.node" || path == "cluster.node.gpu") return "--gpu";
  if (path == "job.model") return "--model, or import a config.json";
  if (path == "job.sequence_length") return "--sequence-length";
  return fmt::format("--set {}=VALUE", path);
}

/// Says what the scenario comes to, or what keeps it from running. A measured step needs no checkpoints,
/// and its log may fill what the other files lack.
void review(Draft& draft, const std::vector<LoggedSteps>& logged) {
  const auto model = draft.model();
  if (model) {
    const Transformer shape(*model);
    draft.note(ImportNote::Kind::read,
               fmt::format("{} parameters{}", with_commas(shape.parameters()),
                           shape.experts > 0
                               ? fmt::format(", {} of them active", with_commas(shape.active_parameters()))
                               : ""));
  } else if (draft.find("job.model.hidden") && !draft.find("job.model.vocab")) {
    draft.note(ImportNote::Kind::missing,
               "job.model.vocab, which the tokenizer decides; give --set job.model.vocab=VALUE");
  }
  std::vector<std::string> sets;
  if (!logged.empty()) {
    sets = logged.front().sets;
    if (const auto batch = logged.front().global_batch; batch && model)
      add_text(sets, "job.global_batch={}", *batch);
    if (draft.find("job.checkpoint")) sets.emplace_back("job.checkpoint=null");
  }
  try {
    const Scenario scenario = parse_scenario(draft.scenario().dump(), sets, "scenario.json", draft.files());
    if (!scenario.job || !scenario.job->tokens_per_step()) return;
    const JobSpec& job = *scenario.job;
    const double replicas = scenario.cluster.gpus() / job.parallelism.gpus_per_replica();
    draft.note(
        ImportNote::Kind::read,
        fmt::format("{} as {}; each step runs {} per replica, and {} tokens in total",
                    count_of(scenario.cluster.gpus(), "GPU"), count_of(replicas, "data-parallel replica"),
                    count_of(job.samples_per_step() / replicas / job.micro_batch, "micro-batch"),
                    with_commas(*job.tokens_per_step())));
  } catch (const InputError& error) {
    const auto batch = draft.number("job.global_batch");
    const auto sequence = draft.number("job.sequence_length");
    if (batch && sequence && logged.empty() && !draft.find("job.documents"))
      draft.note(ImportNote::Kind::read, fmt::format("{} tokens per step", with_commas(*batch * *sequence)));
    for (const Problem& problem : error.problems) {
      if (!problem.message.starts_with("is missing")) {
        draft.warn(fmt::format("it will not run as it is: {}: {}", problem.path, problem.message));
      } else if (problem.path != "job.model.vocab" || !draft.find("job.model.hidden")) {
        draft.note(ImportNote::Kind::missing,
                   fmt::format("{}; give {}", problem.path, flag_for(problem.path)));
      }
    }
  }
}

}  // namespace

bool is_scenario(const InputFile& file) { return format_of(file) == Format::scenario; }

Imported import_files(std::vector<InputFile> files, const ImportOptions& options) {
  for (InputFile& file : files) boost::replace_all(file.text, "\u00A0", " ");  // As copied from a web page.
  std::multimap<Format, const InputFile*> ordered;
  for (const InputFile& file : files) ordered.emplace(format_of(file), &file);
  Draft draft = pinned_draft(options.sets, options.files);
  draft.gpus_pinned = options.gpus || draft.pinned_nodes();
  Imported imported;
  const auto read_up_to = [&](Format end) {
    for (; !ordered.empty() && ordered.begin()->first <= end; ordered.erase(ordered.begin())) {
      read_file(*ordered.begin()->second, ordered.begin()->first, options, draft, imported);
      draft.refuse_if_objected();
    }
    draft.open("");
  };
  read_up_to(Format::torchtitan);
  if (draft.launched) {
    draft.open(shown_path(std::ranges::find(files, Format::script, format_of)->path));
    read_lone_launch(draft);
    draft.open("");
  }
  if (options.gpus || draft.world) {
    if (!options.gpus && draft.gpus() && draft.gpus() != draft.world) {
      draft.refuse(fmt::format("the parallel degrees multiply to {} GPUs, but the cluster has {}",
                               *draft.world, *draft.gpus()));
    }
    if (options.gpus && draft.world && *options.gpus != *draft.world) {
      draft.warn(
          fmt::format("the parallel degrees multiply to {} GPUs, so the shard degree is changed to fill {}",
                      *draft.world, *options.gpus));
    }
    spread_over_nodes(options.gpus ? *options.gpus : *draft.world, draft);
  }
  read_up_to(Format::topology_yaml);
  if (draft.takes_a_node && !draft.gpus()) {
    if (!draft.gpus_per_node()) draft.assume("cluster.node.gpus", 8, "as most servers have");
    draft.assume("cluster.nodes", 1, "the files do not give the count; use --gpus");
  }
  settle_batch(draft);
  read_up_to(Format::nccl_log);
  draft.settle_stack();
  const bool measured = !imported.logged_steps.empty() || !imported.nccl_tables.empty();
  if (draft.find("job.checkpoint") && !measured) assume_shared_tier("job.checkpoint.to", draft);
  if (imported.nccl_tables.empty()) review(draft, imported.logged_steps);
  draft.fill("version", 1);
  imported.scenario = compact_text(in_declared_order(draft.scenario()));
  imported.notes = std::move(draft.notes);
  return imported;
}

}  // namespace clustersim
