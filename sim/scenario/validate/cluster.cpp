#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "models/fields/codec.hpp"
#include "models/network/fabric_layout.hpp"
#include "models/network/topology.hpp"
#include "models/network/transport.hpp"
#include "models/units/lists.hpp"
#include "models/units/readable.hpp"
#include "sim/scenario/validate/validate.hpp"

namespace clustersim {
namespace {

constexpr double most_nics = 4.0 * most_gpus;

void validate_size(const ClusterSpec& cluster, Problems& problems) {
  const double gpus = static_cast<double>(cluster.nodes) * cluster.node.gpus;
  if (gpus > most_gpus) {
    add_problem(problems, cluster.racks ? "cluster.racks" : "cluster.nodes",
                "{} GPUs exceed the limit of {}; use fewer {}", with_commas(gpus), with_commas(most_gpus),
                cluster.racks ? "racks" : "nodes");
    return;
  }
  const double domain_spares = static_cast<double>(cluster.nvlink.spares_per_domain) * cluster.domains();
  if (domain_spares > most_gpus) {
    add_problem(problems, "cluster.nvlink.spares_per_domain",
                "{} spares in total exceed the limit of {}; use fewer", with_commas(domain_spares),
                with_commas(most_gpus));
    return;
  }
  double places = cluster.nodes + cluster.spares + domain_spares;
  if (cluster.fabric) {
    places = std::max<double>(places, cluster.fabric->total_nodes.value_or(0));
    for (const int place : cluster.fabric->node_list) places = std::max(places, place + 1.0);
  }
  const double nics = places * std::max(1, cluster.node.nics.count);
  if (nics > most_nics) {
    add_problem(problems, "cluster", "a fabric of {} NICs exceeds the limit of {}; use fewer nodes or NICs",
                with_commas(nics), with_commas(most_nics));
  }
}

void validate_node_links(const ClusterSpec& cluster, Problems& problems) {
  const NodeSpec& node = cluster.node;
  const int domain = cluster.gpus_per_domain();
  if (domain % node.gpus != 0 && node.gpus % domain != 0) {
    add_problem(problems, "cluster.nvlink.domain",
                "{} GPUs are neither a multiple nor a divisor of a node's {}; try {}", domain, node.gpus,
                cluster.nodes_per_domain() * node.gpus);
  } else if (domain > node.gpus && (node.gpu.nvlink.bandwidth.si == 0 || !node.gpu.nvlink.switched)) {
    add_problem(problems, "cluster.nvlink.domain",
                "a domain of several nodes needs switched NVLink, which this GPU lacks; leave it out");
  }
  if (cluster.nvlink.nvls.value_or(false) && !has_nvls_hardware(cluster)) {
    add_problem(problems, "cluster.nvlink.nvls",
                "NVLS needs the NVLink switches of Hopper or later, over whole nodes; leave it out");
  }
  if (node.gpu.nvlink.bandwidth.si > 0 && node.gpu.nvlink.bandwidth.si < 1) {
    add_problem(problems, "cluster.node.gpu.nvlink.bandwidth", "is under 1 B/s; give 0 for no NVLink");
  }
  if (cluster.nodes > 1 && node.nics.count > 0 && node.nics.bandwidth.si == 0) {
    add_problem(problems, "cluster.node.nics.bandwidth",
                R"(is missing; give the bandwidth of one NIC, such as "400 Gb/s")");
  }
  if (cluster.nodes > 1 && node.nics.count == 0 && node.frontend_bandwidth.si == 0) {
    add_problem(problems, "cluster.node.nics",
                "no network connects the nodes; give NICs or a frontend_bandwidth");
  }
  if (cluster.gpus() > 1 && node.host.pcie_bandwidth.si == 0) {
    add_problem(problems, "cluster.node.host.pcie_bandwidth",
                R"(is missing; give the bandwidth per GPU, such as "64 GB/s")");
  }
}

void validate_transport(const ClusterSpec& cluster, const FabricSpec& fabric, Problems& problems) {
  const bool names_rdma = fabric.kind == FabricKind::infiniband || fabric.kind == FabricKind::efa;
  if (cluster.node.nics.count == 0 && names_rdma) {
    add_problem(problems, "cluster.fabric.kind",
                R"({} needs cluster.node.nics; give some, or use "ethernet")", name_of(fabric.kind));
  }
  if (fabric.sharp && fabric.kind != FabricKind::infiniband) {
    add_problem(problems, "cluster.fabric.sharp",
                R"(SHARP needs InfiniBand; use kind "infiniband", or leave it out)");
  }
}

void validate_places(const ClusterSpec& cluster, const FabricSpec& fabric, Problems& problems) {
  if (fabric.total_nodes && *fabric.total_nodes < cluster.nodes) {
    add_problem(problems, "cluster.fabric.total_nodes",
                "{} cannot hold the {} of cluster.nodes; raise it or leave it out", *fabric.total_nodes,
                cluster.nodes);
  }
  const int per_leaf = layout_of(cluster).nodes_per_leaf;
  if (fabric.nodes_per_pod && *fabric.nodes_per_pod < layout_of(cluster).nodes &&
      *fabric.nodes_per_pod % per_leaf != 0) {
    add_problem(problems, "cluster.fabric.nodes_per_pod",
                "{} nodes do not fill whole leaves; give a multiple of nodes_per_leaf, {}",
                *fabric.nodes_per_pod, per_leaf);
  }
  if (fabric.node_list.empty()) return;
  const FieldProblems refuse{problems, "cluster.fabric."};
  std::vector<int> places = fabric.node_list;
  std::ranges::sort(places);
  if (fabric.placement != NodePlacement::packed)
    refuse("node_list", "conflicts with `placement`; give only one");
  if (std::ssize(places) != cluster.nodes) {
    refuse("node_list", "has {} positions; give one for each of the {} nodes", places.size(), cluster.nodes);
  }
  if (const auto twice = std::ranges::adjacent_find(places); twice != places.end()) {
    refuse("node_list", "has position {} twice; give each node its own", *twice);
  }
  if (places.back() >= fabric.total_nodes.value_or(most_gpus)) {
    refuse("node_list", "has position {}; positions run from 0 to {}", places.back(),
           fabric.total_nodes.value_or(most_gpus) - 1);
  }
}

void validate_faults(const ClusterSpec& cluster, const FabricSpec& fabric, Problems& problems) {
  constexpr double least_capacity = 1e-6;
  const FabricLayout layout = layout_of(cluster);
  std::set<std::tuple<LinkKind, int, int>> named;
  std::map<std::pair<LinkKind, int>, int> dead;
  for (std::size_t index = 0; index < fabric.faults.size(); ++index) {
    const LinkFault& fault = fabric.faults[index];
    const FieldProblems refuse{problems, fmt::format("cluster.fabric.faults.{}.", index)};
    const LinkCount count = count_links(fault.link, cluster, layout);
    const std::string_view link = name_of(fault.link);
    if (count.places == 0) {
      refuse("link", "this cluster has no {} links; remove the fault", link);
    } else if (fault.at >= count.places) {
      refuse("at", "found {}; {} links are at 0 to {}", fault.at, link, count.places - 1);
    } else if (fault.index >= count.each) {
      refuse("index", "found {}; the {} links there are 0 to {}", fault.index, link, count.each - 1);
    } else if (!named.emplace(fault.link, fault.at, fault.index).second) {
      refuse("link", "an earlier fault names the same link; keep one");
    } else if (fault.capacity > 0 && fault.capacity < least_capacity) {
      refuse("capacity", "is under a millionth; give 0 for a dead link");
    } else if (fault.capacity == 0 && fault.link < LinkKind::nic) {
      refuse("capacity", "a dead {} link fails its node; give a fraction above 0, or use `reliability`",
             link);
    } else if (fault.capacity == 0 && fault.link == LinkKind::site) {
      refuse("capacity", "a dead link cuts site {} off; give a fraction above 0", fault.at);
    } else if (fault.capacity == 0 && ++dead[{fault.link, fault.at}] == count.each) {
      refuse("capacity", "every {} at {} is dead, which partitions the fabric; leave one working", link,
             fault.at);
    }
  }
}

void warn_of_node_links(const ClusterSpec& cluster, std::vector<std::string>& warnings) {
  const NodeSpec& node = cluster.node;
  const Bandwidth nvlink = node.gpu.nvlink.bandwidth;
  if (cluster.gpus() > 1 && nvlink > Bandwidth{} && nvlink < node.host.pcie_bandwidth) {
    add_text(warnings,
             "cluster.node.gpu.nvlink.bandwidth: {} is below PCIe's {}, but NCCL always prefers NVLink, so a "
             "step can be slower than without it; give 0 to use PCIe.",
             readable(nvlink), readable(node.host.pcie_bandwidth));
  }
  if (const int used = nics_used_per_gpu(cluster) * node.gpus;
      cluster.domains() > 1 && used < node.nics.count) {
    add_text(warnings,
             "cluster.node.nics.count: only {} of the {} NICs carry collectives, since a GPU with an extra "
             "NIC would saturate its PCIe link and slow every ring; give every GPU the same number.",
             used, node.nics.count);
  }
}

void note_assumptions(Scenario& scenario) {
  const ClusterSpec& cluster = scenario.cluster;
  const int in_a_rack = cluster.gpus_per_domain() + cluster.nvlink.spares_per_domain * cluster.node.gpus;
  if (const std::optional<int> holds = cluster.node.gpu.rack_gpus; holds && in_a_rack > *holds) {
    add_text(
        scenario.warnings,
        "cluster.nvlink: the domain and its spares come to {} GPUs, but a rack holds {}; lower one of them.",
        in_a_rack, *holds);
  }
  warn_of_node_links(cluster, scenario.warnings);
  if (cluster.domains() == 1) return;
  if (cluster.node.gpu.superchip && !cluster.nvlink.domain) {
    scenario.warnings.emplace_back(
        "cluster.nvlink.domain is not given, so NVLink joins only the GPUs of one tray; for NVL72 racks, "
        "give the GPUs that train in each, such as 64.");
  }
  if (cluster.fabric && cluster.fabric->kind == FabricKind::ethernet &&
      cluster.node.nics.bandwidth * cluster.node.nics.count > gigabits_per_second(200)) {
    scenario.warnings.emplace_back(
        "cluster.fabric.kind: TCP is assumed to write straight to GPU memory, as GPUDirect-TCPX does. Plain "
        "sockets go through the hosts' CPUs, which is not modelled, and can be several times slower at this "
        "rate.");
  }
  if (cluster.node.nics.count == 0) {
    scenario.assumptions.emplace_back(
        "The nodes have no fabric NICs, so collectives use TCP over the front-end network.");
  } else if (!cluster.fabric) {
    scenario.assumptions.emplace_back(
        "No fabric: it is non-blocking, rail-optimized RoCE with adaptive routing.");
  }
  if (!cluster.fabric || !cluster.fabric->congestion_control) {
    scenario.assumptions.emplace_back(
        "No cluster.fabric.congestion_control: the fabric is ideal, so no buffer fills and no link is "
        "paused.");
  }
  if (!cluster.fabric) return;
  const FabricSpec& fabric = *cluster.fabric;
  const FabricLayout layout = layout_of(cluster);
  const bool hashes = transport_of(cluster).routing == Routing::ecmp;
  if (!fabric.routing && !hashes && layout.blocks > 1) {
    scenario.assumptions.emplace_back("No cluster.fabric.routing: it is adaptive, so no flows collide.");
  }
  if (fabric.oversubscription > 1 && layout.blocks == 1) {
    add_text(scenario.warnings,
             "All {} nodes are under the same leaf switches, so cluster.fabric.oversubscription barely "
             "matters; see nodes_per_leaf.",
             layout.nodes);
  }
  if (fabric.core_oversubscription > 1 && layout.tiers() < 3) {
    scenario.warnings.emplace_back(
        "cluster.fabric.core_oversubscription changes nothing: there is one pod; see nodes_per_pod.");
  }
}

}  // namespace

void validate_cluster(Scenario& scenario, Problems& problems) {
  const ClusterSpec& cluster = scenario.cluster;
  validate_size(cluster, problems);
  if (!problems.empty()) return;
  validate_node_links(cluster, problems);
  if (cluster.fabric) {
    validate_transport(cluster, *cluster.fabric, problems);
    validate_places(cluster, *cluster.fabric, problems);
    validate_faults(cluster, *cluster.fabric, problems);
    if (problems.empty()) validate_congestion(scenario, problems);
  }
  if (problems.empty()) note_assumptions(scenario);
}

}  // namespace clustersim
