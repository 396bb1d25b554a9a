#pragma once

#include "models/workload/layers/operators.hpp"
#include "models/workload/layers/work.hpp"

namespace clustersim {

/// Arranges a model's operators and the traffic between them. The arguments must outlive it.
class ModelWork {
 public:
  ModelWork(const Layout& layout, const KernelModel& kernels);

  [[nodiscard]] PartWork layer(LayerKind kind) const;
  [[nodiscard]] PartWork embedding() const;
  [[nodiscard]] PartWork head() const;
  /// How much longer than the average GPU the slowest takes, which every rank waits for.
  [[nodiscard]] double lag() const;
  [[nodiscard]] const Operators& operators() const { return operators_; }

 private:
  /// Matmuls between two exchanges of a tensor group: those that widen its input, and one that narrows it.
  struct Block {
    Operator widening;
    Operator narrowing;
  };

  [[nodiscard]] Block block_of(const std::vector<Linear>& linears, Operator& pointwise) const;
  [[nodiscard]] std::vector<Exchange> tensor_traffic(CollectiveOp op) const;
  void add(PartWork& part, const Operator& kernels) const;
  void add_block(PartWork& part, const Block& block) const;
  void add_beside(Work& work, const Kernels& kernels, std::vector<Exchange> traffic, double share) const;
  void add_matmul(Work& work, const Kernels& matmul, CollectiveOp op) const;
  [[nodiscard]] PartWork attention_core(LayerKind kind) const;
  void add_experts(PartWork& part, Operator neighbours) const;
  void add_jitter(Work& work) const;

  const Layout& layout_;
  const JobSpec& job_;
  const ComputeConstants& constants_;
  Operators operators_;
};

}  // namespace clustersim
