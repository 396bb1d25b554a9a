#include "sim/components/fabric/fabric.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "models/network/planner.hpp"
#include "sim/components/fabric/congestion.hpp"
#include "sim/components/fabric/followers.hpp"
#include "sim/components/fabric/link_classes.hpp"

namespace clustersim {
namespace {

/// The groups of a channel that have one shape, and so one plan.
struct Cohort {
  Survey survey;
  std::vector<int> gpus;
  std::size_t awaited = 0;  // So many of the first GPUs, where the rest are followers.
  RoutedPatterns routed;
  std::array<std::optional<RouteId>, patterns> routes;
  std::array<std::optional<Seconds>, patterns> per_byte;  // On the fullest link, with all its groups at once.
};

/// A cohort's traffic in one pattern. Its work is the bytes on a node's slowest link, which no collision
/// above changes, so that groups which meet on a link get equal shares of it whether they are folded or not.
struct Route {
  double heaviest_load = 0;
  std::vector<Use> uses;
  double top_rate = unlimited;  // Alone on the links.
  double finished_work = 0;
  std::optional<RouteId> followers;
  bool follows = false;
  bool crosses_spines = false;
  std::optional<ChannelId> channel;  // None for a copy to or from a host.
  FlowPath path;  // It has links only where congestion is modelled and it leaves its nodes.
};

/// A cohort's part in a transfer: a wait, and then an activity.
struct Leg {
  RouteId route = 0;
  Seconds delay;
  double work = 0;
  double cap = unlimited;
  CongestedFlow demand;
};

struct Transfer {
  std::uint32_t first_leg = 0;
  std::uint32_t legs = 0;
};

/// A leg under way. The flight of a transfer's first leg speaks for them all.
struct Flight {
  std::uint32_t leg = 0;
  std::uint32_t leader = 0;
  std::uint32_t unfinished = 0;
  Callback done;
};

}  // namespace

struct Fabric::State {
  Engine& engine;
  bool fold;
  std::string_view algorithm;
  Topology topology;
  std::optional<CollectivePlanner> planner{topology};  // Until sealed, like the next two.
  std::optional<LinkClasses> link_classes{topology};
  std::vector<std::vector<Cohort>> channels;
  std::vector<Route> routes;
  std::vector<Leg> legs;
  std::vector<Transfer> transfers;
  std::vector<LinkClass> classes;
  std::vector<ResourceId> resources;  // By class; only a binding one has its own.
  std::vector<std::uint32_t> class_of_resource;
  std::optional<FabricReport> described;  // Once it has been asked for.
  Followers followers{engine};
  std::optional<Congestion> congestion;
  std::vector<Flight> flights;
  std::vector<std::uint32_t> free_flights;

  std::uint32_t new_flight() {
    if (free_flights.empty()) {
      flights.emplace_back();
      return static_cast<std::uint32_t>(flights.size() - 1);
    }
    const std::uint32_t flight = free_flights.back();
    free_flights.pop_back();
    return flight;
  }

  void flow(std::uint32_t flight) {
    const Leg& leg = legs[flights[flight].leg];
    if (leg.work == 0) return land(flight);
    const Route& route = routes[leg.route];
    note_followers(route, 1);
    const double cap = cap_of(leg);
    const ActivityId activity = engine.start(leg.work, route.uses, cap, call<&State::land>(this, flight));
    if (!congestion || route.path.links.empty()) return;
    CongestedFlow demand = leg.demand;
    demand.activity = activity;
    demand.path = &route.path;
    demand.cap = cap;
    congestion->add(demand);
  }

  /// Nothing crosses an uplink while another job has it paused.
  [[nodiscard]] double cap_of(const Leg& leg) const {
    const Route& route = routes[leg.route];
    const double paused = topology.condition().crowding.paused;
    return paused > 0 && route.crosses_spines ? std::min(leg.cap, route.top_rate) * (1 - paused) : leg.cap;
  }

  void note_followers(const Route& route, int change) {
    followers.note(route.uses, route.followers ? routes[*route.followers].uses : std::span<const Use>(),
                   change);
  }

  RouteId add_route(std::span<const int> gpus, int ranks, Pattern pattern, double heaviest_load) {
    const LinkLoads& loads = planner->route(gpus, ranks, pattern);
    const RouteId id = link_classes->add_route(loads);
    routes.push_back({heaviest_load});
    routes.back().path = {
        .connection_weight = loads.heaviest_connection / heaviest_load,
        .window = planner->window(pattern),
        .groups = static_cast<double>(gpus.size()) / ranks * topology.condition().excerpt.scale()};
    return id;
  }

  void add_resources();
  void add_congestion();

  void count_finished(const Leg& leg) {
    Route& route = routes[leg.route];
    route.finished_work += leg.work;
    if (route.followers) routes[*route.followers].finished_work += leg.work;
  }

