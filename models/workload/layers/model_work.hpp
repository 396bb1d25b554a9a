#pragma once

#include "models/workload/layers/operators.hpp"
#include "models/workload/layers/work.hpp"

namespace clustersim {

/// The passes through a model's parts, with like segments merged. The arguments must outlive it.
class ModelWork {
 public:
  ModelWork(const Layout& layout, const KernelModel& kernels);

  [[nodiscard]] PartWork layer(LayerKind kind) const;
  [[nodiscard]] PartWork embedding() const;
  [[nodiscard]] PartWork head() const;
  /// How much longer than the average GPU the slowest takes, as a share of its kernels.
  [[nodiscard]] double lag() const;
  [[nodiscard]] Lateness lateness() const;
  [[nodiscard]] const Operators& operators() const { return operators_; }

 private:
  [[nodiscard]] double speed_lag() const;
  [[nodiscard]] double pause_lag() const;
  [[nodiscard]] Seconds jitter(const Work& work) const;

  const Layout& layout_;
  const KernelModel& kernels_;
  Operators operators_;
};

}  // namespace clustersim
