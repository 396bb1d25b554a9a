#pragma once

#include <string>

#include "sim/metrics/storage_result.hpp"
#include "sim/scenario/scenario.hpp"

namespace clustersim {

struct StorageLoadResult {
  std::string name;
  double connections = 0;
  double iops = 0;
  Bandwidth throughput;
  Seconds latency;  // The mean, to the last byte.
  std::optional<Seconds> latency_p99;
  std::string limit;  // A hop's id, or "connections".
  std::string limit_name;
  StorageResult storage;
  std::vector<std::string> assumptions;
};

/// Runs the scenario's `storage_load`: every node is a client that only reads.
StorageLoadResult run_storage_load(const Scenario& scenario);

}  // namespace clustersim
