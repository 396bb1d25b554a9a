#include "sim/components/step/rank_classes.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <numeric>
#include <utility>

#include <boost/pending/disjoint_sets.hpp>

#include "models/network/scrambled.hpp"
#include "models/workload/parallelism/placement.hpp"

namespace clustersim {
namespace {

// Past this many shapes of replica, the rest share classes and keep the pace of the slowest among them.
constexpr int most_lanes = 16;

/// A group's members are `size` ranks of a stage, `stride` apart.
struct Spacing {
  int stride;
  int size;
};

Spacing spacing_of(const Layout& layout, Peers peers) {
  const Sharing dense = layout.dense_sharing;
  const Sharing sparse = layout.expert_sharing;
  const int all_experts = layout.expert_tensor * layout.expert;
  switch (peers) {
    case Peers::tensor: return {1, layout.tensor};
    case Peers::context: return {layout.tensor, layout.context};
    case Peers::expert: return {layout.expert_tensor, layout.expert};
    case Peers::holders: return {layout.tensor, dense.shards * dense.copies};
    case Peers::shards: return {layout.tensor, dense.shards};
    case Peers::copies: return {layout.tensor * dense.shards, dense.copies};
    case Peers::expert_holders: return {all_experts, sparse.shards * sparse.copies};
    case Peers::expert_shards: return {all_experts, sparse.shards};
    case Peers::expert_copies: return {all_experts * sparse.shards, sparse.copies};
    case Peers::to_host:
    case Peers::from_host: return {1, 1};
    default: return {1, 0};  // It spans stages.
  }
}

Excerpt excerpt_for(const Layout& layout, const ClusterSpec& cluster) {
  const int stride = stride_of(layout, ParallelDimension::data);
  const long long replicas = 1LL * layout.job.parallelism.shard_group.value_or(1) * layout.expert;
  return excerpt_of(cluster, stride * layout.data, stride * replicas);
}

}  // namespace

int replicas_together(const Layout& layout) {
  const int width = layout.tensor * layout.context;
  return std::lcm(layout.expert * layout.expert_tensor, width) / width;
}

RankClasses::RankClasses(const Layout& layout, const ClusterSpec& cluster, const StepCondition& condition,
                         bool fold, int parts, std::span<const int> by_luck)
    : whole_(layout),
      excerpt_(fold ? excerpt_for(layout, cluster) : Excerpt{}),
      layout_(layout.job, excerpt_.kept_of(layout.gpus)),
      ranks_(layout_.gpus / layout.pipeline),
      offsets_(ranks_),
      lanes_(ranks_),
      lane_of_(ranks_) {
  place_ranks();
  if (fold && parts <= layout_.data) {
    fold_replicas(cluster, condition, parts, by_luck);
  } else {
    std::iota(lane_of_.begin(), lane_of_.end(), 0);
  }
  classes_.resize(static_cast<std::size_t>(lanes_) * layout.pipeline);
  const int first_repeated = ranks_ - static_cast<int>(1LL * ranks_ * excerpt_.period / excerpt_.kept);
  const int repeats = (excerpt_.whole - excerpt_.kept) / excerpt_.period;
  for (int stage = 0; stage < layout.pipeline; ++stage) {
    for (int rank = 0; rank < ranks_; ++rank) {
      RankClass& ranks = classes_[class_of(stage, rank)];
      if (ranks.size == 0) {
        ranks.stage = stage;
        ranks.slowest = rank < layout_.tensor * layout_.context;
        ranks.next = class_of((stage + 1) % layout.pipeline, rank);
        ranks.previous = class_of((stage + layout.pipeline - 1) % layout.pipeline, rank);
      }
      ranks.size += 1 + (rank >= first_repeated ? repeats : 0);
      const int gpu = gpu_of(stage, rank);
      if (gpu < cluster.node.gpus)
        ranks.slowness = std::max(ranks.slowness, condition.slow_node * (gpu == 0 ? condition.slow_gpu : 1));
    }
  }
}

void RankClasses::place_ranks() {
  stage_stride_ = stride_of(layout_, ParallelDimension::pipeline);
  const int tensor = stride_of(layout_, ParallelDimension::tensor);
  const int context = stride_of(layout_, ParallelDimension::context);
  const int data = stride_of(layout_, ParallelDimension::data);
  auto offset = offsets_.begin();
  for (int replica = 0; replica < layout_.data; ++replica) {
    for (int part = 0; part < layout_.context; ++part) {
      for (int slice = 0; slice < layout_.tensor; ++slice)
        *offset++ = replica * data + part * context + slice * tensor;
    }
  }
}

/// Replicas are alike if they leave NVLink and their site at the same places, and neither is the first, which
/// is the slowest, nor has the degraded node. Where they straddle nodes unevenly their neighbours differ too,
/// so they must also start at the same place.
void RankClasses::fold_replicas(const ClusterSpec& cluster, const StepCondition& condition, int parts,
                                std::span<const int> by_luck) {
  const bool degraded = condition.slow_gpu != 1 || condition.slow_node != 1 || condition.slow_link != 1 ||
                        condition.foreign_spare;
  const int domain = cluster.gpus_per_domain();
  const int width = layout_.tensor * layout_.context;
  const int stride = stride_of(layout_, ParallelDimension::data);
  const bool straddles = stride % domain != 0 && domain % stride != 0;
  const int most = most_lanes * parts + 1;
  const auto site_of = [&](int gpu) { return cluster.site_of(gpu / cluster.node.gpus); };
  const int together = replicas_together(layout_);
  std::map<std::uint64_t, int> lanes;
  std::map<int, int> pacers;  // By lane, its first replicas that move together.
  if (!by_luck.empty()) follows_.resize(layout_.data);
  std::vector<int> domains(width);  // Of a replica's ranks in one stage.
  std::vector<int> places(layout_.data);
  std::iota(places.begin(), places.end(), 0);
  for (int place = 0; place < std::ssize(by_luck); ++place) places[by_luck[place]] = place;
  for (int first = 0; first < ranks_; first += width) {
    std::uint64_t shape = 0;
    const auto add_trait = [&](std::uint64_t trait) { shape = scrambled(shape) + trait; };
    add_trait(first == 0 || (degraded && gpu_of(0, first) < cluster.node.gpus) ? first + 1 : 0);
    const int place = places[first / width];
    add_trait(1LL * (by_luck.empty() ? place : place - place % together) * parts / layout_.data);
    if (straddles) add_trait(gpu_of(0, first) % domain);
    for (int rank = 0; rank < width; ++rank) domains[rank] = gpu_of(0, first + rank) / domain;
    for (int stage = 0; stage < layout_.pipeline; ++stage) {
      const int next = (stage + 1) % layout_.pipeline;
      int before = domains.front();
      for (int rank = 0; rank < width; ++rank) {
        const int here = std::exchange(domains[rank], gpu_of(next, first + rank) / domain);
        add_trait(2 * int{here == std::exchange(before, here)} + int{here == domains[rank]});
      }
      if (cluster.sites() > 1) add_trait(site_of(gpu_of(stage, first)) == site_of(gpu_of(next, first)));
    }
    const int lane =
        lanes.try_emplace(shape, std::min(static_cast<int>(lanes.size()), most - 1)).first->second;
    std::fill_n(lane_of_.begin() + first, width, lane);
  }
  for (const int replica : by_luck) {
    const int pacer = pacers.try_emplace(lane_of_[1LL * replica * width], replica / together).first->second;
    follows_[replica] = replica / together != pacer ? 1 : 0;
  }
  lanes_ = std::min(static_cast<int>(lanes.size()), most);
}

std::vector<Channel> RankClasses::pair_channels(Peers peers) const {
  const int stages = layout_.pipeline;
  // Both of a pair take part in the sum of their gradients, and the sender alone in a send.
  const bool mirrored = peers == Peers::tied_embedding || peers == Peers::mirror_stage;
  const int firsts = peers == Peers::tied_embedding ? 1 : stages / (mirrored ? 2 : 1);
  const int hop = peers == Peers::next_stage ? 1 : stages - 1;
  std::vector<Channel> channels(static_cast<std::size_t>(firsts) * lanes_, {.groups = {.size = 2}});
  const auto follows = [&](int rank) {
    return !mirrored && !follows_.empty() && follows_[rank / (layout_.tensor * layout_.context)] != 0;
  };
  std::vector<int> ranks(ranks_);
  std::iota(ranks.begin(), ranks.end(), 0);
  std::ranges::stable_partition(ranks, std::not_fn(follows));
  for (int stage = 0; stage < firsts; ++stage) {
    const int partner = mirrored ? stages - 1 - stage : (stage + hop) % stages;
    for (const int rank : ranks) {
      Channel& channel = channels[class_of(stage, rank)];
      if (channel.classes.empty()) {
        channel.classes.push_back(class_of(stage, rank));
        if (mirrored) channel.classes.push_back(class_of(partner, rank));
      }
      channel.groups.gpus.push_back(gpu_of(stage, rank));
      channel.groups.gpus.push_back(gpu_of(partner, rank));
      channel.groups.followers += follows(rank) ? 1 : 0;
    }
  }
  return channels;
}

/// Classes that meet in any group share a channel, so a channel is a connected component of them.
std::vector<Channel> RankClasses::channels(Peers peers) const {
  const auto [stride, size] = spacing_of(layout_, peers);
  if (size == 0) return pair_channels(peers);
  std::vector<int> members;  // Group after group.
  members.reserve(ranks_);
  boost::disjoint_sets_with_storage<> lanes(lanes_);
  for (int first = 0; first < ranks_; ++first) {
    if (first / stride % size != 0) continue;
    for (int index = 0; index < size; ++index) {
      members.push_back(first + index * stride);
      if (lane_of_[members.back()] != lane_of_[first])
        lanes.union_set(lane_of_[first], lane_of_[members.back()]);
    }
  }
  std::map<std::size_t, int> numbers;
  std::vector<int> channel_of_lane(lanes_);
  for (int lane = 0; lane < lanes_; ++lane) {
    channel_of_lane[lane] = numbers.try_emplace(lanes.find_set(lane), numbers.size()).first->second;
  }
  std::vector<Channel> channels(numbers.size() * layout_.pipeline,
                                {.groups = {.size = size, .all_ranks = spacing_of(whole_, peers).size}});
  for (int stage = 0; stage < layout_.pipeline; ++stage) {
    Channel* const of_stage = &channels[stage * numbers.size()];
    for (int lane = 0; lane < lanes_; ++lane)
      of_stage[channel_of_lane[lane]].classes.push_back(stage * lanes_ + lane);
    for (const int rank : members)
      of_stage[channel_of_lane[lane_of_[rank]]].groups.gpus.push_back(gpu_of(stage, rank));
  }
  return channels;
}

}  // namespace clustersim
