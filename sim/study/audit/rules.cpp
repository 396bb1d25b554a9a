#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "models/cost/power.hpp"
#include "models/fields/codec.hpp"
#include "models/network/buffers.hpp"
#include "models/storage/storage_map.hpp"
#include "models/units/lists.hpp"
#include "models/units/readable.hpp"
#include "models/workload/parallelism/placement.hpp"
#include "sim/study/audit/audit.hpp"
#include "sim/study/optimize/layout_search.hpp"
#include "sim/study/runner/measure.hpp"

namespace clustersim {
namespace {

/// The rules of thumb are stated for a server of eight GPUs.
constexpr double gpus_a_server = 8;

RuleStatus status_of(bool holds) { return holds ? RuleStatus::pass : RuleStatus::fail; }

Finding statement(bool holds, std::string found, std::optional<Change> remedy = {}) {
  return {.status = status_of(holds),
          .found = {holds, std::move(found)},
          .threshold = {true, "yes"},
          .remedy = std::move(remedy)};
}

Finding unknown(std::string note, Reading threshold = {true, "yes"}) {
  return {.found = {{}, "-"}, .threshold = std::move(threshold), .note = std::move(note)};
}

Finding at_least(const Reading& found, const Reading& threshold) {
  const bool holds = std::get<double>(found.value) >= std::get<double>(threshold.value) * (1 - 1e-9);
  return {.status = status_of(holds), .found = found, .threshold = threshold};
}

Reading rate(Bandwidth bandwidth) { return {bandwidth.si, readable(bandwidth)}; }
Reading line_rate(Bandwidth bandwidth) {
  return {bandwidth.si, NumericInput::of("", "nics", bandwidth).text()};
}
Reading kilowatts(Watts power) { return {power.si, fmt::format("{:.5g} kW", power.si / 1e3)}; }

class Examiner {
 public:
  Examiner(const Trial& design, const Options& options)
      : design_(design),
        options_(options),
        scenario_(*design.scenario),
        cluster_(scenario_.cluster),
        job_(scenario_.job.value_or(JobSpec{})),
        spec_(scenario_.audit.value_or(AuditSpec{})) {}

  [[nodiscard]] Finding examine(Rule rule) const {
    if (!scenario_.job && entry_of(rule).evidence == Evidence::job)
      return unknown("needs a scenario with one job");
    switch (rule) {
      case Rule::bisection: return bisection();
      case Rule::node_bandwidth: return node_bandwidth();
      case Rule::storage_read: return storage(false, spec_.thresholds.storage_read, 1);
      case Rule::storage_write: return storage(true, spec_.thresholds.storage_write, 1);
      case Rule::gpudirect: return gpudirect();
      case Rule::headroom: return headroom();
      case Rule::window: return window();
      case Rule::pcie_gen5: return pcie();
      case Rule::tensor_in_nvlink: return tensor_in_nvlink();
      case Rule::nodes_fit_layout: return nodes_fit_layout();
      case Rule::mfu: return mfu();
      case Rule::power: return site(false, spec_.thresholds.power);
      case Rule::cooling: return site(true, spec_.thresholds.cooling);
      case Rule::data_in_region: return job_.data ? data_in_region() : no_data();
      case Rule::data_on_flash:
        return job_.data ? on_flash(job_.data->from, add_cache(scenario_)) : no_data();
      case Rule::checkpoints_on_flash:
        return job_.checkpoint ? on_flash(job_.checkpoint->to, stage_checkpoints(scenario_))
                               : no_checkpoints();
      case Rule::object_backed: return object_backed();
      case Rule::checkpoints_durable: return job_.checkpoint ? durable() : no_checkpoints();
      case Rule::checkpoints_pruned: return job_.checkpoint ? pruned() : no_checkpoints();
      case Rule::preprocessing_off_gpus:
        return job_.data && job_.data->ingest ? preprocessing() : declared(rule);
      default: return declared(rule);
    }
  }

