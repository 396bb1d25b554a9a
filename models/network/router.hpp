#pragma once

#include <span>
#include <vector>

#include "models/network/topology.hpp"

namespace clustersim {

/// A number for each link, nearly all of them zero, that is quick to clear.
class LinkLoads {
 public:
  explicit LinkLoads(std::size_t links) : loads_(links), loaded_(links + 1) {}

  void add(LinkId link, double load) {
    if (load <= 0) return;
    loaded_[count_] = link;
    count_ += loads_[link] == 0 ? 1 : 0;
    loads_[link] += load;
  }
  [[nodiscard]] double operator[](LinkId link) const { return loads_[link]; }
  [[nodiscard]] std::span<const LinkId> loaded() const { return std::span(loaded_).first(count_); }
  void clear() {
    for (const LinkId link : loaded()) loads_[link] = 0;
    count_ = 0;
    heaviest_connection = heaviest_between_sites = 0;
  }

  double heaviest_connection = 0;  // From one NIC to another.
  double heaviest_between_sites = 0;

 private:
  std::vector<double> loads_;
  std::vector<LinkId> loaded_;
  std::size_t count_ = 0;
};

/// A GPU's way onto the fabric. Both numbers count within the node.
struct Port {
  int node = 0;
  int gpu = 0;
  int nic = 0;
};

/// Adds up what flows put on the links that they cross.
class Router {
 public:
  explicit Router(const Topology& topology);

  [[nodiscard]] const Topology& topology() const { return topology_; }

  /// The live NICs next to a GPU, or else the nearest live one.
  void append_ports(int node, int gpu, std::vector<Port>& ports) const;

  void on_gpu_link(LinkKind kind, int gpu, Direction direction, double load) {
    loads_.add(topology_.link(kind, 0, gpu, direction), load);
  }
  /// Between two GPUs of one node that share no NVLink.
  void over_pcie(int from, int to, double load);
  /// From NIC to NIC, with the paths inside both nodes.
  void over_fabric(const Port& from, const Port& to, double load);
  /// Between a GPU and its leaf.
  void through_port(const Port& port, Direction direction, double load);
  /// Out of and into a leaf, a pod or a site, as `connections` alike to peers all over the fabric.
  void to_many(LinkKind kind, int at, std::uint64_t identity, double connections, double load);
  void note_connection(double load, bool between_sites);

  /// What has been added since clear().
  const LinkLoads& loads();
  void clear() { loads_.clear(); }

 private:
  void on_hashed_link(LinkKind kind, int at, Direction direction, std::uint64_t hash, double load);

  const Topology& topology_;
  LinkLoads loads_;
  LinkLoads spread_;  // To be divided over all the uplinks of a leaf or pod; kept on the first of them.
  std::vector<int> first_nic_;  // By GPU, with one more at the end.
  int nics_per_gpu_;
  std::vector<int> gpu_socket_;
  std::vector<int> nic_socket_;
};

}  // namespace clustersim
