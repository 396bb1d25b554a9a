#include <catch2/catch.hpp>

#include "models/units/lists.hpp"
#include "sim/scenario/text/text_scan.hpp"
#include "tests/support/cli.hpp"

namespace clustersim {
namespace {

using Catch::Contains;

constexpr const char* four_racks = R"({
  "cluster": {"racks": 4, "node": {"gpu": "gb200"}},
  "storage": {"files": {"kind": "parallel-fs", "read_bandwidth": "1 TB/s", "write_bandwidth": "1 TB/s"}},
  "job": {"model": {"layers": 2, "hidden": 2048, "heads": 8, "vocab": 32000, "experts": 32, "top_k": 4},
          "sequence_length": 2048, "global_batch": 2304, "parallelism": {"expert": 8, "zero": 1},
          "target": {"tokens": "100T"}, "checkpoint": {"to": "files", "every": "auto"}},
  "reliability": {"node_mtbf": "200 d", "repair_time": "1 d"},
  "prices": {"gpu_hour": 5}})";

testing::Finished on_racks(std::vector<std::string> arguments, const std::vector<std::string>& sets = {}) {
  arguments.insert(arguments.begin() + 1, "-");
  if (!contains(arguments, "--format")) append(arguments, {"--format", "json"});
  for (const std::string& set : sets) append(arguments, {"--set", set});
  return testing::cli(arguments, four_racks);
}

TEST_CASE("Racks are bought whole, and the trays that do not train are their spares", "[racks]") {
  const int domain = GENERATE(72, 64);
  const std::vector sets{fmt::format("cluster.nvlink.domain={}", domain)};
  const testing::Finished resolved = on_racks({"resolve"}, sets);
  const nlohmann::json cluster = resolved.json()["cluster"];
  CHECK(cluster["nodes"] == domain);
  CHECK(cluster["spares"] == 0);
  CHECK(cluster["nvlink"]["spares_per_domain"] == (72 - domain) / 4);
  CHECK(testing::cli({"resolve", "-"}, resolved.out).out == resolved.out);
  const nlohmann::json result = on_racks({"run"}, sets).json();
  CHECK(result["cost"]["total"].get<double>() ==
        Approx(4 * 72 * 5 * result["run"]["wall_time_s"].get<double>() / 3600));
}

TEST_CASE("The racks flag resizes a file, whichever way it counts", "[racks]") {
  const auto nics = [](const std::vector<std::string>& sets) {
    return on_racks({"run", "--racks", "2"}, sets).json()["step"]["fabric"]["nics"];
  };
  CHECK(nics({}) == 2 * 72);
  const testing::Finished in_nodes = testing::cli(
      {"run", "-", "--racks", "2", "--format", "json"},
      on_racks({"resolve"},
               {"cluster.racks=null", "cluster.nodes=72", "cluster.spares=3", "cluster.nvlink.domain=72"})
          .out);
  CHECK(in_nodes.json()["step"]["fabric"]["nics"] == 2 * 72);
  CHECK_THAT(in_nodes.json()["assumptions"].dump(), Contains("the file had 3"));
}

TEST_CASE("A resolved scenario's nodes and spares follow a change of its racks", "[racks]") {
  const std::string set = GENERATE("cluster.racks=2", "cluster.nvlink.domain=64");
  CHECK(testing::cli({"resolve", "-", "--set", set}, on_racks({"resolve"}).out).json()["cluster"] ==
        on_racks({"resolve"}, {set}).json()["cluster"]);
}

TEST_CASE("advise finds whole racks their spares among their own trays", "[racks]") {
  const std::string changes = on_racks({"advise"}).json()["changes"].dump();
  CHECK_THAT(changes, Contains("cluster.nvlink.domain=6") && !Contains("cluster.spares="));
}

TEST_CASE("Racks that contradict the rest of the cluster are refused", "[racks]") {
  const auto [set, message] = GENERATE(table<std::string, std::string>({
      {"cluster.nodes=70", "cluster.racks makes it 72"},
      {"cluster.nvlink.spares_per_domain=4", "cluster.racks makes it 0"},
      {"cluster.nvlink.domain=80", "not whole trays"},
      {"cluster.nvlink.domain=66", "not whole trays"},
      {"cluster.node.gpu=h100-sxm", "does not come in NVLink racks"},
      {"cluster.racks=2000000", "exceed the limit"},
      {"cluster.racks=null", "cluster.nodes: is missing"},
  }));
  const testing::Finished run = on_racks({"run"}, {set});
  CHECK(run.exit_code == 2);
  CHECK_THAT(run.err, Contains(message));
  CHECK_THAT(on_racks({"run", "--gpus", "144"}).err, Contains("use --racks"));
  CHECK_THAT(on_racks({"run", "--racks", "4"}, {"cluster.nodes=70"}).err,
             Contains("cluster.racks makes it 72"));
}

TEST_CASE("Groups that straddle racks are warned of, and fail the audit", "[racks]") {
  const std::vector<std::string> wide{"job.parallelism.expert=32"};
  CHECK_THAT(on_racks({"run"}, wide).json()["warnings"].dump(),
             Contains("straddle racks of 72") && Contains("train on 64 GPUs of each rack"));
  CHECK_THAT(on_racks({"audit"}, wide).out, Contains("expert groups straddle racks"));
  CHECK_THAT(on_racks({"run"}, {wide[0], "cluster.nvlink.domain=64"}).out, !Contains("straddle"));
  CHECK_THAT(on_racks({"run"}).out, !Contains("straddle"));
}

TEST_CASE("Spares outside the racks are named as the cause of slow steps", "[racks]") {
  CHECK_THAT(on_racks({"run", "--format", "text"}, {"cluster.spares=8"}).out,
             Contains("8 are outside the racks"));
}

TEST_CASE("optimize keeps groups inside a rack, and trays as spares where repairs are slow", "[racks]") {
  const auto best = [](const std::vector<std::string>& sets) {
    return on_racks(
               {"optimize", "--effort", "4", "--keep", "tensor,pipeline,context,zero,shard_group,recompute"},
               sets)
        .json()["best"]["scenario"];
  };
  const nlohmann::json failing = best({});
  CHECK(failing["cluster"]["racks"] == 4);
  CHECK(failing["cluster"]["nvlink"]["domain"] == 64);
  const nlohmann::json flawless = best({"reliability=null", "job.checkpoint=null"});
  CHECK(flawless["cluster"]["nvlink"]["domain"] == 72);
  CHECK(72 % flawless["job"]["parallelism"]["expert"].get<int>() == 0);
}

TEST_CASE("init buys the racks that it is asked for, and chooses how many trays train", "[racks]") {
  const auto cluster = [](const std::string& set) {
    const testing::Finished init = testing::cli(
        {"init", "--model", "llama3-8b", "--gpu", "gb200", "--racks", "4", "--tokens", "20T", "--set", set});
    return testing::cli({"resolve", "-"}, init.out).json()["cluster"];
  };
  const nlohmann::json slow_repairs = cluster("reliability.repair_time=10 d");
  CHECK(slow_repairs["spares"] == 0);
  CHECK(slow_repairs["nvlink"]["spares_per_domain"] > 0);
  CHECK(slow_repairs["nodes"].get<int>() + 4 * slow_repairs["nvlink"]["spares_per_domain"].get<int>() ==
        4 * 18);
  CHECK(cluster("reliability=null")["nodes"] == 4 * 18);
}

}  // namespace
}  // namespace clustersim
