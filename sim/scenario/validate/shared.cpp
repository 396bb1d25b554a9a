#include <algorithm>
#include <map>
#include <set>

#include "models/scheduling/job_share.hpp"
#include "models/units/lists.hpp"
#include "models/units/readable.hpp"
#include "sim/scenario/text/text_scan.hpp"
#include "sim/scenario/traces/traces.hpp"
#include "sim/scenario/validate/validate.hpp"

namespace clustersim {
namespace {

/// What is said of several jobs is said once, after their names.
class JobNotes {
 public:
  void add(const std::string& job, const std::vector<std::string>& notes) {
    for (const std::string& note : notes) {
      if (!jobs_.contains(note)) order_.push_back(note);
      jobs_[note].push_back(job);
    }
  }
  void move_to(std::vector<std::string>& notes) {
    constexpr std::size_t most_named = 3;
    for (const std::string& note : order_) {
      if (contains(notes, note)) continue;
      std::vector<std::string>& jobs = jobs_[note];
      const std::string more =
          jobs.size() > most_named ? fmt::format(" and {} more", jobs.size() - most_named) : "";
      jobs.resize(std::min(jobs.size(), most_named));
      add_text(notes, "{}{}: {}", fmt::join(jobs, ", "), more, note);
    }
  }

 private:
  std::vector<std::string> order_;
  std::map<std::string, std::vector<std::string>> jobs_;
};

/// Holds each job to the rules for a scenario's only job.
class RequestRules {
 public:
  RequestRules(Scenario& scenario, Problems& problems) : scenario_(scenario), problems_(problems) {
    alone_.storage = scenario.storage;
    alone_.prices = scenario.prices;
    alone_.calibration = scenario.calibration;
    if (!scenario.reliability) return;
    alone_.reliability = scenario.reliability;
    alone_.reliability->events = alone_.reliability->script = {};
    alone_.reliability->trace.reset();
    // The rules on what fails are the cluster's, and have been applied.
    Problems none;
    alone_.cluster = scenario.cluster;
    alone_.shared.jobs.emplace();
    validate_run(alone_, none);
    of_cluster_ = alone_.assumptions;
  }

  void check(JobRequest& request, std::string path, std::string default_name) {
    request.path = std::move(path);
    if (request.name.empty()) request.name = std::move(default_name);
    if (!names_.insert(request.name).second)
      refuse(request, "name", "is already the name of another job; use a unique name");
    if (!request.nodes) {
      request.nodes = scenario_.cluster.nodes;
      assumptions_.add(request.name, {"No nodes: it takes the whole cluster."});
    }
    if (*request.nodes > scenario_.cluster.nodes) {
      return refuse(request, "nodes",
                    fmt::format("got {}, so it could never start; give at most the {} of cluster.nodes",
                                *request.nodes, scenario_.cluster.nodes));
    }
    if (request.model.has_value() == request.duration.has_value()) {
      return refuse(request, "model",
                    request.model
                        ? "cannot be combined with duration; to train for a time, use target.duration"
                        : R"(is missing; give one, or a duration like "2 h" to only hold nodes)");
    }
    if (request.model) {
      check_training(request);
    } else {
      check_fixed(request);
    }
    if (request.data_set && problems_.empty()) check_data_set(request);
  }

  void finish() {
    assumptions_.move_to(scenario_.assumptions);
    warnings_.move_to(scenario_.warnings);
  }

 private:
  void refuse(const JobRequest& request, std::string_view field, std::string message) {
    problems_.push_back({fmt::format("{}.{}", request.path, field), std::move(message)});
  }

  void check_fixed(const JobRequest& request) {
    const JobSpec& job = request.job;
    for (const auto& [field, given] : {std::pair("data", job.data.has_value()),
                                       {"checkpoint", job.checkpoint.has_value()},
                                       {"target", job.target.measures_given() > 0},
                                       {"completed", job.completed.has_value()},
                                       {"sequence_length", job.sequence_length.has_value()},
                                       {"generation", job.generation.has_value()},
                                       {"documents", job.documents && job.documents->mean_length < 1},
                                       {"global_batch", job.global_batch.has_value()}}) {
      if (given)
        refuse(request, field, R"(needs a model, such as {"step_time": "1 s"}, in place of duration)");
    }
  }

  void check_training(JobRequest& request) {
    request.job.model = *request.model;
    alone_.job = request.job;
    alone_.assumptions = alone_.warnings = {};
    Problems found;
    alone_.cluster = scenario_.cluster;
    validate_storage(alone_, found);
    alone_.cluster = cluster_at_best(scenario_.cluster, *request.nodes);
    if (found.empty()) validate_job(alone_, found);
    if (found.empty()) validate_run(alone_, found);
    for (Problem& problem : found) problems_.push_back(of_request(std::move(problem), request));
    request.job = *alone_.job;
    std::erase_if(alone_.assumptions, [&](const std::string& note) { return contains(of_cluster_, note); });
    assumptions_.add(request.name, alone_.assumptions);
    warnings_.add(request.name, alone_.warnings);
  }

  void check_data_set(const JobRequest& request) {
    const std::optional<DataSpec>& data = request.job.data;
    if (!data || !data->size) return refuse(request, "data_set", "needs data, with its size; give that");
    const JobRequest& first = *data_sets_.try_emplace(*request.data_set, &request).first->second;
    if (first.job.data->size == data->size) return;
    refuse(request, "data.size",
           fmt::format("differs from the {} that {} gives for the same data_set; make them equal",
                       readable(*first.job.data->size), first.path));
  }

