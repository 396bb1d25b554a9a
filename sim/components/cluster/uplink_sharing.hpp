#pragma once

#include <map>
#include <vector>

#include "sim/components/cluster/scheduler.hpp"
#include "sim/components/step/step_source.hpp"
#include "sim/metrics/fabric_report.hpp"

namespace clustersim {

/// How the jobs load the links that several of them cross: the uplinks of each block of nodes, and the core
/// links of each pod.
class UplinkSharing {
 public:
  explicit UplinkSharing(const ClusterSpec& cluster) : cluster_(cluster), layout_(layout_of(cluster)) {}

  /// The blocks that the places lie in, over the fewest that would hold them.
  [[nodiscard]] double spread_of(const std::vector<int>& places) const;
  /// `step` is the job's on these places, with the fabric to itself.
  void join(JobId job, const std::vector<int>& places, const FabricReport& step);
  void leave(JobId job) { changed_ = jobs_.erase(job) > 0 || changed_; }
  /// What each job that crosses such links now meets there. Empty if nothing has changed.
  std::vector<std::pair<JobId, Crowding>> take_changes();

 private:
  /// The share of the time for which a job fills the links of each of its blocks, or pods.
  struct Presence {
    std::vector<int> at;
    double share = 0;
  };
  struct JobTraffic {
    Presence uplinks;
    Presence core;
    double paused = 0;  // The share of the time for which it has those uplinks paused.
  };

  [[nodiscard]] std::vector<int> groups_of(const std::vector<int>& places, int size) const;

  const ClusterSpec& cluster_;
  FabricLayout layout_;
  std::map<JobId, JobTraffic> jobs_;
  bool changed_ = false;
};

}  // namespace clustersim
