#include "sim/study/benchmark/model_load.hpp"

#include <algorithm>

#include "models/units/lists.hpp"
#include "models/units/readable.hpp"
#include "sim/study/benchmark/shared_reads.hpp"

namespace clustersim {
namespace {

/// A cache reads ahead, on the bulk connections of each of its workers. A page cache has only its readers'.
Seconds fetching_time(const StorageMap& map, const StorageSystem::Transfer& transfer,
                      const ModelLoadSpec& load) {
  Seconds longest;
  for (TierId cache = 0; cache < map.tiers(); ++cache) {
    const TierSpec& spec = map.spec(cache);
    for (const Backend& backend : map.backends(cache)) {
      const TierSpec& behind = map.spec(backend.tier);
      const double connections = spec.kind == TierKind::page_cache
                                     ? 1.0 * map.cluster().nodes * load.streams_per_node
                                     : 1.0 * *spec.workers * behind.bulk_connections;
      longest =
          std::max(longest, transfer.traffic[cache].written * backend.share /
                                (hit_bandwidth(map, backend.tier, behind.bulk_request_size) * connections));
    }
  }
  return longest;
}

}  // namespace

StorageLoadResult run_model_load(const Scenario& scenario) {
  const ModelLoadSpec& load = *scenario.model_load;
  const Bytes size = load.weights();
  const int nodes = scenario.cluster.nodes;
  Engine engine;
  StorageSystem storage(engine, scenario.cluster, scenario.storage);
  const StorageMap& map = storage.map();
  const TierId from = storage.tier(load.from);
  const Bytes request = std::min(size, map.spec(from).bulk_request_size);
  place_data(storage, from, size);

  StorageSystem::Transfer transfer = shared_transfer(storage, {from, size * nodes, size, request, true});
  const Bandwidth stream =
      std::min(hit_bandwidth(map, from, request), load.stream_bandwidth.value_or(Bandwidth{unlimited}));
  const Seconds streaming = size / (stream * load.streams_per_node);
  const Seconds fetching = fetching_time(map, transfer, load);
  const auto [hop, crossing] = map.tightest(transfer.loads);
  if (const Seconds time = std::max({streaming, fetching, crossing}); time > years(10))
    throw Infeasible("the load never finishes: it takes {}; raise the bandwidths", readable(time));
  transfer.cap = size / std::max({streaming, fetching, microseconds(1)});
  const Task loading = storage.perform(transfer);
  loading.start();
  engine.run();

  StorageLoadResult result{.name = scenario.name,
                           .connections = 1.0 * nodes * load.streams_per_node,
                           .throughput = size * nodes / engine.now(),
                           .limit = map.hop_id(hop),
                           .limit_name = map.hop_name(hop),
                           .assumptions = scenario.assumptions,
                           .model_load = {{size, nodes, engine.now(), engine.now() + load.engine_start}},
                           .warnings = scenario.warnings};
  if (std::max(streaming, fetching) > crossing) {
    result.limit = "connections";
    result.limit_name =
        streaming >= fetching ? "each node's streams" : "the cache's connections to its backend";
  }
  for (TierId tier = 0; tier < map.tiers(); ++tier) {
    const TierSpec& spec = map.spec(tier);
    if (!spec.is_cache() || transfer.traffic[tier].read == Bytes{}) continue;
    storage.set_cached(tier, std::max(size, transfer.traffic[tier].written));
    if (spec.worker_losses)
      throw InputError(fmt::format("storage.{}.worker_losses", map.name(tier)),
                       "are not modelled in a model_load; remove them");
  }
  result.storage = storage.result();
  return result;
}

}  // namespace clustersim
