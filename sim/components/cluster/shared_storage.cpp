#include "sim/components/cluster/shared_storage.hpp"

#include <algorithm>
#include <utility>

#include "models/scheduling/job_share.hpp"

namespace clustersim {
namespace {

bool is_common(const StorageMap& map, HopId hop) {
  const std::optional<TierId> tier = StorageMap::owner(hop);
  return tier && !goes_with_nodes(map.spec(*tier));
}

}  // namespace

SharedStorage::SharedStorage(Engine& engine, const ClusterSpec& cluster, const TierSpecs& tiers)
    : whole_(engine, cluster, tiers), holdings_(tiers.size()) {
  whole_.set_client(this);
}

std::vector<ResourceId> SharedStorage::resources_for(const StorageMap& part) {
  std::vector<ResourceId> resources;
  for (HopId hop = 0; hop < part.hops(); ++hop) {
    if (is_common(part, hop)) {
      resources.push_back(whole_.resource_of(hop));
    } else if (std::vector<ResourceId>& unused = unused_resources_[part.hop_capacity(hop)]; unused.empty()) {
      resources.push_back(whole_.engine().add_resource(part.hop_capacity(hop)));
    } else {
      resources.push_back(unused.back());
      unused.pop_back();
    }
  }
  return resources;
}

/// A loader that is told may change its rate, and so tell the others again. Those with no prefetch only
/// approach their common rates, so the rounds of one instant are bounded.
void SharedStorage::contention_changed() {
  constexpr int most_rounds = 64;
  const Ticks now = whole_.engine().ticks();
  if (std::exchange(round_time_, now) != now) rounds_ = 0;
  if (++rounds_ > most_rounds) return;
  for (JobStorage* part : parts_) {
    if (part->client()) part->client()->contention_changed();
  }
}

/// Each job times a tier's own `worker_losses` for itself.
void SharedStorage::worker_lost(TierId tier, double share) {
  if (goes_with_nodes(whole_.map().spec(tier))) return;
  for (auto& [name, holding] : holdings_[tier]) holding.held = holding.held * (1 - share);
  for (JobStorage* part : parts_) {
    if (lost_with_nodes_ && part->client()) part->client()->worker_lost(tier, share);
  }
  recount(tier);
}

void SharedStorage::forget(const std::string& data_set) {
  ingested_.erase(data_set);
  for (TierId tier = 0; tier < holdings_.size(); ++tier) {
    if (holdings_[tier].erase(data_set) > 0) recount(tier);
  }
}

void SharedStorage::share_out_caches() {
  for (TierId tier = 0; tier < holdings_.size(); ++tier) {
    if (whole_.map().spec(tier).kind == TierKind::cache) share_out(tier);
  }
  whole_.announce_change();
}

/// Objects stay in a cache about equally long, so each data set has room in proportion to the rate at which
/// it is read, and no more than its size.
void SharedStorage::share_out(TierId tier) {
  for (auto& [name, holding] : holdings_[tier]) holding.demand = {};
  Bandwidth demand;
  for (const JobStorage* part : parts_) {
    if (part->wanted_[tier].si == 0) continue;
    Holding& holding = holdings_[tier][part->reads_.data_set];
    holding.size = part->wanted_[tier];
    holding.demand += part->reads_.demand;
    holding.last_read = ++reads_;
    demand += part->reads_.demand;
  }
  std::vector<Holding*> read;
  for (auto& [name, holding] : holdings_[tier]) {
    if (holding.demand.si > 0) read.push_back(&holding);
  }
  std::ranges::stable_sort(read, {}, [](const Holding* holding) { return holding->size / holding->demand; });
  Bytes room = whole_.room_for_data(tier);
  for (Holding* holding : read) {
    holding->room = std::min(holding->size, room * (holding->demand / std::max(demand, holding->demand)));
    room -= holding->room;
    demand -= holding->demand;
  }
}

/// What no job is reading makes way for what is read, the longest unread first.
void SharedStorage::recount(TierId tier) {
  Bytes held;
  if (goes_with_nodes(whole_.map().spec(tier))) {
    for (const JobStorage* part : parts_) held += part->cached_[tier];
  }
  std::vector<Holding*> unread;
  for (auto& [name, holding] : holdings_[tier]) {
    held += holding.held;
    if (holding.demand.si == 0) unread.push_back(&holding);
  }
  std::ranges::stable_sort(unread, {}, &Holding::last_read);
  for (Holding* holding : unread) {
    const Bytes evicted = std::clamp(held - whole_.room_for_data(tier), Bytes{}, holding->held);
    holding->held -= evicted;
    held -= evicted;
  }
  whole_.set_cached(tier, held);
}

JobStorage::JobStorage(SharedStorage& shared_storage, const ClusterSpec& cluster, const TierSpecs& tiers,
                       JobReads reads)
    : StorageSystem(shared_storage.whole_.engine(), cluster, tiers,
                    shared_storage.resources_for(StorageMap(cluster, tiers))),
      shared_storage_(shared_storage),
      reads_(std::move(reads)),
      wanted_(tiers.size()),
      inherited_(tiers.size()),
      cached_(tiers.size()),
      reserved_(tiers.size()) {
  if (tiers.empty()) return;
  if (reads_.data && reads_.data->size) add_caches(tier(reads_.data->from), *reads_.data->size);
  shared_storage_.parts_.push_back(this);
  shared_storage_.share_out_caches();
}

void JobStorage::add_caches(TierId tier, Bytes size) {
  if (map().spec(tier).kind == TierKind::cache) {
    wanted_[tier] = size * (1 + 1e-12);  // A cache that rounding leaves just too small would thrash.
    inherited_[tier] = shared_storage_.holdings_[tier][reads_.data_set].held;
  }
  for (const Backend& backend : map().backends(tier)) add_caches(backend.tier, size * backend.share);
}

JobStorage::~JobStorage() {
  for (HopId hop = 0; hop < map().hops(); ++hop) {
    if (!is_common(map(), hop))
      shared_storage_.unused_resources_[map().hop_capacity(hop)].push_back(resource_of(hop));
  }
  if (std::erase(shared_storage_.parts_, this) == 0) return;
  shared_storage_.share_out_caches();
  for (TierId tier = 0; tier < map().tiers(); ++tier) {
    shared_storage_.whole_.release(tier, reserved_[tier]);
    shared_storage_.recount(tier);
  }
}

std::vector<Bytes> JobStorage::hand_over() {
  std::vector<Bytes> held(map().tiers());
  for (TierId tier = 0; tier < map().tiers(); ++tier) {
    if (!goes_with_nodes(map().spec(tier))) held[tier] = std::exchange(reserved_[tier], {});
  }
  return held;
}

bool JobStorage::reserve(TierId tier, Bytes bytes) {
  if (!StorageSystem::reserve(tier, bytes)) return false;
  if (!shared_storage_.whole_.reserve(tier, bytes)) {
    StorageSystem::release(tier, bytes);
    return false;
  }
  reserved_[tier] += bytes;
  if (map().spec(tier).on_nodes() || map().spec(tier).is_cache()) shared_storage_.share_out_caches();
  return true;
}

bool JobStorage::reserve_data_set(TierId tier, Bytes bytes) {
  if (!reads_.named || goes_with_nodes(map().spec(tier))) return reserve(tier, bytes);
  return !shared_storage_.stored_.emplace(reads_.data_set, tier).second ||
         shared_storage_.whole_.reserve(tier, bytes);
}

void JobStorage::release(TierId tier, Bytes bytes) {
  StorageSystem::release(tier, bytes);
  shared_storage_.whole_.release(tier, bytes);
  reserved_[tier] -= bytes;
}

Bytes JobStorage::free_space(TierId tier) const {
  return std::min(StorageSystem::free_space(tier), shared_storage_.whole_.free_space(tier));
}

/// The shared storage takes care of the caches that span the cluster.
void JobStorage::lose_nodes(int nodes) {
  for (TierId tier = 0; client() && tier < map().tiers(); ++tier) {
    if (map().spec(tier).kind != TierKind::page_cache) continue;
    client()->worker_lost(tier, std::min(1.0, static_cast<double>(nodes) / map().cluster().nodes));
  }
}

void JobStorage::book(TierId tier, const TierTraffic& traffic, double times, Seconds elapsed) {
  StorageSystem::book(tier, traffic, times, elapsed);
  TierTraffic part = traffic;
  if (goes_with_nodes(map().spec(tier)))
    part.busy = part.busy * map().cluster().nodes / shared_storage_.whole_.map().cluster().nodes;
  shared_storage_.whole_.book(tier, part, times, elapsed);
}

void JobStorage::book_beforehand(const Transfer& transfer, Seconds time) {
  StorageSystem::book_beforehand(transfer, time);
  shared_storage_.whole_.book_beforehand(transfer, time);
}

void JobStorage::set_cached(TierId tier, Bytes bytes) {
  cached_[tier] = bytes;
  if (wanted_[tier].si > 0) {
    for (const JobStorage* part : shared_storage_.parts_) {
      if (part->reads_.data_set == reads_.data_set) bytes = std::max(bytes, part->cached_[tier]);
    }
    shared_storage_.holdings_[tier][reads_.data_set].held = bytes;
  }
  shared_storage_.recount(tier);
}

Bytes JobStorage::room_for_data(TierId tier) const {
  return wanted_[tier].si > 0 ? shared_storage_.holdings_[tier].at(reads_.data_set).room
                              : StorageSystem::room_for_data(tier);
}

}  // namespace clustersim
