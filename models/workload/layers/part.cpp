#include "models/workload/layers/part.hpp"

#include <cmath>
#include <limits>

#include "models/catalog/traits.hpp"

namespace clustersim {

namespace {

/// A block gathers its input and scatters its output. Without sequence parallelism the input is whole
/// already, and the output is all-reduced (Korthikanti et al., arXiv:2205.05198, section 4.2).
std::optional<Exchange> tensor_traffic(const Part& part, CollectiveOp op) {
  const Layout& layout = part.layout;
  const bool sequence_parallel = layout.job.parallelism.sequence_parallel;
  if (layout.tensor == 1 || (!sequence_parallel && op == CollectiveOp::all_gather)) return {};
  // What is gathered goes into a matmul, so it is cast first.
  const double size = op == CollectiveOp::all_gather ? part.format().bytes : 2;
  return Exchange{Peers::tensor, sequence_parallel ? op : CollectiveOp::all_reduce,
                  Bytes{size * layout.tokens() * layout.model.hidden}};
}

}  // namespace

Parameters parameters_of(const Linear& matrix, bool biased) {
  Parameters count;
  (matrix.split == Linear::Split::none ? count.replicated : count.split) += matrix.weights();
  if (biased) (matrix.split == Linear::Split::outputs ? count.split : count.replicated) += matrix.outputs;
  return count;
}

Part::Part(const Layout& of, const KernelModel* kernels, LayerKind kind)
    : layout(of),
      model(of.model),
      operators(of, kernels, kind.in_16_bits ? Precision::bf16 : of.job.precision) {
  operations.reserve(32);
}

const NumberFormat& Part::format() const { return traits_of(operators.precision()); }

void Part::mark_since(std::size_t first, Module module) {
  for (Operation& operation : since(first)) operation.modules |= bit_of(module);
}

Needs Part::add(const Operation& operation) {
  ensure(operations.size() < std::numeric_limits<Needs>::digits, "a layer has more than 64 operations");
  operations.push_back(operation);
  return Needs{1} << (operations.size() - 1);
}

Needs Part::linear(Operation operation, const Linear& matrix, bool biased, std::optional<MatrixShare> share) {
  using enum Linear::Split;
  if (!share) share = {layout.tensor, layout.tokens()};
  Linear local = matrix;
  if (matrix.split == inputs) local.inputs = std::ceil(matrix.inputs / share->gpus);
  if (matrix.split == outputs)
    local.outputs = share->outputs.value_or(std::ceil(matrix.outputs / share->gpus));
  const double rows = matrix.split == none ? std::ceil(layout.own_tokens()) : share->tokens / share->copies;
  if (format().is_cast())
    operation.needs |= add({.name = "cast",
                            .needs = operation.needs,
                            .kernels = operators.casts(local, rows, share->copies, share->routed)});
  operation.role = Operation::Role::matmul;
  operation.parameters += parameters_of(matrix, biased);
  operation.multiplies = matrix.weights() * needed_share();
  operation.kernels = operators.linear(local, std::ceil(rows), share->copies, share->routed);
  if (layout.job.adapter && operation.target && trains(*operation.target)) {
    const int apart = layout.job.stack.merged_projections ? 1 : operation.projections;
    operation.parameters.adapters = layout.job.adapter->rank * (apart * matrix.inputs + matrix.outputs);
    operation.multiplies += operation.parameters.adapters;
    operation.kernels += operators.adapters(local, apart, std::ceil(rows), share->copies);
    operation.kept += Bytes{2.0 * apart * layout.job.adapter->rank * share->tokens};
  }
  if (matrix.split != inputs) operation.kept += Bytes{2 * local.outputs * share->tokens};
  return add(operation);
}

Needs Part::gather(Needs input) {
  return add({.name = "gather",
              .needs = input,
              .role = Operation::Role::gather,
              .forward = tensor_traffic(*this, CollectiveOp::all_gather),
              .backward = tensor_traffic(*this, CollectiveOp::reduce_scatter)});
}

Needs Part::scatter(Needs partial, double redone) {
  return add({.name = "scatter",
              .needs = partial,
              .role = Operation::Role::scatter,
              .forward = tensor_traffic(*this, CollectiveOp::reduce_scatter),
              .backward = tensor_traffic(*this, CollectiveOp::all_gather),
              .redone = redone});
}

}  // namespace clustersim
