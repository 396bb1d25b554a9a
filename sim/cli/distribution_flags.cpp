#include "sim/cli/distribution_flags.hpp"

#include <algorithm>
#include <cstdlib>
#include <sstream>

#include <fmt/format.h>

#include "models/units/errors.hpp"

namespace clustersim {
namespace {

constexpr int most_shards = 100'000;
constexpr int default_array_size = 32;
constexpr int largest_array = 1000;  // Slurm's default MaxArraySize.

}  // namespace

std::vector<Flag> with_distribution_flags(std::vector<Flag> flags) {
  flags.insert(
      flags.end(),
      {{"--work-dir", "DIR", "Where finished work is kept; for shards, clustersim-work by default"},
       {"--shard", "I/N", "Do only share I of N, counting from 0, into the work folder"},
       {"--merge", "", "Do no work: report from the shards in the work folder"},
       {"--slurm", "", "Run the shards as a Slurm job array, wait, and merge"},
       {"--slurm-tasks", "N", fmt::format("The size of the array; {} by default", default_array_size)},
       {"--sbatch", "OPTIONS", R"(For sbatch, like --sbatch="-p cpu -c 16 -t 30")"}});
  return flags;
}

bool wants_distribution(const Arguments& arguments) {
  return std::ranges::any_of(with_distribution_flags({}),
                             [&](const Flag& flag) { return arguments.flags.contains(flag.name); });
}

std::optional<Shard> shard_flag(const Arguments& arguments) {
  const auto text = arguments.flag("--shard");
  if (!text) return std::nullopt;
  Shard shard{0, 0};
  char slash = 0;
  std::istringstream words(*text);
  const bool read = words >> shard.index >> slash >> shard.count && slash == '/' && words.eof();
  if (!read || shard.index >= shard.count || shard.count > most_shards) {
    throw InputError("--shard",
                     fmt::format(R"(got "{}", expected I/N with I from 0 to N-1 and N up to {}, like 0/8)",
                                 *text, most_shards));
  }
  return shard;
}

int slurm_tasks_flag(const Arguments& arguments) {
  return static_cast<int>(
      arguments.whole_number("--slurm-tasks", 1, largest_array).value_or(default_array_size));
}

void check_distribution_flags(const Arguments& arguments) {
  const auto& flags = arguments.flags;
  const auto modes = flags.count("--shard") + flags.count("--merge") + flags.count("--slurm");
  if (modes > 1) throw InputError("", "give only one of --shard, --merge and --slurm");
  if (!flags.contains("--slurm") && (flags.contains("--slurm-tasks") || flags.contains("--sbatch")))
    throw InputError("", "--slurm-tasks and --sbatch need --slurm");
  if (flags.contains("--slurm") && std::ranges::count(arguments.operands, "-") > 0)
    throw InputError("--slurm", "the nodes cannot read your stdin; save the scenario where they can see it");
  shard_flag(arguments);
  slurm_tasks_flag(arguments);
}

std::filesystem::path work_folder(const Arguments& arguments) {
  if (const auto folder = arguments.flag("--work-dir")) return *folder;
  if (wants_distribution(arguments)) return "clustersim-work";
  if (const char* cache = std::getenv("XDG_CACHE_HOME"); cache && *cache)
    return std::filesystem::path(cache) / "clustersim";
  const char* home = std::getenv("HOME");
  return home && *home ? std::filesystem::path(home) / ".cache/clustersim" : "";
}

}  // namespace clustersim
