#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "models/catalog/calibration.hpp"
#include "models/network/cluster_spec.hpp"
#include "models/workload/job_spec.hpp"
#include "sim/components/step/step_simulation.hpp"
#include "sim/components/step/step_source.hpp"
#include "sim/engine/options.hpp"
#include "sim/metrics/step_result.hpp"

namespace clustersim {

/// The steps of one job on one cluster, by condition. Each is simulated by the first thread that asks for it,
/// and only those that want the same one wait.
class KnownSteps {
 public:
  const SimulatedStep& find(const StepCondition& condition, const std::function<SimulatedStep()>& simulate);

 private:
  struct Entry {
    std::mutex mutex;
    std::optional<SimulatedStep> step;
  };

  std::mutex mutex_;
  std::map<StepCondition, Entry> entries_;
};

class KnownSteps;
struct SimulatedStep;

/// A job's steps, each simulated once for its condition. The specs must outlive it.
class Steps final : public StepSource {
 public:
  /// `known` holds those that another design with the same steps has simulated.
  Steps(const ClusterSpec& cluster, const JobSpec& job, const Calibration& calibration,
        const Options& options, std::shared_ptr<KnownSteps> known = {});

  StepResult healthy();
  StepTiming step(const StepCondition& condition) override;
  [[nodiscard]] int nodes_per_replica() const override;
  [[nodiscard]] bool fits_without(int nodes_missing) const override;

 private:
  [[nodiscard]] SimulatedStep found(const StepCondition& condition) const;
  [[nodiscard]] SimulatedStep simulated(const StepCondition& condition) const;

  const ClusterSpec& cluster_;
  const JobSpec& job_;
  const Calibration& calibration_;
  Options options_;
  std::shared_ptr<KnownSteps> known_;
};

}  // namespace clustersim
