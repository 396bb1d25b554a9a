#pragma once

#include <cstddef>
#include <initializer_list>
#include <utility>

#include "models/units/errors.hpp"

namespace clustersim {

/// Who sends to whom. Algorithms that differ only in volume and latency share a pattern.
enum class Pattern {
  ring,        // One byte on each hop.
  tree,        // A chain inside each island and a double binary tree between them, for one byte reduced.
  nvls,        // The same with the NVLink switches in place of the chain.
  sharp,       // The fabric's switches in place of the tree.
  nvls_sharp,  // Switches at both levels.
  pat,         // Each rank sends one byte, half of it one rank on, a quarter two ranks on, and so forth.
  all_to_all,  // Each rank holds one byte, in equal shares for all.
  shift,       // Each rank sends one byte to the next.
  send,        // The first rank sends one byte to the last.
  chain,       // A ring that sites do not break up, as a broadcast follows it.
  // One byte gathered, or reduced and scattered, by the fabric's switches and, inside an island, by the
  // NVLink switches or by direct copies.
  nvls_gather,
  nvls_scatter,
  sharp_gather,
  sharp_scatter,
};
inline constexpr std::size_t patterns = static_cast<std::size_t>(Pattern::sharp_scatter) + 1;

constexpr bool is_point_to_point(Pattern pattern) {
  return pattern == Pattern::all_to_all || pattern == Pattern::shift || pattern == Pattern::send;
}
constexpr bool gathers_in_switches(Pattern pattern) {
  return pattern == Pattern::nvls_gather || pattern == Pattern::sharp_gather;
}
constexpr bool scatters_in_switches(Pattern pattern) {
  return pattern == Pattern::nvls_scatter || pattern == Pattern::sharp_scatter;
}
constexpr bool uses_sharp(Pattern pattern) {
  return pattern == Pattern::sharp || pattern == Pattern::nvls_sharp || gathers_in_switches(pattern) ||
         scatters_in_switches(pattern);
}

// Each function below calls `send(from, to, load)` for its flows from island to island.

void ring_flows(int islands, auto send) {
  for (int island = 0; island < islands; ++island) send(island, island + 1 < islands ? island + 1 : 0, 1.0);
}

/// NCCL's binary tree (src/graph/trees.cc) has the odd ranks for leaves and rank 0 for its root. Each of two
/// carries half the buffer up and down. The second is the first mirrored, or shifted for odd counts.
void double_tree_flows(int islands, auto send) {
  const auto second = [&](int rank) { return islands % 2 == 0 ? islands - 1 - rank : (rank + 1) % islands; };
  for (int child = 1; child < islands; ++child) {
    const int bit = child & -child;
    const int above = (child ^ bit) | (bit << 1);
    const int parent = above < islands ? above : child ^ bit;
    for (const auto& [a, b] : {std::pair(child, parent), std::pair(second(child), second(parent))}) {
      send(a, b, 0.5);
      send(b, a, 0.5);
    }
  }
}

/// The few bytes that go further than `furthest` ranks are booked at that distance.
void pat_flows(int islands, auto send) {
  constexpr int furthest = 16;
  double left = 1;
  for (int distance = 1; left > 0; distance *= 2) {
    const double load = distance == furthest || 2 * distance >= islands ? left : left / 2;
    for (int island = 0; island < islands; ++island) send(island, (island + distance) % islands, load);
    left -= load;
  }
}

void island_flows(Pattern pattern, int islands, auto send) {
  switch (pattern) {
    case Pattern::ring:
    case Pattern::chain: return ring_flows(islands, send);
    case Pattern::tree:
    case Pattern::nvls: return double_tree_flows(islands, send);
    case Pattern::pat: return pat_flows(islands, send);
    default: ensure(false, "a pattern of ranks or switches has no flows between islands");
  }
}

}  // namespace clustersim
