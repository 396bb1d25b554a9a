// Whole runs of a job with round numbers: ingest, lost workers, shared drives, --exact and bad input.

#include <algorithm>
#include <string>
#include <vector>

#include <catch2/catch.hpp>
#include <fmt/format.h>

#include "sim/engine/random_stream.hpp"
#include "sim/scenario/load.hpp"
#include "sim/simulation/simulate.hpp"
#include "tests/storage/storage_support.hpp"

namespace clustersim::testing {
namespace {

Result run_data_job(Sets sets, const Options& options = {}) {
  sets.insert(sets.begin(), R"(job.target={"epochs": 4})");
  return simulate(parse_scenario(data_job, sets), options);
}

const TierResult& tier_named(const Result& result, const std::string& name) {
  return *std::ranges::find(result.storage.tiers, name, &TierResult::name);
}

TEST_CASE("each stage of an ingest has its own pace and price", "[storage][ingest]") {
  const Result result = run_data_job(
      {"job.data.from=cache", "storage.far.wan.bandwidth=4 GB/s", "storage.far.prices.per_tb_egress=10",
       R"(storage.landing={"kind": "nas", "latency": "0 s"})", "prices.gpu_hour=3.6",
       R"(job.data.ingest={"from": "far", "via": "landing", "raw_size": "2 TB", "cpu_per_sample": "200 ms",
                           "cpu_nodes": {"count": 2, "cores": 50, "node_hour": 1.8}})"});
  const std::vector<IngestStage>& stages = result.storage.ingest->stages;
  REQUIRE(stages.size() == 3);
  CHECK(stages[0].time.si == Approx(500));
  CHECK(stages[0].cost->si == Approx(20 + 0.5));
  CHECK(stages[1].time.si == Approx(2000));
  CHECK(stages[1].limit == "the CPU nodes' cores");
  CHECK(stages[1].cost->si == Approx(2));
  CHECK(stages[1].waiting_cost->si == Approx(32 * 2).epsilon(0.2));  // And its share of the other items.
  CHECK(stages[2].time.si == Approx(500));
  CHECK(result.run.breakdown[Cause::ingest].si == Approx(3000));
  CHECK(*tier_named(result, "cache").hit_rate == Approx(1));
  CHECK(tier_named(result, "bucket").written_bytes.si == Approx(1e12));
  CHECK(tier_named(result, "bucket").read_bytes.si == Approx(1e12));
}

TEST_CASE("preprocessing goes at the pace of the tightest part of whichever nodes do it",
          "[storage][ingest]") {
  const auto [ingest, seconds, limit] = GENERATE(table<std::string, double, std::string>({
      {R"("cpu_per_sample": "400 ms")", 1000, "each node's CPU cores"},
      {R"("gpu_per_sample": "64 ms")", 2000, "the GPUs"},
      {R"("cpu_nodes": {"count": 100})", 20 * 1538 / 1448.0, "each node's front-end NIC"},
  }));
  const Result result = run_data_job({"job.data.from=nvme", "cluster.node.host.cores=100",
                                      fmt::format(R"(job.data.ingest={{"from": "far", {}}})", ingest)});
  CHECK(result.storage.ingest->time.si == Approx(seconds));
  CHECK(result.storage.ingest->stages.at(0).limit == limit);
}

TEST_CASE("a dedicated cache's lost worker is refilled once, though checkpoint cycles are skipped",
          "[storage]") {
  const Result result =
      run_data_job({"job.data.from=cache", "job.data.size=100 TB", "storage.cache.placement=dedicated",
                    "storage.cache.workers=4", "storage.cache.capacity=100 TB", "storage.cache.warm=true",
                    R"(job.target={"epochs": 8})", R"(storage.cache.worker_losses=[{"at": "100000 s"}])",
                    "job.model.state_size=1 kB", R"(job.checkpoint={"to": "far", "every": "10 steps"})"});
  CHECK_THAT(tier_named(result, "cache").hit_rate_by_epoch,
             Catch::Approx(std::vector{1.0, 1.0, 1.0, 1.0, 0.75, 1.0, 1.0, 1.0}).margin(1e-3));
  CHECK(tier_named(result, "bucket").read_bytes.si == Approx(125e12).epsilon(1e-3));
}

TEST_CASE("a preloaded cache with room for everything misses nothing after its first epoch", "[storage]") {
  const Result result = run_data_job({"job.data.from=cache", "storage.cache.preload=true",
                                      fmt::format("job.data.size={} GB", GENERATE(50, 333, 1000)),
                                      fmt::format("job.data.order={}", GENERATE("shuffle", "sequential"))});
  const TierResult& cache = tier_named(result, "cache");
  CHECK(cache.hit_rate_by_epoch.at(2) == Approx(1));
  CHECK(tier_named(result, "bucket").read_bytes / cache.peak_used_bytes == Approx(1.1).margin(0.101));
}

TEST_CASE("a cache that never evicts writes only what it keeps", "[storage]") {
  const Result result =
      run_data_job({"job.data.from=cache", "storage.cache.capacity=300 GB", "storage.cache.eviction=none",
                    fmt::format("job.data.order={}", GENERATE("shuffle", "sequential", "zipf"))});
  CHECK(tier_named(result, "cache").written_bytes.si == Approx(300e9).epsilon(1e-3));
}

TEST_CASE("checkpoints on the nodes' drives take room from a cache on them", "[storage]") {
  const Result result = run_data_job({"job.data.from=cache", "storage.cache.eviction=none",
                                      "cluster.node.nvme.capacity=250 GB", "job.model.state_size=200 GB",
                                      R"(job.checkpoint={"to": "nvme", "every": "50 steps", "keep": 1})"});
  CHECK(tier_named(result, "cache").hit_rate_by_epoch.back() ==
        Approx(1 - tier_named(result, "nvme").peak_used_bytes.si / 1e12));
}

TEST_CASE("whole runs agree with --exact, and their waits add up", "[storage]") {
  RandomStream random(GENERATE(range(0, 12)), "run");
  Sets sets = random_design(random);
  sets.insert(sets.end(),
              {"job.model.state_size=20 GB", R"(storage.cache.worker_losses=[{"at": "700 s"}])",
               fmt::format(R"(job.checkpoint={{"to": "bucket", "every": "20 steps", "mode": "{}"}})",
                           random.below(2) == 0 ? "sync" : "async")});
  CAPTURE(sets);
  const Result quick = run_data_job(sets);
  const Result exact = run_data_job(sets, {.shortcuts = {.fold = false, .reuse = false, .skip = false}});
  CHECK(quick.run.wall_time.si == Approx(exact.run.wall_time.si).epsilon(0.01));
  CHECK(tier_named(quick, "bucket").read_bytes.si ==
        Approx(tier_named(exact, "bucket").read_bytes.si).margin(0.01 * 4e12));
  double waited = 0;
  for (const double share : quick.storage.loader->wait_share_by_epoch) waited += 250 * share / (1 - share);
  CHECK(waited == Approx(quick.run.breakdown[Cause::data_wait].si).epsilon(0.05).margin(1));
}

TEST_CASE("a data path that cannot be is refused, with the field to mend", "[storage]") {
  const auto [set, path] = GENERATE(table<std::string, std::string>({
      {"job.data.from=buckt", "job.data.from"},
      {"job.data.size=1 kB", "job.data.size"},
      {"storage.cache.backend=cache", "storage.cache.backend"},
      {"storage.cache.workers=5", "storage.cache.workers"},
      {"storage.cache.placement=dedicated", "storage.cache.workers"},
      {"storage.cache.capacity=10 PB", "storage.cache.capacity"},
      {"storage.cache.worker_cores=1000", "storage.cache.worker_cores"},
      {R"(storage.cache.worker_losses=[{"at": "1 s", "workers": 5}])",
       "storage.cache.worker_losses.0.workers"},
      {"storage.bucket.eviction=lru", "storage.bucket.eviction"},
      {"storage.bucket.latency_p99=1 s", "storage.bucket.latency_p99"},
      {"storage.nvme.wan.bandwidth=1 GB/s", "storage.nvme.wan"},
      {"storage.far=oci-lustre-125", "storage.far.capacity"},
      {R"(job.data.ingest={"from": "far", "ahead": true})", "job.data.ingest.cpu_nodes"},
      {R"(job.data.ingest={"from": "far", "gpu_per_sample": "1 s", "cpu_nodes": {"count": 1}})",
       "job.data.ingest.gpu_per_sample"},
  }));
  CHECK_THROWS_WITH(parse_scenario(data_job, {set}), Catch::Contains(path + ":"));
}

TEST_CASE("an --exact run refuses millions of epochs at once", "[storage]") {
  CHECK_THROWS_AS(run_data_job({"job.data.from=cache", "job.data.size=1 MB", R"(job.target={"steps": 1000})"},
                               {.shortcuts = {.skip = false}}),
                  InputError);
}

TEST_CASE("a data set that outgrows its tier cannot work", "[storage]") {
  CHECK_THROWS_AS(run_data_job({"storage.bucket.capacity=900 GB"}), Infeasible);
}

}  // namespace
}  // namespace clustersim::testing
