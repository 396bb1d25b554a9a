#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "models/compute/compute_constants.hpp"
#include "models/workload/layers/model_work.hpp"
#include "sim/components/step/program.hpp"
#include "sim/scenario/scenario.hpp"

namespace clustersim {

class CallTimes;

/// Times that a simulated step cannot beat, from the same kernels and collectives with nothing in their way.
/// It remembers what it has worked out, for one scenario, which must outlive it.
class StepBound {
 public:
  StepBound(const Scenario& scenario, std::uint64_t seed);
  ~StepBound();

  // Each is closer than the one before, and costs more.
  /// For any micro-batch, interleaving and sharding of the job's layout.
  Seconds of_split(JobSpec job);
  /// For any interleaving and sharding.
  Seconds of_family(JobSpec job);
  /// For any sharding. `like` is as for a Layout.
  Seconds of_interleaving(JobSpec job, const Layout* like = nullptr);
  Seconds of_layout(const Layout& layout);
  /// Zero for a step too long to be worth it. Many threads may call this one.
  Seconds rehearsed(const Layout& layout);

 private:
  /// One micro-batch through a part of the model.
  struct Passes {
    Seconds forward;
    Seconds backward;
    Seconds weights;
    Seconds traffic;  // Within those, hidden or not.

    [[nodiscard]] Seconds total() const { return forward + backward + weights; }
    void add(const Passes& other);
  };
  struct Parts {
    Passes embedding;
    Passes head;
    std::vector<Passes> layers;
    std::vector<Passes> spared_layers;  // The same where `recompute_layers` leaves them out.
  };
  /// What one choice of kernels does. The wait for the slowest GPU also depends on the number of replicas.
  struct Works {
    PartWork embedding;
    PartWork head;
    std::map<LayerKind, PartWork> layers;
    std::map<int, Parts> by_replicas;
  };

  /// The stage that takes longest, leaving out the traffic of its gradients and weights.
  struct CriticalStage {
    int stage = 0;
    Seconds time;
    Seconds free_for_state;   // Of that time, when such traffic would slow no kernel.
    Seconds one_micro_batch;  // All the way through the model, and back.
  };
  using WorksKey = std::array<int, 19>;

  static WorksKey key_of(const Layout& layout);
  [[nodiscard]] Works works_of(const Layout& layout) const;
  Parts timed(const Layout& layout, const Works& works, double lag);
  const Parts& parts_of(const Layout& layout);
  Seconds time_of(const Layout& layout, const Work& work, double lag, Seconds& all_traffic);
  /// `tail` is what the first stage does after its last backward pass.
  CriticalStage critical_stage(const Layout& layout, Seconds tail);
  /// At the bandwidth that the largest messages reach. With a `gpu`, as it makes them over degraded links.
  Seconds streaming(const Layout& layout, const std::vector<Exchange>& traffic, std::optional<int> gpu = {});
  Seconds state_tail(const Layout& layout, int stage);
  Seconds state_traffic(const Layout& layout, int stage, std::optional<int> gpu = {});

  int gpus_;
  KernelModel kernels_;
  std::unique_ptr<CallTimes> calls_;
  std::map<WorksKey, Works> works_;
  std::map<WorksKey, Seconds> per_sample_;  // Through the whole model, in the largest micro-batches.
};

/// How long one call of a stage takes with no other traffic.
using CallTime = std::function<Seconds(int stage, const Exchange& call)>;

/// The step that one rank of each stage would make of its program's first sequence, if no two calls ever met
/// on a link. A slower call never makes an op end sooner, so the simulated step takes at least as long.
Seconds rehearse(const std::vector<Program>& programs, const CallTime& call_time,
                 const ComputeConstants& constants);

}  // namespace clustersim
