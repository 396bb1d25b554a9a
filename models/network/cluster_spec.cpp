#include "models/network/cluster_spec.hpp"

#include <algorithm>

#include "models/fields/fields.hpp"

namespace clustersim {

void fill_racks(ClusterSpec& cluster) {
  const std::optional<int> rack = cluster.node.gpu.rack_gpus;
  if (!cluster.racks || !rack) return;
  cluster.nvlink.domain = cluster.nvlink.domain.value_or(*rack);
  // Past the limit on GPUs it need only stay past it.
  cluster.nodes = static_cast<int>(std::min(1e9, 1.0 * *cluster.racks * cluster.nodes_per_domain()));
  cluster.nvlink.spares_per_domain = std::max(0, *rack / cluster.node.gpus - cluster.nodes_per_domain());
}

std::vector<int> usual_rack_domains(const NodeSpec& node) {
  constexpr int most_spares = 2;
  const int trays = node.gpu.rack_gpus.value_or(0) / node.gpus;
  std::vector<int> domains;
  for (int spares = 0; spares <= most_spares && 2 * spares < trays; ++spares)
    domains.push_back((trays - spares) * node.gpus);
  return domains;
}

void describe(LinkFault& fault, Fields& field) {
  field(fault.link, {.key = "link", .help = "The kind of link.", .required = true});
  field(fault.at,
        {"at", "The link's node, from 0; or the leaf of an uplink, the pod of a core link, or the site."});
  field(fault.index, {"index", "Which GPU, NIC or uplink at that place, from 0."});
  field(fault.capacity, {.key = "capacity",
                         .help = "The fraction of its bandwidth that remains; 0 for a dead link.",
                         .required = true,
                         .max = 1});
}

void describe(SitesSpec& sites, Fields& field) {
  field(sites.count, {.key = "count",
                      .help = "Number of sites. The nodes are split evenly among them, in rank order.",
                      .min = 1,
                      .max = 1024});
  field(sites.bandwidth, {.key = "bandwidth",
                          .help = "Bandwidth of each site's link to the others, in each direction.",
                          .required = true,
                          .min = 1e3});
  field(sites.distance, {.key = "distance", .help = "Fibre length between any two sites.", .max = 1e8});
  field(sites.round_trip, {.key = "round_trip",
                           .help = "Measured round-trip time between any two sites, in place of `distance`.",
                           .max = 10});
  field(sites.link_month,
        {.key = "link_month", .help = "Dollars per month for each site's link.", .max = 1e12});
}

void describe(SwitchSpec& switches, Fields& field) {
  field(switches.buffer, {.key = "buffer",
                          .help = "Packet buffer shared by all the switch's ports.",
                          .required = true,
                          .min = 1});
  field(switches.headroom,
        {.key = "headroom",
         .help = "PFC headroom per port: buffer reserved for bytes that arrive after it sends a pause.",
         .required = true});
  field(switches.cell_waste, {.key = "cell_waste",
                              .help = "Buffer used per byte received: 1 for large packets, 3 for the "
                                      "smallest packets in 192-byte cells.",
                              .min = 1,
                              .max = 10});
}

void describe(EcnSpec& ecn, Fields& field) {
  field(ecn.min, {"min", "Queue length at which ECN marking starts (DCQCN's Kmin)."});
  field(ecn.max, {"max", "Queue length above which every packet is marked (Kmax)."});
}

void describe(FabricSpec& fabric, Fields& field) {
  field(fabric.kind, {"kind", "The transport; `ethernet` is TCP."});
  field(fabric.topology,
        {"topology",
         "Whether a leaf switch connects one NIC of each of its nodes, or all their NICs (`fat-tree`)."});
  field(fabric.switch_ports,
        {.key = "switch_ports", .help = "Ports per switch, at the NICs' speed.", .min = 4, .max = 4096});
  field(fabric.nodes_per_leaf, {.key = "nodes_per_leaf",
                                .help = "Nodes per leaf switch; if left out, as many as fill half its ports.",
                                .min = 1,
                                .max = most_gpus});
  field(fabric.oversubscription,
        {.key = "oversubscription",
         .help = "A leaf's downlink bandwidth divided by its uplink bandwidth: 2 for 2:1.",
         .min = 1,
         .max = 1000});
  field(
      fabric.nodes_per_pod,
      {.key = "nodes_per_pod",
       .help =
           "Nodes under one set of spines; more need a third tier. Derived from `switch_ports` if left out.",
       .min = 1,
       .max = most_gpus});
  field(fabric.core_oversubscription,
        {.key = "core_oversubscription",
         .help = "A pod's bandwidth to its leaves divided by its bandwidth to the core.",
         .min = 1,
         .max = 1000});
  field(
      fabric.routing,
      {"routing", "How flows are spread over paths; if left out, `ecmp` for TCP and otherwise `adaptive`."});
  field(fabric.queue_pairs, {.key = "queue_pairs",
                             .help = "Queue pairs per channel, each hashed by ECMP and with its own window; "
                                     "if left out 1, but 16 for TCP and 64 for EFA.",
                             .min = 1,
                             .max = 128});
  field(fabric.sharp, {"sharp", "InfiniBand switches reduce and multicast for collectives (SHARP)."});
  field(fabric.mtu,
        {.key = "mtu", .help = "Payload per packet; the transport's usual size if left out.", .min = 256});
  field(fabric.total_nodes,
        {.key = "total_nodes",
         .help = "Nodes in the whole fabric, when the job's nodes are part of a larger one.",
         .min = 1,
         .max = most_gpus});
  field(fabric.placement,
        {"placement",
         "Whether nodes are packed leaf by leaf, or whole NVLink domains are scattered at random."});
  field(fabric.node_list, {"node_list", "Each node's position in the fabric, from 0, in rank order."});
  field(fabric.faults, {"faults", "Links that are degraded or dead for the whole run."});
  field(fabric.sites, {"sites", "Halls or data centres, each with its own fabric; one site if left out."});
  field(fabric.switches, {"switch", "The buffers of every switch."});
  field(fabric.congestion_control, {"congestion_control",
                                    "For RoCE: `pfc` alone, or `dcqcn` on top of PFC. If left out, links are "
                                    "shared fairly and nothing pauses."});
  field(fabric.ecn, {"ecn", "The ECN marking thresholds for `dcqcn`."});
  field(fabric.channels, {.key = "channels",
                          .help = "NCCL channels between two NICs. If left out, ECMP hashes a single "
                                  "channel, and windows use NCCL's usual number.",
                          .min = 1,
                          .max = 64});
  field(
      fabric.window,
      {.key = "window",
       .help = "Bytes in flight per channel; if left out, NCCL's 4 MiB for collectives and 1 MiB for sends.",
       .min = 1024});
}

void describe(NvlinkSpec& nvlink, Fields& field) {
  field(nvlink.domain,
        {.key = "domain",
         .help = "Training GPUs per NVLink domain; if left out one node, or with `racks` a whole rack.",
         .min = 1,
         .max = 4096});
  field(
      nvlink.nvls,
      {"nvls", "Use NVLink SHARP (in-switch reduction); if left out, on wherever the hardware supports it."});
  field(nvlink.spares_per_domain,
        {.key = "spares_per_domain", .help = "Spare nodes inside each NVLink domain.", .max = 4096});
}

void describe(NumaSpec& numa, Fields& field) {
  field(numa.sockets, {.key = "sockets",
                       .help = "CPU sockets per node. The GPUs are split evenly among them.",
                       .min = 1,
                       .max = 64});
  field(numa.bandwidth, {.key = "bandwidth",
                         .help = "Bandwidth for PCIe traffic between sockets, in each direction.",
                         .min = 1e6});
}

void describe(ClusterSpec& cluster, Fields& field) {
  field(cluster.nodes, {.key = "nodes",
                        .help = "Number of training nodes, without spares.",
                        .required = true,
                        .min = 1,
                        .max = most_gpus,
                        .unless = "racks"});
  field(
      cluster.racks,
      {.key = "racks",
       .help = "Number of whole NVLink racks, in place of `nodes`. Trays outside `nvlink.domain` are spares.",
       .min = 1,
       .max = most_gpus});
  field(
      cluster.spares,
      {.key = "spares", .help = "Spare nodes that replace failed ones. They are billed.", .max = most_gpus});
  field(cluster.node, {.key = "node", .help = "One server.", .required = true});
  field(cluster.nvlink, {"nvlink", "The scale-up network."});
  field(cluster.numa, {"numa", "The path between a node's CPU sockets."});
  field(cluster.fabric, {"fabric", "The scale-out network; non-blocking and rail-optimized if left out."});
}

}  // namespace clustersim
