#pragma once

#include <initializer_list>
#include <map>
#include <vector>

#include "sim/engine/time.hpp"

namespace clustersim {

/// How many nodes a scheduler expects to be free, from now on.
class NodePlan {
 public:
  /// `returns` hold the nodes that come back, by when. Those that are overdue are expected at any moment.
  NodePlan(Ticks now, int free, std::initializer_list<const std::map<Ticks, int>*> returns);

  [[nodiscard]] bool fits_now(int nodes, Ticks length) const { return first_lack(0, nodes, length) == none; }
  /// Takes the nodes at the earliest time that has them for so long, if any has. True if that is now.
  bool reserve(int nodes, Ticks length);

 private:
  struct Level {
    double from;  // Nanoseconds from now. A long queue reaches past what Ticks hold.
    int free;
  };
  static constexpr auto none = static_cast<std::size_t>(-1);

  /// The first level that lacks the nodes, for a job that starts with level `first`.
  [[nodiscard]] std::size_t first_lack(std::size_t first, int nodes, Ticks length) const;

  std::vector<Level> levels_;
};

}  // namespace clustersim
