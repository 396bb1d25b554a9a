#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "models/network/topology.hpp"
#include "sim/engine/engine.hpp"

namespace clustersim {

/// A link's place on the way from one NIC to another. A switch sends on each from `leaf_up` on.
enum class PathStage {
  in_node,
  nic_out,
  leaf_up,
  spine_up,
  site_out,
  site_in,
  core_down,
  spine_down,
  leaf_down
};
inline constexpr std::size_t path_stages = static_cast<std::size_t>(PathStage::leaf_down) + 1;
PathStage stage_of(LinkKind kind, Direction direction);

/// A class of like links.
struct QueuedLink {
  PathStage stage = PathStage::in_node;
  Bandwidth capacity;
  double members = 1;
  double cables = 1;  // Of one member.
};

struct PathLink {
  std::uint32_t link = 0;
  double weight = 1;  // Its bytes for one of the flow's work.
};

/// Like connections that move in step.
struct FlowPath {
  std::vector<PathLink> links;
  double connection_weight = 1;  // Of one of them.
  Bytes window;
  double groups = 1;  // The communicators that they belong to.
};

/// One activity on a path. Rates are of its work.
struct CongestedFlow {
  ActivityId activity;
  const FlowPath* path = nullptr;
  double cap = unlimited;
  double unhindered = unlimited;  // Its rate, were no switch's link to limit it.
  double call = unlimited;        // The work of one call, which no queue can exceed.
  double excess = 0;              // What the busiest receiver of each group gets over the mean, as a share.
};

struct CongestionSetup {
  CongestionControl control = CongestionControl::pfc;
  SwitchSpec switches;
  EcnSpec ecn;
  Seconds round_trip;
  Seconds round_trip_between_sites;
  std::array<double, path_stages> senders{};  // How many switches send on the links of each stage.

  /// The fabric has a congestion control.
  static CongestionSetup of(const Topology& topology);
};

/// Queues, pauses and rate cuts, as caps on the engine's max-min fair rates. It works them out afresh
/// whenever a flow starts or ends; docs/racks-sites-buffers.md has the method.
class Congestion {
 public:
  Congestion(Engine& engine, const CongestionSetup& setup, std::vector<QueuedLink> links);
  Congestion(const Congestion&) = delete;

  /// Of an activity that has just started. Its path must outlive it.
  void add(const CongestedFlow& flow);
  /// To be called when one has ended.
  void update_soon();

  /// For how long each member of a class has been paused so far.
  [[nodiscard]] Seconds paused(std::uint32_t link) const;
  [[nodiscard]] Bytes peak_queue() const { return peak_queue_; }

 private:
  struct Flow : CongestedFlow {
    std::array<const PathLink*, path_stages> busiest{};  // Of its links at each stage.
    double fair = 0;                                     // Its max-min rate.
    double held = unlimited;                             // What congestion allows it.
    bool queued = false;                                 // A switch's link is what limits it.
    // Where it pauses the links before a port, the rate that they drain it at and the share of them reached.
    PathStage pauses_before = PathStage::in_node;
    double drained = unlimited;
    double reach = 0;
  };
  struct Crossing {
    Flow* flow;
    double weight;
  };
  struct LinkState {
    double load = 0;
    double fastest = 0;
    std::vector<Crossing> queued;
    double slowest_paused = unlimited;  // The rate of the slowest flow that pauses it, and where that queues.
    PathStage paused_by = PathStage::in_node;
    double reach = 0;
    double carried = 0;
    double offered = 0;
    double paused_share = 0;
    bool used = false;
  };

  void update();
  void measure_fair_rates();
  void find_bottleneck(Flow& flow);
  void fill_port(std::uint32_t link, double congested_ports);
  void fill_busiest_receiver(Flow& flow);
  [[nodiscard]] bool overflows(Bytes queue, double congested_ports);
  void share_by_port(std::span<Crossing> flows, PathStage before, double capacity);
  void spread_pauses();
  [[nodiscard]] Bytes bandwidth_delay(const Flow& flow, const QueuedLink& link) const;

  Engine& engine_;
  CongestionSetup setup_;
  std::vector<QueuedLink> links_;
  std::vector<LinkState> states_;
  std::vector<std::uint32_t> used_;
  std::vector<Flow> flows_;
  EventId update_;
  Ticks updated_{};
  std::vector<Seconds> paused_;
  Bytes peak_queue_;
};

}  // namespace clustersim
