#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "models/catalog/calibration.hpp"
#include "models/cost/power_spec.hpp"
#include "models/cost/prices_spec.hpp"
#include "models/network/cluster_spec.hpp"
#include "models/reliability/operations_spec.hpp"
#include "models/reliability/reliability_spec.hpp"
#include "models/scheduling/shared_spec.hpp"
#include "models/storage/model_load_spec.hpp"
#include "models/storage/tier_spec.hpp"
#include "models/workload/job_spec.hpp"
#include "sim/scenario/audit_spec.hpp"
#include "sim/scenario/expectation.hpp"

namespace clustersim {

struct Scenario {
  int version = 1;
  std::string name;
  std::optional<std::string> description;
  ClusterSpec cluster;
  std::map<std::string, TierSpec> storage;
  std::optional<StorageLoadSpec> storage_load;
  std::optional<JobSpec> job;
  SharedSpec shared;  // In place of `job`.
  std::optional<ReliabilitySpec> reliability;
  std::optional<PricesSpec> prices;
  std::optional<PowerSpec> power;
  Calibration calibration;
  std::map<std::string, Expectation> expect;
  std::optional<AuditSpec> audit;
  std::map<std::string, std::string> assumed;

  // Not fields: where it was read from, and what the reader has to say.
  std::string file;
  std::vector<std::string> assumptions;
  std::vector<std::string> warnings;

  // Fields again: released programs may list the members above in order.
  std::optional<OperationsSpec> operations;
  std::optional<Date> start;
  std::optional<ModelLoadSpec> model_load;

  /// It has work for the `storage` command alone.
  [[nodiscard]] bool only_reads() const { return (storage_load || model_load) && !job && !shared.any(); }
};

/// How many of the layout and the stack are under `assumed`.
int guesses_in(const Scenario& scenario);

void describe(Scenario& scenario, Fields& field);

}  // namespace clustersim
