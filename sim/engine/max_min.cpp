#include "sim/engine/max_min.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "models/units/lists.hpp"

namespace clustersim {
namespace {

constexpr double tolerance = 1e-11;
// Lowest level first is fastest, but only a fair order is sure to end: a resource filled this often waits
// for the others.
constexpr std::uint32_t fills_per_round = 8;

}  // namespace

ResourceId MaxMin::add_resource(double capacity) {
  ensure(capacity >= 0, "a capacity is negative or not a number");
  resources_.push_back({.capacity = capacity});
  return static_cast<ResourceId>(resources_.size() - 1);
}

void MaxMin::set_capacity(ResourceId resource, double capacity) {
  ensure(capacity >= 0 && std::isinf(capacity) == std::isinf(resources_[resource].capacity),
         "a capacity is negative, or changes between finite and unlimited");
  resources_[resource].capacity = capacity;
  touch(resource);
  const Resource& changed = resources_[resource];
  if (std::isfinite(capacity) && (changed.owned > 0 || changed.load > capacity)) mark_dirty(resource);
}

FlowId MaxMin::add_flow(std::span<const Use> uses, double cap) {
  ensure(cap >= 0, "a rate cap is negative or not a number");
  if (free_flows_.empty()) {
    free_flows_.push_back(static_cast<FlowId>(flows_.size()));
    flows_.emplace_back();
  }
  const FlowId id = free_flows_.back();
  free_flows_.pop_back();
  Flow& flow = flows_[id];
  flow.cap = cap;
  flow.copies = 1;
  for (const Use& use : uses) {
    ensure(use.weight >= 0 && use.weight < unlimited, "a weight is negative or not finite");
    if (use.weight == 0) continue;
    Resource& resource = resources_[use.resource];
    resource.total_weight += use.weight;
    if (!resource.members.empty() && resource.members.back().flow == id) {
      resource.members.back().weight += use.weight;
      flow.crossings[resource.members.back().crossing].weight += use.weight;
      continue;
    }
    resource.members.push_back({id, static_cast<std::uint32_t>(flow.crossings.size()), use.weight});
    flow.crossings.push_back(
        {use.resource, static_cast<std::uint32_t>(resource.members.size() - 1), use.weight});
  }
  seed_rate(id);
  return id;
}

/// Gives a flow to the resource that looks tightest, at the rate that it would probably get there.
void MaxMin::seed_rate(FlowId id) {
  Flow& flow = flows_[id];
  double rate = flow.cap;
  ResourceId owner = capped;
  for (const Crossing& crossing : flow.crossings) {
    const Resource& resource = resources_[crossing.resource];
    const double spare = (resource.capacity - resource.load) / (crossing.weight * flow.copies) + flow.rate;
    const double guess =
        std::max(resource.capacity / resource.total_weight, resource.owned > 0 ? resource.level : spare);
    if (guess < rate) {
      rate = guess;
      owner = crossing.resource;
    }
  }
  set_owner(flow, owner);
  if (owner != capped) {
    resources_[owner].level = rate;
    if (resources_[owner].members.size() > 1) {
      mark_dirty(owner);
    } else {
      rate = std::min(flow.cap, resources_[owner].capacity / resources_[owner].members.front().weight);
    }
  }
  set_rate(id, rate, owner);
}

void MaxMin::remove_flow(FlowId flow_id) {
  Flow& flow = flows_[flow_id];
  set_owner(flow, capped);
  for (const Crossing& crossing : flow.crossings) {
    Resource& resource = resources_[crossing.resource];
    touch(crossing.resource);
    if (resource.members.size() == 1) {
      resource.members.clear();
      resource.load = resource.total_weight = 0;
      continue;
    }
    const Member moved = resource.members[crossing.position] = resource.members.back();
    flows_[moved.flow].crossings[moved.crossing].position = crossing.position;
    resource.members.pop_back();
    if (std::isfinite(flow.rate)) resource.load -= flow.rate * crossing.weight * flow.copies;
    resource.total_weight -= crossing.weight * flow.copies;
    if (resource.owned > 0) mark_dirty(crossing.resource);
  }
  flow.crossings.clear();
  flow.rate = 0;
  free_flows_.push_back(flow_id);
}

void MaxMin::set_cap(FlowId flow, double cap) {
  ensure(cap >= 0, "a rate cap is negative or not a number");
  flows_[flow].cap = cap;
  set_owner(flows_[flow], capped);
  set_rate(flow, 0, capped);
  seed_rate(flow);
}

void MaxMin::set_copies(FlowId id, double copies) {
  Flow& flow = flows_[id];
  const double more = copies - flow.copies;
  flow.copies = copies;
  for (const Crossing& crossing : flow.crossings) {
    Resource& resource = resources_[crossing.resource];
    resource.members[crossing.position].weight = crossing.weight * copies;
    resource.total_weight += crossing.weight * more;
    if (std::isfinite(flow.rate)) resource.load += flow.rate * crossing.weight * more;
  }
  set_rate(id, flow.rate, capped);
}

std::optional<FlowId> MaxMin::find_flow(std::span<const Use> uses, double cap) const {
  const std::vector<Member>* fewest = nullptr;
  for (const Use& use : uses) {
    const std::vector<Member>& members = resources_[use.resource].members;
    if (members.empty()) return std::nullopt;
    if (!fewest || members.size() < fewest->size()) fewest = &members;
  }
  if (!fewest) return std::nullopt;
  const auto same = [](const Crossing& a, const Use& b) {
    return a.resource == b.resource && a.weight == b.weight;
  };
  for (const Member& member : *fewest) {
    const Flow& flow = flows_[member.flow];
    if (flow.cap == cap && std::ranges::equal(flow.crossings, uses, same)) return member.flow;
  }
  return std::nullopt;
}

std::vector<Use> MaxMin::uses_of(FlowId flow) const {
  return mapped(flows_[flow].crossings,
                [&](const Crossing& crossing) { return Use{crossing.resource, crossing.weight}; });
}

void MaxMin::solve() {
  while (!dirty_.empty()) {
    std::ranges::pop_heap(dirty_, std::greater{});
    const ResourceId id = dirty_.back().resource;
    dirty_.pop_back();
    resources_[id].dirty = false;
    fill(id);
  }
}

void MaxMin::forget_changes() {
  for (const FlowId flow : changed_flows_) flows_[flow].changed = false;
  for (const ResourceId resource : touched_) {
    resources_[resource].touched = false;
    resources_[resource].fills = 0;
  }
  changed_flows_.clear();
  touched_.clear();
}

/// The level at which the members' demands, each cut off at that level, use up the capacity. The load is
/// concave in the level, so after one step from the old level Newton's method climbs to it from below.
double MaxMin::fair_level(ResourceId id) const {
  const Resource& resource = resources_[id];
  double level = resource.owned > 0 ? resource.level : 0;
  for (bool first = true;; first = false) {
    double left = resource.capacity;
    double weight = 0;
    double highest_met = 0;
    double lowest_unmet = unlimited;
    for (const Member& member : resource.members) {
      const Flow& flow = flows_[member.flow];
      const double demand = flow.owner == id ? flow.cap : flow.rate;
      if (demand <= level) {
        left -= demand * member.weight;
        highest_met = std::max(highest_met, demand);
      } else {
        weight += member.weight;
        lowest_unmet = std::min(lowest_unmet, demand);
      }
    }
    if (weight == 0 && (left >= 0 || !first)) return unlimited;
    level = std::max(first ? 0 : level, weight > 0 ? left / weight : 0);
    if (level == unlimited || (weight > 0 && level >= highest_met && level < lowest_unmet)) return level;
  }
}

void MaxMin::fill(ResourceId id) {
  Resource& resource = resources_[id];
  touch(id);
  ++resource.fills;
  const double level = resource.level = fair_level(id);
  double load = 0;
  double total_weight = 0;
  for (const Member& member : resource.members) {
    Flow& flow = flows_[member.flow];
    if (flow.owner == id || flow.rate > level * (1 + tolerance)) {
      const double rate = std::min(level, flow.cap);
      set_owner(flow, flow.cap <= level ? capped : id);
      if (std::abs(rate - flow.rate) > rate * tolerance) set_rate(member.flow, rate, id);
    }
    load += flow.rate * member.weight;
    total_weight += member.weight;
  }
  // Summed afresh, so that rounding cannot build up.
  resource.load = load;
  resource.total_weight = total_weight;
}

inline void MaxMin::set_owner(Flow& flow, ResourceId owner) {
  if (flow.owner != capped) --resources_[flow.owner].owned;
  if (owner != capped) ++resources_[owner].owned;
  flow.owner = owner;
}

inline void MaxMin::set_rate(FlowId id, double rate, ResourceId filling) {
  Flow& flow = flows_[id];
  const auto finite = [](double value) { return std::isfinite(value) ? value : 0; };
  const double change = (finite(rate) - finite(flow.rate)) * flow.copies;
  flow.rate = rate;
  if (!flow.changed) changed_flows_.push_back(id);
  flow.changed = true;
  for (const Crossing& crossing : flow.crossings) {
    Resource& resource = resources_[crossing.resource];
    resource.load += change * crossing.weight;
    touch(crossing.resource);
    const bool overloaded = resource.load > resource.capacity * (1 + tolerance);
    if (crossing.resource != filling && (resource.owned > 0 || overloaded)) mark_dirty(crossing.resource);
  }
}

inline void MaxMin::mark_dirty(ResourceId id) {
  Resource& resource = resources_[id];
  if (resource.dirty || resource.members.empty()) return;
  resource.dirty = true;
  const double level = resource.owned > 0 ? resource.level : resource.capacity / resource.total_weight;
  dirty_.push_back({resource.fills / fills_per_round, level, id});
  std::ranges::push_heap(dirty_, std::greater{});
}

inline void MaxMin::touch(ResourceId id) {
  if (!resources_[id].touched) touched_.push_back(id);
  resources_[id].touched = true;
}

}  // namespace clustersim
