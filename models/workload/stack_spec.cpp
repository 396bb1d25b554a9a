#include "models/workload/stack_spec.hpp"

#include "models/fields/fields.hpp"

namespace clustersim {

void describe(StackSpec& stack, Fields& field) {
  field(stack.attention, {"attention", "Which flash attention kernel is used."});
  field(stack.selective_recompute,
        {"selective_recompute", "Modules that `recompute: selective` recomputes."});
  field(stack.recompute_stops_early,
        {"recompute_stops_early", "Full recompute skips a layer's last matmul."});
  field(stack.fused_norms, {"fused_norms", "Each norm is one fused kernel."});
  field(stack.fused_pointwise,
        {"fused_pointwise", "Rotary embedding and the MLP's activation are one fused kernel each."});
  field(stack.fused_loss,
        {"fused_loss", "The loss is one fused kernel in each of the forward and backward passes."});
  field(stack.loss_chunks,
        {.key = "loss_chunks",
         .help = "The logits are split into this many chunks, and only one is held at a time.",
         .min = 1,
         .max = 1024});
  field(stack.fp32_logits, {"fp32_logits", "The logits and their gradient are held in fp32."});
  field(stack.splits_loss, {"splits_loss", "A tensor group computes the loss without gathering the logits."});
  field(stack.merged_projections, {"merged_projections",
                                   "The query, key and value projections are one linear layer, as are an "
                                   "MLP's gate and up projections."});
  field(stack.tuned_matmuls, {"tuned_matmuls", "Matmuls use Transformer Engine's kernels, not PyTorch's."});
  field(stack.fp8_weights,
        {"fp8_weights", "With FP8, the FP8 weights are stored in place of the 16-bit ones."});
  field(stack.fused_optimizer, {"fused_optimizer", "Adam is one fused pass over the state."});
  field(stack.fused_accumulation,
        {"fused_accumulation", "Gradient accumulation is fused into the weight gradient's matmul."});
  field(stack.dropout, {"dropout", "Attention and both residual branches have dropout."});
  field(stack.fp32_gradients, {"fp32_gradients", "Gradients are kept and reduced in fp32, not 16 bits."});
  field(stack.pads_vocabulary,
        {"pads_vocabulary", "The vocabulary of the output matmul is padded to a multiple of 128."});
  field(stack.scatters_gradients,
        {"scatters_gradients", "ZeRO 1 reduce-scatters its gradients in place of all-reducing them."});
  field(
      stack.scatters_sends,
      {"scatters_sends", "Without sequence parallelism, the tensor group still splits each pipeline send."});
  field(stack.cuda_graphs,
        {"cuda_graphs", "Kernels are replayed from CUDA graphs, so the host does not launch each one."});
  field(stack.graph_scope,
        {"graph_scope", "What the graphs cover: the whole step, or each layer except its routed experts."});
  field(stack.overlap_gradients, {"overlap_gradients", "Gradients are reduced during the backward pass."});
  field(stack.overlap_weights,
        {"overlap_weights", "Updated weights are gathered during the next forward pass."});
  field(stack.overlap_pipeline, {"overlap_pipeline", "Pipeline sends do not block the sender."});
  field(stack.overlap_input_gradients,
        {"overlap_input_gradients",
         "Tensor-parallel communication in the backward pass overlaps the weight gradient's matmul."});
  field(stack.overlap_context,
        {"overlap_context", "Context-parallel exchange of keys and values overlaps attention."});
  field(stack.overlap_experts, {"overlap_experts",
                                "A forward and a backward pass are interleaved, so that each overlaps the "
                                "other's expert all-to-all."});
  field(stack.dispatcher, {"dispatcher", "The MoE token dispatcher."});
  field(stack.dispatcher_sms, {.key = "dispatcher_sms",
                               .help = "SMs that deepep or hybridep uses; 20 and 32 if left out.",
                               .min = 1,
                               .max = 1e5});
  field(stack.fused_experts,
        {"fused_experts", "A GPU's experts run as one kernel, fused with their activation and casts."});
  field(stack.fp8_attention, {"fp8_attention", "Attention's matmuls run in FP8."});
  field(stack.manual_gc,
        {"manual_gc", "All ranks collect garbage at the same step, so that their pauses coincide."});
  field(
      stack.release,
      {"release", "The month of the software release. Kernels for a new GPU take a year or two to mature."});
}

}  // namespace clustersim
