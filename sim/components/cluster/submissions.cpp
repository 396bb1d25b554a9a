#include <algorithm>
#include <cmath>

#include <boost/random/discrete_distribution.hpp>

#include "models/units/lists.hpp"
#include "sim/components/cluster/shared_plan.hpp"
#include "sim/engine/random_stream.hpp"

namespace clustersim {
namespace {

/// Numbered from 1, or not at all for 0.
Submission submission_of(const JobRequest& request, int number, Seconds submit, double length = 1) {
  Submission job{.name = number > 0 ? fmt::format("{}-{}", request.name, number) : request.name,
                 .submit = submit,
                 .nodes = *request.nodes,
                 .priority = request.priority,
                 .time_limit = request.time_limit,
                 .request = &request,
                 .length = length};
  if (request.duration) job.duration = std::max(*request.duration * length, microseconds(1));
  return job;
}

/// With a mean of 1.
double drawn_length(const JobClass& job, RandomStream& random) {
  if (job.distribution == DurationLaw::exponential) return random.exponential(1);
  if (job.distribution == DurationLaw::fixed) return 1;
  return std::exp(job.sigma * random.normal(0, 1) - job.sigma * job.sigma / 2);
}

void add_arrivals(const ArrivalsSpec& arrivals, std::uint64_t seed, std::uint64_t replica,
                  std::vector<Submission>& jobs) {
  RandomStream gaps(seed, "arrivals/gaps", replica);
  RandomStream kinds(seed, "arrivals/kinds", replica);
  RandomStream lengths(seed, "arrivals/lengths", replica);
  std::vector<double> weights = mapped(arrivals.mix, &JobClass::weight);
  const boost::random::discrete_distribution<std::size_t> kind_of(weights);
  Seconds submit;  // The clock starts with the first.
  for (int number = 1;
       (!arrivals.count || number <= *arrivals.count) && submit < arrivals.until.value_or(Seconds{unlimited});
       ++number) {
    const JobClass& job = arrivals.mix[kind_of(kinds.generator())];
    jobs.push_back(submission_of(job, number, submit, drawn_length(job, lengths)));
    submit += arrivals.mean_interval * gaps.exponential(1);
  }
}

}  // namespace

std::vector<Submission> submissions_of(const SharedSpec& shared, std::uint64_t seed, std::uint64_t replica) {
  std::vector<Submission> jobs;
  if (shared.jobs) {
    for (const ListedJob& job : *shared.jobs) {
      for (int copy = 0; copy < job.count; ++copy)
        jobs.push_back(submission_of(job, job.count > 1 ? copy + 1 : 0, job.submit + job.every * copy));
    }
  }
  append(jobs, shared.traced);
  if (shared.arrivals) add_arrivals(*shared.arrivals, seed, replica, jobs);
  return jobs;
}

}  // namespace clustersim
