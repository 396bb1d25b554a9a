#include <algorithm>
#include <utility>

#include "models/catalog/traits.hpp"
#include "models/fields/codec.hpp"
#include "models/units/lists.hpp"
#include "models/workload/parallelism/layout.hpp"
#include "sim/report/page.hpp"
#include "sim/report/study/study_reports.hpp"
#include "sim/study/optimize/layout_search.hpp"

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
  if (layout.pipeline > 1 && parallelism.schedule != Schedule::one_f_one_b)
    out.caveats.emplace_back("Megatron-LM runs only the 1F1B schedule.");
  if (layout.pipeline > 1 && parallelism.virtual_stages == 1 && layout.job.stack.overlap_pipeline)
    out.caveats.emplace_back("Megatron-LM overlaps pipeline sends only with an interleaved schedule.");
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
    out.flags.emplace_back("--ckpt-format fsdp_dtensor");
    add_text(out.flags, "--data-parallel-sharding-strategy optim_grads{}",
             layout.zero() == 3 ? "_params" : "");
  }
  if (layout.zero() >= 1 && layout.dense_sharing.copies > 1)
    add_text(out.flags, "--num-distributed-optimizer-instances {}", layout.dense_sharing.copies);
  if (job.stack.overlap_gradients) out.flags.emplace_back("--overlap-grad-reduce");
  if (job.stack.overlap_gradients && job.stack.overlap_weights && layout.zero() >= 1)
    out.flags.emplace_back("--overlap-param-gather");
  if (job.stack.overlap_gradients) return;
  if (layout.zero() >= 2) {
    out.caveats.emplace_back("Megatron's FSDP always overlaps gradient reduction, unlike this job.");
  } else if (layout.zero() == 1 && job.stack.overlap_weights) {
    out.caveats.emplace_back(
        "Megatron-LM overlaps the parameter all-gather only if gradient reduction is overlapped too.");
  }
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
    add_text(out.flags, "--cp-comm-type {}", kind == ContextKind::all_to_all ? "a2a" : "all_gather");
  if (layout.model.experts == 0) return;
  out.flags.emplace_back("--moe-grouped-gemm");
  if (stack.fused_experts) out.flags.emplace_back("--use-transformer-engine-op-fuser");
  if (job.expert_routing == ExpertRouting::forced_even)
    out.flags.emplace_back("--moe-router-force-load-balancing");
  if (stack.dispatcher_sms && stack.fuses_dispatch())
    add_text(out.flags, "--moe-{}-num-sms {}", name_of(stack.dispatcher), *stack.dispatcher_sms);
}

void add_kernels(const Layout& layout, MegatronFlags& out) {
  const StackSpec& stack = layout.job.stack;
  const auto add = [&](bool wanted, const char* flag) {
    if (wanted) out.flags.emplace_back(flag);
  };
  add(!layout.job.flash_attention, "--attention-backend unfused");
  add(stack.fused_loss, "--cross-entropy-loss-fusion");
  add(!stack.dropout, "--attention-dropout 0 --hidden-dropout 0");
  add(!stack.fused_accumulation, "--no-gradient-accumulation-fusion");
  add(!stack.fused_pointwise, "--no-bias-swiglu-fusion --no-rope-fusion");
  add(stack.manual_gc, "--manual-gc --manual-gc-interval 100");
  add(!stack.overlap_pipeline && layout.virtual_stages() > 1, "--no-overlap-p2p-communication");
  add(stack.graphs(GraphScope::step),
      "--cuda-graph-impl local --cuda-graph-scope full_iteration --no-check-for-nan-in-loss-and-grad");
  add(stack.graphs(GraphScope::layers), "--cuda-graph-impl transformer_engine");
  add(stack.graphs(GraphScope::layers) && layout.model.experts > 0,
      "--cuda-graph-scope attn moe_router moe_preprocess");
  if (stack.fp8_attention)
    out.caveats.emplace_back(
        "FP8 attention has no flag; set fp8_dot_product_attention in the model's config.");
  if (layout.job.adapter)
    out.caveats.emplace_back("Megatron-LM has no adapters; use this layout in Megatron-Bridge.");
  if (layout.job.documents)
    out.caveats.emplace_back("The data loader must stop attention at the end of each document.");
  if (!stack.tuned_matmuls)
    out.caveats.emplace_back(
        "The job was simulated on a stack other than Megatron-Core, so its step time will differ.");
}

void add_number_formats(const Layout& layout, MegatronFlags& out) {
  const JobSpec& job = layout.job;
  const NumberFormat& format = traits_of(job.precision);
  append(out.flags, format.megatron_flags);
  const bool bf16 = std::ranges::count(format.megatron_flags, "--bf16") > 0;
  if (bf16 != job.stack.fp32_gradients)
    out.flags.emplace_back(bf16 ? "--grad-reduce-in-bf16" : "--accumulate-allreduce-grads-in-fp32");
  if (const auto bucket = job.parallelism.bucket_size; bucket && layout.zero() < 2)
    add_text(out.flags, "--ddp-bucket-size {:.0f}", std::max(1.0, *bucket / layout.gradient_size()));
  if (!format.is_cast()) return;
  if (job.stack.fp8_weights && layout.zero() >= 1) {
    add_text(out.flags, "--fp{}-param-gather", format.bytes < 1 ? 4 : 8);
    if (name_of(job.precision) == "mxfp8" && layout.zero() == 1)
      out.flags.emplace_back("--reuse-grad-buf-for-mxfp8-param-ag");
  }
  if (job.bf16_layers == 0) return;
  if (!format.block_scaled) out.flags.emplace_back("--fp8-recipe tensorwise");
  add_text(out.flags,
           "--first-last-layers-bf16 --num-layers-at-start-in-bf16 0 --num-layers-at-end-in-bf16 {}",
           job.bf16_layers);
}

void add_optimizer(const JobSpec& job, MegatronFlags& out) {
  const int bytes = job.optimizer.moment_bytes;
  if (job.optimizer.kind == OptimizerKind::muon) out.flags.emplace_back("--optimizer muon");
  if (bytes < 4 || job.offload.optimizer) out.flags.emplace_back("--use-precision-aware-optimizer");
  if (bytes < 4)
    add_text(out.flags, "--exp-avg-dtype {0} --exp-avg-sq-dtype {0}", bytes == 2 ? "bf16" : "fp8");
  if (job.offload.optimizer) out.flags.emplace_back("--optimizer-cpu-offload");
  if (job.offload.activation_layers > 0)
    add_text(out.flags, "--cpu-offloading-num-layers {}", job.offload.activation_layers);
}

/// Before Blackwell, tensor and context parallelism need one work queue, and FSDP refuses that on any GPU.
int device_connections(const Layout& layout, const GpuSpec& gpu) {
  const bool needs_one = layout.tensor * layout.context > 1 && gpu.architecture != Architecture::blackwell;
  return needs_one && layout.zero() < 2 && !layout.pairs_passes() ? 1 : 32;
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
  add_number_formats(layout, out);
  add_kernels(layout, out);
  add_optimizer(job, out);
  add_text(out.environment, "CUDA_DEVICE_MAX_CONNECTIONS={}",
           device_connections(layout, scenario.cluster.node.gpu));
  if (const std::string_view why = megatron_objection(job, LayoutChoice::of(job), scenario.cluster.gpus());
      !why.empty())
    add_text(out.caveats, "Megatron-LM will not launch this as it is: {}.", why);
  return out;
}

}  // namespace clustersim
