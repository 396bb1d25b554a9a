#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "models/workload/layers/part.hpp"
#include "models/workload/parallelism/memory.hpp"

namespace clustersim {

/// With data-parallel attention written as the tensor and expert groups that it makes.
GenerationSpec effective_generation(const JobSpec& job);

/// Why the job's generator cannot be laid out so on `gpus`; empty if it can.
Problems generator_problems(const JobSpec& job, int gpus);

/// What a scheduler of responses needs to know of one tensor group. Sizes are on one GPU.
struct BatchLimits {
  int most_responses = 1;
  Bytes cache;  // Room for it.
  Bytes per_token;
  Bytes per_response;
  bool reserves = false;  // A response starts only if the cache can hold it at its longest.
};

/// A pass takes its weights' time, and then so much for what it attends to.
struct AttentionTimes {
  Seconds per_response;
  Seconds per_cached_token;
  Seconds per_prefilled_square;  // For n tokens of a prompt, n x n times this.
};

/// One replica of a job's generator: its memory, and how long its passes take. The node must outlive it.
class Generator {
 public:
  /// The time of one call by the replica's GPUs.
  using CallTimer = std::function<Seconds(const Exchange&)>;

  Generator(const JobSpec& job, const NodeSpec& node, const ComputeConstants& constants);
  Generator(const Generator&) = delete;

  [[nodiscard]] const Layout& layout() const { return layout_; }
  /// With `cached` in its KV cache.
  [[nodiscard]] MemoryUse memory(Bytes cached) const;
  /// Of one response at its longest.
  [[nodiscard]] Bytes least_cache() const;
  [[nodiscard]] bool fits() const { return memory(least_cache()).fits(); }
  /// Where it does not fit, the cache is taken to be unlimited.
  [[nodiscard]] BatchLimits limits() const;
  [[nodiscard]] const AttentionTimes& attention() const { return attention_; }

  /// All but attention, of a pass over `tokens` that samples the next one of `responses`.
  Seconds pass_time(double tokens, double responses, const CallTimer& time_of);

 private:
  void add_recall(const Recall& recall, double layers);
  Seconds layers_time(double tokens, const CallTimer& time_of);
  Seconds head_time(double responses, const CallTimer& time_of);

  GenerationSpec spec_;
  JobSpec job_;
  ComputeConstants constants_;
  KernelModel kernels_;
  Layout layout_;
  std::map<LayerKind, double> layers_;
  Bytes budget_;
  BatchLimits limits_;
  AttentionTimes attention_;
  std::map<double, Seconds> layers_times_;
  std::map<double, Seconds> head_times_;
};

/// Changes that each make the generator fit on `gpus`, as PATH=VALUE settings.
std::vector<std::string> ways_to_fit_generator(JobSpec job, const NodeSpec& node, int gpus,
                                               const ComputeConstants& constants);

}  // namespace clustersim
