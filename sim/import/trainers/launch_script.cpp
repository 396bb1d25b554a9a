#include <algorithm>
#include <array>
#include <cmath>

#include "models/units/lists.hpp"
#include "sim/import/readers.hpp"
#include "sim/import/shell/script.hpp"
#include "sim/import/shell/unknown_values.hpp"
#include "sim/scenario/text/text_scan.hpp"

namespace clustersim {
namespace {

using Words = std::span<const std::string>;
using Lines = std::vector<std::string_view>;

constexpr std::size_t most_flags = 2000;
constexpr auto megatron_signs = std::to_array<std::string_view>(
    {"--num-layers", "--hidden-size", "--tensor-model-parallel-size", "--micro-batch-size", "--seq-length"});

/// Flags lose their place as they pass through variables; the last mention outside a comment is the one.
int line_of(std::string_view flag, const Lines& lines) {
  for (std::size_t at = lines.size(); at-- > 0;) {
    const std::string_view code = lines[at].substr(0, lines[at].find('#'));
    const std::size_t found = code.find(flag);
    if (found != code.npos && !code.substr(found + flag.size()).starts_with('-'))
      return static_cast<int>(at + 1);
  }
  return 0;
}

bool is_flag(const std::string& word) {
  const std::string plain = without_marks(word);
  return plain.size() > 1 && plain.starts_with('-') && !plain_number(plain);
}

Settings flags_in(Words words, const Lines& lines, Draft& draft) {
  if (static_cast<std::size_t>(std::ranges::count_if(words, is_flag)) > most_flags) {
    draft.refuse(fmt::format("a command has more than the limit of {} flags", most_flags));
  }
  Settings flags(draft);
  for (auto word = std::ranges::find_if(words, is_flag); word != words.end();) {
    const auto next = std::find_if(word + 1, words.end(), is_flag);
    const bool short_form = !without_marks(*word).starts_with("--") && !doubt_in(*word);
    const std::size_t end = short_form ? 2 : word->find('=');
    std::string name = without_marks(word->substr(0, end));
    Settings::Entry entry{
        {word + 1, next}, line_of(name, lines), doubt_in(without_unset_marks(word->substr(0, end)))};
    if (end < word->size()) entry.values = {word->substr(end + (short_form ? 0 : 1))};
    if (name.find('.') == name.npos) std::ranges::replace(name, '_', '-');
    flags.add(name, std::move(entry));
    word = next;
  }
  return flags;
}

/// Slurm reads directives up to the first command.
Settings directives_in(const Lines& lines, Draft& draft) {
  std::vector<std::string> words;
  for (const std::string_view line : lines) {
    if (!trimmed(line).empty() && !trimmed(line).starts_with('#')) break;
    if (!line.starts_with("#SBATCH")) continue;
    for (const std::string_view word : words_of(line.substr(7, line.find('#', 1) - 7), " \t\"'"))
      words.emplace_back(word);
  }
  return flags_in(words, {}, draft);
}

/// A launcher's figure that is in doubt, or is a range, is passed over: another source may give it.
std::optional<double> stated(const Settings& flags, Settings::Names names) {
  for (const std::string_view name : names) {
    const auto found = flags.entries().find(name);
    if (found == flags.entries().end() || found->second.doubt || found->second.values.empty()) continue;
    const std::vector<std::string_view> bounds = words_of(found->second.values.front(), ":-");
    const auto count =
        bounds.empty() || bounds.front() != bounds.back() ? std::nullopt : plain_number(bounds.front());
    if (count && *count >= 1) return count;
  }
  return std::nullopt;
}

struct Allocation {
  std::optional<double> nodes;
  std::optional<double> gpus_per_node;
  std::string gpu;
  std::optional<double> tasks_per_node;
};

/// From `--gres=gpu:h100:8`, `--gpus-per-node=h100:8` and their like.
Allocation allocation_in(Settings& slurm) {
  Allocation found{.nodes = stated(slurm, {"--nodes", "-N"})};
  const std::string gres =
      slurm.text({"--gres"}).value_or("") + ",gpu:" + slurm.text({"--gpus-per-node"}).value_or("");
  for (const std::string_view resource : words_of(gres, ",")) {
    const std::vector<std::string_view> parts = words_of(resource, ":");
    if (parts.size() < 2 || parts.front() != "gpu") continue;
    found.gpus_per_node = plain_number(parts.back());
    if (parts.size() > 2) found.gpu = parts[1];
  }
  const auto on_each_node = [&](std::optional<double> all) {
    return all && found.nodes && std::fmod(*all, *found.nodes) == 0 ? std::optional(*all / *found.nodes)
                                                                    : std::nullopt;
  };
  found.tasks_per_node = stated(slurm, {"--ntasks-per-node"});
  if (!found.tasks_per_node) found.tasks_per_node = on_each_node(stated(slurm, {"--ntasks", "-n"}));
  if (const auto each = stated(slurm, {"--gpus-per-task"});
      !found.gpus_per_node && each && found.tasks_per_node)
    found.gpus_per_node = *each * *found.tasks_per_node;
  if (!found.gpus_per_node) found.gpus_per_node = on_each_node(stated(slurm, {"--gpus", "-G"}));
  if (found.gpu.empty()) found.gpu = slurm.text({"--constraint", "-C"}).value_or("");
  return found;
}

std::map<std::string, std::string> environment_of(const Allocation& allocation, const ImportOptions& options,
                                                  const Draft& draft) {
  std::map<std::string, std::string> environment = options.environment;
  std::optional<double> nodes = draft.pinned_nodes();
  if (!nodes && options.gpus && allocation.gpus_per_node >= 1)
    nodes = *options.gpus / *allocation.gpus_per_node;
  if (!nodes) nodes = allocation.nodes;
  const auto give = [&](std::initializer_list<const char*> names, std::optional<double> value) {
    for (const char* name : names) {
      if (value) environment.try_emplace(name, fmt::to_string(*value));
    }
  };
  give({"SLURM_NNODES", "SLURM_JOB_NUM_NODES"}, nodes);
  give({"SLURM_GPUS_ON_NODE", "SLURM_GPUS_PER_NODE"}, allocation.gpus_per_node);
  const std::optional<double> tasks = allocation.tasks_per_node;
  give({"SLURM_NTASKS_PER_NODE"}, tasks);
  if (nodes && tasks) give({"SLURM_NTASKS"}, *nodes * *tasks);
  return environment;
}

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

const ShellCommand& training_command(const ShellReading& reading, Draft& draft) {
  const auto trains = [](const ShellCommand& each) {
    return launches_megatron(each) || launches_torchtitan(each);
  };
  const auto first = std::ranges::find_if(reading.commands, trains);
  if (first == reading.commands.end()) {
    draft.refuse(
        "launches neither Megatron-LM nor torchtitan, as far as can be told without running it; give its "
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
  draft.warn("more runs follow the first, which alone is read", other->line);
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
      draft.warn(fmt::format("what follows {} is taken to hold no flags: {}", without_marks(flag), *doubt),
                 line);
  }
}

/// Of `srun ... python trainer.py`, where each task is one rank. None where a launcher starts the ranks.
std::optional<double> ranks_by_srun(const Allocation& allocation, Words launch, const Settings& launcher,
                                    std::optional<double> nodes) {
  const auto python = std::ranges::find_if(launch, [](const std::string& word) {
    return std::string_view(word).substr(word.rfind('/') + 1).starts_with("python");
  });
  if (python == launch.end() || launch.front() != "srun" || contains(Words(python, launch.end()), "-m"))
    return std::nullopt;
  std::optional<double> tasks = stated(launcher, {"--ntasks-per-node"});
  if (const auto all = stated(launcher, {"--ntasks", "-n"}); !tasks && all && nodes) tasks = *all / *nodes;
  if (!tasks) tasks = allocation.tasks_per_node;
  if (!(tasks > 1) || *tasks != std::floor(*tasks)) return std::nullopt;
  return std::min(*tasks, allocation.gpus_per_node.value_or(*tasks));
}

/// `launch` is the words before the trainer's program.
void read_cluster(const Allocation& allocation, Words launch, Draft& draft) {
  const Settings launcher = flags_in(launch, {}, draft);
  auto nodes = stated(launcher, {"--nnodes", "--num-nodes", "--nodes", "-N"});
  if (nodes < allocation.nodes && nodes && !draft.pinned_nodes())
    draft.warn(fmt::format("the trainer is launched on {} of the {} nodes that the script asks for", *nodes,
                           *allocation.nodes));
  if (!nodes) nodes = allocation.nodes;
  if (!nodes && launcher.entries().contains("--standalone")) nodes = 1;
  if (nodes) draft.set("cluster.nodes", *nodes);
  auto each = stated(launcher, {"--nproc-per-node", "--num-gpus", "--gpus-per-node"});
  if (!each) each = ranks_by_srun(allocation, launch, launcher, nodes);
  if (!each) each = allocation.gpus_per_node;
  if (each) draft.set("cluster.node.gpus", *each);
  if (draft.find("cluster.node.gpu") || draft.find("cluster.node.preset") || allocation.gpu.empty()) return;
  if (const auto preset = gpu_preset_for(allocation.gpu)) {
    draft.set("cluster.node.gpu", *preset);
  } else {
    draft.warn(fmt::format(R"("{:.80}" does not name one GPU of the catalog)", allocation.gpu));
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

void keep_toml_overrides(Settings& flags, Draft& draft) {
  for (const auto& [name, entry] : flags.entries()) {
    if (!name.starts_with("--") || name.starts_with("--job.") || name.find('.') == name.npos) continue;
    std::string key = name.substr(2);
    std::ranges::replace(key, '-', '_');
    const std::size_t negation = key.find(".no_");
    if (negation != key.npos) key.erase(negation + 1, 3);
    draft.toml_overrides[key] = flags.words({name}).value_or(negation == key.npos ? "true" : "false");
  }
  draft.note(ImportNote::Kind::read,
             "a torchtitan launch; import its TOML file with it, which is not opened");
}

}  // namespace

void read_launch_script(std::string_view text, const ImportOptions& options, Draft& draft) {
  const Lines lines = lines_of(text, draft.file());
  Settings directives = directives_in(lines, draft);
  const Allocation allocation = allocation_in(directives);
  // A bare list of flags is a command too.
  const std::string script = trimmed(text).starts_with("--")
                                 ? fmt::format("pretrain_gpt.py {}", fmt::join(words_of(text, "\r\n\\"), " "))
                                 : std::string(text);
  const ShellReading reading =
      read_shell_script(script, draft.file(), environment_of(allocation, options, draft));
  const ShellCommand& command = training_command(reading, draft);

  const Words words = command.words;
  const auto program = std::ranges::find_if(
      words, [](const std::string& word) { return word.ends_with(".py") || word == "torchtitan.train"; });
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
  if (!launches_megatron(command)) return keep_toml_overrides(flags, draft);
  for (const char* other : {"bert", "t5", "mamba", "retro", "vision", "vlm", "ict"}) {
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
