#include "models/cost/prices_spec.hpp"

#include "models/fields/fields.hpp"

namespace clustersim {
namespace {

Field dollars(std::string_view key, std::string_view help, bool required = false) {
  return {.key = key, .help = help, .required = required, .max = 1e12};
}

Field period(std::string_view key, std::string_view help) {
  return {.key = key, .help = help, .max = years(100).si};
}

}  // namespace

void describe(OnDemandSpec& on_demand, Fields& field) {
  field(on_demand.nodes, {.key = "nodes", .help = "How many of cluster.nodes are on demand.", .max = 1e9});
  field(on_demand.gpu_hour, dollars("gpu_hour", "Dollars per GPU-hour for those nodes.", true));
}

void describe(PreemptibleSpec& preemptible, Fields& field) {
  field(preemptible.nodes, {.key = "nodes",
                            .help = "How many of cluster.nodes are preemptible.",
                            .required = true,
                            .min = 1,
                            .max = 1e9});
  field(preemptible.gpu_hour,
        dollars("gpu_hour",
                "Dollars per GPU-hour for those nodes. A node costs nothing while it is preempted.", true));
  field(preemptible.mean_lifetime, {.key = "mean_lifetime",
                                    .help = "Mean time until a given node is preempted.",
                                    .required = true,
                                    .positive = true});
  field(preemptible.together, {.key = "together", .help = "Nodes that are preempted together.", .min = 1});
  field(preemptible.notice,
        period("notice", "Advance notice of a preemption, during which the job writes a checkpoint."));
  field(preemptible.replacement_time,
        period("replacement_time", "Time until the provider supplies a replacement node."));
}

void describe(PurchaseSpec& purchase, Fields& field) {
  field(purchase.server, dollars("server", "Purchase price of one node, with its GPUs and NICs.", true));
  field(purchase.network_switch, dollars("switch", "Purchase price of one fabric switch."));
  field(purchase.optic, dollars("optic", "Purchase price of one optical transceiver (one end of a cable)."));
  field(purchase.life, {.key = "life",
                        .help = "The period over which the hardware is amortised.",
                        .min = days(1).si,
                        .max = years(100).si});
  field(purchase.interest,
        {.key = "interest", .help = "The yearly cost of capital, as a fraction.", .max = 1});
  field(purchase.upkeep_month,
        dollars("upkeep_month", "Dollars per server per month for space, support and staff."));
  field(purchase.utilization, {.key = "utilization",
                               .help = "The fraction of its life that the cluster is in use. Each job also "
                                       "pays its share of the idle time.",
                               .min = 0.001,
                               .max = 1});
}

void describe(PricesSpec& prices, Fields& field) {
  field(prices.gpu_hour,
        dollars("gpu_hour", "Dollars per GPU-hour, including the GPU's share of the node and the fabric."));
  field(prices.minimum_term,
        period("minimum_term",
               "The committed rental term. It is paid in full, spares included, however soon the job ends."));
  field(prices.lead_time, period("lead_time",
                                 "Time from the order until the nodes are available. It is not billed, but "
                                 "counts towards job.deadline."));
  field(
      prices.extension_gpu_hour,
      dollars(
          "extension_gpu_hour",
          "Dollars per GPU-hour after the minimum term; if left out, on_demand.gpu_hour, or else gpu_hour."));
  field(prices.idle_reuse, {.key = "idle_reuse",
                            .help = "The fraction of the unused term that other work uses and pays for.",
                            .max = 1});
  field(prices.on_demand, {"on_demand", "Nodes outside the commitment, paid for by the hour."});
  field(prices.preemptible,
        {"preemptible", "Spot nodes outside the commitment, which the provider may preempt."});
  field(prices.purchase, {"purchase", "Purchase costs of an owned cluster, in place of rental prices."});
  field(
      prices.per_kwh,
      dollars("per_kwh", "Dollars per kWh of metered energy. If left out, a rental price includes energy."));
  field(prices.source, {"source", "Where the prices come from, and their date. Reports quote it."});
}

}  // namespace clustersim
