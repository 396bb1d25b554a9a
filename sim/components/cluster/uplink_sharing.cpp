#include "sim/components/cluster/uplink_sharing.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "models/scheduling/job_share.hpp"
#include "models/units/lists.hpp"

namespace clustersim {

std::vector<int> UplinkSharing::groups_of(const std::vector<int>& places, int size) const {
  std::vector<int> groups =
      mapped(places, [&](const int place) { return fabric_place(cluster_, place) / size; });
  std::ranges::sort(groups);
  groups.erase(std::unique(groups.begin(), groups.end()), groups.end());
  return groups;
}

double UplinkSharing::spread_of(const std::vector<int>& places) const {
  return static_cast<double>(groups_of(places, layout_.nodes_per_leaf).size()) /
         std::ceil(static_cast<double>(places.size()) / layout_.nodes_per_leaf);
}

void UplinkSharing::join(JobId job, const std::vector<int>& places, const FabricReport& step) {
  const auto presence = [&](LinkKind kind, int group_size, int all_groups) {
    Presence found{groups_of(places, group_size)};
    const double mean = step.links[static_cast<std::size_t>(kind)].mean_utilization;
    found.share = mean * all_groups / static_cast<double>(found.at.size());
    return found;
  };
  JobTraffic traffic{presence(LinkKind::uplink, layout_.nodes_per_leaf, layout_.blocks),
                     presence(LinkKind::core, layout_.nodes_per_leaf * layout_.blocks_per_pod, layout_.pods),
                     step.links[static_cast<std::size_t>(LinkKind::uplink)].paused_share};
  if (traffic.uplinks.share == 0) return;
  jobs_.emplace(job, std::move(traffic));
  changed_ = true;
}

/// A job's transfer meets, on average, as many others as their shares add up to, and has an equal part of the
/// link. Its most crowded link sets its pace. Rounding down to steps of 2% lets few steps be simulated.
std::vector<std::pair<JobId, Crowding>> UplinkSharing::take_changes() {
  constexpr double steps_per_octave = 32;
  constexpr double most_paused = 0.9;  // The shares of several jobs are added, though some of them overlap.
  std::vector<std::pair<JobId, Crowding>> changes;
  if (!std::exchange(changed_, false)) return changes;
  std::map<int, double> on_uplinks;
  std::map<int, double> on_core;
  std::map<int, double> paused;
  for (const auto& [job, traffic] : jobs_) {
    for (const int block : traffic.uplinks.at) on_uplinks[block] += traffic.uplinks.share;
    for (const int block : traffic.uplinks.at) paused[block] += traffic.paused;
    for (const int pod : traffic.core.at) on_core[pod] += traffic.core.share;
  }
  const auto sharers = [](const Presence& own, const std::map<int, double>& all) {
    double others = 0;
    for (const int at : own.at) others = std::max(others, all.at(at) - own.share);
    if (own.share == 0) return 1.0;
    return std::exp2(std::floor(std::log2(1 + others) * steps_per_octave) / steps_per_octave);
  };
  const auto paused_by_others = [&](const JobTraffic& own) {
    constexpr double steps = 200;
    double others = 0;
    for (const int block : own.uplinks.at) others = std::max(others, paused.at(block) - own.paused);
    return std::floor(std::min(others, most_paused) * steps) / steps;
  };
  changes.reserve(jobs_.size());
  for (const auto& [job, traffic] : jobs_)
    changes.emplace_back(job, Crowding{sharers(traffic.uplinks, on_uplinks), sharers(traffic.core, on_core),
                                       paused_by_others(traffic)});
  return changes;
}

}  // namespace clustersim
