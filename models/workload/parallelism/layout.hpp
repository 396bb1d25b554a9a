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
  double adapters = 0;  // As in Parameters, like the next two.
  double expert_adapters = 0;
  double outside_layers = 0;

  [[nodiscard]] double total() const { return dense + experts; }
  Held& operator+=(Held other) {
    return *this = {dense + other.dense, experts + other.experts, adapters + other.adapters,
                    expert_adapters + other.expert_adapters, outside_layers + other.outside_layers};
  }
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
  std::vector<LayerKind> kinds;  // By layer, with those of multi-token prediction.
  double sequence;               // Tokens of a sample in an average micro-batch, with any padding.

  /// DualPipe feeds the pipeline from both ends, so a stage also holds the layers of its mirror image.
  [[nodiscard]] bool two_way() const { return job.parallelism.schedule == Schedule::dualpipe; }
  /// Chunks that a stage holds.
  [[nodiscard]] int virtual_stages() const { return two_way() ? 2 : job.parallelism.virtual_stages; }
  /// A forward and a backward pass take turns, each beside the other's dispatch.
  [[nodiscard]] bool pairs_passes() const {
    return (job.stack.overlap_experts || two_way()) && expert > 1 && micro_batches > 1 &&
           job.parallelism.schedule != Schedule::gpipe;
  }
  /// The length of the document, or padded sample, that attention works through for the average token.
  [[nodiscard]] int attended_length() const;
  /// How much longer than the mean the replica with the longest documents takes: over its attention where
  /// they are packed, and over all its kernels where they are padded.
  [[nodiscard]] double attention_excess() const;
  [[nodiscard]] double padding_excess() const;
  [[nodiscard]] int zero() const { return job.parallelism.zero; }
  /// Sharded gradients cannot pile up over micro-batches. In a pipeline they are kept whole so that they can.
  [[nodiscard]] bool reduces_every_pass() const { return zero() >= 2 && pipeline == 1; }
  /// FSDP adds gradients up only after it has scattered them.
  [[nodiscard]] bool accumulates_shards() const { return reduces_every_pass() && dense_sharing.shards > 1; }
  [[nodiscard]] const Chunk& chunk(int stage, int index) const { return chunks[chunk_number(stage, index)]; }
  [[nodiscard]] int chunk_number(int stage, int index) const {
    return two_way() && index == 1 ? pipeline - 1 - stage : index * pipeline + stage;
  }
  /// Of a micro-batch, on one context-parallel rank.
  [[nodiscard]] double tokens() const { return job.micro_batch * sequence / context; }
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
  /// What has gradients and optimizer state.
  [[nodiscard]] Held trained(Held held) const {
    return job.adapter ? Held{held.adapters, held.expert_adapters} : held;
  }
  /// One GPU's part of what is sharded.
  [[nodiscard]] double shard_of(Held held) const {
    return (held.dense / dense_sharing.shards + held.experts / expert_sharing.shards) /
           (two_way() && zero() > 0 ? 2 : 1);
  }
  /// Whole layers' gradients are reduced together once they reach this.
  [[nodiscard]] Bytes bucket_size() const;
  [[nodiscard]] Bytes gradient_size() const { return {job.stack.fp32_gradients ? 4.0 : 2.0}; }
};

/// The length of the document that the average token lies in, within a sequence.
int document_length(const JobSpec& job);

/// GPUs that split one expert: as stated, or the tensor group where a stage has room for that.
int expert_tensor_of(const ParallelismSpec& parallelism, int gpus);

}  // namespace clustersim
