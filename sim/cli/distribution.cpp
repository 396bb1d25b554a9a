#include "sim/cli/distribution.hpp"

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <map>
#include <memory>
#include <sstream>

#include <fmt/format.h>

#include "models/units/errors.hpp"
#include "sim/batch/journal.hpp"
#include "sim/cli/progress.hpp"
#include "sim/cli/slurm.hpp"
#include "sim/engine/parallel.hpp"
#include "sim/report/page.hpp"
#include "sim/report/result_report.hpp"
#include "sim/simulation/step_library.hpp"

namespace clustersim {
namespace {

namespace fs = std::filesystem;
using Lines = std::vector<std::optional<std::string>>;

/// Unwinds a study whose other tasks belong to other shards.
struct ShardFinished : std::exception {
  explicit ShardFinished(std::string text) : message(std::move(text)) {}
  std::string message;
};

void say(const std::string& message) {
  std::fputs(fmt::format("clustersim: {}\n", printable(message)).c_str(), stderr);
}

/// Two builds of one version may differ in their numbers, so the program itself is part of a study's
/// identity.
std::string build_identity() {
  std::ostringstream bytes;
  bytes << std::ifstream("/proc/self/exe", std::ios::binary).rdbuf();
  return digest(bytes.str());
}

std::size_t count_finished(const Lines& lines) {
  return std::ranges::count_if(lines, [](const auto& line) { return line.has_value(); });
}

void do_unfinished(const Tasks& tasks, Shard shard, Lines& lines, Journal* journal, unsigned threads) {
  std::vector<std::size_t> pending;
  std::size_t owned = 0;
  for (std::size_t task = 0; task < tasks.count; ++task) {
    owned += shard.owns(task);
    if (shard.owns(task) && !lines[task]) pending.push_back(task);
  }
  std::atomic<std::size_t> done = owned - pending.size();
  if (done > 0) say(fmt::format("resuming: {} of {} {} are already done", done.load(), owned, tasks.things));
  ProgressBar bar(tasks.things);
  const auto work = [&](std::size_t at) {
    const std::size_t task = pending[at];
    lines[task] = tasks.work(task);
    if (journal) journal->append(task, *lines[task]);
    bar.show(++done, owned);
  };
  parallel_for(pending.size(), work, threads);
}

std::vector<std::string> all_of(Lines lines) {
  std::vector<std::string> all;
  all.reserve(lines.size());
  for (auto& line : lines) all.push_back(std::move(*line));
  return all;
}

/// By shard, how many of its tasks are not done.
std::map<std::size_t, std::size_t> unfinished_shards(const Lines& lines, std::size_t shards) {
  std::map<std::size_t, std::size_t> unfinished;
  for (std::size_t task = 0; task < lines.size(); ++task) {
    if (!lines[task]) ++unfinished[task % shards];
  }
  return unfinished;
}

class Distributor {
 public:
  explicit Distributor(const Arguments& arguments) : arguments_(arguments), folder_(work_folder(arguments)) {}

  std::vector<std::string> run(const Tasks& tasks) {
    ensure(!journal_, "a study has one batch of tasks");
    journal_ = std::make_shared<Journal>(
        folder_, fmt::format("{} {} {}", build_identity(), tasks.things, tasks.identity));
    if (arguments_.flag("--slurm")) return on_slurm(tasks);
    if (arguments_.flag("--merge")) return merge(tasks, "run it, and merge again");
    Lines lines = folder_.empty() ? Lines(tasks.count) : journal_->read(tasks.count).lines;
    const auto shard = shard_flag(arguments_);
    do_unfinished(tasks, shard.value_or(Shard{}), lines, open(shard.value_or(Shard{})),
                  arguments_.options.threads);
    if (!shard) return all_of(std::move(lines));
    throw ShardFinished{
        fmt::format("shard {}/{} is done, in {}; once all are, run the same with --merge in place of --shard",
                    shard->index, shard->count, folder_.string())};
  }

  /// What the user did not ask to keep, or to share out.
  [[nodiscard]] std::shared_ptr<Journal> disposable_journal() const {
    return wants_distribution(arguments_) ? nullptr : journal_;
  }

 private:
  Journal* open(Shard shard) {
    try {
      if (folder_.empty() && !wants_distribution(arguments_)) return nullptr;
      journal_->open(shard);
      return journal_.get();
    } catch (const InputError&) {
      if (wants_distribution(arguments_)) throw;
      say(fmt::format(
          "{} cannot be written, so an interruption would lose the work; --work-dir names another folder",
          folder_.string()));
      return nullptr;
    }
  }

  std::vector<std::string> merge(const Tasks& tasks, const std::string& remedy, std::size_t shards = 0) {
    Journal::Contents contents = journal_->read(tasks.count);
    if (count_finished(contents.lines) == tasks.count) return all_of(std::move(contents.lines));
    if (shards == 0) shards = contents.shards;
    if (shards == 0) {
      throw InputError(
          {{.message = "holds no shard of this study; the shards and the merge need the same scenario, "
                       "flags, --work-dir and build of clustersim",
            .file = folder_.string()}});
    }
    Problems problems;
    for (const auto& [shard, missing] : unfinished_shards(contents.lines, shards)) {
      problems.push_back({.message = fmt::format("shard {}/{} is missing {} of its {}; {}", shard, shards,
                                                 missing, tasks.things, remedy),
                          .file = folder_.string()});
    }
    throw InputError(problems);
  }

  std::vector<std::string> on_slurm(const Tasks& tasks) {
    JobArray array{.words = arguments_.words,
                   .shards = std::clamp<std::size_t>(tasks.count, 1, slurm_tasks_flag(arguments_)),
                   .folder = fs::absolute(folder_),
                   .stem = journal_->fingerprint(),
                   .sbatch_options = arguments_.flag("--sbatch").value_or("")};
    for (const auto& [shard, missing] : unfinished_shards(journal_->read(tasks.count).lines, array.shards))
      array.unfinished.push_back(shard);
    if (!array.unfinished.empty()) {
      say(fmt::format("waiting for a Slurm array of {}; if this is interrupted, --merge collects the work",
                      counted(array.unfinished.size(), "task")));
      submit_and_wait(array);
    }
    return merge(tasks,
                 fmt::format("see its log, {}.*.log, and run the same again to resubmit it", array.stem),
                 array.shards);
  }

  const Arguments& arguments_;
  fs::path folder_;
  std::shared_ptr<Journal> journal_;
};

Options study_options(const Arguments& arguments) {
  Options options = arguments.options;
  options.step_library = std::make_shared<StepLibrary>();
  return options;
}

}  // namespace

StudyRunner local_runner(const Arguments& arguments) {
  return {study_options(arguments), result_json, [threads = arguments.options.threads](const Tasks& tasks) {
            Lines lines(tasks.count);
            do_unfinished(tasks, {}, lines, nullptr, threads);
            return all_of(std::move(lines));
          }};
}

Outcome run_distributed(const Arguments& arguments, const std::function<Outcome(const StudyRunner&)>& study) {
  check_distribution_flags(arguments);
  Distributor distributor(arguments);
  try {
    Outcome outcome = study(
        {study_options(arguments), result_json, [&](const Tasks& tasks) { return distributor.run(tasks); }});
    if (const auto journal = distributor.disposable_journal())
      outcome.once_written = [journal] { journal->discard(); };
    return outcome;
  } catch (const ShardFinished& finished) {
    return {.message = finished.message, .has_output = false};
  }
}

}  // namespace clustersim
