#include <algorithm>
#include <cmath>

#include "models/catalog/traits.hpp"
#include "models/fields/codec.hpp"
#include "models/workload/layers/part.hpp"

namespace clustersim {
namespace {

using Role = Operation::Role;

bool biases_mlp(const Transformer& model) {
  return model.spec.biases == Biases::all || model.spec.biases == Biases::mlp;
}

/// The libraries' usual share of a GPU, and what one multiprocessor of it copies in their own benchmarks on
/// B200 (DeepEP's README; HybridEP's, in the same repository).
struct DispatchLibrary {
  int multiprocessors;
  Bandwidth rate_each;
};
constexpr DispatchLibrary deep_ep{20, gigabytes_per_second(20)};
constexpr DispatchLibrary hybrid_ep{32, gigabytes_per_second(34)};

/// Tokens on their way to the experts, or back, at `size` each.
std::optional<Exchange> expert_traffic(const Part& part, Bytes size, bool outward) {
  const Layout& layout = part.layout;
  const Transformer& model = part.model;
  const StackSpec& stack = layout.job.stack;
  if (layout.expert == 1) return {};
  const double tokens = layout.tokens() / layout.tensor;
  if (stack.dispatcher == Dispatcher::all_gather) {
    return Exchange{Peers::expert, outward ? CollectiveOp::all_gather : CollectiveOp::reduce_scatter,
                    size * tokens * layout.expert};
  }
  Exchange call{Peers::expert, CollectiveOp::all_to_all, size * tokens * model.top_k};
  if (!stack.fuses_dispatch() || !part.operators.kernels()) return call;
  const DispatchLibrary library = stack.dispatcher == Dispatcher::deepep ? deep_ep : hybrid_ep;
  const double all = part.operators.kernels()->gpu().multiprocessors;
  const double taken =
      stack.dispatcher_sms ? *stack.dispatcher_sms : std::min<double>(library.multiprocessors, all / 2);
  call.fanout = {model.experts, model.top_k, model.spec.expert_groups.value_or(1),
                 model.spec.top_groups.value_or(1), library.rate_each * taken};
  call.multiprocessors = taken / all;
  return call;
}

/// How much more than the mean the fullest rank of an expert group gets. Loads vary by chance, as a Poisson
/// count does, and by what the router has learnt. Were all tokens to choose alike, the standard deviation of
/// an expert's load would be sqrt(experts / top_k - 1) times its mean.
double routing_excess(const Part& part) {
  const Layout& layout = part.layout;
  const Transformer& model = part.model;
  if (!part.operators.kernels()) return 0;
  const double local = 1.0 * model.experts / layout.expert;
  double skew =
      part.operators.kernels()->constants().routing_skew * std::sqrt(1.0 * model.experts / model.top_k - 1);
  skew = layout.job.expert_routing == ExpertRouting::forced_even ? 0 : model.spec.expert_skew.value_or(skew);
  const double fullest = std::min<double>(model.top_k, local) * layout.expert / model.top_k;
  return std::min(
      expected_maximum(layout.expert) * std::sqrt(skew * skew / local + 1 / layout.routed_tokens()),
      fullest - 1);
}

/// The few tokens of a decoding pass leave some experts unread. With gamma-distributed popularity, the visits
/// to one are negative binomial.
double experts_visited(const Part& part) {
  const Layout& layout = part.layout;
  const double local = 1.0 * part.model.experts / layout.expert;
  if (layout.job.purpose != Purpose::generate || !part.operators.kernels()) return local;
  const double variance =
      std::max(1e-6, std::pow(part.operators.kernels()->constants().generation.expert_spread, 2));
  const double visits = layout.routed_tokens();
  const double visited = local * (1 - std::pow(1 + visits / local * variance, -1 / variance));
  const double by_one_token = std::min(visits, 1.0 * part.model.top_k / layout.expert);
  return std::max({visited, by_one_token, 1.0});
}

}  // namespace

Needs add_mlp(Part& part, Needs input, double hidden, double width, const MatrixShare& share) {
  const Transformer& model = part.model;
  const StackSpec& stack = part.layout.job.stack;
  const double values = share.tokens * std::ceil(width / share.gpus);
  const double kept = (part.trains(AdapterTargets::all) ? part.format().bytes : 0) +
                      (model.gated && !stack.fused_pointwise ? 2 : 0);
  const Needs up = part.linear({.name = "up",
                                .needs = input,
                                .redone = model.gated ? 0.5 : 1,
                                .target = AdapterTargets::all,
                                .projections = model.gated ? 2 : 1},
                               {hidden, model.gated ? 2 * width : width, Linear::Split::outputs},
                               biases_mlp(model), share);
  const Needs active = part.add(
      {.name = "activation",
       .needs = up,
       .parameters = {.replicated = 1.0 * model.spec.activation_scalars.value_or(0)},
       .kernels = share.routed && stack.fused_experts ? Operator{} : part.operators.activation(values),
       .kept = {kept * values},
       .kept_alternately = {share.routed ? 0 : 2 * values},
       .modules = share.routed ? bit_of(Module::moe_act) : 0});
  if (share.routed && biases_mlp(model) && !stack.fused_experts)
    part.operations.back().kernels += part.operators.expert_biases(2 * values + share.tokens * hidden);
  return part.linear({.name = "down", .needs = active, .redone = 0, .target = AdapterTargets::all},
                     {width, hidden, Linear::Split::inputs}, biases_mlp(model), share);
}

Needs add_experts(Part& part, Needs input) {
  const Transformer& model = part.model;
  const Layout& layout = part.layout;
  const double hidden = model.hidden;
  const double width = model.spec.expert_latent.value_or(model.hidden);
  const double visits = layout.routed_tokens();
  const double excess = routing_excess(part);
  // DeepEP can send what the first matmul reads, in FP8 with a scale a block. Sums come back in 16 bits.
  const bool narrow =
      layout.job.stack.dispatcher == Dispatcher::deepep && name_of(part.operators.precision()) == "fp8-block";
  const Bytes token{2 * width};
  auto out = expert_traffic(part, token * (narrow ? part.format().bytes / 2 : 1), true);
  if (out && out->op == CollectiveOp::all_to_all) out->fanout.excess = excess;
  const auto back = expert_traffic(part, token, false);
  const auto within_tensor = [&](Needs needs, CollectiveOp forward, CollectiveOp backward) {
    if (layout.expert_tensor == 1) return needs;
    const Bytes size{2 * visits * width};
    return part.add({.name = "share visits",
                     .needs = needs,
                     .role = Role::exchange,
                     .forward = {{Peers::tensor, forward, size}},
                     .backward = {{Peers::tensor, backward, size}}});
  };
  const auto project = [&](Needs needs, const Linear& matrix) {
    if (!model.spec.expert_latent) return needs;
    return part.linear({.name = "latent", .needs = needs}, matrix, false, {{1, layout.own_tokens()}});
  };

  const std::size_t first = part.operations.size();
  const Linear router{hidden, 1.0 * model.experts};
  Needs last = part.add({.name = "route",
                         .needs = input,
                         .parameters = parameters_of(router, biases_mlp(model)),
                         .multiplies = router.weights() * part.needed_share(),
                         .kernels = part.operators.routing()});
  last = part.add({.name = "dispatch",
                   .needs = project(last, {hidden, width}),
                   .role = Role::dispatch,
                   .forward = out,
                   .backward = back});
  last = within_tensor(last, CollectiveOp::all_gather, CollectiveOp::reduce_scatter);
  const std::size_t first_routed = part.operations.size();
  last = part.add({.name = "permute",
                   .needs = last,
                   .kernels = part.operators.permutation(width),
                   .kept = {part.trains(AdapterTargets::all) ? part.format().bytes * visits * width : 0}});
  last = add_mlp(part, last, width, model.expert_ffn,
                 {layout.expert_tensor, visits, experts_visited(part), {}, true});
  for (Operation& routed : part.since(first_routed)) {
    routed.parameters = {.experts = routed.parameters.total() * model.experts,
                         .expert_adapters = routed.parameters.adapters * model.experts};
    routed.multiplies *= model.top_k;
    routed.excess = excess;
    routed.routed = true;
  }
  last = part.add({.name = "combine",
                   .needs = within_tensor(last, CollectiveOp::reduce_scatter, CollectiveOp::all_gather),
                   .role = Role::dispatch,
                   .forward = back,
                   .backward = out});
  last = project(last, {width, hidden});
  // PyTorch saves the results of plain matmuls, but not those of grouped ones.
  for (Operation& operation : part.since(first)) operation.redone = operation.routed ? 1 : 0;
  return last;
}

}  // namespace clustersim
