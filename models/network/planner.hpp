#pragma once

#include <array>
#include <optional>
#include <utility>

#include "models/network/algorithms.hpp"

namespace clustersim {

/// How one communicator carries out one collective, and what that takes with no other traffic.
struct CollectivePlan {
  Algorithm algorithm;
  Seconds delay;  // In which no link is busy.
  Seconds drain;
  LinkKind slowest_link = LinkKind::nvlink;
  double heaviest_load = 0;  // On a node's slowest link, for each byte of the algorithm's volume.
  Seconds unhindered_drain;  // Were no switch's link to limit it.
  bool waits_for_window = false;

  [[nodiscard]] Seconds time() const { return delay + drain; }
};

/// The slowest link of a pattern.
struct SlowestLink {
  LinkKind kind = LinkKind::nvlink;
  double load = 0;
  Seconds per_byte;
  // The same among a node's own links, all healthy, and its connections' windows.
  double nominal_load = 0;
  Seconds nominal_per_byte;
  bool of_all_groups = false;  // Otherwise only the nominal figures hold for them all.
  bool by_window = false;      // A connection's window is slower than any link.
};
/// What a planner has learnt of one communicator, by pattern.
using RoutedPatterns = std::array<std::optional<SlowestLink>, patterns>;

struct Survey {
  GroupShape shape;
  int tiers = 1;                 // Of switches, between its furthest ranks.
  std::optional<int> all_ranks;  // Where the shape is that of an excerpt.
  /// Its like run at the same time, so its luck alone on the fabric says nothing. It then chooses by the
  /// nominal figures, as NCCL does.
  bool beside_others = false;
  std::string_view forced;  // The name of the only algorithm to use, which the group must have.
};

/// Chooses the algorithm that is quickest for a communicator that has the links to itself.
class CollectivePlanner {
 public:
  explicit CollectivePlanner(const Topology& topology);

  Survey survey(std::span<const int> gpus);
  /// `gpus` may hold several groups of one shape. The plan is then for the worst placed of them.
  CollectivePlan plan(std::span<const int> gpus, const Survey& survey, CollectiveOp op, Bytes size,
                      RoutedPatterns& routed, const Fanout& fanout = {});
  /// Of groups of `size` GPUs, one after another in `gpus`, all at once. Valid until the next call.
  const LinkLoads& route(std::span<const int> gpus, int size, Pattern pattern);
  /// What one connection keeps in flight.
  [[nodiscard]] Bytes window(Pattern pattern) const {
    return is_point_to_point(pattern) ? send_window_ : collective_window_;
  }

 private:
  SlowestLink slowest_of_any(std::span<const int> gpus, int size, Pattern pattern);
  SlowestLink nominally_slowest(std::span<const int> gpus, const GroupShape& shape, Pattern pattern);
  [[nodiscard]] SlowestLink slowest_link(const LinkLoads& loads, Pattern pattern) const;

  const Topology& topology_;
  Bytes collective_window_;
  Bytes send_window_;
  Seconds round_trip_between_sites_;
  Seconds round_trip_in_site_;  // Zero unless the scenario gives a window; NCCL's own cover a hall.
  Router router_;
  Traffic traffic_;
  Communicator group_;
  Survey surveyed_;  // The latest, and its nodes if it is of a pair.
  std::pair<int, int> surveyed_nodes_;
};

}  // namespace clustersim
