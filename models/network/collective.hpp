#pragma once

#include <array>
#include <optional>
#include <string_view>
#include <vector>

#include "models/units/units.hpp"

namespace clustersim {

/// `send_recv` is a ring shift; `send` goes from the first of a pair to the second.
enum class CollectiveOp { all_reduce, all_gather, reduce_scatter, all_to_all, broadcast, send_recv, send };
constexpr std::array<std::string_view, 7> names_of(CollectiveOp) {
  return {"all_reduce", "all_gather", "reduce_scatter", "all_to_all", "broadcast", "send_recv", "send"};
}

/// Communicators of one size that act in lock step. A GPU's index is node x GPUs per node + its place there.
struct Groups {
  int size = 1;
  std::vector<int> gpus;         // Group after group.
  std::optional<int> all_ranks;  // Of a group, where `gpus` has only its part in an excerpt of the job.
  std::size_t followers = 0;  // So many of the last groups load the switches' links, and are not waited for.
};

/// An all-to-all of tokens that each visit `top_k` of the `experts`, within `top_groups` of their `groups`,
/// and that are sent once to each island and once to each GPU. With no `top_k`, every byte is sent.
struct Fanout {
  int experts = 0;
  int top_k = 0;
  int groups = 1;
  int top_groups = 1;
  Bandwidth copy_rate;  // Of the multiprocessors that send them.
  double excess = 0;  // The busiest receiver gets so much more than the mean. Only switches' queues show it.

  /// The expected number that a token visits, of `holders` that share the experts evenly.
  [[nodiscard]] double holders_visited(double holders) const;
  auto operator<=>(const Fanout&) const = default;
};

/// busbw over algbw (nccl-tests, doc/PERFORMANCE.md).
constexpr double bus_factor(CollectiveOp op, double ranks) {
  if (op >= CollectiveOp::broadcast) return 1;
  return (op == CollectiveOp::all_reduce ? 2 : 1) * (ranks - 1) / ranks;
}

}  // namespace clustersim
