#include <algorithm>

#include "models/reliability/fault_model.hpp"
#include "models/reliability/run_span.hpp"
#include "models/units/lists.hpp"
#include "models/units/readable.hpp"
#include "models/workload/parallelism/model_state.hpp"
#include "sim/scenario/traces/traces.hpp"
#include "sim/scenario/validate/validate.hpp"

namespace clustersim {
namespace {

void validate_amount(const TargetSpec& amount, const std::string& path, const JobSpec& job,
                     Problems& problems) {
  if (amount.measures_given() > 1) {
    add_problem(problems, path, "has several units; keep one of tokens, samples, steps, epochs and duration");
  }
  if (amount.tokens && !job.tokens_per_step()) {
    add_problem(problems, path + ".tokens",
                "needs job.sequence_length; give that, or count steps or samples");
  }
  if (amount.epochs && !job.samples_per_epoch()) {
    add_problem(problems, path + ".epochs",
                "needs job.data.size or job.documents.count; give one, or count steps, samples or tokens");
  }
}

void validate_target(Scenario& scenario, Problems& problems) {
  const JobSpec& job = *scenario.job;
  const std::size_t problems_before = problems.size();
  validate_amount(job.target, "job.target", job, problems);
  if (job.completed) validate_amount(*job.completed, "job.completed", job, problems);
  if (job.completed && job.completed->duration && !job.target.duration) {
    add_problem(problems, "job.completed.duration",
                "does not determine the steps done; give steps, samples, tokens or epochs");
  }
  if (problems.size() > problems_before) return;
  const RunSpan span = span_of(job);
  if (span.duration ? *span.duration < microseconds(1) : span.steps < 1) {
    problems.push_back(
        span.resumed
            ? Problem{"job.completed", "is not less than job.target, so nothing is left to run; lower it"}
            : Problem{"job.target", "is zero, so there is nothing to run; raise it"});
  } else if (span.first_step > 1e12) {
    add_problem(problems, "job.completed",
                "exceeds the limit of 1e12 steps; subtract it from the target instead");
  }
  const bool in_epochs = job.target.epochs || (job.completed && job.completed->epochs);
  if (job.documents && job.documents->count && (!in_epochs || (job.data && job.data->size))) {
    add_text(scenario.warnings, "job.documents.count does nothing, since {}.",
             in_epochs ? "job.data.size sets the epoch" : "the target is not in epochs");
  }
  if (job.target.measures_given() == 0) {
    add_text(scenario.assumptions, "No job.target: the run is {} steps.", default_target_steps);
  }
}

void validate_checkpoint(Scenario& scenario, Problems& problems) {
  const JobSpec& job = *scenario.job;
  CheckpointSpec& checkpoint = *scenario.job->checkpoint;
  if (!checkpoint.stated_bytes_per_parameter)
    checkpoint.stated_bytes_per_parameter = (weight_size + job.optimizer.state_size()).si;
  checkpoint.bytes_per_parameter = *checkpoint.stated_bytes_per_parameter;
  const TierSpec* first = named_tier(scenario.storage, checkpoint.to, "job.checkpoint.to", problems);
  if (checkpoint.drain_to) {
    const TierSpec* second =
        named_tier(scenario.storage, *checkpoint.drain_to, "job.checkpoint.drain_to", problems);
    if (second && (second == first || second->on_nodes())) {
      add_problem(
          problems, "job.checkpoint.drain_to",
          "must be another tier, and one that survives the loss of a GPU node; name one, or remove it");
    }
  }
  if (job.model.emulated() && !job.model.state_size) {
    add_problem(problems, "job.model.state_size",
                R"(is missing, so a checkpoint has no size; give one, like "1 TB")");
  }
  if (!first || !first->on_nodes()) return;
  if (checkpoint.peer_copy && scenario.cluster.nodes < 2) {
    add_problem(problems, "job.checkpoint.peer_copy", "needs a second node; remove it, or set drain_to");
  }
  if (!checkpoint.parallel_save) {
    add_problem(problems, "job.checkpoint.parallel_save",
                "false is not modelled for a tier on the nodes; remove it, or write to a shared tier");
  }
  if (scenario.reliability && !checkpoint.peer_copy && !checkpoint.drain_to) {
    add_text(scenario.warnings,
             "job.checkpoint: storage.{} is on the nodes, so losing one node loses every checkpoint; set "
             "drain_to or peer_copy",
             checkpoint.to);
  }
}

void read_script(Scenario& scenario, Problems& problems, const InputFiles& files) {
  ReliabilitySpec& reliability = *scenario.reliability;
  const int nodes = scenario.cluster.nodes;
  for (std::size_t index = 0; index < reliability.events.size(); ++index) {
    for (const Problem& problem : event_problems(reliability.events[index], nodes)) {
      problems.push_back({fmt::format("reliability.events.{}.{}", index, problem.path), problem.message});
    }
  }
  reliability.script = reliability.events;
  if (reliability.trace) {
    try {
      const std::string& path = reliability.trace->path;
      UnreadColumns others;
      append(reliability.script, parse_fault_trace(files.read(path), path, nodes, &others));
      if (!others.names.empty())
        add_text(scenario.assumptions, "reliability.trace: these columns are not read: {:.200}.",
                 joined_by(others.names, ", "));
      for (const std::string& doubt : others.doubts)
        add_text(scenario.warnings, "reliability.trace: {}.", doubt);
    } catch (const InputError& error) {
      append(problems, error.problems);
    }
  }
  std::ranges::stable_sort(reliability.script, {}, &FaultEvent::at);
}

void validate_reliability(Scenario& scenario, Problems& problems, const InputFiles& files) {
  ReliabilitySpec& reliability = *scenario.reliability;
  read_script(scenario, problems, files);
  if (!reliability.bursts &&
      std::ranges::count(reliability.script, FaultKind::burst, &FaultEvent::kind) > 0) {
    problems.push_back({"reliability.bursts",
                        R"(is missing, so a scripted burst has no size; give {"share": 0, "nodes": N})"});
  }
  const int preemptible = reliability.preemptible ? reliability.preemptible->nodes : 0;
  if (std::ranges::any_of(reliability.script, [&](const FaultEvent& event) {
        return event.kind == FaultKind::preemption && event.node >= preemptible;
      })) {
    add_problem(problems, "prices.preemptible.nodes",
                "is {}, so a scripted preemption hits a node that is not preemptible; raise it, since the "
                "preemptible nodes are the job's first ones",
                preemptible);
  }
  if (!scenario.job && !scenario.shared.any()) return;
  std::vector<std::string>& assumed = scenario.assumptions;
  const FaultModel faults(reliability, scenario.cluster);
  if (reliability.script.empty() && !faults.mean_gap([](FaultKind) { return true; })) {
    assumed.emplace_back("No MTBF or event under reliability: nothing fails.");
    return;
  }
  if (!reliability.restart_time) {
    assumed.push_back("No reliability.restart_time: a relaunch takes " + readable(reliability.relaunch()) +
                      ".");
  }
  if (reliability.script.empty() &&
      !faults.mean_gap([](FaultKind kind) { return kind != FaultKind::preemption; })) {
    assumed.emplace_back("No MTBF or event under reliability: nodes are preempted, but nothing fails.");
    return;
  }
  if (!reliability.detection_time) {
    assumed.push_back("No reliability.detection_time: a failure is detected after " +
                      readable(reliability.detection()) + ".");
  }
  if (!reliability.repair_time)
    assumed.emplace_back("No reliability.repair_time: a failed node is replaced at once.");
}

}  // namespace

void validate_run(Scenario& scenario, Problems& problems, const InputFiles& files) {
  if (scenario.reliability) validate_reliability(scenario, problems, files);
  if (!scenario.job) return;
  validate_target(scenario, problems);
  std::vector<std::string>& assumed = scenario.assumptions;
  if (scenario.job->checkpoint) {
    validate_checkpoint(scenario, problems);
  } else {
    assumed.emplace_back(scenario.reliability ? "No job.checkpoint: a failure loses all progress so far."
                                              : "No job.checkpoint: none are written.");
  }
  if (!scenario.reliability) assumed.emplace_back("No reliability: there are no failures or stragglers.");
  if (!scenario.prices) assumed.emplace_back("No prices: the cost leaves out the GPUs.");
}

}  // namespace clustersim
