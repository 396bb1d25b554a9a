#include "sim/components/fabric/link_classes.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <utility>

namespace clustersim {
namespace {

constexpr double rounding = 1e-9;

/// Whether, at any rates, `a` is at least as full as `b`.
bool fills_first(const LinkClass& a, const LinkClass& b) {
  const double scale = a.capacity / b.capacity * (1 - rounding);
  auto own = a.loads.begin();
  for (const RouteLoad& other : b.loads) {
    while (own != a.loads.end() && own->route > other.route) ++own;
    if (own == a.loads.end() || own->route != other.route || own->load < other.load * scale) return false;
  }
  return true;
}

// ECMP leaves thousands of classes, of which only the few with the most collisions can limit anything.
void mark_binding(std::vector<LinkClass>& classes, const Topology& topology, RouteId routes) {
  std::vector<double> fullness(classes.size());
  for (std::size_t index = 0; index < classes.size(); ++index) {
    for (const RouteLoad& use : classes[index].loads)
      fullness[index] += use.load / classes[index].capacity.si;
  }
  std::vector<std::size_t> order(classes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t index) { return std::pair(-fullness[index], index); });
  struct Binding {
    std::uint64_t route_bits;  // A bit for each of its routes, modulo 64, which rules most pairs out at once.
    const LinkClass* links;
  };
  std::vector<std::array<std::vector<Binding>, link_kinds>> binding(
      routes);  // By the routes that cross them.
  for (const std::size_t index : order) {
    LinkClass& candidate = classes[index];
    const auto kind = static_cast<std::size_t>(topology.kind_of(candidate.example));
    std::uint64_t route_bits = 0;
    for (const RouteLoad& use : candidate.loads) route_bits |= std::uint64_t{1} << use.route % 64;
    // A class that fills first is on every one of its routes, so the shortest list will do.
    const RouteLoad rarest = std::ranges::min(
        candidate.loads, {}, [&](const RouteLoad& use) { return binding[use.route][kind].size(); });
    candidate.binding = std::ranges::none_of(binding[rarest.route][kind], [&](const Binding& other) {
      return (route_bits & ~other.route_bits) == 0 && fills_first(*other.links, candidate);
    });
    if (!candidate.binding) continue;
    for (const RouteLoad& use : candidate.loads) binding[use.route][kind].push_back({route_bits, &candidate});
  }
}

}  // namespace

LinkClasses::LinkClasses(const Topology& topology)
    : topology_(topology), splits_(2 * link_kinds), crossed_(topology.links() / 64 + 1) {
  split_of_.reserve(topology.links());
  for (std::uint32_t kind = 0; kind < link_kinds; ++kind) {
    split_of_.resize(topology.end_link(static_cast<LinkKind>(kind)), kind);
  }
  if (const ClusterSpec& cluster = topology.cluster(); cluster.fabric && cluster.fabric->congestion_control) {
    // Pauses travel against the traffic, so the two directions differ.
    for (LinkId link = 1; link < split_of_.size(); link += 2) split_of_[link] += link_kinds;
  }
  for (const auto& [link, health] : topology.impaired()) {
    split_of_[link] = static_cast<std::uint32_t>(splits_.size());
    splits_.emplace_back();
  }
}

std::uint32_t LinkClasses::child(std::uint32_t parent, double load) {
  std::uint32_t first = splits_[parent].latest_child;
  if (first != none && splits_[first].route != routes_) first = none;
  for (std::uint32_t index = first; index != none; index = splits_[index].sibling) {
    if (std::abs(splits_[index].load - load) <= load * rounding) return index;
  }
  splits_.push_back({.parent = parent, .route = routes_, .load = load, .sibling = first});
  return splits_[parent].latest_child = static_cast<std::uint32_t>(splits_.size() - 1);
}

RouteId LinkClasses::add_route(const LinkLoads& loads) {
  // Links come kind after kind for each flow, and most repeat one of the last few.
  struct Recent {
    std::uint32_t parent = none;
    std::uint32_t child = none;
    double load = 0;
  };
  std::array<Recent, 64> recent;
  for (const LinkId link : loads.loaded()) {
    const std::uint32_t parent = split_of_[link];
    Recent& known = recent[parent % recent.size()];
    if (known.parent != parent || known.load != loads[link])
      known = {parent, child(parent, loads[link]), loads[link]};
    split_of_[link] = known.child;
    crossed_[link / 64] = 1;
  }
  return routes_++;
}

std::vector<LinkClass> LinkClasses::classes(bool fold) const {
  std::vector<LinkClass> classes;
  std::vector<std::uint32_t> class_of(splits_.size(), none);
  const double stands_for = topology_.condition().excerpt.scale();
  for (LinkId link = 0; link < split_of_.size(); ++link) {
    if (!crossed_[link / 64]) {
      link |= 63;
      continue;
    }
    const std::uint32_t split = split_of_[link];
    if (splits_[split].parent == none) continue;
    if (class_of[split] == none || !fold) {
      class_of[split] = static_cast<std::uint32_t>(classes.size());
      LinkClass& added =
          classes.emplace_back(LinkClass{.example = link, .capacity = topology_.capacity(link)});
      for (std::uint32_t step = split; splits_[step].parent != none; step = splits_[step].parent) {
        added.loads.push_back({splits_[step].route, splits_[step].load});
      }
    }
    classes[class_of[split]].members += stands_for;
  }
  if (fold) mark_binding(classes, topology_, routes_);
  return classes;
}

}  // namespace clustersim
