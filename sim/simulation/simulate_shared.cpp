#include <algorithm>
#include <set>

#include <boost/algorithm/string/replace.hpp>

#include "models/units/lists.hpp"
#include "models/units/readable.hpp"
#include "sim/simulation/forecasting.hpp"
#include "sim/simulation/replicas.hpp"
#include "sim/simulation/run_notes.hpp"
#include "sim/simulation/shared_replicas.hpp"
#include "sim/simulation/site.hpp"

namespace clustersim {
namespace {

JobRecord record_of(const JobTally& job, const SharedBill& bills) {
  const Submission& submission = job.submission;
  const Bill bill = bills.of_job(job);
  return {.name = submission.name,
          .state = job.state,
          .nodes = submission.nodes,
          .priority = submission.priority,
          .submit = submission.submit,
          .start = submission.submit + job.first_wait,
          .end = submission.submit + job.run.wall_time(),
          .wait = job.wait(),
          .held = job.held(),
          .useful = job.useful,
          .requeues = job.starts - 1,
          .preemptions = job.preemptions,
          .backfills = job.backfills,
          .failures = job.run.failures,
          .leaf_spread = job.held() > Seconds{} ? job.spread_time / job.held() : 1,
          .cost = bill.priced ? std::optional(bill.total()) : std::nullopt};
}

Bottleneck job_bottleneck(const Result& result) {
  const std::optional<Cause> cause = largest_stall(result.run.breakdown, result.run.wall_time);
  if (!cause) return {.summary = no_stall};
  const std::string verdict = cause == Cause::data_wait ? data_verdict(result.storage) : "";
  return {cause, fmt::format("The largest stall is {}, at {} of the time.{}{}", in_words(*cause),
                             percent(result.run.breakdown[*cause] / result.run.wall_time),
                             verdict.empty() ? "" : " ", verdict)};
}

ReportedJob report_of(const Scenario& scenario, const SharedPlan& plan, SharedReplicas& replicas,
                      std::size_t index, const SharedBill& bills, Seconds lead_time) {
  const JobTally& job = replicas.mean.outcome.jobs[index];
  const JobPlan at_best(plan, job.submission);
  const bool averaged = index < replicas.job_wall_times_s.size();
  ReportedJob report{.completed_probability = job.state == JobState::completed ? 1.0 : 0.0};
  if (averaged) report.completed_probability = replicas.mean.completed[index];
  if (at_best.step()) report.best_step = at_best.step()->timing.time;

  Result& result = report.result;
  result.name = job.submission.name;
  result.step = job.first_step ? *job.first_step : StepResult{at_best.run().healthy};
  RunPlan run_plan = at_best.run();
  run_plan.random = plan.random;
  const Replicas own{
      .mean = {job.run},
      .wall_times_s = averaged ? replicas.job_wall_times_s[index] : std::vector{job.run.wall_time().si}};
  result.run = summarise_run(run_plan, result.step, own, lead_time);
  RunResult& run = result.run;
  if (!averaged) {
    run.replicas = 1;
    run.wall_time_spread.reset();
    run.deadline_probability.reset();
  }
  if (run.deadline_probability)
    run.deadline_probability = std::min(*run.deadline_probability, report.completed_probability);
  if (run.meets_deadline && report.completed_probability < run_plan.job.confidence)
    run.meets_deadline = false;
  run.gpu_seconds = job.held().si * run_plan.cluster.gpus();
  run.useful_gpu_seconds = job.useful.si * run_plan.cluster.gpus();

  // Nothing is charged while it queues.
  RunResult on_nodes = run;
  on_nodes.breakdown[Cause::queued] = {};
  on_nodes.wall_time = std::max(job.held(), microseconds(1e-3));
  result.cost = cost_of(bills.of_job(job), on_nodes);
  result.cost.bill.unpriced = replicas.mean.bill.unpriced;
  if (!report.best_step) result.cost.per_step = result.cost.per_million_samples = std::nullopt;
  result.energy = bills.energy_of_job(job);
  result.storage = std::move(replicas.mean.outcome.job_storage[index]);
  result.bottleneck = job_bottleneck(result);
  if (!report.best_step) return report;
  const StepResult& step = result.step;
  result.forecast =
      forecast_time(scenario, {allowance_for(scenario, run_plan.job, step.error_band, step.uncovered.empty()),
                               exposure_of(run_plan.job, result), own.wall_times_s, run_plan.job.deadline,
                               run_plan.job.confidence});
  Forecast& forecast = result.forecast;
  if (forecast.start) forecast.lead_time += job.submission.submit;
  if (forecast.deadline_probability)
    forecast.deadline_probability = std::min(*forecast.deadline_probability, report.completed_probability);
  return report;
}

void summarise_cluster(const SharedPlan& plan, const SharedReplicas& replicas, const Site& site,
                       const SharedResult& shared, Result& result) {
  constexpr double confidence = 0.9;
  const ClusterFigures& figures = shared.cluster;
  RunResult& run = result.run;
  run = {.wall_time = figures.wall_time,
         .lead_time = site.prices.lead_time,
         .gpu_seconds = figures.wall_time.si * shared.gpus,
         .useful_gpu_seconds = figures.useful.si * shared.gpus,
         .goodput = std::min(1.0, figures.useful / figures.wall_time),
         .gpu_utilization =
             (figures.allocated[Cause::compute] + figures.allocated[Cause::generation]) / figures.wall_time,
         .failures = figures.failures,
         .replicas = plan.options.replicas,
         .random = plan.random};
  if (!run.random || run.replicas > 1) run.wall_time_spread = spread_of(replicas.wall_times_s, confidence);
  CostResult& cost = result.cost;
  cost = site.cost_forecast(replicas.mean.bill, run, replicas.wall_times_s, replicas.totals, confidence);
  if (!cost.total) return;
  if (figures.useful > Seconds{})
    cost.per_useful_gpu_hour = *cost.consumed / (figures.useful * shared.gpus / hours(1));
  const Dollars of_jobs = shared.cost->by_use[static_cast<std::size_t>(NodeUse::allocated)];
  for (std::size_t cause = 0; cause < run_causes; ++cause)
    cost.by_cause->amounts[cause] =
        of_jobs * (figures.allocated.amounts[cause] / figures[NodeUse::allocated]);
}

/// The longest of the reported jobs that are transformers gives the allowance. It applies to that job's share
/// of the wall time, or to all their share of the cluster's time if that is more.
Forecast cluster_forecast(const Scenario& scenario, const SharedResult& shared, const Result& result,
                          const std::vector<double>& wall_times_s) {
  ForecastInputs inputs{.wall_times_s = wall_times_s};
  double of_all = 0;
  for (std::size_t job = 0; job < shared.reported.size(); ++job) {
    const Result& own = shared.reported[job].result;
    if (!own.step.model) continue;
    const double share = own.run.wall_time * own.forecast.exposure.free / result.run.wall_time;
    of_all += share * shared.jobs[job].nodes / scenario.cluster.nodes;
    if (share > inputs.exposure.free) inputs = {own.forecast.allowance, {share}, wall_times_s};
  }
  inputs.exposure.free = std::min(1.0, std::max(inputs.exposure.free, of_all));
  return forecast_of(scenario, result, inputs);
}

void name_bottleneck(SharedResult& shared, Result& result) {
  const ClusterFigures& figures = shared.cluster;
  const std::optional<Cause> cause = largest_stall(figures.allocated, figures.wall_time);
  const Seconds idle = figures[NodeUse::idle];
  shared.mostly_idle = idle > (cause ? figures.allocated[*cause] : figures.wall_time * least_stall_share);
  result.bottleneck = {cause, no_stall};
  if (shared.mostly_idle) {
    const bool fragmented = figures.idle_while_queued > idle / 2;
    result.bottleneck.summary = fmt::format(
        "The largest loss is idle nodes, at {} of the time: {}.", percent(idle / figures.wall_time),
        fragmented ? "mostly, the jobs in the queue do not fit the nodes that are free"
                   : "mostly, no job is waiting for nodes");
  } else if (cause) {
    result.bottleneck.summary =
        fmt::format("The largest loss is {}, at {} of the cluster's time.", in_words(*cause),
                    percent(figures.allocated[*cause] / figures.wall_time));
  }
}

/// Simulates each kind of job's step at best, so that what is wrong with one shows before the run.
void check_steps(const SharedPlan& plan, Result& result) {
  std::set<std::string> uncovered;
  const auto check = [&](const JobRequest& request) {
    if (!request.model || request.model->emulated()) return;
    try {
      const StepResult& step = plan.steps.at_best(request).healthy;
      uncovered.insert(step.uncovered.begin(), step.uncovered.end());
      result.step.error_band = std::max(result.step.error_band, step.error_band);
      if (step.fits_in_memory) return;
      add_text(result.warnings, "{}: it does not fit in GPU memory.", request.name);
      if (!result.step.fits_in_memory) return;
      result.step = step;
      for (std::string& way : result.step.ways_to_fit) {
        boost::replace_all(way, "job.", request.path + ".");
        boost::replace_all(way, "cluster.nodes", request.path + ".nodes");
      }
    } catch (InputError& error) {
      for (Problem& problem : error.problems) problem = of_request(problem, request);
      throw InputError(std::move(error.problems));
    }
  };
  if (plan.shared.jobs) std::ranges::for_each(*plan.shared.jobs, check);
  if (plan.shared.arrivals) std::ranges::for_each(plan.shared.arrivals->mix, check);
  if (uncovered.empty()) return;
  add_text(result.warnings, "The step model was not validated with {}, so its error band is doubled.",
           fmt::join(uncovered, ", nor with "));
}

void add_notes(const Scenario& scenario, const SharedResult& shared, Result& result) {
  const auto warn_of = [&](JobState state, const char* what) {
    const auto job = std::ranges::find(shared.jobs, state, &JobRecord::state);
    if (job == shared.jobs.end()) return;
    add_text(result.warnings, R"(Jobs that {}: {}, the first of them "{:.80}".)", what,
             std::ranges::count(shared.jobs, state, &JobRecord::state), job->name);
  };
  warn_of(JobState::timeout, "reached their time limit with nothing saved");
  warn_of(JobState::failed, "failed and were not restarted");
  const auto late = std::ranges::count_if(
      shared.reported, [](const ReportedJob& job) { return job.result.run.meets_deadline == false; });
  if (late > 0) add_text(result.warnings, "Reported jobs that miss their deadline: {}.", late);
  warn_of_cost(result.cost, result.warnings);
  if (scenario.shared.arrivals && result.run.replicas > 1)
    result.assumptions.emplace_back(
        "The randomly generated jobs that are listed are those of the first replica.");
}

}  // namespace

Result simulate_shared(const Scenario& scenario, const Options& options) {
  const Site site(scenario);
  const SharedPlan plan({.cluster = scenario.cluster,
                         .given_tiers = scenario.storage,
                         .shared = scenario.shared,
                         .reliability = site.reliability,
                         .calibration = scenario.calibration,
                         .options = options});
  Result result = blank_result(scenario, options);
  check_steps(plan, result);

  SharedReplicas replicas = run_shared_replicas(plan, site.prices, site.power);
  const SharedBill bills(plan, site.prices, site.power, replicas.mean);

  auto shared = std::make_shared<SharedResult>();
  shared->nodes = scenario.cluster.nodes + all_spares(scenario.cluster);
  shared->gpus = shared->nodes * scenario.cluster.node.gpus;
  shared->cluster = replicas.mean.figures;
  if (replicas.mean.bill.priced) shared->cost = bills.of_cluster();
  shared->recorded_mean_wait = scenario.shared.recorded_mean_wait;
  SharedOutcome& outcome = replicas.mean.outcome;
  shared->jobs.reserve(outcome.jobs.size());
  for (const JobTally& job : outcome.jobs) shared->jobs.push_back(record_of(job, bills));
  for (std::size_t job = 0; job < std::min<std::size_t>(outcome.jobs.size(), plan.scheduler.jobs_reported);
       ++job)
    shared->reported.push_back(report_of(scenario, plan, replicas, job, bills, site.prices.lead_time));
  shared->allocations = std::move(outcome.allocations);

  summarise_cluster(plan, replicas, site, *shared, result);
  result.storage = std::move(outcome.storage);
  result.energy = cluster_energy(plan, site.power, shared->cluster);
  result.forecast = cluster_forecast(scenario, *shared, result, replicas.wall_times_s);
  name_bottleneck(*shared, result);
  add_notes(scenario, *shared, result);
  result.shared = std::move(shared);
  return result;
}

}  // namespace clustersim
