#pragma once

#include "models/compute/kernels.hpp"
#include "models/workload/parallelism/layout.hpp"

namespace clustersim {

/// An operator's kernels for one micro-batch on one GPU.
struct Operator {
  Kernels forward;
  Kernels backward;  // The inputs' gradients.
  Kernels weights;   // The weights' gradients, and adding them up.

  Operator& operator+=(const Operator& other) {
    return *this = {forward + other.forward, backward + other.backward, weights + other.weights};
  }
  friend Operator operator+(Operator a, const Operator& b) { return a += b; }
};

/// The operators of a transformer, as a job's stack runs them. The arguments must outlive it.
class Operators {
 public:
  /// Each reads or writes all of an operator's values once, in 16 bits.
  struct Passes {
    double forward;
    double backward;
    double launches;  // In each direction.
  };

  Operators(const Layout& layout, const KernelModel& kernels) : Operators(layout, &kernels) {}
  /// With no kernel model a layer's operators take no time, which is enough to count its sizes.
  Operators(const Layout& layout, const KernelModel* kernels);

  /// `copies` like matrices, each applied to `tokens`.
  [[nodiscard]] Operator linear(const Linear& matrix, double tokens, double copies = 1) const;
  /// The casts that feed a linear() in a format narrower than 16 bits.
  [[nodiscard]] Operator casts(const Linear& matrix, double tokens, double copies = 1) const;
  [[nodiscard]] Operator attention_core(LayerKind kind) const;
  /// Rotary embedding and the norms of queries and keys.
  [[nodiscard]] Operator attention_preparation() const;
  [[nodiscard]] Operator pointwise(double values, Passes passes) const;
  [[nodiscard]] Operator norm(double values) const;
  [[nodiscard]] Operator residual() const;
  [[nodiscard]] Operator activation(double values) const;
  /// Scoring the experts, sorting tokens by expert, and sorting them back.
  [[nodiscard]] Operator routing() const;
  [[nodiscard]] Operator embedding() const;
  /// The output matmul and the loss.
  [[nodiscard]] Operator prediction() const;

  /// Clipping and Adam on a GPU's shard, and clearing its gradients.
  [[nodiscard]] Kernels optimizer(Held held) const;
  /// Packing for a collective of sharded state, or unpacking after one.
  [[nodiscard]] Kernels copy(Bytes size) const { return kernels_->streaming(size * 2, 1); }

 private:
  [[nodiscard]] Operator matmuls(const Linear& matrix, double tokens, double copies = 1,
                                 Precision precision = Precision::bf16) const;

  [[nodiscard]] Operator pointwise(double values, bool fused, Passes if_fused, Passes if_not) const;
  [[nodiscard]] Operator unfused_attention() const;

  const Layout& layout_;
  const Transformer& model_;
  const StackSpec& stack_;
  const KernelModel* kernels_;
};

}  // namespace clustersim
