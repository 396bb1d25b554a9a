#include "sim/study/advise/levers.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "models/fields/codec.hpp"
#include "models/network/fabric_layout.hpp"
#include "models/units/lists.hpp"
#include "models/units/readable.hpp"

namespace clustersim {
namespace {

using Kind = Lever::Kind;

constexpr double least_stall = 0.002;
constexpr Bandwidth fastest_nic = gigabits_per_second(800);

const std::vector<double>& doublings() {
  static const std::vector<double> factors{2, 4, 8, 16, 32, 64, 256};
  return factors;
}

Lever single(Kind kind, std::string summary, Sets sets) {
  return {kind, {{std::move(summary), std::move(sets)}}};
}

std::string free_tier_name(const Scenario& scenario, std::string name) {
  while (scenario.storage.contains(name)) name += "2";
  return name;
}

/// A NIC for each GPU first, and then faster ones. A node without any starts from its front end's speed.
Lever more_nics(const NodeSpec& node) {
  Lever lever{Kind::purchase};
  int count = node.nics.count;
  Bandwidth speed = count > 0 ? node.nics.bandwidth : std::min(node.frontend_bandwidth, fastest_nic);
  while (count < node.gpus || (speed < fastest_nic && lever.steps.size() < 12)) {
    if (count < node.gpus) {
      count = std::clamp(count * 2, 1, node.gpus);
    } else {
      speed = std::min(speed * 2, fastest_nic);
    }
    const std::string text = NumericInput::of("", "nics", speed).text();
    lever.steps.push_back(
        {fmt::format("More network: {} NICs of {} per node", count, text),
         {fmt::format("cluster.node.nics.count={}", count), "cluster.node.nics.bandwidth=" + text}});
  }
  return lever;
}

std::vector<Lever> fabric_levers(const FabricSpec& fabric) {
  std::vector<Lever> levers;
  const auto offer = [&](bool applies, Kind kind, const char* summary, const char* set) {
    if (applies) levers.push_back(single(kind, summary, {set}));
  };
  if (fabric.oversubscription * fabric.core_oversubscription > 1)
    levers.push_back({Kind::purchase, {non_blocking_fabric()}});
  offer(fabric.kind == FabricKind::ethernet, Kind::purchase, "RDMA (RoCE) in place of TCP",
        "cluster.fabric.kind=roce");
  offer(fabric.routing == Routing::ecmp, Kind::purchase, "Adaptive routing in place of ECMP",
        "cluster.fabric.routing=adaptive");
  offer(fabric.topology == FabricTopology::fat_tree, Kind::purchase, "A rail-optimized fabric",
        "cluster.fabric.topology=rail-optimized");
  offer(fabric.kind == FabricKind::infiniband && !fabric.sharp, Kind::setting,
        "Reduce in the switches (SHARP)", "cluster.fabric.sharp=true");
  offer(fabric.placement == NodePlacement::scattered, Kind::setting, "Place the job's nodes together",
        "cluster.fabric.placement=packed");
  offer(fabric.congestion_control == CongestionControl::pfc, Kind::setting, "DCQCN in place of PFC alone",
        "cluster.fabric.congestion_control=dcqcn");
  offer(!fabric.faults.empty(), Kind::setting, "Repair the degraded links", "cluster.fabric.faults=null");
  return levers;
}

void add_cache_levers(std::vector<Lever>& levers, const Scenario& scenario, const std::string& name) {
  const TierSpec& tier = scenario.storage.at(name);
  Lever policy;
  for (const std::string_view eviction : names_of(Eviction{})) {
    if (tier.eviction && name_of(*tier.eviction) == eviction) continue;
    policy.steps.push_back({fmt::format("Another eviction policy for {}: {}", name, eviction),
                            {tier_set(name, "eviction", std::string(eviction))}});
  }
  if (tier.kind != TierKind::cache) return;
  levers.push_back(policy);
  if (!tier.warm.value_or(false))
    levers.push_back(single(Kind::purchase, fmt::format("Fill {} before the GPUs are rented", name),
                            {tier_set(name, "warm", "true")}));
  const Kind kind = tier.prices.worker_hour || tier.prices.per_tb_month ? Kind::setting : Kind::purchase;
  if (tier.capacity)
    levers.push_back(
        scaling(kind, "A larger cache", {NumericInput::of(name, "capacity", *tier.capacity)}, doublings()));
  if (tier.workers)
    levers.push_back(scaling(kind, "More cache workers",
                             {{name, "workers", 1.0 * *tier.workers, nullptr, true}}, {1.5, 2, 4, 8, 16}));
}

Lever spares_lever(const Trial& design) {
  const ClusterSpec& cluster = design.scenario->cluster;
  const double peak = design.headline.most_nodes_down;
  std::set<int> counts;
  for (const double share : {0.125, 0.25, 0.375, 0.5, 0.75, 1.0, 1.25})
    counts.insert(static_cast<int>(std::ceil(peak * share)));
  Lever lever;
  for (const int count : counts) {
    if (count > cluster.spares)
      lever.steps.push_back({fmt::format("Hot spares: {} in place of {}", count, cluster.spares),
                             {fmt::format("cluster.spares={}", count)}});
  }
  return lever;
}

/// A spare from outside a rack sends its group's traffic over the fabric. In a full rack, fewer nodes train.
Lever rack_spares_lever(const ClusterSpec& cluster) {
  const int gpus = cluster.node.gpus;
  const int places = cluster.node.gpu.rack_gpus.value_or(most_gpus) / gpus;
  Lever lever;
  const auto offer = [&](int training, int spares) {
    Change change{fmt::format("Spare nodes inside the racks: {} per rack, with {} GPUs training", spares,
                              training * gpus),
                  {fmt::format("cluster.nvlink.spares_per_domain={}", spares)}};
    if (training != cluster.nodes_per_domain())
      add_text(change.sets, "cluster.nvlink.domain={}", training * gpus);
    if (cluster.spares > 0) change.sets.emplace_back("cluster.spares=0");
    lever.steps.push_back(std::move(change));
  };
  const int training = cluster.nodes_per_domain();
  for (const int spares : {cluster.nvlink.spares_per_domain + 1, cluster.nvlink.spares_per_domain + 2}) {
    if (training + spares <= places) offer(training, spares);
  }
  for (int fewer = training - 1; lever.steps.empty() && 2 * fewer > places; --fewer) {
    if (fewer < places && cluster.nodes % fewer == 0) offer(fewer, places - fewer);
  }
  return lever;
}

void add_checkpoint_levers(std::vector<Lever>& levers, const Trial& design) {
  const Scenario& scenario = *design.scenario;
  const CheckpointSpec& checkpoint = *scenario.job->checkpoint;
  const bool local = scenario.storage.at(checkpoint.to).on_nodes();
  if (checkpoint.mode == CheckpointMode::sync)
    levers.push_back(
        single(Kind::setting, "Write checkpoints in the background", {"job.checkpoint.mode=async"}));
  if (!local) levers.push_back({Kind::setting, {stage_checkpoints(scenario)}});
  if (local && !checkpoint.peer_copy && scenario.reliability)
    levers.push_back(single(Kind::setting, "Keep a copy of each checkpoint on a peer node",
                            {"job.checkpoint.peer_copy=true"}));
  // With no failures in the scenario, a longer interval would always look better.
  if (const auto best = design.headline.best_checkpoint_interval; best && !checkpoint.every.automatic()) {
    levers.push_back(single(Kind::setting, "Another checkpoint interval: about " + readable(*best),
                            {"job.checkpoint.every=auto"}));
  }
  for (const std::string& tier : checkpoint_tiers(scenario))
    levers.push_back(
        scaling(Kind::purchase, "Faster checkpoint storage", tier_limits(scenario, tier, true), doublings()));
}

}  // namespace

bool stalls_on(const Trial& design, std::initializer_list<Cause> causes) {
  const Seconds lost = summed(causes, [&](Cause cause) { return design.headline.breakdown[cause]; });
  return lost > design.headline.wall_time * least_stall;
}

Lever scaling(Lever::Kind kind, const std::string& summary, const std::vector<NumericInput>& inputs,
              const std::vector<double>& factors) {
  Lever lever{kind};
  if (inputs.empty()) return lever;
  for (const double factor : factors) {
    if (inputs.front().text(factor) == inputs.front().text()) continue;
    Change change{fmt::format("{}: {} from {} to {}{}", summary, inputs.front().path(), inputs.front().text(),
                              inputs.front().text(factor),
                              inputs.size() > 1 ? ", and the others in proportion" : "")};
    for (const NumericInput& input : inputs) change.sets.push_back(input.set(factor));
    lever.steps.push_back(std::move(change));
  }
  return lever;
}

Change non_blocking_fabric() {
  return {"A non-blocking fabric",
          {"cluster.fabric.oversubscription=1", "cluster.fabric.core_oversubscription=1"}};
}

Change add_cache(const Scenario& scenario) {
  const std::string name = free_tier_name(scenario, "cache");
  const std::string& backend = scenario.job->data->from;
  return {fmt::format("A cache on the GPU nodes' drives, in front of {}", backend),
          {fmt::format(R"(storage.{}={{"kind":"cache","backend":{}}})", name, json_string(backend)),
           "job.data.from=" + name}};
}

Change stage_checkpoints(const Scenario& scenario) {
  const CheckpointSpec& checkpoint = *scenario.job->checkpoint;
  const std::string name = free_tier_name(scenario, "nvme");
  const std::string durable = checkpoint.drain_to.value_or(checkpoint.to);
  return {fmt::format("Checkpoint to the nodes' drives, and drain to {}", durable),
          {tier_set(name, "kind", "local-nvme"), "job.checkpoint.to=" + name,
           "job.checkpoint.drain_to=" + json_string(durable)}};
}

std::vector<Lever> network_levers(const Trial& design) {
  if (!stalls_on(design, {Cause::tensor_comm, Cause::context_comm, Cause::expert_comm, Cause::pipeline_comm,
                          Cause::data_parallel_comm, Cause::slowdown, Cause::weight_sync, Cause::generation}))
    return {};
  const ClusterSpec& cluster = design.scenario->cluster;
  std::vector<Lever> levers = fabric_levers(cluster.fabric.value_or(FabricSpec{}));
  if (cluster.sites() > 1) {
    levers.push_back({Kind::setting, {site_window(*design.scenario).remedy}});
    const Bandwidth link = cluster.fabric->sites->bandwidth;
    levers.push_back(scaling(Kind::purchase, "Faster links between the sites",
                             {NumericInput::of("", "cluster.fabric.sites.bandwidth", link)}, {2, 4, 8, 16}));
  }
  Lever everything = more_nics(cluster.node);
  if (!levers.empty()) {  // Where several limits bind, lifting one alone gains little.
    if (everything.steps.empty()) everything.steps.push_back({"A better fabric"});
    for (Change& step : everything.steps) {
      step.summary += ", with the other fabric upgrades too";
      for (const Lever& lever : levers) append(step.sets, lever.steps.front().sets);
    }
  }
  levers.push_back(more_nics(cluster.node));
  if (levers.size() > 1) levers.push_back(everything);
  return levers;
}

std::vector<Lever> power_levers(const Scenario& scenario) {
  const GpuSpec& gpu = scenario.cluster.node.gpu;
  std::vector<Lever> levers;
  if (gpu.power_cap)
    levers.push_back(single(Kind::purchase, "Remove the GPU power cap", {"cluster.node.gpu.power_cap=null"}));
  if (gpu.site_cap)
    levers.push_back(single(Kind::purchase, "Power and cool the GPUs at their full rating",
                            {"power.rack=null", "power.facility=null"}));
  return levers;
}

std::vector<Lever> data_levers(const Trial& design) {
  const Scenario& scenario = *design.scenario;
  if (!scenario.job->data || !stalls_on(design, {Cause::data_wait, Cause::ingest})) return {};
  const DataSpec& data = *scenario.job->data;
  const NodeSpec& node = scenario.cluster.node;
  std::vector<Lever> levers;
  std::vector<NumericInput> whole_path;
  for (const std::string& name : data_tiers(scenario)) {
    const TierSpec& tier = scenario.storage.at(name);
    const std::vector<NumericInput> limits = tier_limits(scenario, name, false);
    append(whole_path, limits);
    levers.push_back(scaling(Kind::purchase, "Faster storage", limits, doublings()));
    if (tier.wan)
      levers.push_back(single(Kind::purchase, fmt::format("Move {} into the cluster's region", name),
                              {tier_set(name, "wan", "null")}));
    if (tier.is_cache()) add_cache_levers(levers, scenario, name);
  }
  const TierSpec& first = scenario.storage.at(data.from);
  if (first.kind != TierKind::cache && !first.on_nodes()) {
    Change cache = add_cache(scenario);
    levers.push_back({Kind::setting, {cache}});
    cache.summary += ", filled before the GPUs are rented";
    cache.sets.push_back(tier_set(free_tier_name(scenario, "cache"), "warm", "true"));
    levers.push_back({Kind::purchase, {cache}});
  }
  const NumericInput readers{"", "job.data.readers_per_gpu", 1.0 * data.readers_per_gpu, nullptr, true};
  const NumericInput frontend =
      NumericInput::of("", "cluster.node.frontend_bandwidth", node.frontend_bandwidth);
  levers.push_back(scaling(Kind::setting, "More readers", {readers}, {2, 4, 8, 16}));
  levers.push_back(scaling(Kind::setting, "Larger shards",
                           {{"", "job.data.samples_per_request", data.samples_per_request}},
                           {4, 16, 64, 256}));
  levers.push_back(single(Kind::setting, "Prefetch more batches",
                          {fmt::format("job.data.prefetch={}", std::max(2, data.prefetch * 4))}));
  levers.push_back(scaling(Kind::purchase, "A faster front-end network", {frontend}, {2, 4, 8}));
  if (data.cpu_per_sample.si > 0)
    levers.push_back(scaling(Kind::purchase, "More CPU cores",
                             {{"", "cluster.node.host.cores", 1.0 * node.host.cores, nullptr, true}, readers},
                             {1.5, 2, 4}));
  whole_path.insert(whole_path.end(), {frontend, readers});
  levers.push_back(scaling(Kind::purchase, "A faster data path", whole_path, {2, 4, 8, 16}));
  if (data.ingest && data.ingest->cpu_nodes && !data.ingest->ahead)
    levers.push_back(
        single(Kind::setting, "Ingest before the GPUs are rented", {"job.data.ingest.ahead=true"}));
  return levers;
}

std::vector<Lever> resilience_levers(const Trial& design) {
  const Scenario& scenario = *design.scenario;
  std::vector<Lever> levers;
  if (stalls_on(design, {Cause::checkpoint, Cause::lost_work, Cause::restart})) {
    if (scenario.job->checkpoint) add_checkpoint_levers(levers, design);
    for (const auto& [name, tier] : scenario.storage) {
      if (scenario.job->checkpoint || tier.is_cache() || tier.on_nodes()) continue;
      levers.push_back(single(
          Kind::setting, "Write checkpoints to " + name,
          {fmt::format(R"(job.checkpoint={{"to":{},"every":"auto","mode":"async"}})", json_string(name))}));
    }
  }
  if (scenario.operations && scenario.operations->response_time > Seconds{} &&
      stalls_on(design, {Cause::stopped})) {
    levers.push_back(single(Kind::purchase, "Restart automatically after a crash or a loss spike",
                            {"operations.response_time=0 s"}));
  }
  if (!scenario.reliability) return levers;
  const ReliabilitySpec& reliability = *scenario.reliability;
  if (stalls_on(design, {Cause::waiting_for_nodes})) {
    if (!scenario.cluster.racks) {  // Whole racks get spares by fewer_trays_lever().
      levers.push_back(spares_lever(design));
      if (scenario.cluster.nodes_per_domain() > 1) levers.push_back(rack_spares_lever(scenario.cluster));
    }
    if (reliability.on_shortage == OnShortage::wait)
      levers.push_back(single(Kind::setting,
                              "Continue with fewer data-parallel replicas while nodes are repaired",
                              {"reliability.on_shortage=shrink"}));
  }
  if (stalls_on(design, {Cause::restart})) {
    levers.push_back(scaling(Kind::purchase, "Restart sooner",
                             {NumericInput::of("", "reliability.restart_time", reliability.relaunch()),
                              NumericInput::of("", "reliability.detection_time", reliability.detection())},
                             {0.5}));
  }
  if (reliability.stragglers && reliability.stragglers->detection_time > hours(1) &&
      stalls_on(design, {Cause::straggler}))
    levers.push_back(single(Kind::purchase, "Find and drain a slow node within an hour",
                            {"reliability.stragglers.detection_time=1 h"}));
  return levers;
}

std::vector<Lever> cuts(const Scenario& scenario) {
  const ClusterSpec& cluster = scenario.cluster;
  const std::vector<double> halvings{0.5, 0.25, 0.125};
  std::vector<Lever> levers;
  // An emulated step takes its stated time on any network, which says nothing of the network that it needs.
  if (!scenario.job->model.emulated() && cluster.node.nics.count > 0 && cluster.domains() > 1) {
    levers.push_back(scaling(
        Kind::cut, "Slower NICs",
        {NumericInput::of("", "cluster.node.nics.bandwidth", cluster.node.nics.bandwidth)}, halvings));
    const double ratio = cluster.fabric.value_or(FabricSpec{}).oversubscription;
    if (layout_of(cluster).blocks > 1)
      levers.push_back(
          scaling(Kind::cut, "Fewer spine links", {{"", "cluster.fabric.oversubscription", ratio}}, {2, 4}));
  }
  if (cluster.spares > 0) {
    Lever& fewer = levers.emplace_back(Lever{Kind::priced_cut});
    for (const int count :
         std::set<int, std::greater<>>{cluster.spares * 3 / 4, cluster.spares / 2, cluster.spares / 4, 0})
      fewer.steps.push_back({fmt::format("Fewer spares: {} in place of {}", count, cluster.spares),
                             {fmt::format("cluster.spares={}", count)}});
  }
  std::set<std::string> used;
  for (const auto& names : {data_tiers(scenario), checkpoint_tiers(scenario)})
    used.insert(names.begin(), names.end());
  for (const std::string& name : used) {
    const TierSpec& tier = scenario.storage.at(name);
    const bool billed = tier.prices.per_tb_month && tier.prices.billed_on != BilledOn::used;
    std::vector<NumericInput> speeds;
    if (tier.read_bandwidth) speeds.push_back(NumericInput::of(name, "read_bandwidth", *tier.read_bandwidth));
    if (tier.write_bandwidth)
      speeds.push_back(NumericInput::of(name, "write_bandwidth", *tier.write_bandwidth));
    if (!tier.on_nodes()) levers.push_back(scaling(Kind::cut, "Slower storage", speeds, halvings));
    if (tier.capacity && !tier.on_nodes())
      levers.push_back(scaling(billed ? Kind::priced_cut : Kind::cut, "Less storage",
                               {NumericInput::of(name, "capacity", *tier.capacity)}, halvings));
    if (tier.dedicated() && tier.workers)
      levers.push_back(scaling(tier.prices.worker_hour ? Kind::priced_cut : Kind::cut, "Fewer cache workers",
                               {{name, "workers", 1.0 * *tier.workers, nullptr, true}}, halvings));
  }
  return levers;
}

}  // namespace clustersim
