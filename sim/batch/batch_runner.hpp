#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "sim/batch/journal.hpp"

namespace clustersim {

/// This same command, once a shard, as a Slurm job array.
struct JobArray {
  std::vector<std::string> words;  // As typed, after the program's name.
  std::size_t shards = 1;
  std::vector<std::size_t> unfinished;  // Those to submit.
  std::filesystem::path folder;         // Absolute.
  std::string stem;                     // Of the script and the logs.
  std::string sbatch_options;
};

/// Leaves the script and a log a task in the folder. The journals tell which tasks succeeded, since sbatch
/// does not. Throws InputError if sbatch is not there or refuses the job.
void submit_and_wait(const JobArray& array);

/// How a study's tasks are kept and shared out.
struct BatchPlan {
  std::filesystem::path folder;  // Of the journal; empty for none.
  bool asked_for = false;        // Otherwise the journal is only there to resume from, and may fail to open.
  std::optional<Shard> shard;
  bool merge = false;
  std::optional<JobArray> slurm;  // With the most shards, the user's words and sbatch's options.
  unsigned threads = 0;
  TaskProgress progress;
  std::function<void(const std::string&)> note;  // Without one, notes go to stderr.
};

/// Unwinds a study whose other tasks belong to other shards.
struct ShardFinished : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Does one batch of tasks, and keeps each as it finishes, so that the study resumes.
class BatchRunner {
 public:
  explicit BatchRunner(BatchPlan plan) : plan_(std::move(plan)) {}

  /// A TaskRunner. Throws InputError, and ShardFinished.
  std::vector<std::string> operator()(const Tasks& tasks);
  /// Once the result is safe, deletes a journal that the user did not ask for.
  void clean_up();

 private:
  class Results;

  void note(const std::string& message) const;
  Journal* open(Shard shard);
  /// Returns the number of shards that the journal was last split into, or 0.
  std::size_t restore(Results& results, Shard shard) const;
  void do_unfinished(Results& results, Shard shard);
  void merge(Results& results, const std::string& remedy, std::size_t shards = 0) const;
  void on_slurm(Results& results);

  BatchPlan plan_;
  std::unique_ptr<Journal> journal_;
};

}  // namespace clustersim
