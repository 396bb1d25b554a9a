#pragma once

#include <optional>
#include <set>

#include "models/reliability/fault_model.hpp"
#include "models/storage/checkpoint_spec.hpp"
#include "sim/components/run/saved_checkpoints.hpp"
#include "sim/metrics/run_tally.hpp"

namespace clustersim {

/// What goes on beside the steps. Writing is the training process's own work; copying is not.
enum class Background { none, writing, copying };

struct CheckpointLayout {
  Bytes size;
  int nodes = 1;          // Of the whole job.
  int writing_nodes = 1;  // The most that share the writing.
  bool on_nodes = false;  // The first tier loses a share with each node.
};

/// Writes a job's checkpoints, knows which survive, and reads them back. One is under way at a time.
class Checkpointer {
 public:
  /// `changed` is called when a stage in the background begins or ends. The spec must outlive it.
  Checkpointer(StorageSystem& storage, const CheckpointSpec& spec, const CheckpointLayout& layout,
               Callback changed);

  /// The job begins from a checkpoint on the last tier.
  void inherit();
  /// Waits until the last checkpoint has reached every tier. With `to_save`, that counts as holding one back.
  Task settle(bool to_save);
  /// Returns once training may go on. Call it when settled.
  Task save(Progress progress, int nodes);
  /// Reads the newest checkpoint, if there is one.
  Task restore(int nodes);

  /// The job has died, and these nodes with it. Destroy the task that awaits save() first.
  void survive(NodeRange lost);
  /// The job is to go on from an older checkpoint than the newest.
  void go_back_to(const Progress& older) {
    first_.go_back_to(older);
    if (second_) second_->go_back_to(older);
  }
  /// Working nodes leave the job, and hand their shares over at the next restore.
  void hand_over(int nodes) { shares_to_move_ += nodes; }
  /// Of those that are complete and survive.
  [[nodiscard]] const std::optional<Progress>& newest() const { return source().newest(); }
  [[nodiscard]] Background background() const;
  [[nodiscard]] const CheckpointTally& tally() const { return tally_; }

  /// For skipping cycles, from one settled moment to the next.
  struct Mark {
    CheckpointTally tally;
    double kept_on_first = 0;
    double kept_on_second = 0;
  };
  [[nodiscard]] Mark mark() const;
  [[nodiscard]] double repeatable(const Mark& mark) const;
  void repeat(const Mark& mark, const Progress& from, const Progress& to, double times);

 private:
  [[nodiscard]] const SavedCheckpoints& source() const {
    return first_.newest() || !second_ ? first_ : *second_;
  }
  [[nodiscard]] bool has_peers() const { return spec_.peer_copy && layout_.on_nodes; }
  [[nodiscard]] TransferOptions through(bool gpu) const { return {.nic_share = spec_.nic_share, .gpu = gpu}; }
  [[nodiscard]] bool a_share_is_gone(NodeRange lost);
  Task persist(Progress progress, int nodes, Seconds began);
  Task drain(int nodes);
  void start_drain(int nodes);

  StorageSystem& storage_;
  const CheckpointSpec& spec_;
  CheckpointLayout layout_;
  Callback changed_;
  SavedCheckpoints first_;
  std::optional<SavedCheckpoints> second_;
  std::set<int> emptied_;  // Places whose drives have lost the newest checkpoint.
  int shares_to_move_ = 0;
  Background persisting_in_ = Background::none;
  CheckpointTally tally_;
  Signal finished_;
  Task persisting_;
  Task draining_;
};

}  // namespace clustersim
