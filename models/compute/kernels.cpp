#include "models/compute/kernels.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <mutex>
#include <numbers>
#include <utility>

#include "models/catalog/traits.hpp"
#include "models/fields/codec.hpp"

namespace clustersim {
namespace {

// Tiles and waves: NVIDIA's Matrix Multiplication Background User's Guide, sections 2 and 3, which also
// shows a matmul that is not aligned running at about half the speed.
constexpr std::array<std::pair<double, double>, 4> tiles{{{256, 128}, {128, 128}, {128, 64}, {64, 64}}};
constexpr double unaligned_speed = 0.5;
constexpr double attention_block = 128;
constexpr double most_sustained = 0.95;
// The 16-bit peak of one multiprocessor.
constexpr FlopRate a100_unit{312e12 / 108};
constexpr FlopRate h100_unit{989e12 / 132};
constexpr FlopRate blackwell_unit{16e12};

double padded(double size, double unit) { return std::ceil(size / unit) * unit; }

double immaturity_of(const GpuSpec& gpu, const ComputeConstants& constants, std::optional<Month> release) {
  const std::string& launched = traits_of(gpu.architecture).launched;
  if (!release || launched.empty()) return 0;
  const int age = release->since_year_zero - Codec<Month>::read(launched, {}).since_year_zero;
  return std::exp(-std::max(age, 0) / constants.maturing_months);
}

}  // namespace

KernelModel::KernelModel(const GpuSpec& gpu, const ComputeConstants& constants, std::optional<Month> release)
    : gpu_(gpu),
      constants_(constants),
      efficiency_(gpu.superchip && traits_of(gpu.architecture).has_superchip
                      ? constants.superchip
                      : constants.architectures[static_cast<std::size_t>(gpu.architecture)]),
      capped_speed_(std::pow(gpu.power_limit() / gpu.power, constants.power_exponent)),
      immaturity_(immaturity_of(gpu, constants, release)) {
  // Power sets the clock that a GPU sustains, until it reaches the clock that its peak is quoted at.
  const double clock =
      std::min(std::pow(gpu.power / gpu.reference_power.value_or(gpu.power), constants.power_exponent),
               std::max(1.0, most_sustained / efficiency_.matmul));
  efficiency_.matmul *= clock * (1 - constants.immature_matmul * immaturity_);
  efficiency_.attention *= clock * (1 - constants.immature_attention * immaturity_);
}

KernelModel::KernelModel(const NodeSpec& node, const ComputeConstants& constants,
                         std::optional<Month> release)
    : KernelModel(node.gpu, constants, release) {
  pause_spread_ = node.host.pause_spread;
  gpus_a_host_ = node.gpus;
}

Kernels KernelModel::graphed(Kernels kernels) const {
  kernels.time -= microseconds(constants_.kernel_gap_us) * (1 - constants_.graph_gap) * kernels.launches;
  kernels.launches = 0;
  return kernels;
}

Seconds KernelModel::launch_time() const {
  return microseconds(constants_.launch_us) * (gpu_.superchip ? constants_.superchip_launch : 1) *
         (1 + constants_.immature_host * immaturity_);
}

/// What a large matmul sustains, over what one of 16 bits does of its own peak.
double KernelModel::format_efficiency(const NumberFormat& format) const {
  if (!format.fp8_units) return 1;
  if (!format.is_four_bits())
    return constants_.fp8_matmul * (format.block_scaled ? constants_.block_scaled_matmul : 1);
  // Units beyond the usual share the same power.
  const double usual = *gpu_.fp8_flops * format.speedup / format.peak(gpu_);
  return constants_.fp8_matmul * constants_.fp4_matmul *
         std::pow(std::min(usual, 1.0), constants_.power_exponent);
}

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
  if (shape.decodes && narrow < tiles.front().second)
    least_area = std::min(least_area, shape.batch * padded(wide, 64) * padded(narrow, 16) / speed);
  const FlopRate peak =
      format.peak(gpu_) * format_efficiency(format) * (shape.grouped ? constants_.grouped_matmul : 1);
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
  // Older kernels, and the units for exponentials, gain little as a multiprocessor's tensor cores grow.
  const FlopRate unit_peak = gpu_.bf16_flops / gpu_.multiprocessors;
  const double softmax_share =
      std::min(0.9, constants_.narrow_head + constants_.softmax_share * (unit_peak / blackwell_unit));
  double efficiency = efficiency_.attention * (backward ? constants_.attention_backward : 1);
  if (shape.kernel != AttentionKernel::fastest && !traits_of(gpu_.architecture).generic_kernels_suffice) {
    efficiency *=
        std::pow(constants_.flash2_on_later_gpus,
                 unit_peak < a100_unit
                     ? 0
                     : std::max(1.0, std::log(unit_peak / a100_unit) / std::log(h100_unit / a100_unit)));
  }
  if (shape.kernel == AttentionKernel::flash1) efficiency *= constants_.flash1;
  if (shape.fp8) efficiency *= constants_.fp8_attention * (*gpu_.fp8_flops / gpu_.bf16_flops);

  // Kernels exist for widths in steps of 32, and the softmax costs the same at any width.
  const double width = (padded(shape.query_dim, 32) + padded(shape.value_dim, 32)) / 2;
  const double effective_width = std::lerp(width, std::max(width, 128.0) / gpu_.softmax_speed, softmax_share);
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
