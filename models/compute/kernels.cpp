#include "models/compute/kernels.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <mutex>
#include <numbers>
#include <utility>

#include "models/catalog/traits.hpp"

namespace clustersim {
namespace {

// Tiles and waves: NVIDIA's Matrix Multiplication Background User's Guide, sections 2 and 3, which also
// shows a matmul that is not aligned running at about half the speed.
constexpr std::array<std::pair<double, double>, 4> tiles{{{256, 128}, {128, 128}, {128, 64}, {64, 64}}};
constexpr double unaligned_speed = 0.5;
constexpr double attention_block = 128;

double padded(double size, double unit) { return std::ceil(size / unit) * unit; }

}  // namespace

KernelModel::KernelModel(const GpuSpec& gpu, const ComputeConstants& constants)
    : gpu_(gpu),
      constants_(constants),
      efficiency_(gpu.superchip && traits_of(gpu.architecture).has_superchip
                      ? constants.superchip
                      : constants.architectures[static_cast<std::size_t>(gpu.architecture)]),
      capped_speed_(std::pow(gpu.power_limit() / gpu.power, constants.power_exponent)) {}

double KernelModel::wave_padding(double blocks) const {
  return 1 + constants_.wave_quantisation * (padded(blocks, gpu_.multiprocessors) / blocks - 1);
}

/// A roofline with a rounded corner: math and memory traffic overlap, but never perfectly.
Kernels KernelModel::roofline(Flops flops, Seconds math, Bytes traffic) const {
  const double memory = (traffic / (gpu_.memory_bandwidth * constants_.memory_efficiency)).si;
  const auto combined = [&](double busy) {
    return Seconds{std::cbrt(busy * busy * busy + memory * memory * memory)};
  };
  const Seconds time = combined(math.si);
  return {time + microseconds(constants_.kernel_gap_us), combined(math.si / capped_speed_) - time, 1, flops};
}

Kernels KernelModel::matmul(const Matmul& shape) const {
  return matmul(shape, traits_of(shape.fp8 ? Precision::fp8 : Precision::bf16));
}

Kernels KernelModel::matmul(const Matmul& shape, const NumberFormat& format) const {
  const double outputs = shape.rows * shape.columns;
  const auto [narrow, wide] = std::minmax(shape.rows, shape.columns);
  double least_area = unlimited;  // The library picks the tile that wastes least.
  double speed = 1;
  for (const auto& [long_side, short_side] : tiles) {
    const double area = shape.batch * padded(wide, long_side) * padded(narrow, short_side);
    least_area = std::min(least_area, area * wave_padding(area / (long_side * short_side)) / speed);
    speed *= constants_.small_tile;
  }
  const FlopRate peak = format.peak(gpu_) * (format.fp8_units ? constants_.fp8_matmul : 1);
  const double ramp = constants_.matmul_ramp * 2 / format.bytes;
  const Flops issued{2 * least_area * (padded(shape.depth, 16) + ramp)};
  const double library =
      shape.tuned || traits_of(gpu_.architecture).generic_kernels_suffice ? 1 : constants_.untuned_matmul;
  const Bytes inputs{(shape.rows + shape.columns) * shape.depth * format.bytes};
  return roofline({2 * shape.batch * outputs * shape.depth},
                  issued / (peak * efficiency_.matmul * library * (shape.aligned ? 1 : unaligned_speed)),
                  (inputs + shape.output_traffic * outputs) * shape.batch);
}

/// Two matmuls forward and five backward, the scores being computed again (Dao, arXiv:2307.08691).
Kernels KernelModel::flash_attention(const Attention& shape, AttentionPass direction) const {
  const bool backward = direction == AttentionPass::backward;
  double efficiency = efficiency_.attention * (backward ? constants_.attention_backward : 1);
  if (shape.kernel != AttentionKernel::fastest && !traits_of(gpu_.architecture).generic_kernels_suffice) {
    efficiency *= constants_.flash2_on_later_gpus;
  }
  if (shape.kernel == AttentionKernel::flash1) efficiency *= constants_.flash1;

  // Kernels exist for widths in steps of 32, and the softmax costs the same at any width.
  const double width = (padded(shape.query_dim, 32) + padded(shape.value_dim, 32)) / 2;
  const double effective_width = std::max(width, std::lerp(width, 128, constants_.narrow_head));
  const double blocks = shape.heads * std::ceil(shape.queries / attention_block);
  const double scores =
      blocks * attention_block * wave_padding(blocks) * (shape.keys + constants_.attention_ramp);
  const double rows = shape.heads * shape.queries * (shape.query_dim + shape.value_dim);
  return roofline({(backward ? 4 : 2) * rows * shape.keys},
                  Flops{(backward ? 10 : 4) * scores * effective_width} / (gpu_.bf16_flops * efficiency),
                  Bytes{rows * (backward ? 12 : 4)});
}

Kernels KernelModel::streaming(Bytes traffic, double launches) const {
  return {.time = traffic / (gpu_.memory_bandwidth * constants_.streaming_efficiency) +
                  microseconds(constants_.kernel_gap_us) * launches,
          .launches = launches};
}

/// The integral of z n phi(z) Phi(z)^(n-1). The integrand is smooth and dies at both ends, so that the
/// trapezoid rule converges geometrically.
double expected_maximum(int count) {
  if (count < 2) return 0;
  // A layout search asks for the same few counts many thousands of times.
  static std::mutex mutex;
  static std::map<int, double> known;
  const std::scoped_lock lock(mutex);
  const auto [result, is_new] = known.try_emplace(count);
  if (!is_new) return result->second;
  constexpr double step = 0.1;
  double sum = 0;
  for (int point = -60; point <= 90; ++point) {
    const double z = point * step;
    sum += z * std::exp(-z * z / 2) * std::pow(std::erfc(-z / std::numbers::sqrt2) / 2, count - 1);
  }
  return result->second = sum * step * count / std::sqrt(2 * std::numbers::pi);
}

}  // namespace clustersim
