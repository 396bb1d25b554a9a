#include "sim/components/fabric/fabric.hpp"

#include <algorithm>
#include <cmath>

#include <catch2/catch.hpp>

#include "models/network/transport.hpp"
#include "sim/engine/random_stream.hpp"
#include "sim/study/benchmark/collective.hpp"
#include "tests/network/support.hpp"

namespace clustersim {
namespace {

using testing::h100_cluster;
using testing::ideal_links;
using testing::strided;
using enum CollectiveOp;

struct Call {
  Groups groups;
  CollectiveOp op = all_reduce;
  Bytes size = gigabytes(1);
  int repeat = 1;
};

/// Starts all the calls at once. Without folding, each communicator has a channel of its own.
struct Race {
  Engine engine;
  Fabric fabric;
  std::vector<double> finish_ms;
  std::vector<double> isolated_ms;

  Race(const ClusterSpec& cluster, const std::vector<Call>& calls, FabricOptions options = {},
       const NetworkConstants& constants = ideal_links())
      : fabric(engine, cluster, constants, options), finish_ms(calls.size(), -1), isolated_ms(calls.size()) {
    std::vector<std::pair<TransferId, std::uint32_t>> transfers;
    for (std::uint32_t index = 0; index < calls.size(); ++index) {
      const auto& [groups, op, size, repeat] = calls[index];
      const auto step = options.fold ? std::ssize(groups.gpus) : groups.size;
      for (auto first = groups.gpus.begin(); first != groups.gpus.end(); first += step) {
        const ChannelId channel = fabric.add_channel({groups.size, {first, first + step}});
        transfers.emplace_back(fabric.add_transfer(channel, op, size, repeat), index);
      }
    }
    fabric.seal();
    for (const auto& [transfer, index] : transfers) {
      isolated_ms[index] = std::max(isolated_ms[index], fabric.isolated_time(transfer) / milliseconds(1));
      fabric.start(transfer, call<&Race::finish>(this, index));
    }
    engine.run();
  }
  void finish(std::uint32_t index) { finish_ms[index] = engine.now() / milliseconds(1); }
};

double ms(const ClusterSpec& cluster, const Call& alone, FabricOptions options = {}) {
  return Race(cluster, {alone}, options).finish_ms.front();
}

TEST_CASE("A group's links follow from its GPUs, not from its size", "[network]") {
  CHECK(ms(h100_cluster(2), {strided(16, 2, 8)}) == Approx(20));
  CHECK(ms(h100_cluster(2), {strided(16, 2)}) == Approx(1 / 0.45));
  CHECK(ms(h100_cluster(2, {"node.nics.count=2"}), {strided(16, 2, 8)}) == Approx(80));
  CHECK(ms(h100_cluster(2), {strided(16, 1)}) == 0);
  CHECK(ms(h100_cluster(2), {strided(16, 2, 8), send, gigabytes(1), 3}) == Approx(60));
  CHECK(ms(h100_cluster(2), {strided(16, 2, 8), send, {}}) == 0);
  // The second socket's GPUs reach the only NIC through the first.
  CHECK(ms(h100_cluster(2, {"node.nics.count=1", "numa.bandwidth=10 GB/s"}), {{2, {7, 15}}}) == Approx(100));
}

TEST_CASE("Transfers on one link take as long as conservation demands", "[network]") {
  const FabricOptions options{.fold = GENERATE(true, false)};
  const Groups pairs = strided(16, 2, 8);
  // 1 GB and 3 GB share each NIC of 50 GB/s until the smaller is through.
  const Race shared(h100_cluster(2), {{pairs}, {pairs, send, gigabytes(3)}}, options);
  CHECK(shared.finish_ms[0] == Approx(40));
  CHECK(shared.finish_ms[1] == Approx(80));
  CHECK(shared.isolated_ms[1] == Approx(60));

  // A ring over whole nodes puts 15/16 x 16 GB / 8 on each NIC.
  const Race mixed(h100_cluster(2), {{strided(16, 16), all_gather, gigabytes(16)}, {pairs}}, options);
  CHECK(mixed.finish_ms[0] == Approx((1.875 + 1) * 20));

  const Race opposed(h100_cluster(2), {{{2, {0, 8}}, send}, {{2, {8, 0}}, send}}, options);
  CHECK(opposed.engine.now().si == Approx(0.020));
}

TEST_CASE("A run's conditions slow the fabric", "[network]") {
  const Call gather{strided(32, 32), all_gather};
  const double healthy = ms(h100_cluster(4), gather);
  CHECK(ms(h100_cluster(4), gather, {.slow_link = 3}) == Approx(3 * healthy));
  CHECK(ms(h100_cluster(4), gather, {.background = gigabytes_per_second(100)}) == Approx(healthy * 4 / 3));
  // Two nodes' storage traffic takes half of the one uplink that their leaf has.
  const ClusterSpec thin = h100_cluster(4, {"fabric.nodes_per_leaf=2", "fabric.oversubscription=2"});
  CHECK(ms(thin, gather, {.background = gigabytes_per_second(100)}) == Approx(2 * healthy));
  const ClusterSpec rack =
      h100_cluster(4, {"nvlink.domain=32", "node.nics.count=2", "node.host.pcie_bandwidth=1 TB/s"});
  CHECK(ms(rack, gather) == Approx(31 / 32.0 / 0.45));
  CHECK(ms(rack, gather, {.foreign_spare = true}) == Approx(31 / 32.0 / 0.1));
}

TEST_CASE("Counters give each kind of link's use and the hottest link", "[network]") {
  const ClusterSpec cluster =
      h100_cluster(2, {R"(fabric.faults=[{"link": "nic", "at": 1, "index": 3, "capacity": 0.5}])"});
  const FabricReport report = Race(cluster, {{strided(16, 2, 8), send}}, {.fold = false}).fabric.report();
  const LinkCounters& nics = report.links[static_cast<std::size_t>(LinkKind::nic)];
  CHECK(nics.carried.si == Approx(16e9));
  CHECK(nics.mean_utilization == Approx((15 * 0.5 + 1) / 32));
  CHECK(nics.peak_utilization == Approx(1));
  CHECK(report.links[static_cast<std::size_t>(LinkKind::nvlink)].carried.si == 0);
  REQUIRE(report.hottest);
  CHECK(report.hottest->name == "node 1 nic 3 in");
  CHECK(report.hottest->utilization == Approx(1));
}

TEST_CASE("A lone transfer takes what `collective` predicts", "[network]") {
  const ClusterSpec cluster = h100_cluster(6, {"fabric.nodes_per_leaf=2", "fabric.routing=ecmp"});
  const CollectiveOp op = GENERATE(all_reduce, all_gather, all_to_all, broadcast, send_recv);
  const Bytes size = GENERATE(kibibytes(4), mebibytes(512));
  const double predicted = time_collective(cluster, {}, op, 44, {size}).front().time / milliseconds(1);
  const Race race(cluster, {{strided(44, 44), op, size}}, {}, {});
  CHECK(race.finish_ms.front() == Approx(predicted).margin(2e-6));
  CHECK(race.isolated_ms.front() == Approx(predicted));
}

TEST_CASE("Folding keeps a channel's time on any fabric", "[network]") {
  RandomStream random(3, "folding");
  const auto pick = [&](std::initializer_list<int> choices) {
    return choices.begin()[random.below(choices.size())];
  };
  const ClusterSpec reference = h100_cluster(12);
  for (int trial = 0; trial < 300; ++trial) {
    ClusterSpec cluster = reference;
    cluster.node.nics.count = pick({2, 8, 16});
    cluster.fabric = {.topology = static_cast<FabricTopology>(random.below(2)),
                      .nodes_per_leaf = pick({2, 4}),
                      .oversubscription = static_cast<double>(pick({1, 4})),
                      .routing = static_cast<Routing>(random.below(2)),
                      .placement = static_cast<NodePlacement>(random.below(2))};
    const int size = pick({2, 3, 6, 12});
    const Call alone{strided(96, size, pick({1, 2, 8})), static_cast<CollectiveOp>(random.below(7)),
                     mebibytes(pick({16, 256, 4096}))};
    const Race folded(cluster, {alone}, {}, {});
    const Race exact(cluster, {alone}, {.fold = false}, {});
    const double difference = std::abs(folded.finish_ms.front() / exact.finish_ms.front() - 1);
    INFO("trial " << trial);
    // Unfolded groups on an uneven fabric each begin after their own delay.
    CHECK(difference < (is_even(cluster) ? 0.005 : 0.025));
    CHECK(folded.isolated_ms.front() == Approx(folded.finish_ms.front()).margin(2e-6));
  }
}

}  // namespace
}  // namespace clustersim
