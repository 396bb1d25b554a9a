#include "sim/components/cluster/shared_plan.hpp"

#include <algorithm>
#include <cmath>

#include "models/scheduling/job_share.hpp"

namespace clustersim {
namespace {

JobSpec spec_of(const Submission& job) {
  JobSpec spec = job.request ? job.request->job : JobSpec{};
  if (!job.duration) return spec;
  spec.model.step_time = job.duration;
  spec.global_batch = 1;
  return spec;
}

}  // namespace

SharedPlan::SharedPlan(const SharedInputs& inputs)
    : SharedInputs(inputs),
      scheduler(shared.scheduling()),
      tiers(common_tiers(cluster, given_tiers)),
      faults(reliability, cluster),
      job_reliability(reliability),
      random(shared.arrivals || scheduler.placement == JobPlacement::random ||
             faults.mean_gap([](FaultKind) { return true; })),
      steps(cluster, calibration, options) {
  job_reliability.script = {};
}

RunSpan span_of(const Submission& job) {
  if (job.duration) return {.steps = 1};
  RunSpan span = span_of(job.request->job);
  if (span.duration) {
    span.duration = std::max(*span.duration * job.length, microseconds(1));
  } else {
    span.steps = std::max(1.0, std::round(span.steps * job.length));
  }
  return span;
}

JobPlan::JobPlan(const SharedPlan& shared, const Submission& job) : job_(spec_of(job)) {
  if (!job.duration) placed_ = &shared.steps.at_best(*job.request);
  make_run(shared, job, span_of(job));
}

JobPlan::JobPlan(const SharedPlan& shared, const Submission& job, const RunSpan& left,
                 const std::vector<int>& places, bool ingested)
    : job_(spec_of(job)) {
  if (!job.duration) placed_ = &shared.steps.on(*job.request, places);
  if (ingested && job_.data) job_.data->ingest.reset();
  make_run(shared, job, left);
}

void JobPlan::make_run(const SharedPlan& shared, const Submission& job, const RunSpan& left) {
  job_.completed = {.steps = Count{left.first_step}};
  job_.target = {.duration = left.duration};
  if (!left.duration) job_.target.steps = Count{left.first_step + left.steps};
  if (job_.data || job_.checkpoint)
    tiers_ = tiers_for_share(shared.tiers, static_cast<double>(job.nodes) / shared.cluster.nodes);
  if (!placed_) {
    ClusterSpec part = cluster_at_best(shared.cluster, job.nodes);
    part.node.gpu.power_cap = part.node.gpu.site_cap = std::nullopt;  // Its duration is as given.
    single_step_.emplace(std::move(part), job_, shared.calibration, shared.options);
  }
  PlacedStep& step = placed_ ? *placed_ : *single_step_;
  run_.emplace(RunInputs{.cluster = step.cluster,
                         .tiers = tiers_,
                         .job = job_,
                         .reliability = shared.job_reliability,
                         .steps = step.steps,
                         .options = shared.options},
               step.healthy.timing);
  run_->span.resumed = left.resumed;
}

}  // namespace clustersim
