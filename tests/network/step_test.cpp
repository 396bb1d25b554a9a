#include <string>
#include <vector>

#include <catch2/catch.hpp>
#include <fmt/format.h>

#include "tests/support/cli.hpp"

namespace clustersim {
namespace {

using Sets = std::vector<std::string>;

/// A small job whose traffic is exposed.
nlohmann::json step_of(const Sets& sets, const std::vector<std::string>& flags = {}) {
  return testing::run_json(R"({
    "cluster": {"nodes": 8, "node": {"preset": "dgx-h100", "nics": {"bandwidth": "25 Gb/s"}},
                "fabric": {"nodes_per_leaf": 4}},
    "job": {"model": {"preset": "llama3-8b", "layers": 4}, "sequence_length": 2048, "global_batch": 64,
            "parallelism": {"zero": 3}}})",
                           sets, flags)["step"];
}

double time_of(const Sets& sets, const std::vector<std::string>& flags = {}) {
  return step_of(sets, flags)["time_s"];
}

std::string fault(const std::string& link, int at, double capacity) {
  return fmt::format(R"(cluster.fabric.faults=[{{"link": "{}", "at": {}, "index": 1, "capacity": {}}}])",
                     link, at, capacity);
}

TEST_CASE("Oversubscription slows a step only where its nodes are scattered", "[network]") {
  const std::string thin = "cluster.fabric.oversubscription=4";
  const std::string alternating = "cluster.fabric.node_list=[0,4,1,5,2,6,3,7]";
  const double packed = time_of({});
  CHECK(time_of({thin}) == Approx(packed));
  CHECK(time_of({alternating}) == Approx(packed));
  CHECK(time_of({thin, alternating}) == Approx(time_of({"cluster.node.nics.bandwidth=6.25 Gb/s"})));
  CHECK(time_of({thin, alternating}) > 2 * packed);
}

TEST_CASE("One slow NIC slows an FSDP step as if all were slow", "[network]") {
  CHECK(time_of({fault("nic", 5, 0.5)}) == Approx(time_of({"cluster.node.nics.bandwidth=12.5 Gb/s"})));
}

TEST_CASE("The order of the dimensions decides whether tensor traffic leaves NVLink", "[network]") {
  const auto exposed = [](const std::string& order) -> double {
    return step_of(
        {"job.parallelism.tensor=8", "job.parallelism.order=" + order})["breakdown_s"]["tensor_comm"];
  };
  CHECK(exposed("dp-tp-cp-pp") > 20 * exposed("tp-cp-dp-pp"));
}

TEST_CASE("A folded step matches --exact on an uneven fabric", "[network]") {
  Sets sets = GENERATE(Sets{"cluster.fabric.routing=ecmp"},
                       Sets{"cluster.fabric.placement=scattered", "cluster.fabric.oversubscription=4"},
                       Sets{fault("nic", 5, 0.2)}, Sets{fault("nic", 2, 0)}, Sets{fault("nvlink", 3, 0.05)});
  sets.emplace_back(GENERATE(R"(job.parallelism={"tensor": 4, "zero": 3})",
                             R"(job.parallelism={"tensor": 8, "pipeline": 2, "zero": 1})"));
  INFO(fmt::format("{}", fmt::join(sets, " ")));
  CHECK(time_of(sets) == Approx(time_of(sets, {"--exact"})).epsilon(0.005));
}

TEST_CASE("Pipelines that meet different collisions drift apart, as under --exact", "[network]") {
  const Sets sets{
      "cluster.nodes=16", "job.global_batch=128", R"(job.parallelism={"pipeline": 4, "zero": 1})",
      GENERATE(R"(cluster.fabric={"routing": "ecmp", "topology": "fat-tree", "oversubscription": 4})",
               R"(cluster.fabric={"placement": "scattered", "oversubscription": 4})")};
  INFO(sets.back());
  CHECK(time_of(sets) == Approx(time_of(sets, {"--exact"})).epsilon(0.005));
}

TEST_CASE("Expert groups that straddle leaves drift apart too", "[network]") {
  const Sets sets{"cluster.nodes=16", R"(job.model={"experts": 8, "top_k": 2})",
                  R"(job.parallelism={"tensor": 8, "expert": 4, "zero": 1})",
                  R"(cluster.fabric={"nodes_per_leaf": 3, "oversubscription": 4})"};
  CHECK(time_of(sets) == Approx(time_of(sets, {"--exact"})).epsilon(0.005));
}

TEST_CASE("Pipelines that are too many to drift say what lock step may have added", "[network]") {
  const nlohmann::json result = testing::run_json(R"({
    "cluster": {"nodes": 1024, "node": "dgx-h100", "fabric": {"routing": "ecmp"}},
    "job": {"model": "llama3-70b", "sequence_length": 8192, "global_batch": 4096,
            "parallelism": {"tensor": 4, "pipeline": 8, "virtual_stages": 10, "zero": 1}}})");
  CHECK_THAT(result["warnings"].dump(), Catch::Contains("lock step"));
}

TEST_CASE("An excerpt of a large job gives the step and the counters of the whole", "[network]") {
  // Pods of two nodes, so that a few hundred GPUs are many pods.
  const Sets sets{"cluster.nodes=52",
                  "cluster.node.gpus=4",
                  "cluster.node.nics.count=2",
                  "job.global_batch=208",
                  R"(cluster.fabric={"nodes_per_leaf": 1, "nodes_per_pod": 2})",
                  GENERATE(R"(job.parallelism={"zero": 3})", R"(job.parallelism={"zero": 0})",
                           R"(job.parallelism={"zero": 3, "shard_group": 8})",
                           R"(job.parallelism={"tensor": 4, "pipeline": 2, "zero": 1})",
                           R"(job.parallelism={"tensor": 2, "pipeline": 2, "order": "tp-cp-pp-dp"})")};
  INFO(sets.back());
  const nlohmann::json excerpt = step_of(sets);
  const nlohmann::json whole = step_of(sets, {"--no-fold"});
  CHECK(excerpt["time_s"].get<double>() == Approx(whole["time_s"].get<double>()).epsilon(0.001));
  CHECK(excerpt["fabric"]["optics"] == whole["fabric"]["optics"]);
  for (const char* kind : {"nvlink", "nic", "core"}) {
    for (const char* counter : {"carried_bytes", "mean_utilization"}) {
      CHECK(excerpt["fabric"]["links"][kind][counter].get<double>() ==
            Approx(whole["fabric"]["links"][kind][counter].get<double>()).epsilon(0.02));
    }
  }
}

}  // namespace
}  // namespace clustersim
