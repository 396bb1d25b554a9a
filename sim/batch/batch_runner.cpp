#include "sim/batch/batch_runner.hpp"

#include <algorithm>
#include <atomic>
#include <fstream>
#include <map>
#include <sstream>

#include "models/units/lists.hpp"
#include "sim/engine/parallel.hpp"
#include "sim/report/output.hpp"
#include "sim/report/page.hpp"

namespace clustersim {
namespace {

namespace fs = std::filesystem;
using Lines = std::vector<std::optional<std::string>>;

/// Two builds of one version may differ in their numbers, so the program itself is part of a study's
/// identity.
std::string build_identity() {
  std::ostringstream bytes;
  bytes << std::ifstream("/proc/self/exe", std::ios::binary).rdbuf();
  return digest(bytes.str());
}

void do_unfinished(const Tasks& tasks, Shard shard, Lines& lines, Journal* journal, const BatchPlan& plan) {
  std::vector<std::size_t> pending;
  std::size_t owned = 0;
  for (std::size_t task = 0; task < tasks.count; ++task) {
    owned += shard.owns(task);
    if (shard.owns(task) && !lines[task]) pending.push_back(task);
  }
  std::atomic<std::size_t> done = owned - pending.size();
  if (done > 0)
    print_message(fmt::format("resuming: {} of {} {} are already done", done.load(), owned, tasks.things));

  const auto work = [&](std::size_t at) {
    const std::size_t task = pending[at];
    lines[task] = tasks.work(task);
    if (journal) journal->append(task, *lines[task]);
    if (plan.progress) plan.progress(tasks.things, ++done, owned);
  };
  parallel_for(pending.size(), work, plan.threads);
}

std::vector<std::string> all_of(Lines lines) {
  return mapped(lines, [](auto& line) { return std::move(*line); });
}

/// By shard, how many of its tasks are not done.
std::map<std::size_t, std::size_t> unfinished_shards(const Lines& lines, std::size_t shards) {
  std::map<std::size_t, std::size_t> unfinished;
  for (std::size_t task = 0; task < lines.size(); ++task) {
    if (!lines[task]) ++unfinished[task % shards];
  }
  return unfinished;
}

}  // namespace

std::vector<std::string> BatchRunner::operator()(const Tasks& tasks) {
  ensure(!journal_, "a study has one batch of tasks");
  journal_ = std::make_unique<Journal>(
      plan_.folder, fmt::format("{} {} {}", build_identity(), tasks.things, tasks.identity));
  if (plan_.slurm) return on_slurm(tasks);
  if (plan_.merge) return merge(tasks, "run it, and merge again");
  Lines lines = plan_.folder.empty() ? Lines(tasks.count) : journal_->read(tasks.count).lines;
  const Shard shard = plan_.shard.value_or(Shard{});
  do_unfinished(tasks, shard, lines, open(shard), plan_);
  if (!plan_.shard) return all_of(std::move(lines));
  throw ShardFinished(
      fmt::format("shard {}/{} is done, in {}; once all are, run the same with --merge in place of --shard",
                  shard.index, shard.count, plan_.folder.string()));
}

void BatchRunner::clean_up() {
  if (journal_ && !plan_.asked_for) journal_->discard();
}

Journal* BatchRunner::open(Shard shard) {
  try {
    if (plan_.folder.empty() && !plan_.asked_for) return nullptr;
    journal_->open(shard);
    return journal_.get();
  } catch (const InputError&) {
    if (plan_.asked_for) throw;
    print_message(fmt::format(
        "{} cannot be written, so an interruption would lose the work; --work-dir names another folder",
        plan_.folder.string()));
    return nullptr;
  }
}

std::vector<std::string> BatchRunner::merge(const Tasks& tasks, const std::string& remedy,
                                            std::size_t shards) {
  Journal::Contents contents = journal_->read(tasks.count);
  if (unfinished_shards(contents.lines, 1).empty()) return all_of(std::move(contents.lines));
  if (shards == 0) shards = contents.shards;
  if (shards == 0) {
    refuse_file(plan_.folder.string(),
                "holds no shard of this study; the shards and the merge need the same scenario, "
                "flags, --work-dir and build of clustersim");
  }
  Problems problems;
  for (const auto& [shard, missing] : unfinished_shards(contents.lines, shards)) {
    problems.push_back({.message = fmt::format("shard {}/{} is missing {} of its {}; {}", shard, shards,
                                               missing, tasks.things, remedy),
                        .file = plan_.folder.string()});
  }
  throw InputError(problems);
}

std::vector<std::string> BatchRunner::on_slurm(const Tasks& tasks) {
  JobArray array = *plan_.slurm;
  array.shards = std::clamp<std::size_t>(tasks.count, 1, array.shards);
  array.folder = fs::absolute(plan_.folder);
  array.stem = journal_->fingerprint();
  for (const auto& [shard, missing] : unfinished_shards(journal_->read(tasks.count).lines, array.shards))
    array.unfinished.push_back(shard);
  if (!array.unfinished.empty()) {
    print_message(
        fmt::format("waiting for a Slurm array of {}; if this is interrupted, --merge collects the work",
                    counted(array.unfinished.size(), "task")));
    submit_and_wait(array);
  }
  return merge(tasks, fmt::format("see its log, {}.*.log, and run the same again to resubmit it", array.stem),
               array.shards);
}

}  // namespace clustersim
