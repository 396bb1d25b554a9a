#include <algorithm>
#include <functional>

#include <fmt/format.h>

#include "models/workload/parallelism/memory.hpp"

namespace clustersim {
namespace {

/// Applies a change to the job, and returns its setting; empty once there is no more of its kind to try.
using Change = std::function<std::string(JobSpec&)>;

Change raise(int ParallelismSpec::* field, std::string_view key, int limit) {
  return [=](JobSpec& job) {
    int& value = job.parallelism.*field;
    return value < limit ? fmt::format("job.parallelism.{}={}", key, ++value) : "";
  };
}

std::string smaller_micro_batch(JobSpec& job) {
  if (job.micro_batch == 1) return "";
  job.micro_batch /= 2;
  return fmt::format("job.micro_batch={}", job.micro_batch);
}

std::string more_recompute(JobSpec& job) {
  if (job.recompute == Recompute::full) return "";
  job.recompute = job.recompute == Recompute::none ? Recompute::selective : Recompute::full;
  return fmt::format("job.recompute={}", names_of(Recompute{})[static_cast<std::size_t>(job.recompute)]);
}

/// The first step of `change` at which the job fits. `job` is left at the last step.
std::string first_that_fits(JobSpec& job, const ClusterSpec& cluster, const Change& change) {
  for (std::string setting = change(job); !setting.empty(); setting = change(job)) {
    if (layout_problems(job, cluster).empty() && peak_memory(job, cluster).fits()) return setting;
  }
  return "";
}

}  // namespace

std::vector<std::string> ways_to_fit(const JobSpec& job, const ClusterSpec& cluster) {
  const std::vector<Change> changes{
      smaller_micro_batch,
      raise(&ParallelismSpec::zero, "zero", 3),
      raise(&ParallelismSpec::expert, "expert", std::min(job.model.experts.value_or(1), 512)),
      raise(&ParallelismSpec::tensor, "tensor", std::min(cluster.gpus_per_domain(), 128)),
      raise(&ParallelismSpec::pipeline, "pipeline", 64),
      raise(&ParallelismSpec::context, "context", 64),
      more_recompute};
  std::vector<std::string> ways;
  const auto try_each = [&](const JobSpec& start, const std::string& settings) {
    for (const Change& change : changes) {
      JobSpec changed = start;
      const std::string setting = first_that_fits(changed, cluster, change);
      if (!setting.empty()) ways.push_back(settings + setting);
    }
  };
  try_each(job, "");
  if (!ways.empty()) return ways;

  JobSpec leanest = job;
  leanest.micro_batch = 1;
  leanest.recompute = Recompute::full;
  const std::string settings = "job.micro_batch=1 job.recompute=full";
  if (peak_memory(leanest, cluster).fits()) return {settings};
  try_each(leanest, settings + " ");
  if (!ways.empty() || job.parallelism.zero == 3) return ways;
  leanest.parallelism.zero = 3;
  try_each(leanest, settings + " job.parallelism.zero=3 ");
  return ways;
}

}  // namespace clustersim
