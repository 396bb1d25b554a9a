#include "models/cost/power.hpp"

#include <algorithm>

#include "models/network/fabric_layout.hpp"
#include "models/reliability/fault_model.hpp"
#include "models/units/lists.hpp"

namespace clustersim {
namespace {

// 8 H100 of 700 W peak at 8.4 kW (arXiv:2412.08602); 8 A100 of 400 W leave 1.7 kW to their host (AcmeTrace).
constexpr double host_per_gpu_watt = 0.5;

Watts network_draw(const PowerSpec& spec, const ClusterSpec& cluster) {
  const FabricInventory fabric = inventory_of(cluster);
  return spec.network_switch * fabric.switches() + spec.optic * fabric.optics;
}

/// Drives in the GPU nodes are part of the host. A remote tier, or one without bounds, is someone else's.
Watts storage_draw(const PowerSpec& spec, const TierSpecs& tiers) {
  Watts draw;
  for (const auto& [name, tier] : tiers) {
    if (tier.is_cache()) {
      if (tier.dedicated()) draw += spec.cache_node * tier.workers.value_or(0);
    } else if (tier.capacity && !tier.on_nodes() && !tier.wan) {
      draw += spec.storage_per_tb * (*tier.capacity / terabytes(1));
    }
  }
  return draw;
}

}  // namespace

Watts SiteDraw::total() const { return summed(parts); }

SitePower::SitePower(const PowerSpec& spec, const ClusterSpec& cluster, const TierSpecs& tiers)
    : spec_(spec),
      gpus_per_node_(cluster.node.gpus),
      nodes_(cluster.nodes),
      spares_(all_spares(cluster)),
      rated_(cluster.node.gpu.power),
      own_limit_(cluster.node.gpu.own_power_limit()),
      limit_(cluster.node.gpu.power_limit()),
      host_(spec.host.value_or(rated_ * gpus_per_node_ * host_per_gpu_watt)),
      network_(network_draw(spec, cluster)),
      storage_(storage_draw(spec, tiers)) {}

Watts SitePower::gpu(double in_kernels, double in_collectives) const {
  const Watts idle = std::min(idle_gpu(), limit_);
  const Watts kernels = (limit_ - idle) * spec_.kernel_load;
  const Watts traffic = std::min((rated_ - idle) * spec_.traffic_load, limit_ - idle);
  return idle + kernels * in_kernels + traffic * in_collectives;
}

/// Fans and power supplies follow the GPUs.
Watts SitePower::node(Watts each_gpu) const {
  const double load = (each_gpu - idle_gpu()) / (rated_ - idle_gpu());
  return each_gpu * gpus_per_node_ + host_ * std::lerp(spec_.host_idle, 1, load);
}

SiteDraw SitePower::site(Watts each_gpu) const {
  const Watts gpus = (each_gpu * nodes_ + idle_gpu() * spares_) * gpus_per_node_;
  const Watts servers = node(each_gpu) * nodes_ + node(idle_gpu()) * spares_;
  return {{gpus, servers - gpus, network_, storage_, (servers + network_ + storage_) * (spec_.pue - 1)}};
}

std::optional<PowerLimit> SitePower::tightest_limit() const {
  std::optional<PowerLimit> tightest;
  const auto consider = [&](std::string_view field, std::optional<Watts> allowed, const auto& draw_at) {
    const Watts needed = draw_at(own_limit_);
    if (!allowed || needed <= *allowed * (1 + 1e-12)) return;
    const Watts at_zero = draw_at(Watts{});
    const Watts cap = own_limit_ * ((*allowed - at_zero) / (needed - at_zero));
    if (!tightest || cap < tightest->gpu_cap) tightest = PowerLimit{field, *allowed, needed, cap};
  };
  if (const std::optional<RackSpec>& rack = spec_.rack) {
    const auto of_rack = [&](Watts each_gpu) {
      return node(each_gpu) * std::min<double>(rack->nodes, nodes_);
    };
    consider("power.rack.power", rack->power, of_rack);
    consider("power.rack.cooling", rack->cooling, of_rack);
  }
  consider("power.facility.power", spec_.facility.power,
           [&](Watts each_gpu) { return site(each_gpu).total(); });
  consider("power.facility.cooling", spec_.facility.cooling,
           [&](Watts each_gpu) { return site(each_gpu).heat(); });
  return tightest;
}

}  // namespace clustersim
