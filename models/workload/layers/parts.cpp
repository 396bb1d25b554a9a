#include <algorithm>
#include <cmath>
#include <span>

#include "models/catalog/traits.hpp"
#include "models/compute/kernels.hpp"
#include "models/workload/layers/mixers.hpp"

namespace clustersim {

namespace {

using Role = Operation::Role;
using Split = Linear::Split;

/// Stands for `count` norms with weights, and keeps `kept` bytes a value. Recomputed, it keeps its input.
Needs add_norm(Part& part, Needs input, double count, double kept) {
  const double values = part.layout.own_tokens() * part.model.hidden;
  return part.add(
      {.name = "norm",
       .needs = input,
       .parameters = {.replicated = count * (part.model.norm == Norm::layer ? 2 : 1) * part.model.hidden},
       .kernels = part.operators.norm(values),
       .kept = {kept * values},
       .modules = bit_of(Module::layernorm),
       .kept_if_redone = {2 * values}});
}

Needs add_residual(Part& part, Needs inputs) {
  const double values = part.layout.own_tokens() * part.model.hidden;
  return part.add({.name = "residual",
                   .needs = inputs,
                   .kernels = part.operators.residual(),
                   .kept = {part.layout.job.stack.dropout ? values : 0},
                   .kept_alternately = {2 * values}});
}

/// The dense MLP, or the routed experts and the shared ones.
Needs add_feed_forward(Part& part, Needs input, LayerKind kind) {
  const Transformer& model = part.model;
  const Layout& layout = part.layout;
  const std::size_t first = part.operations.size();
  Needs outputs = kind.sparse ? add_experts(part, input) : 0;
  const std::size_t first_dense = part.operations.size();
  const Needs gathered = part.gather(input);
  if (const double width = kind.sparse ? model.shared_width() : model.ffn; width > 0) {
    Needs dense =
        part.scatter(add_mlp(part, gathered, model.hidden, width, {layout.tensor, layout.tokens()}), 0);
    if (kind.sparse && model.spec.shared_expert_gate.value_or(false)) {
      dense = part.add({.name = "gate",
                        .needs = dense,
                        .parameters = {.replicated = 1.0 * model.hidden},
                        .multiplies = 1.0 * model.hidden,
                        .kernels = part.operators.pointwise(layout.own_tokens() * model.hidden, {3, 5, 3})});
    }
    outputs |= dense;
    part.mark_since(first_dense, kind.sparse ? Module::shared_experts : Module::mlp);
  } else {
    part.operations.back().only_redone = true;
  }
  if (kind.sparse) part.mark_since(first, Module::moe);
  return outputs;
}

/// A multi-token prediction layer starts from the last layer's output beside the next token's embedding, each
/// normalised, and has a norm of its own before the head (DeepSeek-V3, arXiv:2412.19437, section 2.2).
Needs add_look_ahead(Part& part) {
  const double hidden = part.model.hidden;
  const Needs normed = add_norm(part, add_norm(part, add_norm(part, 0, 1, 4), 1, 4), 1, 4);
  return part.linear({.name = "join", .needs = normed}, {2 * hidden, hidden}, false,
                     {{1, part.layout.own_tokens()}});
}

/// A graph is one launch.
void replay_from_graph(Part& part, GraphScope scope) {
  const StackSpec& stack = part.layout.job.stack;
  const KernelModel* kernels = part.operators.kernels();
  if (!kernels || !stack.cuda_graphs || stack.graph_scope > scope) return;
  for (Operation& operation : part.operations) {
    if (operation.routed && stack.graph_scope == GraphScope::layers) continue;
    Operator& all = operation.kernels;
    all = {kernels->graphed(all.forward), kernels->graphed(all.backward), kernels->graphed(all.weights)};
  }
  part.operations.front().kernels += {{.launches = 1}, {.launches = 1}};
}

/// Of one of the two matrices between a narrower embedding and the layers.
double projection_weights(const Transformer& model) {
  return model.embedding_width == model.hidden ? 0 : 1.0 * model.embedding_width * model.hidden;
}

}  // namespace

Part layer_part(const Layout& layout, LayerKind kind, const KernelModel* kernels) {
  Part part(layout, kernels, kind);
  const Transformer& model = layout.model;
  const double norms = model.spec.norms_per_layer.value_or(2) / 2.0;
  const auto kept_before = [&](AdapterTargets matrix) {
    return (model.norm == Norm::rms && !layout.job.stack.fused_norms ? 6 : 2) +
           (part.trains(matrix) ? part.format().bytes : 0);
  };
  Needs stream = kind.predicts_ahead ? add_look_ahead(part) : 0;
  if (kind.has_mixer)
    stream =
        add_residual(part, mixers()[kind.mixer].add_to(
                               part, add_norm(part, stream, norms, kept_before(AdapterTargets::qkv)), kind));
  if (kind.has_mlp)
    add_residual(
        part, stream | add_feed_forward(part, add_norm(part, stream, norms, kept_before(AdapterTargets::all)),
                                        kind));
  replay_from_graph(part, GraphScope::layers);
  return part;
}

Part embedding_part(const Layout& layout, const KernelModel* kernels) {
  Part part(layout, kernels);
  const Transformer& model = layout.model;
  const double width = model.hidden;
  Parameters parameters{1.0 * model.vocab * model.embedding_width,
                        model.spec.learned_positions.value_or(0) * width + projection_weights(model)};
  // An image encoder has the patch matrix and its bias, the class token, and a position table.
  if (model.spec.vision)
    parameters = {.replicated = (model.patch_values() + 2 + model.spec.vision->tokens()) * width};
  parameters.outside_layers = parameters.split;
  part.scatter(part.add({.name = "embed",
                         .parameters = parameters,
                         .multiplies = model.patch_values() * width + projection_weights(model),
                         .kernels = part.operators.embedding()}));
  replay_from_graph(part, GraphScope::step);
  return part;
}

Part head_part(const Layout& layout, const KernelModel* kernels) {
  Part part(layout, kernels);
  const Transformer& model = layout.model;
  const Linear output{1.0 * model.embedding_width, 1.0 * model.vocab, Split::outputs};
  Parameters parameters{.replicated = projection_weights(model)};
  // A tied embedding on the same GPU serves as the output matrix.
  if (!model.tied || layout.pipeline > 1) parameters += parameters_of(output, model.spec.vision.has_value());
  parameters.outside_layers = parameters.split;
  // Each multi-token prediction layer has a loss of its own, whose logits wait for the backward pass.
  const double losses = 1 + model.mtp_layers();
  const Operator one = part.operators.prediction();
  const Needs logits =
      part.add({.name = "predict",
                .needs = part.gather(add_norm(part, 0, model.spec.outer_norms.value_or(1), 4)),
                .parameters = parameters,
                .multiplies = losses * part.needed_share() * output.weights() /
                                  (model.causal() ? 1 : *layout.job.sequence_length) +
                              projection_weights(model),
                .kernels = {one.forward * losses, one.backward * losses, one.weights * losses},
                .kept = {2 * (losses - 1) * layout.predictions() * model.vocab / layout.tensor}});
  replay_from_graph(part, GraphScope::step);
  if (layout.tensor == 1) return part;
  // A split loss needs the largest logit, the target's, and the sum.
  const Exchange loss =
      layout.job.stack.splits_loss
          ? Exchange{Peers::tensor, CollectiveOp::all_reduce, Bytes{4 * layout.tokens()}, 3}
          : Exchange{Peers::tensor, CollectiveOp::all_gather, Bytes{2 * layout.predictions() * model.vocab}};
  part.add({.name = "loss", .needs = logits, .role = Role::exchange, .forward = loss});
  return part;
}

unsigned modules_in(const Layout& layout) {
  unsigned present = 0;
  by_layer(layout.kinds, [&](LayerKind kind) {
    for (const Operation& operation : layer_part(layout, kind).operations) present |= operation.modules;
    return 0;
  });
  return present;
}

}  // namespace clustersim
