#pragma once

#include "models/compute/compute_constants.hpp"
#include "models/network/cluster_spec.hpp"
#include "models/workload/job_spec.hpp"

namespace clustersim {

/// Its fabric names nodes, so a part of one cannot stand for one.
bool splits_only_by_node(const ClusterSpec& cluster);

/// The first `gpus` of a cluster. Where they are not whole nodes, a part of a node stands for one.
ClusterSpec part_of(ClusterSpec cluster, int gpus);

/// The training side of an RL job, as ordinary jobs on its own GPUs.
class RlTrainer {
 public:
  /// The job must outlive it.
  RlTrainer(const JobSpec& job, const ClusterSpec& whole, const GenerationConstants& constants);

  ClusterSpec cluster;

  /// Of the optimizer, in a round.
  [[nodiscard]] double updates() const;
  [[nodiscard]] JobSpec update() const;
  /// The forward pass over a round's samples.
  [[nodiscard]] JobSpec scoring() const;
  /// An update with every sequence full, which memory must hold.
  [[nodiscard]] JobSpec fullest_update() const;

 private:
  [[nodiscard]] JobSpec over(double samples) const;

  const JobSpec& job_;
  GenerationConstants constants_;
  DocumentsSpec samples_;
};

}  // namespace clustersim
