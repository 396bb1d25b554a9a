#include "sim/scenario/validate/moot.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "models/fields/fields.hpp"
#include "models/reliability/fault_model.hpp"
#include "models/units/lists.hpp"
#include "models/workload/parallelism/model_state.hpp"
#include "sim/scenario/validate/given_fields.hpp"

namespace clustersim {
namespace {

constexpr std::string_view reads_only = "the storage command only measures reads";

/// Each function holds the rules of one section: when a field does nothing, and why.
class MootRules {
 public:
  explicit MootRules(Scenario& scenario)
      : scenario_(scenario),
        reliability_(scenario.reliability.value_or(ReliabilitySpec{})),
        faults_(reliability_, scenario.cluster),
        scheduler_(scenario.shared.scheduling()) {}

  void apply() {
    if (scenario_.storage_load) note_use(scenario_.storage_load->from);
    if (scenario_.model_load) note_use(scenario_.model_load->from, true);
    if (scenario_.only_reads()) {
      check_storage_test();
    } else {
      scenario_.job ? check_only_job() : check_jobs();
      if (scenario_.reliability) check_reliability();
      if (scenario_.prices) check_prices();
      if (scenario_.power) check_power();
    }
    for (auto& [name, tier] : scenario_.storage) check_tier(name, tier);
    moot_.move_to(scenario_.warnings);
  }

 private:
  template <class Spec>
  GivenFields given(Spec& spec, std::string_view declared, std::string path = "") {
    return {*slot_of(spec), declared, path.empty() ? std::string(declared) : std::move(path), moot_};
  }

  template <class Kinds>
  [[nodiscard]] bool strikes(Kinds kinds) const {
    return faults_.mean_gap(kinds) || std::ranges::any_of(reliability_.script, kinds, &FaultEvent::kind);
  }
  [[nodiscard]] bool strikes(FaultKind kind) const {
    return strikes([&](FaultKind other) { return other == kind; });
  }
  [[nodiscard]] bool has_faults() const {
    return strikes([](FaultKind) { return true; });
  }

  void note_use(const std::string& name, bool in_bulk = false) {
    const TierSpec& tier = scenario_.storage.at(name);
    used_.insert(name);
    in_bulk = in_bulk || tier.preload == true || tier.warm == true;
    if (in_bulk) used_in_bulk_.insert(name);
    for (const auto& [backend, share] : backends_of(tier)) note_use(backend, in_bulk);
  }

  void check_storage_test() {
    const auto ignored = [&](bool is_given, const char* path) {
      if (is_given) moot_.add(path, reads_only);
    };
    ignored(scenario_.cluster.spares > 0, "cluster.spares");
    ignored(scenario_.cluster.nvlink.spares_per_domain > 0, "cluster.nvlink.spares_per_domain");
    ignored(scenario_.reliability.has_value(), "reliability");
    ignored(scenario_.operations.has_value(), "operations");
    ignored(scenario_.start.has_value(), "start");
    ignored(scenario_.prices.has_value(), "prices");
    ignored(scenario_.power.has_value(), "power");
  }

  void check_only_job() {
    JobSpec& job = *scenario_.job;
    if (job.phases.empty()) check_job(job, "job", scenario_.cluster.nodes);
    for (std::size_t index = 0; index < job.phases.size(); ++index)
      check_job(job.phases[index].job, fmt::format("job.phases.{}", index), scenario_.cluster.nodes);
  }

  void check_job(JobSpec& job, const std::string& path, int nodes) {
    GivenFields fields = given(job, "job", path);
    const int gpus = nodes * scenario_.cluster.node.gpus;
    job.model.emulated() ? check_emulated(job, gpus, fields)
                         : check_transformer(job, job.training_gpus(gpus), fields);
    fields.moot(!job.checkpoint, {"model.state_size"}, "no checkpoint is written");
    fields.moot(!job.deadline && scenario_.shared.any(), {"confidence"}, "the job has no deadline");
    if (job.data) check_data(*job.data, fields);
    if (job.checkpoint) check_checkpoint(job, gpus, fields);
  }

  void check_emulated(const JobSpec& job, int gpus, GivenFields& fields) const {
    const ParallelismSpec& split = job.parallelism;
    constexpr const char* why = "an emulated model has only its step_time";
    const bool one_writer = job.checkpoint && !job.checkpoint->parallel_save;
    const bool sets_batch = job.global_batch == std::ceil(gpus / split.gpus_per_replica()) * job.micro_batch;
    fields.moot(!sets_batch, {"micro_batch"}, why);
    fields.moot(!sets_batch && !one_writer && reliability_.on_shortage == OnShortage::wait,
                {"parallelism.tensor", "parallelism.pipeline", "parallelism.context"}, why);
    fields.moot(!one_writer, {"parallelism.zero", "parallelism.shard_group"}, why);
    fields.moot(true, {"stack"}, why);
    fields.moot_except(
        {"model.step_time", "model.state_size", "sequence_length", "global_batch", "micro_batch",
         "parallelism.tensor", "parallelism.pipeline", "parallelism.context", "parallelism.zero",
         "parallelism.shard_group", "target", "completed", "deadline", "confidence", "data", "checkpoint"},
        why);
  }

