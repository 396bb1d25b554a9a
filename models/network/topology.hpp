#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "models/network/crowding.hpp"
#include "models/network/excerpt.hpp"
#include "models/network/fabric_layout.hpp"
#include "models/network/transport.hpp"

namespace clustersim {

/// One direction of one link.
using LinkId = std::uint32_t;
enum class Direction { out, in };  // Away from the GPU, or towards it.

/// What changes in the course of a run, beside the scenario's own faults.
struct NetworkCondition {
  std::uint64_t seed = 1;      // Of ECMP's hash and a scattered placement.
  Bandwidth background;        // Storage traffic on each node's NICs.
  double slow_link = 1;        // The NICs of the job's first node carry this many times less.
  bool foreign_spare = false;  // The job's first node lies outside its NVLink domain.
  Excerpt excerpt;             // GPUs and nodes are numbered within it.
  Crowding crowding;
};

/// How many of the NICs beside it a GPU uses. Where they do not divide evenly, rings load them all alike, and
/// the PCIe link of a GPU with one more may then be slower than doing without.
int nics_used_per_gpu(const ClusterSpec& cluster);

/// Every link between the job's GPUs: its number, its name and the payload that it can carry. Adaptive
/// routing loads a switch's uplinks evenly, so there they count as one link.
class Topology {
 public:
  Topology(const ClusterSpec& cluster, const NetworkConstants& constants, const NetworkCondition& condition);

  [[nodiscard]] const ClusterSpec& cluster() const { return cluster_; }
  [[nodiscard]] const NetworkConstants& constants() const { return constants_; }
  [[nodiscard]] const FabricLayout& layout() const { return layout_; }
  [[nodiscard]] const Transport& transport() const { return transport_; }
  [[nodiscard]] const NetworkCondition& condition() const { return condition_; }

  /// `at` is a node, leaf, pod or site, and `index` one of the width() links there.
  [[nodiscard]] LinkId link(LinkKind kind, int at, int index, Direction direction) const {
    const Tier& links = tier(kind);
    return links.first + 2 * static_cast<LinkId>(at * links.width + index) + static_cast<LinkId>(direction);
  }
  [[nodiscard]] int width(LinkKind kind) const { return tier(kind).width; }
  [[nodiscard]] LinkId first_link(LinkKind kind) const { return tier(kind).first; }
  [[nodiscard]] LinkId end_link(LinkKind kind) const { return tier(kind).end; }
  [[nodiscard]] LinkId links() const { return tiers_.back().end; }
  /// With those that the excerpt leaves out.
  [[nodiscard]] double all_links(LinkKind kind) const;
  [[nodiscard]] LinkKind kind_of(LinkId link) const;
  /// The cables that count as one link.
  [[nodiscard]] int cables(LinkKind kind) const { return tier(kind).bundled; }
  [[nodiscard]] static Direction direction_of(LinkId link) { return static_cast<Direction>(link % 2); }
  [[nodiscard]] std::string name_of_link(LinkId link) const;

  [[nodiscard]] Bandwidth healthy_capacity(LinkKind kind) const { return tier(kind).capacity; }
  [[nodiscard]] Bandwidth capacity(LinkId link) const {
    return healthy_capacity(kind_of(link)) * health(link);
  }
  /// The share of its capacity that a link has left.
  [[nodiscard]] double health(LinkId link) const;
  [[nodiscard]] const std::map<LinkId, double>& impaired() const { return impaired_; }
  [[nodiscard]] bool dead(LinkId link) const { return any_dead_ && health(link) == 0; }

  [[nodiscard]] int block_of(int node) const { return blocks_[node]; }
  [[nodiscard]] int pod_of_block(int block) const { return pods_[block]; }
  [[nodiscard]] int site_of(int node) const { return layout_.site_of_pod(pod_of_block(block_of(node))); }
  /// From GPU to GPU and back, between the furthest two, with no queue on the way.
  [[nodiscard]] Seconds round_trip(bool between_sites) const;
  [[nodiscard]] int socket_of(int gpu_in_node) const {
    return gpu_in_node * cluster_.numa.sockets / cluster_.node.gpus;
  }

 private:
  struct Tier {
    LinkId first = 0;
    LinkId end = 0;
    int width = 1;
    int bundled = 1;  // Cables that count as one link.
    Bandwidth capacity;
  };

  [[nodiscard]] const Tier& tier(LinkKind kind) const { return tiers_[static_cast<std::size_t>(kind)]; }
  [[nodiscard]] Bandwidth cable_capacity(LinkKind kind) const;
  [[nodiscard]] Bandwidth beside_background(Bandwidth capacity, double nodes_a_link) const;
  void place_nodes();
  void apply_faults();

  ClusterSpec cluster_;
  NetworkConstants constants_;
  NetworkCondition condition_;
  FabricLayout layout_;
  Transport transport_;
  std::array<Tier, link_kinds> tiers_;
  std::vector<int> blocks_;  // By the job's node.
  std::vector<int> pods_;    // By block.
  std::map<LinkId, double> impaired_;
  bool any_dead_ = false;
};

}  // namespace clustersim
