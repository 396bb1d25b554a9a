#include <algorithm>

#include "tests/study/study_support.hpp"

using namespace clustersim::testing;
using Catch::Contains;

namespace {

/// Applies the first change through `run`, and holds it to its promise.
void check_first_change(const Words& design, const std::string& input, const std::string& planted) {
  const auto advice = study_json(joined({"advise"}, design), input);
  const auto before = study_json(joined({"run"}, design), input);
  REQUIRE(before["bottleneck"]["cause"] == planted);
  const auto& change = advice["changes"].at(0);
  CAPTURE(change["summary"]);
  const auto after = study_json(joined(joined({"run"}, design), setting(change["set"])), input);
  const auto saved = [&](const std::string& pointer) {
    return number_at(before, pointer) - number_at(after, pointer);
  };
  CHECK(saved("/run/wall_time_s") == Approx(number_at(change, "/saves_s")));
  CHECK(saved("/cost/total") == Approx(number_at(change, "/saves_dollars")));
  const std::string stall = "/run/breakdown_s/" + planted;
  CHECK(saved(stall) > 0.8 * number_at(before, stall));
}

nlohmann::json item_that_sets(const nlohmann::json& items, const std::string& field) {
  const auto found = std::ranges::find_if(
      items, [&](const nlohmann::json& item) { return item["set"].dump().find(field) != std::string::npos; });
  return found == items.end() ? nlohmann::json() : *found;
}

}  // namespace

TEST_CASE("the first change removes a planted bottleneck, and saves what it promised", "[study][advise]") {
  const std::string checkpoints = R"(job.checkpoint={"to": "shared", "every": "5 min"})";
  const auto [planted, sets] = GENERATE_REF(table<std::string, Words>({
      {"data_wait", {"storage.shared.read_bandwidth=1 GB/s"}},
      {"data_wait", {"cluster.node.frontend_bandwidth=4 Gb/s"}},
      {"data_wait", {"job.data.readers_per_gpu=1", "storage.shared.latency=300 ms"}},
      {"checkpoint", {checkpoints, "storage.shared.write_bandwidth=1 GB/s"}},
      {"waiting_for_nodes",
       {checkpoints, "job.data=null", R"(reliability={"node_mtbf": "40 d", "repair_time": "1 d"})",
        "cluster.nodes=16", "job.target.steps=3e6", "job.checkpoint.every=1 h"}},
  }));
  CAPTURE(sets);
  check_first_change(joined({"-"}, setting(sets)), fed_job, planted);
}

TEST_CASE("the first change mends each imbalanced scenario", "[.][full-size]") {
  check_first_change({"scenarios/compute-heavy.json"}, "", "data_wait");
  check_first_change({"scenarios/network-starved.json"}, "", "data_parallel_comm");
}

TEST_CASE("what is overbuilt is named, and cut no further than the job bears", "[study][advise]") {
  const auto advice = study_json(
      {"advise", "-", "--set", "cluster.spares=2", "--set", "storage.shared.read_bandwidth=16 GB/s"},
      fed_job);
  CHECK(advice["changes"].empty());
  CHECK(advice["overbuilt"][0]["set"] == Words{"cluster.spares=0"});
  CHECK(number_at(advice, "/overbuilt/0/saves_dollars") == Approx(320).epsilon(1e-3));
  CHECK(item_that_sets(advice["overbuilt"], "read_bandwidth")["set"][0] ==
        "storage.shared.read_bandwidth=4 GB/s");
}

TEST_CASE("what only a bottleneck leaves idle is not called overbuilt", "[study][advise]") {
  // Held to a tenth of its speed by its readers, the job would do with an eighth of this storage.
  const auto advice =
      study_json(joined({"advise", "-"}, setting({"job.data.readers_per_gpu=1", "storage.shared.latency=1 s",
                                                  "storage.shared.read_bandwidth=4 GB/s"})),
                 fed_job);
  REQUIRE_FALSE(advice["changes"].empty());
  CHECK(item_that_sets(advice["overbuilt"], "read_bandwidth").is_null());
}

TEST_CASE("the input that the answer hangs on comes first", "[study][advise]") {
  const auto advice = study_json({"advise", "-", "--set", "storage.shared.read_bandwidth=1.6 GB/s"}, fed_job);
  const auto& first = advice["sensitivities"][0];
  CHECK(first["path"] == "storage.shared.read_bandwidth");
  CHECK(number_at(first, "/lower/saves_s") == Approx(72000 - 72000 / 0.8).epsilon(0.01));
}

TEST_CASE("a job that does not fit is sent to optimize", "[study][advise]") {
  const Finished finished =
      study({"advise", "-", "--set", "cluster.node.gpu.memory=4 GiB"}, tiny_transformer);
  CHECK(finished.exit_code == 3);
  CHECK_THAT(finished.err, Contains("does not fit") && Contains("optimize"));
}

TEST_CASE("software settings and spares inside the racks are tried", "[study][advise]") {
  constexpr const char* racks = R"({
    "cluster": {"nodes": 72, "spares": 2, "node": {"gpu": "gb200"}, "nvlink": {"domain": 72}},
    "storage": {"files": {"kind": "parallel-fs"}},
    "job": {"model": {"layers": 4, "hidden": 4096, "heads": 32, "vocab": 32000, "experts": 16, "top_k": 4},
            "sequence_length": 4096, "global_batch": 2304, "parallelism": {"expert": 8},
            "target": {"steps": 1000000}, "checkpoint": {"to": "files"}},
    "reliability": {"node_mtbf": "30 d", "repair_time": "12 h"}, "prices": {"gpu_hour": 3}})";
  const auto changes = study_json({"advise", "-"}, racks)["changes"];
  const auto overlap = std::ranges::find(changes, nlohmann::json{"job.stack.overlap_experts=true"},
                                         [](const nlohmann::json& change) { return change["set"]; });
  REQUIRE(overlap != changes.end());
  const auto spares = item_that_sets(changes, "spares_per_domain");
  REQUIRE(!spares.is_null());
  const double before = number_at(run_json(racks), "/run/wall_time_s");
  for (const auto& change : {*overlap, spares}) {
    const auto after = run_json(racks, change["set"]);
    CHECK(number_at(change, "/saves_s") > 0);
    CHECK(before - number_at(after, "/run/wall_time_s") == Approx(number_at(change, "/saves_s")));
    CHECK_THAT(after["warnings"].dump(), !Contains("a rack holds"));
  }
}
