#include "models/network/router.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "models/network/scrambled.hpp"

namespace clustersim {

Router::Router(const Topology& topology)
    : topology_(topology),
      loads_(topology.links()),
      spread_(topology.links() - topology.first_link(LinkKind::uplink)),
      nics_per_gpu_(nics_used_per_gpu(topology.cluster())) {
  const int gpus = topology.cluster().node.gpus;
  const int nics = topology.layout().nics;
  for (int gpu = 0; gpu <= gpus; ++gpu) first_nic_.push_back(gpu * nics / gpus);
  for (int gpu = 0; gpu < gpus; ++gpu) gpu_socket_.push_back(topology.socket_of(gpu));
  // A NIC hangs off the PCIe switch of the first GPU that uses it.
  nic_socket_.resize(nics);
  for (int gpu = gpus - 1; gpu >= 0; --gpu) {
    const int end = std::max(first_nic_[gpu] + 1, first_nic_[gpu + 1]);
    for (int nic = first_nic_[gpu]; nic < end; ++nic) nic_socket_[nic] = gpu_socket_[gpu];
  }
}

void Router::append_ports(int node, int gpu, std::vector<Port>& ports) const {
  const int first = first_nic_[gpu];
  if (first_nic_[gpu + 1] <= first + 1 && topology_.impaired().empty())
    return ports.push_back({node, gpu, first});
  const auto alive = [&](int nic) {
    return !topology_.dead(topology_.link(LinkKind::nic, node, nic, Direction::out));
  };
  const std::size_t before = ports.size();
  for (int nic = first; nic < std::max(first + 1, first_nic_[gpu + 1]); ++nic) {
    if (alive(nic) && std::cmp_less(ports.size() - before, nics_per_gpu_)) ports.push_back({node, gpu, nic});
  }
  // Flipping low bits first tries the NICs of the same PCIe switch, then those of the same socket.
  for (int distance = 1; ports.size() == before; ++distance) {
    const int nic = first ^ distance;
    if (nic < topology_.layout().nics && alive(nic)) ports.push_back({node, gpu, nic});
  }
}

void Router::over_pcie(int from, int to, double load) {
  const int gpus = topology_.cluster().node.gpus;
  on_gpu_link(LinkKind::pcie, from, Direction::out, load);
  on_gpu_link(LinkKind::pcie, to, Direction::in, load);
  const int climb = gpu_socket_[to % gpus] - gpu_socket_[from % gpus];
  if (climb == 0) return;
  loads_.add(topology_.link(LinkKind::socket, from / gpus, 0, climb > 0 ? Direction::out : Direction::in),
             load);
}

void Router::through_port(const Port& port, Direction direction, double load) {
  loads_.add(topology_.link(LinkKind::pcie, port.node, port.gpu, direction), load);
  loads_.add(topology_.link(LinkKind::nic, port.node, port.nic, direction), load);
  const int climb = nic_socket_[port.nic] - gpu_socket_[port.gpu];
  if (climb == 0) return;
  const bool upwards = (climb > 0) == (direction == Direction::out);
  loads_.add(topology_.link(LinkKind::socket, port.node, 0, upwards ? Direction::out : Direction::in), load);
}

void Router::over_fabric(const Port& from, const Port& to, double load) {
  through_port(from, Direction::out, load);
  through_port(to, Direction::in, load);
  const int from_block = topology_.block_of(from.node);
  const int to_block = topology_.block_of(to.node);
  const int from_leaf = topology_.layout().leaf_of(from_block, from.nic);
  const int to_leaf = topology_.layout().leaf_of(to_block, to.nic);
  note_connection(load, false);
  if (from_leaf == to_leaf) return;

  const int from_pod = topology_.pod_of_block(from_block);
  const int to_pod = topology_.pod_of_block(to_block);
  const bool over_core = from_pod != to_pod && topology_.layout().tiers() > 2;
  if (topology_.layout().sites > 1 && topology_.site_of(from.node) != topology_.site_of(to.node)) {
    loads_.add(topology_.link(LinkKind::site, topology_.site_of(from.node), 0, Direction::out), load);
    loads_.add(topology_.link(LinkKind::site, topology_.site_of(to.node), 0, Direction::in), load);
    note_connection(load, true);
  }
  if (topology_.transport().routing == Routing::adaptive) {
    loads_.add(topology_.link(LinkKind::uplink, from_leaf, 0, Direction::out), load);
    loads_.add(topology_.link(LinkKind::uplink, to_leaf, 0, Direction::in), load);
    if (!over_core) return;
    loads_.add(topology_.link(LinkKind::core, from_pod, 0, Direction::out), load);
    loads_.add(topology_.link(LinkKind::core, to_pod, 0, Direction::in), load);
    return;
  }
  const int flows = topology_.transport().queue_pairs;
  const std::uint64_t ends = std::uint64_t{topology_.link(LinkKind::nic, from.node, from.nic, Direction::out)}
                                 << 32 |
                             topology_.link(LinkKind::nic, to.node, to.nic, Direction::in);
  const std::uint64_t connection = scrambled(ends ^ scrambled(topology_.condition().seed));
  for (int flow = 0; flow < flows; ++flow) {
    // The way up picks a spine, which has one way down to each leaf.
    const std::uint64_t hash = scrambled(connection + flow);
    on_hashed_link(LinkKind::uplink, from_leaf, Direction::out, hash, load / flows);
    on_hashed_link(LinkKind::uplink, to_leaf, Direction::in, hash, load / flows);
    if (!over_core) continue;
    on_hashed_link(LinkKind::core, from_pod, Direction::out, scrambled(hash), load / flows);
    on_hashed_link(LinkKind::core, to_pod, Direction::in, scrambled(hash), load / flows);
  }
}

void Router::note_connection(double load, bool between_sites) {
  double& heaviest = between_sites ? loads_.heaviest_between_sites : loads_.heaviest_connection;
  heaviest = std::max(heaviest, load);
}

void Router::on_hashed_link(LinkKind kind, int at, Direction direction, std::uint64_t hash, double load) {
  const auto width = static_cast<std::uint64_t>(topology_.width(kind));
  const auto pick = [&] {
    return topology_.link(kind, at, static_cast<int>((hash >> 32) * width >> 32), direction);
  };
  while (topology_.dead(pick())) hash = scrambled(hash);
  loads_.add(pick(), load);
}

void Router::to_many(LinkKind kind, int at, std::uint64_t identity, double connections, double load) {
  if (load <= 0) return;
  double hashed_load = 0;
  if (topology_.width(kind) > 1) {
    // Hashing every flow of an all-to-all would take quadratic time. A few flows that carry this share, with
    // the rest spread evenly, give each link's load the same mean and variance.
    constexpr double most_hashed = 16;
    const double flows = std::max(1.0, std::round(connections)) * topology_.transport().queue_pairs;
    const double hashed = std::min(flows, most_hashed);
    hashed_load = load * std::sqrt(hashed / flows);
    std::uint64_t hash = scrambled(identity ^ scrambled(topology_.condition().seed + at));
    for (int flow = 0; flow < hashed; ++flow) {
      for (const Direction direction : {Direction::out, Direction::in}) {
        hash = scrambled(hash);
        on_hashed_link(kind, at, direction, hash, hashed_load / hashed);
      }
    }
  }
  spread_.add(topology_.link(kind, at, 0, Direction::out) - topology_.first_link(LinkKind::uplink),
              load - hashed_load);
}

const LinkLoads& Router::loads() {
  for (const LinkId offset : spread_.loaded()) {
    const LinkId first = offset + topology_.first_link(LinkKind::uplink);
    const LinkId end = first + 2 * static_cast<LinkId>(topology_.width(topology_.kind_of(first)));
    int alive = 0;
    for (LinkId link = first; link < end; link += 2) alive += topology_.dead(link) ? 0 : 1;
    for (LinkId link = first; link < end; ++link) {
      if (!topology_.dead(link)) loads_.add(link, spread_[offset] / alive);
    }
  }
  spread_.clear();
  return loads_;
}

}  // namespace clustersim
