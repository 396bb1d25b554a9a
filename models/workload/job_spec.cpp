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
  field(parallelism.tensor, degree("tensor", "Tensor-parallel size: the GPUs that split each layer."));
  field(
      parallelism.pipeline,
      degree("pipeline", "Pipeline-parallel size: the number of stages. The layers need not divide evenly."));
  field(parallelism.context, degree("context", "Context-parallel size: the GPUs that split each sequence."));
  field(parallelism.context_kind, {"context_kind",
                                   "How context parallelism communicates: keys and values pass round a ring, "
                                   "an all-to-all swaps heads for tokens, or keys are all-gathered."});
  field(parallelism.expert,
        degree("expert", "Expert-parallel size: the GPUs of a stage that split the experts."));
  field(parallelism.split_experts, {"split_experts",
                                    "The tensor group also splits each expert; if left out, on wherever a "
                                    "stage has expert x tensor GPUs."});
  field(parallelism.expert_tensor,
        degree("expert_tensor", "Expert tensor-parallel size, 1 or `tensor`, in place of `split_experts`."));
  field(parallelism.virtual_stages, degree("virtual_stages", "Interleaved model chunks per pipeline stage."));
  field(parallelism.chunk_layers,
        {.key = "chunk_layers",
         .help = "Layers in each of the pipeline x virtual_stages chunks; as even as possible if left out.",
         .max = 4096});
  field(parallelism.schedule,
        {"schedule", "The pipeline schedule: the order of a stage's forward and backward passes."});
  field(parallelism.zero,
        {.key = "zero",
         .help = "ZeRO stage: 1 shards the optimizer state, 2 also gradients, 3 also weights (FSDP).",
         .max = 3});
  field(parallelism.shard_group,
        degree("shard_group", "Data-parallel ranks that share one sharded copy (HSDP); all if left out."));
  field(parallelism.sequence_parallel,
        {"sequence_parallel", "Sequence parallelism: the tensor group also splits norms and residuals."});
  field(parallelism.tensor_overlap,
        {"tensor_overlap", "Tensor-parallel communication is overlapped with its matmuls."});
  field(
      parallelism.order,
      {"order", "Rank order of the parallel dimensions, from the innermost (neighbouring ranks) outwards."});
  field(
      parallelism.bucket_size,
      {.key = "bucket_size",
       .help =
           "Gradient bucket size below ZeRO 2: whole layers' gradients are reduced once they reach it. If "
           "left out, 40M gradients, or in the Megatron stacks 1M per data-parallel rank if that is more."});
}

void describe(OptimizerSpec& optimizer, Fields& field) {
  field(optimizer.kind,
        {"kind", "The optimizer. Muon keeps one moment, and orthogonalises each matrix's update."});
  field(optimizer.moment_bytes,
        {.key = "moment_bytes", .help = "Bytes per parameter for each moment.", .min = 1, .max = 4});
}

void describe(OffloadSpec& offload, Fields& field) {
  field(offload.activation_layers,
        {.key = "activation_layers",
         .help = "Layers per pipeline rank whose activations are offloaded to host memory.",
         .max = 4096});
  field(offload.optimizer,
        {"optimizer", "Optimizer state is kept in host memory, and copied to the GPU for each update."});
}

void describe(DocumentsSpec& documents, Fields& field) {
  field(documents.mean_length,
        {.key = "mean_length",
         .help = "Mean document length, in tokens. A job that generates uses its responses' lengths instead.",
         .max = 1e12});
  field(documents.spread, {.key = "spread",
                           .help = "Standard deviation of document length, as a fraction of the mean.",
                           .max = 10});
  field(documents.packed, {"packed",
                           "Documents are packed into each sequence; if false, a sample is one document, "
                           "padded to the longest in its micro-batch."});
  field(
      documents.count,
      {.key = "count", .help = "Documents in the data set, for a target in epochs.", .min = 1, .max = 1e15});
}

