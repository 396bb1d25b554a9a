#include <algorithm>
#include <utility>

#include "models/catalog/traits.hpp"
#include "models/units/lists.hpp"
#include "models/workload/parallelism/layout.hpp"
#include "sim/report/page.hpp"
#include "sim/report/study/study_reports.hpp"

namespace clustersim {
namespace {

/// `E` is the embedding, `t` a layer, `L` the loss, and `|` ends a chunk.
std::string pipeline_layout(const Layout& layout) {
  std::vector<std::string> chunks = mapped(layout.chunks, [&](const Chunk& chunk) {
    return fmt::format("{}{}{}", chunk.embedding ? "E" : "", std::string(chunk.layers, 't'),
                       chunk.head ? "L" : "");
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
  if (std::ranges::any_of(layout.chunks, [&](const Chunk& chunk) { return chunk.layers != layers; })) {
    out.flags.push_back("--pipeline-model-parallel-layout " + shell_word(pipeline_layout(layout)));
    out.caveats.emplace_back("Uneven stages need a release newer than Megatron-Core 0.12.");
  } else if (layout.virtual_stages() > 1) {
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
  add(layout.expert > 1, "--moe-token-dispatcher-type alltoall");
  add(layout.tensor > 1 && job.parallelism.sequence_parallel, "--sequence-parallel");
  add(layout.tensor > 1 && job.parallelism.tensor_overlap, "--tp-comm-overlap");
  add_sharding(layout, out);
  add(job.recompute == Recompute::selective, "--recompute-granularity selective");
  add(job.recompute == Recompute::full,
      "--recompute-granularity full --recompute-method uniform --recompute-num-layers 1");
  add(true, fmt::format("--micro-batch-size {}", job.micro_batch));
  add(true, fmt::format("--global-batch-size {}", *job.global_batch));
  add(true, fmt::format("--seq-length {}", *job.sequence_length));
  const std::vector<std::string>& format = traits_of(job.precision).megatron_flags;
  for (const std::string& flag : format) add(true, flag);
  add(std::ranges::count(format, "--bf16") > 0 && !job.stack.fp32_gradients, "--grad-reduce-in-bf16");
  return out;
}

}  // namespace clustersim
