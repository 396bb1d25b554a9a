#include "models/network/algorithms.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "models/catalog/traits.hpp"
#include "models/network/buffers.hpp"

namespace clustersim {
namespace {

/// Latencies are multiples of LL's. The ratios are those of NCCL 2.30's src/graph/tuning.cc.
struct ProtocolCosts {
  WireProtocol protocol;
  double payload_share;
  double launch;
  double ring_hop;
  double tree_hop;
  double fabric_hop;
};
constexpr std::array<ProtocolCosts, 3> protocols{{
    {WireProtocol::ll, 0.5, 1, 1, 1, 1},
    {WireProtocol::ll128, 120.0 / 128, 14 / 6.6, 1.9 / 0.6, 1.25 / 0.6, 4 / 2.7},
    {WireProtocol::simple, 1, 8.4 / 6.6, 3.4 / 0.6, 4 / 0.6, 14 / 5.0},
}};
constexpr ProtocolCosts simple = protocols.back();

// From the same file, with times as multiples of the fitted hop.
constexpr Bandwidth ll_through_host = gigabytes_per_second(20.4);
constexpr double pcie_hop = 1 / 0.6;
constexpr double nvls_hops = 25;
constexpr double pat_hops_per_rank = 3.5;
constexpr double pat_efficiency = 0.75;
constexpr double collnet_direct_efficiency = 0.9;  // For all-gather and reduce-scatter.
constexpr int most_collnet_direct_ranks = 8;

// Read off the smallest messages of single nodes.
constexpr double send_hops = 4;
constexpr double send_pipelining = 0.7;
constexpr Bytes ll_channel_size = kibibytes(32);
constexpr double ll_channel_hops = 1.2;

/// The algorithms for one call.
class Candidates {
 public:
  Candidates(CollectiveOp op, Bytes size, const GroupShape& shape, int tiers, const Topology& topology)
      : op_(op),
        size_(size),
        shape_(shape),
        topology_(topology),
        constants_(topology.constants()),
        gpu_(topology.cluster().node.gpu),
        ranks_(shape.ranks),
        widest_(shape.widest),
        levels_(std::log2(shape.islands)),
        launch_(microseconds(constants_.launch_us) * traits_of(gpu_.architecture).latency),
        hop_(microseconds(constants_.nvlink_hop_us) * traits_of(gpu_.architecture).latency *
             (shape.over_pcie ? pcie_hop : 1)),
        fabric_hop_(shape.islands > 1 ? hop_latency(topology.transport().kind, tiers, constants_) *
                                            traits_of(gpu_.architecture).latency
                                      : Seconds{}) {}

  [[nodiscard]] std::vector<Algorithm> all(bool if_forced) const {
    if (op_ == CollectiveOp::send || op_ == CollectiveOp::send_recv || op_ == CollectiveOp::all_to_all) {
      return {direct()};
    }
    const bool reduces = op_ == CollectiveOp::all_reduce;
    const bool crosses_fabric = shape_.islands > 1;
    std::vector<Algorithm> found;
    for (const ProtocolCosts& costs : protocols) {
      if (costs.protocol == WireProtocol::ll128 && shape_.over_pcie) continue;
      found.push_back(ring(costs));
      if (reduces && (crosses_fabric || if_forced)) found.push_back(tree(costs));
    }
    const bool has_nvls = topology_.cluster().nvlink.nvls.value_or(true) && shape_.widest > 2 &&
                          has_nvls_hardware(topology_.cluster());
    if (reduces && has_nvls) found.push_back(nvls());
    const bool has_sharp = crosses_fabric && topology_.transport().sharp;
    if (reduces && has_sharp) found.push_back(sharp(has_nvls));
    if (reduces && has_sharp && has_nvls && if_forced) found.push_back(sharp(false));
    if (reduces || op_ == CollectiveOp::broadcast) return found;
    if (shape_.widest == 1) found.push_back(pat());
    const bool nic_each = shape_.widest == 1 || topology_.layout().nics >= topology_.cluster().node.gpus;
    if (has_nvls && (!crosses_fabric || (has_sharp && nic_each))) found.push_back(in_switches(true));
    if (has_sharp && nic_each && gpu_.nvlink.switched && !shape_.over_pcie &&
        shape_.widest <= most_collnet_direct_ranks)
      found.push_back(in_switches(false));
    return found;
  }

