#pragma once

#include <array>
#include <optional>
#include <span>
#include <string_view>

#include "models/units/units.hpp"

namespace clustersim {

class Fields;

enum class Architecture { ampere, hopper, blackwell, cdna3 };
constexpr std::array<std::string_view, 4> names_of(Architecture) {
  return {"ampere", "hopper", "blackwell", "cdna3"};
}
/// With the generations that only the catalog names.
std::span<const std::string_view> choices_of(Architecture);

struct GpuLinkSpec {
  Bandwidth bandwidth;  // Per GPU and direction; zero where there is only PCIe.
  bool switched = true;
};

struct GpuSpec {
  static constexpr std::string_view preset_family = "gpu";
  Architecture architecture = Architecture::hopper;
  bool superchip = false;
  FlopRate bf16_flops;
  std::optional<FlopRate> fp8_flops;
  Bytes memory;
  Bandwidth memory_bandwidth;
  int multiprocessors = 132;
  GpuLinkSpec nvlink;
  Watts power{700};
  std::optional<Watts> power_cap;
  std::optional<Watts> site_cap;  // Not a field: what the rack and the facility leave it, where that is less.
  std::optional<FlopRate> fp4_flops;
  std::optional<Watts> reference_power;
  double softmax_speed = 1;
  std::optional<double> speed_spread;
  std::optional<int> rack_gpus;

  [[nodiscard]] Watts own_power_limit() const { return power_cap && *power_cap < power ? *power_cap : power; }
  [[nodiscard]] Watts power_limit() const { return site_cap.value_or(own_power_limit()); }
};

struct NicsSpec {
  int count = 0;
  Bandwidth bandwidth;
};

struct NvmeSpec {
  Bytes capacity;
  Bandwidth read_bandwidth;
  Bandwidth write_bandwidth;
};

struct HostSpec {
  int cores = 0;
  Bytes memory;
  Bandwidth memory_bandwidth;
  Bandwidth pcie_bandwidth;  // Per GPU and direction.
  std::optional<double> pause_spread;
};

struct NodeSpec {
  static constexpr std::string_view preset_family = "node";
  GpuSpec gpu;
  int gpus = 8;
  NicsSpec nics;
  Bandwidth frontend_bandwidth;
  NvmeSpec nvme;
  HostSpec host;
};

void describe(GpuLinkSpec& link, Fields& field);
void describe(GpuSpec& gpu, Fields& field);
void describe(NicsSpec& nics, Fields& field);
void describe(NvmeSpec& nvme, Fields& field);
void describe(HostSpec& host, Fields& field);
void describe(NodeSpec& node, Fields& field);

}  // namespace clustersim
