#include "models/compute/node_spec.hpp"

#include "models/fields/fields.hpp"

namespace clustersim {

void describe(GpuLinkSpec& link, Fields& field) {
  field(link.bandwidth,
        {.key = "bandwidth",
         .help = "Per GPU in each direction, so half the usual headline figure. Zero means PCIe only.",
         .required = true});
  field(link.switched,
        {"switched",
         "Whether the GPUs are joined by a switch. False for a mesh of direct links, as on MI300X."});
}

void describe(GpuSpec& gpu, Fields& field) {
  field(gpu.architecture, {"architecture", "Selects the fitted kernel efficiencies."});
  field(gpu.superchip,
        {"superchip",
         "Marks a Blackwell GPU as the liquid-cooled kind in NVL72 racks, which holds higher clocks."});
  field(
      gpu.bf16_flops,
      {.key = "bf16_flops", .help = "Peak dense BF16 rate, without sparsity.", .required = true, .min = 1e9});
  field(gpu.fp8_flops,
        {.key = "fp8_flops", .help = "Peak dense FP8 rate; leave it out for a GPU without FP8.", .min = 1e9});
  field(gpu.fp4_flops,
        {.key = "fp4_flops", .help = "Peak dense FP4 rate; twice `fp8_flops` if left out.", .min = 1e9});
  field(gpu.softmax_speed,
        {.key = "softmax_speed",
         .help = "Speed of its exponential (softmax) units, relative to others of its generation.",
         .min = 0.1,
         .max = 100});
  field(gpu.speed_spread, {.key = "speed_spread",
                           .help = "Standard deviation of the GPUs' sustained speeds, as a fraction of the "
                                   "mean; from the calibration if left out.",
                           .max = 0.1});
  field(gpu.memory,
        {.key = "memory", .help = "GPU memory, as the driver reports it.", .required = true, .min = 1});
  field(gpu.memory_bandwidth,
        {.key = "memory_bandwidth", .help = "Peak HBM bandwidth.", .required = true, .min = 1e6});
  field(gpu.multiprocessors,
        {.key = "multiprocessors", .help = "Number of SMs or compute units.", .min = 1, .max = 1e5});
  field(gpu.nvlink, {.key = "nvlink", .help = "The GPU-to-GPU link.", .required = true});
  field(gpu.rack_gpus,
        {.key = "rack_gpus", .help = "GPUs in one NVLink rack, spares included.", .min = 1, .max = 4096});
  field(gpu.power,
        {.key = "power", .help = "Rated power (TDP), which a power cap is measured against.", .min = 1});
  field(gpu.reference_power,
        {.key = "reference_power",
         .help = "The power at which it would reach its generation's fitted efficiency; `power` if left out.",
         .min = 1});
  field(
      gpu.power_cap,
      {.key = "power_cap", .help = "A power limit below the rated power, which lowers the clock.", .min = 1});
}

void describe(NicsSpec& nics, Fields& field) {
  field(
      nics.count,
      {.key = "count", .help = "NICs per node. With 0, collectives use the front-end network.", .max = 256});
  field(nics.bandwidth, {.key = "bandwidth", .help = "Line rate of one NIC, in each direction.", .min = 1});
}

void describe(NvmeSpec& nvme, Fields& field) {
  field(nvme.capacity, {"capacity", "Total capacity of the node's drives."});
  field(nvme.read_bandwidth,
        {.key = "read_bandwidth", .help = "Total read bandwidth of the node's drives.", .min = 1});
  field(nvme.write_bandwidth,
        {.key = "write_bandwidth", .help = "Total write bandwidth of the node's drives.", .min = 1});
}

void describe(HostSpec& host, Fields& field) {
  field(host.cores, {.key = "cores", .help = "Physical CPU cores.", .min = 1});
  field(host.memory, {.key = "memory", .help = "Host memory (DRAM).", .min = 1});
  field(host.memory_bandwidth,
        {.key = "memory_bandwidth", .help = "Host memory bandwidth, summed over all sockets.", .min = 1});
  field(host.pcie_bandwidth,
        {.key = "pcie_bandwidth", .help = "Nominal PCIe bandwidth per GPU, in each direction.", .min = 1});
  field(host.pause_spread,
        {.key = "pause_spread",
         .help = "Standard deviation of the fraction of time that the host pauses; if left out, 0 with the "
                 "stack's `manual_gc`, and otherwise the calibration's `replica_spread`.",
         .max = 0.1});
}

void describe(NodeSpec& node, Fields& field) {
  field(node.gpu, {.key = "gpu",
                   .help = "The GPU. Without a node preset, its reference server supplies the other fields.",
                   .required = true});
  field(node.gpus, {.key = "gpus", .help = "GPUs per node.", .min = 1, .max = 1024});
  field(node.nics, {"nics", "The NICs of the training fabric."});
  field(node.frontend_bandwidth, {.key = "frontend_bandwidth",
                                  .help = "Bandwidth of the node's front-end Ethernet, in each direction.",
                                  .min = 1});
  field(node.nvme, {"nvme", "Local NVMe drives."});
  field(node.host, {"host", "The node's CPUs, memory and PCIe."});
}

}  // namespace clustersim
