#include "models/compute/node_spec.hpp"

#include "models/fields/fields.hpp"

namespace clustersim {

void describe(GpuLinkSpec& link, Fields& field) {
  field(link.bandwidth,
        {.key = "bandwidth",
         .help = "Per GPU and direction, so half the usual headline figure. Zero for PCIe only.",
         .required = true});
  field(link.switched, {"switched", "False for a mesh of direct links, as on MI300X."});
}

void describe(GpuSpec& gpu, Fields& field) {
  field(gpu.architecture, {"architecture", "Selects the fitted kernel efficiencies."});
  field(
      gpu.superchip,
      {"superchip", "A Blackwell GPU is the liquid-cooled kind of NVL72 racks, which holds higher clocks."});
  field(gpu.bf16_flops,
        {.key = "bf16_flops", .help = "Dense peak, without sparsity.", .required = true, .min = 1e9});
  field(gpu.fp8_flops,
        {.key = "fp8_flops", .help = "Dense peak; left out where there is no FP8.", .min = 1e9});
  field(gpu.fp4_flops,
        {.key = "fp4_flops", .help = "Dense peak; twice `fp8_flops` if left out.", .min = 1e9});
  field(gpu.softmax_speed, {.key = "softmax_speed",
                            .help = "Of its units for exponentials, over its generation's.",
                            .min = 0.1,
                            .max = 100});
  field(gpu.speed_spread,
        {.key = "speed_spread",
         .help =
             "Standard deviation of the GPUs' lasting speeds, over the mean; the calibration's if left out.",
         .max = 0.1});
  field(gpu.memory, {.key = "memory", .help = "As the driver reports it.", .required = true, .min = 1});
  field(gpu.memory_bandwidth, {.key = "memory_bandwidth", .help = "Peak.", .required = true, .min = 1e6});
  field(gpu.multiprocessors,
        {.key = "multiprocessors", .help = "SMs or compute units.", .min = 1, .max = 1e5});
  field(gpu.nvlink, {.key = "nvlink", .help = "The link between GPUs.", .required = true});
  field(gpu.rack_gpus,
        {.key = "rack_gpus", .help = "Of one NVLink rack, spares included.", .min = 1, .max = 4096});
  field(gpu.power, {.key = "power", .help = "Rated power, which a cap is measured against.", .min = 1});
  field(gpu.reference_power,
        {.key = "reference_power",
         .help = "At which it would sustain its generation's share of the peak; `power` if left out.",
         .min = 1});
  field(gpu.power_cap, {.key = "power_cap", .help = "A lower limit, which slows the clock.", .min = 1});
}

void describe(NicsSpec& nics, Fields& field) {
  field(nics.count, {.key = "count", .help = "With none, collectives ride the front end.", .max = 256});
  field(nics.bandwidth, {.key = "bandwidth", .help = "Of one NIC, in each direction.", .min = 1});
}

void describe(NvmeSpec& nvme, Fields& field) {
  field(nvme.capacity, {"capacity", "Of all the node's drives."});
  field(nvme.read_bandwidth, {.key = "read_bandwidth", .help = "Of all the node's drives.", .min = 1});
  field(nvme.write_bandwidth, {.key = "write_bandwidth", .help = "Of all the node's drives.", .min = 1});
}

void describe(HostSpec& host, Fields& field) {
  field(host.cores, {.key = "cores", .help = "Physical CPU cores.", .min = 1});
  field(host.memory, {.key = "memory", .help = "DRAM.", .min = 1});
  field(host.memory_bandwidth, {.key = "memory_bandwidth", .help = "Of all sockets.", .min = 1});
  field(host.pcie_bandwidth, {.key = "pcie_bandwidth", .help = "Nominal, per GPU and direction.", .min = 1});
  field(host.pause_spread,
        {.key = "pause_spread",
         .help = "Standard deviation of the share of time that it pauses; if left out, 0 with the stack's "
                 "`manual_gc`, and otherwise the calibration's `replica_spread`.",
         .max = 0.1});
}

void describe(NodeSpec& node, Fields& field) {
  field(node.gpu,
        {.key = "gpu",
         .help = "Given without a node preset, it brings its reference server for the other fields.",
         .required = true});
  field(node.gpus, {.key = "gpus", .help = "GPUs in one node.", .min = 1, .max = 1024});
  field(node.nics, {"nics", "The NICs of the training fabric."});
  field(node.frontend_bandwidth,
        {.key = "frontend_bandwidth", .help = "The node's ordinary Ethernet, in each direction.", .min = 1});
  field(node.nvme, {"nvme", "Local drives."});
  field(node.host, {"host", "The CPUs and their buses."});
}

}  // namespace clustersim
