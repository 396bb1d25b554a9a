#pragma once

#include <map>
#include <set>
#include <tuple>

#include "sim/study/optimize/layout_search.hpp"

namespace clustersim {

/// The degrees and the order that divide the GPUs.
using Split = std::tuple<int, int, int, int, RankOrder>;
Split split_of(const LayoutChoice& choice);

/// Whether layouts fit in memory, asked as cheaply as the search's stage allows. Both arguments must outlive
/// it.
class MemoryScreen {
 public:
  MemoryScreen(const Scenario& scenario, const LayoutSpace& space);

  /// Whether a family has shown that the split's weights, gradients and optimizer alone do not fit.
  [[nodiscard]] bool state_is_too_large(const LayoutChoice& choice) const {
    return state_too_large_.contains(split_of(choice));
  }
  /// False if no interleaving and sharding of the family fits. It remembers, and so seldom has to ask again
  /// for another micro-batch.
  bool family_might_fit(const LayoutChoice& family);
  /// False if none of one interleaving's shardings fits. `like` is as for a Layout.
  [[nodiscard]] bool any_might_fit(const std::vector<LayoutChoice>& shardings, const Layout& like) const;
  /// Exactly, with the share that the space leaves spare. Many threads may call this one.
  [[nodiscard]] bool fits(const LayoutChoice& choice, const Layout* like = nullptr) const;

 private:
  struct Need {
    Bytes state{unlimited};  // Weights, gradients and optimizer.
    Bytes total{unlimited};
  };
  struct MicroBatches {
    int largest_passed = 0;
    std::optional<int> smallest_failed;
  };
  /// All that a family's memory depends on but its micro-batch.
  using Key = std::tuple<Split, bool, Recompute, bool, std::vector<Module>, std::optional<int>>;

  /// The least of those with the widest shard group. It stops at one that is within `enough`.
  [[nodiscard]] Need least_need(const std::vector<LayoutChoice>& shardings, const Layout& like,
                                Bytes enough) const;

  const Scenario& scenario_;
  const LayoutSpace& space_;
  Bytes usable_;
  std::map<Key, MicroBatches> known_;
  std::set<Split> state_too_large_;
};

}  // namespace clustersim
