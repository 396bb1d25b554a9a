#include "sim/metrics/cost_result.hpp"

namespace clustersim {
namespace {

void bill_tier(const TierResult& used, const TierSpec& tier, Bill& bill) {
  const TierPricesSpec& prices = tier.prices;
  const std::string name = "storage." + used.name;
  const double months_held = used.held_for / months(1);
  // Drives in a node or a worker come with it, and only object stores usually charge for requests.
  if (prices.per_tb_month || !(tier.on_nodes() || tier.is_cache())) {
    const bool on_use = prices.billed_on == BilledOn::used || used.capacity.si == unlimited;
    const Bytes space = on_use ? used.mean_used_bytes : used.capacity;
    bill.charge(BillItem::storage, space / terabytes(1) * months_held, prices.per_tb_month, name);
  }
  if (prices.per_million_requests || tier.kind == TierKind::object) {
    bill.charge(BillItem::requests, used.requests / 1e6, prices.per_million_requests, name + ".requests");
  }
  bill.charge(BillItem::cache_nodes, used.dedicated_workers * (used.held_for / hours(1)), prices.worker_hour,
              name + ".workers");
  if (prices.per_tb_egress || tier.wan) {
    bill.charge(BillItem::egress, used.egress_bytes / terabytes(1), prices.per_tb_egress, name + ".egress");
  }
  if (prices.circuit_month || used.has_circuit) {
    bill.charge(BillItem::circuits, months_held, prices.circuit_month, name + ".circuit");
  }
}

}  // namespace

CostResult cost_of(const Bill& bill, const RunResult& run) {
  CostResult cost{.bill = bill};
  if (!bill.priced) return cost;
  cost.total = bill.total();
  const Dollars consumed = bill.total() - bill[BillItem::unused_commitment];
  cost.consumed = consumed;
  if (run.steps > 0) {
    cost.per_step = consumed / run.steps;
    cost.per_million_samples = consumed / (run.samples / 1e6);
    cost.per_useful_gpu_hour = consumed / (Seconds{run.useful_gpu_seconds} / hours(1));
    if (run.tokens) cost.per_billion_tokens = consumed / (*run.tokens / 1e9);
  }
  cost.by_cause.emplace();
  for (std::size_t cause = 0; cause < run_causes; ++cause) {
    cost.by_cause->amounts[cause] = consumed * (run.breakdown.amounts[cause] / run.wall_time);
  }
  return cost;
}

void bill_storage(const StorageResult& storage, const TierSpecs& tiers, Bill& bill) {
  for (const TierResult& used : storage.tiers) bill_tier(used, tiers.at(used.name), bill);
  if (storage.ingest && storage.ingest->cpu_node_time > Seconds{}) {
    bill.charge(BillItem::cpu_nodes, 1, storage.ingest->cpu_node_cost, "job.data.ingest.cpu_nodes");
  }
}

}  // namespace clustersim
