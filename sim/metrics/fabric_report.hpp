#pragma once

#include <array>
#include <optional>
#include <string>

#include "models/network/fabric_layout.hpp"

namespace clustersim {

/// Utilisation is a share of the payload rate that a link can reach, in one direction.
struct LinkCounters {
  LinkKind kind = LinkKind::nvlink;
  Bytes carried;                // Summed over the links and both directions.
  double mean_utilization = 0;  // Over time and over all the links of the kind.
  double peak_utilization = 0;  // Of any one link at any moment.
  double paused_share = 0;      // Of the time, for the link that PFC paused most.
  Seconds paused;               // Summed over the links and both directions.
};

struct HottestLink {
  std::string name;
  double utilization = 0;  // Over time.
};

struct SitesReport {
  int count = 2;
  Bandwidth bandwidth;
  Seconds round_trip;
};

struct CongestionReport {
  CongestionControl control = CongestionControl::pfc;
  Bytes peak_queue;  // Of any one port.
  Meters lossless_distance;
};

/// What the fabric is, and what the links between the GPUs did.
struct FabricReport {
  FabricInventory inventory;
  Bandwidth bisection;
  std::array<LinkCounters, link_kinds> links;  // By kind.
  std::optional<HottestLink> hottest;
  std::optional<SitesReport> sites;
  std::optional<CongestionReport> congestion;  // None on an ideal fabric.
};

/// Without counters.
FabricReport described_fabric(const ClusterSpec& cluster, std::uint64_t seed);

}  // namespace clustersim
