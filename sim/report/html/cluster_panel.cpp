#include <algorithm>
#include <set>
#include <utility>

#include "models/fields/codec.hpp"
#include "models/storage/storage_map.hpp"
#include "models/units/lists.hpp"
#include "models/units/readable.hpp"
#include "sim/report/html/charts.hpp"
#include "sim/report/html/panels.hpp"
#include "sim/report/result_parts.hpp"

namespace clustersim {
namespace {

constexpr std::size_t most_stages_shown = 64;

std::string port_speed(Bandwidth rate) { return with_commas(rate / gigabits_per_second(1)) + " Gb/s"; }

class ClusterDrawing {
 public:
  ClusterDrawing(const Scenario& scenario, const Result& result)
      : scenario_(scenario), node_(scenario.cluster.node), result_(result) {
    const ClusterSpec& cluster = scenario.cluster;
    add({.name = counted(cluster.gpus(), "GPU"),
         .about = fmt::format("{}, {} each", counted(cluster.nodes, "node"), counted(node_.gpus, "GPU")),
         .full = result.run.gpu_utilization,
         .load = percent(result.run.gpu_utilization) + " computing"});
    add_fabric();
    if (!scenario.storage.empty()) add_storage();
  }

  PartsChart chart;

 private:
  int add(ClusterPart part) {
    chart.parts.push_back(std::move(part));
    return static_cast<int>(chart.parts.size()) - 1;
  }

  [[nodiscard]] const LinkCounters& links(LinkKind kind) const {
    return result_.step.fabric.links[static_cast<std::size_t>(kind)];
  }

  int add_links(LinkKind kind, const std::string& name, const std::string& about, int parent) {
    if (!result_.step.trains_layers())
      return add({name,
                  about,
                  parent,
                  {},
                  result_.shared       ? "Varies by job"
                  : result_.step.round ? "Part of generation time"
                                       : "Part of the given step time"});
    const LinkCounters& counters = links(kind);
    const std::string load = fmt::format("{} mean, {} peak", percent(counters.mean_utilization),
                                         percent(counters.peak_utilization));
    return add({name,
                about,
                parent,
                counters.mean_utilization,
                load,
                {load, readable(counters.carried) + " per step, over all links"}});
  }

  void add_fabric() {
    const ClusterSpec& cluster = scenario_.cluster;
    if (node_.gpu.nvlink.bandwidth.si > 0 && cluster.gpus() > 1) {
      add_links(
          LinkKind::nvlink, "NVLink",
          fmt::format("{}, domains of {}", readable(node_.gpu.nvlink.bandwidth), cluster.gpus_per_domain()),
          0);
    }
    if (links(LinkKind::pcie).carried.si > 0)
      add_links(LinkKind::pcie, "PCIe, for collectives", readable(node_.host.pcie_bandwidth) + " per GPU", 0);
    if (links(LinkKind::socket).carried.si > 0)
      add_links(LinkKind::socket, "Between CPU sockets", readable(cluster.numa.bandwidth), 0);
    const FabricInventory parts = inventory_of(cluster);
    if (parts.tiers == 0) return;
    const auto switches = [](double count) {
      return with_commas(count) + (count == 1 ? " switch" : " switches");
    };
    int below =
        add_links(LinkKind::nic, "NICs to leaf switches",
                  fmt::format("{} × {} per node", node_.nics.count, port_speed(node_.nics.bandwidth)), 0);
    const FabricSpec fabric = cluster.fabric.value_or(FabricSpec{});
    if (parts.tiers > 1) {
      below = add_links(LinkKind::uplink, "Leaf to spine",
                        fmt::format("{:g}:1, {}", fabric.oversubscription, switches(parts.spine_switches)),
                        below);
    }
    if (parts.tiers > 2) {
      below = add_links(
          LinkKind::core, "Spine to core",
          fmt::format("{:g}:1, {}", fabric.core_oversubscription, switches(parts.core_switches)), below);
    }
    if (cluster.sites() > 1) {
      add_links(LinkKind::site, "Between sites",
                fmt::format("{} sites, {} per site", cluster.sites(), port_speed(fabric.sites->bandwidth)),
                below);
    }
  }

  /// A part shows the highest utilization among its hops.
  [[nodiscard]] ClusterPart over_hops(ClusterPart part, const std::string& owner,
                                      std::initializer_list<HopKind> kinds) const {
    part.load = result_.shared && owner == "node" ? "Varies by job" : "No traffic";
    for (const HopKind kind : kinds) {
      const auto hop =
          std::ranges::find(result_.storage.hops, fmt::format("{}.{}", owner, name_of(kind)), &HopResult::id);
      if (hop == result_.storage.hops.end()) continue;
      part.hops.push_back(
          fmt::format("{}: {}{}", capitalised(hop->name), percent(hop->utilization),
                      hop->saturated.si > 0 ? ", saturated for " + readable(hop->saturated) : ""));
      if (part.full >= hop->utilization) continue;
      part.full = hop->utilization;
      part.load = percent(hop->utilization) + " used";
    }
    return part;
  }

  int add_if_used(const ClusterPart& part) { return part.full ? add(part) : part.parent; }

