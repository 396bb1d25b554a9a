#pragma once

#include <optional>
#include <string>

#include "sim/components/storage/storage_system.hpp"
#include "sim/metrics/ledger.hpp"

namespace clustersim {

/// The checkpoints on one tier, and the space that they hold. Only the newest is followed: whatever takes
/// that takes the older ones too.
class SavedCheckpoints {
 public:
  SavedCheckpoints(StorageSystem& storage, const std::string& tier, Bytes footprint, double keep);

  [[nodiscard]] TierId tier() const { return tier_; }
  [[nodiscard]] bool is_open() const { return open_; }
  [[nodiscard]] double kept() const { return kept_; }
  [[nodiscard]] const std::optional<Progress>& newest() const { return newest_; }

  /// Makes room for one more. Throws Infeasible, with the day, where the tier is full.
  void open();
  /// The open one is complete, and the oldest may go.
  void commit(const Progress& progress);
  /// Drops the open one, if there is one.
  void abandon();
  void lose_all();
  /// The checkpoint that an earlier job left, which this one neither holds nor prunes.
  void inherit() { newest_ = Progress{}; }
  /// Those after `older` are spoilt, though they hold their space until they are pruned.
  void go_back_to(const Progress& older) {
    if (newest_ && newest_->steps > older.steps) newest_ = older;
  }

  /// How often the cycle in which it went from `kept_before` to kept() can go by in the same way.
  [[nodiscard]] double repeatable(double kept_before) const;
  /// The space itself grows in StorageSystem::repeat().
  void repeat(double kept_before, const Progress& from, const Progress& to, double times);

 private:
  StorageSystem* storage_;
  std::string name_;
  TierId tier_;
  Bytes footprint_;
  double keep_;
  double kept_ = 0;
  bool open_ = false;
  std::optional<Progress> newest_;
};

}  // namespace clustersim