 private:
  static Finding no_data() { return unknown("give job.data"); }
  static Finding no_checkpoints() { return unknown("give job.checkpoint"); }
  [[nodiscard]] const TierSpec& tier(const std::string& name) const { return scenario_.storage.at(name); }

  [[nodiscard]] Finding declared(Rule rule) const {
    ensure(entry_of(rule).evidence == Evidence::declaration, "a rule has no case in examine()");
    const auto holds = spec_.declared.holds[static_cast<std::size_t>(rule)];
    if (!holds) return unknown(fmt::format("give audit.declared.{}", name_of(rule)));
    return statement(*holds, *holds ? "declared" : "declared false");
  }

  [[nodiscard]] Finding bisection() const {
    const auto ratio = [](double value) { return Reading{value, fmt::format("{:g}:1", value)}; };
    const FabricSpec fabric = cluster_.fabric.value_or(FabricSpec{});
    const double found = fabric.oversubscription * fabric.core_oversubscription;
    Finding finding{.status = status_of(found <= spec_.thresholds.bisection),
                    .found = ratio(found),
                    .threshold = ratio(spec_.thresholds.bisection)};
    if (!job_.model.emulated()) finding.remedy = non_blocking_fabric();
    return finding;
  }

  [[nodiscard]] Finding node_bandwidth() const {
    const NodeSpec& node = cluster_.node;
    const Bandwidth wanted = spec_.thresholds.node_bandwidth;
    Finding finding = at_least(line_rate(node.nics.bandwidth * node.nics.count * gpus_a_server / node.gpus),
                               line_rate(wanted));
    const int count = node.nics.count > 0 ? node.nics.count : node.gpus;
    const std::string each = line_rate(wanted * node.gpus / gpus_a_server / count).text;
    if (!job_.model.emulated()) {
      finding.remedy =
          Change{fmt::format("NICs of {}, {} per node", each, count),
                 {fmt::format("cluster.node.nics.count={}", count), "cluster.node.nics.bandwidth=" + each}};
    }
    return finding;
  }

  [[nodiscard]] Finding headroom() const {
    const auto length = [](Meters cable) { return Reading{cable.si, readable(cable)}; };
    const Meters longest = longest_cable(cluster_);
    if (!cluster_.fabric || !cluster_.fabric->switches)
      return unknown("give cluster.fabric.switch", length(longest));
    const SwitchSpec& switches = *cluster_.fabric->switches;
    const Bandwidth port = layout_of(cluster_).nic_bandwidth;
    Finding finding = at_least(length(lossless_distance(switches, port)), length(longest));
    if (finding.status == RuleStatus::fail)
      finding.note =
          fmt::format("each port needs {} of headroom", readable(headroom_needed(switches, port, longest)));
    return finding;
  }

  [[nodiscard]] Finding window() const {
    if (cluster_.sites() == 1) return statement(true, "one site");
    const auto size = [](Bytes bytes) { return Reading{bytes.si, readable(bytes)}; };
    const SiteWindow window = site_window(scenario_);
    Finding finding = at_least(size(window.found), size(window.needed));
    finding.remedy = window.remedy;
    return finding;
  }

