#include "models/workload/stack_spec.hpp"

#include "models/fields/fields.hpp"

namespace clustersim {

void describe(StackSpec& stack, Fields& field) {
  field(stack.attention, {"attention", "The generation of the flash attention kernel."});
  field(stack.selective_recompute, {"selective_recompute", "What `recompute: selective` redoes."});
  field(stack.recompute_stops_early,
        {"recompute_stops_early", "Full recompute leaves out a layer's last matmul."});
  field(stack.fused_norms, {"fused_norms", "A norm is one kernel."});
  field(stack.fused_pointwise,
        {"fused_pointwise", "Rotary embedding and the MLP's activation are one kernel each."});
  field(stack.fused_loss, {"fused_loss", "The loss is one kernel in each direction."});
  field(stack.loss_chunks, {.key = "loss_chunks",
                            .help = "The logits are held in so many pieces, one at a time.",
                            .min = 1,
                            .max = 1024});
  field(stack.fp32_logits, {"fp32_logits", "The logits and their gradient are held in fp32."});
  field(stack.splits_loss, {"splits_loss", "A tensor group computes the loss without gathering the logits."});
  field(
      stack.merged_projections,
      {"merged_projections", "Queries, keys and values are one linear layer, as are an MLP's gate and up."});
  field(stack.tuned_matmuls, {"tuned_matmuls", "Matmuls are Transformer Engine's, not PyTorch's."});
  field(stack.fp8_weights, {"fp8_weights", "With FP8, the cast weights replace the 16-bit ones."});
  field(stack.fused_optimizer, {"fused_optimizer", "Adam is one pass over the state."});
  field(stack.fused_accumulation,
        {"fused_accumulation", "A weight's gradient is added up inside its matmul."});
  field(stack.dropout, {"dropout", "Attention and both residual branches have dropout."});
  field(stack.fp32_gradients, {"fp32_gradients", "Gradients are kept and reduced in fp32, not 16 bits."});
  field(stack.pads_vocabulary, {"pads_vocabulary", "The output matmul is padded to a multiple of 128."});
  field(stack.scatters_gradients,
        {"scatters_gradients", "ZeRO 1 reduce-scatters its gradients in place of all-reducing them."});
  field(stack.scatters_sends,
        {"scatters_sends", "Without sequence parallelism, a tensor group still splits a pipeline send."});
  field(stack.cuda_graphs,
        {"cuda_graphs", "Kernels are replayed from a graph, so the host need not issue them."});
  field(stack.graph_scope,
        {"graph_scope", "What the graphs cover: the whole step, or each layer but for its routed experts."});
  field(stack.overlap_gradients, {"overlap_gradients", "Gradients are reduced during the backward pass."});
  field(stack.overlap_weights,
        {"overlap_weights", "Updated weights are gathered during the next forward pass."});
  field(stack.overlap_pipeline, {"overlap_pipeline", "Pipeline sends do not block the sender."});
  field(stack.overlap_input_gradients,
        {"overlap_input_gradients",
         "Tensor-parallel traffic of the backward pass runs beside the weight gradient."});
  field(stack.overlap_context,
        {"overlap_context", "Keys and values circle the context group during attention."});
  field(stack.overlap_experts,
        {"overlap_experts", "A forward and a backward pass take turns, each beside the other's dispatch."});
  field(stack.dispatcher, {"dispatcher", "How tokens reach their experts."});
  field(stack.dispatcher_sms,
        {.key = "dispatcher_sms",
         .help = "Multiprocessors that deepep or hybridep takes; 20 and 32 if left out.",
         .min = 1,
         .max = 1e5});
  field(stack.fused_experts,
        {"fused_experts", "A GPU's experts are one kernel, with their activation and casts inside it."});
  field(stack.fp8_attention, {"fp8_attention", "Attention multiplies in FP8."});
  field(stack.manual_gc,
        {"manual_gc", "All ranks collect garbage at the same step, so that their pauses coincide."});
  field(stack.release,
        {"release", "The month of the software. Kernels for a new GPU take a year or two to mature."});
}

}  // namespace clustersim
