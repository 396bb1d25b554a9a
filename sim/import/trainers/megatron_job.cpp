#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/format.h>

#include "sim/import/readers.hpp"
#include "sim/scenario/text/text_scan.hpp"

// Defaults are those of Megatron-LM core v0.12.

namespace clustersim {
namespace {

constexpr double most_chunks = 4098;

// Parts of the names of flags that change what is learnt or logged, and not how long a step takes.
// clang-format off
constexpr auto harmless_flags = std::to_array<std::string_view>({
    "--lr", "-lr", "--adam", "weight-decay", "clip-grad", "--init-method", "seed", "--log-", "tensorboard",
    "wandb", "--tokenizer", "-file", "-path", "-dir", "--split", "--load", "--no-load", "loss-scale",
    "hysteresis", "epsilon", "--rotary-", "rope-scaling", "max-position-embeddings", "--mock-data",
    "--data-impl", "--distributed-", "-coeff", "load-balancing", "--fp8-amax", "--fp8-margin",
    "--ckpt-format", "--use-mcore-models", "--moe-grouped-gemm", "--override-opt", "--finetune",
    "--deepspeed", "--timing-log", "--warmup", "--rank", "--local-rank", "--master-"});
// clang-format on

/// Layers in each chunk, where a flag makes them uneven.
std::vector<double> uneven_chunks(Settings& flags, double layers, double stages, double chunks_a_stage) {
  const auto first = flags.count({"--decoder-first-pipeline-num-layers"});
  const auto last = flags.count({"--decoder-last-pipeline-num-layers"});
  const double embedding = flags.on({"--account-for-embedding-in-pipeline-split"}) ? 1 : 0;
  const double loss = flags.on({"--account-for-loss-in-pipeline-split"}) ? 1 : 0;
  const double count = stages * chunks_a_stage;
  if (stages == 1 || count > most_chunks || (!first && !last && embedding + loss == 0)) return {};
  const double middle = (layers + embedding + loss - first.value_or(0) - last.value_or(0)) /
                        std::max(1.0, stages - (first ? 1 : 0) - (last ? 1 : 0));
  std::vector<double> chunks;
  for (int index = 0; index < count; ++index) {
    const double stage = std::fmod(index, stages);
    chunks.push_back((stage == 0            ? first.value_or(middle)
                      : stage == stages - 1 ? last.value_or(middle)
                                            : middle) /
                     chunks_a_stage);
  }
  chunks.front() -= embedding;
  chunks.back() -= loss;
  return chunks;
}

/// Returns the chunks a stage.
double read_pipeline(Settings& flags, Draft& draft) {
  const double stages = flags.count({"--pipeline-model-parallel-size"}).value_or(1);
  draft.set("job.parallelism.pipeline", stages);
  const auto layers = draft.number("job.model.layers");
  double chunks_a_stage =
      flags.count({"--num-virtual-stages-per-pipeline-rank", "--virtual-pipeline-model-parallel-size"})
          .value_or(1);
  if (const auto length = flags.count({"--num-layers-per-virtual-pipeline-stage"})) {
    if (!layers) flags.refuse({"--num-layers-per-virtual-pipeline-stage"}, "needs --num-layers");
    const double slots = *layers + (flags.on({"--account-for-embedding-in-pipeline-split"}) ? 1 : 0) +
                         (flags.on({"--account-for-loss-in-pipeline-split"}) ? 1 : 0);
    chunks_a_stage = slots / stages / *length;
  }
  std::vector<double> chunks;
  if (const auto layout = flags.words({"--pipeline-model-parallel-layout"})) {
    const auto slots = expand_repetition(*layout);
    if (!slots || slots->find_first_not_of("EtmL|") != std::string::npos) {
      flags.refuse({"--pipeline-model-parallel-layout"}, "is not a layout of E, t, m, L and |");
    }
    chunks = {0};
    for (const char slot : *slots)
      slot == '|' ? chunks.push_back(0) : void(chunks.back() += slot == 't' ? 1 : 0);
    chunks_a_stage = static_cast<double>(chunks.size()) / stages;
  } else if (layers && chunks_a_stage >= 1) {
    chunks = uneven_chunks(flags, *layers, stages, chunks_a_stage);
  }
  const auto whole = [](double count) { return count >= 0 && count == std::floor(count); };
  if (!whole(chunks_a_stage) || chunks_a_stage < 1 || !std::ranges::all_of(chunks, whole)) {
    flags.refuse({"--pipeline-model-parallel-size"},
                 "does not divide the layers into the chunks that the other flags ask for");
  }
  if (stages > 1 && chunks_a_stage > 1) draft.set("job.parallelism.virtual_stages", chunks_a_stage);
  if (!chunks.empty()) draft.set("job.parallelism.chunk_layers", chunks);
  return stages > 1 ? chunks_a_stage : 1;
}

void read_sharding(Settings& flags, Draft& draft) {
  const bool custom_fsdp = flags.on({"--use-megatron-fsdp", "--use-custom-fsdp"});
  const std::string strategy = flags.choice({"--data-parallel-sharding-strategy"},
                                            {"no_shard", "optim", "optim_grads", "optim_grads_params"});
  std::optional<double> zero = flags.count({"--zero-stage"}, 0);
  if (flags.on({"--use-distributed-optimizer"})) zero = 1;
  if (flags.on({"--use-torch-fsdp2"})) zero = 3;
  if (custom_fsdp)
    zero = strategy == "no_shard" ? 0 : 1 + static_cast<double>(std::ranges::count(strategy, '_'));
  if (zero) draft.set("job.parallelism.zero", *zero);
  draft.fill("job.parallelism.zero", 0);
  if (flags.on({"--deepspeed"}) && flags.on({"--bf16"}) && draft.number("job.parallelism.zero") == 0) {
    draft.set("job.parallelism.zero", 1);
    draft.note(ImportNote::Kind::read,
               "ZeRO 1: at stage 0, DeepSpeed's BF16 optimizer shards its state all the same");
  }
  draft.sharded_copies = flags.count({"--num-distributed-optimizer-instances"}).value_or(1);
}

void read_layout(Settings& flags, Draft& draft) {
  const double tensor = flags.count({"--tensor-model-parallel-size", "--model-parallel-size"}).value_or(1);
  draft.set("job.parallelism.tensor", tensor);
  flags.copy_count("job.parallelism.context", {"--context-parallel-size"});
  flags.copy_count("job.parallelism.expert", {"--expert-model-parallel-size", "--moe-expert-parallel-size"});
  const double expert_tensor = flags.count({"--expert-tensor-parallel-size"}).value_or(tensor);
  if (expert_tensor != 1 && expert_tensor != tensor) {
    flags.refuse({"--expert-tensor-parallel-size"}, "is modelled only at 1 or at the tensor size");
  }
  if (tensor > 1 && draft.find("job.model.experts"))
    draft.set("job.parallelism.split_experts", expert_tensor > 1);
  draft.set("job.parallelism.sequence_parallel", flags.on({"--sequence-parallel"}));
  draft.set("job.parallelism.tensor_overlap", flags.on({"--tp-comm-overlap"}));
  if (flags.on({"--use-tp-pp-dp-mapping"})) draft.set("job.parallelism.order", "tp-cp-pp-dp");
  read_sharding(flags, draft);
}

void read_stack(Settings& flags, bool interleaved, Draft& draft) {
  const bool legacy =
      flags.has({"--deepspeed", "--checkpoint-activations", "--use-legacy-models", "--model-parallel-size"});
  draft.set("job.stack.preset", legacy ? "megatron-legacy" : "megatron-core");
  const bool flash =
      flags.on({"--use-flash-attn", "--use-flash-attn-v1", "--use-flash-attn-v2", "--use-flash-attn-triton"});
  const std::string backend =
      flags.choice({"--attention-backend"}, {"auto", "flash", "fused", "unfused", "local"});
  const bool local =
      flags.text({"--transformer-impl"}) == "local" || backend == "unfused" || backend == "local";
  draft.set("job.flash_attention", legacy ? flash : !local);
  if (flags.on({"--use-flash-attn-v2"})) draft.set("job.stack.attention", "flash2");

  const bool bf16 = flags.on({"--bf16"});
  if (flags.has({"--fp8-format", "--fp8-hybrid", "--fp8-e4m3"})) {
    draft.set("job.precision", "fp8");
  } else if (bf16 || flags.on({"--fp16"})) {
    draft.set("job.precision", bf16 ? "bf16" : "fp16");
  } else {
    draft.assume("job.precision", "bf16",
                 "the script has neither --bf16 nor --fp16, and FP32 is not modelled");
  }
  if (flags.has({"--fp4-format"})) flags.refuse({"--fp4-format"}, "is not modelled");
  const bool forced = flags.on({"--accumulate-allreduce-grads-in-fp32"});
  draft.set("job.stack.fp32_gradients", (!flags.on({"--grad-reduce-in-bf16"}) && bf16) || forced);
  const double attention_dropout = flags.number({"--attention-dropout"}).value_or(0.1);
  draft.set("job.stack.dropout",
            flags.number({"--hidden-dropout"}).value_or(0.1) > 0 || attention_dropout > 0);
  draft.set("job.stack.fused_loss", flags.on({"--cross-entropy-loss-fusion"}));
  if (flags.on({"--no-gradient-accumulation-fusion"})) draft.set("job.stack.fused_accumulation", false);
  draft.set("job.stack.overlap_gradients",
            flags.on({"--overlap-grad-reduce"}) || draft.number("job.parallelism.zero") == 3);
  draft.set("job.stack.overlap_weights", flags.on({"--overlap-param-gather"}));
  draft.set("job.stack.overlap_pipeline",
            !flags.on({"--no-overlap-p2p-communication"}) && interleaved && !legacy);
  if (flags.on({"--overlap-moe-expert-parallel-comm"})) draft.set("job.stack.overlap_experts", true);
  if (flags.has({"--enable-cuda-graph", "--external-cuda-graph"})) draft.set("job.stack.cuda_graphs", true);
  if (flags.text({"--moe-token-dispatcher-type"}).value_or("allgather") == "allgather" &&
      draft.number("job.parallelism.expert") > 1) {
    flags.warn({"--moe-token-dispatcher-type"}, "is allgather, and is simulated as alltoall");
  }
}

void read_recompute(Settings& flags, Draft& draft) {
  std::string recompute = flags.choice({"--recompute-granularity"}, {"none", "selective", "full"});
  if (flags.on({"--checkpoint-activations"})) recompute = "full";
  if (flags.on({"--recompute-activations"})) recompute = "selective";
  draft.set("job.recompute", recompute);
  const double layers = flags.count({"--recompute-num-layers", "--checkpoint-num-layers"}).value_or(1);
  if ((flags.text({"--recompute-method"}) == "block" || layers > 1) && recompute == "full") {
    flags.warn({"--recompute-num-layers"}, "is not modelled: every layer is recomputed, one at a time");
  }
}

void read_work(Settings& flags, Draft& draft) {
  flags.copy_count("job.sequence_length", {"--seq-length", "--encoder-seq-length"});
  flags.copy_count("job.micro_batch", {"--micro-batch-size", "--batch-size"});
  flags.copy_count("job.global_batch", {"--global-batch-size"});
  if (const auto steps = flags.count({"--train-iters"})) draft.set("job.target", {{"steps", *steps}});
  if (const auto samples = flags.count({"--train-samples"})) draft.set("job.target", {{"samples", *samples}});
  if (const auto tokens = flags.count({"--train-tokens"})) draft.set("job.target", {{"tokens", *tokens}});
  if (flags.has({"--rampup-batch-size", "--step-batch-size-schedule"})) {
    flags.warn({"--rampup-batch-size", "--step-batch-size-schedule"},
               "is not modelled: every step has the full batch, so the real run takes more steps");
  }
  const bool saves = flags.entries().contains("--save") && flags.has({"--save"});
  const auto interval = flags.count({"--save-interval", "--persistent-save-interval"});
  const bool async = flags.on({"--async-save"});
  if (!saves || !interval) return draft.warn("no checkpoints are saved, so a failure loses the whole run");
  draft.set("job.checkpoint.every", fmt::format("{} steps", *interval));
  draft.set("job.checkpoint.mode", async ? "async" : "sync");
}

}  // namespace

void read_megatron_job(Settings& flags, Draft& draft) {
  read_layout(flags, draft);
  read_stack(flags, read_pipeline(flags, draft) > 1, draft);
  read_recompute(flags, draft);
  read_work(flags, draft);
  flags.list_unread(harmless_flags);
}

}  // namespace clustersim
