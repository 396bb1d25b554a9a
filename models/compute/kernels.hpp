#pragma once

#include "models/compute/compute_constants.hpp"
#include "models/compute/node_spec.hpp"
#include "models/workload/stack_spec.hpp"

namespace clustersim {

struct NumberFormat;

/// Some kernels, one after another.
struct Kernels {
  Seconds time;       // Undisturbed.
  Seconds throttled;  // What a power cap adds.
  double launches = 0;
  Flops flops;

  Kernels& operator+=(const Kernels& other) {
    return *this = {time + other.time, throttled + other.throttled, launches + other.launches,
                    flops + other.flops};
  }
  friend Kernels operator+(Kernels a, const Kernels& b) { return a += b; }
  friend Kernels operator*(const Kernels& a, double k) {
    return {a.time * k, a.throttled * k, a.launches * k, a.flops * k};
  }
};

/// `batch` products of a rows x depth matrix and a depth x columns one, in one kernel.
struct Matmul {
  double rows = 0;
  double columns = 0;
  double depth = 0;
  double batch = 1;
  bool fp8 = false;
  bool aligned = true;      // Every matrix's rows start on 16 bytes, as the fast kernels need.
  Bytes output_traffic{2};  // For each element.
  bool tuned = true;
  bool grouped = false;  // The batch is of experts, whose rows only the router knows.
  bool decodes = false;  // An engine's kernels have tiles of 16 rows, and split the depth to fill the GPU.
};

struct Attention {
  double heads = 0;  // Over all samples.
  double queries = 0;
  double keys = 0;  // That a query meets, on average.
  double query_dim = 0;
  double value_dim = 0;
  AttentionKernel kernel = AttentionKernel::fastest;
  bool fp8 = false;
};

enum class AttentionPass { forward, backward };

/// Kernel times from their shapes. The GPU and the constants must outlive it.
class KernelModel {
 public:
  /// Without the software's `release`, its kernels are mature.
  KernelModel(const GpuSpec& gpu, const ComputeConstants& constants, std::optional<Month> release = {});
  KernelModel(const NodeSpec& node, const ComputeConstants& constants, std::optional<Month> release);

  [[nodiscard]] Kernels matmul(const Matmul& shape) const;
  /// In that format, whatever `shape.fp8` says.
  [[nodiscard]] Kernels matmul(const Matmul& shape, const NumberFormat& format) const;
  [[nodiscard]] Kernels flash_attention(const Attention& shape, AttentionPass direction) const;
  /// Memory-bound operators.
  [[nodiscard]] Kernels streaming(Bytes traffic, double launches) const;
  /// A collective that shares the GPU with kernels loses the time of its bytes at this rate.
  [[nodiscard]] Bandwidth busy_rate() const {
    return gpu_.memory_bandwidth / (2 * constants_.busy_traffic_delay);
  }
  /// The same kernels replayed from a graph.
  [[nodiscard]] Kernels graphed(Kernels kernels) const;
  /// Host time to issue an operator.
  [[nodiscard]] Seconds launch_time() const;
  [[nodiscard]] double speed_spread() const { return gpu_.speed_spread.value_or(constants_.speed_spread); }
  [[nodiscard]] std::optional<double> pause_spread() const { return pause_spread_; }
  [[nodiscard]] int gpus_a_host() const { return gpus_a_host_; }
  [[nodiscard]] const GpuSpec& gpu() const { return gpu_; }
  [[nodiscard]] const ComputeConstants& constants() const { return constants_; }

 private:
  [[nodiscard]] double format_efficiency(const NumberFormat& format) const;
  [[nodiscard]] double wave_padding(double blocks) const;
  [[nodiscard]] Kernels roofline(Flops flops, Seconds math, Bytes traffic) const;

  const GpuSpec& gpu_;
  const ComputeConstants& constants_;
  ArchitectureConstants efficiency_;
  double capped_speed_;
  double immaturity_;  // 1 at the generation's launch, and 0 in the end.
  std::optional<double> pause_spread_;
  int gpus_a_host_ = 1;
};

/// The expected maximum of `count` standard normal variables: how many deviations a barrier waits.
double expected_maximum(int count);

}  // namespace clustersim
