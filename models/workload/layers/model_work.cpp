#include "models/workload/layers/model_work.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "models/compute/jitter.hpp"

namespace clustersim {

ModelWork::ModelWork(const Layout& layout, const KernelModel& kernels)
    : layout_(layout), job_(layout.job), constants_(kernels.constants()), operators_(layout, kernels) {}

double ModelWork::lag() const {
  return constants_.speed_spread * expected_maximum(layout_.gpus) +
         constants_.replica_spread * expected_maximum(layout_.data);
}

/// A block gathers its input and scatters its output. Without sequence parallelism the input is whole
/// already, and the output is all-reduced (Korthikanti et al., arXiv:2205.05198, section 4.2).
std::vector<Exchange> ModelWork::tensor_traffic(CollectiveOp op) const {
  const bool sequence_parallel = job_.parallelism.sequence_parallel;
  if (layout_.tensor == 1 || (!sequence_parallel && op == CollectiveOp::all_gather)) return {};
  // What is gathered goes into a matmul, so it is cast first.
  const double value_size = op == CollectiveOp::all_gather && job_.precision == Precision::fp8 ? 1 : 2;
  return {{Peers::tensor, sequence_parallel ? op : CollectiveOp::all_reduce,
           Bytes{value_size * layout_.tokens() * layout_.model.hidden}}};
}

void ModelWork::add(PartWork& part, const Operator& kernels) const {
  part.forward.add(kernels.forward);
  part.backward.add(kernels.backward);
  (job_.parallelism.schedule == Schedule::zero_bubble ? part.weights : part.backward).add(kernels.weights);
}

void ModelWork::add_beside(Work& work, const Kernels& kernels, std::vector<Exchange> traffic,
                           double share) const {
  work.add(Segment{kernels * share, std::move(traffic), share > 0 && kernels.time > Seconds{}});
  work.add(kernels * (1 - share));
}

/// With tensor overlap a matmul is cut into a piece for each rank, and all but one run beside its traffic.
void ModelWork::add_matmul(Work& work, const Kernels& matmul, CollectiveOp op) const {
  const double share = constants_.tensor_overlap_share * (1 - 1.0 / layout_.tensor);
  add_beside(work, matmul, tensor_traffic(op), job_.parallelism.tensor_overlap ? share : 0);
}

ModelWork::Block ModelWork::block_of(const std::vector<Linear>& linears, Operator& pointwise) const {
  Block block;
  for (const Linear& linear : linears) {
    const double tokens =
        linear.split == Linear::Split::none ? std::ceil(layout_.own_tokens()) : layout_.tokens();
    (linear.split == Linear::Split::inputs ? block.narrowing : block.widening) +=
        operators_.linear(linear, tokens);
    pointwise += operators_.casts(linear, tokens);
  }
  return block;
}

void ModelWork::add_block(PartWork& part, const Block& block) const {
  add_matmul(part.forward, block.widening.forward, CollectiveOp::all_gather);
  add_matmul(part.forward, block.narrowing.forward, CollectiveOp::reduce_scatter);
  add_matmul(part.backward, block.narrowing.backward, CollectiveOp::all_gather);
  add(part, {.weights = block.narrowing.weights});
  if (job_.stack.overlap_input_gradients && job_.parallelism.schedule != Schedule::zero_bubble) {
    // The input is gathered again beside its gradient, which is scattered beside that of the weights.
    add_beside(part.backward, block.widening.backward, tensor_traffic(CollectiveOp::all_gather), 1);
    add_beside(part.backward, block.widening.weights, tensor_traffic(CollectiveOp::reduce_scatter), 1);
  } else {
    add_matmul(part.backward, block.widening.backward, CollectiveOp::reduce_scatter);
    add(part, {.weights = block.widening.weights});
  }
  // Linear layers that share an input all-reduce its gradient apart.
  if (!job_.stack.merged_projections && !job_.parallelism.sequence_parallel)
    part.backward.add(Segment{.traffic = tensor_traffic(CollectiveOp::reduce_scatter)});
}

/// Keys and values go round the context group, and backward their gradients too (Liu et al.,
/// arXiv:2310.01889).
PartWork ModelWork::attention_core(LayerKind kind) const {
  const Operator core = operators_.attention_core(kind);
  const Transformer& model = layout_.model;
  const int ranks = layout_.context;
  const Bytes keys{2 * layout_.tokens() * layout_.local_kv_heads() * (model.query_dim() + model.head_dim)};
  const auto ring = [&](Bytes size) {
    return ranks == 1 ? std::vector<Exchange>{}
                      : std::vector<Exchange>{{Peers::context, CollectiveOp::send_recv, size, ranks - 1}};
  };
  const double share = job_.stack.overlap_context ? 1 - 1.0 / ranks : 0;
  PartWork part;
  add_beside(part.forward, core.forward, ring(keys), share);
  add_beside(part.backward, core.backward, ring(keys * 2), share);
  return part;
}

/// `neighbours` are the layer's other kernels, which may hide another micro-batch's all-to-alls.
void ModelWork::add_experts(PartWork& part, Operator neighbours) const {
  const Transformer& model = layout_.model;
  const double local = 1.0 * model.experts / layout_.expert;
  const double visits = layout_.routed_tokens();
  Operator experts = operators_.activation(visits * layout_.local_expert().back().inputs);
  for (const Linear& linear : layout_.local_expert()) {
    experts += operators_.linear(linear, std::ceil(visits / local), local) +
               operators_.casts(linear, visits / local, local);
  }

  // A rank's load varies by the experts' skew, and by chance as a Poisson count does.
  const double skew = model.spec.expert_skew.value_or(0);
  const double excess = std::min(
      expected_maximum(layout_.expert) * std::sqrt(skew * skew / local + 1 / visits), layout_.expert - 1.0);
  const Bytes size{2 * visits * model.hidden};
  std::vector<Exchange> within_tensor;
  if (layout_.expert_tensor > 1) {
    within_tensor = {{Peers::tensor, CollectiveOp::all_gather, size},
                     {Peers::tensor, CollectiveOp::reduce_scatter, size}};
  }
  part.forward.add(Segment{.traffic = within_tensor, .waiting = experts.forward.time * excess});
  part.backward.add(
      Segment{.traffic = within_tensor, .waiting = (experts.backward + experts.weights).time * excess});

  std::vector<Exchange> exchange;
  if (layout_.expert > 1)
    exchange = {{Peers::expert, CollectiveOp::all_to_all, size / layout_.expert_tensor, 2}};
  neighbours += experts + operators_.routing();
  const double share = job_.stack.overlap_experts && layout_.micro_batches > 1 ? 1 : 0;
  if (job_.parallelism.schedule != Schedule::zero_bubble)
    neighbours.backward += std::exchange(neighbours.weights, {});
  add_beside(part.forward, neighbours.forward, exchange, share);
  add_beside(part.backward, neighbours.backward, exchange, share);
  add(part, {.weights = neighbours.weights});
}

/// The variance of a stretch of kernels grows with its length, and each collective waits for the slowest
/// rank.
void ModelWork::add_jitter(Work& work) const {
  const double variance = (work.kernels().time * microseconds(constants_.jitter_us).si).si;
  double deviations = 0;
  for (const auto& [peers, ranks] :
       {std::pair(Peers::tensor, layout_.tensor), std::pair(Peers::context, layout_.context),
        std::pair(Peers::expert, layout_.expert)}) {
    deviations += expected_maximum(ranks) * std::sqrt(work.calls(peers));
  }
  work.add(Segment{.waiting = Seconds{deviations * std::sqrt(variance)}});
}

PartWork ModelWork::layer(LayerKind kind) const {
  const Operator norm_and_residual =
      operators_.norm(layout_.own_tokens() * layout_.model.hidden) + operators_.residual();
  Operator pointwise = norm_and_residual + norm_and_residual + operators_.attention_preparation();
  const std::vector<Linear> mlp_linears = layout_.local_mlp(kind);
  const Block attention = block_of(layout_.local_attention(), pointwise);
  const Block mlp = block_of(mlp_linears, pointwise);
  if (!mlp_linears.empty()) pointwise += operators_.activation(layout_.tokens() * mlp_linears.back().inputs);

  const PartWork core = attention_core(kind);
  PartWork part;
  const bool core_hides_experts = kind.sparse && layout_.context == 1;
  if (!core_hides_experts) part = core;
  add_block(part, attention);
  if (kind.sparse) {
    add_experts(part, pointwise + (core_hides_experts ? operators_.attention_core(kind) : Operator{}));
  } else {
    add(part, pointwise);
  }

  // PyTorch stops recomputing once it has the last matmul's input.
  Work redone = part.forward;
  if (!mlp_linears.empty()) {
    add_block(part, mlp);
    add_matmul(redone, mlp.widening.forward, CollectiveOp::all_gather);
  }
  if (job_.recompute == Recompute::full) {
    part.backward.add_recomputed(job_.stack.recompute_stops_early ? redone : part.forward);
  } else if (job_.recompute == Recompute::selective &&
             job_.stack.selective_recompute == SelectiveRecompute::attention) {
    part.backward.add_recomputed(core.forward);
  } else if (job_.recompute == Recompute::selective) {
    // The keys, attention's output projection and the MLP's up projection, with both blocks' inputs.
    const double keys =
        layout_.local_kv_heads() * layout_.model.head_dim / layout_.local_attention().front().outputs;
    Work alternate;
    alternate.add(pointwise.forward);
    add_matmul(alternate, attention.widening.forward * std::min(keys, 1.0), CollectiveOp::all_gather);
    add_matmul(alternate, attention.narrowing.forward, CollectiveOp::reduce_scatter);
    add_matmul(alternate, mlp.widening.forward * (layout_.model.gated ? 0.5 : 1), CollectiveOp::all_gather);
    part.backward.add_recomputed(alternate);
  }
  add_jitter(part.forward);
  add_jitter(part.backward);
  return part;
}

PartWork ModelWork::embedding() const {
  PartWork part;
  add(part, operators_.embedding());
  part.forward.add(Segment{.traffic = tensor_traffic(CollectiveOp::reduce_scatter)});
  part.backward.add(Segment{.traffic = tensor_traffic(CollectiveOp::all_gather)});
  return part;
}

PartWork ModelWork::head() const {
  PartWork part;
  add(part, operators_.norm(layout_.own_tokens() * layout_.model.hidden) + operators_.prediction());
  part.forward.add(Segment{.traffic = tensor_traffic(CollectiveOp::all_gather)});
  part.backward.add(Segment{.traffic = tensor_traffic(CollectiveOp::reduce_scatter)});
  if (layout_.tensor > 1 && !job_.stack.splits_loss) {
    const Bytes logits{2 * layout_.predictions() * layout_.model.vocab};
    part.forward.add(Segment{.traffic = {{Peers::tensor, CollectiveOp::all_gather, logits}}});
  } else if (layout_.tensor > 1) {  // The loss needs the largest logit, the target's, and the sum.
    part.forward.add(
        Segment{.traffic = {{Peers::tensor, CollectiveOp::all_reduce, Bytes{4 * layout_.tokens()}, 3}}});
  }
  return part;
}

}  // namespace clustersim
