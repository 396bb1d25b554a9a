#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "models/network/cluster_spec.hpp"
#include "models/network/collective.hpp"
#include "models/network/crowding.hpp"
#include "models/network/excerpt.hpp"
#include "models/network/network_constants.hpp"
#include "sim/engine/engine.hpp"
#include "sim/metrics/fabric_report.hpp"

namespace clustersim {

using ChannelId = std::uint32_t;
using TransferId = std::uint32_t;

struct FabricOptions {
  bool fold = true;
  std::uint64_t seed = 1;
  Bandwidth background;        // Storage traffic on each node's NICs.
  double slow_link = 1;        // The NICs of the job's first node carry this many times less.
  bool foreign_spare = false;  // The job's first node lies outside its NVLink domain.
  Excerpt excerpt;             // GPUs are numbered within it. Counters are of the whole job.
  Crowding crowding;
  std::string_view algorithm;  // If given, every collective uses it.
};

/// A class of links that are loaded alike, and the resource that stands for each of them.
struct LinkMeter {
  LinkKind kind = LinkKind::nvlink;
  std::string example;
  double links = 0;
  ResourceId resource = 0;
};

/// The links between GPUs, as resources on an engine. Declare all traffic, seal, and then start transfers.
class Fabric {
 public:
  Fabric(Engine& engine, const ClusterSpec& cluster, const NetworkConstants& constants,
         FabricOptions options);
  ~Fabric();

  ChannelId add_channel(Groups groups);
  /// `size` is nccl-tests' size column. `repeat` calls, back to back, count as one transfer.
  TransferId add_transfer(ChannelId channel, CollectiveOp op, Bytes size, int repeat = 1,
                          const Fanout& fanout = {});
  /// Each of `gpus` moves `size` out to its host's memory, or in from it.
  TransferId add_host_transfer(std::span<const int> gpus, bool out, Bytes size);
  /// A time that such a transfer cannot beat, before sealing. It declares nothing, and routes each pattern
  /// once.
  Seconds least_time(ChannelId channel, CollectiveOp op, Bytes size, const Fanout& fanout = {});
  void seal();

  /// With no other traffic, once sealed.
  [[nodiscard]] Seconds isolated_time(TransferId transfer) const;

  /// Once sealed, the channels whose traffic can change the transfer's speed, its own among them. Nothing if
  /// copies to a host or congestion control can too.
  [[nodiscard]] std::optional<std::set<ChannelId>> channels_met_by(TransferId transfer) const;
  /// Counts the transfer as finished, without running it.
  void count_finished(TransferId transfer);

  /// One transfer may be under way several times at once.
  void start(TransferId transfer, Callback done);
  /// The counters from the start until now, of the transfers that have finished.
  [[nodiscard]] FabricReport report() const;
  /// Of each kind, the largest of the classes that can limit a transfer, once sealed.
  [[nodiscard]] std::vector<LinkMeter> meters(std::size_t most_a_kind) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace clustersim
