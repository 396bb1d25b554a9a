#include "sim/study/benchmark/collective.hpp"

#include <numeric>

#include "models/fields/codec.hpp"
#include "models/network/fabric_layout.hpp"
#include "models/network/planner.hpp"
#include "sim/scenario/validate/validate.hpp"

namespace clustersim {

std::vector<CollectivePoint> time_collective(const ClusterSpec& cluster, const NetworkConstants& constants,
                                             CollectiveOp op, int gpus, const std::vector<Bytes>& sizes,
                                             std::uint64_t seed) {
  const Topology topology(cluster, constants, {.seed = seed});
  CollectivePlanner planner(topology);
  std::vector<int> ranks(gpus);
  std::iota(ranks.begin(), ranks.end(), 0);
  const Survey survey = planner.survey(ranks);
  RoutedPatterns routed;
  std::vector<CollectivePoint> points;
  points.reserve(sizes.size());
  for (const Bytes size : sizes) {
    const CollectivePlan plan = planner.plan(ranks, survey, op, size, routed);
    const Bandwidth rate = plan.time().si > 0 ? size / plan.time() : Bandwidth{};
    points.push_back(
        {.size = size,
         .time = plan.time(),
         .algorithm_bandwidth = rate,
         .bus_bandwidth = rate * bus_factor(op, gpus),
         .algorithm = std::string(plan.algorithm.name),
         .protocol = std::string(name_of(plan.algorithm.protocol)),
         .limit = std::string(plan.delay >= plan.drain ? "latency" : name_of(plan.slowest_link))});
  }
  return points;
}

CollectiveStudy study_collective(const Scenario& scenario, CollectiveOp op, int gpus,
                                 const std::vector<Bytes>& sizes, std::uint64_t seed) {
  const ClusterSpec& cluster = scenario.cluster;
  // What was assumed of a job has no bearing here.
  Scenario hardware{.cluster = cluster};
  Problems none;
  validate_cluster(hardware, none);
  return {.name = scenario.name,
          .op = op,
          .gpus = gpus,
          .nodes = (gpus + cluster.node.gpus - 1) / cluster.node.gpus,
          .points = time_collective(cluster, scenario.calibration.network, op, gpus, sizes, seed),
          .fabric = {inventory_of(cluster), bisection_bandwidth(cluster, seed)},
          .assumptions = hardware.assumptions,
          .warnings = scenario.warnings};
}

}  // namespace clustersim
