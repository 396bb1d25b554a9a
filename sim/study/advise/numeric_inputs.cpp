#include <algorithm>
#include <cmath>

#include <nlohmann/json.hpp>

#include "models/catalog/traits.hpp"
#include "models/units/lists.hpp"
#include "sim/scenario/text/json_text.hpp"
#include "sim/study/advise/levers.hpp"

namespace clustersim {
namespace {

template <class Q>
void add(std::vector<NumericInput>& inputs, const std::string& tier, const char* field,
         const std::optional<Q>& value) {
  if (value && value->si > 0) inputs.push_back(NumericInput::of(tier, field, *value));
}

template <class Tag>
void add(std::vector<NumericInput>& inputs, const char* path, Quantity<Tag> value) {
  add(inputs, "", path, std::optional(value));
}

void add_reliability(std::vector<NumericInput>& inputs, const ReliabilitySpec& reliability) {
  add(inputs, "", "reliability.node_mtbf", reliability.node_mtbf);
  add(inputs, "", "reliability.gpu_mtbf", reliability.gpu_mtbf);
  add(inputs, "", "reliability.nic_mtbf", reliability.nic_mtbf);
  add(inputs, "", "reliability.switch_mtbf", reliability.switch_mtbf);
  add(inputs, "", "reliability.software_mtbf", reliability.software_mtbf);
  add(inputs, "", "reliability.rack_mtbf", reliability.rack_mtbf);
  add(inputs, "reliability.detection_time", reliability.detection());
  add(inputs, "reliability.restart_time", reliability.relaunch());
  add(inputs, "reliability.repair_time", reliability.repair());
}

}  // namespace

std::string NumericInput::path() const {
  return tier.empty() ? field : fmt::format("storage.{}.{}", tier, field);
}

std::string NumericInput::text(double factor) const {
  if (whole) return fmt::format("{:.0f}", std::max(1.0, std::round(value * factor)));
  if (!dimension) return fmt::format("{:.6g}", value * factor);
  // In the unit that the present value is best written in. NICs are sold in bits.
  const bool in_bits = dimension == &dimension_of(Bandwidth{}) &&
                       (field.find("nics") != field.npos || field.find("frontend") != field.npos ||
                        field.find("sites") != field.npos);
  const std::string present = exact_text(value, *dimension);
  const std::string unit = in_bits ? "Gb/s" : present.substr(present.find(' ') + 1);
  return fmt::format("{:.6g} {}", value * factor / parse_quantity("1 " + unit, *dimension), unit);
}

std::string NumericInput::set(double factor) const {
  return tier.empty() ? fmt::format("{}={}", field, text(factor)) : tier_set(tier, field, text(factor));
}

std::string json_string(const std::string& text) { return dumped(Json(text)); }

std::string tier_set(const std::string& tier, const std::string& field, const std::string& value) {
  if (tier.find_first_of(".=") == tier.npos && !tier.empty())
    return fmt::format("storage.{}.{}={}", tier, field, value);
  const std::string json = nlohmann::json::accept(value) ? value : json_string(value);
  const auto dot = field.find('.');
  const std::string inner = dot == field.npos ? fmt::format(R"("{}":{})", field, json)
                                              : fmt::format(R"("{}":{{"{}":{}}})", field.substr(0, dot),
                                                            field.substr(dot + 1), json);
  return fmt::format("storage={{{}:{{{}}}}}", json_string(tier), inner);
}

std::vector<std::string> data_tiers(const Scenario& scenario) {
  if (!scenario.job || !scenario.job->data) return {};
  std::vector<std::string> names{scenario.job->data->from};

  for (std::size_t at = 0; at < names.size(); ++at) {  // NOLINT(modernize-loop-convert): it grows.
    for (const auto& [name, share] : backends_of(scenario.storage.at(names[at]))) {
      if (std::ranges::count(names, name) == 0) names.push_back(name);
    }
  }
  return names;
}

std::vector<std::string> checkpoint_tiers(const Scenario& scenario) {
  if (!scenario.job || !scenario.job->checkpoint) return {};
  const auto& checkpoint = scenario.job->checkpoint;
  if (checkpoint->drain_to) return {checkpoint->to, *checkpoint->drain_to};
  return {checkpoint->to};
}

std::vector<NumericInput> tier_limits(const Scenario& scenario, const std::string& tier, bool writes) {
  const TierSpec& spec = scenario.storage.at(tier);
  auto read = spec.read_bandwidth;
  if (!read && spec.bandwidth_per_tb && spec.capacity)
    read = *spec.bandwidth_per_tb * (*spec.capacity / terabytes(1));
  std::vector<NumericInput> inputs;
  if (writes) add(inputs, tier, "write_bandwidth", spec.write_bandwidth ? spec.write_bandwidth : read);
  if (!writes) add(inputs, tier, "read_bandwidth", read);
  if (!writes && spec.request_rate) inputs.push_back({tier, "request_rate", *spec.request_rate});
  add(inputs, tier, "worker_bandwidth", spec.worker_bandwidth);
  if (spec.wan) inputs.push_back(NumericInput::of(tier, "wan.bandwidth", spec.wan->bandwidth));
  return inputs;
}

std::vector<NumericInput> uncertain_inputs(const Scenario& scenario) {
  const JobSpec& job = *scenario.job;
  const NodeSpec& node = scenario.cluster.node;
  std::vector<NumericInput> inputs;
  add(inputs, "", "job.model.step_time", job.model.step_time);
  if (!job.model.emulated()) {
    add(inputs, "cluster.node.gpu.bf16_flops", node.gpu.bf16_flops);
    if (traits_of(job.precision).fp8_units) add(inputs, "", "cluster.node.gpu.fp8_flops", node.gpu.fp8_flops);
    add(inputs, "cluster.node.gpu.memory_bandwidth", node.gpu.memory_bandwidth);
    add(inputs, "cluster.node.gpu.nvlink.bandwidth", node.gpu.nvlink.bandwidth);
    if (node.nics.count > 0) add(inputs, "cluster.node.nics.bandwidth", node.nics.bandwidth);
    if (scenario.cluster.sites() > 1) {
      const SitesSpec& sites = *scenario.cluster.fabric->sites;
      add(inputs, "cluster.fabric.sites.bandwidth", sites.bandwidth);
      add(inputs, "", "cluster.fabric.sites.distance", sites.distance);
      add(inputs, "", "cluster.fabric.sites.round_trip", sites.round_trip);
    }
  }
  add(inputs, "cluster.node.frontend_bandwidth", node.frontend_bandwidth);
  if (job.data) {
    add(inputs, "job.data.sample_size", job.data->sample_size);
    add(inputs, "job.data.cpu_per_sample", job.data->cpu_per_sample);
  }
  for (const std::string& tier : data_tiers(scenario)) {
    append(inputs, tier_limits(scenario, tier, false));
    add(inputs, tier, "latency", scenario.storage.at(tier).latency);
  }
  for (const std::string& tier : checkpoint_tiers(scenario)) {
    for (const NumericInput& input : tier_limits(scenario, tier, true)) {
      if (std::ranges::count(inputs, input.path(), &NumericInput::path) == 0) inputs.push_back(input);
    }
  }
  if (scenario.reliability) add_reliability(inputs, *scenario.reliability);
  if (scenario.operations) {
    add(inputs, "", "operations.crash_every", scenario.operations->crash_every);
    add(inputs, "operations.response_time", scenario.operations->response_time);
  }
  if (scenario.prices && scenario.prices->gpu_hour)
    inputs.push_back({"", "prices.gpu_hour", scenario.prices->gpu_hour->si});
  if (scenario.prices && scenario.prices->per_kwh)
    inputs.push_back({"", "prices.per_kwh", scenario.prices->per_kwh->si});
  if (scenario.prices && scenario.prices->purchase) {
    inputs.push_back({"", "prices.purchase.server", scenario.prices->purchase->server.si});
    add(inputs, "prices.purchase.life", scenario.prices->purchase->life);
  }
  if (scenario.prices && scenario.prices->preemptible)
    add(inputs, "prices.preemptible.mean_lifetime", scenario.prices->preemptible->mean_lifetime);
  return inputs;
}

}  // namespace clustersim
