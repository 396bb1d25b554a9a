#include <algorithm>

#include <fmt/format.h>

#include "models/fields/codec.hpp"
#include "models/units/quantity_text.hpp"
#include "sim/import/trainers/trainers.hpp"
#include "sim/scenario/text/text_scan.hpp"

// Defaults are those of Megatron-LM in 2026.

namespace clustersim {
namespace {

void read_number_format(Settings& flags, Draft& draft) {
  const bool bf16 = flags.on({"--bf16"});
  const bool fp8 = flags.on({"--fp8-format", "--fp8-hybrid", "--fp8-e4m3"});
  const std::string recipe = flags.choice({"--fp8-recipe"}, {"delayed", "tensorwise", "mxfp8", "blockwise"});
  const bool fp4 = flags.on({"--fp4-format"});
  flags.choice({"--fp4-recipe"}, {"nvfp4"});
  if (fp4 || fp8) {
    draft.set("job.precision", fp4                     ? "nvfp4"
                               : recipe == "mxfp8"     ? "mxfp8"
                               : recipe == "blockwise" ? "fp8-block"
                                                       : "fp8");
    draft.set("job.stack.fp8_weights", flags.on({fp4 ? "--fp4-param-gather" : "--fp8-param-gather"}));
    if (flags.on({"--fp8-dot-product-attention"})) draft.set("job.stack.fp8_attention", true);
    const double wide = flags.count({"--num-layers-at-start-in-bf16"}, 0).value_or(1) +
                        flags.count({"--num-layers-at-end-in-bf16"}, 0).value_or(1);
    if (flags.on({"--first-last-layers-bf16"})) draft.set("job.bf16_layers", wide);
  } else if (bf16 || flags.on({"--fp16"})) {
    draft.set("job.precision", bf16 ? "bf16" : "fp16");
  } else {
    draft.assume("job.precision", "bf16",
                 "the script has neither --bf16 nor --fp16, and FP32 is not modelled");
  }
}

/// Of a dtype such as bf16 or torch.bfloat16.
int bytes_of_dtype(Settings& flags, std::string_view flag) {
  const std::string name = flags.text({flag}).value_or("fp32");
  return name.ends_with("32") ? 4 : name.ends_with("16") ? 2 : 1;
}

void read_megatron_optimizer(Settings& flags, Draft& draft) {
  const std::string kind = flags.text({"--optimizer"}).value_or("adam");
  if (kind.ends_with("muon")) {
    draft.set("job.optimizer.kind", "muon");
  } else if (!kind.starts_with("adam")) {
    flags.warn({"--optimizer"}, "is simulated as Adam");
  }
  const bool aware = flags.on({"--use-precision-aware-optimizer"});
  const int first = bytes_of_dtype(flags, "--exp-avg-dtype");
  const int second = bytes_of_dtype(flags, "--exp-avg-sq-dtype");
  if (aware && std::max(first, second) < 4) draft.set("job.optimizer.moment_bytes", std::max(first, second));
  if (aware && first != second)
    flags.warn({"--exp-avg-dtype"}, "differs from the second moment's; both are simulated in the wider type");
  const bool narrow =
      flags.on({"--grad-reduce-in-bf16"}) || (bytes_of_dtype(flags, "--main-grads-dtype") < 4 && aware);
  const bool wide = flags.on({"--accumulate-allreduce-grads-in-fp32"}) || (flags.on({"--bf16"}) && !narrow);
  draft.set("job.stack.fp32_gradients", wide);
  if (const auto gradients = flags.count({"--ddp-bucket-size"});
      gradients && draft.number("job.parallelism.zero") < 2)
    draft.set("job.parallelism.bucket_size", exact_text(Bytes{*gradients * (wide ? 4 : 2)}));
  if (flags.on({"--optimizer-cpu-offload"})) offload_optimizer(draft);
  if (const auto layers = flags.count({"--cpu-offloading-num-layers"}, 0); layers > 0)
    draft.set("job.offload.activation_layers", *layers);
}

void read_dispatch(Settings& flags, bool legacy, Draft& draft) {
  const std::string type =
      flags.choice({"--moe-token-dispatcher-type"}, {"allgather", "alltoall", "alltoall_seq", "flex"});
  const std::string backend = flags.text({"--moe-flex-dispatcher-backend"}).value_or("deepep");
  flags.has({"--moe-enable-deepep"});
  const auto model = draft.model();
  const double experts = model ? model->experts.value_or(0) : draft.number("job.model.experts").value_or(0);
  const double group = draft.number("job.parallelism.expert").value_or(1);
  if (!flags.on({"--moe-grouped-gemm"}) && experts > group && !legacy)
    draft.warn("without --moe-grouped-gemm a GPU's experts run one by one, which is slower than simulated");
  if (experts <= 1 && group <= 1) return;
  if (flags.on({"--use-transformer-engine-op-fuser"})) draft.set("job.stack.fused_experts", true);
  if (flags.on({"--moe-router-force-load-balancing"})) draft.set("job.expert_routing", "forced-even");
  if (group <= 1) return;
  if (flags.on({"--overlap-moe-expert-parallel-comm"})) draft.set("job.stack.overlap_experts", true);
  if (type != "flex")
    return draft.set("job.stack.dispatcher", type == "allgather" && !legacy ? "all-gather" : "all-to-all");
  const bool hybrid = backend == "hybridep";
  if (!hybrid && backend != "deepep") flags.warn({"--moe-flex-dispatcher-backend"}, "is simulated as deepep");
  draft.set("job.stack.dispatcher", hybrid ? "hybridep" : "deepep");
  flags.copy_count("job.stack.dispatcher_sms", {"--moe-flex-dispatcher-num-sms",
                                                hybrid ? "--moe-hybridep-num-sms" : "--moe-deepep-num-sms"});
}

void read_graphs(Settings& flags, Draft& draft) {
  const std::string kind =
      flags.choice({"--cuda-graph-impl"}, {"none", "local", "transformer_engine", "full_iteration"});
  const std::string scope = flags.words({"--cuda-graph-modules", "--cuda-graph-scope"}).value_or("");
  if (kind == "none" && !flags.on({"--enable-cuda-graph"}) && !flags.on({"--external-cuda-graph"})) return;
  draft.set("job.stack.cuda_graphs", true);
  const bool whole = kind == "full_iteration" || scope.find("full_iteration") != scope.npos;
  draft.set("job.stack.graph_scope", whole ? "step" : "layers");
}

void read_kernels(Settings& flags, bool legacy, Draft& draft) {
  const bool flash =
      flags.on({"--use-flash-attn", "--use-flash-attn-v1", "--use-flash-attn-v2", "--use-flash-attn-triton"});
  const std::string backend =
      flags.choice({"--attention-backend"}, {"auto", "flash", "fused", "unfused", "local"});
  const bool local = flags.text({"--transformer-impl"}) == "local";
  draft.set("job.flash_attention", legacy ? flash : !local && backend != "unfused" && backend != "local");
  if (local) draft.set("job.stack.tuned_matmuls", false);
  if (flags.on({"--use-flash-attn-v2"})) draft.set("job.stack.attention", "flash2");
  const double attention_dropout = flags.number({"--attention-dropout"}).value_or(0.1);
  draft.set("job.stack.dropout",
            flags.number({"--hidden-dropout"}).value_or(0.1) > 0 || attention_dropout > 0);
  draft.set("job.stack.fused_loss", flags.on({"--cross-entropy-loss-fusion"}));
  if (flags.on({"--no-gradient-accumulation-fusion"})) draft.set("job.stack.fused_accumulation", false);
  if (flags.on({"--no-bias-swiglu-fusion"}) && flags.on({"--no-rope-fusion"}))
    draft.set("job.stack.fused_pointwise", false);
  draft.set("job.stack.manual_gc", flags.on({"--manual-gc"}));
}

}  // namespace

void read_megatron_software(Settings& flags, bool interleaved, Draft& draft) {
  const bool legacy =
      flags.has({"--deepspeed", "--checkpoint-activations", "--use-legacy-models", "--model-parallel-size"});
  draft.name_stack(legacy ? "megatron-legacy" : "megatron-core");
  read_kernels(flags, legacy, draft);
  read_number_format(flags, draft);
  read_megatron_optimizer(flags, draft);
  read_dispatch(flags, legacy, draft);
  read_graphs(flags, draft);
  // Megatron's FSDP turns the overlap on by itself, and a DeepSpeed config has its own say.
  const bool overlaps =
      flags.on({"--overlap-grad-reduce"}) || draft.number("job.parallelism.zero") >= (legacy ? 3 : 2);
  draft.has_deepspeed_file ? draft.fill("job.stack.overlap_gradients", overlaps)
                           : draft.set("job.stack.overlap_gradients", overlaps);
  draft.set("job.stack.overlap_weights", flags.on({"--overlap-param-gather"}));
  draft.set("job.stack.overlap_pipeline",
            !flags.on({"--no-overlap-p2p-communication"}) && interleaved && !legacy);
}

}  // namespace clustersim
