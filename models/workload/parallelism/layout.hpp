#pragma once

#include <vector>

#include "models/network/cluster_spec.hpp"
#include "models/units/errors.hpp"
#include "models/workload/job_spec.hpp"
#include "models/workload/layers/transformer.hpp"

namespace clustersim {

/// Why a transformer's job cannot be laid out so on the cluster; empty if it can.
Problems layout_problems(const JobSpec& job, const ClusterSpec& cluster);

/// Consecutive layers that a stage runs as one pass. Chunk c lives on stage c mod pipeline.
struct Chunk {
  int first_layer = 0;
  int layers = 0;
  bool embedding = false;
  bool head = false;
};

/// The parameters on one GPU, before any sharding over data-parallel ranks.
struct Held {
  double dense = 0;
  double experts = 0;

  [[nodiscard]] double total() const { return dense + experts; }
  Held& operator+=(Held other) { return *this = {dense + other.dense, experts + other.experts}; }
};

/// How GPUs that hold the same parameters divide: into `copies` groups, each sharding its state.
struct Sharing {
  int shards = 1;
  int copies = 1;
};

/// A valid job spread over `gpus`, which may be fewer than it was laid out for by whole replicas.
struct Layout {
  /// A layout `like` it, with the same model and stages, saves counting the parameters again.
  Layout(const JobSpec& spec, int gpu_count, const Layout* like = nullptr);

  const JobSpec& job;
  Transformer model;
  int gpus;
  int tensor;
  int context;
  int pipeline;
  int data;
  int expert;
  int expert_tensor;
  int micro_batches;  // A step, on each replica.
  Sharing dense_sharing;
  Sharing expert_sharing;
  std::vector<Chunk> chunks;
  Parameters embedding_parameters;
  Parameters head_parameters;  // Without an output matrix that the embedding on the same GPU serves as.
  std::vector<Parameters> layer_parameters;

  [[nodiscard]] int virtual_stages() const { return job.parallelism.virtual_stages; }
  [[nodiscard]] int zero() const { return job.parallelism.zero; }
  /// Sharded gradients cannot pile up over micro-batches. In a pipeline they are kept whole so that they can.
  [[nodiscard]] bool reduces_every_pass() const { return zero() >= 2 && pipeline == 1; }
  /// FSDP adds gradients up only after it has scattered them.
  [[nodiscard]] bool accumulates_shards() const { return reduces_every_pass() && dense_sharing.shards > 1; }
  [[nodiscard]] const Chunk& chunk(int stage, int index) const { return chunks[index * pipeline + stage]; }
  /// Of a micro-batch, on one context-parallel rank.
  [[nodiscard]] double tokens() const { return 1.0 * job.micro_batch * *job.sequence_length / context; }
  /// Those whose norms and residuals one GPU computes.
  [[nodiscard]] double own_tokens() const {
    return tokens() / (job.parallelism.sequence_parallel ? tensor : 1);
  }
  /// Rows of logits: an image has one.
  [[nodiscard]] double predictions() const { return model.causal() ? tokens() : job.micro_batch; }
  /// Visits of tokens to the experts on one GPU.
  [[nodiscard]] double routed_tokens() const { return tokens() * model.top_k * expert_tensor / tensor; }
  /// Key and value heads on one GPU. Where they are fewer than the tensor group, each GPU keeps a copy.
  [[nodiscard]] double local_kv_heads() const;
  // For released programs, in sim/compat. A Part has these.
  [[nodiscard]] std::vector<Linear> local_attention() const;
  [[nodiscard]] std::vector<Linear> local_mlp(LayerKind kind) const;
  [[nodiscard]] std::vector<Linear> local_expert() const;

  [[nodiscard]] Held held(const Parameters& parameters) const;
  [[nodiscard]] Held held_by(const Chunk& chunk) const;
  [[nodiscard]] Held held_by_stage(int stage) const;
  /// One GPU's part of what is sharded.
  [[nodiscard]] double shard_of(Held held) const {
    return held.dense / dense_sharing.shards + held.experts / expert_sharing.shards;
  }
  /// Whole layers' gradients are reduced together once they reach this.
  [[nodiscard]] Bytes bucket_size() const;
  [[nodiscard]] Bytes gradient_size() const { return {job.stack.fp32_gradients ? 4.0 : 2.0}; }
};

/// GPUs that split one expert: as stated, or the tensor group where a stage has room for that.
int expert_tensor_of(const ParallelismSpec& parallelism, int gpus);

}  // namespace clustersim
