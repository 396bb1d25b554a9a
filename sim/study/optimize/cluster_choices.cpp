#include <algorithm>
#include <cmath>
#include <set>

#include "models/catalog/traits.hpp"
#include "models/fields/fields.hpp"
#include "models/units/lists.hpp"
#include "models/workload/layers/transformer.hpp"
#include "sim/scenario/document.hpp"
#include "sim/scenario/spec_json.hpp"
#include "sim/scenario/validate/validate.hpp"
#include "sim/simulation/forecasting.hpp"
#include "sim/study/optimize/optimize.hpp"

namespace clustersim {
namespace {

/// The fields as written, before any rule that spans them. None if one is wrong by itself.
std::optional<Scenario> unvalidated(const ScenarioSource& source) {
  Scenario scenario;
  Problems problems;
  read_spec(Document(source.text, source.path, source.sets, source.files).merged(), *slot_of(scenario), "",
            problems, source.files);
  fill_racks(scenario.cluster);
  return problems.empty() && scenario.job ? std::optional(scenario) : std::nullopt;
}

/// The nodes that would meet the deadline at the GPUs' peak, which no design reaches.
std::optional<double> nodes_at_peak(const Scenario& scenario, Seconds deadline) {
  const JobSpec& job = *scenario.job;
  const TargetSpec& target = job.target;
  std::optional<double> tokens;
  if (target.tokens) tokens = target.tokens->value;
  if (target.samples) tokens = target.samples->value * *job.tokens_per_sample();
  if (target.steps) tokens = target.steps->value * *job.tokens_per_step();
  if (!tokens || job.completed || job.generation) return std::nullopt;
  const NodeSpec& node = scenario.cluster.node;
  const FlopRate peak = traits_of(job.precision).peak(node.gpu);
  return training_flops_per_token(job, Mask::causal) * *tokens / (peak * node.gpus * deadline);
}

/// Four counts an octave, in whole NVLink domains. A batch is usually a power of two, so any odd factor of
/// the count has to go into the pipeline, and only small ones can.
Axis node_counts(const Scenario& scenario, const std::optional<Seconds>& deadline) {
  const ClusterSpec& cluster = scenario.cluster;
  const auto at_peak = deadline ? nodes_at_peak(scenario, *deadline) : std::nullopt;
  const JobSpec& job = *scenario.job;
  const double allowed =
      allowance_for(scenario, job, scenario.calibration.validated.error_band, true).factor(job.confidence);
  const double fewest = at_peak ? *at_peak * allowed * 1.25 : cluster.nodes / 4.0;
  const double most =
      at_peak ? std::max(*at_peak * allowed * 8, 2.0 * cluster.nodes_per_domain()) : cluster.nodes * 8.0;
  std::set<double> counts{1.0 * cluster.nodes};
  for (int octave = 0; std::ldexp(1, octave) <= most_gpus; ++octave) {
    for (const int odd : {1, 3, 5, 7}) {
      const double nodes = std::ldexp(odd, octave) * cluster.nodes_per_domain();
      if (nodes >= fewest && nodes <= most && nodes * cluster.node.gpus <= most_gpus) counts.insert(nodes);
    }
  }
  Axis axis{cluster.racks ? "cluster.racks" : "cluster.nodes"};
  for (const double nodes : counts)
    axis.values.push_back(fmt::format("{:.0f}", cluster.racks ? nodes / cluster.nodes_per_domain() : nodes));
  return axis;
}

bool varies(const OptimizePlan& plan, std::initializer_list<std::string_view> paths) {
  return std::ranges::any_of(plan.choices.axes,
                             [&](const Axis& axis) { return std::ranges::count(paths, axis.path) > 0; });
}

/// Each choice, with each usual number of GPUs that train in a rack.
std::vector<Sets> with_rack_domains(const std::vector<Sets>& choices, const ScenarioSource& source) {
  std::vector<Sets> all;
  for (const Sets& choice : choices) {
    const std::optional<Scenario> written = unvalidated(source.with(choice));
    if (!written || !written->cluster.racks || written->job->model.emulated()) {
      all.push_back(choice);
      continue;
    }
    const std::vector<int> usual = usual_rack_domains(written->cluster.node);
    std::set<int, std::greater<>> domains(usual.begin(), usual.end());
    domains.insert(written->cluster.gpus_per_domain());
    for (const int domain : domains) {
      all.push_back(choice);
      add_text(all.back(), "cluster.nvlink.domain={}", domain);
    }
  }
  return all;
}

Scenario with_any_round(const ScenarioSource& source, const Scenario& as_written) {
  const JobSpec& written = *as_written.job;
  const ClusterSpec& cluster = as_written.cluster;
  Sets plain{"job.generation.tensor=1", "job.generation.expert=1"};
  if (written.rl) append(plain, {"job.parallelism=null", "job.offload=null", "job.micro_batch=1"});
  if (written.rl && written.rl->separate())
    add_text(plain, "job.rl.generation_gpus={}", cluster.nodes > 1 ? cluster.node.gpus : 1);
  Scenario scenario = source.scenario(plain);
  JobSpec& job = *scenario.job;
  job = LayoutChoice::of(written).applied_to(job);
  job.generation->tensor = written.generation->tensor;
  job.generation->expert = written.generation->expert;
  job.offload = written.offload;
  job.rl = written.rl;
  return scenario;
}

}  // namespace

Scenario read_with_any_layout(const ScenarioSource& source) {
  const std::optional<Scenario> written = unvalidated(source);
  if (written && written->job->generation && written->job->phases.empty())
    return with_any_round(source, *written);
  if (!written || written->job->model.emulated() || !written->job->global_batch ||
      !written->job->phases.empty()) {
    Scenario scenario = source.scenario();
    refuse_phases(scenario, "optimize");
    if (!scenario.job) throw InputError({{"job", "is missing; optimize needs a job", scenario.file}});
    return scenario;
  }
  const double gpus = 1.0 * written->cluster.nodes * written->cluster.node.gpus;
  Scenario scenario =
      source.scenario({"job.parallelism=null", "job.offload=null", "operations=null", "job.micro_batch=1",
                       fmt::format("job.global_batch={}", std::min<double>(gpus, most_gpus))});
  scenario.job = LayoutChoice::of(*written->job).applied_to(*scenario.job);
  scenario.job->global_batch = written->job->global_batch;
  scenario.job->offload = written->job->offload;
  return scenario;
}

Sets fixed_by(const OptimizePlan& plan, const ScenarioSource& source) {
  const Scenario scenario = read_with_any_layout(source);
  Sets sets;
  if (!unvalidated(source)->job->global_batch && !scenario.job->generation)
    add_text(sets, "job.global_batch={}", *scenario.job->global_batch);
  const Json written = Document(source.text, source.path, source.sets, source.files).merged();
  for (const char* path : {"cluster.nodes", "cluster.nvlink.spares_per_domain"}) {
    if (scenario.cluster.racks && find_path(written, path)) add_text(sets, "{}=null", path);  // They follow.
  }
  if (plan.deadline) sets.push_back("job.deadline=" + exact_text(*plan.deadline));
  return sets;
}

std::vector<Sets> cluster_choices(const OptimizePlan& plan, const ScenarioSource& source) {
  const auto& axes = plan.choices.axes;
  std::vector<Sets> choices = axes.empty() ? std::vector<Sets>(1) : plan.choices.points();
  if (!varies(plan, {"cluster", "cluster.nvlink", "cluster.nvlink.domain"}))
    choices = with_rack_domains(choices, source);
  const bool sized = varies(plan, {"cluster", "cluster.nodes", "cluster.racks"});
  if (sized || (!plan.deadline && !plan.budget)) return choices;
  std::vector<Sets> all;
  for (const Sets& choice : choices) {
    const Scenario scenario = read_with_any_layout(source.with(choice));
    if (scenario.job->model.emulated()) {  // Its step takes as long on any number of nodes.
      all.push_back(choice);
      continue;
    }
    const Axis counts = node_counts(scenario, plan.budget ? std::nullopt : plan.deadline);
    for (const std::string& count : counts.values) {
      all.push_back(choice);
      all.back().push_back(counts.path + "=" + count);
    }
  }
  return all;
}

}  // namespace clustersim