  /// What the fibre between the sites adds to the latency. A collective passes round a ring of them.
  [[nodiscard]] Seconds site_latency(const Algorithm& algorithm, const Fanout& fanout) const {
    if (shape_.sites == 1) return {};
    double crossings = (shape_.sites - 1) * (op_ == CollectiveOp::all_reduce ? 2 : 1);
    if (is_point_to_point(algorithm.pattern)) crossings = fanout.top_k > 0 ? 2 : 1;
    return site_round_trip(topology_.cluster()) / 2 * crossings;
  }

  /// A token crosses the fabric to the GPU on its own rail, which passes it on over NVLink (DeepSeek-V3,
  /// arXiv:2412.19437, section 3.2.2).
  [[nodiscard]] Algorithm dispatch(const Fanout& fanout) const {
    const auto sent_to = [&](double holders) {
      return size_ * (fanout.holders_visited(holders) / fanout.top_k);
    };
    const Bytes delivered = sent_to(ranks_);
    Algorithm algorithm = direct();
    algorithm.name = "dispatch";
    algorithm.volume = shape_.islands == 1 ? delivered : sent_to(shape_.islands);
    algorithm.least_drain =
        std::max(over_nvlink(delivered * ((widest_ - 1) / widest_), widest_ - 1) / algorithm.efficiency,
                 delivered / fanout.copy_rate);
    algorithm.latency = launch_ + hop_ * send_hops + fabric_hop_ * 2;  // The counts, and then the tokens.
    algorithm.pipelining = launch_ + fabric_hop_;
    return algorithm;
  }

 private:
  /// For each GPU to pass `volume` on to `peers` others of its island. A mesh has one link for each peer.
  [[nodiscard]] Seconds over_nvlink(Bytes volume, double peers) const {
    if (shape_.widest == 1 || shape_.over_pcie) return {};
    constexpr int smallest_mesh = 8;  // A smaller node is a part of such a board.
    const double links = std::max(topology_.cluster().gpus_per_domain(), smallest_mesh) - 1;
    return volume /
           (topology_.healthy_capacity(LinkKind::nvlink) * (gpu_.nvlink.switched ? 1 : peers / links));
  }

  /// LL's flags are checked by the host before the NIC sends them.
  [[nodiscard]] Seconds through_host(const ProtocolCosts& costs, Bytes payload) const {
    return costs.protocol == WireProtocol::ll && shape_.islands > 1 ? payload / ll_through_host : Seconds{};
  }

  /// NCCL sheds channels for a small message, so its first bytes queue in one.
  [[nodiscard]] Seconds first_channel(const ProtocolCosts& costs) const {
    if (costs.protocol != WireProtocol::ll) return {};
    return hop_ * ll_channel_hops * std::min(1.0, size_ / ll_channel_size);
  }

  [[nodiscard]] Algorithm ring(const ProtocolCosts& costs) const {
    const double passes = op_ == CollectiveOp::all_reduce ? 2 : 1;
    const Bytes payload = op_ == CollectiveOp::broadcast ? size_ : size_ * (passes * (ranks_ - 1) / ranks_);
    const Bytes volume = payload / costs.payload_share;
    // The unluckiest chunk starts at the last GPU of an island, and so leaves every island once.
    const double sites = op_ == CollectiveOp::broadcast ? 1 : shape_.sites;
    const double in_site = std::ceil(ranks_ / sites) - 1;
    const double crossings =
        shape_.islands == sites ? 0 : std::min(std::ceil(shape_.islands / sites), in_site);
    // Each GPU copies the whole volume, to a NIC or not; on a mesh the links bind before the copies do.
    const double copied = gpu_.nvlink.switched || shape_.islands == 1 ? 1 : (widest_ - 1) / widest_;
    const Seconds pass = hop_ * costs.ring_hop * (in_site - crossings) +
                         fabric_hop_ * costs.fabric_hop * (crossings + sites - 1);
    const double chunked = costs.protocol == WireProtocol::ll ? 0 : constants_.ring_pipelining;
    return {.name = "ring",
            .protocol = costs.protocol,
            .pattern = op_ == CollectiveOp::broadcast ? Pattern::chain : Pattern::ring,
            .volume = volume,
            .least_drain = std::max(over_nvlink(volume * copied, widest_ - 1), through_host(costs, payload)),
            .latency = launch_ * costs.launch + pass * passes + first_channel(costs),
            .pipelining = (launch_ + hop_ * passes * (widest_ - 1)) * chunked};
  }

