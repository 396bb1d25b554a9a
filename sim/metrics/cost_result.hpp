#pragma once

#include <optional>

#include "models/cost/bill.hpp"
#include "models/cost/window.hpp"
#include "models/storage/tier_spec.hpp"
#include "sim/metrics/run_result.hpp"
#include "sim/metrics/storage_result.hpp"

namespace clustersim {

/// What the run costs; with replicas, means. Every figure is absent where nothing has a price.
struct CostResult {
  Bill bill;
  std::optional<Dollars> total;
  std::optional<Dollars> consumed;  // The total less the unused term. The figures below divide this.
  std::optional<Dollars> per_step;
  std::optional<Dollars> per_billion_tokens;
  std::optional<Dollars> per_million_samples;
  std::optional<Dollars> per_useful_gpu_hour;
  std::optional<ByCause<Dollars>> by_cause;
  std::optional<Spread> total_spread;
  std::optional<Windows> windows;  // Wherever the wall time has a spread, and the nodes are not owned.
};

CostResult cost_of(const Bill& bill, const RunResult& run);

/// Charges the tiers' space, workers, requests, egress and circuits, and the ingest's CPU nodes.
void bill_storage(const StorageResult& storage, const TierSpecs& tiers, Bill& bill);

}  // namespace clustersim
