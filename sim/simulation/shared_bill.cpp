#include <algorithm>

#include "sim/simulation/shared_replicas.hpp"

namespace clustersim {
namespace {

constexpr std::array traffic_items{BillItem::requests, BillItem::egress, BillItem::cpu_nodes};

Dollars& item_of(Bill& bill, BillItem item) { return bill.items[static_cast<std::size_t>(item)]; }

}  // namespace

Bill SharedBill::rent(Seconds time) const {
  const Bill& whole = cluster_.bill;
  const double share = time / cluster_.figures.wall_time;
  Bill bill{.priced = whole.priced};
  item_of(bill, BillItem::gpus) = (whole[BillItem::gpus] + whole[BillItem::spares]) * share;
  for (const BillItem item : {BillItem::network, BillItem::upkeep}) item_of(bill, item) = whole[item] * share;
  return bill;
}

EnergyResult SharedBill::energy_of_job(const JobTally& job) const {
  EnergyResult energy = energy_of(power_, time_drawing_power(job), {});
  const double share = static_cast<double>(job.submission.nodes) / plan_.cluster.nodes;
  for (Watts& part : energy.mean.parts) part = part * share;
  energy.peak = energy.peak * share;
  return energy;
}

Bill SharedBill::of_job(const JobTally& job) const {
  Bill bill = rent(job.held() * (job.submission.nodes / nodes()));
  if (prices_.per_kwh) bill_energy(energy_of_job(job).total(), prices_, bill);
  for (const BillItem item : traffic_items) item_of(bill, item) = job.traffic[item];
  return bill;
}

ClusterCost SharedBill::of_cluster() const {
  const Bill& whole = cluster_.bill;
  ClusterCost cost{
      .storage = whole[BillItem::storage] + whole[BillItem::cache_nodes] + whole[BillItem::circuits],
      .unused_commitment = whole[BillItem::unused_commitment]};
  for (std::size_t use = 0; use < node_uses; ++use)
    cost.by_use[use] = rent(cluster_.figures.breakdown[use]).total();
  Breakdown in_jobs;
  in_jobs.add(cluster_.figures.drawing, nodes() / plan_.cluster.nodes);
  Bill of_jobs;
  bill_energy(energy_of(power_, in_jobs, {}).total(), prices_, of_jobs);
  for (const BillItem item : traffic_items) item_of(of_jobs, item) = whole[item];
  cost.by_use[static_cast<std::size_t>(NodeUse::allocated)] += of_jobs.total();
  cost.by_use[static_cast<std::size_t>(NodeUse::idle)] +=
      std::max(Dollars{}, whole[BillItem::energy] - of_jobs[BillItem::energy]);
  return cost;
}

}  // namespace clustersim