  /// What a tier can sustain to `gpus` of the GPUs while all use it, through its own limits and the nodes'
  /// NICs.
  [[nodiscard]] Finding storage(bool writes, Bandwidth wanted, double gpus) const {
    const std::vector<std::string> names = writes ? checkpoint_tiers(scenario_) : data_tiers(scenario_);
    if (names.empty()) return unknown(writes ? "give job.checkpoint" : "give job.data", rate(wanted));
    const std::string& name = names.front();
    const std::vector<NumericInput> limits = tier_limits(scenario_, name, writes);
    const StorageMap map(cluster_, scenario_.storage);
    const auto direction = writes ? IoDirection::write : IoDirection::read;
    const IoTraffic traffic{Bytes{1}, tier(name).bulk_request_size, 1.0 * cluster_.nodes};
    const double share = gpus / cluster_.gpus();
    HopLoads loads = map.no_loads();
    map.add_tier(loads, map.tier(name), direction, traffic);
    const Bandwidth rated = traffic.bytes / map.tightest(loads).second * share;
    if (!std::isfinite(rated.si))
      return unknown(fmt::format("give storage.{} a bandwidth", name), rate(wanted));
    map.add_network(loads, map.tier(name), direction, traffic);
    const auto [hop, time] = map.tightest(loads);
    Finding finding = at_least(rate(traffic.bytes / time * share), rate(wanted));
    if (finding.status == RuleStatus::pass) return finding;

    finding.note = "limited by " + map.hop_name(hop);
    if (!writes && design_.works()) {
      const Bandwidth needed =
          job_.data->sample_size * job_.samples_read_per_step() / design_.headline.step_time * share;
      finding.note += fmt::format("; at full speed this job reads {}", readable(needed));
    }
    Change remedy{fmt::format("{} at the threshold", name)};
    for (const NumericInput& limit : limits) {
      if (rated < wanted) remedy.sets.push_back(limit.set(wanted / rated * 1.00001));
    }
    const Bandwidth line = wanted * cluster_.node.gpus / gpus / tier(name).wire_efficiency * 1.00001;
    if (tier(name).network != StorageNetwork::fabric && map.nic(map.tier(name), direction) &&
        cluster_.node.frontend_bandwidth < line)
      remedy.sets.push_back("cluster.node.frontend_bandwidth=" + line_rate(line).text);
    if (!remedy.sets.empty()) finding.remedy = remedy;
    return finding;
  }

  [[nodiscard]] Finding gpudirect() const {
    Finding finding = storage(false, spec_.thresholds.gpudirect, gpus_a_server);
    if (!job_.data || tier(job_.data->from).gpudirect || finding.status == RuleStatus::unknown)
      return finding;
    const std::string enable = tier_set(job_.data->from, "gpudirect", "true");
    if (finding.status == RuleStatus::pass) finding.remedy = Change{"GPUDirect"};
    if (finding.remedy) finding.remedy->sets.push_back(enable);
    finding.status = RuleStatus::fail;
    finding.found.text += ", no GPUDirect";
    return finding;
  }

  [[nodiscard]] Finding pcie() const {
    const Bandwidth wanted = spec_.thresholds.pcie_gen5;
    Finding finding = at_least(rate(cluster_.node.host.pcie_bandwidth), rate(wanted));
    finding.remedy = Change{"Faster PCIe", {"cluster.node.host.pcie_bandwidth=" + exact_text(wanted)}};
    return finding;
  }

  [[nodiscard]] std::optional<Change> another_layout(
      const std::function<bool(const LayoutChoice&)>& allowed) const {
    if (job_.model.emulated() || job_.generation || !design_.works()) return std::nullopt;
    const auto layout = best_layout(scenario_, options_, {.allowed = allowed});
    return layout ? std::optional(Change{layout->summary(), layout->sets_over(scenario_)}) : std::nullopt;
  }

  [[nodiscard]] int nvlink_domain() const {
    return cluster_.node.gpu.nvlink.bandwidth.si > 0 ? std::min(cluster_.gpus_per_domain(), cluster_.gpus())
                                                     : 1;
  }

  [[nodiscard]] Finding tensor_in_nvlink() const {
    const int domain = nvlink_domain();
    const auto inside = [&](const LayoutChoice& choice) {
      return domain % tensor_span(choice.parallelism, cluster_.gpus()) == 0;
    };
    const int span = std::lcm(tensor_span(job_.parallelism, cluster_.gpus()),
                              job_.generation ? job_.generation->tensor : 1);
    Finding finding{.status = status_of(domain % span == 0),
                    .found = {1.0 * span, fmt::format("spans {}", span)},
                    .threshold = {1.0 * domain, fmt::format("divides {}", domain)}};
    if (finding.status == RuleStatus::fail) finding.remedy = another_layout(inside);
    return finding;
  }

