#include <algorithm>
#include <cstdlib>
#include <sstream>

#include <fmt/format.h>

#include "models/units/errors.hpp"
#include "sim/api/job_flags.hpp"
#include "sim/cli/command.hpp"

namespace clustersim {
namespace {

constexpr int most_shards = 100'000;
constexpr int default_array_size = 32;
constexpr int largest_array = 1000;  // Slurm's default MaxArraySize.

Shard shard_of(const std::string& text) {
  Shard shard{0, 0};
  char slash = 0;
  std::istringstream words(text);
  const bool read = words >> shard.index >> slash >> shard.count && slash == '/' && words.eof();
  if (read && shard.index < shard.count && shard.count <= most_shards) return shard;
  throw InputError("--shard", R"(got "{}", expected I/N with I from 0 to N-1 and N up to {}, like 0/8)", text,
                   most_shards);
}

std::filesystem::path cache_folder() {
  if (const char* cache = std::getenv("XDG_CACHE_HOME"); cache && *cache)
    return std::filesystem::path(cache) / "clustersim";
  const char* home = std::getenv("HOME");
  return home && *home ? std::filesystem::path(home) / ".cache/clustersim" : "";
}

}  // namespace

std::vector<Flag> batch_flags() {
  return {{"--work-dir", "DIR", "Folder that keeps finished work; for shards, clustersim-work by default"},
          {"--shard", "I/N", "Run only shard I of N, counting from 0, and save it in the work folder"},
          {"--merge", "", "Write the report from the finished shards in the work folder"},
          {"--slurm", "", "Run the shards as a Slurm job array, wait, and merge"},
          {"--slurm-tasks", "N",
           fmt::format("Number of tasks in the job array; {} by default", default_array_size)},
          {"--sbatch", "OPTIONS", R"(Options for sbatch, like --sbatch="-p cpu -c 16 -t 30")"}};
}

BatchPlan batch_plan(const Arguments& given) {
  if (given.has("--shard") + given.has("--merge") + given.has("--slurm") > 1)
    throw InputError("", "give only one of --shard, --merge and --slurm");
  if (!given.has("--slurm") && (given.has("--slurm-tasks") || given.has("--sbatch")))
    throw InputError("", "--slurm-tasks and --sbatch need --slurm");
  if (given.has("--slurm") && std::ranges::count(given.operands, "-") > 0)
    throw InputError("--slurm", "the nodes cannot read your stdin; save the scenario where they can see it");
  BatchPlan plan{
      .asked_for = std::ranges::any_of(batch_flags(), [&](const Flag& flag) { return given.has(flag.name); }),
      .merge = given.has("--merge"),
      .threads = given.context.options.threads,
      .progress = given.context.progress,
      .note = given.context.note};
  // Shards need a folder that all can see. A study on one machine leaves nothing among the user's files.
  plan.folder =
      plan.asked_for ? given.flag("--work-dir").value_or("clustersim-work") : cache_folder().string();
  if (const auto text = given.flag("--shard")) plan.shard = shard_of(*text);
  const auto tasks = given.flag("--slurm-tasks");
  const std::size_t shards =
      tasks ? api::whole_number("--slurm-tasks", *tasks, largest_array) : default_array_size;
  if (given.has("--slurm"))
    plan.slurm = {
        .words = given.words, .shards = shards, .sbatch_options = given.flag("--sbatch").value_or("")};
  return plan;
}

}  // namespace clustersim
