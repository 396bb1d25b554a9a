#include "sim/batch/batch_runner.hpp"

#include <algorithm>
#include <atomic>
#include <fstream>
#include <map>
#include <mutex>
#include <utility>

#include "models/units/errors.hpp"
#include "sim/engine/parallel.hpp"
#include "sim/report/output.hpp"
#include "sim/report/page.hpp"

namespace clustersim {
namespace {

namespace fs = std::filesystem;

/// Two builds of one version may differ in their numbers, so the program itself is part of a study's
/// identity.
std::string build_identity() {
  std::ifstream program("/proc/self/exe", std::ios::binary);
  std::string digests;
  std::string block(1 << 16, 0);
  while (program.read(block.data(), static_cast<std::streamsize>(block.size())).gcount() > 0) {
    block.resize(program.gcount());
    digests += digest(block);
  }
  return digest(digests);
}

}  // namespace

/// Which tasks are done, and their lines unless the study keeps its own results. Many threads may add to it.
class BatchRunner::Results {
 public:
  explicit Results(const Tasks& of) : tasks(of), done_(of.count), lines_(of.restore ? 0 : of.count) {}

  void add(std::size_t task, std::string line) {
    const std::scoped_lock lock(mutex_);
    count_ += done_[task] ? 0 : 1;
    done_[task] = true;
    if (!tasks.restore) lines_[task] = std::move(line);
  }
  [[nodiscard]] bool has(std::size_t task) const { return done_[task]; }
  [[nodiscard]] std::size_t count() const { return count_; }
  [[nodiscard]] std::size_t owned_by(Shard shard) const {
    return (tasks.count + shard.count - 1 - shard.index) / shard.count;
  }
  /// By shard, how many of its tasks are not done.
  [[nodiscard]] std::map<std::size_t, std::size_t> unfinished_shards(std::size_t shards) const {
    std::map<std::size_t, std::size_t> unfinished;
    for (std::size_t task = 0; task < tasks.count; ++task) {
      if (!has(task)) ++unfinished[task % shards];
    }
    return unfinished;
  }
  std::vector<std::string> lines() && { return std::move(lines_); }

  const Tasks& tasks;

 private:
  std::mutex mutex_;
  std::vector<bool> done_;
  std::atomic<std::size_t> count_ = 0;
  std::vector<std::string> lines_;
};

std::vector<std::string> BatchRunner::operator()(const Tasks& tasks) {
  ensure(!journal_, "a study has one batch of tasks");
  journal_ = std::make_unique<Journal>(
      plan_.folder, fmt::format("{} {} {}", build_identity(), tasks.things, tasks.identity));
  Results results(tasks);
  if (plan_.slurm) {
    on_slurm(results);
  } else if (plan_.merge) {
    merge(results, "run it, and merge again");
  } else {
    do_unfinished(results, plan_.shard.value_or(Shard{}));
  }
  if (!plan_.shard) return std::move(results).lines();
  throw ShardFinished(
      fmt::format("shard {}/{} is done, in {}; once all are, run the same with --merge in place of --shard",
                  plan_.shard->index, plan_.shard->count, plan_.folder.string()));
}

void BatchRunner::clean_up() {
  if (journal_ && !plan_.asked_for) journal_->discard();
}

void BatchRunner::note(const std::string& message) const {
  plan_.note ? plan_.note(message) : print_message(message);
}

Journal* BatchRunner::open(Shard shard) {
  try {
    if (plan_.folder.empty() && !plan_.asked_for) return nullptr;
    journal_->open(shard);
    return journal_.get();
  } catch (const InputError&) {
    if (plan_.asked_for) throw;
    note(fmt::format(
        "{} cannot be written, so an interruption would lose the work; --work-dir names another folder",
        plan_.folder.string()));
    return nullptr;
  }
}

std::size_t BatchRunner::restore(Results& results, Shard shard) const {
  constexpr std::size_t lines_at_once = 256;  // Enough to keep the threads busy.
  const Tasks& tasks = results.tasks;
  std::vector<std::pair<std::size_t, std::string>> unread;
  const auto read_one = [&](std::size_t at) {
    auto& [task, line] = unread[at];
    if (!tasks.restore || tasks.restore(task, line)) results.add(task, std::move(line));
    if (plan_.progress) plan_.progress(tasks.things, results.count(), results.owned_by(shard));
  };
  const auto read_all = [&] {
    parallel_for(unread.size(), read_one, plan_.threads);
    unread.clear();
  };
  const std::size_t shards = journal_->each_line(tasks.count, shard, [&](std::size_t task, std::string line) {
    if (!results.has(task)) unread.emplace_back(task, std::move(line));
    if (unread.size() == lines_at_once) read_all();
  });
  read_all();
  return shards;
}

void BatchRunner::do_unfinished(Results& results, Shard shard) {
  const Tasks& tasks = results.tasks;
  if (!plan_.folder.empty()) restore(results, shard);
  Journal* const journal = open(shard);
  const std::size_t owned = results.owned_by(shard);
  if (results.count() > 0)
    note(fmt::format("resuming: {} of {} {} are already done", results.count(), owned, tasks.things));
  std::vector<std::size_t> pending;
  for (std::size_t task = shard.index; task < tasks.count; task += shard.count) {
    if (!results.has(task)) pending.push_back(task);
  }
  const auto work = [&](std::size_t at) {
    std::string line = tasks.work(pending[at]);
    if (journal) journal->append(pending[at], line);
    results.add(pending[at], std::move(line));
    if (plan_.progress) plan_.progress(tasks.things, results.count(), owned);
  };
  if (plan_.progress && owned > 1) plan_.progress(tasks.things, results.count(), owned);
  parallel_for(pending.size(), work, plan_.threads);
}

void BatchRunner::merge(Results& results, const std::string& remedy, std::size_t shards) const {
  const std::size_t in_journal = restore(results, {});
  if (results.count() == results.tasks.count) return;
  if (shards == 0) shards = in_journal;
  if (shards == 0) {
    refuse_file(plan_.folder.string(),
                "holds no shard of this study; the shards and the merge need the same scenario, "
                "flags, --work-dir and build of clustersim");
  }
  Problems problems;
  for (const auto& [shard, missing] : results.unfinished_shards(shards)) {
    problems.push_back({.message = fmt::format("shard {}/{} is missing {} of its {}; {}", shard, shards,
                                               missing, results.tasks.things, remedy),
                        .file = plan_.folder.string()});
  }
  throw InputError(problems);
}

void BatchRunner::on_slurm(Results& results) {
  JobArray array = *plan_.slurm;
  array.shards = std::clamp<std::size_t>(results.tasks.count, 1, array.shards);
  array.folder = fs::absolute(plan_.folder);
  array.stem = journal_->fingerprint();
  restore(results, {});
  for (const auto& [shard, missing] : results.unfinished_shards(array.shards))
    array.unfinished.push_back(shard);
  if (array.unfinished.empty()) return;
  note(fmt::format("waiting for a Slurm array of {}; if this is interrupted, --merge collects the work",
                   counted(array.unfinished.size(), "task")));
  submit_and_wait(array);
  merge(results, fmt::format("see its log, {}.*.log, and run the same again to resubmit it", array.stem),
        array.shards);
}

}  // namespace clustersim
