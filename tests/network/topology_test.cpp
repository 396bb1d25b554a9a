#include <algorithm>

#include <catch2/catch.hpp>

#include "models/network/fabric_layout.hpp"
#include "models/network/planner.hpp"
#include "models/units/errors.hpp"
#include "tests/network/support.hpp"

namespace clustersim {
namespace {

using testing::h100_cluster;
using testing::ideal_links;
using testing::strided;

double total_load(const Topology& topology, const LinkLoads& loads, LinkKind kind, Direction direction) {
  double sum = 0;
  for (const LinkId link : loads.loaded()) {
    if (topology.kind_of(link) == kind && link % 2 == static_cast<LinkId>(direction)) sum += loads[link];
  }
  return sum;
}

TEST_CASE("Max-flow bisection equals the closed form", "[network]") {
  const std::string topology = GENERATE("rail-optimized", "fat-tree");
  const double leaf_ratio = GENERATE(1.0, 2.0, 3.0);
  const double core_ratio = GENERATE(0.0, 1.0, 7.0);  // Zero for two tiers.
  const ClusterSpec cluster =
      h100_cluster(64, {"fabric.topology=" + topology, "fabric.nodes_per_leaf=4",
                        fmt::format("fabric.oversubscription={}", leaf_ratio),
                        fmt::format("fabric.nodes_per_pod={}", core_ratio > 0 ? 16 : 64),
                        fmt::format("fabric.core_oversubscription={}", std::max(1.0, core_ratio))});
  CHECK(layout_of(cluster).tiers() == (core_ratio > 0 ? 3 : 2));
  CHECK(bisection_bandwidth(cluster, 1).si == Approx(32 * 8 * 50e9 / leaf_ratio / std::max(1.0, core_ratio)));
}

TEST_CASE("Bisection sees single leaves and faults", "[network]") {
  CHECK(bisection_bandwidth(h100_cluster(1), 1).si == 0);
  CHECK(bisection_bandwidth(h100_cluster(8, {"fabric.oversubscription=4"}), 1).si == Approx(4 * 400e9));
  const std::string routing = GENERATE("adaptive", "ecmp");
  const ClusterSpec cluster = h100_cluster(
      64,
      {"fabric.routing=" + routing, R"(fabric.faults=[{"link": "uplink", "at": 0, "index": 3, "capacity": 0},
                                                          {"link": "nic", "at": 1, "index": 5, "capacity": 0.5}])"});
  CHECK(bisection_bandwidth(cluster, 1).si == Approx(32 * 400e9 - 50e9 - 25e9));
}

TEST_CASE("Switches are counted as in a textbook fat tree", "[network]") {
  // With k-port switches, three tiers join k^3/4 hosts by k^2/2 + k^2/2 + k^2/4 switches.
  const FabricInventory three =
      inventory_of(h100_cluster(128, {"node.nics.count=1", "fabric.switch_ports=8"}));
  CHECK(three.tiers == 3);
  CHECK(three.leaf_switches == 32);
  CHECK(three.spine_switches == 32);
  CHECK(three.core_switches == 16);
  CHECK(three.switch_ports == 80 * 8);
  CHECK(three.optics == 2 * 3 * 128);

  const FabricInventory two = inventory_of(h100_cluster(128));
  CHECK(two.tiers == 2);
  CHECK(two.leaf_switches == 32);
  CHECK(two.spine_switches == 16);
  CHECK(inventory_of(h100_cluster(128, {"fabric.oversubscription=4"})).spine_switches == 4);
  CHECK(inventory_of(h100_cluster(120, {"spares=8"})).nics == 1024);
  CHECK(inventory_of(h100_cluster(1)).switches() == 0);
}

TEST_CASE("ECMP's worst link load matches balls in bins", "[network]") {
  // The expected maximum is exact, from the generating function of the multinomial distribution.
  const auto [links, queue_pairs, expected] = GENERATE(table<int, int, double>(
      {{4, 1, 2.125}, {8, 1, 2.5972}, {32, 1, 3.5329}, {8, 4, 7.0478}, {8, 16, 21.9096}}));
  const ClusterSpec cluster =
      h100_cluster(2 * links, {"node.gpus=1", "node.nics.count=1", "fabric.routing=ecmp",
                               fmt::format("fabric.nodes_per_leaf={}", links),
                               fmt::format("fabric.queue_pairs={}", queue_pairs)});
  const Groups pairs = strided(2 * links, 2, links);
  constexpr int draws = 1000;
  double sum = 0;
  for (std::uint64_t seed = 0; seed < draws; ++seed) {
    const Topology topology(cluster, ideal_links(), {.seed = seed});
    CollectivePlanner planner(topology);
    const LinkLoads& loads = planner.route(pairs.gpus, 2, Pattern::send);
    double worst = 0;
    for (int link = 0; link < links; ++link) {
      worst = std::max(worst, loads[topology.link(LinkKind::uplink, 0, link, Direction::out)]);
    }
    sum += worst * queue_pairs;
  }
  CHECK(sum / draws == Approx(expected).epsilon(0.03));
}

TEST_CASE("Every byte that leaves by a kind of link arrives by one", "[network]") {
  const std::string routing = GENERATE("adaptive", "ecmp");
  const int nics = GENERATE(3, 16);
  const Topology topology(
      h100_cluster(13, {"fabric.routing=" + routing, fmt::format("node.nics.count={}", nics),
                        "fabric.nodes_per_leaf=2", "fabric.nodes_per_pod=4", "fabric.placement=scattered",
                        R"(fabric.faults=[{"link": "nic", "at": 2, "index": 1, "capacity": 0},
                                          {"link": "uplink", "at": 1, "capacity": 0}])"}),
      ideal_links(), {});
  CollectivePlanner planner(topology);
  const Groups groups = strided(104, 26);
  for (std::size_t pattern = 0; pattern < patterns; ++pattern) {
    const auto own = static_cast<Pattern>(pattern);
    // What switches multicast in a gather, they reduce in its scatter, which is the next pattern.
    const auto opposite = static_cast<Pattern>(pattern + (gathers_in_switches(own) ? 1 : 0) -
                                               (scatters_in_switches(own) ? 1 : 0));
    const LinkLoads arriving = planner.route(groups.gpus, groups.size, opposite);
    const LinkLoads& loads = planner.route(groups.gpus, groups.size, own);
    for (const LinkKind kind : {LinkKind::nvlink, LinkKind::nic, LinkKind::uplink, LinkKind::core}) {
      CHECK(total_load(topology, loads, kind, Direction::out) ==
            Approx(total_load(topology, arriving, kind, Direction::in)));
    }
    CHECK(total_load(topology, loads, LinkKind::nic, Direction::out) > 0);
    CHECK(std::ranges::none_of(loads.loaded(), [&](LinkId link) { return topology.dead(link); }));
  }
}

TEST_CASE("All-to-all's loads equal those of its sends, one by one", "[network]") {
  const std::string layout = GENERATE("rail-optimized", "fat-tree");
  const Topology topology(
      h100_cluster(7, {"fabric.topology=" + layout, "fabric.nodes_per_leaf=2", "fabric.nodes_per_pod=4"}),
      ideal_links(), {});
  CollectivePlanner planner(topology);
  std::vector<int> pairs;
  for (int from = 0; from < 56; ++from) {
    for (int to = 0; to < 56; ++to) {
      if (from != to) pairs.insert(pairs.end(), {from, to});
    }
  }
  const LinkLoads sends = planner.route(pairs, 2, Pattern::send);
  const LinkLoads& at_once = planner.route(strided(56, 56).gpus, 56, Pattern::all_to_all);
  for (LinkId link = 0; link < topology.links(); ++link) {
    INFO(topology.name_of_link(link));
    CHECK(at_once[link] == Approx(sends[link] / 56));
  }
}

TEST_CASE("Scattering keeps each NVLink domain whole and gives each node its own place", "[network]") {
  const Topology topology(
      h100_cluster(22, {"nvlink.domain=32", "fabric.placement=scattered", "fabric.nodes_per_leaf=1",
                        fmt::format("fabric.total_nodes={}", GENERATE(22, 23, 24, 101))}),
      {}, {});
  std::vector<int> places;
  for (int node = 0; node < 22; ++node) {
    places.push_back(topology.block_of(node));
    CHECK(places.back() == topology.block_of(node - node % 4) + node % 4);
    CHECK(places.back() < topology.layout().nodes);
  }
  CHECK_FALSE(std::ranges::is_sorted(places));
  std::ranges::sort(places);
  CHECK(std::ranges::adjacent_find(places) == places.end());
}

TEST_CASE("An excerpt cuts whole pods from an even fabric, and names links as the whole does", "[network]") {
  const std::vector<std::string> pods{"fabric.nodes_per_leaf=2", "fabric.nodes_per_pod=4"};
  // Two stages of 50 nodes.
  const Excerpt excerpt = excerpt_of(h100_cluster(100, pods), 400, 8);
  CHECK(excerpt.kept == 80);
  const Topology topology(h100_cluster(100, pods), {}, {.excerpt = excerpt});
  CHECK(topology.name_of_link(topology.link(LinkKind::nic, 9, 3, Direction::in)) == "node 9 nic 3 in");
  CHECK(topology.name_of_link(topology.link(LinkKind::nic, 10, 3, Direction::in)) == "node 50 nic 3 in");
  CHECK(topology.name_of_link(topology.link(LinkKind::uplink, 41, 0, Direction::in)) ==
        "leaf 201 uplink (all) in");
  for (const char* uneven :
       {"fabric.routing=ecmp", "fabric.oversubscription=2", "fabric.placement=scattered"})
    CHECK(excerpt_of(h100_cluster(100, {pods[0], pods[1], uneven}), 400, 8).scale() == 1);
}

TEST_CASE("An impossible network is refused at its field", "[network]") {
  using Fields = std::vector<std::string>;
  const auto [fields, path] = GENERATE(table<Fields, std::string>({
      {{"nvlink.domain=12"}, "nvlink.domain"},
      {{"node.gpu=mi300x", "nvlink.domain=16"}, "nvlink.domain"},
      {{"node.gpu=a100-80gb", "nvlink.nvls=true"}, "nvlink.nvls"},
      {{"fabric.sharp=true"}, "fabric.sharp"},
      {{"node.nics.count=0", "fabric.kind=infiniband"}, "fabric.kind"},
      {{"fabric.oversubscription=0.5"}, "fabric.oversubscription"},
      {{"fabric.total_nodes=3"}, "fabric.total_nodes"},
      {{"fabric.nodes_per_leaf=2", "fabric.nodes_per_pod=3"}, "fabric.nodes_per_pod"},
      {{"fabric.node_list=[0,1,2]"}, "fabric.node_list"},
      {{"fabric.node_list=[0,1,2,2]"}, "fabric.node_list"},
      {{"fabric.node_list=[0,1,2,9]", "fabric.total_nodes=8"}, "fabric.node_list"},
      {{R"(fabric.faults=[{"link": "nic", "at": 4, "capacity": 0}])"}, "fabric.faults.0.at"},
      {{R"(fabric.faults=[{"link": "nic", "index": 8, "capacity": 0}])"}, "fabric.faults.0.index"},
      {{R"(fabric.faults=[{"link": "core", "capacity": 0.5}])"}, "fabric.faults.0.link"},
      {{R"(fabric.faults=[{"link": "nvlink", "capacity": 0}])"}, "fabric.faults.0.capacity"},
      {{"node.nics.count=1", R"(fabric.faults=[{"link": "nic", "capacity": 0}])"},
       "fabric.faults.0.capacity"},
  }));
  try {
    h100_cluster(4, fields);
    FAIL("accepted, but wrong at " << path);
  } catch (const InputError& error) {
    CHECK(error.problems.front().path == "cluster." + path);
  }
}

}  // namespace
}  // namespace clustersim
