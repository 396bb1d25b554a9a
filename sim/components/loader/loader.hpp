#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "models/workload/job_spec.hpp"
#include "sim/components/loader/feed.hpp"
#include "sim/components/loader/loader_result.hpp"
#include "sim/engine/options.hpp"

namespace clustersim {

/// Runs a job's steps, each once its batch is there; with no `job.data`, at once. Between the feed and the
/// GPUs lies a stock of prefetched batches, which also fills while the job pauses.
///
/// Steps flow, and only a change of pace is an event. With Shortcuts::skip off they go one at a time.
/// The storage and the job must outlive it, and it must outlive its tasks.
class Loader final : public StorageClient {
 public:
  /// Nothing is fetched for steps past `last_step`, which may be unlimited. Throws Infeasible where the data
  /// set does not fit its tier.
  Loader(StorageSystem& storage, const JobSpec& job, Shortcuts shortcuts, double first_step,
         double last_step);
  Loader(const Loader&) = delete;
  ~Loader() override;

  /// The ingest, if there is one; then warms the caches or starts to preload them. Call it once, first.
  Task prepare();
  /// One at a time. Destroying the task stops the steps where they are.
  Task train(double steps);
  void set_step_time(Seconds time);
  /// The GPU nodes that share each batch.
  void set_nodes(int nodes);
  /// Back to an earlier position, as after a restart: what was prefetched is gone.
  void rewind(double position);

  double position();
  Seconds data_wait();
  /// Batches fetched ahead.
  double stock();

  /// For how many more steps the loader will behave as it does now.
  double steady_steps();
  /// Moves on by at most steady_steps(), between two train()s. StorageSystem::repeat() books them.
  void skip(double steps);

  /// The storage system's, with the loader's and the ingest's parts.
  StorageResult result();

  /// Those that it is making now; it must have data.
  [[nodiscard]] const std::vector<RequestKind>& requests() const { return feed_->plan().requests; }

  void catch_up() override;
  void contention_changed() override;
  void worker_lost(TierId tier, double share) override;

  /// With Shortcuts::skip off; epochs count only through a cache.
  static constexpr double most_single_steps = 2e7;
  static constexpr double most_single_epochs = 1e6;

 private:
  class Training;

  Task preload(TierId tier, Bytes whole);
  void begin(double steps, std::coroutine_handle<> task);
  void end();
  void claim();
  void replan();
  double choose_rates();
  [[nodiscard]] Seconds time_to_next_change(double stock_rate) const;
  void progress(Seconds elapsed, Seconds span);
  void note_epochs(double last_steps);
  void on_timer();

  [[nodiscard]] Seconds step_time() const { return step_time_ + handoff_; }
  [[nodiscard]] bool flowing() const { return flows_ && remaining_ > claimed_; }
  /// The most stock. A step takes its whole batch as it begins, so flowing steps have one batch less in hand.
  [[nodiscard]] double depth() const { return flowing() ? std::max(0.0, prefetch_ - 1) : prefetch_; }
  [[nodiscard]] double steps_in_phase() const { return flowing() ? remaining_ - claimed_ : claimed_; }
  [[nodiscard]] double unfetched() const;

  StorageSystem& storage_;
  Engine& engine_;
  const JobSpec& job_;
  bool skip_;
  double first_step_;
  double last_step_;
  std::optional<Feed> feed_;
  double prefetch_ = 0;
  Seconds handoff_;
  Seconds step_time_{1};

  bool flows_ = false;
  double position_;
  double goal_ = 0;
  double remaining_ = 0;  // To the goal.
  double claimed_ = 0;    // Steps that the GPUs have taken the data of, and not yet done: at most one.
  double stock_ = 0;      // Fetched and not claimed. Negative while a claim waits for its data.
  bool started_ = false;  // Whether a batch has come since the job was last launched.
  bool first_batch_ = true;
  std::coroutine_handle<> training_;

  double step_rate_ = 0;
  double fetch_rate_ = 0;
  std::pair<double, std::uint64_t> draw_;  // That rate and the cursor's version, as the storage last heard.
  std::size_t limit_ = 0;
  Ticks updated_;
  Seconds planned_;  // From then to the timer.
  EventId timer_;
  double single_steps_ = 0;

  EpochWaits epoch_waits_;
  std::optional<IngestResult> ingest_;
  std::vector<Task> preloads_;
  int preloading_ = 0;
};

}  // namespace clustersim
