#include "models/network/buffers.hpp"

#include <algorithm>
#include <cmath>

#include "models/catalog/traits.hpp"
#include "models/network/fabric_layout.hpp"
#include "models/network/transport.hpp"

namespace clustersim {
namespace {

constexpr double fibre_meters_per_s = 1.98e8;

// The terms of the headroom are those of SONiC's calculator (sonic-swss,
// cfgmgr/buffer_headroom_mellanox.lua).
constexpr Bytes lossless_mtu{1024};

Seconds fibre_round_trip(Meters length) { return {2 * length.si / fibre_meters_per_s}; }
Meters fibre_length(Seconds round_trip) { return {round_trip.si * fibre_meters_per_s / 2}; }

/// What arrives after a pause is sent, on a cable of no length.
Bytes pause_response(Bandwidth port) {
  constexpr Bytes port_mtu{9100};
  constexpr Bytes phy_delay{819};
  constexpr Bytes on_chip{6000};
  constexpr Bytes quantum{64};
  const double quanta = port > gigabits_per_second(200) ? 905 : port > gigabits_per_second(100) ? 453 : 394;
  return port_mtu + phy_delay + on_chip + quantum * quanta;
}

}  // namespace

Seconds site_round_trip(const ClusterSpec& cluster) {
  if (cluster.sites() == 1) return {};
  const SitesSpec& sites = *cluster.fabric->sites;
  return sites.round_trip.value_or(fibre_round_trip(sites.distance.value_or(Meters{})));
}

Meters site_distance(const ClusterSpec& cluster) { return fibre_length(site_round_trip(cluster)); }

Meters longest_cable(const ClusterSpec& cluster) {
  constexpr Meters across_a_hall{100};
  return std::max(site_distance(cluster), across_a_hall);
}

// NCCL 2.30's defaults are in src/init.cc and src/graph/paths.cc.
Bytes connection_window(const ClusterSpec& cluster, CallKind kind) {
  constexpr Bandwidth rate_per_send_channel = gigabytes_per_second(14);
  constexpr double collective_channels = 2;
  const FabricSpec fabric = cluster.fabric.value_or(FabricSpec{});
  const Transport transport = transport_of(cluster);
  const GpuSpec& gpu = cluster.node.gpu;
  const bool sends = kind == CallKind::send;
  const double send_channels = std::exp2(
      std::ceil(std::log2(std::max(1.0, layout_of(cluster).nic_bandwidth / rate_per_send_channel))));
  const double channels = fabric.channels ? *fabric.channels : sends ? send_channels : collective_channels;
  const bool grace_blackwell = gpu.superchip && traits_of(gpu.architecture).blackwell_nvlink;
  const Bytes buffer = fabric.window.value_or(mebibytes(!sends ? 4 : grace_blackwell ? 2 : 1));
  const double pairs = 1.0 * transport.queue_pairs / fabric.channels.value_or(1);
  return std::min(buffer, transport.payload * packets_in_flight * pairs) * channels;
}

Bytes headroom_needed(const SwitchSpec& switches, Bandwidth port, Meters cable) {
  return lossless_mtu + (pause_response(port) + port * fibre_round_trip(cable)) * switches.cell_waste;
}

Meters lossless_distance(const SwitchSpec& switches, Bandwidth port) {
  const Bytes on_cable = (switches.headroom - lossless_mtu) / switches.cell_waste - pause_response(port);
  return fibre_length(std::max(Bytes{}, on_cable) / port);
}

// Dynamic thresholds let a queue grow as long as the free buffer (Choudhury and Hahne, "Dynamic Queue Length
// Thresholds for Shared-Memory Packet Switches", 1998, with alpha = 1).
Bytes port_buffer(const SwitchSpec& switches, double ports) { return switches.buffer / (1 + ports); }

// Where on the marking ramp the queue settles is not derived: its middle is assumed.
Bytes dcqcn_queue(const EcnSpec& ecn) { return (ecn.min + ecn.max) / 2; }

// DCQCN cuts its rate as DCTCP does, which fills a link with a queue of 17% of the bandwidth-delay product,
// and 94% of it with hardly any (Alizadeh, Javanmard and Prabhakar, "Analysis of DCTCP", SIGMETRICS 2011).
double dcqcn_efficiency(const EcnSpec& ecn, Bytes bandwidth_delay) {
  const Bytes enough = bandwidth_delay * 0.17;
  return dcqcn_queue(ecn) >= enough ? 1 : std::lerp(0.94, 1.0, dcqcn_queue(ecn) / enough);
}

}  // namespace clustersim
