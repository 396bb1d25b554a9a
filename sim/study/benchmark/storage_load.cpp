#include "sim/study/benchmark/storage_load.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include <boost/math/tools/roots.hpp>

#include "sim/components/loader/loader.hpp"
#include "sim/study/benchmark/model_load.hpp"
#include "sim/study/benchmark/shared_reads.hpp"

namespace clustersim {
namespace {

Task read_on(Loader* loader) {
  co_await loader->prepare();
  co_await loader->train(1e18);
}

/// The loader takes an object as cached once it is asked for, which holds only where they far outnumber the
/// connections.
bool has_few_objects(const StorageMap& map, const StorageLoadSpec& load, double connections) {
  constexpr double most_waves = 64;
  const TierId from = map.tier(load.from);
  const TierSpec& cache = map.spec(from);
  return cache.kind == TierKind::cache && !cache.warm.value_or(false) && !cache.preload.value_or(false) &&
         !cache.worker_losses && *load.size <= map.capacity(from) &&
         *load.size / load.object_size <= most_waves * connections;
}

/// In each wave every connection hits until it draws an object that has not arrived, and then waits for that
/// one, with all the others that drew it.
Task read_in_waves(StorageSystem* storage, const StorageLoadSpec* load, double connections) {
  const StorageMap& map = storage->map();
  const TierId from = map.tier(load->from);
  const Bytes object = load->object_size;
  const Seconds hit = object / hit_bandwidth(map, from, object);
  const Seconds miss = object / miss_bandwidth(map, from, object);
  const double objects = *load->size / object;
  const auto wave = [&](double requests_each, double fetched, Seconds least_time) {
    StorageSystem::Transfer transfer =
        shared_transfer(*storage, {from, object * requests_each * connections, object * fetched, object});
    transfer.cap = transfer.bytes_per_node / std::max(least_time, microseconds(1e-3));
    transfer.latency = {};
    return storage->perform(std::move(transfer));
  };
  for (double absent = objects; absent > 0;) {
    const double drawn = absent * (1 - std::pow(1 - 1 / std::max(absent, 1.0), connections));
    const double fetched = absent - drawn < 0.5 ? absent : drawn;
    const double hits = objects / std::max(absent, 1.0) - 1;
    co_await wave(hits + 1, fetched, hit * hits + miss);
    absent -= fetched;
    storage->set_cached(from, object * (objects - absent));
  }
  const double requests =
      load->duration /
      std::max(
          {hit,
           map.tightest(shared_transfer(*storage, {from, object * connections, {}, object}).loads).second,
           microseconds(1e-3)});
  co_await wave(2 * requests, 0, hit * 2 * requests);
}

/// Of the requests' times with no queue. None where no tier states a tail.
std::optional<Seconds> unloaded_p99(const std::vector<RequestKind>& requests) {
  if (std::ranges::none_of(requests, [](const RequestKind& kind) { return kind.sigma > 0; })) return {};
  const auto excess = [&](double time) {
    double later = 0;
    for (const RequestKind& kind : requests) {
      const double wait = time - kind.rest.si;
      if (kind.sigma == 0 || wait <= 0) {
        later += time < kind.mean().si ? kind.share : 0;
      } else {
        const double score = std::log(wait / kind.first_byte.si) / kind.sigma + kind.sigma / 2;
        later += kind.share * std::erfc(score / std::numbers::sqrt2) / 2;
      }
    }
    return 0.01 - later;
  };
  Seconds longest;
  for (const RequestKind& kind : requests) longest = std::max(longest, kind.at(2 * p99_score) * 2);
  std::uintmax_t iterations = 100;
  const boost::math::tools::eps_tolerance<double> tolerance(40);
  return Seconds{boost::math::tools::bisect(excess, 0.0, longest.si, tolerance, iterations).second};
}

}  // namespace

/// The clients are a loader with nothing to compute and no barrier, on nodes with no GPU behind them.
StorageLoadResult run_storage_load(const Scenario& scenario) {
  if (scenario.model_load) return run_model_load(scenario);
  if (!scenario.storage_load) {
    throw InputError(
        {{"storage_load", "is missing; give from, object_size and connections_per_node, or a model_load",
          scenario.file}});
  }
  const StorageLoadSpec& load = *scenario.storage_load;
  ClusterSpec clients = scenario.cluster;
  clients.node.gpus = 1;
  clients.node.host.pcie_bandwidth = {unlimited};
  const JobSpec job{.global_batch = clients.nodes,
                    .data = DataSpec{.from = load.from,
                                     .size = load.size,
                                     .sample_size = load.object_size,
                                     .readers_per_gpu = load.connections_per_node,
                                     .prefetch = 1'000'000'000,
                                     .order = AccessOrder::zipf,
                                     .zipf_exponent = 0}};
  Engine engine;
  StorageSystem storage(engine, clients, scenario.storage);
  const double connections = static_cast<double>(clients.nodes) * load.connections_per_node;
  std::optional<Loader> loader;
  if (has_few_objects(storage.map(), load, connections)) {
    place_data(storage, storage.tier(load.from), *load.size);
  } else {
    loader.emplace(storage, job, Shortcuts{}, 0, unlimited).set_step_time({1e-16});
  }
  const Task reading = loader ? read_on(&*loader) : read_in_waves(&storage, &load, connections);
  reading.start();
  engine.after(load.duration, call<&Engine::stop>(&engine));
  engine.run();

  StorageLoadResult result{.name = scenario.name,
                           .connections = connections,
                           .limit = "connections",
                           .limit_name = "the number of connections",
                           .storage = loader ? loader->result() : storage.result(),
                           .assumptions = scenario.assumptions,
                           .warnings = scenario.warnings};
  result.throughput = (loader ? result.storage.loader->read_bytes
                              : result.storage.tiers[storage.tier(load.from)].read_bytes) /
                      load.duration;
  result.iops = result.throughput.si / load.object_size.si;
  result.latency = {result.connections / result.iops};
  const std::vector<RequestKind> requests = loader ? loader->requests() : std::vector<RequestKind>{};
  if (const std::optional<Seconds> p99 = unloaded_p99(requests)) {
    const Seconds unloaded = batch_time(requests, {});
    result.latency_p99 = *p99 + std::max(Seconds{}, result.latency - unloaded);
  }
  const auto fullest = std::ranges::max_element(result.storage.hops, {}, &HopResult::saturated);
  if (fullest != result.storage.hops.end() && fullest->saturated > load.duration / 2) {
    result.limit = fullest->id;
    result.limit_name = fullest->name;
  }
  result.storage.loader.reset();
  for (TierResult& tier : result.storage.tiers) tier.hit_rate_by_epoch.clear();
  return result;
}

}  // namespace clustersim
