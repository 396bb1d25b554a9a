#pragma once

#include <vector>

#include "models/network/communicator.hpp"
#include "models/network/pattern.hpp"
#include "models/network/router.hpp"

namespace clustersim {

/// Lays a communicator's traffic on the links.
class Traffic {
 public:
  explicit Traffic(Router& router);
  void add(const Communicator& group, Pattern pattern);
  /// One byte between any two GPUs, whichever ones `group` holds.
  void send(const Communicator& group, int from, int to);

 private:
  void find_ports(const Communicator& group);
  [[nodiscard]] std::span<const Port> ports_of(int island) const;
  void between(std::span<const Port> from, std::span<const Port> to, double load);
  void inside_islands(const Communicator& group, Pattern pattern);
  void inside_by_pcie(const Communicator& group, std::span<const int> island, Pattern pattern, double load);
  void switch_tree(const Communicator& group);
  void all_to_all(const Communicator& group);

  Router& router_;
  const Topology& topology_;
  int gpus_per_node_;
  std::vector<Port> ports_;       // Island after island.
  std::vector<int> port_starts_;  // Of each island, with one more at the end.
  LinkLoads per_leaf_;            // Scratch, like the next.
  LinkLoads per_pod_;
};

}  // namespace clustersim
