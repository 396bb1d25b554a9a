#include "models/workload/job_spec.hpp"

#include "models/fields/fields.hpp"
#include "models/network/cluster_spec.hpp"

namespace clustersim {
namespace {

Field degree(std::string_view key, std::string_view help) {
  return {.key = key, .help = help, .min = 1, .max = most_gpus};
}

}  // namespace

void JobSpec::keep_only_the_step() {
  target = {};
  completed.reset();
  deadline.reset();
  confidence = 1;
  data.reset();
  checkpoint.reset();
  phases.clear();
  if (documents) documents->count.reset();
}

std::optional<double> JobSpec::samples_per_epoch() const {
  if (data && data->size) return data->samples();
  if (!documents || !documents->count) return std::nullopt;
  if (generation) return documents->count;
  return *documents->count * documents->mean_length / *tokens_per_sample();
}

void describe(ParallelismSpec& parallelism, Fields& field) {
  field(parallelism.tensor, degree("tensor", "GPUs that split each layer."));
  field(parallelism.pipeline, degree("pipeline", "Stages. The layers need not divide evenly."));
  field(parallelism.context, degree("context", "GPUs that split each sequence."));
  field(
      parallelism.context_kind,
      {"context_kind", "Keys and values circle a ring, heads are swapped for tokens, or keys are gathered."});
  field(parallelism.expert, degree("expert", "GPUs of a stage that split the experts."));
  field(
      parallelism.split_experts,
      {"split_experts",
       "The tensor group also splits each expert; if left out, wherever a stage has expert x tensor GPUs."});
  field(parallelism.expert_tensor,
        degree("expert_tensor", "GPUs that split each expert, 1 or `tensor`, in place of `split_experts`."));
  field(parallelism.virtual_stages, degree("virtual_stages", "Chunks of layers a stage, interleaved."));
  field(parallelism.chunk_layers,
        {.key = "chunk_layers",
         .help = "Layers in each of the pipeline x virtual_stages chunks; as even as can be if left out.",
         .max = 4096});
  field(parallelism.schedule, {"schedule", "The order of a stage's forward and backward passes."});
  field(
      parallelism.zero,
      {.key = "zero", .help = "Shards 1 optimizer state, 2 gradients too, 3 weights too (FSDP).", .max = 3});
  field(parallelism.shard_group,
        degree("shard_group", "Data-parallel ranks that share one sharded copy (HSDP); all if left out."));
  field(parallelism.sequence_parallel,
        {"sequence_parallel", "The tensor group also splits norms and residuals."});
  field(parallelism.tensor_overlap,
        {"tensor_overlap", "Tensor-parallel traffic is pipelined with its matmuls."});
  field(parallelism.order, {"order", "The dimensions, from the one whose ranks are neighbours outwards."});
  field(parallelism.bucket_size,
        {.key = "bucket_size",
         .help = "Whole layers' gradients are reduced once they reach this, below ZeRO 2; if left out, 40M "
                 "gradients, or in the Megatron stacks 1M for each data-parallel rank if that is more."});
}

void describe(OptimizerSpec& optimizer, Fields& field) {
  field(optimizer.kind, {"kind", "Muon keeps one moment, and orthogonalises each matrix's update."});
  field(optimizer.moment_bytes, {.key = "moment_bytes", .help = "Of each moment.", .min = 1, .max = 4});
}

void describe(OffloadSpec& offload, Fields& field) {
  field(offload.activation_layers,
        {.key = "activation_layers",
         .help = "Layers of each pipeline rank whose activations wait on the host.",
         .max = 4096});
  field(offload.optimizer, {"optimizer", "Its state lives on the host, and visits the GPU for each update."});
}

void describe(DocumentsSpec& documents, Fields& field) {
  field(documents.mean_length, {.key = "mean_length",
                                .help = "In tokens. A job that generates has its responses' instead.",
                                .max = 1e12});
  field(documents.spread, {.key = "spread", .help = "Standard deviation over the mean.", .max = 10});
  field(
      documents.packed,
      {"packed", "They fill each sequence; otherwise a sample is one, padded to its micro-batch's longest."});
  field(documents.count,
        {.key = "count", .help = "In the data set, for a target in epochs.", .min = 1, .max = 1e15});
}

void describe(AdapterSpec& adapter, Fields& field) {
  field(adapter.kind, {"kind", "QLoRA keeps the frozen layers in 4 bits, and widens each matrix to use it."});
  field(adapter.rank, {.key = "rank", .help = "The width of an adapter.", .min = 1, .max = 4096});
  field(adapter.targets,
        {"targets", "Queries, keys and values; attention's output too; or the MLPs as well."});
}

void describe(JobSpec& job, Fields& field) {
  field(job.model, {.key = "model", .help = "What is trained.", .required = true});
  describe_training(job, field);
  field(job.phases,
        {"phases", "They run in turn. Each has a name, a target, and the job's fields that it changes."});
}

void describe(PhaseSpec& phase, Fields& field) {
  field(phase.name, {.key = "name", .help = "Unlike any other phase's.", .required = true});
  field(phase.job.model, {"model", "What is trained."});
  describe_training(phase.job, field);
}

void describe_training(JobSpec& job, Fields& field) {
  field(job.stack, {"stack", "The training software; megatron-core if left out."});
  field(job.precision,
        {"precision", "Of the matmuls. In a narrow format, attention and the output head stay in 16 bits."});
  field(job.bf16_layers, {.key = "bf16_layers", .help = "Last layers that stay in 16 bits.", .max = 4096});
  field(job.sequence_length,
        {.key = "sequence_length", .help = "Tokens a sample.", .min = 1, .max = 1 << 26});
  field(job.global_batch,
        {.key = "global_batch", .help = "Samples a step; one micro-batch a replica if left out.", .min = 1});
  field(job.micro_batch, {.key = "micro_batch", .help = "Samples in one pass on one replica.", .min = 1});
  field(job.parallelism, {"parallelism", "Data parallelism is GPUs / (tensor x pipeline x context)."});
  field(job.recompute, {"recompute", "Activations that are computed again in place of being kept."});
  field(job.recompute_modules,
        {"recompute_modules", "What `selective` redoes; the stack's `selective_recompute` if left out."});
  field(job.recompute_layers, {.key = "recompute_layers",
                               .help = "Layers of each pipeline rank that `full` redoes; all if left out.",
                               .min = 1,
                               .max = 4096});
  field(job.expert_routing, {"expert_routing", "Benchmarks force even loads; real training does not."});
  field(job.adapter,
        {"adapter", "Only adapters train, and the model is frozen; all of it trains if left out."});
  field(job.generation,
        {"generation", "Each step answers a batch of prompts. Without `rl`, nothing trains."});
  field(job.rl, {"rl", "Each step is a round of GRPO, and `global_batch` is the samples of one update."});
  field(job.optimizer, {"optimizer", "Adam with fp32 moments if left out."});
  field(job.offload, {"offload", "What is kept in the host's memory."});
  field(job.documents, {"documents", "Attention stops at a document's end; one a sequence if left out."});
  field(job.flash_attention, {"flash_attention", "Without it, the attention scores are written to memory."});
  field(job.target, {"target", "When the job is done; 100 steps if left out."});
  field(job.completed, {"completed", "Work already done, written like the target."});
  field(job.deadline, {.key = "deadline", .help = "Time allowed, from the order.", .positive = true});
  field(job.confidence,
        {.key = "confidence", .help = "The chance that the deadline must have.", .max = 1, .positive = true});
  field(job.data, {"data", "Where samples come from; always at hand if left out."});
  field(job.checkpoint, {"checkpoint", "None are written if left out."});
}

}  // namespace clustersim
