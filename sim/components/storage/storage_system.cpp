// The part of StorageSystem that keeps the books; transfers.cpp moves the bytes.

#include "sim/components/storage/storage_system.hpp"

#include <algorithm>
#include <functional>
#include <tuple>
#include <utility>

namespace clustersim {

StorageSystem::StorageSystem(Engine& engine, const ClusterSpec& cluster, const TierSpecs& tiers,
                             std::vector<ResourceId> resources)
    : engine_(engine), map_(cluster, tiers), resources_(std::move(resources)), tiers_(tiers.size()) {
  for (auto hop = static_cast<HopId>(resources_.size()); hop < map_.hops(); ++hop)
    resources_.push_back(engine.add_resource(map_.hop_capacity(hop)));
  counters_.tiers.resize(tiers.size());
  counters_.hops.resize(map_.hops());
  for (TierId tier = 0; tier < map_.tiers(); ++tier) {
    const TierSpec& spec = map_.spec(tier);
    if (!spec.worker_losses) continue;
    for (const WorkerLossSpec& loss : *spec.worker_losses) {
      if (loss.at >= now())
        losses_.push_back({loss.at, tier, static_cast<double>(loss.workers) / *spec.workers});
    }
  }
  std::ranges::stable_sort(losses_, std::greater{}, [](const WorkerLoss& loss) {
    return std::tie(loss.at.si, loss.tier, loss.share);
  });
}

StorageSystem::~StorageSystem() {
  engine_.cancel(announcement_);
  engine_.cancel(loss_timer_);
}

void StorageSystem::set_client(StorageClient* client) {
  client_ = client;
  await_loss();
}

HopId StorageSystem::hop_of(ResourceId resource) const {
  return static_cast<HopId>(std::ranges::find(resources_, resource) - resources_.begin());
}

Bytes StorageSystem::used(TierId tier) const {
  return std::min(counters_.tiers[tier].reserved + tiers_[tier].cached, map_.capacity(tier));
}

void StorageSystem::integrate_use(TierId tier) {
  counters_.tiers[tier].byte_seconds += used(tier).si * (now() - tiers_[tier].integrated_to).si;
  tiers_[tier].integrated_to = now();
}

void StorageSystem::note_peak(TierId tier) {
  Tier& state = tiers_[tier];
  state.peak_used = std::max(state.peak_used, used(tier));
  state.peak_reserved =
      std::max(state.peak_reserved, std::min(counters_.tiers[tier].reserved, map_.capacity(tier)));
}

bool StorageSystem::reserve(TierId tier, Bytes bytes) {
  // What fits exactly must not fail for the rounding of many reservations.
  if (counters_.tiers[tier].reserved + bytes > map_.capacity(tier) * (1 + 1e-12)) return false;
  integrate_use(tier);
  counters_.tiers[tier].reserved += bytes;
  note_peak(tier);
  return true;
}

void StorageSystem::release(TierId tier, Bytes bytes) {
  integrate_use(tier);
  Bytes& reserved = counters_.tiers[tier].reserved;
  reserved = std::max(Bytes{}, reserved - bytes);
}

Bytes StorageSystem::free_space(TierId tier) const {
  return std::max(Bytes{}, map_.capacity(tier) - counters_.tiers[tier].reserved);
}

Bytes StorageSystem::room_for_data(TierId tier) const {
  const TierSpec& cache = map_.spec(tier);
  Bytes room = map_.capacity(tier);
  if (cache.kind == TierKind::cache && cache.on_nodes()) {
    const ClusterSpec& cluster = map_.cluster();
    Bytes drives = cluster.node.nvme.capacity;
    for (TierId other = 0; other < map_.tiers(); ++other) {
      if (map_.spec(other).kind == TierKind::local_nvme)
        drives -= tiers_[other].peak_reserved / cluster.nodes;
    }
    room =
        std::min(room, (std::max(Bytes{}, drives) + cache.worker_memory.value_or(Bytes{})) * *cache.workers);
  }
  return std::max(Bytes{}, room - tiers_[tier].peak_reserved);
}

void StorageSystem::set_cached(TierId tier, Bytes bytes) {
  integrate_use(tier);
  tiers_[tier].cached = bytes;
  note_peak(tier);
}

void StorageSystem::lose_nodes(int nodes) {
  if (!client_) return;
  // Where only some nodes are workers, a lost node is one of them by chance: the expected share is the same.
  const double share = std::min(1.0, static_cast<double>(nodes) / map_.cluster().nodes);
  for (TierId tier = 0; tier < map_.tiers(); ++tier) {
    if (map_.spec(tier).is_cache() && map_.spec(tier).on_nodes()) client_->worker_lost(tier, share);
  }
}

void StorageSystem::await_loss() {
  engine_.cancel(loss_timer_);
  if (!client_ || losses_.empty()) return;
  loss_timer_ =
      engine_.after(std::max(Seconds{}, losses_.back().at - now()), call<&StorageSystem::lose_workers>(this));
}

void StorageSystem::lose_workers() {
  const WorkerLoss loss = losses_.back();
  losses_.pop_back();
  client_->worker_lost(loss.tier, loss.share);
  await_loss();
}

void StorageSystem::set_standing_fabric_traffic(Bandwidth in, Bandwidth out) {
  standing_in_ = in;
  standing_out_ = out;
}

void StorageSystem::book(TierId tier, const TierTraffic& traffic, double times, Seconds elapsed) {
  counters_.tiers[tier].traffic.add(traffic, times);
  tiers_[tier].timeline.add(traffic, times, now() - elapsed, now());
}

void StorageSystem::book_beforehand(const Transfer& transfer, Seconds time) {
  for (TierId tier = 0; tier < map_.tiers(); ++tier) {
    const TierTraffic& traffic = transfer.traffic[tier];
    if (traffic.read.si == 0 && traffic.written.si == 0) continue;
    counters_.tiers[tier].traffic.add(traffic, 1);
    counters_.tiers[tier].byte_seconds += used(tier).si * time.si;
    tiers_[tier].beforehand += time;
  }
}

Seconds StorageSystem::busy_time(TierId tier, const HopLoads& loads) const {
  const auto time_on = [&](HopId hop) { return Seconds{loads[hop] / map_.hop_capacity(hop)}; };
  const TierSpec& spec = map_.spec(tier);
  const bool on_drives = spec.on_node_drives();
  Seconds busiest = on_drives ? time_on(StorageMap::hop(HopKind::drives)) : Seconds{};
  const HopId first = StorageMap::hop(HopKind::server, tier);
  for (HopId hop = first; hop < first + tier_hops; ++hop) busiest = std::max(busiest, time_on(hop));
  return busiest;
}

StorageCounters StorageSystem::mark() {
  if (client_) client_->catch_up();
  book_running();
  for (TierId tier = 0; tier < map_.tiers(); ++tier) integrate_use(tier);
  StorageCounters counters = counters_;
  counters.time = now();
  if (client_ && !losses_.empty()) counters.next_loss = losses_.back().at;
  for (HopId hop = 0; hop < map_.hops(); ++hop) {
    const ResourceUsage usage = engine_.usage(resources_[hop]);
    counters.hops[hop].carried += usage.carried;
    counters.hops[hop].saturated += usage.saturated;
  }
  return counters;
}

void StorageSystem::repeat(const StorageCounters& mark, double times) {
  const StorageCounters last = this->mark();
  const Seconds cycle = last.time - mark.time;
  skipped_ += cycle * times;
  await_loss();
  for (TierId tier = 0; tier < map_.tiers(); ++tier) {
    const TierCounters& before = mark.tiers[tier];
    const TierCounters& after = last.tiers[tier];
    TierTraffic traffic = after.traffic;
    traffic.add(before.traffic, -1);
    book(tier, traffic, times, cycle * times);
    // The n-th repeat holds n growths more than the cycle did, throughout.
    const Bytes growth = after.reserved - before.reserved;
    counters_.tiers[tier].byte_seconds +=
        (after.byte_seconds - before.byte_seconds) * times + growth.si * cycle.si * times * (times + 1) / 2;
    counters_.tiers[tier].reserved += growth * times;
    tiers_[tier].integrated_to = now();
    note_peak(tier);
  }
  for (HopId hop = 0; hop < map_.hops(); ++hop) {
    counters_.hops[hop].carried += (last.hops[hop].carried - mark.hops[hop].carried) * times;
    counters_.hops[hop].saturated += (last.hops[hop].saturated - mark.hops[hop].saturated) * times;
  }
  LoaderCounters& loader = counters_.loader;
  loader.fetched_steps += (last.loader.fetched_steps - mark.loader.fetched_steps) * times;
  loader.trained_steps += (last.loader.trained_steps - mark.loader.trained_steps) * times;
  loader.stepping += (last.loader.stepping - mark.loader.stepping) * times;
  for (std::size_t limit = 0; limit < mark.loader.waits.size(); ++limit) {
    loader.waits[limit] += (last.loader.waits[limit] - mark.loader.waits[limit]) * times;
  }
}

TierResult StorageSystem::tier_result(TierId tier, const StorageCounters& counters) const {
  const TierSpec& spec = map_.spec(tier);
  const TierTraffic& traffic = counters.tiers[tier].traffic;
  TierResult result{.name = map_.name(tier),
                    .read_bytes = traffic.read,
                    .written_bytes = traffic.written,
                    .peak_used_bytes = tiers_[tier].peak_used,
                    .timeline = tiers_[tier].timeline.samples(counters.time),
                    .capacity = map_.capacity(tier),
                    .held_for = counters.time + tiers_[tier].beforehand,
                    .requests = traffic.requests,
                    .egress_bytes = spec.wan || spec.prices.per_tb_egress ? traffic.read : Bytes{},
                    .dedicated_workers = spec.dedicated() ? *spec.workers : 0,
                    .has_circuit = spec.wan.has_value()};
  if (traffic.looked_up.si > 0) result.hit_rate = std::min(1.0, traffic.hit / traffic.looked_up);
  if (traffic.timed_requests > 0) result.latency = traffic.request_time / traffic.timed_requests;
  if (result.held_for.si > 0)
    result.mean_used_bytes = {counters.tiers[tier].byte_seconds / result.held_for.si};
  if (counters.time.si > 0) result.utilization = std::min(1.0, traffic.busy / counters.time);
  const HopId first = StorageMap::hop(HopKind::server, tier);
  for (HopId hop = first; hop < first + tier_hops; ++hop) {
    result.saturated = std::max(result.saturated, counters.hops[hop].saturated);
  }
  if (spec.on_node_drives() && traffic.busy.si > 0) {
    result.saturated = std::max(result.saturated, counters.hops[StorageMap::hop(HopKind::drives)].saturated);
  }
  return result;
}

StorageResult StorageSystem::result() {
  const StorageCounters counters = mark();
  StorageResult result;
  for (TierId tier = 0; tier < map_.tiers(); ++tier) result.tiers.push_back(tier_result(tier, counters));
  for (HopId hop = 0; hop < map_.hops(); ++hop) {
    const auto& [carried, saturated] = counters.hops[hop];
    if (carried <= 0) continue;
    const double utilization = std::min(1.0, carried / map_.hop_capacity(hop) / counters.time.si);
    result.hops.push_back({map_.hop_id(hop), map_.hop_name(hop), utilization, saturated});
  }
  return result;
}

}  // namespace clustersim
