#pragma once

#include <array>
#include <map>
#include <mutex>
#include <optional>
#include <tuple>
#include <vector>

#include "models/workload/layers/work.hpp"
#include "models/workload/parallelism/layout.hpp"
#include "sim/components/fabric/fabric.hpp"
#include "sim/scenario/scenario.hpp"

namespace clustersim {

/// How long the calls of any layout take with no other traffic. Each set of groups is routed once, whatever
/// the sizes. The scenario must outlive it, and many threads may call it.
class CallTimes {
 public:
  CallTimes(const Scenario& scenario, std::uint64_t seed);

  /// On the fabric without its faults: a send by its stage, and a collective by the first groups that make
  /// it.
  Seconds healthy(const Layout& layout, const Exchange& call, int stage = 0);
  /// The GPU next to the weakest link of any node, if one is degraded.
  [[nodiscard]] std::optional<int> degraded_gpu() const { return degraded_gpu_; }
  /// The same call as `gpu` makes it, on the fabric with its faults. Zero unless the degraded GPU takes part.
  Seconds degraded(const Layout& layout, const Exchange& call, int gpu);

 private:
  /// Whom the callers talk to, and the degrees that settle which GPUs they are.
  using Placement = std::array<int, 9>;
  struct Callers {
    std::vector<ChannelId> channels;  // One for each stage that sends, or else one for all.
    std::map<std::tuple<Bytes, CollectiveOp, Fanout>, std::vector<Seconds>> times;
  };

  static Placement placement_of(const Layout& layout, Peers peers);
  static const std::vector<Seconds>& times_of(Callers& callers, Fabric& fabric, const Exchange& call);
  std::vector<ChannelId> first_channels(const Layout& layout, Peers peers);

  const ClusterSpec& cluster_;
  ClusterSpec repaired_;
  std::optional<int> degraded_gpu_;
  Bandwidth to_host_;
  Engine engine_;  // Never run, as the fabrics are never sealed.
  Fabric healthy_fabric_;
  std::optional<Fabric> degraded_fabric_;
  std::map<Placement, Callers> healthy_;
  std::map<std::pair<Placement, int>, Callers> degraded_;
  std::mutex mutex_;
};

}  // namespace clustersim
