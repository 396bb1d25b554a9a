#include <string>
#include <vector>

#include <catch2/catch.hpp>
#include <fmt/format.h>

#include "sim/engine/random_stream.hpp"
#include "tests/support/cli.hpp"

namespace clustersim {
namespace {

using Sets = std::vector<std::string>;

/// A small job whose traffic is exposed.
nlohmann::json run_of(const Sets& sets, const std::vector<std::string>& flags = {}) {
  return testing::run_json(R"({
    "cluster": {"nodes": 8, "node": {"preset": "dgx-h100", "nics": {"bandwidth": "25 Gb/s"}},
                "fabric": {"nodes_per_leaf": 4}},
    "job": {"model": {"preset": "llama3-8b", "layers": 4}, "sequence_length": 2048, "global_batch": 64,
            "parallelism": {"zero": 3}}})",
                           sets, flags);
}

nlohmann::json step_of(const Sets& sets, const std::vector<std::string>& flags = {}) {
  return run_of(sets, flags)["step"];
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

TEST_CASE("Replicas that are too many to simulate apart say what was done in its place", "[network]") {
  const auto notes = [](const Sets& sets, const char* kind) {
    return testing::run_json(R"({
      "cluster": {"nodes": 1024, "node": "dgx-h100", "fabric": {"routing": "ecmp"}},
      "job": {"model": "llama3-70b", "sequence_length": 8192, "global_batch": 4096,
              "parallelism": {"tensor": 4, "pipeline": 8, "virtual_stages": 10, "zero": 1}}})",
                             sets)[kind]
        .dump();
  };
  CHECK_THAT(notes({}, "assumptions"),
             Catch::Contains("of the 256 data-parallel replicas are simulated separately"));
  CHECK_THAT(notes({"cluster.fabric.congestion_control=dcqcn"}, "warnings"), Catch::Contains("lock step"));
}

// --no-fold takes a minute, so `./dev bench folding` repeats it, and its figure stands here.
TEST_CASE("Llama 3 405B on a thin, hashed fabric is within 3% of its unfolded step", "[.][full-size]") {
  const testing::Finished run = testing::cli(
      {"run", "scenarios/llama3-405b.json", "--set", "cluster.node.nics.bandwidth=100 Gb/s", "--set",
       R"(cluster.fabric={"oversubscription": 4, "routing": "ecmp"})", "--format", "json"});
  CHECK(run.json()["step"]["time_s"].get<double>() == Approx(12.106).epsilon(0.03));
}

TEST_CASE("More bandwidth, or adaptive routing in place of ECMP, never slows a step", "[network][property]") {
  RandomStream random(GENERATE(range(0, 24)), "fabric");
  Sets sets{"job.model.layers=8", "cluster.fabric.routing=ecmp"};
  const auto draw = [&]<class Value>(const char* path, std::initializer_list<Value> values) {
    const Value value = values.begin()[random.below(values.size())];
    sets.push_back(fmt::format("{}={}", path, value));
    return value;
  };
  const int gpus = 8 * draw("cluster.nodes", {8, 16});
  draw("cluster.fabric.nodes_per_leaf", {2, 4});
  draw("cluster.fabric.oversubscription", {1, 4, 16});
  draw("cluster.fabric.topology", {"rail-optimized", "fat-tree"});
  draw("cluster.fabric.placement", {"packed", "packed", "scattered"});
  draw("job.global_batch", {gpus, 2 * gpus});
  draw("job.parallelism.tensor", {1, 2, 8});
  if (draw("job.parallelism.pipeline", {1, 2, 4, 4}) > 1) {
    sets.emplace_back("job.parallelism.zero=1");
    draw("job.parallelism.virtual_stages", {1, 2});
  }
  if (random.below(3) == 0)
    sets.insert(sets.end(), {R"(job.model={"experts": 8, "top_k": 2})", "job.parallelism.expert=4"});
  const int gbps = 25 << random.below(5);
  INFO(fmt::format("{} at {} Gb/s", fmt::join(sets, " "), gbps));
  const auto time = [&](const char* routing, double faster) {
    Sets all = sets;
    all.push_back(fmt::format("cluster.fabric.routing={}", routing));
    all.push_back(fmt::format("cluster.node.nics.bandwidth={} Gb/s", gbps * faster));
    return time_of(all);
  };
  const double hashed = time("ecmp", 1);
  const double spread = time("adaptive", 1);
  CHECK(spread <= hashed * 1.005);
  CHECK(time("ecmp", 1.5) <= hashed * 1.005);
  CHECK(time("adaptive", 1.5) <= spread * 1.005);
}

