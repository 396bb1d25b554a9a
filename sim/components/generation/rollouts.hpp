#pragma once

#include <array>
#include <map>
#include <vector>

#include "models/catalog/calibration.hpp"
#include "models/network/planner.hpp"
#include "sim/components/step/step_source.hpp"
#include "sim/engine/options.hpp"
#include "sim/metrics/step_result.hpp"

namespace clustersim {

/// Collectives among neighbouring GPUs, each alone on the fabric. The arguments must outlive it.
class IsolatedCalls {
 public:
  IsolatedCalls(const ClusterSpec& cluster, const NetworkConstants& constants, const StepCondition& condition,
                std::uint64_t seed);
  /// Of `size` GPUs from `first` on.
  Seconds time(CollectiveOp op, Bytes bytes, int first, int size);

 private:
  struct Callers {
    std::vector<int> gpus;
    Survey survey;
    RoutedPatterns routed;
  };

  Topology topology_;
  CollectivePlanner planner_;
  std::map<std::array<int, 2>, Callers> callers_;
};

/// One step's responses, from all the replicas of a job's generator.
struct Rollouts {
  std::vector<Seconds> busy;  // By tensor group, the longest first.
  GenerationFigures figures;
  MemoryUse memory;
  Flops needed;

  [[nodiscard]] Seconds time() const { return busy.front(); }
  [[nodiscard]] Seconds mean_busy() const;
};

Rollouts generate(const JobSpec& job, const ClusterSpec& cluster, const Calibration& calibration,
                  const StepCondition& condition, const Options& options);

}  // namespace clustersim
