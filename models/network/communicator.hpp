#pragma once

#include <span>
#include <vector>

#include "models/network/topology.hpp"

namespace clustersim {

/// What NCCL's choice of algorithm depends on. An *island* is the GPUs that reach each other without the
/// fabric: a node, or an NVLink domain of several.
struct GroupShape {
  int ranks = 1;
  int islands = 1;
  int widest = 1;  // Ranks in one island.
  int narrowest = 1;
  bool over_pcie = false;  // Some ranks of an island share no NVLink.
  int sites = 1;

  bool operator==(const GroupShape&) const = default;
};

/// One group of GPUs, island by island. It is reused from group to group, to spare allocations.
class Communicator {
 public:
  explicit Communicator(const Topology& topology);

  /// `gpus` must outlive the next assign().
  void assign(std::span<const int> gpus);

  [[nodiscard]] const GroupShape& shape() const { return shape_; }
  [[nodiscard]] std::span<const int> in_rank_order() const { return ranks_; }
  [[nodiscard]] std::span<const int> island(int index) const {
    return ascending_.subspan(starts_[index], starts_[index + 1] - starts_[index]);
  }
  /// Its islands lie site after site.
  [[nodiscard]] int site_of_island(int index) const {
    return topology_.site_of(island(index).front() / topology_.cluster().node.gpus);
  }
  /// The levels of switches between its furthest islands.
  [[nodiscard]] int tiers() const;

  [[nodiscard]] bool same_island(int a, int b) const { return island_end(a) == island_end(b); }
  /// For two GPUs of one island.
  [[nodiscard]] bool share_nvlink(int a, int b) const {
    return nvlink_reach_ >= island_size_ || a / nvlink_reach_ == b / nvlink_reach_;
  }

 private:
  [[nodiscard]] int island_end(int gpu) const {
    return gpu < foreign_gpus_ ? foreign_gpus_ : (gpu / island_size_ + 1) * island_size_;
  }

  const Topology& topology_;
  int island_size_;
  int nvlink_reach_;
  int foreign_gpus_;
  GroupShape shape_;
  std::span<const int> ranks_;
  std::span<const int> ascending_;
  std::vector<int> sorted_;
  std::vector<int> starts_;  // Of each island in `ascending_`, with one more at the end.
};

}  // namespace clustersim
