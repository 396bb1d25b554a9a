#include <catch2/catch.hpp>

#include "models/units/lists.hpp"
#include "sim/components/fabric/fabric.hpp"
#include "sim/study/benchmark/collective.hpp"
#include "tests/network/support.hpp"
#include "tests/support/cli.hpp"

namespace clustersim {
namespace {

using Catch::Contains;
using Texts = std::vector<std::string>;

/// Sites with 10 GB/s out of each, and windows too wide to matter.
ClusterSpec in_sites(int nodes, int sites, const Texts& more = {}) {
  Texts fields{
      fmt::format(R"(fabric.sites={{"count": {}, "bandwidth": "10 GB/s", "round_trip": "0 s"}})", sites),
      "fabric.window=1 TB"};
  append(fields, more);
  return testing::h100_cluster(nodes, fields);
}

CollectivePoint one_call(const ClusterSpec& cluster, CollectiveOp op, Bytes size,
                         const std::string& algorithm = "") {
  return time_collective(cluster, testing::ideal_links(), op, cluster.gpus(), {size}, 1, algorithm).front();
}

constexpr const char* two_small_halls = R"({
  "cluster": {"nodes": 8, "node": "dgx-h100",
              "fabric": {"sites": {"count": 2, "bandwidth": "100 Gb/s", "distance": "40 km"}}},
  "job": {"model": {"preset": "llama3-8b", "layers": 8}, "sequence_length": 4096, "global_batch": 128,
          "parallelism": {"tensor": 2, "pipeline": 2, "zero": 1}},
  "prices": {"gpu_hour": 2}})";

testing::Finished on_two_halls(const std::string& command, const Texts& sets = {}, Texts flags = {}) {
  flags.insert(flags.begin(), {command, "-", "--format", "json"});
  for (const std::string& set : sets) flags.insert(flags.end(), {"--set", set});
  return testing::cli(flags, two_small_halls);
}

TEST_CASE("A collective reduces inside each site, and sends one copy between them", "[sites][oracle]") {
  const int sites = GENERATE(2, 3, 4);
  const Texts wiring =
      GENERATE(Texts{}, Texts{"fabric.nodes_per_leaf=1", "fabric.nodes_per_pod=2"},
               Texts{"fabric.topology=fat-tree", "fabric.routing=ecmp", "fabric.queue_pairs=16"});
  const ClusterSpec cluster = in_sites(12, sites, wiring);
  const double others = (sites - 1.0) / sites;  // Seconds for 10 GB.
  using enum CollectiveOp;
  for (const char* algorithm : {"ring", "tree", "nvls-tree"})
    CHECK(one_call(cluster, all_reduce, gigabytes(10), algorithm).time.si == Approx(2 * others));
  CHECK(one_call(cluster, all_gather, gigabytes(10)).time.si == Approx(others));
  CHECK(one_call(cluster, broadcast, gigabytes(10)).time.si == Approx(1));
  CHECK(one_call(cluster, all_to_all, gigabytes(10)).time.si == Approx(96.0 / sites * others));
  CHECK(one_call(cluster, all_reduce, gigabytes(10)).limit == "site");
}

TEST_CASE("A small all-reduce takes a round trip for each further site", "[sites][oracle]") {
  const int sites = GENERATE(2, 4);
  const ClusterSpec cluster = in_sites(8, sites, {"fabric.sites.round_trip=10 ms"});
  CHECK(one_call(cluster, CollectiveOp::all_reduce, {8}).time.si == Approx(0.01 * (sites - 1)).epsilon(1e-3));
  CHECK(one_call(cluster, CollectiveOp::send_recv, {8}).time.si == Approx(0.005).epsilon(1e-3));
}

TEST_CASE("Each connection between sites moves its window in a round trip", "[sites][oracle]") {
  const ClusterSpec cluster =
      in_sites(4, 2, {"fabric.sites.round_trip=100 ms", "fabric.window=1 MB", "fabric.channels=2"});
  const CollectivePoint point = one_call(cluster, CollectiveOp::all_reduce, gigabytes(32));
  CHECK(point.time.si == Approx(32e9 / (16 * 2e6) * 0.1 + 0.1));  // 16 NICs in each site.
  CHECK(point.limit == "window");
}

