#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "models/network/collective.hpp"
#include "sim/metrics/fabric_report.hpp"
#include "sim/scenario/scenario.hpp"

namespace clustersim {

/// One row of nccl-tests' table.
struct CollectivePoint {
  Bytes size;
  Seconds time;
  Bandwidth algorithm_bandwidth;
  Bandwidth bus_bandwidth;
  std::string algorithm;
  std::string protocol;
  std::string limit;  // The kind of link that is slowest, "window", or "latency" where waiting takes longer.
};

/// One collective on the cluster's first `gpus` GPUs, with no other traffic, at each size. An `algorithm`, by
/// our name or NCCL's, is forced; InputError is thrown where these GPUs lack it.
std::vector<CollectivePoint> time_collective(const ClusterSpec& cluster, const NetworkConstants& constants,
                                             CollectiveOp op, int gpus, const std::vector<Bytes>& sizes,
                                             std::uint64_t seed = 1, const std::string& algorithm = "");

struct CollectiveStudy {
  std::string name;
  CollectiveOp op = CollectiveOp::all_reduce;
  int gpus = 1;
  int nodes = 1;
  std::vector<CollectivePoint> points;
  FabricReport fabric;  // Without counters.
  std::vector<std::string> assumptions;
  std::vector<std::string> warnings;
};

CollectiveStudy study_collective(const Scenario& scenario, CollectiveOp op, int gpus,
                                 const std::vector<Bytes>& sizes, std::uint64_t seed,
                                 const std::string& algorithm = "");

}  // namespace clustersim
