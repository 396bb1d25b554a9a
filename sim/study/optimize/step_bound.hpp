#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <mutex>
#include <tuple>
#include <vector>

#include "models/compute/compute_constants.hpp"
#include "models/network/excerpt.hpp"
#include "models/workload/layers/model_work.hpp"
#include "sim/components/step/streams.hpp"
#include "sim/scenario/scenario.hpp"

namespace clustersim {

/// Times that a simulated step cannot beat, from the same kernels and collectives with nothing in their way.
/// It remembers what it has worked out, for one scenario, which must outlive it.
class StepBound {
 public:
  StepBound(const Scenario& scenario, std::uint64_t seed);

  /// For any interleaving and sharding of the job's layout.
  Seconds of_family(JobSpec job);
  Seconds of_layout(const Layout& layout);
  /// Much closer and dearer; zero for a step too long to be worth it. Many threads may call this one.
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

  /// The degrees that settle which GPUs make a call.
  using Placement = std::array<int, 8>;
  struct Callers {
    Excerpt excerpt;
    std::vector<Groups> groups;
  };

  const Parts& parts_of(const Layout& layout);
  Passes passes_of(const Layout& layout, const PartWork& part);
  Seconds time_of(const Layout& layout, const Work& work, double lag, Seconds& all_traffic);
  /// Of one call: a send by its stage, and a collective by the first groups that make it.
  Seconds alone(const Layout& layout, const Exchange& call, int stage = 0);
  [[nodiscard]] Callers callers_of(const Layout& layout, Peers peers) const;
  [[nodiscard]] std::vector<Seconds> time_alone(const Callers& callers, const Exchange& call) const;
  /// At the bandwidth that the largest messages reach.
  Seconds streaming(const Layout& layout, const std::vector<Exchange>& traffic);
  Seconds state_tail(const Layout& layout, int stage);
  Seconds state_traffic(const Layout& layout, int stage);

  const Scenario& scenario_;
  std::uint64_t seed_;
  ClusterSpec cluster_;  // Without its faults, which not every group meets.
  KernelModel kernels_;
  std::map<std::array<int, 17>, Works> works_;

  std::map<std::tuple<Bytes, Peers, CollectiveOp, Placement, Fanout>, std::vector<Seconds>> calls_;
  std::map<std::pair<Placement, Peers>, Callers> callers_;
  std::mutex mutex_;  // Of the last two.
};

/// The step that one rank of each stage would make of its program's first sequence, if no two calls ever met
/// on a link. A slower call never makes an op end sooner, so the simulated step takes at least as long.
Seconds rehearse(const std::vector<Program>& programs, const CallTime& call_time,
                 const ComputeConstants& constants);

}  // namespace clustersim
