#pragma once

#include "models/network/cluster_spec.hpp"
#include "models/network/network_constants.hpp"

namespace clustersim {

/// How GPUs of different nodes talk, with every default filled in.
struct Transport {
  FabricKind kind = FabricKind::roce;
  Routing routing = Routing::adaptive;
  int queue_pairs = 1;       // Of a connection, over all its channels.
  double payload_share = 1;  // Of the bits on the wire.
  bool sharp = false;
  Bytes payload;  // Of a packet.
};

/// Nodes without NICs of their own talk TCP over the front end.
Transport transport_of(const ClusterSpec& cluster);

/// Whether no link inside a site is faulty, hashed onto or oversubscribed.
bool is_even_in_sites(const ClusterSpec& cluster);
/// Whether a group's place cannot matter to its pace.
bool is_even(const ClusterSpec& cluster);

/// From GPU to GPU, software included, on a path through `tiers` levels of switches.
Seconds hop_latency(FabricKind kind, int tiers, const NetworkConstants& constants);

/// Whether the NVLink switches can reduce: Hopper and later, and never a mesh or a bridge.
bool has_nvls_hardware(const ClusterSpec& cluster);

}  // namespace clustersim
