#include <algorithm>
#include <utility>

#include "models/catalog/traits.hpp"
#include "models/fields/codec.hpp"
#include "models/units/lists.hpp"
#include "models/workload/parallelism/layout.hpp"
#include "sim/report/page.hpp"
#include "sim/report/study/study_reports.hpp"

namespace clustersim {
namespace {

/// `E` is the embedding, `t` a layer, `m` one of multi-token prediction, `L` the loss, and `|` ends a chunk.
std::string pipeline_layout(const Layout& layout) {
  std::vector<std::string> chunks = mapped(layout.chunks, [&](const Chunk& chunk) {
    const int ahead = chunk.head ? layout.model.mtp_layers() : 0;
    return fmt::format("{}{}{}{}", chunk.embedding ? "E" : "", std::string(chunk.layers - ahead, 't'),
                       std::string(ahead, 'm'), chunk.head ? "L" : "");
  });
  std::string text;
  for (auto chunk = chunks.begin(); chunk + 1 != chunks.end();) {
    const auto other =
        std::find_if(chunk, chunks.end() - 1, [&](const std::string& next) { return next != *chunk; });
    text += other - chunk > 2 ? fmt::format("({}|)*{},", *chunk, other - chunk)
                              : fmt::format("{}|", fmt::join(chunk, other, "|"));
    chunk = other;
  }
  return text + chunks.back();
}

void add_pipeline(const Layout& layout, MegatronFlags& out) {
  const ParallelismSpec& parallelism = layout.job.parallelism;
  const int layers = layout.chunks.front().layers;
  if ((layout.pipeline > 1 && layout.model.mtp_layers() > 0) ||
      std::ranges::any_of(layout.chunks, [&](const Chunk& chunk) { return chunk.layers != layers; })) {
    out.flags.push_back("--pipeline-model-parallel-layout " + shell_word(pipeline_layout(layout)));
    out.caveats.emplace_back("Uneven stages need a release newer than Megatron-Core 0.12.");
  } else if (parallelism.virtual_stages > 1) {
    add_text(out.flags, "--num-layers-per-virtual-pipeline-stage {}", layers);
  }
  if (layout.virtual_stages() > 1 && layout.micro_batches % layout.pipeline != 0)
    out.caveats.emplace_back(
        "Megatron-LM may refuse to interleave micro-batches that do not divide by the stages; --megatron "
        "avoids it.");
  if (layout.pipeline > 1 && parallelism.schedule != Schedule::one_f_one_b)
    out.caveats.emplace_back("Megatron-LM runs only the 1F1B schedule.");
  if (parallelism.order == RankOrder::tp_cp_pp_dp) {
    out.flags.emplace_back("--use-tp-pp-dp-mapping");
  } else if (parallelism.order != RankOrder::tp_cp_dp_pp) {
    out.caveats.emplace_back("Megatron-LM has no flag for this order of ranks.");
  }
}

void add_sharding(const Layout& layout, MegatronFlags& out) {
  const JobSpec& job = layout.job;
  if (layout.zero() >= 1) out.flags.emplace_back("--use-distributed-optimizer");
  if (layout.zero() >= 2) {
    out.flags.emplace_back("--use-megatron-fsdp");
    add_text(out.flags, "--data-parallel-sharding-strategy optim_grads{}",
             layout.zero() == 3 ? "_params" : "");
    if (layout.pipeline > 1)
      out.caveats.emplace_back("Megatron-LM's FSDP may not run with a pipeline; --megatron avoids it.");
  }
  if (layout.zero() >= 1 && layout.dense_sharing.copies > 1)
    add_text(out.flags, "--num-distributed-optimizer-instances {}", layout.dense_sharing.copies);
  if (job.stack.overlap_gradients) out.flags.emplace_back("--overlap-grad-reduce");
  if (job.stack.overlap_gradients && job.stack.overlap_weights && layout.zero() >= 1)
    out.flags.emplace_back("--overlap-param-gather");
}

void add_techniques(const Layout& layout, MegatronFlags& out) {
  const JobSpec& job = layout.job;
  const StackSpec& stack = job.stack;
  if (layout.expert > 1 && stack.fuses_dispatch()) {
    add_text(out.flags, "--moe-token-dispatcher-type flex --moe-flex-dispatcher-backend {}",
             name_of(stack.dispatcher));
  } else if (layout.expert > 1) {
    add_text(out.flags, "--moe-token-dispatcher-type {}",
             stack.dispatcher == Dispatcher::all_gather ? "allgather" : "alltoall");
  }
  if (layout.pairs_passes()) out.flags.emplace_back("--overlap-moe-expert-parallel-comm");
  if (layout.model.mtp_layers() > 0) add_text(out.flags, "--mtp-num-layers {}", layout.model.mtp_layers());
  if (const ContextKind kind = job.parallelism.context_kind; layout.context > 1 && kind != ContextKind::ring)
    add_text(out.flags, "--cp-comm-type {}", kind == ContextKind::all_to_all ? "a2a" : "allgather");
  if (stack.cuda_graphs || stack.fused_experts || stack.fp8_attention || job.bf16_layers > 0 ||
      job.offload.optimizer || job.offload.activation_layers > 0 ||
      job.optimizer.state_size() != OptimizerSpec{}.state_size()) {
    out.caveats.emplace_back(
        "Graphs, fused experts, FP8 attention, 16-bit layers, offload and the optimizer have flags that "
        "change between releases; add them yourself.");
  }
}

}  // namespace

MegatronFlags megatron_flags(const Scenario& scenario) {
  const JobSpec& job = *scenario.job;
  const Layout layout(job, scenario.cluster.gpus());
  MegatronFlags out;
  const auto add = [&](bool wanted, std::string flag) {
    if (wanted) out.flags.push_back(std::move(flag));
  };
  add(true, fmt::format("--tensor-model-parallel-size {}", layout.tensor));
  add(true, fmt::format("--pipeline-model-parallel-size {}", layout.pipeline));
  add_pipeline(layout, out);
  add(layout.context > 1, fmt::format("--context-parallel-size {}", layout.context));
  add(layout.expert > 1, fmt::format("--expert-model-parallel-size {}", layout.expert));
  add(layout.model.experts > 0, fmt::format("--expert-tensor-parallel-size {}", layout.expert_tensor));
  add_techniques(layout, out);
  add(layout.tensor > 1 && job.parallelism.sequence_parallel, "--sequence-parallel");
  add(layout.tensor > 1 && job.parallelism.tensor_overlap, "--tp-comm-overlap");
  add_sharding(layout, out);
  add(job.recompute == Recompute::selective, "--recompute-granularity selective");
  add(job.recompute == Recompute::selective && !job.recompute_modules.empty(),
      "--recompute-modules " + joined_by(mapped(job.recompute_modules, name_of<Module>), " "));
  // Its count is of each chunk.
  const int redone = (job.recompute_layers.value_or(1) - 1) / layout.virtual_stages() + 1;
  add(job.recompute == Recompute::full,
      fmt::format("--recompute-granularity full --recompute-method {} --recompute-num-layers {}",
                  job.recompute_layers ? "block" : "uniform", redone));
  add(true, fmt::format("--micro-batch-size {}", job.micro_batch));
  add(true, fmt::format("--global-batch-size {}", *job.global_batch));
  add(true, fmt::format("--seq-length {}", *job.sequence_length));
  const std::vector<std::string>& format = traits_of(job.precision).megatron_flags;
  for (const std::string& flag : format) add(true, flag);
  add(std::ranges::count(format, "--bf16") > 0 && !job.stack.fp32_gradients, "--grad-reduce-in-bf16");
  return out;
}

}  // namespace clustersim