TEST_CASE("ECMP is not credited with staggering a pipeline's sends", "[network]") {
  const auto run = [](const std::string& routing) {
    return testing::run_json(R"({
      "cluster": {"nodes": 64, "node": "dgx-h100",
                  "fabric": {"nodes_per_leaf": 8, "oversubscription": 16, "topology": "fat-tree"}},
      "job": {"model": {"layers": 32, "hidden": 4096, "heads": 32, "vocab": 32000}, "sequence_length": 4096,
              "global_batch": 512, "parallelism": {"pipeline": 4, "virtual_stages": 2}}})",
                             {"cluster.fabric.routing=" + routing});
  };
  const nlohmann::json hashed = run("ecmp");
  CHECK(hashed["step"]["time_s"] == run("adaptive")["step"]["time_s"]);
  CHECK_THAT(hashed["assumptions"].dump(), Catch::Contains("stagger"));
}

TEST_CASE("Expert pipelines on thin uplinks fold as they run under --exact", "[network]") {
  const Sets sets{
      "cluster.nodes=16", "cluster.fabric.oversubscription=16", "job.global_batch=128",
      R"(job.model={"layers": 16, "experts": 16, "top_k": 2})",
      R"(job.parallelism={"tensor": 2, "pipeline": 4, "virtual_stages": 4, "expert": 4, "zero": 1})"};
  CHECK(time_of(sets) == Approx(time_of(sets, {"--exact"})).epsilon(0.005));
}

TEST_CASE("A NIC more never slows a step, and one that cannot help is named", "[network]") {
  const std::string rate = GENERATE("25 Gb/s", "400 Gb/s");
  const auto with = [&](int nics) -> Sets {
    return {"cluster.node.nics.bandwidth=" + rate, fmt::format("cluster.node.nics.count={}", nics)};
  };
  const double eight = time_of(with(8));
  for (const int nics : {9, 12, 15}) CHECK(time_of(with(nics)) <= eight * 1.005);
  const std::string warnings = run_of(with(9))["warnings"].dump();
  CHECK((warnings.find("only 8 of the 9 NICs") != warnings.npos) == (time_of(with(9)) > eight * 0.99));
}

TEST_CASE("NVLink that is slower than PCIe gets a warning", "[network]") {
  CHECK_THAT(run_of({"cluster.node.gpu.nvlink.bandwidth=25 GB/s"})["warnings"].dump(),
             Catch::Contains("NCCL always prefers NVLink"));
  CHECK_THAT(run_of({})["warnings"].dump(), !Catch::Contains("NVLink"));
}

TEST_CASE("Under congestion control a folded step matches --exact", "[network]") {
  const Sets sets{
      R"(cluster.fabric={"oversubscription": 4, "switch": {"buffer": "4 MB", "headroom": "1 MB"}})",
      R"(job.parallelism={"tensor": 8, "pipeline": 2, "zero": 1})",
      GENERATE("cluster.fabric.congestion_control=pfc", "cluster.fabric.congestion_control=dcqcn")};
  const nlohmann::json folded = step_of(sets);
  const nlohmann::json exact = step_of(sets, {"--exact"});
  CHECK(folded["time_s"].get<double>() == Approx(exact["time_s"].get<double>()).epsilon(0.005));
  CHECK(folded["fabric"]["congestion"]["peak_queue_bytes"] > 0);
  CHECK(folded["fabric"]["congestion"]["paused_s"].get<double>() ==
        Approx(exact["fabric"]["congestion"]["paused_s"].get<double>()).epsilon(0.1));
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