TEST_CASE("The bisection of two sites is their link, and each is wired by itself", "[sites]") {
  CHECK(bisection_bandwidth(in_sites(128, 2), 1).si == Approx(10e9));
  CHECK(bisection_bandwidth(in_sites(8, 4, {"fabric.nodes_per_leaf=1", "fabric.nodes_per_pod=1"}), 1).si ==
        Approx(20e9));
  CHECK(inventory_of(in_sites(128, 2)).optics == 2 * inventory_of(testing::h100_cluster(64)).optics);
}

TEST_CASE("A step across sites folds as it runs under --exact", "[sites]") {
  const Texts sets = GENERATE(Texts{}, Texts{"job.parallelism.order=tp-cp-pp-dp"},
                              Texts{"job.parallelism.pipeline=1", "job.parallelism.zero=3"},
                              Texts{"cluster.fabric.sites.count=4"});
  const auto time = [&](const Texts& flags) -> double {
    return on_two_halls("run", sets, flags).json()["step"]["time_s"];
  };
  INFO(joined_by(sets, " "));
  CHECK(time({}) == Approx(time({"--exact"})).epsilon(0.005));
}

TEST_CASE("Distance costs time, and the result says that no published run checks it", "[sites]") {
  const auto time = [](const std::string& set) -> double {
    return on_two_halls("run", {set}).json()["step"]["time_s"];
  };
  CHECK(time("cluster.fabric.sites=null") < time("cluster.fabric.sites.distance=1 km"));
  CHECK(time("cluster.fabric.sites.distance=1 km") < time("cluster.fabric.sites.distance=1000 km"));
  const nlohmann::json result = on_two_halls("run").json();
  CHECK_THAT(result["warnings"].dump(), Contains("not validated") && Contains("several sites"));
  CHECK_THAT(result["assumptions"].dump(), Contains("the fabric is ideal"));
  CHECK_THAT(result["cost"]["unpriced"].dump(), Contains("links between sites"));
  const nlohmann::json priced = on_two_halls("run", {"cluster.fabric.sites.link_month=73000"}).json();
  CHECK(priced["cost"]["breakdown"]["circuits"].get<double>() ==
        Approx(2 * 100 * priced["run"]["wall_time_s"].get<double>() / 3600));
}

TEST_CASE("optimize chooses the dimension that crosses between sites", "[sites]") {
  const auto order = [](const Texts& sets) -> std::string {
    const Texts keep{"--keep",
                     "tensor,pipeline,context,zero,micro_batch,recompute,virtual_stages,shard_group"};
    return on_two_halls("optimize", sets, keep).json()["best"]["scenario"]["job"]["parallelism"]["order"];
  };
  // Gradients weigh the same at any batch, and activations grow with it.
  CHECK(order({"job.global_batch=16", "job.parallelism.order=tp-cp-pp-dp"}) == "tp-cp-dp-pp");
  CHECK(order({"job.global_batch=2048"}) == "tp-cp-pp-dp");
}

TEST_CASE("audit holds the headroom and the window to the distance", "[sites]") {
  const auto rule = [](const std::string& id, const Texts& sets) {
    const nlohmann::json rules = on_two_halls("audit", sets).json()["rules"];
    return *std::ranges::find_if(rules, [&](const nlohmann::json& one) { return one["id"] == id; });
  };
  CHECK(rule("headroom", {})["status"] == "unknown");
  CHECK(rule("headroom", {"cluster.fabric.switch=tomahawk-5"})["status"] == "fail");
  CHECK(rule("headroom", {"cluster.fabric.switch=jericho2c-plus"})["status"] == "pass");
  CHECK(rule("window", {})["status"] == "pass");
  Texts far{"cluster.fabric.sites.distance=1000 km", "cluster.fabric.sites.bandwidth=3.2 Tb/s"};
  const nlohmann::json narrow = rule("window", far);
  REQUIRE(narrow["status"] == "fail");
  append(far, narrow["remedy"]["set"].get<Texts>());
  CHECK(rule("window", far)["status"] == "pass");
  CHECK_THAT(on_two_halls("run", {"cluster.fabric.congestion_control=pfc"}).json()["warnings"].dump(),
             Contains("drops packets"));
}

