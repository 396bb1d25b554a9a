#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "models/network/collective.hpp"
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
  void switch_tree(const Communicator& group, Pattern pattern);
  void through_sites(const Communicator& group, Pattern pattern);
  void all_to_all(const Communicator& group);

  Router& router_;
  const Topology& topology_;
  int gpus_per_node_;
  std::vector<Port> ports_;       // Island after island.
  std::vector<int> port_starts_;  // Of each island, with one more at the end.
  LinkLoads per_leaf_;            // Scratch, like the next.
  LinkLoads per_pod_;
  LinkLoads per_site_;
};

/// NCCL's: `ll` and `ll128` send a flag with the data, so they have less latency and less payload.
enum class WireProtocol { ll, ll128, simple };
constexpr std::array<std::string_view, 3> names_of(WireProtocol) { return {"ll", "ll128", "simple"}; }

/// One way to carry out a collective.
struct Algorithm {
  std::string_view name = "none";
  WireProtocol protocol = WireProtocol::simple;
  Pattern pattern = Pattern::ring;
  Bytes volume;           // The pattern's loads are for one byte of it.
  double efficiency = 1;  // The share of the slowest link's rate that it reaches alone.
  Seconds least_drain;    // What the GPUs' kernels need, however fast the links are.
  Seconds latency;        // Of an empty message.
  Seconds pipelining;     // See delay().

  /// The time in which the bytes flow, where the slowest link needs `on_links` for them.
  [[nodiscard]] Seconds drain(Seconds on_links) const;
  /// The time beside that. A message is cut into chunks that follow each other through the ranks. More chunks
  /// fill the pipeline sooner but each has its cost, and at the best count the two add up to the geometric
  /// mean of the drain and `pipelining`.
  [[nodiscard]] Seconds delay(Seconds drain) const;
};

/// Those that NCCL may choose among, and with `if_forced` also those that only NCCL_ALGO brings about.
/// `tiers` of switches lie between the furthest ranks.
std::vector<Algorithm> algorithms_for(CollectiveOp op, Bytes size, const GroupShape& shape, int tiers,
                                      const Topology& topology, const Fanout& fanout = {},
                                      bool if_forced = false);

}  // namespace clustersim
