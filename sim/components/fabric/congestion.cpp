#include "sim/components/fabric/congestion.hpp"

#include <algorithm>
#include <utility>

#include "models/network/buffers.hpp"
#include "models/units/lists.hpp"

namespace clustersim {
namespace {

constexpr double nearly = 1 - 1e-6;

std::size_t index_of(PathStage stage) { return static_cast<std::size_t>(stage); }

}  // namespace

PathStage stage_of(LinkKind kind, Direction direction) {
  using enum PathStage;
  const bool out = direction == Direction::out;
  switch (kind) {
    case LinkKind::nic: return out ? nic_out : leaf_down;
    case LinkKind::uplink: return out ? leaf_up : spine_down;
    case LinkKind::core: return out ? spine_up : core_down;
    case LinkKind::site: return out ? site_out : site_in;
    default: return in_node;
  }
}

CongestionSetup CongestionSetup::of(const Topology& topology) {
  const ClusterSpec& cluster = topology.cluster();
  const FabricSpec& fabric = *cluster.fabric;
  const FabricInventory parts = inventory_of(cluster);
  const double share =
      std::min(1.0, 1.0 * cluster.nodes * topology.layout().nics / parts.nics);  // The job's.
  const double leaves = parts.leaf_switches * share;
  const double spines = parts.spine_switches * share;
  const double sites = cluster.sites();
  return {*fabric.congestion_control,
          *fabric.switches,
          fabric.ecn.value_or(EcnSpec{}),
          topology.round_trip(false),
          topology.round_trip(true),
          {0, 0, leaves, spines, sites, sites, parts.core_switches * share, spines, leaves}};
}

Congestion::Congestion(Engine& engine, const CongestionSetup& setup, std::vector<QueuedLink> links)
    : engine_(engine),
      setup_(setup),
      links_(std::move(links)),
      states_(links_.size()),
      paused_(links_.size()) {}

void Congestion::add(const CongestedFlow& flow) {
  Flow& added = flows_.emplace_back(Flow{flow});
  for (const PathLink& crossed : flow.path->links) {
    const QueuedLink& link = links_[crossed.link];
    const PathLink*& busiest = added.busiest[index_of(link.stage)];
    if (!busiest || crossed.weight > busiest->weight) busiest = &crossed;
  }
  update_soon();
}

void Congestion::update_soon() {
  if (!engine_.pending(update_)) update_ = engine_.after(Ticks{}, call<&Congestion::update>(this));
}

Seconds Congestion::paused(std::uint32_t link) const {
  return paused_[link] + to_seconds(engine_.ticks() - updated_) * states_[link].paused_share;
}

void Congestion::update() {
  for (const std::uint32_t link : used_) {
    paused_[link] = paused(link);
    states_[link] = {};
  }
  used_.clear();
  updated_ = engine_.ticks();
  measure_fair_rates();
  for (Flow& flow : flows_) find_bottleneck(flow);
  std::array<double, path_stages> congested{};
  for (const std::uint32_t link : used_) {
    if (!states_[link].queued.empty())
      congested[index_of(links_[link].stage)] += links_[link].members * links_[link].cables;
  }
  for (const std::uint32_t link : used_) {
    const std::size_t stage = index_of(links_[link].stage);
    if (!states_[link].queued.empty())
      fill_port(link, congested[stage] / std::max(1.0, setup_.senders[stage]));
  }
  for (Flow& flow : flows_) fill_busiest_receiver(flow);
  spread_pauses();
  for (const Flow& flow : flows_) {
    if (flow.held < flow.cap) engine_.set_cap(flow.activity, flow.held);
  }
}

void Congestion::measure_fair_rates() {
  std::erase_if(flows_, [&](const Flow& flow) { return !engine_.running(flow.activity); });
  for (Flow& flow : flows_) {
    if (flow.held < flow.cap) engine_.set_cap(flow.activity, flow.cap);
    flow = {flow, flow.busiest};
  }
  for (Flow& flow : flows_) {
    flow.fair = engine_.rate(flow.activity);
    for (const auto [link, weight] : flow.path->links) {
      LinkState& state = states_[link];
      if (!std::exchange(state.used, true)) used_.push_back(link);
      state.load += flow.fair * weight;
      state.fastest = std::max(state.fastest, flow.fair);
    }
  }
}

/// A flow queues at the fullest of the links on which none is faster, and of equals at the first.
void Congestion::find_bottleneck(Flow& flow) {
  if (flow.fair >= flow.unhindered * nearly) return;
  const auto fullness = [&](std::uint32_t link) {
    return flow.fair >= states_[link].fastest * nearly ? states_[link].load / links_[link].capacity.si : 0;
  };
  double fullest = 0;
  for (const PathLink& crossed : flow.path->links) fullest = std::max(fullest, fullness(crossed.link));
  PathStage first = PathStage::leaf_down;
  for (const PathLink& crossed : flow.path->links) {
    if (fullness(crossed.link) >= fullest * nearly) first = std::min(first, links_[crossed.link].stage);
  }
  if (first < PathStage::leaf_up) return;
  double at_stage = 0;
  double queued = 0;
  for (const auto [link, weight] : flow.path->links) {
    if (links_[link].stage != first) continue;
    at_stage += weight * links_[link].members;
    if (fullness(link) < fullest * nearly) continue;
    queued += weight * links_[link].members;
    states_[link].queued.push_back({&flow, weight});
  }
  flow.queued = true;
  // A sender is paused if any one of its connections is.
  const double connections =
      flow.busiest[index_of(PathStage::nic_out)]->weight / flow.path->connection_weight;
  flow.reach = std::min(1.0, queued / at_stage * connections);
}

Bytes Congestion::bandwidth_delay(const Flow& flow, const QueuedLink& link) const {
  const bool far = flow.busiest[index_of(PathStage::site_out)] != nullptr;
  return link.capacity / link.cables * (far ? setup_.round_trip_between_sites : setup_.round_trip);
}

bool Congestion::overflows(Bytes queue, double congested_ports) {
  if (setup_.control == CongestionControl::dcqcn) queue = std::min(queue, dcqcn_queue(setup_.ecn));
  const Bytes room = port_buffer(setup_.switches, std::max(1.0, congested_ports));
  peak_queue_ = std::max(peak_queue_, std::min(queue, room));
  return queue > room;
}

/// What the senders keep in flight, less what the cables hold, waits in the port's queue.
void Congestion::fill_port(std::uint32_t link, double congested_ports) {
  const QueuedLink& port = links_[link];
  std::vector<Crossing>& queued = states_[link].queued;
  Bytes in_flight;
  Bytes too_soon;
  Bytes on_cables;
  for (const auto [flow, weight] : queued) {
    in_flight += flow->path->window * (weight / flow->path->connection_weight / port.cables);
    too_soon += Bytes{flow->call * weight * (1 - flow->fair / flow->unhindered) / port.cables};
    on_cables = std::max(on_cables, bandwidth_delay(*flow, port));
  }
  const Bytes queue = std::min(in_flight - on_cables, too_soon);
  if (overflows(queue, congested_ports)) {
    share_by_port(queued, port.stage,
                  summed(queued, [](const Crossing& one) { return one.flow->fair * one.weight; }));
    for (const auto [flow, weight] : queued) {
      flow->pauses_before = port.stage;
      flow->drained = flow->held;
    }
  } else if (setup_.control == CongestionControl::dcqcn && queue > dcqcn_queue(setup_.ecn)) {
    for (const auto [flow, weight] : queued)
      flow->held = std::min(flow->held, flow->fair * dcqcn_efficiency(setup_.ecn, on_cables));
  }
}

/// The flow keeps its pace, since the wait for the busiest receiver is already in its kernels.
void Congestion::fill_busiest_receiver(Flow& flow) {
  const std::size_t last = index_of(PathStage::leaf_down);
  if (flow.excess == 0 || !flow.busiest[last]) return;
  const auto [link, weight] = *flow.busiest[last];
  const double too_fast =
      1 - links_[link].capacity.si / (states_[link].load + flow.fair * weight * flow.excess);
  if (too_fast <= 0) return;
  const Bytes queue = std::min(
      flow.path->window * (weight / flow.path->connection_weight) - bandwidth_delay(flow, links_[link]),
      Bytes{flow.call * weight * (1 + flow.excess) * too_fast});
  if (!overflows(queue, flow.path->groups / std::max(1.0, setup_.senders[last]))) return;
  flow.pauses_before = PathStage::leaf_down;
  flow.drained = std::min(flow.drained, flow.fair * (1 - too_fast));
  flow.reach = 1;
}

/// PFC pauses ports and not flows, so each switch divides what it can pass on evenly among the ports that
/// feed it, however many flows each brings.
void Congestion::share_by_port(std::span<Crossing> flows, PathStage before, double capacity) {
  const auto feeder = [&](const Crossing& crossing) -> const PathLink* {
    for (std::size_t stage = index_of(before) - 1; stage > 0; --stage) {
      if (const PathLink* link = crossing.flow->busiest[stage]) return link;
    }
    return nullptr;
  };
  struct Port {
    std::span<Crossing> flows;
    double count = 0;  // A folded flow comes in by several.
    double demand = 0;
  };
  const bool one_sender = before == PathStage::nic_out;
  if (!one_sender) std::ranges::sort(flows, {}, [&](const Crossing& one) { return feeder(one)->link; });
  std::vector<Port> ports;
  for (Crossing& crossing : flows) {
    if (one_sender || ports.empty() || feeder(ports.back().flows.front())->link != feeder(crossing)->link)
      ports.push_back({{&crossing, 0}});
    Port& port = ports.back();
    port.flows = {port.flows.data(), port.flows.size() + 1};
    port.count = std::max(
        port.count, one_sender ? crossing.weight : std::max(1.0, crossing.weight / feeder(crossing)->weight));
    port.demand += crossing.flow->unhindered * crossing.weight;
  }
  std::ranges::stable_sort(ports, {}, [](const Port& port) { return port.demand / port.count; });
  double count = summed(ports, &Port::count);
  for (const Port& port : ports) {
    const double share = std::min(port.demand, capacity * port.count / count);
    capacity -= share;
    count -= port.count;
    if (const auto [flow, weight] = port.flows.front(); port.flows.size() == 1) {
      flow->held = std::min(flow->held, share / weight);
    } else {
      share_by_port(port.flows, links_[feeder(port.flows.front())->link].stage, share);
    }
  }
}

/// A paused link is one queue, so whatever else crosses it goes no faster than the flow that paused it.
void Congestion::spread_pauses() {
  for (const Flow& flow : flows_) {
    for (const PathLink& crossed : flow.path->links) {
      const PathStage stage = links_[crossed.link].stage;
      if (stage == PathStage::in_node || stage >= flow.pauses_before) continue;
      LinkState& state = states_[crossed.link];
      state.reach = std::max(state.reach, flow.reach);
      if (flow.drained >= state.slowest_paused) continue;
      state.slowest_paused = flow.drained;
      state.paused_by = flow.pauses_before;
    }
  }
  for (Flow& flow : flows_) {
    for (const PathLink& crossed : flow.path->links) {
      // Flows that queue equally far on have had their shares by port.
      const LinkState& state = states_[crossed.link];
      if (state.paused_by > flow.pauses_before) flow.held = std::min(flow.held, state.slowest_paused);
    }
    const double rate =
        std::min(flow.held, flow.pauses_before == PathStage::in_node ? flow.fair : flow.drained);
    for (const auto [link, weight] : flow.path->links) {
      states_[link].carried += weight * rate;
      states_[link].offered += weight * (flow.queued ? flow.unhindered : flow.fair);
    }
  }
  for (const std::uint32_t link : used_) {
    LinkState& state = states_[link];
    const double unpaused = std::min(links_[link].capacity.si, state.offered);
    if (state.reach > 0) state.paused_share = state.reach * std::max(0.0, 1 - state.carried / unpaused);
  }
}

}  // namespace clustersim
