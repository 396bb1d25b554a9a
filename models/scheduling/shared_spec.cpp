#include "models/scheduling/shared_spec.hpp"

#include <cmath>

#include <boost/algorithm/string/replace.hpp>

#include "models/fields/fields.hpp"
#include "models/network/cluster_spec.hpp"
#include "models/reliability/run_span.hpp"

namespace clustersim {
namespace {

Field span_field(std::string_view key, std::string_view help) {
  return {.key = key, .help = help, .min = 1e-3, .max = longest_run.si};
}

void describe_request(JobRequest& request, Fields& field) {
  field(request.name, {"name", "Numbered by its place in the list if left out."});
  field(request.nodes, {.key = "nodes",
                        .help = "Whole nodes, all at once; the whole cluster if left out.",
                        .min = 1,
                        .max = most_gpus});
  field(request.priority, {.key = "priority", .help = "A higher one starts first.", .min = -2e9, .max = 2e9});
  field(request.time_limit, span_field("time_limit", "The longest that it may hold its nodes at one time."));
  field(request.preemptible, {"preemptible", "A job of a higher priority may take its nodes."});
  field(request.data_set,
        {"data_set", "Jobs that give the same name read one copy of their data, and share it in a cache."});
  field(request.duration, span_field("duration", "In place of a model: it only holds its nodes, so long."));
  field(request.model, {"model", "What is trained."});
  describe_training(request.job, field);
}

}  // namespace

std::vector<double> amounts_of_work(const SharedSpec& shared) {
  std::vector<double> amounts;
  const auto add = [&](const JobRequest& request, double copies) {
    const JobSpec& job = request.job;
    amounts.push_back(copies);
    if (request.duration) return amounts.push_back(request.duration->si * *request.nodes);
    amounts.push_back(job.target.duration
                          ? std::nan("")
                          : span_of(job).steps * job.tokens_per_step().value_or(job.samples_per_step()));
  };
  if (shared.jobs) {
    for (const ListedJob& job : *shared.jobs) add(job, job.count);
  }
  if (shared.arrivals) {
    for (const JobClass& job : shared.arrivals->mix) {
      add(job, job.weight);
      amounts.insert(amounts.end(), {static_cast<double>(job.distribution), job.sigma});
    }
  }
  for (const Submission& job : shared.traced) amounts.push_back(job.duration->si * job.nodes);
  return amounts;
}

SchedulerSpec SharedSpec::scheduling() const {
  SchedulerSpec spec = scheduler.value_or(SchedulerSpec{});
  const bool from_slurm = trace && trace->format == JobTraceFormat::sacct;
  if (!spec.backfill_policy) spec.backfill_policy = from_slurm ? BackfillPolicy::slurm : BackfillPolicy::easy;
  return spec;
}

bool same_work(const SharedSpec& some, const SharedSpec& others) {
  return amounts_of_work(some) == amounts_of_work(others);
}

Problem of_request(Problem problem, const JobRequest& request) {
  if (problem.path == "cluster.nodes") problem.path = request.path + ".nodes";
  if (problem.path == "job" || problem.path.starts_with("job.")) problem.path.replace(0, 3, request.path);
  boost::replace_all(problem.message, " job.", " " + request.path + ".");
  return problem;
}

void describe(ListedJob& job, Fields& field) {
  describe_request(job, field);
  field(job.submit, {.key = "submit", .help = "When it joins the queue.", .max = longest_run.si});
  field(job.count, {.key = "count", .help = "Copies of it.", .min = 1, .max = most_jobs});
  field(job.every, {.key = "every", .help = "Between the copies' submissions.", .max = longest_run.si});
}

void describe(JobClass& job, Fields& field) {
  describe_request(job, field);
  field(job.weight, {.key = "weight", .help = "Its part of the arrivals, against the others'.", .max = 1e9});
  field(job.distribution,
        {"distribution", "Of a job's length, whose mean is the `duration` or the `target`."});
  field(job.sigma, {.key = "sigma", .help = "The deviation of a lognormal length's logarithm.", .max = 4});
}

void describe(ArrivalsSpec& arrivals, Fields& field) {
  field(arrivals.mean_interval, {.key = "mean_interval",
                                 .help = "Between two arrivals of a Poisson process.",
                                 .required = true,
                                 .min = 1e-3,
                                 .max = longest_run.si});
  field(arrivals.count, {.key = "count", .help = "They end after so many jobs.", .min = 1, .max = most_jobs});
  field(arrivals.until, span_field("until", "They end at this time."));
  field(arrivals.mix, {.key = "mix", .help = "The kinds of job that arrive.", .required = true});
}

void describe(JobTraceSpec& trace, Fields& field) {
  field(trace.file, {.key = "file",
                     .help = "The output of `sacct --parsable2`, or a Standard Workload Format log.",
                     .required = true});
  field(trace.format, {"format", "Told from the file if left out."});
  field(trace.gpus_per_processor, {.key = "gpus_per_processor",
                                   .help = "What a processor of an SWF log stands for.",
                                   .min = 1e-6,
                                   .max = most_gpus});
  field(trace.load,
        {.key = "load", .help = "The jobs arrive this many times as fast.", .min = 1e-3, .max = 1e6});
}

void describe(SchedulerSpec& scheduler, Fields& field) {
  field(scheduler.order, {"order", "Of the queue; `fifo` disregards priorities."});
  field(scheduler.backfill, {"backfill", "A later job may start early, as `backfill_policy` allows."});
  field(scheduler.backfill_policy,
        {"backfill_policy",
         "It may not delay the first in line (`easy`), or any job ahead of it (`slurm`); "
         "if left out, `slurm` with a sacct trace, and otherwise `easy`."});
  field(scheduler.backfill_depth,
        {.key = "backfill_depth", .help = "Waiting jobs that backfill looks at.", .min = 1, .max = 10'000});
  field(scheduler.preemption, {"preemption", "The first in line takes the nodes of lower priorities."});
  field(scheduler.grace_time, {.key = "grace_time",
                               .help = "Notice of a preemption or a time limit, in which to checkpoint.",
                               .max = longest_run.si});
  field(scheduler.placement,
        {"placement", "Under the fewest switches, on the lowest-numbered free nodes, or on any."});
  field(scheduler.on_failure,
        {"on_failure",
         "With no spare left, a job goes back to the queue or holds its nodes; `fail` never restarts one."});
  field(scheduler.jobs_reported, {.key = "jobs_reported",
                                  .help = "Jobs that the JSON result lists. The CSV lists all.",
                                  .max = 100'000});
}

void describe_sections(SharedSpec& shared, Fields& field) {
  field(shared.jobs, {"jobs", "Several jobs that share the cluster, in place of `job`."});
  field(shared.arrivals, {"arrivals", "Jobs drawn at random, beside any listed ones."});
  field(shared.trace, {"trace", "Jobs replayed from a scheduler's log, beside any others."});
  field(shared.scheduler, {"scheduler", "How several jobs get their nodes."});
}

}  // namespace clustersim
