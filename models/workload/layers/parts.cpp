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

bool biases_mlp(const Transformer& model) {
  return model.spec.biases == Biases::all || model.spec.biases == Biases::mlp;
}

/// Stands for `count` norms with weights, and keeps `kept` bytes a value.
Needs add_norm(Part& part, Needs input, double count, double kept) {
  const double values = part.layout.own_tokens() * part.model.hidden;
  return part.add(
      {.name = "norm",
       .needs = input,
       .parameters = {.replicated = count * (part.model.norm == Norm::layer ? 2 : 1) * part.model.hidden},
       .kernels = part.operators.norm(values),
       .kept = {kept * values}});
}

Needs add_residual(Part& part, Needs inputs) {
  const double values = part.layout.own_tokens() * part.model.hidden;
  return part.add({.name = "residual",
                   .needs = inputs,
                   .kernels = part.operators.residual(),
                   .kept = {part.layout.job.stack.dropout ? values : 0},
                   .kept_alternately = {2 * values}});
}

Needs add_mlp(Part& part, Needs input, double width, const MatrixShare& share) {
  const Transformer& model = part.model;
  const JobSpec& job = part.layout.job;
  const double hidden = model.hidden;
  const double values = share.tokens * std::ceil(width / share.gpus);
  const double kept = traits_of(job.precision).bytes + (model.gated && !job.stack.fused_pointwise ? 2 : 0);
  const Needs up =
      part.linear({.name = "up", .needs = input, .redone = model.gated ? 0.5 : 1},
                  {hidden, model.gated ? 2 * width : width, Split::outputs}, biases_mlp(model), share);
  const Needs active = part.add({.name = "activation",
                                 .needs = up,
                                 .kernels = part.operators.activation(values),
                                 .kept = {kept * values},
                                 .kept_alternately = {2 * values}});
  return part.linear({.name = "down", .needs = active, .redone = 0}, {width, hidden, Split::inputs},
                     biases_mlp(model), share);
}

Needs add_experts(Part& part, Needs input) {
  const Transformer& model = part.model;
  const Layout& layout = part.layout;
  const double local = 1.0 * model.experts / layout.expert;
  const double visits = layout.routed_tokens();
  const Bytes size{2 * visits * model.hidden};
  const auto dispatch = [&](Needs needs) {
    std::optional<Exchange> call;
    if (layout.expert > 1) call = {Peers::expert, CollectiveOp::all_to_all, size / layout.expert_tensor};
    return part.add({.name = "all-to-all",
                     .needs = needs,
                     .role = Role::dispatch,
                     .forward = call,
                     .backward = call,
                     .kept = size / layout.expert_tensor});
  };
  const auto within_tensor = [&](Needs needs, CollectiveOp forward, CollectiveOp backward) {
    if (layout.expert_tensor == 1) return needs;
    return part.add({.name = "share visits",
                     .needs = needs,
                     .role = Role::exchange,
                     .forward = {{Peers::tensor, forward, size}},
                     .backward = {{Peers::tensor, backward, size}}});
  };

  const std::size_t first = part.operations.size();
  const Linear router{1.0 * model.hidden, 1.0 * model.experts};
  Needs last = part.add({.name = "route",
                         .needs = input,
                         .parameters = parameters_of(router, biases_mlp(model)),
                         .multiplies = router.weights(),
                         .kernels = part.operators.routing()});
  last = within_tensor(dispatch(last), CollectiveOp::all_gather, CollectiveOp::reduce_scatter);
  const std::size_t first_routed = part.operations.size();
  last = add_mlp(part, last, model.expert_ffn, {layout.expert_tensor, visits, local});

  // A rank's load varies by the experts' skew, and by chance as a Poisson count does.
  const double skew = model.spec.expert_skew.value_or(0);
  const double excess = std::min(
      expected_maximum(layout.expert) * std::sqrt(skew * skew / local + 1 / visits), layout.expert - 1.0);
  for (Operation& routed : std::span(part.operations).subspan(first_routed)) {
    routed.parameters = {.experts = routed.parameters.total() * model.experts};
    routed.multiplies *= model.top_k;
    routed.excess = excess;
  }
  last = dispatch(within_tensor(last, CollectiveOp::reduce_scatter, CollectiveOp::all_gather));
  for (Operation& operation : std::span(part.operations).subspan(first)) operation.redone = 0;
  return last;
}

/// Of one of the two matrices between a narrower embedding and the layers.
double projection_weights(const Transformer& model) {
  return model.embedding_width == model.hidden ? 0 : 1.0 * model.embedding_width * model.hidden;
}

}  // namespace

Part layer_part(const Layout& layout, LayerKind kind, const KernelModel* kernels) {
  Part part(layout, kernels);
  const Transformer& model = layout.model;
  const double norms = model.spec.norms_per_layer.value_or(2) / 2.0;
  const double kept = (model.norm == Norm::rms && !layout.job.stack.fused_norms ? 6 : 2) +
                      traits_of(layout.job.precision).bytes;
  const Needs mixed =
      add_residual(part, mixers()[kind.mixer].add_to(part, add_norm(part, 0, norms, kept), kind));
  const Needs normed = add_norm(part, mixed, norms, kept);
  Needs outputs = kind.sparse ? add_experts(part, normed) : 0;
  const Needs gathered = part.gather(normed);
  // Of the MLP that every token visits: the dense one, or the shared experts.
  if (const double width = kind.sparse ? 1.0 * model.shared_experts * model.expert_ffn : model.ffn;
      width > 0) {
    outputs |= part.scatter(add_mlp(part, gathered, width, {layout.tensor, layout.tokens()}), 0);
  } else {
    part.operations.back().only_redone = true;
  }
  add_residual(part, mixed | outputs);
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
  part.scatter(part.add({.name = "embed",
                         .parameters = parameters,
                         .multiplies = model.patch_values() * width + projection_weights(model),
                         .kernels = part.operators.embedding()}));
  return part;
}

Part head_part(const Layout& layout, const KernelModel* kernels) {
  Part part(layout, kernels);
  const Transformer& model = layout.model;
  const Linear output{1.0 * model.embedding_width, 1.0 * model.vocab, Split::outputs};
  Parameters parameters{.replicated = projection_weights(model)};
  // A tied embedding on the same GPU serves as the output matrix.
  if (!model.tied || layout.pipeline > 1) parameters += parameters_of(output, model.spec.vision.has_value());
  const Needs logits =
      part.add({.name = "predict",
                .needs = part.gather(add_norm(part, 0, model.spec.outer_norms.value_or(1), 4)),
                .parameters = parameters,
                .multiplies = output.weights() / (model.causal() ? 1 : *layout.job.sequence_length) +
                              projection_weights(model),
                .kernels = part.operators.prediction()});
  if (layout.tensor == 1) return part;
  // A split loss needs the largest logit, the target's, and the sum.
  const Exchange loss =
      layout.job.stack.splits_loss
          ? Exchange{Peers::tensor, CollectiveOp::all_reduce, Bytes{4 * layout.tokens()}, 3}
          : Exchange{Peers::tensor, CollectiveOp::all_gather, Bytes{2 * layout.predictions() * model.vocab}};
  part.add({.name = "loss", .needs = logits, .role = Role::exchange, .forward = loss});
  return part;
}

}  // namespace clustersim
