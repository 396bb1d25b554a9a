#include "sim/study/benchmark/storage_load.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include <boost/math/tools/roots.hpp>

#include "sim/components/loader/loader.hpp"

namespace clustersim {
namespace {

Task read_on(Loader* loader) {
  co_await loader->prepare();
  co_await loader->train(1e18);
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
  if (!scenario.storage_load) {
    throw InputError(
        {{"storage_load", "is missing; give from, object_size and connections_per_node", scenario.file}});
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
  Loader loader(storage, job, {}, 0, unlimited);
  loader.set_step_time({1e-16});
  const Task reading = read_on(&loader);
  reading.start();
  engine.after(load.duration, call<&Engine::stop>(&engine));
  engine.run();

  StorageLoadResult result{.name = scenario.name,
                           .connections = static_cast<double>(clients.nodes) * load.connections_per_node,
                           .limit = "connections",
                           .limit_name = "the number of connections",
                           .storage = loader.result(),
                           .assumptions = scenario.assumptions};
  result.throughput = result.storage.loader->read_bytes / load.duration;
  result.iops = result.throughput.si / load.object_size.si;
  result.latency = {result.connections / result.iops};
  const std::vector<RequestKind>& requests = loader.requests();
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
