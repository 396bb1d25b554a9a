#include "sim/study/benchmark/collective.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <set>

#include "models/fields/codec.hpp"
#include "models/network/planner.hpp"
#include "models/units/lists.hpp"
#include "sim/components/fabric/fabric.hpp"
#include "sim/scenario/validate/validate.hpp"

namespace clustersim {
namespace {

struct NamedAlgorithm {
  std::string_view ours;
  std::string_view nccl;
  std::string_view needs;
};
constexpr auto named_algorithms = std::to_array<NamedAlgorithm>({
    {"ring", "Ring", "a collective"},
    {"tree", "Tree", "all_reduce"},
    {"nvls", "NVLS",
     "NVLink switches of Hopper or later, more than two GPUs in a domain, no broadcast, and between domains "
     "cluster.fabric.sharp"},
    {"nvls-tree", "NVLSTree", "all_reduce, NVLink switches of Hopper or later, and several domains"},
    {"nvls-sharp", "NVLS", "NVLink switches of Hopper or later, several domains, and cluster.fabric.sharp"},
    {"sharp", "CollNetDirect",
     "several domains, cluster.fabric.sharp, and for all_gather and reduce_scatter a NIC for each GPU"},
    {"sharp", "CollNetChain", ""},
    {"pat", "PAT", "all_gather or reduce_scatter, and one GPU in each domain"},
});

std::string_view forced_algorithm(const std::string& name, CollectiveOp op, const Survey& survey,
                                  const Topology& topology) {
  const auto is_named = [&](const NamedAlgorithm& known) {
    return folded_name(known.ours) == folded_name(name) || folded_name(known.nccl) == folded_name(name);
  };
  const auto named = std::ranges::find_if(named_algorithms, is_named);
  if (named == named_algorithms.end()) {
    const auto names = mapped(named_algorithms, &NamedAlgorithm::ours);
    const std::set distinct(names.begin(), names.end());
    throw InputError("--algorithm", R"(there is no "{:.80}"; {})", name,
                     suggestion(name, std::vector(distinct.begin(), distinct.end())));
  }
  if (op == CollectiveOp::all_to_all || op == CollectiveOp::send_recv)
    throw InputError("--algorithm", "{} uses point-to-point sends, which have no algorithm; leave it out",
                     name_of(op));
  if (survey.shape.ranks == 1) throw InputError("--algorithm", "one GPU sends nothing; leave it out");
  std::set<std::string_view> here;
  for (const Algorithm& algorithm : algorithms_for(op, {}, survey.shape, survey.tiers, topology, {}, true))
    here.insert(algorithm.name);
  for (const NamedAlgorithm& known : named_algorithms) {
    if (is_named(known) && here.contains(known.ours)) return known.ours;
  }
  throw InputError("--algorithm", "{} needs {}; this {} can use {}", named->ours,
                   std::ranges::find(named_algorithms, named->ours, &NamedAlgorithm::ours)->needs,
                   name_of(op), joined_by(here, ", "));
}

std::string limit_of(const CollectivePlan& plan) {
  if (plan.delay >= plan.drain) return "latency";
  return std::string(plan.waits_for_window ? "window" : name_of(plan.slowest_link));
}

/// Alone on the fabric it holds up nothing, but DCQCN may leave its slowest link less than full.
Seconds time_with_congestion(const ClusterSpec& cluster, const NetworkConstants& constants,
                             std::uint64_t seed, const std::vector<int>& ranks, std::string_view algorithm,
                             CollectiveOp op, Bytes size) {
  Engine engine;
  Fabric fabric(engine, cluster, constants, {.seed = seed, .algorithm = algorithm});
  const TransferId transfer =
      fabric.add_transfer(fabric.add_channel({static_cast<int>(ranks.size()), ranks}), op, size);
  fabric.seal();
  fabric.start(transfer, {});
  engine.run();
  return engine.now();
}

}  // namespace

std::vector<CollectivePoint> time_collective(const ClusterSpec& cluster, const NetworkConstants& constants,
                                             CollectiveOp op, int gpus, const std::vector<Bytes>& sizes,
                                             std::uint64_t seed, const std::string& algorithm) {
  const Topology topology(cluster, constants, {.seed = seed});
  CollectivePlanner planner(topology);
  std::vector<int> ranks(gpus);
  std::iota(ranks.begin(), ranks.end(), 0);
  Survey survey = planner.survey(ranks);
  if (!algorithm.empty()) survey.forced = forced_algorithm(algorithm, op, survey, topology);
  const bool congests = cluster.fabric && cluster.fabric->congestion_control == CongestionControl::dcqcn;
  RoutedPatterns routed;
  std::vector<CollectivePoint> points;
  points.reserve(sizes.size());
  for (const Bytes size : sizes) {
    const CollectivePlan plan = planner.plan(ranks, survey, op, size, routed);
    const Seconds time =
        congests && plan.drain > plan.unhindered_drain
            ? time_with_congestion(cluster, constants, seed, ranks, plan.algorithm.name, op, size)
            : plan.time();
    const Bandwidth rate = time.si > 0 ? size / time : Bandwidth{};
    points.push_back({.size = size,
                      .time = time,
                      .algorithm_bandwidth = rate,
                      .bus_bandwidth = rate * bus_factor(op, gpus),
                      .algorithm = std::string(plan.algorithm.name),
                      .protocol = std::string(name_of(plan.algorithm.protocol)),
                      .limit = limit_of(plan)});
  }
  return points;
}

CollectiveStudy study_collective(const Scenario& scenario, CollectiveOp op, int gpus,
                                 const std::vector<Bytes>& sizes, std::uint64_t seed,
                                 const std::string& algorithm) {
  const ClusterSpec& cluster = scenario.cluster;
  // What was assumed of a job has no bearing here.
  Scenario hardware{.cluster = cluster};
  Problems none;
  validate_cluster(hardware, none);
  if (cluster.sites() > 1 || (cluster.fabric && cluster.fabric->congestion_control))
    hardware.assumptions.emplace_back(
        "Sites and congestion control are not validated against any published nccl-tests run.");
  return {.name = scenario.name,
          .op = op,
          .gpus = gpus,
          .nodes = (gpus + cluster.node.gpus - 1) / cluster.node.gpus,
          .points = time_collective(cluster, scenario.calibration.network, op, gpus, sizes, seed, algorithm),
          .fabric = described_fabric(cluster, seed),
          .assumptions = hardware.assumptions,
          .warnings = scenario.warnings};
}

}  // namespace clustersim
