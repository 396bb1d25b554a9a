#pragma once

#include <string>
#include <vector>

#include "models/compute/node_spec.hpp"
#include "models/workload/job_spec.hpp"

namespace clustersim {

/// An entry of the catalog's `generation` family.
struct Generation {
  double matmul = 0;  // This and the next are the priors of its ArchitectureConstants.
  double attention = 0;
  double latency = 1;                    // Of a collective, over Hopper's.
  double nvls_speed = 0;                 // Over Hopper's; zero where its switches cannot reduce.
  bool generic_kernels_suffice = false;  // PyTorch's matmuls and FlashAttention-2 are its fastest.
  bool blackwell_nvlink = false;         // Takes `blackwell_nvlink_efficiency`.
  bool has_superchip = false;            // Its liquid-cooled kind takes the `superchip` constants.
  std::string launched;                  // The month in which it first trained models.
};

/// An entry of the catalog's `format` family.
struct NumberFormat {
  double bytes = 2;                      // A value, with its share of any scale.
  bool fp8_units = false;                // Its peak follows the GPU's `fp8_flops`, and not its `bf16_flops`.
  double speedup = 1;                    // Over that peak.
  bool block_scaled = false;             // So rows and columns are cast apart.
  double cast_reads = 1;                 // Of a 16-bit value, to cast it.
  std::vector<std::string> generations;  // That have it; all, if empty.
  std::vector<std::string> megatron_flags;

  /// A matmul's 16-bit inputs are cast to it.
  [[nodiscard]] bool is_cast() const { return bytes < 2; }
  [[nodiscard]] bool is_four_bits() const { return bytes < 0.75; }
  [[nodiscard]] FlopRate peak(const GpuSpec& gpu) const {
    if (is_four_bits() && gpu.fp4_flops) return *gpu.fp4_flops;
    return (fp8_units ? *gpu.fp8_flops : gpu.bf16_flops) * speedup;
  }
};

const Generation& traits_of(Architecture architecture);
const NumberFormat& traits_of(Precision precision);
/// Why the GPU cannot multiply in that format, with the fix; empty if it can.
std::string why_unsupported(Precision precision, const GpuSpec& gpu);

}  // namespace clustersim
