#include "sim/components/fabric/congestion.hpp"

#include <algorithm>
#include <deque>
#include <map>

#include <catch2/catch.hpp>

#include "models/network/buffers.hpp"
#include "models/units/lists.hpp"
#include "sim/components/fabric/fabric.hpp"
#include "sim/engine/random_stream.hpp"
#include "sim/study/benchmark/collective.hpp"
#include "tests/network/support.hpp"
#include "tests/support/cli.hpp"

namespace clustersim {
namespace {

constexpr double published_within = 0.15;

/// Hosts of one GPU and one NIC under one switch; `fields` are under `cluster.fabric`.
ClusterSpec hosts(int count, const std::string& rate, std::vector<std::string> fields) {
  for (std::string& field : fields) field.insert(0, "fabric.");
  fields.insert(fields.begin(),
                {"node.gpus=1", "node.nics.count=1", "node.nics.bandwidth=" + rate, "fabric.mtu=null"});
  return testing::h100_cluster(count, fields);
}

/// Sends that start together.
struct Sends {
  Engine engine;
  Fabric fabric;
  std::vector<double> gbps;
  Bytes size;

  Sends(const ClusterSpec& cluster, const std::vector<std::array<int, 2>>& pairs, Bytes each = gigabytes(10),
        std::uint64_t seed = 1)
      : fabric(engine, cluster, {}, {.seed = seed}), gbps(pairs.size()), size(each) {
    const auto transfers = mapped(pairs, [&](const std::array<int, 2>& pair) {
      return fabric.add_transfer(fabric.add_channel({2, {pair[0], pair[1]}}), CollectiveOp::send, size);
    });
    fabric.seal();
    for (std::uint32_t index = 0; index < pairs.size(); ++index)
      fabric.start(transfers[index], call<&Sends::finish>(this, index));
    engine.run();
  }
  void finish(std::uint32_t index) { gbps[index] = size / engine.now() / gigabits_per_second(1); }
  [[nodiscard]] Seconds paused() const { return summed(fabric.report().links, &LinkCounters::paused); }
  [[nodiscard]] Bytes peak_queue() const { return fabric.report().congestion->peak_queue; }
};

std::vector<std::array<int, 2>> incast(int senders) {
  std::vector<std::array<int, 2>> pairs;
  for (int sender = 1; sender <= senders; ++sender) pairs.push_back({sender, 0});
  return pairs;
}

/// The testbed of Zhu et al. (DCQCN, SIGCOMM 2015): four ToRs of five hosts in two pods, two leaves in each
/// pod, and two spines that reach every leaf, all at 40 Gb/s with 12 MB of buffer. No scenario has that
/// wiring, so its paths are laid here, each hop by a hash of its own.
class Testbed {
 public:
  Testbed(CongestionControl control, const std::vector<std::array<int, 2>>& pairs, RandomStream& hash) {
    for (const auto [from, to] : pairs) paths_.push_back(path_of(from, to, hash));
    const CongestionSetup setup{control, {.buffer = {12e6}},         {}, microseconds(20),
                                {},      {0, 0, 4, 4, 0, 0, 2, 4, 4}};
    Congestion congestion(engine_, setup, links_);
    std::vector<ActivityId> flows;
    for (const FlowPath& path : paths_) {
      const auto uses = mapped(path.links, [](PathLink link) { return Use{link.link}; });
      flows.push_back(engine_.start(unlimited, uses, rate.si, {}));
      congestion.add({.activity = flows.back(), .path = &path, .cap = rate.si, .unhindered = rate.si});
    }
    engine_.run(Ticks{1});
    gbps = mapped(flows,
                  [&](ActivityId flow) { return Bandwidth{engine_.rate(flow)} / gigabits_per_second(1); });
    for (ResourceId link = 0; link < links_.size(); ++link)
      fullest = std::max(fullest, engine_.load(link) / rate.si);
  }

  std::vector<double> gbps;
  double fullest = 0;

