#include "models/network/planner.hpp"

#include <algorithm>
#include <cmath>

#include "models/network/buffers.hpp"

namespace clustersim {

CollectivePlanner::CollectivePlanner(const Topology& topology)
    : topology_(topology),
      collective_window_(connection_window(topology.cluster(), CallKind::collective)),
      send_window_(connection_window(topology.cluster(), CallKind::send)),
      round_trip_between_sites_(topology.round_trip(true)),
      round_trip_in_site_(topology.cluster().fabric && topology.cluster().fabric->window
                              ? topology.round_trip(false)
                              : Seconds{}),
      router_(topology),
      traffic_(router_),
      group_(topology) {}

Survey CollectivePlanner::survey(std::span<const int> gpus) {
  // A pipeline has a pair for each GPU, and those between the same two nodes come in a row and are alike.
  const int per_node = topology_.cluster().node.gpus;
  const std::pair nodes =
      gpus.size() == 2 ? std::pair(gpus[0] / per_node, gpus[1] / per_node) : std::pair(0, 0);
  if (nodes.first != nodes.second && nodes == surveyed_nodes_) return surveyed_;
  group_.assign(gpus);
  surveyed_nodes_ = nodes;
  return surveyed_ = {group_.shape(), group_.tiers()};
}

const LinkLoads& CollectivePlanner::route(std::span<const int> gpus, int size, Pattern pattern) {
  router_.clear();
  for (std::size_t first = 0; first < gpus.size(); first += size) {
    if (pattern == Pattern::send) {  // A pipeline has a pair for each GPU, and a send needs no shape.
      traffic_.send(group_, gpus[first], gpus[first + size - 1]);
      continue;
    }
    group_.assign(gpus.subspan(first, size));
    traffic_.add(group_, pattern);
  }
  return router_.loads();
}

SlowestLink CollectivePlanner::slowest_link(const LinkLoads& loads, Pattern pattern) const {
  std::array<double, link_kinds> heaviest{};
  for (const LinkId link : loads.loaded()) {
    double& load = heaviest[static_cast<std::size_t>(topology_.kind_of(link))];
    load = std::max(load, loads[link]);
  }
  SlowestLink slowest;
  const auto consider = [&](LinkKind kind, double load, Bandwidth capacity) {
    if (load <= 0 || !(Bytes{load} / capacity > slowest.per_byte)) return;
    slowest = {kind, load, Bytes{load} / capacity, slowest.nominal_load, slowest.nominal_per_byte};
  };
  for (std::size_t kind = 0; kind < link_kinds; ++kind) {
    consider(static_cast<LinkKind>(kind), heaviest[kind],
             topology_.healthy_capacity(static_cast<LinkKind>(kind)));
    if (static_cast<LinkKind>(kind) != LinkKind::nic) continue;  // The last of a node's own kinds.
    slowest.nominal_load = slowest.load;
    slowest.nominal_per_byte = slowest.per_byte;
  }
  const auto reconsider = [&](LinkId link) {
    consider(topology_.kind_of(link), loads[link], topology_.capacity(link));
  };
  if (topology_.impaired().size() > loads.loaded().size()) {
    std::ranges::for_each(loads.loaded(), reconsider);
  } else {
    for (const auto& [link, health] : topology_.impaired()) reconsider(link);
  }
  const Seconds windowed = std::max(round_trip_between_sites_ * loads.heaviest_between_sites,
                                    round_trip_in_site_ * loads.heaviest_connection) /
                           window(pattern).si;
  slowest.by_window = windowed > slowest.per_byte;
  slowest.per_byte = std::max(slowest.per_byte, windowed);
  slowest.nominal_per_byte = std::max(slowest.nominal_per_byte, windowed);
  return slowest;
}

SlowestLink CollectivePlanner::slowest_of_any(std::span<const int> gpus, int size, Pattern pattern) {
  SlowestLink slowest;
  SlowestLink nominal;
  for (std::size_t first = 0; first < gpus.size(); first += size) {
    const SlowestLink own = slowest_link(route(gpus.subspan(first, size), size, pattern), pattern);
    if (own.per_byte > slowest.per_byte) slowest = own;
    if (own.nominal_per_byte > nominal.nominal_per_byte) nominal = own;
  }
  return {slowest.kind, slowest.load,     slowest.per_byte, nominal.nominal_load, nominal.nominal_per_byte,
          true,         slowest.by_window};
}

/// One group stands for all where they sit alike in their nodes.
SlowestLink CollectivePlanner::nominally_slowest(std::span<const int> gpus, const GroupShape& shape,
                                                 Pattern pattern) {
  const bool alike = topology_.impaired().empty() && !shape.over_pcie && shape.narrowest == shape.widest;
  if (!alike || std::ssize(gpus) == shape.ranks) return slowest_of_any(gpus, shape.ranks, pattern);
  SlowestLink slowest = slowest_of_any(gpus.first(shape.ranks), shape.ranks, pattern);
  slowest.of_all_groups = shape.islands == 1 || is_even(topology_.cluster());
  return slowest;
}

CollectivePlan CollectivePlanner::plan(std::span<const int> gpus, const Survey& survey, CollectiveOp op,
                                       Bytes size, RoutedPatterns& routed, const Fanout& fanout) {
  GroupShape shape = survey.shape;
  if (survey.all_ranks) {
    shape.islands = static_cast<int>(std::lround(1.0 * shape.islands * *survey.all_ranks / shape.ranks));
    shape.ranks = *survey.all_ranks;
  }
  if (shape.ranks == 1) return {};
  const auto timed = [](const Algorithm& algorithm, Seconds per_byte, const SlowestLink& slowest) {
    const Seconds drain = algorithm.drain(per_byte * algorithm.volume.si);
    return CollectivePlan{algorithm,
                          algorithm.delay(drain),
                          drain,
                          slowest.kind,
                          slowest.nominal_load,
                          algorithm.drain(slowest.nominal_per_byte * algorithm.volume.si),
                          slowest.by_window};
  };
  const auto of_all = [&](Pattern pattern) -> const SlowestLink& {
    SlowestLink& slowest = *routed[static_cast<std::size_t>(pattern)];
    if (!slowest.of_all_groups) slowest = slowest_of_any(gpus, survey.shape.ranks, pattern);
    return slowest;
  };
  std::optional<CollectivePlan> best;
  for (const Algorithm& algorithm :
       algorithms_for(op, size, shape, survey.tiers, topology_, fanout, !survey.forced.empty())) {
    if (!survey.forced.empty() && algorithm.name != survey.forced) continue;
    if (best && algorithm.latency + algorithm.least_drain >= best->time()) continue;
    std::optional<SlowestLink>& known = routed[static_cast<std::size_t>(algorithm.pattern)];
    if (!known) known = nominally_slowest(gpus, survey.shape, algorithm.pattern);
    const Seconds per_byte =
        survey.beside_others ? known->nominal_per_byte : of_all(algorithm.pattern).per_byte;
    const CollectivePlan plan = timed(algorithm, per_byte, *known);
    if (!best || plan.time() < best->time()) best = plan;
  }
  const SlowestLink& slowest = of_all(best->algorithm.pattern);
  return timed(best->algorithm, slowest.per_byte, slowest);
}

}  // namespace clustersim
