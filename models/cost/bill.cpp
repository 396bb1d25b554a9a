#include "models/cost/bill.hpp"

#include <algorithm>
#include <cmath>

#include "models/network/fabric_layout.hpp"
#include "models/reliability/fault_model.hpp"
#include "models/units/lists.hpp"

namespace clustersim {
namespace {

void bill_rental(const ClusterSpec& cluster, const PricesSpec& prices, const Tenancy& tenancy, Bill& bill) {
  const auto gpu_hours = [&](double nodes, Seconds time) {
    return nodes * cluster.node.gpus * (time / hours(1));
  };
  if (const auto& part = prices.on_demand) {
    bill.charge(BillItem::gpus, gpu_hours(part->nodes, tenancy.time), part->gpu_hour, "gpus");
  }
  if (const auto& part = prices.preemptible) {
    const double held = gpu_hours(part->nodes, tenancy.time) - gpu_hours(1, tenancy.preempted);
    bill.charge(BillItem::gpus, std::max(0.0, held), part->gpu_hour, "gpus");
  }
  const auto rent = [&](Seconds time, std::optional<Dollars> price) {
    bill.charge(BillItem::gpus, gpu_hours(cluster.nodes - prices.uncommitted_nodes(), time), price, "gpus");
    bill.charge(BillItem::spares, gpu_hours(all_spares(cluster), time), price, "spares");
  };
  const Seconds term = prices.minimum_term.value_or(tenancy.time);
  rent(std::min(tenancy.time, term), prices.gpu_hour);
  if (tenancy.time > term) {
    rent(tenancy.time - term, prices.overrun_gpu_hour());
  } else {
    const double idle = committed_gpus(cluster, prices) * ((term - tenancy.time) / hours(1));
    bill.charge(BillItem::unused_commitment, idle * (1 - prices.idle_reuse), prices.gpu_hour, "gpus");
  }
}

/// The level yearly payment that pays off a dollar with its interest: r / (1 - (1 + r)^-n).
double capital_recovery(const PurchaseSpec& purchase) {
  const double life = purchase.life / years(1);
  if (purchase.interest < 1e-12) return 1 / life;
  return purchase.interest / -std::expm1(-life * std::log1p(purchase.interest));
}

void bill_ownership(const ClusterSpec& cluster, const PurchaseSpec& purchase, Seconds time, Bill& bill) {
  const Dollars before = bill.total();
  const double share = capital_recovery(purchase) * (time / years(1));
  const FabricInventory fabric = inventory_of(cluster);
  bill.charge(BillItem::gpus, cluster.nodes * share, purchase.server, "gpus");
  bill.charge(BillItem::spares, all_spares(cluster) * share, purchase.server, "spares");
  bill.charge(BillItem::network, fabric.switches() * share, purchase.network_switch, "switches");
  bill.charge(BillItem::network, fabric.optics * share, purchase.optic, "optics");
  bill.charge(BillItem::upkeep, (cluster.nodes + all_spares(cluster)) * (time / months(1)),
              purchase.upkeep_month, "upkeep");
  bill.charge(BillItem::unused_commitment, 1 / purchase.utilization - 1, bill.total() - before, "gpus");
}

}  // namespace

bool leaves_out_gpus(const std::vector<std::string>& unpriced) {
  return std::ranges::count(unpriced, "gpus") > 0;
}

Dollars Bill::total() const { return summed(items); }

void Bill::charge(BillItem item, double units, std::optional<Dollars> price, const std::string& what) {
  if (price) {
    items[static_cast<std::size_t>(item)] += *price * units;
    priced = true;
  } else if (units > 0 && std::ranges::find(unpriced, what) == unpriced.end()) {
    unpriced.push_back(what);
  }
}

double committed_gpus(const ClusterSpec& cluster, const PricesSpec& prices) {
  return static_cast<double>(cluster.nodes - prices.uncommitted_nodes() + all_spares(cluster)) *
         cluster.node.gpus;
}

void bill_nodes(const ClusterSpec& cluster, const PricesSpec& prices, const Tenancy& tenancy, Bill& bill) {
  if (prices.purchase) {
    bill_ownership(cluster, *prices.purchase, tenancy.time, bill);
  } else {
    bill_rental(cluster, prices, tenancy, bill);
  }
  if (cluster.sites() > 1)
    bill.charge(BillItem::circuits, cluster.sites() * (tenancy.time / months(1)),
                cluster.fabric->sites->link_month, "links between sites");
}

void bill_energy(Joules energy, const PricesSpec& prices, Bill& bill) {
  // A rental's price includes its energy.
  if (prices.per_kwh || prices.purchase)
    bill.charge(BillItem::energy, energy / kilowatt_hour, prices.per_kwh, "energy");
}

}  // namespace clustersim