  static void check_transformer(const JobSpec& job, int gpus, GivenFields& fields) {
    const ModelSpec& model = job.model;
    const ParallelismSpec& split = job.parallelism;
    fields.is_default(job.only_generates(), "stack.release");
    fields.moot(job.only_generates(), {"stack"}, "an inference engine uses its own kernels");
    fields.is_default(model.dense_layers == 0, "model.dense_layers");
    fields.moot(!(model.experts > 0),
                {"model.dense_layers", "model.expert_skew", "parallelism.split_experts"},
                "the model has no experts");
    fields.moot(!model.sliding_window && !model.attention_chunk, {"model.full_attention_every"},
                "no layer has a sliding_window or an attention_chunk");
    fields.is_default(split.split_experts == false, "parallelism.split_experts");
    fields.moot(split.tensor == 1, {"parallelism.tensor_overlap", "parallelism.split_experts"},
                "tensor is 1");
    const int dimensions =
        (split.tensor > 1) + (split.pipeline > 1) + (split.context > 1) + (gpus > split.gpus_per_replica());
    fields.moot(dimensions < 2, {"parallelism.order"}, "only one kind of parallelism is used");
    fields.moot(split.zero > 1, {"parallelism.bucket_size"}, "ZeRO 2 and 3 reduce layer by layer");
    fields.moot(split.zero == 0, {"parallelism.shard_group"}, "ZeRO 0 shards nothing");
    fields.moot(split.pipeline == 1 && split.virtual_stages == 1, {"parallelism.chunk_layers"},
                "there is one chunk");
  }

  void check_data(const DataSpec& data, GivenFields& fields) {
    fields.moot(data.order != AccessOrder::zipf, {"data.zipf_exponent"}, "the order is not zipf");
    fields.moot(!scenario_.storage.at(data.from).is_cache(), {"data.order", "data.zipf_exponent"},
                "the order of reads matters only to a cache");
    note_use(data.from, data.ingest.has_value());
    if (!data.ingest) return;
    note_use(data.ingest->from, true);
    if (data.ingest->via) note_use(*data.ingest->via, true);
  }

  void check_checkpoint(const JobSpec& job, int gpus, GivenFields& fields) {
    const CheckpointSpec& checkpoint = *job.checkpoint;
    const TierSpec& tier = scenario_.storage.at(checkpoint.to);
    fields.moot(!tier.on_nodes(), {"checkpoint.peer_copy"},
                "the checkpoint is written to a tier that survives the loss of a node");
    fields.moot(checkpoint.mode == CheckpointMode::sync, {"checkpoint.background_slowdown"},
                "the mode is sync");
    fields.moot(goes_with_nodes(tier) && !checkpoint.peer_copy && !checkpoint.drain_to,
                {"checkpoint.nic_share"}, "the checkpoint never leaves its node");
    fields.moot(!checkpoint.parallel_save && gpus_holding_state(job, gpus) == gpus,
                {"checkpoint.parallel_save"}, "no two replicas hold the same state");
    fields.is_default(checkpoint.bytes_per_parameter == (weight_size + job.optimizer.state_size()).si,
                      "checkpoint.bytes_per_parameter");
    fields.moot(job.model.state_size.has_value(), {"checkpoint.bytes_per_parameter"},
                "the model has a state_size");
    fields.moot(job.only_generates(), {"checkpoint.bytes_per_parameter"}, "only responses are saved");
    note_use(checkpoint.to, true);
    if (checkpoint.drain_to) note_use(*checkpoint.drain_to, true);
    if (checkpoint.peer_copy) copied_to_peers_.insert(checkpoint.to);
  }

  void check_request(JobRequest& request) {
    if (!request.preemptible) protected_.push_back(&request);
    priorities_.insert(request.priority);
    has_time_limits_ = has_time_limits_ || request.time_limit;
    if (request.model) return check_job(request.job, request.path, *request.nodes);
    constexpr const char* why = "a job with a duration only holds its nodes";
    GivenFields fields = given(request.job, "job", request.path);
    fields.moot(!request.job.deadline, {"confidence"}, "the job has no deadline");
    if (request.job.adapter) moot_.add(request.path + ".adapter", why);
    if (request.job.rl) moot_.add(request.path + ".rl", why);
    fields.moot(true, {"stack"}, why);
    fields.moot_except({"deadline", "confidence", "adapter", "rl"}, why);
  }