  void land(std::uint32_t flight) {
    const Leg& leg = legs[flights[flight].leg];
    const Route& route = routes[leg.route];
    count_finished(leg);
    if (leg.work > 0) note_followers(route, -1);
    if (congestion && !route.path.links.empty()) congestion->update_soon();
    const std::uint32_t leader = flights[flight].leader;
    if (flight != leader) free_flights.push_back(flight);
    if (--flights[leader].unfinished > 0) return;
    free_flights.push_back(leader);
    const Callback done = flights[leader].done;
    done();
  }
};

void Fabric::State::add_resources() {
  for (const LinkClass& links : classes) {
    resources.push_back(links.binding ? engine.add_resource(links.capacity.si) : 0);
    if (links.binding) {
      class_of_resource.resize(resources.back() + 1);
      class_of_resource.back() = static_cast<std::uint32_t>(resources.size() - 1);
    }
    const LinkKind kind = topology.kind_of(links.example);
    // On a NIC a follower is held back elsewhere, and leaves most of it to others.
    const bool meets_followers = kind > LinkKind::nic && std::ranges::any_of(links.loads, [&](RouteLoad use) {
                                   return !routes[use.route].follows;
                                 });
    for (const auto [id, load] : links.loads) {
      Route& route = routes[id];
      route.crosses_spines = route.crosses_spines || kind == LinkKind::uplink;
      if (!links.binding || (route.follows && !meets_followers)) continue;
      if (route.follows) followers.watch(resources.back());
      route.uses.push_back({resources.back(), load / route.heaviest_load});
      route.top_rate = std::min(route.top_rate, links.capacity.si / route.uses.back().weight);
    }
  }
}

void Fabric::State::add_congestion() {
  std::vector<QueuedLink> queued;
  for (const LinkClass& links : classes) {
    const LinkKind kind = topology.kind_of(links.example);
    for (const auto [id, load] : links.loads) {
      Route& route = routes[id];
      if (route.path.connection_weight > 0)
        route.path.links.push_back({static_cast<std::uint32_t>(queued.size()), load / route.heaviest_load});
    }
    queued.push_back({stage_of(kind, Topology::direction_of(links.example)), links.capacity, links.members,
                      1.0 * topology.cables(kind)});
  }
  congestion.emplace(engine, CongestionSetup::of(topology), std::move(queued));
}

Fabric::Fabric(Engine& engine, const ClusterSpec& cluster, const NetworkConstants& constants,
               FabricOptions options)
    : state_(new State{.engine = engine,
                       .fold = options.fold,
                       .algorithm = options.algorithm,
                       .topology = {cluster,
                                    constants,
                                    {options.seed, options.background, options.slow_link,
                                     options.foreign_spare, options.excerpt, options.crowding}}}) {}

Fabric::~Fabric() = default;

ChannelId Fabric::add_channel(Groups groups) {
  ensure(state_->planner.has_value(), "a channel is added to a sealed fabric");
  ensure(groups.size > 0 && groups.gpus.size() % groups.size == 0, "a channel's groups differ in size");
  std::vector<Cohort>& cohorts = state_->channels.emplace_back();
  const std::vector<int> gpus = std::move(groups.gpus);
  const bool beside_others =
      2LL * groups.all_ranks.value_or(groups.size) <= state_->topology.cluster().gpus();
  for (std::size_t first = 0; groups.size > 1 && first < gpus.size(); first += groups.size) {
    const auto group = std::span(gpus).subspan(first, groups.size);
    const Survey survey = state_->planner->survey(group);
    auto cohort =
        std::ranges::find(cohorts, survey.shape, [](const Cohort& known) { return known.survey.shape; });
    if (cohort == cohorts.end())
      cohort = cohorts.insert(
          cohort, Cohort{Survey{survey.shape, 1, groups.all_ranks, beside_others, state_->algorithm}});
    cohort->survey.tiers = std::max(cohort->survey.tiers, survey.tiers);
    if (cohorts.size() == 1) cohort->gpus.reserve(gpus.size());
    for (const int gpu : group) cohort->gpus.push_back(gpu);
    if (first + groups.followers * groups.size < gpus.size()) cohort->awaited = cohort->gpus.size();
  }
  return static_cast<ChannelId>(state_->channels.size() - 1);
}

TransferId Fabric::add_transfer(ChannelId channel, CollectiveOp op, Bytes size, int repeat,
                                const Fanout& fanout) {
  State& state = *state_;
  ensure(state.planner.has_value(), "a transfer is added to a sealed fabric");
  std::vector<Cohort>& cohorts = state.channels[channel];
  state.transfers.push_back(
      {static_cast<std::uint32_t>(state.legs.size()), static_cast<std::uint32_t>(cohorts.size())});
  for (Cohort& cohort : cohorts) {
    const int ranks = cohort.survey.shape.ranks;
    const CollectivePlan plan =
        state.planner->plan(cohort.gpus, cohort.survey, op, size, cohort.routed, fanout);
    const Pattern pattern = plan.algorithm.pattern;
    std::optional<RouteId>& route = cohort.routes[static_cast<std::size_t>(pattern)];
    if (!route) {
      const std::span<const int> gpus = cohort.gpus;
      const std::size_t awaited = cohort.awaited > 0 ? cohort.awaited : gpus.size();
      route = state.add_route(gpus.first(awaited), ranks, pattern, plan.heaviest_load);
      state.routes[*route].channel = channel;
      if (awaited < gpus.size()) {
        const RouteId followers = state.add_route(gpus.subspan(awaited), ranks, pattern, plan.heaviest_load);
        state.routes[followers].follows = true;
        state.routes[followers].channel = channel;
        state.routes[*route].followers = followers;
      }
    }
    const double work = plan.algorithm.volume.si * plan.heaviest_load;
    state.legs.push_back({*route,
                          plan.delay * repeat,
                          work * repeat,
                          work > 0 ? work / plan.drain.si : unlimited,
                          {.unhindered = work > 0 ? work / plan.unhindered_drain.si : unlimited,
                           .call = work,
                           .excess = fanout.excess}});
  }
  return static_cast<TransferId>(state.transfers.size() - 1);
}

TransferId Fabric::add_host_transfer(std::span<const int> gpus, bool out, Bytes size) {
  State& state = *state_;
  ensure(state.planner.has_value(), "a transfer is added to a sealed fabric");
  const int width = state.topology.cluster().node.gpus;
  LinkLoads loads(state.topology.links());
  for (const int gpu : gpus)
    loads.add(
        state.topology.link(LinkKind::pcie, gpu / width, gpu % width, out ? Direction::out : Direction::in),
        1);
  state.transfers.push_back({static_cast<std::uint32_t>(state.legs.size()), 1});
  state.legs.push_back({.route = state.link_classes->add_route(loads), .work = size.si});
  state.routes.push_back({.heaviest_load = 1, .path = {.connection_weight = 0}});
  return static_cast<TransferId>(state.transfers.size() - 1);
}

Seconds Fabric::least_time(ChannelId channel, CollectiveOp op, Bytes size, const Fanout& fanout) {
  State& state = *state_;
  ensure(state.planner.has_value(), "a transfer is planned on a sealed fabric");
  Seconds longest;
  for (Cohort& cohort : state.channels[channel]) {
    const CollectivePlan plan =
        state.planner->plan(cohort.gpus, cohort.survey, op, size, cohort.routed, fanout);
    const Pattern pattern = plan.algorithm.pattern;
    std::optional<Seconds>& per_byte = cohort.per_byte[static_cast<std::size_t>(pattern)];
    if (!per_byte) {
      const LinkLoads& loads = state.planner->route(cohort.gpus, cohort.survey.shape.ranks, pattern);
      per_byte.emplace();
      for (const LinkId link : loads.loaded())
        per_byte = std::max(*per_byte, Bytes{loads[link]} / state.topology.capacity(link));
    }
    const double volume = plan.algorithm.volume.si;
    const bool moves_bytes = volume * plan.heaviest_load > 0;
    longest =
        std::max(longest, plan.delay + (moves_bytes ? std::max(plan.drain, *per_byte * volume) : Seconds{}));
  }
  return longest;
}

void Fabric::seal() {
  State& state = *state_;
  ensure(state.planner.has_value(), "a fabric is sealed twice");
  state.planner.reset();
  state.channels = {};
  state.classes = state.link_classes->classes(state.fold);
  state.link_classes.reset();
  state.add_resources();
  const ClusterSpec& cluster = state.topology.cluster();
  if (cluster.nodes > 1 && cluster.fabric && cluster.fabric->congestion_control) state.add_congestion();
}

Seconds Fabric::isolated_time(TransferId transfer) const {
  const auto [first, count] = state_->transfers[transfer];
  const auto legs = std::span(state_->legs).subspan(first, count);
  if (count == 1) {
    const Leg& leg = legs.front();
    return leg.delay + Seconds{leg.work / std::min(leg.cap, state_->routes[leg.route].top_rate)};
  }
  // Cohorts may meet on a link, so they are run on an engine of their own.
  Engine engine;
  State alone{
      .engine = engine, .fold = true, .topology = state_->topology, .planner = {}, .link_classes = {}};
  std::map<ResourceId, ResourceId> copies;
  alone.flights.reserve(count);
  for (const Leg& leg : legs) {
    Route& route = alone.routes.emplace_back(state_->routes[leg.route]);
    route.followers.reset();
    for (Use& use : route.uses) {
      const auto [copy, added] = copies.try_emplace(use.resource);
      if (added) copy->second = engine.add_resource(state_->engine.capacity(use.resource));
      use.resource = copy->second;
    }
    const auto index = static_cast<std::uint32_t>(alone.legs.size());
    alone.legs.push_back({index, leg.delay, leg.work, leg.cap});
    alone.flights.push_back({index, 0, count});
    engine.after(leg.delay, call<&State::flow>(&alone, index));
  }
  engine.run();
  return engine.now();
}

std::optional<std::set<ChannelId>> Fabric::channels_met_by(TransferId transfer) const {
  const State& state = *state_;
  const auto [first, count] = state.transfers[transfer];
  std::set<ChannelId> met;
  for (const Leg& leg : std::span(state.legs).subspan(first, count)) {
    const Route& route = state.routes[leg.route];
    if (!route.path.links.empty()) return std::nullopt;
    for (const Use& use : route.uses) {
      for (const RouteLoad& other : state.classes[state.class_of_resource[use.resource]].loads) {
        const std::optional<ChannelId> channel = state.routes[other.route].channel;
        if (!channel) return std::nullopt;
        met.insert(*channel);
      }
    }
  }
  return met;
}

void Fabric::count_finished(TransferId transfer) {
  const auto [first, count] = state_->transfers[transfer];
  for (const Leg& leg : std::span(state_->legs).subspan(first, count)) state_->count_finished(leg);
}

void Fabric::start(TransferId transfer, Callback done) {
  State& state = *state_;
  ensure(!state.planner, "a transfer starts before the fabric is sealed");
  const auto [first, count] = state.transfers[transfer];
  if (count == 0) state.engine.after(Ticks{}, done);
  std::uint32_t leader = 0;
  for (std::uint32_t leg = first; leg < first + count; ++leg) {
    const std::uint32_t flight = state.new_flight();
    if (leg == first) leader = flight;
    state.flights[flight] = {leg, leader, count, done};
    state.engine.after(state.legs[leg].delay, call<&State::flow>(&state, flight));
  }
}

std::vector<LinkMeter> Fabric::meters(std::size_t most_a_kind) const {
  const State& state = *state_;
  std::array<std::multimap<double, std::size_t, std::greater<>>, link_kinds> by_size;
  for (std::size_t index = 0; index < state.classes.size(); ++index) {
    const LinkClass& links = state.classes[index];
    if (!links.binding || links.capacity == Bandwidth{}) continue;
    auto& kept = by_size[static_cast<std::size_t>(state.topology.kind_of(links.example))];
    kept.emplace(links.members, index);
    if (kept.size() > most_a_kind) kept.erase(std::prev(kept.end()));
  }
  std::vector<LinkMeter> all;
  for (const auto& kept : by_size) {
    for (const auto& [members, index] : kept) {
      const LinkId example = state.classes[index].example;
      all.push_back({state.topology.kind_of(example), state.topology.name_of_link(example),
                     std::round(members), state.resources[index]});
    }
  }
  return all;
}

FabricReport Fabric::report() const {
  const State& state = *state_;
  const Seconds elapsed = state.engine.now();
  const ClusterSpec& cluster = state.topology.cluster();
  if (!state_->described) state_->described = described_fabric(cluster, state.topology.condition().seed);
  FabricReport report = *state.described;
  if (state.congestion) report.congestion->peak_queue = state.congestion->peak_queue();
  const LinkClass* hottest = nullptr;
  double hottest_utilization = 0;
  for (std::size_t index = 0; index < state.classes.size(); ++index) {
    const LinkClass& links = state.classes[index];
    Bytes carried;
    for (const auto [id, load] : links.loads) {
      carried += Bytes{state.routes[id].finished_work * load / state.routes[id].heaviest_load};
    }
    if (carried.si == 0) continue;
    const LinkKind kind = state.topology.kind_of(links.example);
    const double utilization = std::min(1.0, carried / (links.capacity * elapsed));
    LinkCounters& sum = report.links[static_cast<std::size_t>(kind)];
    sum.carried += carried * links.members;
    sum.mean_utilization += utilization * links.members / state.topology.all_links(kind);
    if (state.congestion) {
      const Seconds paused = state.congestion->paused(static_cast<std::uint32_t>(index));
      sum.paused += paused * links.members * state.topology.cables(kind);
      sum.paused_share = std::max(sum.paused_share, paused / elapsed);
    }
    if (links.binding) {
      const double peak = state.engine.usage(state.resources[index]).peak_load / links.capacity.si;
      sum.peak_utilization = std::max(sum.peak_utilization, std::min(1.0, peak));
    }
    if (utilization > hottest_utilization * (1 + 1e-9)) {
      hottest = &links;
      hottest_utilization = utilization;
    }
  }
  if (hottest) report.hottest = {state.topology.name_of_link(hottest->example), hottest_utilization};
  return report;
}

}  // namespace clustersim
