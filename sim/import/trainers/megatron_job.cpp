#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/format.h>

#include "models/workload/job_spec.hpp"
#include "sim/import/trainers/trainers.hpp"
#include "sim/scenario/text/text_scan.hpp"

// Defaults are those of Megatron-LM in 2026.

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
    "--use-mcore-models", "--override-opt", "--finetune",
    "--deepspeed", "--timing-log", "--warmup", "--rank", "--local-rank", "--master-",
    "--reset-position-ids", "--eod-mask-loss", "--manual-gc-", "--no-check-for-nan", "--te-rng-tracker",
    "--reuse-grad-buf", "--moe-router-dtype", "--moe-router-score", "--moe-router-pre-softmax",
    "--ckpt-", "--dist-ckpt-", "--inference-", "--mup-", "-muon-", "--mhc-", "--csa-", "--flight-recorder-"});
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
  const auto model = draft.model();
  const std::optional<double> layers =
      model ? std::optional<double>(model->layers) : draft.number("job.model.layers");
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
                                            {"optim_grads_params", "no_shard", "optim", "optim_grads"});
  std::optional<double> zero = flags.count({"--zero-stage"}, 0);
  if (flags.on({"--use-distributed-optimizer"})) zero = 1;
  if (flags.on({"--use-torch-fsdp2"})) zero = flags.on({"--torch-fsdp2-no-reshard-after-forward"}) ? 2 : 3;
  if (custom_fsdp)
    zero = strategy == "no_shard" ? 0 : 1 + static_cast<double>(std::ranges::count(strategy, '_'));
  if (zero) draft.set("job.parallelism.zero", *zero);
  draft.fill("job.parallelism.zero", 0);
  if (flags.on({"--deepspeed"}) && flags.on({"--bf16"}) && draft.number("job.parallelism.zero") == 0) {
    draft.set("job.parallelism.zero", 1);
    draft.note(ImportNote::Kind::read, "ZeRO 1: DeepSpeed's BF16 optimizer shards its state even at stage 0");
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
  const std::string exchange = flags.choice({"--cp-comm-type"}, {"p2p", "a2a", "allgather", "a2a+p2p"});
  if (draft.number("job.parallelism.context") > 1 && exchange != "p2p") {
    draft.set("job.parallelism.context_kind", exchange == "a2a"         ? "all-to-all"
                                              : exchange == "allgather" ? "all-gather"
                                                                        : "ring");
    if (exchange == "a2a+p2p") flags.warn({"--cp-comm-type"}, "is simulated as one ring");
  }
  if (const auto model = draft.model();
      tensor > 1 && (draft.find("job.model.experts") || (model && model->experts > 0)))
    draft.set("job.parallelism.split_experts", expert_tensor > 1);
  draft.set("job.parallelism.sequence_parallel", flags.on({"--sequence-parallel"}));
  draft.set("job.parallelism.tensor_overlap", flags.on({"--tp-comm-overlap"}));
  if (flags.on({"--use-tp-pp-dp-mapping"})) draft.set("job.parallelism.order", "tp-cp-pp-dp");
  read_sharding(flags, draft);
}

/// Megatron counts the layers that `block` redoes in each chunk.
void read_recompute(Settings& flags, double chunks_a_stage, Draft& draft) {
  std::string recompute = flags.choice({"--recompute-granularity"}, {"none", "selective", "full"});
  const bool whole_experts = flags.on({"--moe-layer-recompute"});
  if (flags.on({"--checkpoint-activations"})) recompute = "full";
  if (flags.on({"--recompute-activations"}) || whole_experts) recompute = "selective";
  draft.set("job.recompute", recompute);
  const double layers = flags.count({"--recompute-num-layers", "--checkpoint-num-layers"}, 0).value_or(1);
  const bool block = flags.text({"--recompute-method"}) == "block";
  if (recompute == "full" && block) {
    layers > 0 ? draft.set("job.recompute_layers", layers * chunks_a_stage)
               : draft.set("job.recompute", "none");
  } else if (recompute == "full" && layers > 1) {
    flags.warn({"--recompute-num-layers"}, "is not modelled: every layer is recomputed, one at a time");
  }
  const std::string listed =
      flags.words({"--recompute-modules"}).value_or("") + (whole_experts ? " moe" : "");
  std::vector<std::string_view> modules;
  for (const std::string_view module : words_of(listed, " ,[]")) {
    if (!contains(names_of(Module{}), module)) {
      flags.warn({"--recompute-modules"},
                 fmt::format("names {:.80}, which is simulated as not recomputed", module));
    } else if (!contains(modules, module)) {
      modules.push_back(module);
    }
  }
  if (recompute == "selective" && !modules.empty()) draft.set("job.recompute_modules", modules);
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
  if (flags.on(
          {"--reset-attention-mask", "--dataloader-inter-document-masking", "--sft", "--use-varlen-dataset"}))
    note_documents(true, draft);
  const bool saves = flags.entries().contains("--save") && flags.has({"--save"});
  const auto interval = flags.count({"--save-interval", "--persistent-save-interval"});
  const bool has_worker = flags.on({"--use-persistent-ckpt-worker"});
  const bool async = flags.on({"--async-save"}) && has_worker;
  if (flags.on({"--async-save"}) && !async)
    flags.warn(
        {"--async-save"},
        "needs --use-persistent-ckpt-worker since core 0.16, so checkpoints are written in the foreground");
  if (!saves || !interval) return draft.warn("no checkpoints are saved, so a failure loses the whole run");
  draft.set("job.checkpoint.every", fmt::format("{} steps", *interval));
  draft.set("job.checkpoint.mode", async ? "async" : "sync");
  if (flags.on({"--no-save-optim"})) draft.set("job.checkpoint.bytes_per_parameter", 2);
}

}  // namespace

void read_megatron_job(Settings& flags, Draft& draft) {
  read_layout(flags, draft);
  const double chunks_a_stage = read_pipeline(flags, draft);
  read_megatron_software(flags, chunks_a_stage > 1, draft);
  read_recompute(flags, chunks_a_stage, draft);
  read_work(flags, draft);
  flags.list_unread(harmless_flags);
}

}  // namespace clustersim
