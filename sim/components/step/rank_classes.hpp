#pragma once

#include <span>
#include <vector>

#include "models/network/excerpt.hpp"
#include "models/workload/layers/work.hpp"
#include "models/workload/parallelism/layout.hpp"
#include "sim/components/step/step_source.hpp"

namespace clustersim {

/// Ranks of one stage that behave alike.
struct RankClass {
  int stage = 0;
  int size = 0;
  double slowness = 1;  // Of its kernels.
  int next = 0;         // The classes of its neighbours in the pipeline, which is a ring.
  int previous = 0;
  bool slowest = true;  // It is of the replica that has the job's slowest GPU, host and samples.
};

/// Like communicators, which act in lock step, and the classes that take part.
struct Channel {
  Groups groups;
  std::vector<int> classes;  // Of a pipeline send, the sender alone.
};

/// How many consecutive replicas an expert group joins, so that they cannot drift apart.
int replicas_together(const Layout& layout);

/// Places ranks on GPUs and folds them into classes. Unfolded, each rank is a class.
class RankClasses {
 public:
  /// The replicas are first cut into `parts` runs, and only those of one run are folded together. With more
  /// parts than replicas, each rank is a class. Given `by_luck`, every replica with the unluckiest first, the
  /// runs are of that order, and the first replicas of each class set the pace of its pipeline sends.
  RankClasses(const Layout& layout, const ClusterSpec& cluster, const StepCondition& condition, bool fold,
              int parts = 1, std::span<const int> by_luck = {});

  [[nodiscard]] const std::vector<RankClass>& classes() const { return classes_; }
  /// The GPUs that the channels name.
  [[nodiscard]] const Excerpt& excerpt() const { return excerpt_; }
  [[nodiscard]] std::vector<Channel> channels(Peers peers) const;

 private:
  /// A rank is numbered within its stage: by tensor rank, then context rank, then replica.
  [[nodiscard]] int gpu_of(int stage, int rank) const { return stage * stage_stride_ + offsets_[rank]; }
  [[nodiscard]] int class_of(int stage, int rank) const { return stage * lanes_ + lane_of_[rank]; }
  void place_ranks();
  void fold_replicas(const ClusterSpec& cluster, const StepCondition& condition, int parts,
                     std::span<const int> by_luck);
  [[nodiscard]] std::vector<Channel> pair_channels(Peers peers) const;

  const Layout& whole_;
  Excerpt excerpt_;
  Layout layout_;  // Of the excerpt.
  int ranks_;      // A stage.
  int stage_stride_ = 0;
  std::vector<int> offsets_;
  int lanes_ = 0;  // Classes a stage.
  std::vector<int> lane_of_;
  std::vector<char> follows_;  // By replica, where some do.
  std::vector<RankClass> classes_;
};

}  // namespace clustersim