 private:
  static constexpr Bandwidth rate = gigabits_per_second(40);

  FlowPath path_of(int from, int to, RandomStream& hash) {
    using enum PathStage;
    FlowPath path{.window = {250e6}};  // Those NICs had no window, and a transfer was this long.
    const auto cross = [&](PathStage stage, int at, int index = 0) {
      const auto [known, added] = numbers_.try_emplace({stage, at, index}, links_.size());
      if (added) {
        links_.push_back({stage, rate});
        engine_.add_resource(rate.si);
      }
      path.links.push_back({known->second});
    };
    const auto either = [&] { return static_cast<int>(hash.below(2)); };
    const int up = either();
    const int spine = either();
    const int down = from / 10 == to / 10 ? up : either();
    cross(nic_out, from);
    if (from / 5 != to / 5) cross(leaf_up, from / 5, up);
    if (from / 10 != to / 10) {
      cross(spine_up, from / 10 * 2 + up, spine);
      cross(core_down, to / 10 * 2 + down, spine);
    }
    if (from / 5 != to / 5) cross(spine_down, to / 5, down);
    cross(leaf_down, to);
    return path;
  }

  Engine engine_;
  std::vector<QueuedLink> links_;
  std::map<std::tuple<PathStage, int, int>, std::uint32_t> numbers_;
  std::deque<FlowPath> paths_;
};

double quantile(std::vector<double> values, double share) {
  std::ranges::sort(values);
  return values[static_cast<std::size_t>(share * static_cast<double>(values.size()))];
}

// Juniper, "Training over 50km 800GE links with PTX routers".
TEST_CASE("One queue pair moves about 32 Gb/s over 50 km, and thirteen fill the link", "[congestion]") {
  const auto gbps = [](const std::string& how_far, int pairs) {
    return Sends(hosts(2, "400 Gb/s",
                       {"sites.bandwidth=800 Gb/s", how_far, "channels=1", "window=1 GB",
                        fmt::format("queue_pairs={}", pairs)}),
                 {{0, 1}})
        .gbps[0];
  };
  CHECK(gbps("sites.round_trip=490 us", 1) == Approx(32).epsilon(published_within));
  CHECK(gbps("sites.distance=50 km", 1) == Approx(32).epsilon(published_within));
  CHECK(gbps("sites.round_trip=490 us", 13) == Approx(400).epsilon(published_within));
}

// HPE Juniper's test of ConnectX-7 behind PTX10008 routers.
TEST_CASE("Four senders fill a link of 500 km evenly, with a queue of one round trip", "[congestion]") {
  const Bytes round_trip = gigabits_per_second(100) * microseconds(5179);
  const auto round_trips = [&](double count) { return exact_text(round_trip * count); };
  const Sends sends(
      hosts(8, "100 Gb/s",
            {"sites.bandwidth=100 Gb/s", "sites.round_trip=5179 us", "channels=1", "queue_pairs=16",
             "window=64 MiB", "congestion_control=dcqcn", "ecn.min=" + round_trips(0.75),
             "ecn.max=" + round_trips(1.5), "switch.headroom=200 MB",
             "switch.buffer=" + round_trips(2 * 2.5)}),  // One port may take half.
      {{0, 4}, {1, 5}, {2, 6}, {3, 7}});
  CHECK(summed(sends.gbps) == Approx(99.99).epsilon(published_within));
  CHECK(std::ranges::min(sends.gbps) == Approx(std::ranges::max(sends.gbps)));
  CHECK(sends.paused() == Seconds{});
  CHECK(sends.peak_queue() / round_trip == Approx(1).epsilon(published_within));
}

// SONiC's pg_profile_lookup.ini for the SN5600.
TEST_CASE("The headroom for a cable is what Spectrum-4 ships with", "[congestion]") {
  const SwitchSpec spectrum = *hosts(2, "400 Gb/s", {"switch=spectrum-4"}).fabric->switches;
  const Bandwidth port = gigabits_per_second(400);
  for (const auto& [metres, shipped] : {std::pair(5.0, 231'424), {40.0, 283'648}, {300.0, 677'888}})
    CHECK(headroom_needed(spectrum, port, {metres}).si == Approx(shipped).epsilon(0.01));
  CHECK(lossless_distance(spectrum, port).si == Approx(300).epsilon(0.01));
  const SwitchSpec jericho = *hosts(2, "400 Gb/s", {"switch=jericho2c-plus"}).fabric->switches;
  CHECK(headroom_needed(jericho, port, {80e3}).si == Approx(53'305'344).epsilon(0.02));
}

TEST_CASE("Pauses halve a flow that only shares an uplink, and DCQCN spares it", "[congestion]") {
  const auto victim = [](CongestionControl control, int more_senders) {
    std::vector<std::array<int, 2>> pairs{{4, 5}, {0, 15}, {1, 15}, {2, 15}, {3, 15}};
    for (int sender = 0; sender < more_senders; ++sender) pairs.push_back({10 + sender, 15});
    RandomStream hash(1, "ecmp");
    std::vector<double> transfers(250);
    for (double& gbps : transfers) gbps = Testbed(control, pairs, hash).gbps[0];
    return quantile(transfers, 0.5);
  };
  CHECK(victim(CongestionControl::pfc, 0) == Approx(10).epsilon(published_within));
  CHECK(victim(CongestionControl::pfc, 2) == Approx(4.5).epsilon(published_within));
  CHECK(victim(CongestionControl::dcqcn, 0) == Approx(20).epsilon(published_within));
  CHECK(victim(CongestionControl::dcqcn, 2) >= victim(CongestionControl::dcqcn, 0));
}

TEST_CASE("DCQCN keeps an incast's link full and its queue short", "[congestion]") {
  const int senders = GENERATE(range(1, 20));
  const Sends sends(
      hosts(20, "40 Gb/s", {"congestion_control=dcqcn", "switch.buffer=12 MB", "switch.headroom=1 MB"}),
      incast(senders));
  CHECK(summed(sends.gbps) == Approx(39).epsilon(published_within));
  CHECK(sends.peak_queue().si <= 100e3 * (1 + published_within));
  CHECK((sends.peak_queue().si > 0) == (senders > 1));
  CHECK(sends.paused() == Seconds{});
}

// Measured: 3.43 Gb/s with DCQCN and under 1.12 without, where 4 is fair.
TEST_CASE("Beside other traffic, PFC alone starves some flows of an incast", "[congestion]") {
  const auto unluckiest = [](CongestionControl control) {
    RandomStream random(1, "traffic");
    std::vector<double> incast_flows;
    for (int trial = 0; trial < 40; ++trial) {
      std::vector<std::array<int, 2>> pairs;
      for (int sender = 1; sender < 20; sender += 2) pairs.push_back({sender, 0});
      while (pairs.size() < 30) {
        const auto from = static_cast<int>(random.below(20));
        const auto to = static_cast<int>(1 + random.below(19));
        if (from != to) pairs.push_back({from, to});
      }
      const Testbed testbed(control, pairs, random);
      CHECK(testbed.fullest <= 1 + 1e-9);
      incast_flows.insert(incast_flows.end(), testbed.gbps.begin(), testbed.gbps.begin() + 10);
    }
    return quantile(incast_flows, 0.1);
  };
  const double with_dcqcn = unluckiest(CongestionControl::dcqcn);
  CHECK(with_dcqcn == Approx(3.7).margin(0.31));
  CHECK(unluckiest(CongestionControl::pfc) < with_dcqcn / 2);
}

// Gangidi et al., "RDMA over Ethernet for Distributed AI Training at Meta Scale", SIGCOMM 2024, like the
// next.
TEST_CASE("Hashing loads uplinks unevenly, and more queue pairs even them out", "[congestion]") {
  const CollectiveOp op = GENERATE(CollectiveOp::all_reduce, CollectiveOp::all_to_all);
  const auto time = [&](const std::vector<std::string>& more) {
    std::vector<std::string> fields{"fabric.topology=fat-tree", "fabric.nodes_per_leaf=2",
                                    "fabric.node_list=[0,2,4,6,8,10,12,14,1,3,5,7,9,11,13,15]"};
    append(fields, more);
    return time_collective(testing::h100_cluster(16, fields), {}, op, 128, {gigabytes(4)}).front().time;
  };
  const Seconds hashed = time({"fabric.routing=ecmp", "fabric.queue_pairs=4"});
  CHECK(hashed > time({}) * 1.05);
  CHECK(hashed < time({"fabric.routing=ecmp"}));
}

TEST_CASE("A deep buffer holds NCCL's incast, but not that of streaming writes", "[congestion]") {
  const auto paused = [](const std::vector<std::string>& more) {
    std::vector<std::string> fields{"congestion_control=pfc", "switch=jericho2c-plus"};
    append(fields, more);
    return Sends(hosts(17, "400 Gb/s", fields), incast(16)).paused();
  };
  CHECK(paused({}) == Seconds{});
  CHECK(paused({"queue_pairs=128", "window=1 GB"}) > Seconds{});
}

TEST_CASE("Pauses start when the windows outgrow the cables and half the buffer", "[congestion]") {
  const auto sends = [](const std::string& buffer) {
    return Sends(
        hosts(9, "400 Gb/s", {"congestion_control=pfc", "switch.headroom=1 MB", "switch.buffer=" + buffer}),
        incast(8));
  };
  // Eight windows of 4 MiB are 33.55 MB, of which the cables hold 0.86.
  CHECK(sends("66 MB").paused() == Seconds{});
  CHECK(sends("66 MB").peak_queue().si == Approx(32.69e6).epsilon(0.001));
  const Sends shallow = sends("65 MB");
  CHECK(shallow.peak_queue().si == Approx(32.5e6));
  CHECK(shallow.fabric.report().links[static_cast<std::size_t>(LinkKind::nic)].paused_share ==
        Approx(7.0 / 8).epsilon(0.02));
  CHECK(shallow.engine.now().si ==
        Approx(sends("66 MB").engine.now().si));  // The receiver's link stays full.
}

TEST_CASE("On a scenario's fabric too, pauses reach a flow to another receiver", "[congestion]") {
  const auto victim = [](const std::vector<std::string>& control) {
    std::vector<std::string> fields{"nodes_per_leaf=5", "window=64 MB", "queue_pairs=64",
                                    "switch=tomahawk-5"};
    append(fields, control);
    return Sends(hosts(15, "400 Gb/s", fields), {{4, 5}, {0, 10}, {1, 10}, {2, 10}, {3, 10}}).gbps[0];
  };
  const double ideal = victim({});
  CHECK(victim({"congestion_control=pfc"}) == Approx(ideal / 4).epsilon(0.06));
  CHECK(victim({"congestion_control=dcqcn"}) == Approx(ideal));
  CHECK(victim({"congestion_control=pfc", "switch=jericho2c-plus"}) == Approx(ideal));
}

TEST_CASE("An expert job's pauses slow its neighbour, unless buffers are deep or DCQCN is on",
          "[congestion]") {
  const auto neighbour = [](const std::string& set) -> double {
    return testing::cli({"run", "scenarios/network/shallow-buffers.json", "--set", set, "--format", "json"})
        .json()["jobs"][1]["run"]["wall_time_s"];
  };
  const double ideal = neighbour("cluster.fabric.congestion_control=null");
  CHECK(neighbour("cluster.fabric.congestion_control=pfc") > 1.03 * ideal);
  CHECK(neighbour("cluster.fabric.switch=jericho2c-plus") == Approx(ideal).epsilon(0.001));
  CHECK(neighbour("cluster.fabric.congestion_control=dcqcn") == Approx(ideal).epsilon(0.01));
}

}  // namespace
}  // namespace clustersim