  /// A layout that does not divide the GPUs or the batch is refused as input. These can run, and waste time.
  [[nodiscard]] std::string misfit(const LayoutChoice& choice) const {
    const ParallelismSpec& layout = choice.parallelism;
    const int stage = job_.training_gpus(cluster_.gpus()) / layout.pipeline;
    const int replicas = stage / layout.tensor / layout.context;
    const int node = cluster_.node.gpus;
    const auto straddles = [&](int gpus) { return gpus % node != 0 && node % gpus != 0; };
    if (straddles(layout.tensor * layout.context)) return "a tensor and context group straddles nodes";
    if (layout.order == RankOrder::tp_cp_dp_pp && straddles(stage)) return "a stage straddles nodes";
    if (const auto groups = straddling_racks(layout, cluster_))
      return fmt::format("{} groups straddle racks", groups->field);
    if (job_.generation)
      return straddles(job_.generation->gpus_per_replica()) ? "a replica of the generator straddles nodes"
                                                            : "";
    const int micro_batches = *job_.global_batch / replicas / choice.micro_batch;
    if (micro_batches < layout.pipeline && !job_.model.emulated())
      return "too few micro-batches to fill the pipeline";
    return layout.virtual_stages > 1 && micro_batches % layout.pipeline != 0
               ? "micro-batches do not divide by the stages"
               : "";
  }

  [[nodiscard]] Finding nodes_fit_layout() const {
    if (cluster_.domains() > 1 && cluster_.nodes % cluster_.nodes_per_domain() != 0)
      return statement(false, "an NVLink domain is partly filled");
    const std::string problem = misfit(LayoutChoice::of(job_));
    if (problem.empty()) return statement(true, "yes");
    Finding finding = statement(
        false, "no", another_layout([&](const LayoutChoice& choice) { return misfit(choice).empty(); }));
    finding.note = problem;
    return finding;
  }

  [[nodiscard]] Finding mfu() const {
    const Reading wanted{spec_.thresholds.mfu, percent(spec_.thresholds.mfu)};
    const auto found = design_.works() ? design_.headline.mfu_bf16 : std::nullopt;
    if (!found)
      return unknown(design_.works() ? "an emulated model has no MFU" : "the job does not run", wanted);
    Finding finding = at_least({*found, percent(*found)}, wanted);
    if (finding.status == RuleStatus::fail) finding.note = "`advise` ranks the ways to raise it";
    if (relative_gap(*found, spec_.thresholds.mfu) < design_.headline.error_band)
      finding.note = fmt::format("too close to call: the model's error band is {}",
                                 percent(design_.headline.error_band));
    return finding;
  }

  /// The rack or the facility, whichever has less to spare with every GPU at its rating.
  [[nodiscard]] Finding site(bool cooling, double margin) const {
    const GpuSpec& gpu = cluster_.node.gpu;
    if (!cooling && gpu.own_power_limit() < gpu.power) {
      return {.status = RuleStatus::fail,
              .found = {gpu.power_cap->si, fmt::format("GPUs capped at {:g} W", gpu.power_cap->si)},
              .threshold = {gpu.power.si, fmt::format("{:g} W", gpu.power.si)},
              .remedy = Change{"No power cap", {"cluster.node.gpu.power_cap=null"}}};
    }
    const PowerSpec spec = scenario_.power.value_or(PowerSpec{});
    const SitePower draw(spec, cluster_, scenario_.storage);
    const Watts in_all = (cooling ? draw.site(gpu.power).heat() : draw.site(gpu.power).total()) * margin;
    const std::string_view key = cooling ? "cooling" : "power";
    Finding finding = unknown(fmt::format("give power.facility.{}", key), kilowatts(in_all));
    Change remedy{fmt::format("Enough {}", key)};
    double tightest = unlimited;
    const auto consider = [&](std::string_view place, std::optional<Watts> allowed, Watts needed) {
      if (!allowed) return;
      if (*allowed < needed) add_text(remedy.sets, "power.{}.{}={:.0f} W", place, key, std::ceil(needed.si));
      if (*allowed / needed >= tightest) return;
      tightest = *allowed / needed;
      finding = at_least(kilowatts(*allowed), kilowatts(needed));
      finding.found.text += fmt::format(" a {}", place);
    };
    consider("facility", cooling ? spec.facility.cooling : spec.facility.power, in_all);
    if (const auto& rack = spec.rack)
      consider("rack", cooling ? rack->cooling : rack->power,
               draw.node(gpu.power) * std::min(rack->nodes, cluster_.nodes) * margin);
    finding.remedy = remedy;
    return finding;
  }

