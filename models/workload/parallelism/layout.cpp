#include "models/workload/parallelism/layout.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "models/workload/layers/part.hpp"

namespace clustersim {
namespace {

/// Layers that are left over go to the middle chunks first, since the ends have the embedding and the loss.
std::vector<Chunk> split_layers(int layers, const ParallelismSpec& parallelism) {
  const int count = parallelism.pipeline * parallelism.virtual_stages;
  const int left_over = layers % count;
  std::vector<Chunk> chunks;
  int first = 0;
  for (int index = 0; index < count; ++index) {
    const bool longer =
        index == 0 ? left_over > 0 && left_over == count - 1 : index <= std::min(left_over, count - 2);
    const int length =
        parallelism.chunk_layers ? (*parallelism.chunk_layers)[index] : layers / count + (longer ? 1 : 0);
    chunks.push_back({first, length, index == 0, index == count - 1});
    first += length;
  }
  return chunks;
}

/// A job that has shed replicas pads its batch: when interleaved, to whole rounds, which keeps its memory.
int micro_batches_of(const JobSpec& job, int replicas) {
  const double count = job.samples_per_step() / replicas / job.micro_batch;
  const bool pads_rounds = count != std::floor(count) && job.parallelism.virtual_stages > 1;
  const int unit = pads_rounds ? job.parallelism.pipeline : 1;
  return static_cast<int>(std::ceil(count / unit)) * unit;
}

Sharing sharing_of(int holders, int most_shards, int zero) {
  const int shards = zero == 0 ? 1 : std::gcd(holders, most_shards);
  return {shards, holders / shards};
}

}  // namespace

int expert_tensor_of(const ParallelismSpec& parallelism, int gpus) {
  const bool room = gpus / parallelism.pipeline / parallelism.tensor % parallelism.expert == 0;
  return parallelism.split_experts.value_or(room) ? parallelism.tensor : 1;
}

Layout::Layout(const JobSpec& spec, int gpu_count, const Layout* like)
    : job(spec),
      model(spec.model),
      gpus(gpu_count),
      tensor(spec.parallelism.tensor),
      context(spec.parallelism.context),
      pipeline(spec.parallelism.pipeline),
      data(gpus / (tensor * context * pipeline)),
      expert(spec.parallelism.expert),
      expert_tensor(expert_tensor_of(spec.parallelism, gpus)),
      micro_batches(micro_batches_of(spec, data)),
      chunks(split_layers(model.layers, spec.parallelism)) {
  const int shards = spec.parallelism.shard_group.value_or(data) * context;
  dense_sharing = sharing_of(data * context, shards, zero());
  expert_sharing =
      sharing_of(gpus / pipeline / (expert * expert_tensor), shards * tensor / expert_tensor, zero());
  if (like) {
    embedding_parameters = like->embedding_parameters;
    head_parameters = like->head_parameters;
    layer_parameters = like->layer_parameters;
    return;
  }
  embedding_parameters = embedding_part(*this).sum(&Operation::parameters);
  head_parameters = head_part(*this).sum(&Operation::parameters);
  layer_parameters =
      by_layer(model, [&](LayerKind kind) { return layer_part(*this, kind).sum(&Operation::parameters); });
}

/// Megatron-Core's default grows with the ranks, so that a ring's latency stays small beside its bytes.
Bytes Layout::bucket_size() const {
  if (zero() >= 2) return {};
  const double gradients = std::max(40e6, job.stack.scatters_gradients ? 1e6 * data * context : 0);
  return job.parallelism.bucket_size.value_or(gradient_size() * gradients);
}

double Layout::local_kv_heads() const {
  return std::max(1, (model.spec.latent_attention ? model.heads : model.kv_heads) / tensor);
}

Held Layout::held(const Parameters& parameters) const {
  return {parameters.split / tensor + parameters.replicated, parameters.experts / (expert * expert_tensor)};
}

Held Layout::held_by(const Chunk& chunk) const {
  Parameters sum;
  if (chunk.embedding) sum += embedding_parameters;
  if (chunk.head) sum += head_parameters;
  for (int layer = 0; layer < chunk.layers; ++layer) sum += layer_parameters[chunk.first_layer + layer];
  return held(sum);
}

Held Layout::held_by_stage(int stage) const {
  Held sum;
  for (int index = 0; index < virtual_stages(); ++index) sum += held_by(chunk(stage, index));
  return sum;
}

}  // namespace clustersim
