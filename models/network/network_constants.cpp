#include "models/network/network_constants.hpp"

#include "models/fields/fields.hpp"

namespace clustersim {

void describe(NetworkConstants& constants, Fields& field) {
  const auto share = [&](double& value, std::string_view key, std::string_view help) {
    field(value, {.key = key, .help = help, .min = 0.1, .max = 1});
  };
  const auto delay = [&](double& value, std::string_view key, std::string_view help) {
    field(value, {.key = key, .help = help, .min = 0, .max = 1000});
  };
  share(constants.nvlink_efficiency, "nvlink_efficiency",
        "Fraction of NVLink's nominal bandwidth that is reached, up to Hopper.");
  share(constants.blackwell_nvlink_efficiency, "blackwell_nvlink_efficiency",
        "Fraction of NVLink's nominal bandwidth that is reached on Blackwell.");
  share(constants.mesh_efficiency, "mesh_efficiency",
        "Fraction of the nominal bandwidth that is reached on a mesh of direct links.");
  share(constants.nvls_efficiency, "nvls_efficiency",
        "Link rate under NVLS (in-switch reduction), relative to a ring's.");
  share(constants.nic_efficiency, "nic_efficiency",
        "Fraction of a NIC's rate that is reached, after packet headers.");
  share(constants.tree_efficiency, "tree_efficiency",
        "Fraction of the link rate that a tree reaches between nodes.");
  share(constants.send_efficiency, "send_efficiency",
        "Fraction of the link rate that sends and all-to-all reach.");
  delay(constants.launch_us, "launch_us",
        "Time to start and end a collective's kernel on Hopper, in microseconds.");
  delay(constants.nvlink_hop_us, "nvlink_hop_us",
        "GPU-to-GPU latency over NVLink on Hopper, in microseconds.");
  delay(constants.infiniband_hop_us, "infiniband_hop_us",
        "GPU-to-GPU latency through one InfiniBand leaf, in microseconds.");
  delay(constants.roce_hop_us, "roce_hop_us", "GPU-to-GPU latency over RoCE, in microseconds.");
  delay(constants.efa_hop_us, "efa_hop_us", "GPU-to-GPU latency over EFA, in microseconds.");
  delay(constants.tcp_hop_us, "tcp_hop_us", "GPU-to-GPU latency over TCP, in microseconds.");
  const auto ratio = [&](double& value, std::string_view key, std::string_view help) {
    field(value, {.key = key, .help = help, .min = 0, .max = 10});
  };
  ratio(constants.all_to_all_hops, "all_to_all_hops",
        "Latency that each remote node adds to an all-to-all, in fabric hops.");
  ratio(constants.ring_pipelining, "ring_pipelining",
        "Overhead of pipelining a ring's chunks, relative to one node's latency.");
  ratio(constants.tree_pipelining, "tree_pipelining",
        "Overhead of pipelining a tree's chunks, relative to the tree's latency.");
}

}  // namespace clustersim
