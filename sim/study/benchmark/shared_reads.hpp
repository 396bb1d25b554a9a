#pragma once

#include "sim/components/storage/storage_system.hpp"

namespace clustersim {

/// Reads by every node at once, many of them of the same bytes.
struct SharedReads {
  TierId from = 0;
  Bytes served;    // To all the nodes together.
  Bytes distinct;  // Of those, the ones that differ and that no cache has yet fetched.
  Bytes request_size;
  bool to_gpus = false;
};

/// One transfer, in which a cache fetches each distinct byte once, and passes it on as it arrives: the nodes
/// then go no faster than the slowest hop behind them. Its cap is left to the caller.
StorageSystem::Transfer shared_transfer(const StorageSystem& storage, const SharedReads& reads);

/// On the tiers of record behind `from`. Throws Infeasible where it does not fit.
void place_data(StorageSystem& storage, TierId from, Bytes size);

/// What one connection moves, through any caches, from the tiers of record.
Bandwidth miss_bandwidth(const StorageMap& map, TierId tier, Bytes request_size);
/// What one connection moves from the tier itself.
Bandwidth hit_bandwidth(const StorageMap& map, TierId tier, Bytes request_size);

}  // namespace clustersim