  Scenario& scenario_;
  Problems& problems_;
  Scenario alone_;
  std::vector<std::string> of_cluster_;
  std::set<std::string> names_;
  std::map<std::string, const JobRequest*> data_sets_;
  JobNotes assumptions_;
  JobNotes warnings_;
};

/// Gives how many jobs they bring, on average.
double validate_arrivals(const ArrivalsSpec& arrivals, Problems& problems) {
  if (std::ranges::none_of(arrivals.mix, [](const JobClass& job) { return job.weight > 0; })) {
    problems.push_back(
        {"arrivals.mix", R"(has no job with any weight; give one, like {"nodes": 4, "duration": "2 h"})"});
  }
  if (!arrivals.count && !arrivals.until) {
    add_problem(problems, "arrivals.until", R"(is missing; give a time like "30 d", or a count)");
    return 0;
  }
  const double jobs = std::min(arrivals.count ? *arrivals.count : unlimited,
                               arrivals.until ? *arrivals.until / arrivals.mean_interval : unlimited);
  if (arrivals.mean_interval * jobs > longest_run * (1 + 1e-9)) {
    add_problem(problems, "arrivals.count", "takes {} to arrive, which exceeds the limit of {}; lower it",
                readable(arrivals.mean_interval * jobs), readable(longest_run));
  }
  return jobs;
}

const char* jobs_section(const SharedSpec& shared) {
  if (shared.arrivals) return "arrivals";
  return shared.jobs ? "jobs" : "trace";
}

void validate_setting(const Scenario& scenario, Problems& problems) {
  const ClusterSpec& cluster = scenario.cluster;
  const SchedulerSpec scheduler = scenario.shared.scheduling();
  if (scenario.job) {
    add_problem(problems, "job",
                "cannot be combined with jobs, arrivals or a trace; move it into jobs, or set it to null");
  }
  if (scheduler.preemption && scheduler.order == QueueOrder::fifo) {
    add_problem(problems, "scheduler.preemption",
                R"(needs priorities; set order to "priority", or turn it off)");
  }
  if (cluster.fabric && cluster.fabric->placement != NodePlacement::packed) {
    add_problem(problems, "cluster.fabric.placement",
                "is for one job; with several, set scheduler.placement");
  }
  if (scenario.operations) add_problem(problems, "operations", "is not modelled for several jobs; remove it");
  if (scenario.prices && scenario.prices->preemptible) {
    add_problem(problems, "prices.preemptible",
                "is not modelled for several jobs; remove it, and see scheduler.preemption");
  }
  if (scenario.reliability && cluster.spares > 0 && cluster.nodes_per_domain() > 1) {
    add_problem(problems, "cluster.spares",
                "a spare from outside a job's NVLink domain is not modelled for several jobs; give "
                "cluster.nvlink.spares_per_domain");
  }
}

}  // namespace

void refuse_several_jobs(const Scenario& scenario, const std::string& what) {
  if (!scenario.shared.any()) return;
  throw InputError(
      {{jobs_section(scenario.shared),
        what + " is for one job; for several, use run, compare, sweep or check", scenario.file}});
}

void refuse_phases(const Scenario& scenario, const std::string& what) {
  refuse_several_jobs(scenario, what);
  if (!scenario.job || scenario.job->phases.empty()) return;
  throw InputError(
      {{"job.phases", what + " is for one layout; give it a scenario of one phase, without the list",
        scenario.file}});
}

void validate_shared(Scenario& scenario, Problems& problems, const InputFiles& files) {
  constexpr std::size_t most_job_problems = 20;
  SharedSpec& shared = scenario.shared;
  if (!shared.any()) {
    if (shared.scheduler) scenario.warnings.emplace_back("scheduler changes nothing: there is only one job.");
    return;
  }
  validate_setting(scenario, problems);
  RequestRules rules(scenario, problems);
  double jobs = 0;
  for (std::size_t index = 0; shared.jobs && index < shared.jobs->size(); ++index) {
    ListedJob& job = (*shared.jobs)[index];
    rules.check(job, fmt::format("jobs.{}", index), fmt::format("job-{}", index + 1));
    jobs += job.count;
    if (job.submit + job.every * (job.count - 1) > longest_run) {
      problems.push_back(
          {job.path + ".every", "submits the last copy past the limit of " + readable(longest_run)});
    }
    if (problems.size() >= most_job_problems) return;
  }
  for (std::size_t index = 0; shared.arrivals && index < shared.arrivals->mix.size(); ++index) {
    rules.check(shared.arrivals->mix[index], fmt::format("arrivals.mix.{}", index),
                fmt::format("arrival-{}", index + 1));
    if (problems.size() >= most_job_problems) return;
  }
  if (shared.arrivals) jobs += validate_arrivals(*shared.arrivals, problems);
  try {
    if (shared.trace) read_job_trace(scenario, files);
  } catch (const InputError& error) {
    append(problems, error.problems);
  }
  jobs += static_cast<double>(shared.traced.size());
  if (jobs == 0 && problems.empty()) add_problem(problems, "jobs", "is empty; give at least one job");
  if (jobs > most_jobs) {
    add_problem(problems, jobs_section(shared), "{} jobs exceed the limit of {}; use fewer",
                with_commas(jobs), with_commas(most_jobs));
  }
  if (!shared.scheduler) {
    add_text(scenario.assumptions,
             "No scheduler: jobs start by priority and then in submission order, with {}backfill, "
             "topology-aware placement and no preemption.",
             shared.scheduling().backfill_policy == BackfillPolicy::slurm ? "Slurm's " : "");
  }
  if (!scenario.reliability)
    scenario.assumptions.emplace_back("No reliability: there are no failures or stragglers.");
  if (!scenario.prices) scenario.assumptions.emplace_back("No prices: the cost leaves out the GPUs.");
  rules.finish();
}

}  // namespace clustersim
