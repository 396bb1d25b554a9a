#pragma once

#include "models/network/cluster_spec.hpp"

namespace clustersim {

// Distance, and the bytes that it and congestion keep in flight or in a switch's buffer.

/// Of the fibre between two sites; zero for one site.
Seconds site_round_trip(const ClusterSpec& cluster);
Meters site_distance(const ClusterSpec& cluster);

/// The longest cable that must be lossless: between the sites, or else across a hall.
Meters longest_cable(const ClusterSpec& cluster);

/// Of one queue pair of a ConnectX-7 (Juniper, "Training over 50km 800GE links with PTX routers").
inline constexpr double packets_in_flight = 512;

enum class CallKind { collective, send };

/// The most that one NIC keeps in flight to another: for each channel, the smaller of NCCL's buffer and what
/// its queue pairs allow.
Bytes connection_window(const ClusterSpec& cluster, CallKind kind);

/// What a port must keep free so that no packet is lost after it sends a pause down a cable of this length.
Bytes headroom_needed(const SwitchSpec& switches, Bandwidth port, Meters cable);
/// The longest cable that the switch's headroom covers.
Meters lossless_distance(const SwitchSpec& switches, Bandwidth port);

/// How long one port's queue may grow before it pauses its senders, while `ports` of its switch are
/// congested.
Bytes port_buffer(const SwitchSpec& switches, double ports);

/// The queue that DCQCN holds at a congested port, and the share of the port's rate that it then reaches.
Bytes dcqcn_queue(const EcnSpec& ecn);
double dcqcn_efficiency(const EcnSpec& ecn, Bytes bandwidth_delay);

}  // namespace clustersim