  void check_jobs() {
    SharedSpec& shared = scenario_.shared;
    for (ListedJob& job : shared.jobs ? std::span(*shared.jobs) : std::span<ListedJob>()) {
      check_request(job);
      if (job.count == 1 && job.every > Seconds{}) moot_.add(job.path + ".every", "count is 1");
    }
    for (JobClass& job : shared.arrivals ? std::span(shared.arrivals->mix) : std::span<JobClass>()) {
      check_request(job);
      if (job.distribution != DurationLaw::lognormal && job.sigma != JobClass{}.sigma)
        moot_.add(job.path + ".sigma", "the distribution is not lognormal");
      if (shared.arrivals->mix.size() == 1 && job.weight != JobClass{}.weight)
        moot_.add(job.path + ".weight", "the mix has one kind of job");
    }
    for (const Submission& job : shared.traced) {
      priorities_.insert(job.priority);
      has_time_limits_ = has_time_limits_ || job.time_limit;
    }
    if (shared.trace && shared.trace->format == JobTraceFormat::sacct && shared.trace->gpus_per_processor)
      moot_.add("trace.gpus_per_processor", "sacct counts GPUs itself");
    for (const JobRequest* job : protected_) {
      if (scheduler_.preemption && job->priority < *priorities_.rbegin()) continue;
      moot_.add(job->path + ".preemptible",
                scheduler_.preemption ? "no job has a higher priority" : "scheduler.preemption is off");
    }
    if (shared.scheduler) check_scheduler();
  }

  void check_scheduler() {
    GivenFields fields = given(*scenario_.shared.scheduler, "scheduler");
    fields.moot(!scheduler_.backfill, {"backfill_policy", "backfill_depth"}, "backfill is off");
    fields.moot(priorities_.size() == 1, {"order", "preemption"}, "every job has the same priority");
    fields.moot(!scheduler_.preemption && !has_time_limits_, {"grace_time"},
                "no job is preempted or has a time limit");
    fields.moot(!has_faults(), {"on_failure"}, "nothing fails");
  }

  void check_reliability() {
    using enum FaultKind;
    GivenFields fields = given(*scenario_.reliability, "reliability");
    const std::optional<OperationsSpec>& operations = scenario_.operations;
    const bool relaunches = has_faults() || scheduler_.preemption || has_time_limits_ ||
                            (operations && (operations->random() || operations->maintenance)) ||
                            (scenario_.job && scenario_.job->phases.size() > 1);
    fields.moot(!relaunches, {"restart_time"}, "nothing stops a job");
    fields.moot(!strikes([](FaultKind kind) { return !is_slow(kind); }), {"detection_time"}, "nothing fails");
    const auto sends_to_repair = [](FaultKind kind) {
      return kind != software && kind != network_switch && kind != preemption;
    };
    fields.moot(!strikes(sends_to_repair), {"repair_time"}, "no node fails");
    fields.moot(!strikes(sends_to_repair) && !strikes(preemption), {"on_shortage"}, "no node fails");
    const auto fails = [](FaultKind kind) { return !is_slow(kind) && kind != preemption; };
    fields.moot(!faults_.mean_gap(fails), {"weibull_shape", "fail_while_idle"}, "no component has an MTBF");
    const auto takes_a_while = [&](FaultKind kind) {
      return kind != preemption && faults_.mean_repair(kind) > Seconds{};
    };
    fields.moot(!faults_.mean_gap(takes_a_while), {"repair_shape"},
                "no component has both an MTBF and a repair time");
    fields.moot(scenario_.cluster.node.nics.count == 0, {"nic_mtbf", "switch_mtbf"},
                "the nodes have no NICs");
    fields.moot(!strikes(rack), {"nodes_per_rack", "rack_repair_time"}, "no rack fails");
    fields.moot(!strikes(network_switch), {"nics_per_switch", "switch_repair_time"}, "no switch fails");
    fields.is_default(reliability_.bursts && reliability_.bursts->share == 0, "bursts.share");
    fields.moot(!strikes(burst), {"bursts"}, "no node fails in a burst");
    check_stragglers(fields);
  }

