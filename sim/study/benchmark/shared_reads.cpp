#include "sim/study/benchmark/shared_reads.hpp"

#include <algorithm>

#include "models/units/errors.hpp"
#include "models/units/readable.hpp"

namespace clustersim {
namespace {

void add_served(const StorageSystem& storage, TierId tier, const IoTraffic& served, Bytes distinct,
                StorageSystem::Transfer& transfer) {
  const StorageMap& map = storage.map();
  const TierSpec& spec = map.spec(tier);
  storage.add_bulk(transfer, tier, IoDirection::read, served);
  if (!spec.is_cache() || served.bytes == Bytes{}) return;
  // Page caches do not cooperate, so each node fetches a copy.
  const double copies = spec.kind == TierKind::page_cache ? map.cluster().nodes : 1;
  const Bytes held = spec.warm.value_or(false) ? map.capacity(tier) / copies : Bytes{};
  const Bytes absent = std::max(Bytes{}, distinct - held);
  const IoTraffic fetched{absent * copies, served.request_size, map.filling_nodes(tier, map.cluster().nodes)};
  transfer.traffic[tier].looked_up += served.bytes;
  transfer.traffic[tier].hit += served.bytes - fetched.bytes;
  transfer.traffic[tier].written += fetched.bytes;
  if (absent == Bytes{}) return;
  map.add_tier(transfer.loads, tier, IoDirection::write, {fetched.bytes, Bytes{unlimited}, fetched.nodes});
  for (const Backend& backend : map.backends(tier))
    add_served(storage, backend.tier, {fetched.bytes * backend.share, fetched.request_size, fetched.nodes},
               absent * backend.share, transfer);
}

}  // namespace

StorageSystem::Transfer shared_transfer(const StorageSystem& storage, const SharedReads& reads) {
  const double nodes = storage.map().cluster().nodes;
  StorageSystem::Transfer transfer = storage.empty_transfer(reads.served / nodes);
  const IoTraffic served{reads.served, reads.request_size, nodes};
  add_served(storage, reads.from, served, reads.distinct, transfer);
  StorageMap::add_host(transfer.loads, IoDirection::read, served, reads.to_gpus,
                       !storage.map().spec(reads.from).gpudirect);
  return transfer;
}

/// A node's own drives hold a copy each.
void place_data(StorageSystem& storage, TierId from, Bytes size) {
  const StorageMap& map = storage.map();
  for (const Backend& origin : map.origins(from)) {
    const Bytes stored =
        size * origin.share * (goes_with_nodes(map.spec(origin.tier)) ? map.cluster().nodes : 1);
    if (storage.reserve(origin.tier, stored)) continue;
    throw Infeasible("storage.{} holds {}, and the data to read needs {}; raise its capacity",
                     map.name(origin.tier), readable(map.capacity(origin.tier)), readable(stored));
  }
}

Bandwidth hit_bandwidth(const StorageMap& map, TierId tier, Bytes request_size) {
  return map.bulk_bandwidth(tier, request_size) / map.spec(tier).bulk_connections;
}

Bandwidth miss_bandwidth(const StorageMap& map, TierId tier, Bytes request_size) {
  Seconds request;
  for (const Backend& origin : map.origins(tier))
    request += request_size / hit_bandwidth(map, origin.tier, request_size) * origin.share;
  return std::min(hit_bandwidth(map, tier, request_size),
                  request.si > 0 ? request_size / request : Bandwidth{unlimited});
}

}  // namespace clustersim
