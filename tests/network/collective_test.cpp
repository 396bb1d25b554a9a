#include <algorithm>
#include <cmath>
#include <utility>

#include <catch2/catch.hpp>

#include "models/network/algorithms.hpp"
#include "models/units/errors.hpp"
#include "sim/engine/random_stream.hpp"
#include "sim/study/calibrate/rows.hpp"
#include "tests/network/support.hpp"
#include "tests/support/cli.hpp"

namespace clustersim {
namespace {

using testing::cli;
using testing::h100_cluster;
using testing::ideal_links;
using enum CollectiveOp;

CollectivePoint point(const ClusterSpec& cluster, CollectiveOp op, Bytes size,
                      const NetworkConstants& constants = {}) {
  return time_collective(cluster, constants, op, cluster.gpus(), {size}).front();
}

/// Of one gigabyte on ideal links.
double ideal_ms(const ClusterSpec& cluster, CollectiveOp op) {
  return point(cluster, op, gigabytes(1), ideal_links()).time / milliseconds(1);
}

ClusterSpec lone_gpus(int nodes, std::vector<std::string> fields = {}) {
  fields.insert(fields.begin(), {"node.gpus=1", "node.nics.count=1"});
  return h100_cluster(nodes, fields);
}

TEST_CASE("Ideal collectives take their bytes over their links", "[network]") {
  CHECK(ideal_ms(h100_cluster(1, {"nvlink.nvls=false"}), all_reduce) == Approx(2 * 7 / 8.0 / 0.45));
  CHECK(ideal_ms(h100_cluster(1), all_reduce) == Approx(9 / 8.0 / 0.45));
  CHECK(ideal_ms(h100_cluster(1), all_to_all) == Approx(7 / 8.0 / 0.45));
  CHECK(ideal_ms(lone_gpus(2), send_recv) == Approx(20));
  CHECK(ideal_ms(lone_gpus(5), broadcast) == Approx(20));
  CHECK(ideal_ms(lone_gpus(2, {"node.nics.bandwidth=100 Gb/s"}), all_reduce) == Approx(80));
  CHECK(ideal_ms(lone_gpus(24), all_reduce) == Approx(2 * 23 / 24.0 * 20));
  CHECK(ideal_ms(h100_cluster(4), all_gather) == Approx(31 / 32.0 / 0.4));
  CHECK(ideal_ms(h100_cluster(4), all_to_all) == Approx(24 / 32.0 * 20));
  CHECK(ideal_ms(lone_gpus(1), all_reduce) == 0);
  const ClusterSpec slow_pair = lone_gpus(2, {"node.nics.bandwidth=100 Gb/s"});
  CHECK(point(slow_pair, reduce_scatter, {12'935'233'536}, ideal_links()).time.si == Approx(0.517409));
}

TEST_CASE("A ring all-reduce takes 2(n - 1) hops of one nth of the message", "[network]") {
  const int ranks = GENERATE(2, 3, 7, 24);
  NetworkConstants constants = ideal_links();
  constants.roce_hop_us = 5;
  const Topology topology(lone_gpus(ranks), constants, {});
  const Bytes size = gigabytes(1);
  const Seconds wire = size / ranks / gigabytes_per_second(50);
  const auto algorithms = algorithms_for(all_reduce, size, {.ranks = ranks, .islands = ranks}, 1, topology);
  const auto ring = std::ranges::find_if(algorithms, [](const Algorithm& algorithm) {
    return algorithm.name == "ring" && algorithm.protocol == WireProtocol::simple;
  });
  REQUIRE(ring != algorithms.end());
  // NCCL's table puts the simple protocol's hop at 14/5 of LL's.
  CHECK(ring->latency.si == Approx(2 * (ranks - 1) * 14e-6));
  CHECK(ring->volume.si == Approx(2 * (ranks - 1) * size.si / ranks));
  CHECK(ideal_ms(lone_gpus(ranks), all_reduce) == Approx(2 * (ranks - 1) * (wire / milliseconds(1))));
}

TEST_CASE("A group that straddles nodes unevenly has only the NICs of its smaller part", "[network]") {
  const auto points = time_collective(h100_cluster(2), ideal_links(), all_gather, 10, {gigabytes(1)});
  CHECK(points.front().time.si == Approx(0.9 / 100));
  CHECK(points.front().limit == "nic");
}

TEST_CASE("Each kind of link can be the limit", "[network]") {
  const double share = 15 / 16.0;
  CHECK(ideal_ms(h100_cluster(2, {"node.nics.count=4"}), all_gather) == Approx(share / 0.2));
  CHECK(ideal_ms(h100_cluster(2, {"node.nics.count=32", "node.nics.bandwidth=100 Gb/s"}), all_gather) ==
        Approx(share / 0.4));
  CHECK(ideal_ms(h100_cluster(2, {"node.host.pcie_bandwidth=16 GB/s"}), all_gather) ==
        Approx(share / (8 * 0.016 * 0.8)));
  CHECK(ideal_ms(h100_cluster(2, {"nvlink.domain=16"}), all_gather) == Approx(share / 0.45));
  CHECK(ideal_ms(h100_cluster(2, {"node.nics.count=0", "node.frontend_bandwidth=80 Gb/s"}), all_gather) ==
        Approx(share / 0.01));
  const std::string no_nvlink = "node.gpu.nvlink.bandwidth=0 GB/s";
  CHECK(ideal_ms(h100_cluster(1, {no_nvlink, "numa.sockets=1"}), all_gather) ==
        Approx(7 / 8.0 / (0.064 * 0.8)));
  CHECK(ideal_ms(h100_cluster(1, {no_nvlink, "numa.bandwidth=10 GB/s"}), all_gather) ==
        Approx(7 / 8.0 / 0.01));
  CHECK(ideal_ms(h100_cluster(1, {"nvlink.domain=2", "numa.sockets=1"}), all_gather) ==
        Approx(7 / 8.0 / (0.064 * 0.8)));
  // Two GPUs of a mesh share one of its seven links.
  CHECK(ideal_ms(h100_cluster(1, {"node.gpu=mi300x", "node.gpus=2"}), all_reduce) == Approx(1 / 0.064));
}

TEST_CASE("Oversubscription slows what crosses it", "[network]") {
  const auto fabric = [](const std::string& places) {
    return h100_cluster(
        8, {"fabric.nodes_per_leaf=4", "fabric.oversubscription=4", "fabric.node_list=" + places});
  };
  const double non_blocking = ideal_ms(h100_cluster(8), all_gather);
  CHECK(ideal_ms(fabric("[0,1,2,3,4,5,6,7]"), all_gather) == Approx(non_blocking));
  CHECK(ideal_ms(fabric("[0,4,1,5,2,6,3,7]"), all_gather) == Approx(4 * non_blocking));
  // Four NICs send half of their bytes through one uplink.
  CHECK(ideal_ms(fabric("[0,1,2,3,4,5,6,7]"), all_to_all) == Approx(4 * 0.5 * 20));
}

TEST_CASE("A slow NIC sets a ring's pace, and a dead one is left out", "[network]") {
  const auto with_nic = [](double capacity) {
    return h100_cluster(
        4,
        {fmt::format(R"(fabric.faults=[{{"link": "nic", "at": 2, "index": 5, "capacity": {}}}])", capacity)});
  };
  const double healthy = ideal_ms(with_nic(1), all_gather);
  CHECK(ideal_ms(with_nic(0.25), all_gather) == Approx(4 * healthy));
  CHECK(ideal_ms(with_nic(0), all_gather) == Approx(healthy * 8 / 7));
  CHECK(ideal_ms(with_nic(0), all_to_all) == Approx(2 * ideal_ms(with_nic(1), all_to_all)));
}

TEST_CASE("The algorithm follows size and scale", "[network]") {
  const auto choice = [](const ClusterSpec& cluster, CollectiveOp op, Bytes size) {
    const CollectivePoint chosen = point(cluster, op, size);
    return chosen.algorithm + " " + chosen.protocol;
  };
  CHECK(choice(h100_cluster(1), all_reduce, kibibytes(64)) == "ring ll");
  CHECK(choice(h100_cluster(1), all_reduce, gibibytes(1)) == "nvls simple");
  CHECK(choice(h100_cluster(1), all_gather, gibibytes(1)) == "ring simple");
  CHECK(choice(h100_cluster(2), all_reduce, gibibytes(8)) == "nvls-tree simple");
  CHECK(choice(h100_cluster(64), all_reduce, kibibytes(1)) == "tree ll");
  CHECK(choice(lone_gpus(256), all_gather, mebibytes(1)) == "pat simple");
  const ClusterSpec sharp = lone_gpus(64, {"fabric.kind=infiniband", "fabric.sharp=true"});
  CHECK(choice(sharp, all_reduce, gibibytes(1)) == "sharp simple");
  CHECK(ideal_ms(sharp, all_reduce) == Approx(20));
}

TEST_CASE("More bandwidth or fewer bytes never make a collective slower", "[network]") {
  RandomStream random(7, "collectives");
  const auto pick = [&](std::initializer_list<int> choices) {
    return choices.begin()[random.below(choices.size())];
  };
  const ClusterSpec reference = h100_cluster(1);
  for (int trial = 0; trial < 300; ++trial) {
    ClusterSpec cluster = reference;
    cluster.nodes = 1 + static_cast<int>(random.below(12));
    cluster.node.gpus = pick({1, 4, 8});
    cluster.node.nics = {pick({1, 3, 8}), gigabits_per_second(pick({25, 100, 400}))};
    cluster.nvlink.domain = cluster.node.gpus * pick({1, 1, 3});
    cluster.fabric = {.kind = static_cast<FabricKind>(random.below(4)),
                      .topology = static_cast<FabricTopology>(random.below(2)),
                      .nodes_per_leaf = pick({2, 4}),
                      .oversubscription = static_cast<double>(pick({1, 2, 4})),
                      .routing = static_cast<Routing>(random.below(2)),
                      .placement = static_cast<NodePlacement>(random.below(2))};
    const auto op = static_cast<CollectiveOp>(random.below(6));
    const Bytes size{std::exp2(34 * random.uniform())};
    const double more = 1 + random.uniform();
    const Seconds before = point(cluster, op, size).time * (1 + 1e-12);
    INFO("trial " << trial);
    CHECK(point(cluster, op, size / more).time <= before);
    for (Bandwidth* link : {&cluster.node.nics.bandwidth, &cluster.node.gpu.nvlink.bandwidth,
                            &cluster.node.host.pcie_bandwidth, &cluster.numa.bandwidth}) {
      const Bandwidth usual = std::exchange(*link, *link * more);
      CHECK(point(cluster, op, size).time <= before);
      *link = usual;
    }
    if (cluster.fabric->routing == Routing::ecmp) continue;  // More uplinks are a new draw of the hash.
    cluster.fabric->oversubscription = std::max(1.0, cluster.fabric->oversubscription / more);
    CHECK(point(cluster, op, size).time <= before);
  }
}

TEST_CASE("Published nccl-tests results are met within a tenth", "[network]") {
  // The first four are from github.com/xxrjun/nccl-tests-cluster (455de4f), the next is from
  // github.com/aws-samples/awsome-distributed-training (7217859), and the last from
  // github.com/GoogleCloudPlatform/cluster-toolkit (1047080).
  using Text = std::string;
  const auto [gpu, gpus, per_node, kind, nics, gbps, op, bytes, bus_gbs] =
      GENERATE(table<Text, Text, Text, Text, Text, Text, Text, Text, double>({
          {"h100-sxm", "8", "8", "none", "0", "0", "all_reduce", "1073741824", 470},
          {"h100-sxm", "8", "8", "none", "0", "0", "all_gather", "268435456", 326},
          {"h100-sxm", "40", "4", "infiniband", "4", "400", "all_gather", "4294967296", 195},
          {"h100-sxm", "80", "8", "infiniband", "8", "400", "all_to_all", "1073741824", 50},
          {"a100-80gb", "16", "8", "efa", "4", "100", "all_reduce", "2147483648", 78},
          {"h100-sxm", "16", "8", "ethernet", "8", "200", "all_gather", "1073741824", 182},
      }));
  const CollectiveMeasurement row = collective_measurement({{"gpu", gpu},
                                                            {"gpus", gpus},
                                                            {"gpus_per_node", per_node},
                                                            {"network_kind", kind},
                                                            {"nics_per_node", nics},
                                                            {"nic_gbps", gbps},
                                                            {"collective", op},
                                                            {"bytes", bytes},
                                                            {"time_us", "1"}});
  CHECK(point(row.cluster, row.op, row.size).bus_bandwidth.si == Approx(bus_gbs * 1e9).epsilon(0.1));
  CHECK_THROWS_AS(collective_measurement({{"gpu", gpu}, {"gpus", "many"}}), InputError);
}

TEST_CASE("`collective` prints nccl-tests' columns and refuses bad flags", "[network]") {
  const std::string scenario = R"({"version": 1, "cluster": {"nodes": 4, "node": "dgx-h100"}})";
  const auto result =
      cli({"collective", "-", "--op", "all_reduce", "--bytes", "0B,1GiB", "--gpus", "12", "--format", "json"},
          scenario)
          .json();
  const auto& large = result["points"][1];
  CHECK(large["bytes"] == 1 << 30);
  CHECK(large["bus_bandwidth_bytes_per_s"].get<double>() ==
        Approx((1 << 30) / large["time_s"].get<double>() * 2 * 11 / 12));
  CHECK(result["points"][0]["limit"] == "latency");
  CHECK(result["fabric"]["bisection_bytes_per_s"] == 800e9);
  CHECK_THAT(cli({"collective", "-"}, scenario).out, Catch::Contains("busbw (GB/s)"));

  const auto [flag, value] = GENERATE(table<std::string, std::string>({{"--op", "gather"},
                                                                       {"--bytes", "1024"},
                                                                       {"--bytes", "1MB,"},
                                                                       {"--bytes", "9000PB"},
                                                                       {"--gpus", "33"}}));
  const auto refused = cli({"collective", "-", flag, value}, scenario);
  CHECK(refused.exit_code == 2);
  CHECK_THAT(refused.err, Catch::Contains(flag));
}

TEST_CASE("Switches gather and scatter as NCCL allows", "[network][oracle]") {
  const CollectiveOp op = GENERATE(CollectiveOp::all_gather, CollectiveOp::reduce_scatter);
  const auto seconds = [&](const ClusterSpec& cluster, const std::string& algorithm) {
    return time_collective(cluster, testing::ideal_links(), op, cluster.gpus(), {gigabytes(1)}, 1,
                           algorithm)[0]
        .time.si;
  };
  // A GPU's own part goes through the switch too, which a ring spares it.
  const ClusterSpec node = testing::h100_cluster(1);
  CHECK(seconds(node, "nvls") == Approx(1 / 450.0));
  CHECK(seconds(node, "") == Approx(7 / 8.0 / 450));
  const std::vector<std::string> sharp{"fabric.kind=infiniband", "fabric.sharp=true"};
  CHECK(seconds(testing::h100_cluster(4, sharp), "NVLS") == Approx(1 / 400.0));
  CHECK(seconds(testing::h100_cluster(4, sharp), "CollNetDirect") == Approx(1 / 400.0 / 0.9));
  CHECK_THROWS_WITH(seconds(testing::h100_cluster(4), "nvls"), Catch::Contains("cluster.fabric.sharp"));
  CHECK_THROWS_WITH(seconds(testing::h100_cluster(4, {sharp[0], sharp[1], "node.nics.count=4"}), "sharp"),
                    Catch::Contains("a NIC for each GPU"));
}

// MGHPCC's B200 and xxrjun's H100 both take about 800 us for 64 MiB, and little more for 256 MiB.
TEST_CASE("A ring shift inside a node gets more channels only as its messages grow", "[network]") {
  const auto points = time_collective(testing::h100_cluster(1), {}, CollectiveOp::send_recv, 8,
                                      {mebibytes(64), mebibytes(256)});
  CHECK(points[0].time / microseconds(1) == Approx(820).epsilon(0.15));
  CHECK(points[1].time / microseconds(1) == Approx(896).epsilon(0.15));
}

TEST_CASE("SHARP spares a large all-gather the latency of its ring", "[network]") {
  const auto point = [](const std::string& sharp) {
    const ClusterSpec cluster =
        testing::h100_cluster(64, {"fabric.kind=infiniband", "fabric.sharp=" + sharp});
    return time_collective(cluster, {}, CollectiveOp::all_gather, 512, {mebibytes(64)}).front();
  };
  CHECK_THAT(point("true").algorithm, Catch::Contains("sharp"));
  CHECK(point("true").time < point("false").time / 2);
}

TEST_CASE("collective --algorithm forces one, or says why it cannot", "[network]") {
  const auto forced = [](const std::string& algorithm, const std::string& op, const std::string& gpus) {
    return testing::cli({"collective", "scenarios/balanced.json", "--algorithm", algorithm, "--op", op,
                         "--gpus", gpus, "--format", "json"});
  };
  const nlohmann::json free =
      testing::cli({"collective", "scenarios/balanced.json", "--gpus", "32", "--format", "json"}).json();
  for (const auto& [given, used] : {std::pair("Ring", "ring"), {"tree", "tree"}, {"NVLSTree", "nvls-tree"}}) {
    const nlohmann::json points = forced(given, "all_reduce", "32").json()["points"];
    for (std::size_t index = 0; index < points.size(); ++index) {
      CHECK(points[index]["algorithm"] == used);
      CHECK(points[index]["time_s"] >= free["points"][index]["time_s"]);
    }
  }
  CHECK(forced("tree", "all_reduce", "8").exit_code == 0);
  CHECK_THAT(forced("tree", "all_gather", "32").err, Catch::Contains("can use ring"));
  CHECK_THAT(forced("ring", "all_to_all", "32").err, Catch::Contains("no algorithm"));
  CHECK_THAT(forced("rign", "all_reduce", "32").err,
             Catch::Contains("--algorithm") && Catch::Contains("ring"));
}

}  // namespace
}  // namespace clustersim
