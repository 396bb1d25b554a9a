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
  Operators(const Layout& layout, const KernelModel* kernels)
      : Operators(layout, kernels, layout.job.precision) {}
  Operators(const Layout& layout, const KernelModel* kernels, Precision precision);

  [[nodiscard]] Precision precision() const { return precision_; }
  /// Null where nothing is timed.
  [[nodiscard]] const KernelModel* kernels() const { return kernels_; }

  /// `copies` like matrices, each applied to `tokens`.
  [[nodiscard]] Operator linear(const Linear& matrix, double tokens, double copies = 1,
                                bool routed = false) const;
  /// Beside a frozen linear() that is `apart` matrices side by side.
  [[nodiscard]] Operator adapters(const Linear& matrix, int apart, double tokens, double copies) const;
  /// The casts that feed a linear() in a format narrower than 16 bits.
  [[nodiscard]] Operator casts(const Linear& matrix, double tokens, double copies = 1,
                               bool routed = false) const;
  [[nodiscard]] Operator attention_core(LayerKind kind) const;
  /// Rotary embedding and the norms of queries and keys.
  [[nodiscard]] Operator attention_preparation() const;
  [[nodiscard]] Operator pointwise(double values, Passes passes) const;
  [[nodiscard]] Operator norm(double values) const;
  [[nodiscard]] Operator residual() const;
  [[nodiscard]] Operator activation(double values) const;
  /// The recurrence of Mamba or linear attention over `values`, with its convolution, gate and norm.
  [[nodiscard]] Operator scan(double values) const;
  /// Adding each expert's biases to its own rows of `values`, and summing their gradients.
  [[nodiscard]] Operator expert_biases(double values) const;
  /// Scoring the experts, and choosing among them.
  [[nodiscard]] Operator routing() const;
  /// Sorting the visits of tokens `width` wide by expert, and sorting them back.
  [[nodiscard]] Operator permutation(double width) const;
  /// Sparse attention's scores of every key, and the choice of the best.
  [[nodiscard]] Operator indexing() const;
  [[nodiscard]] Operator embedding() const;
  /// The output matmul and the loss.
  [[nodiscard]] Operator prediction() const;

  /// Clipping and the update of a GPU's shard, and clearing its gradients.
  [[nodiscard]] Kernels optimizer(Held held) const;
  /// Packing for a collective of sharded state, or unpacking after one.
  [[nodiscard]] Kernels copy(Bytes size) const { return kernels_->streaming(size * 2, 1); }

 private:
  [[nodiscard]] Operator matmuls(const Linear& matrix, double tokens, double copies = 1,
                                 Precision precision = Precision::bf16, bool routed = false) const;
  /// Without the weights' gradients, if the model is frozen.
  [[nodiscard]] Operator unless_frozen(Operator all) const;
  /// What the host spends on each of a grouped kernel's experts.
  [[nodiscard]] Kernels launches_for(double experts) const;

  [[nodiscard]] Operator pointwise(double values, bool fused, Passes if_fused, Passes if_not) const;
  [[nodiscard]] Operator unfused_attention() const;

  const Layout& layout_;
  const Transformer& model_;
  const StackSpec& stack_;
  const KernelModel* kernels_;
  Precision precision_;
};

}  // namespace clustersim
