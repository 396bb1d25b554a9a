#include <algorithm>

#include "models/cost/bill.hpp"
#include "models/cost/power.hpp"
#include "models/units/lists.hpp"
#include "models/units/readable.hpp"
#include "sim/scenario/catalog.hpp"
#include "sim/scenario/validate/validate.hpp"

namespace clustersim {
namespace {

// As shares of the rated power. GPUs take no cap much below the first. Below the second, V100 and A40 slowed
// far more than the model does (github.com/ml-energy/zeus).
constexpr double lowest_cap = 0.25;
constexpr double lowest_trusted_cap = 0.6;

void validate_purchase(const PricesSpec& prices, Problems& problems) {
  const auto refuse = [&](bool given, const char* key) {
    if (given) {
      add_problem(problems, fmt::format("prices.{}", key), "is for a rental; remove it, or prices.purchase");
    }
  };
  refuse(prices.gpu_hour.has_value(), "gpu_hour");
  refuse(prices.minimum_term.has_value(), "minimum_term");
  refuse(prices.extension_gpu_hour.has_value(), "extension_gpu_hour");
  refuse(prices.idle_reuse > 0, "idle_reuse");
  refuse(prices.on_demand.has_value(), "on_demand");
  refuse(prices.preemptible.has_value(), "preemptible");
}

void validate_rental(const PricesSpec& prices, const ClusterSpec& cluster, Problems& problems) {
  if (prices.uncommitted_nodes() > cluster.nodes) {
    add_problem(problems, prices.preemptible ? "prices.preemptible.nodes" : "prices.on_demand.nodes",
                "{} nodes are on demand or preemptible, but cluster.nodes is {}; lower it",
                prices.uncommitted_nodes(), cluster.nodes);
  } else if (!prices.gpu_hour && (prices.prices_gpus() || prices.extension_gpu_hour) &&
             committed_gpus(cluster, prices) > 0) {
    add_problem(problems, "prices.gpu_hour",
                "is missing; give the price of the committed nodes and the spares");
  }
  if (prices.preemptible && prices.preemptible->nodes % prices.preemptible->together != 0) {
    add_problem(problems, "prices.preemptible.together", "must divide the {} preemptible nodes",
                prices.preemptible->nodes);
  }
}

std::string prices_in_words(const PricesSpec& prices) {
  std::vector<std::string> all;
  const auto add = [&](std::optional<Dollars> price, const char* unit) {
    if (price) add_text(all, "{} per {}", readable(*price), unit);
  };
  add(prices.gpu_hour, "GPU-hour");
  if (prices.on_demand) add(prices.on_demand->gpu_hour, "GPU-hour on demand");
  if (prices.preemptible) add(prices.preemptible->gpu_hour, "preemptible GPU-hour");
  if (const auto& purchase = prices.purchase) {
    add(purchase->server, "server");
    add(purchase->network_switch, "switch");
    add(purchase->optic, "optic");
  }
  add(prices.per_kwh, "kWh");
  return all.empty() ? "none for the GPUs" : joined_by(all, ", ");
}

/// A preset's source stays in the scenario when the user replaces its price.
bool overrides_listed_price(const PricesSpec& prices) {
  return std::ranges::any_of(catalog().at("prices"), [&](const Json& preset) {
    const Json& listed = preset.at("value");
    return listed.value("source", "") == prices.source && listed.contains("gpu_hour") &&
           Dollars{listed.at("gpu_hour").get<double>()} != prices.gpu_hour;
  });
}

void validate_prices(Scenario& scenario, Problems& problems) {
  const PricesSpec& prices = *scenario.prices;
  if (prices.purchase) {
    validate_purchase(prices, problems);
  } else {
    validate_rental(prices, scenario.cluster, problems);
  }
  if (prices.preemptible) {
    if (!scenario.reliability) scenario.reliability.emplace();
    scenario.reliability->preemptible = prices.preemptible;
  }
  std::vector<std::string>& assumed = scenario.assumptions;
  if (overrides_listed_price(prices)) {
    add_text(assumed, "Prices: {}.", prices_in_words(prices));
  } else if (prices.source) {
    add_text(assumed, "Prices: {}. Source, unless the scenario overrides them: {}", prices_in_words(prices),
             *prices.source);
  }
  if (prices.minimum_term && prices.gpu_hour && !prices.extension_gpu_hour && !prices.on_demand) {
    add_text(assumed, "No prices.extension_gpu_hour: the term can be extended at the same {} per GPU-hour.",
             readable(*prices.gpu_hour));
  }
  if (prices.per_kwh && !scenario.power) {
    add_text(assumed, "No power: typical power draw, a PUE of {} and no limits.", PowerSpec{}.pue);
  }
}

void cap_gpus(Scenario& scenario, Problems& problems) {
  GpuSpec& gpu = scenario.cluster.node.gpu;
  const SitePower power(*scenario.power, scenario.cluster, scenario.storage);
  const std::optional<PowerLimit> limit = power.tightest_limit();
  if (!limit) return;
  const Watts lowest = std::max(gpu.power * lowest_cap, power.idle_gpu());
  if (limit->gpu_cap < lowest) {
    add_problem(problems, std::string(limit->field),
                "{} leaves each GPU less than the {} that it needs to run, and full load needs {}; raise it, "
                "or use fewer nodes",
                readable(limit->allowed), readable(lowest), readable(limit->needed));
    return;
  }
  gpu.site_cap = limit->gpu_cap;
  add_text(scenario.warnings,
           "{}: {} is less than the {} of full load, so each GPU is capped at {} of its {}", limit->field,
           readable(limit->allowed), readable(limit->needed), readable(limit->gpu_cap), readable(gpu.power));
}

void validate_power(Scenario& scenario, Problems& problems) {
  const std::optional<RackSpec>& rack = scenario.power->rack;
  if (rack && scenario.reliability) {
    const int nodes = scenario.reliability->nodes_per_rack.value_or(rack->nodes);
    if (nodes != rack->nodes) {
      add_problem(problems, "reliability.nodes_per_rack", "is {}, but power.rack.nodes is {}; remove it",
                  nodes, rack->nodes);
    }
    scenario.reliability->nodes_in_powered_rack = rack->nodes;
  }
  cap_gpus(scenario, problems);
}

}  // namespace

void validate_cost(Scenario& scenario, Problems& problems) {
  if (scenario.prices) validate_prices(scenario, problems);
  if (scenario.power && problems.empty()) validate_power(scenario, problems);
  const GpuSpec& gpu = scenario.cluster.node.gpu;
  if (gpu.power_limit() < gpu.power * lowest_trusted_cap) {
    add_text(scenario.warnings,
             "under a cap of less than {} of their rated power, real GPUs slow down more than simulated",
             percent(lowest_trusted_cap));
  }
}

}  // namespace clustersim
