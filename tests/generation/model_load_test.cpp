#include <catch2/catch.hpp>

#include "models/units/lists.hpp"
#include "sim/engine/random_stream.hpp"
#include "sim/scenario/load.hpp"
#include "sim/study/benchmark/storage_load.hpp"
#include "tests/support/cli.hpp"

namespace clustersim::testing {
namespace {

constexpr const char* load_json =
    R"({"cluster": {"nodes": 16, "node": {"gpu": "h100-sxm", "frontend_bandwidth": "100 Gb/s"}},
    "storage": {"bucket": {"kind": "object", "read_bandwidth": "2 GB/s", "latency": "0 s"},
                "cache": {"kind": "cache", "backend": "bucket", "latency": "0 s"},
                "drives": {"kind": "local-nvme", "latency": "0 s"},
                "memory": {"kind": "page-cache", "backend": "bucket"}},
    "model_load": {"from": "bucket", "size": "100 GB"}})";

StorageLoadResult loaded(const std::vector<std::string>& sets) {
  return run_storage_load(parse_scenario(load_json, sets));
}

double bytes_read(const StorageLoadResult& result, const std::string& tier) {
  return std::ranges::find(result.storage.tiers, tier, &TierResult::name)->read_bytes.si;
}

}  // namespace

TEST_CASE("a bucket serves every node's copy, and behind a cache only one", "[model-load][oracle]") {
  CHECK(loaded({"model_load.engine_start=20 s"}).model_load->ready.si == Approx(16 * 100 / 2 + 20));
  CHECK(loaded({"model_load.from=cache"}).model_load->ready.si == Approx(100 / 2));
  CHECK(loaded({"model_load.from=memory"}).model_load->ready.si == Approx(16 * 100 / 2).epsilon(1e-3));
  const StorageLoadResult warm = loaded({"model_load.from=cache", "storage.cache.warm=true"});
  CHECK(bytes_read(warm, "bucket") == 0);
  CHECK(warm.limit == "node.frontend_in");
  CHECK(loaded({"model_load.from=drives", "cluster.node.nvme.read_bandwidth=10 GB/s"}).model_load->ready.si ==
        Approx(10));
  CHECK(loaded({"model_load.size=null", "model_load.model=llama3-8b"}).model_load->size.si ==
        2 * 8'030'261'248.0);
  CHECK_THROWS_AS(loaded({"storage.bucket.capacity=50 GB"}), Infeasible);
}

TEST_CASE("bytes are conserved in a load, and none is served before it arrives", "[model-load]") {
  RandomStream random(3, "loads");
  for (int trial = 0; trial < 60; ++trial) {
    const double nodes = 1.0 + static_cast<double>(random.below(500));
    const double size = 1e9 * static_cast<double>(1 + random.below(1500));
    const double origin = 1e8 * static_cast<double>(1 + random.below(300));
    std::vector<std::string> sets{
        "model_load.from=cache", fmt::format("cluster.nodes={}", nodes),
        fmt::format("model_load.size={} B", size),
        fmt::format("storage.bucket.read_bandwidth={} B/s", origin),
        fmt::format("storage.bucket.bulk_request_size={} B", size / (trial % 2 == 0 ? 30 : 1e9))};
    if (trial % 3 == 0)
      append(sets, {"storage.cache.placement=dedicated", "storage.cache.workers=4",
                    "storage.cache.capacity=10 TB"});
    const StorageLoadResult result = loaded(sets);
    CAPTURE(sets);
    CHECK(bytes_read(result, "cache") == Approx(nodes * size));
    CHECK(bytes_read(result, "bucket") == Approx(size));
    CHECK(result.model_load->ready.si >= size / origin * (1 - 1e-9));
  }
}

TEST_CASE("Run:ai's sweeps of concurrency come within 20%", "[model-load]") {
  // github.com/run-ai/runai-model-streamer, docs/src/benchmarks.md: Llama 3 8B on one g5.12xlarge. Each store
  // is given one rate a stream, and the ceiling that the sweep reached.
  struct Sweep {
    const char* stream;
    const char* ceiling;
    std::vector<std::pair<int, double>> seconds;
  };
  for (const Sweep& sweep :
       {Sweep{"0.35 GB/s", "1000 MiB/s", {{1, 47.56}, {4, 14.43}, {8, 14.42}, {16, 14.34}}},
        Sweep{"0.35 GB/s", "2 GB/s", {{1, 43.71}, {4, 11.19}, {8, 7.53}, {16, 7.61}}},
        Sweep{"0.125 GB/s", "3.2 GB/s", {{4, 28.24}, {16, 8.45}, {32, 4.88}, {64, 5.01}}}}) {
    for (const auto& [streams, seconds] : sweep.seconds) {
      const StorageLoadResult result =
          loaded({"cluster.nodes=1", "model_load.size=null", "model_load.model=llama3-8b",
                  fmt::format("model_load.streams_per_node={}", streams),
                  fmt::format("model_load.stream_bandwidth={}", sweep.stream),
                  fmt::format("storage.bucket.read_bandwidth={}", sweep.ceiling)});
      CHECK(result.model_load->ready.si == Approx(seconds).epsilon(0.2));
    }
  }
}

TEST_CASE("a cold cache of few objects serves none before it has arrived", "[model-load]") {
  const auto reading_for = [](const char* duration) {
    return loaded(
        {"model_load=null", "storage.bucket.connection_bandwidth=100 MB/s",
         "storage.bucket.read_bandwidth=100 GB/s",
         R"(storage_load={"from": "cache", "object_size": "5 GB", "size": "150 GB", "connections_per_node": 4})",
         fmt::format("storage_load.duration={}", duration)});
  };
  // No object arrives in under 50 s, so until then each of the 64 connections goes at the bucket's pace.
  CHECK(reading_for("30 s").throughput.si == Approx(64 * 100e6));
  const StorageLoadResult later = reading_for("1 h");
  CHECK(bytes_read(later, "bucket") == Approx(150e9));
  CHECK(later.throughput.si > 20 * 64 * 100e6);
}

TEST_CASE("the storage command runs a model_load, and sweep varies it", "[model-load]") {
  const auto ready = [](const char* file) {
    return cli({"storage", file, "--format", "json"}).json()["model_load"]["last_ready_s"].get<double>();
  };
  const char* const direct = "scenarios/post-training/start-from-bucket.json";
  CHECK(ready("scenarios/post-training/start-from-cache.json") * 10 < ready(direct));
  const auto points =
      cli({"sweep", direct, "--vary", "cluster.nodes=1,64", "--format", "json"}).json()["points"];
  CHECK(points[1]["result"]["model_load"]["last_ready_s"] == ready(direct));
}

}  // namespace clustersim::testing
