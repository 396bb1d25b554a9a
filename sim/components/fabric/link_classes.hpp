#pragma once

#include <cstdint>
#include <vector>

#include "models/network/router.hpp"

namespace clustersim {

using RouteId = std::uint32_t;

struct RouteLoad {
  RouteId route = 0;
  double load = 0;
};

/// Links of one kind and capacity that every route loads alike.
struct LinkClass {
  LinkId example = 0;
  double members = 0;
  Bandwidth capacity;
  std::vector<RouteLoad> loads;  // The latest route first.
  bool binding = true;           // False where another class of its kind always fills first.
};

/// Sorts links into classes by partition refinement: each route splits the classes that it loads unevenly.
class LinkClasses {
 public:
  explicit LinkClasses(const Topology& topology);

  RouteId add_route(const LinkLoads& loads);
  [[nodiscard]] RouteId routes() const { return routes_; }
  /// Those that carry anything. Without `fold`, each link is a class of its own, and binding.
  [[nodiscard]] std::vector<LinkClass> classes(bool fold) const;

 private:
  static constexpr std::uint32_t none = UINT32_MAX;
  /// A class is its parent's links that one more route gives this load.
  struct Split {
    std::uint32_t parent = none;
    RouteId route = none;
    double load = 0;
    std::uint32_t latest_child = none;
    std::uint32_t sibling = none;  // From the same parent and route.
  };

  std::uint32_t child(std::uint32_t parent, double load);

  const Topology& topology_;
  std::vector<Split> splits_;
  std::vector<std::uint32_t> split_of_;  // By link.
  std::vector<char> crossed_;  // For each 64 links, since a small group crosses few of a large fabric's.
  RouteId routes_ = 0;
};

}  // namespace clustersim
