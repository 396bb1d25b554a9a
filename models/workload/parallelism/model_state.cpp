#include "models/workload/parallelism/model_state.hpp"

#include <algorithm>

#include "models/workload/parallelism/layout.hpp"

namespace clustersim {

Bytes checkpoint_size(const JobSpec& job) {
  if (job.model.state_size || job.model.emulated()) return job.model.state_size.value_or(Bytes{});
  return (weight_size + optimizer_state_size) * Transformer(job.model).parameters();
}

int gpus_holding_state(const JobSpec& job, int gpus) {
  const ParallelismSpec& parallelism = job.parallelism;
  if (job.model.emulated()) {
    const int replica = parallelism.tensor * parallelism.pipeline;
    if (parallelism.zero == 0) return replica;
    return parallelism.shard_group ? std::min(gpus, replica * parallelism.context * *parallelism.shard_group)
                                   : gpus;
  }
  const Layout layout(job, gpus);
  return gpus / (layout.model.experts > 0 ? layout.expert_sharing : layout.dense_sharing).copies;
}

}  // namespace clustersim
