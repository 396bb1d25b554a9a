#include <algorithm>

#include <fmt/format.h>

#include "models/units/readable.hpp"
#include "sim/components/run/run.hpp"

namespace clustersim {
namespace {

std::string failures_reason(const RunPlan& plan, const RunTally& so_far) {
  const Seconds exposed = so_far.wall_time() - so_far.breakdown[Cause::waiting_for_nodes];
  const std::string fails =
      "It fails every " + readable(plan.faults.job_mtbf().value_or(exposed / so_far.failures));
  if (!plan.checkpoint) {
    return fmt::format("{} and, with no checkpoints, must run for {} without a failure; add job.checkpoint",
                       fails, readable(plan.healthy.time * plan.span.steps));
  }
  const CheckpointSpec& spec = *plan.job.checkpoint;
  if (plan.checkpoint->layout.on_nodes && !spec.drain_to && !spec.peer_copy &&
      so_far.checkpoints.writes.count > 0) {
    return fmt::format(
        "{}, and a lost node takes its shard of the checkpoints on storage.{} with it; set "
        "job.checkpoint.drain_to or peer_copy",
        fails, spec.to);
  }
  const CheckpointFigures& figures = plan.checkpoint->figures;
  return fmt::format(
      "{}, but needs {} to restart, {} to reach a checkpoint and {} to finish writing it; shorten those, or "
      "use fewer or more reliable nodes",
      fails, readable(plan.reliability.relaunch() + figures.restore_time),
      readable(plan.healthy.time * std::min(figures.interval_steps, plan.span.steps)),
      readable(figures.write_time + figures.drain_time));
}

std::string reason(const RunPlan& plan, const RunTally& so_far) {
  const auto& amounts = so_far.breakdown.amounts;
  const auto largest =
      std::max_element(amounts.begin() + step_causes, amounts.begin() + static_cast<int>(Cause::generation));
  const auto cause = static_cast<Cause>(largest - amounts.begin());
  const std::string most =
      fmt::format("{} of the time goes to {}", percent(*largest / so_far.wall_time()), name_of(cause));
  switch (cause) {
    case Cause::stopped:
    case Cause::lost_work:
    case Cause::restart:
      if (cause == Cause::stopped || so_far.stops > so_far.failures) {
        return most + (plan.checkpoint
                           ? "; checkpoint more often, or make the stops under `operations` rarer or shorter"
                           : ", since each stop under `operations` loses all progress; add job.checkpoint");
      }
      if (so_far.failures > so_far.nodes_drained) return failures_reason(plan, so_far);
      return most + ", mostly to drain slow nodes; raise reliability.stragglers.detection_time";
    case Cause::waiting_for_nodes:
      // Spares are no cure where a hundred tries have kept nothing.
      if (so_far.steps < 1 && so_far.failures > 100) return failures_reason(plan, so_far);
      return most + "; add cluster.spares, or shorten reliability.repair_time";
    case Cause::straggler: return most + "; lower reliability.stragglers.detection_time";
    case Cause::checkpoint: return most + "; checkpoint less often, or to a faster tier";
    default: return most + "; raise the storage's bandwidth";
  }
}

}  // namespace

Infeasible never_finishes(const RunPlan& plan, const RunTally& so_far) {
  return Infeasible(
      "the job never finishes (not within {}): after {} it has completed {} of its {} steps. {}",
      readable(longest_run), readable(so_far.wall_time()), with_commas(so_far.steps),
      with_commas(plan.span.steps), reason(plan, so_far));
}

}  // namespace clustersim
