#include "sim/simulation/run_notes.hpp"

#include "models/reliability/fault_model.hpp"
#include "models/units/lists.hpp"
#include "models/units/readable.hpp"

namespace clustersim {
namespace {

/// Less than this is within the noise of a few replicas.
constexpr double worthwhile_saving = 0.005;
constexpr Seconds shortest_usual_pause{0.3};  // ByteCheckpoint, arXiv:2407.20143, table 8.

std::string better_interval(const CheckpointFigures& checkpoint) {
  return fmt::format(R"(checkpointing every {} ("every": "auto") would save about {} of the run)",
                     readable(*checkpoint.best_interval), percent(checkpoint.best_interval_saves));
}

bool is_held_back(const RunResult& run) {
  const CheckpointFigures& checkpoint = *run.checkpoint;
  return checkpoint.hold_time * checkpoint.held_back > run.wall_time * worthwhile_saving &&
         checkpoint.held_back > run.checkpoints / 2;
}

std::string outlasts_interval(const RunResult& run) {
  const CheckpointFigures& checkpoint = *run.checkpoint;
  return fmt::format(
      "{} continues for {} after its pause, longer than the interval of {}, so training waits for it",
      checkpoint.drain_time > Seconds{} ? "a checkpoint's drain" : "a checkpoint's write",
      readable(checkpoint.write_time - checkpoint.pause + checkpoint.drain_time),
      readable(*run.checkpoint_interval));
}

std::string checkpoint_reason(const CheckpointSpec& spec, const RunResult& run) {
  const CheckpointFigures& checkpoint = *run.checkpoint;
  if (is_held_back(run))
    return outlasts_interval(run) + "; checkpoint less often, or raise the write bandwidth";
  if (run.checkpoints <= 1) {
    return fmt::format("the run is short, and its last checkpoint takes {}",
                       readable(checkpoint.write_time + checkpoint.drain_time));
  }
  std::string fix = spec.mode == CheckpointMode::sync
                        ? R"(write them with "mode": "async", or to a faster tier)"
                        : "write them less often, or to a faster tier";
  if (checkpoint.best_interval_saves > worthwhile_saving) fix = better_interval(checkpoint);
  return fmt::format("writing {} to storage.{} pauses training for {} every {}; {}",
                     readable(checkpoint.size), spec.to, readable(checkpoint.pause),
                     readable(*run.checkpoint_interval), fix);
}

std::string lost_work_reason(const RunResult& run) {
  std::string fix = "only faster checkpoints or fewer failures would help";
  if (!run.checkpoint) {
    fix = "add job.checkpoint";
  } else if (run.faults.restarts_from_start > run.failures / 2 && run.checkpoints > run.failures) {
    fix = "checkpoints are lost with their nodes, so set job.checkpoint.drain_to or peer_copy";
  } else if (run.checkpoint->best_interval_saves > worthwhile_saving) {
    fix = better_interval(*run.checkpoint);
  }
  const double losses = run.failures + run.incidents;
  return fmt::format("each {} loses {} of work; {}", run.stops > 0 ? "failure or stop" : "failure",
                     readable(run.breakdown[Cause::lost_work] / (losses > 0 ? losses : run.stops)), fix);
}

std::string stopped_reason(const OperationsSpec& operations, const RunResult& run) {
  if (operations.response_time * run.incidents * 2 < run.breakdown[Cause::stopped])
    return "relaunches, evaluation, planned stops or a batch ramp hold up training; see operations";
  return fmt::format(
      "after a crash or a loss spike the job waits {} for a manual relaunch (operations.response_time); "
      "relaunch it automatically",
      readable(operations.response_time));
}

std::string restart_reason(const ReliabilitySpec& reliability, const RunResult& run) {
  return fmt::format("a failure takes {} to detect, {} to relaunch and {} to restore; shorten the longest",
                     readable(reliability.detection()), readable(reliability.relaunch()),
                     readable(run.checkpoint ? run.checkpoint->restore_time : Seconds{}));
}

std::string shortage_reason(const ClusterSpec& cluster, const RunResult& run) {
  const NodesDown& down = run.faults.nodes_down;
  if (down.p99 > all_spares(cluster)) {
    return fmt::format(
        "more nodes are down than there are spares ({}) for {} of the time; {} spares would cover 99% of the "
        "time",
        all_spares(cluster), percent(down.short_share), down.p99);
  }
  return cluster.nodes_per_domain() > 1
             ? "a spare from outside a rack has no NVLink to its group, and slows every step; keep spares "
               "inside the racks (cluster.nvlink.spares_per_domain), or repair sooner"
             : "shorten the repairs of switches and nodes";
}

}  // namespace

std::string run_stall_detail(Cause cause, const Scenario& scenario, const RunResult& run) {
  const ReliabilitySpec flawless;
  const ReliabilitySpec& reliability = scenario.reliability ? *scenario.reliability : flawless;
  switch (cause) {
    case Cause::checkpoint: return run.checkpoint ? checkpoint_reason(*scenario.job->checkpoint, run) : "";
    case Cause::straggler:
      return fmt::format("a straggler holds up every step for up to {} until it is drained; detect it sooner",
                         readable(reliability.stragglers.value_or(StragglerSpec{}).detection_time));
    case Cause::lost_work: return lost_work_reason(run);
    case Cause::stopped: return stopped_reason(scenario.operations.value_or(OperationsSpec{}), run);
    case Cause::restart: return restart_reason(reliability, run);
    case Cause::waiting_for_nodes: return shortage_reason(scenario.cluster, run);
    default: return "";
  }
}

std::vector<std::string> run_warnings(const Scenario& scenario, const Result& result) {
  const RunResult& run = result.run;
  const JobSpec& job = *scenario.job;
  std::vector<std::string> warnings;
  if (run.checkpoint && is_held_back(run)) warnings.push_back("job.checkpoint: " + outlasts_interval(run));
  if (run.checkpoint && run.checkpoints > 1 && job.checkpoint->overhead == Seconds{} &&
      run.checkpoint->pause < shortest_usual_pause) {
    add_text(warnings,
             "job.checkpoint.overhead is not given, so the pause of {} covers only the data transfer; "
             "frameworks usually pause for 0.3 to 6 s",
             readable(run.checkpoint->pause));
  }
  if (scenario.reliability && scenario.reliability->on_shortage == OnShortage::shrink &&
      run.breakdown[Cause::waiting_for_nodes] > Seconds{}) {
    warnings.emplace_back(
        "reliability.on_shortage: waiting_for_nodes includes the time lost by running on fewer replicas, and "
        "any time that the job waited because it could not run on the remaining nodes or fit in their "
        "memory");
  }
  if (run.steps == 0) warnings.emplace_back("job.target: no step is completed and kept in that time");
  return warnings;
}

void warn_of_deadline(const JobSpec& job, Result& result) {
  const Forecast& forecast = result.forecast;
  if (!job.deadline || forecast.deadline_probability >= job.confidence) return;
  result.warnings.push_back(
      forecast.uncertain() || forecast.deadline_probability > 0
          ? fmt::format("job.deadline: the chance of finishing in {} is {}, below the required {}",
                        readable(*job.deadline), readable_chance(*forecast.deadline_probability),
                        percent(job.confidence))
          : fmt::format("job.deadline: the run ends after {}, more than the {} allowed",
                        readable(result.run.finish()), readable(*job.deadline)));
}

void warn_of_cost(const CostResult& cost, std::vector<std::string>& warnings) {
  if (cost.total && leaves_out_gpus(cost.bill.unpriced))
    warnings.emplace_back("prices.gpu_hour is not given, so the cost leaves out the GPUs");
}

}  // namespace clustersim
