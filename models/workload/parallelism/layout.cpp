#include "models/workload/parallelism/layout.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>

#include "models/workload/layers/part.hpp"

namespace clustersim {
namespace {

/// Layers that are left over go to the middle chunks first, since the ends have the embedding and the loss.
std::vector<int> even_lengths(int layers, int count) {
  std::vector<int> lengths(count, layers / count);
  const int left_over = layers % count;
  for (int index = 0; index < left_over; ++index) ++lengths[(index + 1) % (count - 1)];
  return lengths;
}

/// Multi-token prediction lies beside the loss. With their own losses, those layers each stand for two.
std::vector<int> chunk_lengths(const Transformer& model, const ParallelismSpec& parallelism) {
  const int count = parallelism.pipeline * parallelism.virtual_stages;
  if (parallelism.chunk_layers) return *parallelism.chunk_layers;
  if (model.mtp_layers() == 0 || count == 1) return even_lengths(model.layers, count);
  const int taken = 2 * model.mtp_layers() + 1;
  const int last = std::max(0, (model.layers + taken) / count - taken);
  std::vector<int> lengths = even_lengths(model.layers - last, count - 1);
  lengths.push_back(last);
  return lengths;
}

std::vector<Chunk> split_layers(const Transformer& model, const ParallelismSpec& parallelism) {
  std::vector<Chunk> chunks;
  int first = 0;
  for (const int length : chunk_lengths(model, parallelism))
    chunks.push_back({std::exchange(first, first + length), length, chunks.empty()});
  chunks.back().head = true;
  chunks.back().layers += model.mtp_layers();
  return chunks;
}

std::vector<LayerKind> kinds_in(const Layout& layout) {
  const JobSpec& job = layout.job;
  std::vector<LayerKind> kinds = layout.model.kinds();
  for (int layer = std::max(0, layout.model.layers - job.bf16_layers);
       job.bf16_layers > 0 && layer < std::ssize(kinds); ++layer)
    kinds[layer].in_16_bits = true;
  const int redone = job.recompute == Recompute::full ? job.recompute_layers.value_or(0) : 0;
  if (redone == 0 && job.offload.activation_layers == 0) return kinds;
  // Under DualPipe two ranks hold each layer, so each counts half as many in either chunk.
  const int step = layout.two_way() ? 2 : 1;
  std::vector<int> counted(layout.pipeline);
  for (int index = 0; const Chunk& chunk : layout.chunks) {
    int& before = counted[index++ % layout.pipeline];
    for (int layer = chunk.first_layer; layer < chunk.first_layer + chunk.layers; ++layer, before += step) {
      kinds[layer].spared_recompute = redone > 0 && before >= redone;
      kinds[layer].offloaded = before < job.offload.activation_layers;
    }
  }
  return kinds;
}

double padded_length(const JobSpec& job) {
  if (!job.pads_documents()) return *job.sequence_length;
  const double longest =
      job.documents->mean_length * (1 + job.documents->spread * expected_maximum(job.micro_batch));
  return std::min<double>(std::ceil(longest), *job.sequence_length);
}

/// By how many standard deviations of one micro-batch the slowest replica is late. Those that meet only at
/// the end of the step average their luck out, but a pipeline goes at the pace of the slowest in flight.
double deviations_late(const Layout& layout) {
  if (layout.reduces_every_pass()) return expected_maximum(layout.data);
  const int in_lock_step =
      std::clamp(layout.expert * layout.expert_tensor / layout.tensor / layout.context, 1, layout.data);
  const int in_flight = std::min(layout.pipeline, layout.micro_batches);
  return expected_maximum(in_lock_step * in_flight) +
         expected_maximum(layout.data / in_lock_step) / std::sqrt(layout.micro_batches);
}

/// A job that has shed replicas pads its batch: when interleaved, to whole rounds, which keeps its memory.
int micro_batches_of(const JobSpec& job, int replicas) {
  const double count = job.samples_per_step() / replicas / job.micro_batch;
  const bool pads_rounds = count != std::floor(count) && job.parallelism.virtual_stages > 1;
  const int unit = pads_rounds                                      ? job.parallelism.pipeline
                   : job.parallelism.schedule == Schedule::dualpipe ? 2
                                                                    : 1;
  return static_cast<int>(std::ceil(count / unit)) * unit;
}

Sharing sharing_of(int holders, int most_shards, int zero) {
  const int shards = zero == 0 ? 1 : std::gcd(holders, most_shards);
  return {shards, holders / shards};
}

}  // namespace

/// A token is more likely to lie in a long document, so log-normal lengths are weighted by themselves, and
/// then cut at the sequence's.
int document_length(const JobSpec& job) {
  if (!job.documents) return *job.sequence_length;
  const double mean = job.documents->mean_length;
  const double spread = job.documents->spread;
  const double most = *job.sequence_length;
  if (spread < 1e-6) return static_cast<int>(std::min(std::round(mean), most));
  const double sigma = std::sqrt(std::log1p(spread * spread));
  const auto below = [&](double shift) {
    return std::erfc((shift * sigma - std::log(most / mean) / sigma) / std::numbers::sqrt2) / 2;
  };
  return static_cast<int>(
      std::clamp(std::round(mean * (1 + spread * spread) * below(1.5) + most * (1 - below(0.5))), 1.0, most));
}

int expert_tensor_of(const ParallelismSpec& parallelism, int gpus) {
  if (parallelism.expert_tensor) return *parallelism.expert_tensor;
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
      chunks(split_layers(model, spec.parallelism)),
      sequence(padded_length(spec)) {
  kinds = kinds_in(*this);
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
      by_layer(kinds, [&](LayerKind kind) { return layer_part(*this, kind).sum(&Operation::parameters); });
}

/// Megatron-Core's default grows with the ranks, so that a ring's latency stays small beside its bytes.
Bytes Layout::bucket_size() const {
  if (zero() >= 2) return {};
  const double gradients = std::max(40e6, job.stack.scatters_gradients ? 1e6 * data * context : 0);
  return job.parallelism.bucket_size.value_or(gradient_size() * gradients);
}

int Layout::attended_length() const {
  return std::max(job.pads_documents() ? static_cast<int>(sequence) : 0, document_length(job));
}

/// Attention's work is the sum of the squares of the lengths, which are taken as log-normal. No sequence has
/// more than one document that fills it, which bounds the variance (Bhatia and Davis, 2000).
double Layout::attention_excess() const {
  if (!job.documents || !job.documents->packed || !job.flash_attention) return 0;
  const double mean = job.documents->mean_length;
  const double spread = job.documents->spread;
  const double most = sequence / attended_length() - 1;
  const double variance = std::min((std::pow(1 + spread * spread, 4) - 1) * mean / sequence, most);
  return std::min(std::sqrt(variance / job.micro_batch) * deviations_late(*this), most);
}

double Layout::padding_excess() const {
  if (!job.pads_documents()) return 0;
  const double deviation = job.documents->spread * job.documents->mean_length / sequence;
  // The longest of several varies less than one does.
  return std::min(deviation / std::sqrt(1 + std::log(job.micro_batch)) * deviations_late(*this),
                  *job.sequence_length / sequence - 1);
}

double Layout::local_kv_heads() const {
  return std::max(1, (model.spec.latent_attention ? model.heads : model.kv_heads) / tensor);
}

Held Layout::held(const Parameters& parameters) const {
  return {parameters.split / tensor + parameters.replicated, parameters.experts / (expert * expert_tensor),
          parameters.adapters / tensor, parameters.expert_adapters / (expert * expert_tensor),
          parameters.outside_layers / tensor};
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