void describe(AdapterSpec& adapter, Fields& field) {
  field(adapter.kind, {"kind",
                       "The kind of adapter. QLoRA stores the frozen layers in 4 bits, and dequantizes each "
                       "matrix to use it."});
  field(adapter.rank, {.key = "rank", .help = "The LoRA rank.", .min = 1, .max = 4096});
  field(adapter.targets, {"targets",
                          "Where adapters go: on the query, key and value projections; also on attention's "
                          "output; or also on the MLPs."});
}

void describe(JobSpec& job, Fields& field) {
  field(job.model, {.key = "model", .help = "The model to train.", .required = true});
  describe_training(job, field);
  field(job.phases, {"phases",
                     "Phases that run one after another. Each has a name, a target, and the job's fields "
                     "that it changes."});
}

void describe(PhaseSpec& phase, Fields& field) {
  field(phase.name, {.key = "name", .help = "A unique name for the phase.", .required = true});
  field(phase.job.model, {"model", "The model to train."});
  describe_training(phase.job, field);
}

void describe_training(JobSpec& job, Fields& field) {
  field(job.stack, {"stack", "The training software; megatron-core if left out."});
  field(job.precision,
        {"precision",
         "Precision of the matmuls. With FP8 or FP4, attention and the output head stay in 16 bits."});
  field(job.bf16_layers,
        {.key = "bf16_layers", .help = "Number of final layers that stay in 16 bits.", .max = 4096});
  field(job.sequence_length,
        {.key = "sequence_length", .help = "Tokens per sample.", .min = 1, .max = 1 << 26});
  field(job.global_batch, {.key = "global_batch",
                           .help = "Samples per step; one micro-batch per data-parallel replica if left out.",
                           .min = 1});
  field(job.micro_batch,
        {.key = "micro_batch", .help = "Samples per forward and backward pass on one replica.", .min = 1});
  field(job.parallelism,
        {"parallelism",
         "The parallel layout. The data-parallel size is GPUs / (tensor x pipeline x context)."});
  field(job.recompute, {"recompute", "Activation recomputation (activation checkpointing)."});
  field(job.recompute_modules,
        {"recompute_modules",
         "Modules that `selective` recomputes; the stack's `selective_recompute` if left out."});
  field(job.recompute_layers, {.key = "recompute_layers",
                               .help = "Layers per pipeline rank that `full` recomputes; all if left out.",
                               .min = 1,
                               .max = 4096});
  field(job.expert_routing,
        {"expert_routing",
         "Whether expert loads are forced even, as in benchmarks, or learned, as in real training."});
  field(
      job.adapter,
      {"adapter", "LoRA: only adapters train, and the model is frozen; the whole model trains if left out."});
  field(job.generation,
        {"generation", "Each step generates responses to a batch of prompts. Without `rl`, nothing trains."});
  field(job.rl,
        {"rl", "Each step is a round of GRPO, and `global_batch` is the number of samples per update."});
  field(job.optimizer, {"optimizer", "The optimizer; Adam with fp32 moments if left out."});
  field(job.offload, {"offload", "What is offloaded to host memory."});
  field(job.documents,
        {"documents",
         "Document lengths. Attention stops at a document's end; one document per sequence if left out."});
  field(job.flash_attention, {"flash_attention", "Without it, the attention scores are written to memory."});
  field(job.target, {"target", "How much to train; 100 steps if left out."});
  field(job.completed, {"completed", "Work already done, in the same form as the target."});
  field(job.deadline, {.key = "deadline",
                       .help = "Time allowed to finish, counted from when the cluster is ordered.",
                       .positive = true});
  field(job.confidence, {.key = "confidence",
                         .help = "The required probability of meeting the deadline.",
                         .max = 1,
                         .positive = true});
  field(job.data, {"data", "Where samples are read from; if left out, the job never waits for data."});
  field(job.checkpoint, {"checkpoint", "How checkpoints are written; none are if left out."});
}

}  // namespace clustersim
