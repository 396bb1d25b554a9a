#include "sim/metrics/fabric_report.hpp"

#include "models/network/buffers.hpp"

namespace clustersim {

FabricReport described_fabric(const ClusterSpec& cluster, std::uint64_t seed) {
  FabricReport report{inventory_of(cluster), bisection_bandwidth(cluster, seed)};
  for (std::size_t kind = 0; kind < link_kinds; ++kind) report.links[kind].kind = static_cast<LinkKind>(kind);
  if (!cluster.fabric) return report;
  const FabricSpec& fabric = *cluster.fabric;
  if (cluster.sites() > 1)
    report.sites = {cluster.sites(), fabric.sites->bandwidth, site_round_trip(cluster)};
  if (fabric.congestion_control) {
    report.congestion = {*fabric.congestion_control,
                         {},
                         lossless_distance(*fabric.switches, layout_of(cluster).nic_bandwidth)};
  }
  return report;
}

}  // namespace clustersim
