#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "models/units/errors.hpp"
#include "models/workload/job_spec.hpp"

namespace clustersim {

inline constexpr int most_jobs = 1'000'000;

/// What a job asks of the scheduler, and what it runs: a model, or nothing that is known but its `duration`.
struct JobRequest {
  std::string name;
  std::optional<int> nodes;  // Always set once the scenario is read.
  int priority = 0;
  std::optional<Seconds> time_limit;
  bool preemptible = true;
  std::optional<std::string> data_set;
  std::optional<Seconds> duration;
  std::optional<ModelSpec> model;
  JobSpec job;  // It has the model too, once the scenario is read.

  std::string path;  // Not a field: where the scenario has it, such as "jobs.2".
};

struct ListedJob : JobRequest {
  Seconds submit;
  int count = 1;
  Seconds every;
};

enum class DurationLaw { fixed, exponential, lognormal };
constexpr std::array<std::string_view, 3> names_of(DurationLaw) {
  return {"fixed", "exponential", "lognormal"};
}

struct JobClass : JobRequest {
  double weight = 1;
  DurationLaw distribution = DurationLaw::fixed;
  double sigma = 1;
};

struct ArrivalsSpec {
  Seconds mean_interval;
  std::optional<int> count;
  std::optional<Seconds> until;
  std::vector<JobClass> mix;
};

enum class JobTraceFormat { sacct, swf };
constexpr std::array<std::string_view, 2> names_of(JobTraceFormat) { return {"sacct", "swf"}; }

struct JobTraceSpec {
  FilePath file;
  std::optional<JobTraceFormat> format;
  std::optional<double> gpus_per_processor;
  double load = 1;
};

enum class QueueOrder { priority, fifo };
constexpr std::array<std::string_view, 2> names_of(QueueOrder) { return {"priority", "fifo"}; }

enum class JobPlacement { topology, naive, random };
constexpr std::array<std::string_view, 3> names_of(JobPlacement) { return {"topology", "naive", "random"}; }

enum class OnFailure { requeue, hold, fail };
constexpr std::array<std::string_view, 3> names_of(OnFailure) { return {"requeue", "hold", "fail"}; }

enum class BackfillPolicy { easy, slurm };
constexpr std::array<std::string_view, 2> names_of(BackfillPolicy) { return {"easy", "slurm"}; }

struct SchedulerSpec {
  QueueOrder order = QueueOrder::priority;
  bool backfill = true;
  int backfill_depth = 500;  // Slurm's bf_max_job_test.
  bool preemption = false;
  Seconds grace_time;
  JobPlacement placement = JobPlacement::topology;
  OnFailure on_failure = OnFailure::requeue;
  int jobs_reported = 1000;
  std::optional<BackfillPolicy> backfill_policy;
};

/// One job, as it reaches the queue.
struct Submission {
  std::string name;
  Seconds submit;
  int nodes = 1;
  int priority = 0;
  std::optional<Seconds> time_limit;
  std::optional<Seconds> duration;      // Of a job with no model.
  const JobRequest* request = nullptr;  // None for a job of a trace.
  double length = 1;                    // Times its request's target.
};

/// The sections of a scenario that put several jobs on its cluster.
struct SharedSpec {
  std::optional<std::vector<ListedJob>> jobs;
  std::optional<ArrivalsSpec> arrivals;
  std::optional<JobTraceSpec> trace;
  std::optional<SchedulerSpec> scheduler;

  // Not fields: what the trace holds.
  std::vector<Submission> traced;
  std::optional<Seconds> recorded_mean_wait;

  [[nodiscard]] bool any() const { return jobs || arrivals || trace; }
  /// With its defaults, once the scenario is read.
  [[nodiscard]] SchedulerSpec scheduling() const;
};

/// The work that it sets its jobs. It holds a NaN, which equals nothing, if a job trains for a time.
std::vector<double> amounts_of_work(const SharedSpec& shared);
/// For released programs, in sim/compat: whether both set their jobs the same amounts of work.
bool same_work(const SharedSpec& some, const SharedSpec& others);

/// A problem found in a scenario's only job, as it applies to this one of several.
Problem of_request(Problem problem, const JobRequest& request);

void describe(ListedJob& job, Fields& field);
void describe(JobClass& job, Fields& field);
void describe(ArrivalsSpec& arrivals, Fields& field);
void describe(JobTraceSpec& trace, Fields& field);
void describe(SchedulerSpec& scheduler, Fields& field);
/// Among the scenario's own fields.
void describe_sections(SharedSpec& shared, Fields& field);

}  // namespace clustersim
