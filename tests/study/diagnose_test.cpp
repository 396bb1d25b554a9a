#include <algorithm>

#include <fmt/format.h>

#include "tests/study/study_support.hpp"

using namespace clustersim::testing;
using Catch::Contains;

namespace {

constexpr const char* sharded_job = R"({
  "cluster": {"nodes": 2, "node": {"gpu": "h100-sxm"}},
  "storage": {"files": {"kind": "parallel-fs", "read_bandwidth": "10 GB/s"}},
  "job": {
    "model": {"layers": 4, "hidden": 4096, "heads": 32, "vocab": 32000}, "sequence_length": 8192,
    "global_batch": 32, "parallelism": {"zero": 3}, "target": {"steps": 500},
    "data": {"from": "files", "sample_size": "1 MB"}
  }
})";

double pace_with(const Words& sets) {
  return number_at(run_json(sharded_job, sets), "/run/wall_time_s") / 500;
}

/// A row for each change of scale, as the job with `fault` runs it.
std::string rows_with(const Words& fault, const std::vector<std::pair<int, int>>& scales) {
  std::string table = "gpus,global_batch,step_time_s\n";
  for (const auto& [gpus, batch] : scales) {
    table += fmt::format("{},{},{}\n", gpus, batch,
                         pace_with(joined(fault, {fmt::format("cluster.nodes={}", gpus / 8),
                                                  fmt::format("job.global_batch={}", batch)})));
  }
  return table;
}

nlohmann::json diagnosis_of(const std::string& rows, const Words& flags = {}) {
  const Scratch scratch;
  return study_json(
      joined({"diagnose", scratch.write("job.json", sharded_job), scratch.write("rows.csv", rows)}, flags));
}

nlohmann::json cause_that_sets(const nlohmann::json& diagnosis, const std::string& path) {
  for (const auto& cause : diagnosis["causes"]) {
    if (cause["set"].dump().find(path) != std::string::npos) return cause;
  }
  return nullptr;
}

}  // namespace

TEST_CASE("diagnose lists a planted fault of each kind, and carries it to the target", "[diagnose]") {
  using Planted = std::pair<const char*, Words>;
  const auto [kind, fault] = GENERATE(
      Planted{"network", {"cluster.node.nics.bandwidth=25 Gb/s"}},
      Planted{"slow_gpu", {R"(reliability.events=[{"at": "0 s", "kind": "slow-gpu", "slowdown": 1.5}])"}},
      Planted{"data", {"storage.files.read_bandwidth=80 MB/s"}}, Planted{"software", {"job.recompute=full"}},
      Planted{"kernels",
              {"calibration.compute.hopper.matmul=0.5", "calibration.compute.hopper.attention=0.45"}});
  CAPTURE(kind);
  const auto diagnosis = diagnosis_of(rows_with(fault, {{16, 32}}),
                                      {"--target", "cluster.nodes=8", "--target", "job.global_batch=64"});
  const auto cause = cause_that_sets(diagnosis, fault.front().substr(0, fault.front().find('=')));
  REQUIRE_FALSE(cause.is_null());
  CHECK(cause["kind"] == kind);
  CHECK(cause["target_step_time_s"] ==
        Approx(pace_with(joined(fault, {"cluster.nodes=8", "job.global_batch=64"}))).epsilon(0.03));
  for (const auto& each : diagnosis["causes"])
    CHECK(pace_with(each["set"].get<Words>()) == Approx(pace_with(fault)).epsilon(0.07));
}

TEST_CASE("a row on one node tells the network from the kernels", "[diagnose]") {
  const auto diagnosis =
      diagnosis_of(rows_with({"cluster.node.nics.bandwidth=25 Gb/s"}, {{8, 16}, {16, 32}}));
  CHECK_FALSE(cause_that_sets(diagnosis, "nics.bandwidth").is_null());
  CHECK(cause_that_sets(diagnosis, "matmul").is_null());
}

TEST_CASE("a step inside the error band has no causes", "[diagnose]") {
  const auto diagnosis = diagnosis_of(fmt::format("step_time_s\n{}\n", pace_with({}) * 1.1));
  CHECK(diagnosis["inside_error_band"] == true);
  CHECK(diagnosis["causes"].empty());
}

TEST_CASE("a calibration keeps the causes that its rows could not rule out", "[diagnose]") {
  const Scratch scratch;
  const Words fault{"cluster.node.nics.bandwidth=50 Gb/s"};
  const auto fit =
      study_json({"calibrate", scratch.write("rows.csv", rows_with(fault, {{16, 32}})), "--scenario",
                  scratch.write("job.json", sharded_job), "--save", scratch.path("own.json")});
  CHECK_THAT(fit["fit"]["rival_causes"].dump(), Contains("nics.bandwidth") && Contains("matmul"));
  CHECK_THAT(run_json(sharded_job,
                      {"calibration=" + scratch.path("own.json"), "job.sequence_length=2048"})["warnings"]
                 .dump(),
             Contains("if the cause is a network whose NICs carry"));
}

TEST_CASE("calibrate keeps a sweep of batches, and does not fit a stated wait for data", "[diagnose]") {
  const Scratch scratch;
  const std::string job = scratch.write("job.json", sharded_job);
  const double step = pace_with({});
  const std::string sweep =
      scratch.write("sweep.csv", fmt::format("global_batch,step_time_s\n32,{}\n64,{}\n96,{}\n192,{}\n", step,
                                             2 * step, 3 * step, 6 * step));
  CHECK(study_json({"calibrate", sweep, "--scenario", job})["fit"]["steps"]["rows"].size() == 4);
  const Words starved{"storage.files.read_bandwidth=80 MB/s"};
  CHECK_THAT(study(joined({"calibrate", scratch.write("rows.csv", rows_with(starved, {{16, 32}})),
                           "--scenario", job},
                          setting(starved)))
                 .err,
             Contains("does not measure the step itself"));
}

TEST_CASE("calibrate refuses wrong units, leaves out a total, and names an odd row", "[diagnose]") {
  const Scratch scratch;
  const double step = pace_with({});
  const auto calibrate = [&](const std::string& rows) {
    return study({"calibrate", scratch.write("rows.csv", "id,step_time_s\n" + rows), "--scenario",
                  scratch.write("job.json", sharded_job), "--format", "json"});
  };
  const Finished in_milliseconds = calibrate(fmt::format("a,{}\n", step * 1000));
  CHECK(in_milliseconds.exit_code == 2);
  CHECK_THAT(in_milliseconds.err, Contains("rows.csv") && Contains("milliseconds"));

  const std::string sound = fmt::format("a,{0}\nb,{0}\nc,{0}\n", step);
  for (const std::string& last : {fmt::format("Total,{}\n", step * 3), fmt::format(",{}\n", step * 3),
                                  fmt::format("AVERAGE:,{}\n", step)}) {
    const auto fit = calibrate(sound + last).json()["fit"];
    CHECK(fit["steps"]["rows"].size() == 3);
    CHECK_THAT(fit["warnings"].dump(), Contains("rows.csv:5") && Contains("left out"));
  }
  CHECK_THAT(calibrate(sound + fmt::format("typo,{}\n", step * 10)).json()["fit"]["warnings"].dump(),
             Contains("typo") && Contains("looks wrong"));
}
