#pragma once

#include <string>

#include "sim/metrics/storage_result.hpp"
#include "sim/scenario/scenario.hpp"

namespace clustersim {

struct ModelLoadResult {
  Bytes size;
  int nodes = 1;
  Seconds loading;
  // The nodes are alike and share each hop evenly, so they are all ready at once.
  Seconds ready;
};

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
  std::optional<ModelLoadResult> model_load;
  std::vector<std::string> warnings;
};

/// Runs the scenario's `storage_load` or `model_load`: every node is a client that only reads.
StorageLoadResult run_storage_load(const Scenario& scenario);

}  // namespace clustersim
