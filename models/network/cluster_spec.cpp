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
  field(fault.at, {"at", "Its node, from 0; or an uplink's leaf, a core link's pod, or a site."});
  field(fault.index, {"index", "Which of the GPUs, NICs or uplinks there, from 0."});
  field(fault.capacity, {.key = "capacity",
                         .help = "The share of its bandwidth that is left; 0 for a dead link.",
                         .required = true,
                         .max = 1});
}

void describe(SitesSpec& sites, Fields& field) {
  field(sites.count,
        {.key = "count", .help = "The nodes fill them evenly, in rank order.", .min = 1, .max = 1024});
  field(sites.bandwidth,
        {.key = "bandwidth", .help = "Out of each site, in each direction.", .required = true, .min = 1e3});
  field(sites.distance, {.key = "distance", .help = "The length of the fibre between any two.", .max = 1e8});
  field(sites.round_trip,
        {.key = "round_trip", .help = "As measured between any two, in place of `distance`.", .max = 10});
  field(sites.link_month,
        {.key = "link_month", .help = "Dollars per month for each site's link.", .max = 1e12});
}

void describe(SwitchSpec& switches, Fields& field) {
  field(switches.buffer,
        {.key = "buffer", .help = "The packet memory that its ports share.", .required = true, .min = 1});
  field(switches.headroom, {.key = "headroom",
                            .help = "What one port keeps for the bytes that arrive after it sends a pause.",
                            .required = true});
  field(switches.cell_waste,
        {.key = "cell_waste",
         .help = "Buffer taken per byte received: 1 for large packets, 3 for the smallest in 192-byte cells.",
         .min = 1,
         .max = 10});
}

void describe(EcnSpec& ecn, Fields& field) {
  field(ecn.min, {"min", "The queue at which marking starts: DCQCN's Kmin."});
  field(ecn.max, {"max", "The queue from which every packet is marked: Kmax."});
}

void describe(FabricSpec& fabric, Fields& field) {
  field(fabric.kind, {"kind", "The transport; `ethernet` is TCP."});
  field(fabric.topology, {"topology", "A leaf takes one NIC of each of its nodes, or (`fat-tree`) all."});
  field(fabric.switch_ports,
        {.key = "switch_ports", .help = "Of one switch, at the NICs' speed.", .min = 4, .max = 4096});
  field(fabric.nodes_per_leaf, {.key = "nodes_per_leaf",
                                .help = "As many as fill half a switch's ports if left out.",
                                .min = 1,
                                .max = most_gpus});
  field(fabric.oversubscription,
        {.key = "oversubscription",
         .help = "A leaf's bandwidth to its nodes over that to the spines: 2 for 2:1.",
         .min = 1,
         .max = 1000});
  field(fabric.nodes_per_pod,
        {.key = "nodes_per_pod",
         .help = "Nodes under one set of spines; more need a third tier. From `switch_ports` if left out.",
         .min = 1,
         .max = most_gpus});
  field(fabric.core_oversubscription, {.key = "core_oversubscription",
                                       .help = "A pod's bandwidth to its leaves over that to the core.",
                                       .min = 1,
                                       .max = 1000});
  field(fabric.routing, {"routing", "`ecmp` for TCP if left out, and otherwise `adaptive`."});
  field(fabric.queue_pairs,
        {.key = "queue_pairs",
         .help = "Of a channel, each hashed by ECMP and with its own window; 1, for TCP 16 and for EFA 64.",
         .min = 1,
         .max = 128});
  field(fabric.sharp, {"sharp", "InfiniBand switches reduce and multicast for collectives."});
  field(fabric.mtu,
        {.key = "mtu", .help = "A packet's payload; the transport's usual if left out.", .min = 256});
  field(fabric.total_nodes, {.key = "total_nodes",
                             .help = "Of the whole fabric, where the job's nodes are a part of a larger one.",
                             .min = 1,
                             .max = most_gpus});
  field(fabric.placement,
        {"placement", "Nodes fill leaf after leaf, or whole NVLink domains lie at random places."});
  field(fabric.node_list, {"node_list", "The place in the fabric of each node, from 0, in rank order."});
  field(fabric.faults, {"faults", "Links that are degraded or dead throughout."});
  field(fabric.sites, {"sites", "Halls or data centres, each with a fabric of its own; one if left out."});
  field(fabric.switches, {"switch", "The buffers of every switch."});
  field(fabric.congestion_control,
        {"congestion_control",
         "For RoCE: `pfc` alone, or `dcqcn` over it. Left out, links are shared fairly and nothing pauses."});
  field(fabric.ecn, {"ecn", "The marking thresholds of `dcqcn`."});
  field(fabric.channels, {.key = "channels",
                          .help = "NCCL's channels between two NICs. If left out, ECMP hashes one, and "
                                  "windows are of NCCL's usual number.",
                          .min = 1,
                          .max = 64});
  field(fabric.window,
        {.key = "window",
         .help = "What one channel keeps in flight; if left out NCCL's 4 MiB, and 1 MiB for sends.",
         .min = 1024});
}

void describe(NvlinkSpec& nvlink, Fields& field) {
  field(nvlink.domain,
        {.key = "domain",
         .help = "GPUs that train in one domain; if left out one node, or with `racks` a whole rack.",
         .min = 1,
         .max = 4096});
  field(nvlink.nvls, {"nvls", "The NVLink switches reduce; if left out, wherever the hardware can."});
  field(nvlink.spares_per_domain,
        {.key = "spares_per_domain", .help = "Spare nodes inside each domain.", .max = 4096});
}

void describe(NumaSpec& numa, Fields& field) {
  field(numa.sockets, {.key = "sockets", .help = "They share a node's GPUs evenly.", .min = 1, .max = 64});
  field(numa.bandwidth,
        {.key = "bandwidth", .help = "For PCIe traffic between sockets, in each direction.", .min = 1e6});
}

void describe(ClusterSpec& cluster, Fields& field) {
  field(cluster.nodes, {.key = "nodes",
                        .help = "Nodes that train.",
                        .required = true,
                        .min = 1,
                        .max = most_gpus,
                        .unless = "racks"});
  field(
      cluster.racks,
      {.key = "racks",
       .help = "Whole NVLink racks, in place of `nodes`. The trays outside `nvlink.domain` are their spares.",
       .min = 1,
       .max = most_gpus});
  field(cluster.spares, {.key = "spares", .help = "Extra nodes, paid for.", .max = most_gpus});
  field(cluster.node, {.key = "node", .help = "One server.", .required = true});
  field(cluster.nvlink, {"nvlink", "The scale-up network."});
  field(cluster.numa, {"numa", "The path between a node's CPU sockets."});
  field(cluster.fabric, {"fabric", "The scale-out network; non-blocking and rail-optimized if left out."});
}

}  // namespace clustersim
