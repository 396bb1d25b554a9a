#include "models/network/transport.hpp"

#include "models/catalog/traits.hpp"

namespace clustersim {
namespace {

struct Protocol {
  Bytes payload;
  Bytes headers;
  int flows;  // For each connection.
  double NetworkConstants::* hop_us;
};

// Ethernet's preamble, header, checksum and gap take 38 bytes a frame.
constexpr std::array<Protocol, 4> wire_protocols{{
    {{4096}, {38 + 20 + 8 + 12 + 4}, 1, &NetworkConstants::roce_hop_us},      // IP, UDP, BTH, ICRC.
    {{4096}, {8 + 12 + 4 + 2 + 4}, 1, &NetworkConstants::infiniband_hop_us},  // LRH, BTH, CRCs, framing.
    {{8192}, {38 + 20 + 8 + 64}, 64, &NetworkConstants::efa_hop_us},          // SRD's own header is a guess.
    {{8192}, {38 + 20 + 32}, 16, &NetworkConstants::tcp_hop_us},              // IP, TCP with timestamps.
}};

const Protocol& protocol_of(FabricKind kind) { return wire_protocols[static_cast<std::size_t>(kind)]; }

}  // namespace

Transport transport_of(const ClusterSpec& cluster) {
  static const FabricSpec left_out;
  const FabricSpec& fabric = cluster.fabric ? *cluster.fabric : left_out;
  const FabricKind kind = cluster.node.nics.count > 0 ? fabric.kind : FabricKind::ethernet;
  const Protocol& protocol = protocol_of(kind);
  const Bytes payload = fabric.mtu.value_or(protocol.payload);
  const bool hashes = kind == FabricKind::ethernet && cluster.fabric;
  return {.kind = kind,
          .routing = fabric.routing.value_or(hashes ? Routing::ecmp : Routing::adaptive),
          .queue_pairs = fabric.queue_pairs.value_or(protocol.flows) * fabric.channels.value_or(1),
          .payload_share = payload / (payload + protocol.headers),
          .sharp = fabric.sharp,
          .payload = payload};
}

bool is_even(const ClusterSpec& cluster) { return cluster.sites() == 1 && is_even_in_sites(cluster); }

bool is_even_in_sites(const ClusterSpec& cluster) {
  if (!cluster.fabric) return true;
  const FabricSpec& fabric = *cluster.fabric;
  return fabric.faults.empty() && fabric.oversubscription == 1 && fabric.core_oversubscription == 1 &&
         transport_of(cluster).routing == Routing::adaptive;
}

Seconds hop_latency(FabricKind kind, int tiers, const NetworkConstants& constants) {
  // Each further tier adds two switches and their fibre, taken as a tenth of the hop.
  return microseconds(constants.*protocol_of(kind).hop_us) * (1 + 0.1 * (tiers - 1));
}

bool has_nvls_hardware(const ClusterSpec& cluster) {
  const GpuSpec& gpu = cluster.node.gpu;
  return traits_of(gpu.architecture).nvls_speed > 0 && gpu.nvlink.switched && gpu.nvlink.bandwidth.si > 0 &&
         cluster.gpus_per_domain() >= cluster.node.gpus;
}

}  // namespace clustersim