  void check_stragglers(GivenFields& fields) const {
    const auto slow = [](FaultKind kind) { return is_slow(kind); };
    fields.moot(!strikes(slow), {"stragglers.slowdown", "stragglers.detection_time", "stragglers.lasts"},
                "there are no stragglers without a gpu_mtbf, node_mtbf or link_mtbf under stragglers");
    const auto takes_it = [](const FaultEvent& event) { return is_slow(event.kind) && !event.slowdown; };
    fields.moot(!faults_.mean_gap(slow) && std::ranges::none_of(reliability_.script, takes_it),
                {"stragglers.slowdown"}, "each event has its own");
  }

  void check_prices() {
    const PricesSpec& prices = *scenario_.prices;
    if (prices.minimum_term && !prices.gpu_hour)
      moot_.add("prices.minimum_term", "there is no prices.gpu_hour to commit to");
    for (const auto& [key, is_given] :
         {std::pair("extension_gpu_hour", prices.extension_gpu_hour.has_value()),
          {"idle_reuse", prices.idle_reuse > 0}}) {
      if (!is_given || prices.minimum_term) continue;
      add_text(scenario_.warnings,
               "prices.{} does not change the bill, since there is no prices.minimum_term; it affects only "
               "the terms that the forecast suggests.",
               key);
    }
  }

  void check_power() {
    const auto has_tier = [&](auto is_such) {
      return std::ranges::any_of(scenario_.storage, [&](const auto& tier) { return is_such(tier.second); });
    };
    const auto draws = [](const TierSpec& tier) {
      return !tier.is_cache() && tier.capacity && !tier.on_nodes() && !tier.wan;
    };
    const std::optional<RackSpec>& rack = scenario_.power->rack;
    GivenFields fields = given(*scenario_.power, "power");
    fields.moot(!has_tier(draws), {"storage_per_tb"}, "no shared tier on the site has a capacity");
    fields.moot(!has_tier(std::mem_fn(&TierSpec::dedicated)), {"cache_node"}, "there is no dedicated cache");
    fields.moot(rack && !rack->power && !rack->cooling && !strikes(FaultKind::rack), {"rack.nodes"},
                "a rack has no limit of power or cooling, and none fails");
  }

  void check_tier(const std::string& name, TierSpec& tier) {
    GivenFields fields = given(tier, "storage", "storage." + name);
    const bool bounded = capacity_of(tier, scenario_.cluster).si < unlimited;
    fields.is_default((tier.prices.billed_on != BilledOn::used) == (bounded && tier.kind != TierKind::object),
                      "prices.billed_on");
    fields.moot(scenario_.only_reads(),
                {"prices.per_tb_month", "prices.billed_on", "prices.per_million_requests",
                 "prices.worker_hour", "prices.circuit_month"},
                reads_only);
    fields.moot(!tier.dedicated(), {"prices.worker_hour"}, "only a dedicated cache has nodes of its own");
    fields.moot(!tier.prices.per_tb_month, {"prices.billed_on"}, "there is no per_tb_month");
    if (!used_.contains(name)) {
      add_text(scenario_.warnings, "storage.{}: nothing reads or writes this tier.", name);
      return;
    }
    const bool scales = tier.bandwidth_per_tb && tier.capacity &&
                        tier.read_bandwidth == *tier.bandwidth_per_tb * (*tier.capacity / terabytes(1));
    fields.is_default(tier.eviction == (tier.kind == TierKind::page_cache ? Eviction::random : Eviction::lru),
                      "eviction");
    fields.moot(scenario_.only_reads() && scenario_.model_load, {"eviction", "preload"},
                "every node reads each byte once, at the same time");
    fields.moot(!scales, {"bandwidth_per_tb"}, "read_bandwidth is given");
    fields.moot(tier.capacity.has_value(), {"worker_capacity"}, "capacity is given");
    fields.moot(tier.dedicated(), {"worker_cores"}, "a dedicated cache takes no cores of a GPU node");
    fields.moot(!used_in_bulk_.contains(name), {"bulk_connections", "bulk_request_size"},
                "no checkpoint, ingest or preload uses the tier");
    fields.moot(goes_with_nodes(tier) && !copied_to_peers_.contains(name), {"wire_efficiency"},
                "the tier is not reached over a network");
  }

  Scenario& scenario_;
  const ReliabilitySpec reliability_;
  const FaultModel faults_;
  const SchedulerSpec scheduler_;
  MootFields moot_;
  // What the jobs showed, for the rules that come after theirs.
  std::set<std::string> used_;
  std::set<std::string> used_in_bulk_;
  std::set<std::string> copied_to_peers_;
  std::vector<const JobRequest*> protected_;  // From preemption.
  std::set<int> priorities_;
  bool has_time_limits_ = false;
};

}  // namespace

void warn_of_moot_fields(Scenario& scenario) {
  if (scenario.job || scenario.shared.any() || scenario.only_reads()) MootRules(scenario).apply();
}

}  // namespace clustersim