  void add_storage() {
    using enum HopKind;
    const int host =
        add(over_hops({"Hosts", "PCIe, memory, CPUs", 0}, "node", {pcie_in, pcie_out, host_memory, cores}));
    const int drives_part = add_if_used(
        over_hops({"Local NVMe", readable(node_.nvme.read_bandwidth) + " per node", host}, "node", {drives}));
    const int frontend =
        add_if_used(over_hops({"Front-end NICs", port_speed(node_.frontend_bandwidth) + " per node", host},
                              "node", {frontend_in, frontend_out}));
    const int fabric = add_if_used(
        over_hops({"Fabric NICs", "Storage traffic only", host}, "node", {fabric_in, fabric_out}));
    std::map<std::string, double> behind_a_cache;
    for (const auto& [name, tier] : scenario_.storage) behind_a_cache.merge(backends_of(tier));
    for (const auto& [name, tier] : scenario_.storage) {
      if (behind_a_cache.contains(name)) continue;
      const int network = tier.network == StorageNetwork::fabric ? fabric : frontend;
      add_tier(name, tier.kind == TierKind::local_nvme   ? drives_part
                     : tier.kind == TierKind::page_cache ? host
                                                         : network);
    }
  }

  void add_tier(const std::string& name, int parent) {
    using enum HopKind;
    if (!drawn_.insert(name).second) return;
    const TierSpec& tier = scenario_.storage.at(name);
    const std::string owner = "storage." + name;
    if (tier.wan)
      parent =
          add(over_hops({"WAN circuit", port_speed(tier.wan->bandwidth), parent}, owner, {wan_out, wan_in}));
    std::string about(name_of(tier.kind));
    if (tier.read_bandwidth) about += ", " + readable(*tier.read_bandwidth);
    ClusterPart part = over_hops({name, about, parent}, owner, {server, requests, workers_out, workers_in});
    const auto counters = std::ranges::find(result_.storage.tiers, name, &TierResult::name);
    if (counters != result_.storage.tiers.end()) {
      const Bytes moved = counters->read_bytes + counters->written_bytes;
      if (!part.full && moved.si > 0) part.load = readable(moved) + " transferred";
      if (counters->hit_rate)
        part.about = fmt::format("{}, {} hit rate", name_of(tier.kind), percent(*counters->hit_rate));
    }
    const int added = add(std::move(part));
    for (const auto& [backend, share] : backends_of(tier)) add_tier(backend, added);
  }

  const Scenario& scenario_;
  const NodeSpec& node_;
  const Result& result_;
  std::set<std::string> drawn_;
};

}  // namespace

Html cluster_panel(const Scenario& scenario, const Result& result) {
  std::vector<Fact> facts =
      result.step.trains_layers() ? fabric_facts(result.step.fabric) : std::vector<Fact>{};
  append(facts, storage_facts(result.storage));
  return panel("The cluster",
               "Colours show mean utilization: over a healthy step for the fabric, and over the whole run "
               "for storage. A link that saturates at its peak can stall the GPUs even if its mean is low.",
               joined({chart_html(ClusterDrawing(scenario, result).chart), html_facts(facts)}));
}

Html power_panel(const EnergyResult& energy) {
  BarChart chart{{"Mean power", ChartUnit::watts}};
  const auto add = [&](const std::string& label, Watts power, const char* colour, bool strong) {
    if (power.si > 0)
      chart.rows.push_back({label,
                            fmt::format("{} · {}", readable(power), readable(power * energy.time)),
                            {{0, power.si, colour}},
                            strong});
  };
  for (std::size_t consumer = 0; consumer < consumers; ++consumer)
    add(key_label(names_of(Consumer{})[consumer]), energy.mean.parts[consumer], "series0", false);
  add("Total", energy.mean.total(), "faint", true);
  chart.guides.push_back({energy.peak.si, "Full load"});
  return panel("Power and energy", {}, chart_html(chart));
}

Html memory_panel(const StepResult& step) {
  if (!step.model) return {};
  const MemoryUse& memory = step.model->memory;
  BarChart chart{{"Memory of one GPU", ChartUnit::memory}, {}, {{memory.usable.si, "Usable"}}};
  const bool generates = step.round && step.round->shows_generator();
  const std::size_t stride = (memory.stages.size() + most_stages_shown - 1) / most_stages_shown;
  for (std::size_t number = 0; number < memory.stages.size(); ++number) {
    const StageMemory& stage = memory.stages[number];
    const bool fullest = std::cmp_equal(number, memory.fullest_stage);
    if (number % stride != 0 && !fullest) continue;
    BarRow row{.label = generates ? "Generator" : fmt::format("Stage {}", number),
               .note = readable_memory(stage.total()),
               .strong = fullest};
    std::size_t colour = 0;
    for (const auto& [name, bytes] :
         {std::pair("Weights", stage.weights), std::pair("Gradients", stage.gradients),
          std::pair("Optimizer state", stage.optimizer),
          std::pair(generates ? "KV cache" : "Activations", stage.activations),
          std::pair("Logits", stage.logits), std::pair("Buffers", stage.buffers)}) {
      row.stack(bytes.si, series_colour(colour++), name);
    }
    chart.rows.push_back(std::move(row));
  }
  std::vector<std::string> ways =
      mapped(step.ways_to_fit, [&](const std::string& way) { return "It would fit with " + way; });
  return panel("Memory",
               fmt::format("Peak memory is {} per GPU, of {} usable.", readable_memory(memory.peak()),
                           readable_memory(memory.usable)),
               joined({chart_html(chart), html_list(ways)}));
}

}  // namespace clustersim
