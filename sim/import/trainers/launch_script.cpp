#include <algorithm>
#include <array>

#include "models/units/lists.hpp"
#include "sim/import/shell/script.hpp"
#include "sim/import/shell/unknown_values.hpp"
#include "sim/import/trainers/allocation.hpp"
#include "sim/import/trainers/trainers.hpp"
#include "sim/scenario/text/text_scan.hpp"

namespace clustersim {
namespace {

constexpr auto megatron_signs = std::to_array<std::string_view>(
    {"--num-layers", "--hidden-size", "--tensor-model-parallel-size", "--micro-batch-size", "--seq-length"});

bool launches_megatron(const ShellCommand& command) {
  return std::ranges::any_of(command.words, [](const std::string& word) {
    return contains(megatron_signs, without_marks(word.substr(0, word.find('='))));
  });
}

bool launches_torchtitan(const ShellCommand& command) {
  return std::ranges::any_of(command.words, [](const std::string& word) {
    return word.starts_with("--job.config") || word == "torchtitan.train" || word.ends_with("run_train.sh");
  });
}

/// A Hydra override of NeMo or Megatron-Bridge, such as model.micro_batch_size=2, as its key and its value.
std::optional<std::pair<std::string, std::string>> hydra_override(const std::string& word) {
  const std::size_t equals = word.find('=');
  const std::size_t start = word.find_first_not_of('+');
  if (equals == word.npos || start >= equals || word.starts_with('-')) return std::nullopt;
  const std::string key = word.substr(start, equals - start);
  return std::pair(key.starts_with("training.") ? key.substr(9) : key, word.substr(equals + 1));
}

bool launches_nemo(const ShellCommand& command) {
  return std::ranges::any_of(command.words, [](const std::string& word) {
    const std::string key = hydra_override(word).value_or(std::pair("", "")).first;
    return key.starts_with("trainer.") || key.ends_with(".global_batch_size") ||
           key.ends_with("_parallel_size");
  });
}

bool launches_huggingface(const ShellCommand& command) {
  constexpr auto signs = std::to_array<std::string_view>(
      {"--model_name_or_path", "--per_device_train_batch_size", "llamafactory-cli", "axolotl",
       "axolotl.cli.train", "trl", "accelerate"});
  const auto is_sign = [&](const std::string& word) {
    return contains(signs, word.substr(0, word.find('=')));
  };
  const auto starts = [](const std::string& word) {
    return word == "train" || word == "launch" || word == "sft" || word.ends_with(".py") ||
           word.ends_with(".train");
  };
  if (contains(command.words, "--num-layers")) return false;
  return std::ranges::any_of(command.words, is_sign) && std::ranges::any_of(command.words, starts);
}

bool trains(const ShellCommand& command) {
  return launches_megatron(command) || launches_torchtitan(command) || launches_nemo(command) ||
         launches_huggingface(command);
}

const ShellCommand& training_command(const ShellReading& reading, Draft& draft) {
  const auto first = std::ranges::find_if(reading.commands, trains);
  if (first == reading.commands.end()) {
    draft.refuse(
        "launches neither Megatron-LM nor torchtitan, nor NeMo or a Hugging Face trainer, as far as can be "
        "told without running it; give its "
        "variables with --env NAME=VALUE, or import the expanded command line");
  }
  const auto other = std::find_if(first, reading.commands.end(), [&](const ShellCommand& each) {
    return trains(each) && each.words != first->words;
  });
  if (other == reading.commands.end()) return *first;
  if (first->undecided_line > 0) {
    draft.refuse("cannot resolve which of several training commands runs; import the one that you mean",
                 first->undecided_line);
  }
  draft.warn("the script launches several runs, and only the first is read", other->line);
  return *first;
}

/// A word that is nothing but a doubt, where no value is due, may stand for any flags.
void check_strays(Words arguments, const ShellReading& reading, int line, Draft& draft) {
  const auto sourced = std::ranges::find_if(reading.commands, [](const ShellCommand& command) {
    return !command.words.empty() && (command.words.front() == "source" || command.words.front() == ".");
  });
  if (sourced != reading.commands.end()) draft.skip("a file that is sourced is not opened", sourced->line);
  std::string flag;
  for (std::size_t at = 0; at < arguments.size(); ++at) {
    const std::string& word = arguments[at];
    if (is_flag(word)) flag = word;
    const auto doubt = without_marks(word).empty() ? doubt_in(word) : std::nullopt;
    if (!doubt || flag.ends_with("path") || doubt->ends_with("no arguments here")) continue;
    const bool may_be_value = at > 0 && is_flag(arguments[at - 1]);
    const bool hidden = !without_unset_marks(word).empty() || sourced != reading.commands.end();
    if (hidden && !may_be_value) {
      draft.refuse(
          fmt::format("cannot resolve some of the trainer's arguments: {}; give it with --env NAME=VALUE, "
                      "or import the expanded command line",
                      *doubt),
          line);
    }
    if (hidden)
      draft.warn(fmt::format("what follows {} is assumed to hold no flags: {}", without_marks(flag), *doubt),
                 line);
  }
}

void read_deepspeed_beside(Settings& flags, const ShellReading& reading, Draft& draft) {
  const auto named = flags.entries().find("--deepspeed-config");
  if (named == flags.entries().end() || !flags.has({"--deepspeed-config"}) || named->second.values.empty())
    return;
  const auto written = reading.written_files.find(named->second.values.front());
  if (written == reading.written_files.end()) {
    return flags.warn({"--deepspeed-config"}, "names a file that is not opened; import it with this script");
  }
  std::string text;
  for (const std::string_view line : lines_of(written->second, draft.file())) {
    const std::size_t colon = line.find(':');
    const bool bare_doubt =
        doubt_in(line) && colon != line.npos && !trimmed(line.substr(colon + 1)).starts_with('"');
    text += (bare_doubt ? fmt::format(R"({}: "auto",)", line.substr(0, colon)) : without_marks(line)) + '\n';
  }
  read_deepspeed(parse_json(text, draft.file() + "'s DeepSpeed config"), draft);
}

/// `--a-b` is the key a_b, and `--no-a-b` turns it off.
void keep_flags_as_keys(Settings& flags, Draft& draft) {
  for (const auto& [name, entry] : flags.entries()) {
    if (!name.starts_with("--") || name.starts_with("--job.")) continue;
    std::string key = name.substr(2);
    std::ranges::replace(key, '-', '_');
    const std::size_t leaf = key.rfind('.') + 1;
    const bool negated = key.substr(leaf).starts_with("no_");
    if (negated) key.erase(leaf, 3);
    std::vector<std::string> values = entry.values;
    std::erase_if(values, [](const std::string& value) {
      return value.starts_with("activation-checkpoint:") ||
             (without_marks(value).empty() && doubt_in(value).value_or("").ends_with("no arguments here"));
    });
    const std::string value = values.empty() ? fmt::to_string(!negated) : joined_by(values, " ");
    draft.overrides[key] = entry.doubt ? unknown_mark(*entry.doubt) : value;
  }
}

/// Such trainers take the same settings as a supervised one, and only the program's name tells them apart.
void refuse_other_tasks(std::string_view program, int line, Draft& draft) {
  constexpr auto tasks = std::to_array<std::string_view>(
      {"dpo", "grpo", "ppo", "rloo", "kto", "orpo", "cpo", "gkd", "reward", "distill", "distillation"});
  for (const std::string_view word : words_of(program.substr(program.rfind('/') + 1), "_-.")) {
    if (contains(tasks, word))
      draft.refuse(
          fmt::format("{:.80} trains another task; only pre-training and supervised fine-tuning are read",
                      without_marks(program)),
          line);
  }
}

void keep_overrides(const ShellCommand& command, Words arguments, Settings& flags, Draft& draft) {
  using enum Draft::Trainer;
  std::map<std::string, std::string>& overrides = draft.overrides;
  draft.launched = launches_torchtitan(command)    ? torchtitan
                   : launches_huggingface(command) ? huggingface
                                                   : nemo;
  if (draft.launched != nemo) keep_flags_as_keys(flags, draft);
  for (const std::string& word : arguments) {
    if (word.starts_with("activation-checkpoint:"))
      overrides["activation_checkpoint.mode"] = word.substr(word.find(':') + 1);
    const auto setting = draft.launched == torchtitan ? std::nullopt : hydra_override(word);
    if (setting) overrides[setting->first] = setting->second;
  }
  const auto variable = [&](const char* name) {
    return command.variables.contains(name) ? command.variables.at(name) : "";
  };
  const bool own_script = std::ranges::any_of(
      command.words, [](const std::string& word) { return word.ends_with("run_train.sh"); });
  if (own_script && !variable("MODULE").empty()) overrides.try_emplace("config", variable("CONFIG"));
  if (own_script) draft.fill("cluster.node.gpus", plain_number(variable("NGPU")).value_or(8));
  if (const auto each = plain_number(variable("NPROC_PER_NODE"))) draft.fill("cluster.node.gpus", *each);
  if (const auto nodes = plain_number(variable("NNODES"))) draft.fill("cluster.nodes", *nodes);
  if (const std::string visible = variable("CUDA_VISIBLE_DEVICES"); !visible.empty() && !doubt_in(visible))
    draft.fill("cluster.node.gpus", std::ranges::count(visible, ',') + 1);
  draft.launches_own_script = std::ranges::none_of(command.words, [](const std::string& word) {
    return word == "trl" || word.starts_with("trl/") || word.find("/trl/") != word.npos;
  });
  draft.takes_a_node = own_script || draft.launched == huggingface;
}

}  // namespace

void read_launch_script(std::string_view text, const ImportOptions& options, Draft& draft) {
  const Lines lines = lines_of(text, draft.file());
  // A bare list of flags is a command too.
  const std::string script = trimmed(text).starts_with("--")
                                 ? fmt::format("pretrain_gpt.py {}", fmt::join(words_of(text, "\r\n\\"), " "))
                                 : std::string(text);
  const auto read_with = [&](Settings directives) {
    return read_shell_script(script, draft.file(), environment_of(allocation_in(directives), options, draft));
  };
  ShellReading reading = read_with(directives_in({text}, {}, draft));
  // A script that is submitted or handed on has Slurm's variables, which are only known once it is found.
  const auto found = std::ranges::find_if(reading.commands, trains);
  Settings directives = directives_in({text, reading.submitted},
                                      found == reading.commands.end() ? ShellCommand{} : *found, draft);
  if (!reading.submitted.empty() || (found != reading.commands.end() && !found->launchers.empty()))
    reading = read_with(directives);
  const Allocation allocation = allocation_in(directives);
  const ShellCommand& command = training_command(reading, draft);

  const Words words = command.words;
  const auto program = std::ranges::find_if(
      words, [](const std::string& word) { return word.ends_with(".py") || word.ends_with(".train"); });
  const Words arguments = program == words.end() ? words : Words(program + 1, words.end());
  check_strays(arguments, reading, command.line, draft);
  read_cluster(allocation, {words.begin(), program}, draft);
  if (const auto limit = directives.text({"--time", "-t"})) {
    draft.skip(fmt::format("the time limit of {}: the run is simulated as one job", *limit));
  }
  for (const auto& [name, value] : options.environment) {
    if (!plain_number(name) && !reading.environment_read.contains(name))
      draft.warn(
          fmt::format("--env {:.80} has no effect: the script sets it itself, or never reads it", name));
  }
  if (!reading.unset_names.empty()) {
    draft.note(ImportNote::Kind::assumed, fmt::format("unset, as no --env gives them: ${:.1000}",
                                                      joined_by(reading.unset_names, ", $")));
  }
  Settings flags = flags_in(arguments, lines, draft);
  if (!launches_megatron(command) || launches_huggingface(command)) {
    if (program != words.end()) refuse_other_tasks(*program, command.line, draft);
    if (contains(words, "accelerate"))
      keep_accelerate_flags(flags_in({words.begin(), program}, {}, draft), draft);
    return keep_overrides(command, arguments, flags, draft);
  }
  for (const char* other : {"bert", "t5", "retro", "vision", "vlm", "ict"}) {
    if (program != words.end() && program->find(fmt::format("pretrain_{}", other)) != std::string::npos) {
      draft.refuse(fmt::format("pretrain_{} trains an architecture that is not modelled", other),
                   command.line);
    }
  }
  read_deepspeed_beside(flags, reading, draft);
  read_megatron_model(flags, draft);
  read_megatron_job(flags, draft);
}

}  // namespace clustersim