  [[nodiscard]] Algorithm tree(const ProtocolCosts& costs) const {
    const Bytes volume = size_ / costs.payload_share;
    const Seconds climb = hop_ * costs.tree_hop * (widest_ - 1) + fabric_hop_ * costs.fabric_hop * levels_;
    const Seconds latency = launch_ * costs.launch + climb * 2 + first_channel(costs);
    return {.name = "tree",
            .protocol = costs.protocol,
            .pattern = Pattern::tree,
            .volume = volume,
            .efficiency = constants_.tree_efficiency,
            .least_drain = std::max(over_nvlink(volume * (2 * (widest_ - 1) / widest_), widest_ - 1),
                                    through_host(costs, size_ * 2)),
            .latency = latency,
            .pipelining = latency * (costs.protocol == WireProtocol::ll ? 0 : constants_.tree_pipelining)};
  }

  /// Each chunk is cut again among the ranks of an island, so wide islands need larger messages.
  [[nodiscard]] Seconds nvls_pipelining(Seconds latency) const {
    return latency * constants_.tree_pipelining * (widest_ / 4);
  }

  [[nodiscard]] Algorithm nvls() const {
    const Seconds latency = launch_ + hop_ * nvls_hops + fabric_hop_ * simple.fabric_hop * 2 * levels_;
    // Two nodes just swap their sums: no rank waits for two children.
    const bool swaps = shape_.islands == 2 && shape_.widest <= topology_.cluster().node.gpus;
    return {.name = shape_.islands == 1 ? "nvls" : "nvls-tree",
            .pattern = Pattern::nvls,
            .volume = size_,
            .efficiency = shape_.islands == 1 || swaps ? 1 : constants_.tree_efficiency,
            .latency = latency,
            .pipelining = nvls_pipelining(latency)};
  }

  [[nodiscard]] Algorithm sharp(bool with_nvls) const {
    const Seconds inside = hop_ * (with_nvls ? nvls_hops : 2 * (widest_ - 1) * simple.ring_hop);
    const Seconds latency = launch_ + inside + fabric_hop_ * simple.fabric_hop;
    return {.name = with_nvls ? "nvls-sharp" : "sharp",
            .pattern = with_nvls ? Pattern::nvls_sharp : Pattern::sharp,
            .volume = size_,
            .efficiency = with_nvls ? 1 : constants_.tree_efficiency,
            .least_drain =
                with_nvls ? Seconds{} : over_nvlink(size_ * (2 * (widest_ - 1) / widest_), widest_ - 1),
            .latency = latency,
            .pipelining = with_nvls ? nvls_pipelining(latency) : latency * constants_.tree_pipelining};
  }

  /// All-gather or reduce-scatter: NCCL's NVLS, or without it CollNet direct. Between islands both need
  /// SHARP.
  [[nodiscard]] Algorithm in_switches(bool with_nvls) const {
    const bool gathers = op_ == CollectiveOp::all_gather;
    const Seconds inside =
        shape_.widest == 1 ? Seconds{} : hop_ * (with_nvls ? nvls_hops : 2 * simple.ring_hop);
    const Seconds latency = launch_ + inside + fabric_hop_ * simple.fabric_hop;
    if (with_nvls) {
      return {.name = shape_.islands == 1 ? "nvls" : "nvls-sharp",
              .pattern = gathers ? Pattern::nvls_gather : Pattern::nvls_scatter,
              .volume = size_,
              .latency = latency,
              .pipelining = nvls_pipelining(latency)};
    }
    return {.name = "sharp",
            .pattern = gathers ? Pattern::sharp_gather : Pattern::sharp_scatter,
            .volume = size_,
            .efficiency = collnet_direct_efficiency,
            .latency = latency,
            .pipelining = latency * constants_.tree_pipelining};
  }

  [[nodiscard]] Algorithm pat() const {
    const Seconds climb = launch_ * simple.launch + fabric_hop_ * simple.fabric_hop * std::ceil(levels_);
    return {.name = "pat",
            .pattern = Pattern::pat,
            .volume = size_ * ((ranks_ - 1) / ranks_),
            .efficiency = pat_efficiency,
            .latency = climb + hop_ * pat_hops_per_rank * ranks_,
            .pipelining = climb * constants_.tree_pipelining};
  }