TEST_CASE("No algorithm moves more than its window between sites of one node each", "[sites][oracle]") {
  const std::string algorithm = GENERATE("ring", "tree", "nvls-tree");
  const ClusterSpec cluster = in_sites(
      2, 2, {"fabric.sites.bandwidth=100 Tb/s", "fabric.sites.round_trip=10 ms", "fabric.window=1 MiB"});
  // Each of eight NICs carries 1 GiB, with two channels of 1 MiB in flight.
  const Seconds time = one_call(cluster, CollectiveOp::all_reduce, gibibytes(8), algorithm).time;
  CHECK(time.si >= 512 * 10e-3);
  CHECK(time.si == Approx(512 * 10e-3).epsilon(0.08));
}

TEST_CASE("A window that is given limits connections inside a site too", "[sites]") {
  const auto point = [](const std::string& window) {
    return time_collective(testing::h100_cluster(2, {"fabric.window=" + window}), {},
                           CollectiveOp::all_gather, 16, {gibibytes(1)})
        .front();
  };
  CHECK(point("4 KiB").limit == "window");
  CHECK(point("4 KiB").time / point("8 KiB").time == Approx(2).epsilon(0.01));
  CHECK(point("4 MiB").limit != "window");
}

TEST_CASE("Uneven sites are built of their own nodes' parts", "[sites][oracle]") {
  CHECK(inventory_of(in_sites(7, 3)).nics == 7 * 8);
  CHECK(inventory_of(in_sites(7, 3)).optics ==
        inventory_of(testing::h100_cluster(3)).optics + 2 * inventory_of(testing::h100_cluster(2)).optics);
}

TEST_CASE("A stall is laid to the sites only where they cause it", "[sites]") {
  const auto blames_sites = [](const Texts& sets) {
    return on_two_halls("run", sets).json()["bottleneck"].dump().find("between the sites") !=
           std::string::npos;
  };
  const std::string fsdp = R"(job.parallelism={"tensor": 1, "pipeline": 1, "zero": 3})";
  CHECK(blames_sites({fsdp}));
  CHECK_FALSE(
      blames_sites({fsdp, "cluster.fabric.sites.bandwidth=100 Tb/s", "cluster.node.nics.bandwidth=10 Gb/s"}));
  CHECK(blames_sites({R"(job.model={"experts": 64, "top_k": 8})",
                      R"(job.parallelism={"tensor": 1, "pipeline": 1, "expert": 64})"}));
}

TEST_CASE("advise says how the answer hangs on the link between sites", "[sites]") {
  const nlohmann::json inputs = on_two_halls("advise", {}).json()["sensitivities"];
  for (const auto& [path, worse] :
       {std::pair("cluster.fabric.sites.bandwidth", "lower"), {"cluster.fabric.sites.distance", "higher"}}) {
    const auto input = std::ranges::find_if(inputs, [&](const auto& one) { return one["path"] == path; });
    REQUIRE(input != inputs.end());
    CHECK((*input)[worse]["saves_s"] < 0);
  }
}

TEST_CASE("Sites and congestion that cannot be simulated are refused", "[sites]") {
  const auto [set, message] = GENERATE(table<std::string, std::string>({
      {"cluster.fabric.sites.round_trip=1 ms", "give only one"},
      {"cluster.fabric.sites.distance=null", "sites.distance: is missing"},
      {"cluster.fabric.sites.distance=40", "unit"},
      {"cluster.fabric.sites.count=9", "use fewer sites"},
      {"cluster.fabric.placement=scattered", "not modelled with sites"},
      {R"(cluster.fabric={"kind": "infiniband", "congestion_control": "pfc"})", "applies to RoCE"},
      {R"(cluster.fabric.ecn={"min": "1 MB"})", "swap them"},
      {R"(cluster.fabric.switch={"preset": "tomahawk-5", "headroom": "10 GB"})", "whole buffer"},
      {R"(cluster.fabric.faults=[{"link": "site", "at": 1, "capacity": 0}])", "cuts site 1 off"},
      {"cluster.fabric.switch=tomahawk5x", "tomahawk-5"},
  }));
  const testing::Finished run = on_two_halls("run", {set});
  CHECK(run.exit_code == 2);
  CHECK_THAT(run.err, Contains(message));
}

}  // namespace
}  // namespace clustersim
