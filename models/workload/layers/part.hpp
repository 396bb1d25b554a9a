#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "models/units/lists.hpp"
#include "models/workload/layers/operators.hpp"
#include "models/workload/layers/work.hpp"

namespace clustersim {

/// Some of a part's operations, a bit for each. None stands for the part's input.
using Needs = std::uint64_t;

constexpr unsigned bit_of(Module module) { return 1U << static_cast<unsigned>(module); }

/// What a mixer remembers of a sequence that it generates, on one GPU.
struct Recall {
  double values = 0;             // For each token.
  double multiplies = 0;         // With each of them, for a new token.
  double most_kept = unlimited;  // Tokens.
  double most_read = unlimited;
  Bytes state;  // Whatever the length. It is read and written for each token.
};

/// One step of a micro-batch through a layer, the embedding or the head.
struct Operation {
  /// The first three compute, and the rest communicate.
  enum class Role {
    kernels,
    matmul,  // Can be cut into pieces, to run beside a gather that it needs or a scatter that needs it.
    scores,  // Runs beside a ring that it needs. Selective recomputation runs both again.
    gather,  // Of the tensor group, as is the next.
    scatter,
    ring,      // Of the context group.
    dispatch,  // Of the expert group, which another micro-batch's kernels may hide.
    exchange,  // Any other traffic, which nothing hides.
  };

  std::string_view name;
  Needs needs = 0;
  Role role = Role::kernels;
  // Of the whole model.
  Parameters parameters;
  double multiplies = 0;  // A token, forward.
  double masked = 0;      // Those that a causal mask saves.
  // On one GPU.
  Operator kernels;
  std::optional<Exchange> forward;
  std::optional<Exchange> backward;
  double excess = 0;  // How much longer than the mean the busiest rank of its group takes.
  Bytes kept;         // For the backward pass.
  // Where every second matmul is recomputed: what it keeps, and the share of it that runs again.
  Bytes kept_alternately;
  double redone = 1;
  bool only_redone = false;
  // The modules that it is a part of, a bit for each, and what it keeps even if one is recomputed.
  unsigned modules = 0;
  Bytes kept_if_redone;
  bool routed = false;  // Its sizes follow the routing, so a graph of the layer leaves it out.
  // Of a matmul: the least targets that give it an adapter, and the matrices that some stacks keep apart.
  std::optional<AdapterTargets> target;
  int projections = 1;
  Recall recall;

  [[nodiscard]] bool is_in(std::span<const Module> chosen) const {
    return std::ranges::any_of(chosen, [&](Module one) { return (modules & bit_of(one)) != 0; });
  }
};

/// How a matrix is spread and fed: each of `copies` like ones gets an equal share of the `tokens`.
struct MatrixShare {
  int gpus = 1;
  double tokens = 0;
  double copies = 1;
  std::optional<double> outputs;  // On one GPU, where they do not divide evenly.
  bool routed = false;
};

/// A layer, the embedding or the head as operations in order. Parameters, FLOPs, time, traffic and memory
/// are all sums over them. The arguments must outlive it.
class Part {
 public:
  /// Without `kernels`, nothing is timed.
  Part(const Layout& of, const KernelModel* kernels, LayerKind kind = {});

  const Layout& layout;
  const Transformer& model;
  const Operators operators;
  std::vector<Operation> operations;

  Needs add(const Operation& operation);
  /// Completes `operation` as a product with the whole `matrix`, after the casts that it takes.
  Needs linear(Operation operation, const Linear& matrix, bool biased, std::optional<MatrixShare> share = {});
  /// The exchanges of the tensor group before a block's matmuls, and after them.
  Needs gather(Needs input);
  Needs scatter(Needs partial, double redone = 1);
  /// Those added since there were `first`.
  std::span<Operation> since(std::size_t first) { return std::span(operations).subspan(first); }
  void mark_since(std::size_t first, Module module);
  [[nodiscard]] const NumberFormat& format() const;
  /// Whether such a matrix, or an adapter beside it, has a gradient, for which its input is kept.
  [[nodiscard]] bool trains(AdapterTargets target) const {
    return !layout.job.adapter || layout.job.adapter->targets >= target;
  }
  /// The products with a matrix that are needed, out of three.
  [[nodiscard]] double needed_share() const { return layout.job.adapter ? 2.0 / 3 : 1; }

  template <class T>
  [[nodiscard]] T sum(T Operation::* figure) const {
    return summed(operations, figure);
  }
};

Parameters parameters_of(const Linear& matrix, bool biased);

/// Two or three matrices of that width between `hidden` values, and their activation.
Needs add_mlp(Part& part, Needs input, double hidden, double width, const MatrixShare& share);
/// The router, the routed experts, and the traffic to and from them.
Needs add_experts(Part& part, Needs input);

Part layer_part(const Layout& layout, LayerKind kind, const KernelModel* kernels = nullptr);
/// The bits of those that any layer has.
unsigned modules_in(const Layout& layout);
Part embedding_part(const Layout& layout, const KernelModel* kernels = nullptr);
Part head_part(const Layout& layout, const KernelModel* kernels = nullptr);

/// `of(kind)` for each layer, called once for each kind.
template <class Function>
auto by_layer(const std::vector<LayerKind>& kinds, Function of) {
  std::vector<decltype(of(LayerKind{}))> all;
  all.reserve(kinds.size());
  std::vector<std::pair<LayerKind, std::size_t>> firsts;
  for (const LayerKind kind : kinds) {
    const auto first = std::ranges::find(firsts, kind, &std::pair<LayerKind, std::size_t>::first);
    all.push_back(first == firsts.end() ? of(kind) : all[first->second]);
    if (first == firsts.end()) firsts.emplace_back(kind, all.size() - 1);
  }
  return all;
}

}  // namespace clustersim