  /// Inside a domain the ranks share NCCL's channels, and a message to one peer doubles its own only while
  /// each would carry over 16 MiB (src/enqueue.cc). A channel copies at the rate that NCCL credits one NVLink
  /// with.
  [[nodiscard]] Seconds over_send_channels() const {
    constexpr double all_channels = 32;
    constexpr Bytes most_per_channel = mebibytes(16);
    constexpr Bandwidth channel_rate = gigabytes_per_second(20.6);
    if (op_ != CollectiveOp::send_recv || shape_.islands > 1 || shape_.over_pcie || !gpu_.nvlink.switched)
      return {};
    double channels = std::max(1.0, all_channels / std::bit_ceil(static_cast<unsigned>(shape_.ranks)));
    while (channels < all_channels && size_ / channels > most_per_channel) channels *= 2;
    return channels == all_channels ? Seconds{} : size_ / (channel_rate * channels);
  }

  [[nodiscard]] Algorithm direct() const {
    const bool to_all = op_ == CollectiveOp::all_to_all;
    // PXN gathers a node's messages for one receiver, so a NIC serves one peer in each remote island.
    const double fabric_hops = 1 + (to_all ? constants_.all_to_all_hops * (shape_.islands - 1) : 0);
    const Seconds latency = launch_ + hop_ * send_hops + fabric_hop_ * fabric_hops;
    const Seconds copies =
        to_all ? over_nvlink(size_ * ((widest_ - 1) / ranks_), widest_ - 1) : over_nvlink(size_, 1);
    return {.name = "direct",
            .pattern = to_all                      ? Pattern::all_to_all
                       : op_ == CollectiveOp::send ? Pattern::send
                                                   : Pattern::shift,
            .volume = size_,
            .efficiency = constants_.send_efficiency,
            .least_drain = std::max(copies / constants_.send_efficiency, over_send_channels()),
            .latency = latency,
            .pipelining = shape_.islands > 1 ? latency * send_pipelining : launch_ + hop_ * widest_};
  }

  CollectiveOp op_;
  Bytes size_;
  GroupShape shape_;
  const Topology& topology_;
  const NetworkConstants& constants_;
  const GpuSpec& gpu_;
  double ranks_;
  double widest_;
  double levels_;  // Of a tree over the islands.
  Seconds launch_;
  Seconds hop_;
  Seconds fabric_hop_;
};

/// The chance that `drawn` different ones of `items` are none of the `marked`.
double chance_of_none(double marked, double items, int drawn) {
  double chance = 1;
  for (int draw = 0; draw < drawn && chance > 1e-12; ++draw)
    chance *= std::max(0.0, 1 - marked / (items - draw));
  return chance;
}

}  // namespace

double Fanout::holders_visited(double holders) const {
  const double a_group = 1.0 * experts / groups;
  const double open = a_group * top_groups;
  if (holders >= groups || top_groups == groups)
    return holders * top_groups / groups * (1 - chance_of_none(experts / holders, open, top_k));
  // A holder has several groups, and the number of them that a token may visit is hypergeometric.
  const double own = std::round(groups / holders);
  double weight = 1;
  double weights = 0;
  double missed = 0;
  for (int count = std::max(0, top_groups + static_cast<int>(own) - groups); weight > 0; ++count) {
    missed = std::lerp(missed, chance_of_none(count * a_group, open, top_k), weight / (weights + weight));
    const double next =
        (own - count) * (top_groups - count) / (count + 1) / (groups - own - top_groups + count + 1);
    weights = std::min((weights + weight) / weight, 1e300);  // Rescaled, so that neither overflows.
    weight = next;
  }
  return holders * (1 - missed);
}

Seconds Algorithm::drain(Seconds on_links) const { return std::max(on_links / efficiency, least_drain); }

Seconds Algorithm::delay(Seconds drain) const {
  return latency + Seconds{std::sqrt(pipelining.si * drain.si)};
}

std::vector<Algorithm> algorithms_for(CollectiveOp op, Bytes size, const GroupShape& shape, int tiers,
                                      const Topology& topology, const Fanout& fanout, bool if_forced) {
  const Candidates candidates(op, size, shape, tiers, topology);
  std::vector found = fanout.top_k > 0 ? std::vector{candidates.dispatch(fanout)} : candidates.all(if_forced);
  for (Algorithm& algorithm : found) algorithm.latency += candidates.site_latency(algorithm, fanout);
  return found;
}

}  // namespace clustersim
