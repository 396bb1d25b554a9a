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
  field(request.name, {"name", "The job's name; numbered by its position in the list if left out."});
  field(request.nodes, {.key = "nodes",
                        .help = "Whole nodes that the job needs at once; the whole cluster if left out.",
                        .min = 1,
                        .max = most_gpus});
  field(request.priority,
        {.key = "priority", .help = "Jobs with a higher priority start first.", .min = -2e9, .max = 2e9});
  field(request.time_limit, span_field("time_limit", "The longest that one allocation of the job may last."));
  field(request.preemptible, {"preemptible", "A job with a higher priority may preempt it."});
  field(request.data_set,
        {"data_set", "Jobs that give the same name read one copy of their data, and share it in a cache."});
  field(request.duration,
        span_field("duration", "In place of a model: the job just holds its nodes for this long."));
  field(request.model, {"model", "The model to train."});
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

Problem of_request(Problem problem, const JobRequest& request) {
  if (problem.path == "cluster.nodes") problem.path = request.path + ".nodes";
  if (problem.path == "job" || problem.path.starts_with("job.")) problem.path.replace(0, 3, request.path);
  boost::replace_all(problem.message, " job.", " " + request.path + ".");
  return problem;
}

void describe(ListedJob& job, Fields& field) {
  describe_request(job, field);
  field(job.submit, {.key = "submit", .help = "When the job is submitted.", .max = longest_run.si});
  field(job.count, {.key = "count", .help = "Number of copies of the job.", .min = 1, .max = most_jobs});
  field(job.every,
        {.key = "every", .help = "Time between the submissions of the copies.", .max = longest_run.si});
}

void describe(JobClass& job, Fields& field) {
  describe_request(job, field);
  field(job.weight,
        {.key = "weight", .help = "Relative frequency of this kind of job among the arrivals.", .max = 1e9});
  field(job.distribution,
        {"distribution", "Distribution of the job's length, whose mean is the `duration` or the `target`."});
  field(job.sigma, {.key = "sigma",
                    .help = "Standard deviation of the logarithm of the length, for `lognormal`.",
                    .max = 4});
}

void describe(ArrivalsSpec& arrivals, Fields& field) {
  field(arrivals.mean_interval, {.key = "mean_interval",
                                 .help = "Mean time between arrivals, which are a Poisson process.",
                                 .required = true,
                                 .min = 1e-3,
                                 .max = longest_run.si});
  field(arrivals.count,
        {.key = "count", .help = "Arrivals stop after this many jobs.", .min = 1, .max = most_jobs});
  field(arrivals.until, span_field("until", "Arrivals stop at this time."));
  field(arrivals.mix, {.key = "mix", .help = "The kinds of job that arrive.", .required = true});
}

void describe(JobTraceSpec& trace, Fields& field) {
  field(trace.file, {.key = "file",
                     .help = "The output of `sacct --parsable2`, or a Standard Workload Format log.",
                     .required = true});
  field(trace.format, {"format", "The file's format; detected if left out."});
  field(trace.gpus_per_processor, {.key = "gpus_per_processor",
                                   .help = "GPUs that one processor stands for in an SWF log.",
                                   .min = 1e-6,
                                   .max = most_gpus});
  field(trace.load,
        {.key = "load", .help = "Speeds up the arrivals by this factor.", .min = 1e-3, .max = 1e6});
}

void describe(SchedulerSpec& scheduler, Fields& field) {
  field(scheduler.order, {"order", "Queue order; `fifo` ignores priorities."});
  field(scheduler.backfill, {"backfill", "A later job may start early, as `backfill_policy` allows."});
  field(scheduler.backfill_policy,
        {"backfill_policy",
         "A backfilled job may not delay the first job in the queue (`easy`), or any job ahead of it "
         "(`slurm`); if left out, `slurm` with a sacct trace, and otherwise `easy`."});
  field(scheduler.backfill_depth, {.key = "backfill_depth",
                                   .help = "How many waiting jobs backfill considers.",
                                   .min = 1,
                                   .max = 10'000});
  field(scheduler.preemption,
        {"preemption", "The first job in the queue may preempt jobs with a lower priority."});
  field(scheduler.grace_time,
        {.key = "grace_time",
         .help = "Notice before a preemption or a time limit, during which a job can checkpoint.",
         .max = longest_run.si});
  field(scheduler.placement, {"placement",
                              "Whether a job goes under the fewest switches, on the lowest-numbered free "
                              "nodes, or on random ones."});
  field(scheduler.on_failure, {"on_failure",
                               "After a failure with no spare left, a job is requeued or keeps its nodes and "
                               "waits; `fail` never restarts it."});
  field(scheduler.jobs_reported, {.key = "jobs_reported",
                                  .help = "How many jobs the JSON result lists. The CSV lists all.",
                                  .max = 100'000});
}

void describe_sections(SharedSpec& shared, Fields& field) {
  field(shared.jobs, {"jobs", "Several jobs that share the cluster, in place of `job`."});
  field(shared.arrivals, {"arrivals", "Randomly generated jobs, in addition to any listed ones."});
  field(shared.trace, {"trace", "Jobs replayed from a scheduler's log, in addition to any others."});
  field(shared.scheduler, {"scheduler", "How nodes are allocated to several jobs."});
}

}  // namespace clustersim
