#include "sim/import/trainers/allocation.hpp"

#include <algorithm>
#include <cmath>

#include "sim/import/shell/unknown_values.hpp"
#include "sim/scenario/text/text_scan.hpp"

namespace clustersim {
namespace {

constexpr std::size_t most_flags = 2000;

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

/// DeepSpeed's `--include a:0,1@b:0,1`, as nodes and the GPUs of the first.
std::optional<std::pair<double, double>> included_gpus(const Settings& launcher) {
  const auto found = launcher.entries().find("--include");
  if (found == launcher.entries().end() || found->second.values.empty()) return std::nullopt;
  const std::string& list = found->second.values.front();
  const std::vector<std::string_view> hosts = words_of(list, "@");
  if (doubt_in(list) || hosts.empty() || !contains(hosts.front(), ':')) return std::nullopt;
  return std::pair<double, double>(hosts.size(), std::ranges::count(hosts.front(), ',') + 1);
}

}  // namespace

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
Settings directives_in(std::initializer_list<std::string_view> scripts, const ShellCommand& trainer,
                       Draft& draft) {
  std::vector<std::string> words;
  for (const std::string_view script : scripts) {
    for (const std::string_view whole : lines_of(script, draft.file())) {
      const std::string_view line = script.data() == scripts.begin()->data() ? whole : trimmed(whole);
      if (!trimmed(line).empty() && !trimmed(line).starts_with('#')) break;
      if (!line.starts_with("#SBATCH")) continue;
      for (const std::string_view word : words_of(line.substr(7, line.find('#', 1) - 7), " \t\"'"))
        words.emplace_back(word);
    }
  }
  Settings directives = flags_in(words, {}, draft);
  for (const std::vector<std::string>& launcher : trainer.launchers) {
    const Settings flags = flags_in(launcher, {}, draft);
    if (!launcher.empty() && launcher.front() == "sbatch") {
      for (const auto& [name, entry] : flags.entries())
        directives.add(name == "-N" ? "--nodes" : name, entry);
    } else if (const auto nodes = stated(flags, {"--nodes", "--num-nodes", "--nnodes", "-N"})) {
      directives.add("--nodes", {{fmt::to_string(*nodes)}});
    }
    if (const auto each = stated(flags, {"--gpus-per-node"}))
      directives.add("--gpus-per-node", {{fmt::to_string(*each)}});
  }
  return directives;
}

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

void read_cluster(const Allocation& allocation, Words launch, Draft& draft) {
  const Settings launcher = flags_in(launch, {}, draft);
  auto nodes = stated(launcher, {"--nnodes", "--num-nodes", "--num-machines", "--nodes", "-N"});
  if (nodes < allocation.nodes && nodes && !draft.pinned_nodes())
    draft.warn(fmt::format("the trainer is launched on {} of the {} nodes that the script asks for", *nodes,
                           *allocation.nodes));
  const auto included = included_gpus(launcher);
  if (!nodes && included) nodes = included->first;
  if (!nodes) nodes = allocation.nodes;
  if (!nodes && launcher.entries().contains("--standalone")) nodes = 1;
  if (nodes) draft.set("cluster.nodes", *nodes);
  auto each = stated(launcher, {"--nproc-per-node", "--num-gpus", "--gpus-per-node"});
  if (const auto all = stated(launcher, {"--num-processes"}); !each && all) each = *all / nodes.value_or(1);
  if (!each && included) each = included->second;
  if (!each) each = ranks_by_srun(allocation, launch, launcher, nodes);
  if (!each) each = allocation.gpus_per_node;
  if (each) draft.set("cluster.node.gpus", *each);
  if (draft.find("cluster.node.gpu") || draft.find("cluster.node.preset") || allocation.gpu.empty()) return;
  if (const auto preset = gpu_preset_for(allocation.gpu)) {
    draft.set("cluster.node.gpu", *preset);
  } else {
    draft.warn(fmt::format(R"("{:.80}" does not match exactly one GPU in the catalog)", allocation.gpu));
  }
}

}  // namespace clustersim
