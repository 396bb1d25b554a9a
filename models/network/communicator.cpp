#include "models/network/communicator.hpp"

#include <algorithm>

#include "models/units/errors.hpp"

namespace clustersim {

Communicator::Communicator(const Topology& topology)
    : topology_(topology),
      island_size_(topology.cluster().nodes_per_domain() * topology.cluster().node.gpus),
      nvlink_reach_(topology.cluster().node.gpu.nvlink.bandwidth.si > 0 ? topology.cluster().gpus_per_domain()
                                                                        : 1),
      foreign_gpus_(topology.condition().foreign_spare ? topology.cluster().node.gpus : 0) {}

void Communicator::assign(std::span<const int> gpus) {
  ranks_ = ascending_ = gpus;
  if (!std::ranges::is_sorted(gpus)) {
    sorted_.assign(gpus.begin(), gpus.end());
    std::ranges::sort(sorted_);
    ascending_ = sorted_;
  }
  ensure(!gpus.empty() && ascending_.front() >= 0 && ascending_.back() < topology_.cluster().gpus(),
         "a communicator names a GPU that the cluster lacks");
  shape_ = {.ranks = static_cast<int>(gpus.size()), .narrowest = static_cast<int>(gpus.size())};
  starts_.clear();
  for (int start = 0, next = 0; start < shape_.ranks; start = next) {
    const int end = island_end(ascending_[start]);
    while (next < shape_.ranks && ascending_[next] < end) ++next;
    starts_.push_back(start);
    shape_.widest = std::max(shape_.widest, next - start);
    shape_.narrowest = std::min(shape_.narrowest, next - start);
    shape_.over_pcie = shape_.over_pcie || !share_nvlink(ascending_[start], ascending_[next - 1]);
  }
  shape_.islands = static_cast<int>(starts_.size());
  starts_.push_back(shape_.ranks);
  for (int index = 1; topology_.layout().sites > 1 && index < shape_.islands; ++index)
    shape_.sites += site_of_island(index) != site_of_island(index - 1) ? 1 : 0;
}

int Communicator::tiers() const {
  const int gpus_per_node = topology_.cluster().node.gpus;
  const int block = topology_.block_of(ascending_.front() / gpus_per_node);
  const int pod = topology_.pod_of_block(block);
  int tiers = 1;
  for (int index = shape_.islands - 1; index > 0; --index) {
    const int other = topology_.block_of(island(index).front() / gpus_per_node);
    if (other == block) continue;
    if (topology_.pod_of_block(other) != pod) return topology_.layout().tiers();
    tiers = 2;
  }
  return tiers;
}

}  // namespace clustersim
