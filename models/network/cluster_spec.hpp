#pragma once

#include <array>
#include <optional>
#include <string_view>
#include <vector>

#include "models/compute/node_spec.hpp"

namespace clustersim {

enum class FabricKind { roce, infiniband, efa, ethernet };
constexpr std::array<std::string_view, 4> names_of(FabricKind) {
  return {"roce", "infiniband", "efa", "ethernet"};
}

enum class FabricTopology { rail_optimized, fat_tree };
constexpr std::array<std::string_view, 2> names_of(FabricTopology) { return {"rail-optimized", "fat-tree"}; }

enum class Routing { adaptive, ecmp };
constexpr std::array<std::string_view, 2> names_of(Routing) { return {"adaptive", "ecmp"}; }

enum class NodePlacement { packed, scattered };
constexpr std::array<std::string_view, 2> names_of(NodePlacement) { return {"packed", "scattered"}; }

enum class CongestionControl { pfc, dcqcn };
constexpr std::array<std::string_view, 2> names_of(CongestionControl) { return {"pfc", "dcqcn"}; }

/// From the GPU outwards. `uplink` joins a leaf to the spines, `core` a pod's spines to the core, and `site`
/// a site to the others.
enum class LinkKind { nvlink, pcie, socket, nic, uplink, core, site };
constexpr std::array<std::string_view, 7> names_of(LinkKind) {
  return {"nvlink", "pcie", "socket", "nic", "uplink", "core", "site"};
}

struct LinkFault {
  LinkKind link = LinkKind::nic;
  int at = 0;  // The node, leaf, pod or site.
  int index = 0;
  double capacity = 0;
};

struct SitesSpec {
  int count = 2;
  Bandwidth bandwidth;
  std::optional<Meters> distance;
  std::optional<Seconds> round_trip;
  std::optional<Dollars> link_month;
};

struct SwitchSpec {
  static constexpr std::string_view preset_family = "switch";
  Bytes buffer;
  Bytes headroom;
  double cell_waste = 3;
};

/// The defaults are those of Zhu et al., "Congestion Control for Large-Scale RDMA Deployments", SIGCOMM 2015.
struct EcnSpec {
  Bytes min{5e3};
  Bytes max{200e3};
};

struct FabricSpec {
  FabricKind kind = FabricKind::roce;
  FabricTopology topology = FabricTopology::rail_optimized;
  int switch_ports = 64;
  std::optional<int> nodes_per_leaf;
  double oversubscription = 1;
  std::optional<int> nodes_per_pod;
  double core_oversubscription = 1;
  std::optional<Routing> routing;
  std::optional<int> queue_pairs;
  bool sharp = false;
  std::optional<Bytes> mtu;
  std::optional<int> total_nodes;
  NodePlacement placement = NodePlacement::packed;
  std::vector<int> node_list;
  std::vector<LinkFault> faults;
  std::optional<SitesSpec> sites;
  std::optional<SwitchSpec> switches;
  std::optional<CongestionControl> congestion_control;
  std::optional<EcnSpec> ecn;
  std::optional<int> channels;
  std::optional<Bytes> window;
};

struct NvlinkSpec {
  std::optional<int> domain;
  std::optional<bool> nvls;
  int spares_per_domain = 0;
};

struct NumaSpec {
  int sockets = 2;
  Bandwidth bandwidth = gigabytes_per_second(40);
};

struct ClusterSpec {
  int nodes = 1;
  int spares = 0;
  NodeSpec node;
  NvlinkSpec nvlink;
  NumaSpec numa;
  std::optional<FabricSpec> fabric;
  std::optional<int> racks;  // fill_racks() turns it into nodes and spares.

  [[nodiscard]] int sites() const { return fabric && fabric->sites ? fabric->sites->count : 1; }
  [[nodiscard]] int gpus() const { return nodes * node.gpus; }
  [[nodiscard]] int gpus_per_domain() const { return nvlink.domain.value_or(node.gpus); }
  [[nodiscard]] int nodes_per_domain() const { return (gpus_per_domain() + node.gpus - 1) / node.gpus; }
  [[nodiscard]] int domains() const { return (nodes + nodes_per_domain() - 1) / nodes_per_domain(); }
  /// Whole NVLink domains fill the sites, as evenly as they go.
  [[nodiscard]] int site_of(int number) const {
    return static_cast<int>(1LL * (number / nodes_per_domain()) * sites() / domains());
  }
};

inline constexpr int most_gpus = 1 << 21;

/// Where `racks` is given, sets the nodes that train and the spares beside them.
void fill_racks(ClusterSpec& cluster);
/// The GPUs that may train in each of the cluster's racks: all, and all but one or two trays.
std::vector<int> usual_rack_domains(const NodeSpec& node);

void describe(LinkFault& fault, Fields& field);
void describe(NumaSpec& numa, Fields& field);
void describe(SitesSpec& sites, Fields& field);
void describe(SwitchSpec& switches, Fields& field);
void describe(EcnSpec& ecn, Fields& field);
void describe(FabricSpec& fabric, Fields& field);
void describe(NvlinkSpec& nvlink, Fields& field);
void describe(ClusterSpec& cluster, Fields& field);

}  // namespace clustersim