  [[nodiscard]] Finding data_in_region() const {
    Change remedy{"Move the data to the cluster's region"};
    std::string remote;
    for (const std::string& name : data_tiers(scenario_)) {
      if (!tier(name).wan) continue;
      remote = name;
      remedy.sets.push_back(tier_set(name, "wan", "null"));
    }
    return statement(remote.empty(), remote.empty() ? "yes" : remote + " is remote", remedy);
  }

  [[nodiscard]] Finding on_flash(const std::string& name, const Change& remedy) const {
    const TierKind kind = tier(name).kind;
    return statement(traits_of(kind).flash, std::string(name_of(kind)), remedy);
  }

  [[nodiscard]] Finding object_backed() const {
    if (!job_.data && !job_.checkpoint) return unknown("give job.data or job.checkpoint");
    const auto has_object = [&](const std::vector<std::string>& names) {
      return std::ranges::any_of(
          names, [&](const std::string& name) { return tier(name).kind == TierKind::object; });
    };
    if (job_.checkpoint && !has_object(checkpoint_tiers(scenario_)))
      return statement(false, "not for checkpoints");
    // Data that was staged before the run has its master copy in a tier that the run never reads.
    const bool any = std::ranges::any_of(
        scenario_.storage, [](const auto& entry) { return entry.second.kind == TierKind::object; });
    return statement(any, any ? "yes" : "no object store");
  }

  [[nodiscard]] Finding durable() const {
    for (const std::string& name : checkpoint_tiers(scenario_)) {
      if (!tier(name).on_nodes()) return statement(true, "on " + name);
    }
    for (const auto& [name, spec] : scenario_.storage) {
      if (spec.on_nodes() || spec.is_cache() || !scenario_.reliability) continue;
      return statement(false, "only on the nodes",
                       Change{"Drain to " + name, {"job.checkpoint.drain_to=" + json_string(name)}});
    }
    return statement(false, "only on the nodes");
  }

  [[nodiscard]] Finding pruned() const {
    const double kept = job_.checkpoint->keep.count;
    if (std::isfinite(kept)) return statement(true, fmt::format("keeps {}", kept));
    return statement(false, "keeps all", Change{"Keep three checkpoints", {"job.checkpoint.keep=3"}});
  }

  [[nodiscard]] Finding preprocessing() const {
    const IngestSpec& ingest = *job_.data->ingest;
    if (ingest.cpu_nodes) return statement(true, "on CPU nodes");
    if (ingest.cpu_per_sample.si == 0) return declared(Rule::preprocessing_off_gpus);
    const std::string nodes = fmt::format(R"(job.data.ingest.cpu_nodes={{"count":{},"cores":{}}})",
                                          cluster_.nodes, cluster_.node.host.cores);
    return statement(
        false, "on the GPU nodes",
        Change{"Preprocess on as many CPU nodes, before the run", {nodes, "job.data.ingest.ahead=true"}});
  }

  const Trial& design_;
  const Options& options_;
  const Scenario& scenario_;
  const ClusterSpec& cluster_;
  JobSpec job_;
  AuditSpec spec_;
};

}  // namespace

Finding examine(Rule rule, const Trial& design, const Options& options) {
  Finding finding = Examiner(design, options).examine(rule);
  finding.rule = rule;
  return finding;
}

}  // namespace clustersim
