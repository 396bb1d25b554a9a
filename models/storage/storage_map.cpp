#include "models/storage/storage_map.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "models/fields/codec.hpp"
#include "models/units/errors.hpp"

namespace clustersim {
namespace {

// Copies between host and GPU reach 55 GB/s on a nominal 64 (Gen5 x16; stas00/ml-engineering, network).
constexpr double pcie_efficiency = 55.0 / 64;

/// A part that the node lacks limits nothing: validation keeps traffic off it.
double or_unlimited(double capacity) { return capacity > 0 ? capacity : unlimited; }

double limit(const std::optional<Bandwidth>& bandwidth) { return bandwidth ? bandwidth->si : unlimited; }

}  // namespace

StorageMap::StorageMap(const ClusterSpec& cluster, const TierSpecs& tiers) : cluster_(cluster) {
  const NodeSpec& node = cluster.node;
  double cores = node.host.cores;
  for (const auto& [name, spec] : tiers) {
    tiers_.push_back({&name, &spec, capacity_of(spec, cluster)});
    if (spec.on_nodes()) cores -= spec.worker_cores.value_or(0);
  }
  const double frontend = or_unlimited(node.frontend_bandwidth.si);
  const double fabric = or_unlimited(node.nics.bandwidth.si * node.nics.count);
  const double pcie = or_unlimited(node.host.pcie_bandwidth.si * node.gpus * pcie_efficiency);
  hop_capacities_ = {frontend,
                     frontend,
                     fabric,
                     fabric,
                     or_unlimited(node.nvme.read_bandwidth.si),
                     pcie,
                     pcie,
                     or_unlimited(node.host.memory_bandwidth.si),
                     or_unlimited(cores)};
  for (Tier& entry : tiers_) {
    const TierSpec& spec = *entry.spec;
    for (const auto& [name, share] : backends_of(spec)) entry.backends.push_back({tier(name), share});
    const double workers = spec.workers.value_or(1);
    const double server = limit(spec.read_bandwidth ? spec.read_bandwidth : spec.write_bandwidth);
    const double requests = std::min(spec.request_rate.value_or(unlimited),
                                     spec.worker_request_rate.value_or(unlimited) * workers);
    const double served = limit(spec.worker_bandwidth) * workers;
    const double wan = spec.wan ? spec.wan->bandwidth.si : unlimited;
    hop_capacities_.insert(hop_capacities_.end(), {server, requests, served, served, wan, wan});
  }
}

TierId StorageMap::tier(const std::string& name) const {
  const auto found = std::ranges::find_if(tiers_, [&](const Tier& entry) { return *entry.name == name; });
  ensure(found != tiers_.end(), "a tier's name was not validated");
  return static_cast<TierId>(found - tiers_.begin());
}

std::vector<Backend> StorageMap::origins(TierId tier) const {
  if (!spec(tier).is_cache()) return {{tier}};
  std::vector<Backend> all;
  for (const Backend& backend : backends(tier)) {
    for (const Backend& origin : origins(backend.tier)) {
      all.push_back({origin.tier, origin.share * backend.share});
    }
  }
  return all;
}

HopKind StorageMap::kind(HopId hop) {
  return static_cast<HopKind>(hop < node_hops ? hop : node_hops + (hop - node_hops) % tier_hops);
}

std::optional<TierId> StorageMap::owner(HopId hop) {
  return hop < node_hops ? std::nullopt : std::optional((hop - node_hops) / tier_hops);
}

std::string StorageMap::hop_id(HopId hop) const {
  const std::optional<TierId> tier = owner(hop);
  return tier ? fmt::format("storage.{}.{}", name(*tier), name_of(kind(hop)))
              : fmt::format("node.{}", name_of(kind(hop)));
}

std::string StorageMap::hop_name(HopId hop) const {
  constexpr std::array<std::string_view, node_hops + tier_hops> phrases = {
      "each node's front-end NIC",
      "each node's front-end NIC, outbound",
      "each node's fabric NICs",
      "each node's fabric NICs, outbound",
      "each node's NVMe drives",
      "each node's PCIe links",
      "each node's PCIe links, from the GPUs",
      "each node's host memory",
      "each node's CPU cores",
      "the bandwidth of",
      "the request rate of",
      "the workers of",
      "the inbound bandwidth of the workers of",
      "the WAN circuit from",
      "the WAN circuit to"};
  const std::string_view phrase = phrases[static_cast<std::size_t>(kind(hop))];
  const std::optional<TierId> tier = owner(hop);
  return tier ? fmt::format("{} \"{}\"", phrase, name(*tier)) : std::string(phrase);
}

std::pair<HopId, Seconds> StorageMap::tightest(const HopLoads& loads) const {
  std::pair<HopId, Seconds> worst;
  for (HopId id = 0; id < hops(); ++id) {
    const Seconds time{loads[id] / hop_capacities_[id]};
    if (time > worst.second) worst = {id, time};
  }
  return worst;
}

void StorageMap::add_tier(HopLoads& loads, TierId tier, IoDirection direction,
                          const IoTraffic& traffic) const {
  const bool reading = direction == IoDirection::read;
  add_media(loads, tier, direction, traffic);
  loads[hop(HopKind::requests, tier)] += traffic.bytes / traffic.request_size;
  loads[hop(reading ? HopKind::workers_out : HopKind::workers_in, tier)] += traffic.bytes.si;
  loads[hop(reading ? HopKind::wan_out : HopKind::wan_in, tier)] += traffic.bytes.si;
}

void StorageMap::add_misses(HopLoads& loads, TierId cache, const IoTraffic& missed, double admitted) const {
  add_media(loads, cache, IoDirection::write, {missed.bytes * admitted, missed.request_size, missed.nodes});
  loads[hop(HopKind::requests, cache)] += missed.bytes / missed.request_size;
  for (const HopKind crossed : {HopKind::workers_in, HopKind::workers_out, HopKind::wan_out}) {
    loads[hop(crossed, cache)] += missed.bytes.si;
  }
}

/// Reads and writes share a medium's time, so a written byte counts as the bytes that could have been read.
void StorageMap::add_media(HopLoads& loads, TierId tier, IoDirection direction,
                           const IoTraffic& traffic) const {
  const TierSpec& medium = spec(tier);
  const bool reading = direction == IoDirection::read;
  const bool own_share = goes_with_nodes(medium);
  const double holders =
      own_share && traffic.nodes > 0 ? traffic.nodes : medium.workers.value_or(cluster_.nodes);
  const Bytes memory = medium.worker_memory.value_or(Bytes{}) * holders;
  double in_memory = memory.si > 0 ? std::min(1.0, memory / capacity(tier)) : 0;
  if (medium.kind == TierKind::page_cache) in_memory = 1;

  if (const auto& rated = reading ? medium.read_bandwidth : medium.write_bandwidth) {
    const HopId server = hop(HopKind::server, tier);
    const double idle_holders = own_share ? cluster_.nodes / holders : 1;
    loads[server] += traffic.bytes.si * idle_holders * hop_capacities_[server] / rated->si;
    if (medium.kind == TierKind::local_nvme) return;
  }
  if (!medium.on_nodes()) return;
  const double on_busiest = traffic.bytes.si / holders;
  loads[hop(HopKind::host_memory)] += on_busiest * in_memory;
  const NvmeSpec& nvme = cluster_.node.nvme;
  const double cost =
      reading || nvme.write_bandwidth.si == 0 ? 1 : nvme.read_bandwidth / nvme.write_bandwidth;
  loads[hop(HopKind::drives)] += on_busiest * (1 - in_memory) * cost;
}

std::optional<HopId> StorageMap::nic(TierId tier, IoDirection direction) const {
  const TierSpec& reached = spec(tier);
  if (goes_with_nodes(reached)) return std::nullopt;
  const bool reading = direction == IoDirection::read;
  if (reached.network == StorageNetwork::fabric)
    return hop(reading ? HopKind::fabric_in : HopKind::fabric_out);
  return hop(reading ? HopKind::frontend_in : HopKind::frontend_out);
}

void StorageMap::add_network(HopLoads& loads, TierId tier, IoDirection direction,
                             const IoTraffic& traffic) const {
  const std::optional<HopId> near = nic(tier, direction);
  if (!near) return;
  const TierSpec& reached = spec(tier);
  const double on_wire = traffic.bytes.si / reached.wire_efficiency;
  if (!reached.on_nodes()) {
    if (traffic.nodes > 0) loads[*near] += on_wire / traffic.nodes;
    return;
  }
  // A co-located cache spreads objects evenly: the workers' NICs carry them too, all but a node's own share.
  const double workers = *reached.workers;
  const double remote = traffic.nodes > 0 ? 1 - 1 / std::max(workers, traffic.nodes) : 1;
  if (traffic.nodes > 0) loads[*near] += on_wire / traffic.nodes * (workers >= traffic.nodes ? remote : 1);
  loads[*nic(tier, direction == IoDirection::read ? IoDirection::write : IoDirection::read)] +=
      on_wire / workers * remote;
}

void StorageMap::add_host(HopLoads& loads, IoDirection direction, const IoTraffic& traffic, bool gpu,
                          bool bounce) {
  const double on_node = traffic.bytes.si / traffic.nodes;
  if (gpu) loads[hop(direction == IoDirection::read ? HopKind::pcie_in : HopKind::pcie_out)] += on_node;
  // A bounce buffer is written once and read once.
  const double passes = gpu ? (bounce ? 2 : 0) : 1;
  loads[hop(HopKind::host_memory)] += on_node * passes;
}

Seconds StorageMap::latency(TierId tier) const {
  const TierSpec& reached = spec(tier);
  return *reached.latency + (reached.wan ? reached.wan->latency : Seconds{});
}

Bandwidth StorageMap::connection_bandwidth(TierId tier) const {
  const TierSpec& reached = spec(tier);
  const Bandwidth own{limit(reached.connection_bandwidth)};
  if (!reached.wan || !reached.wan->window || reached.wan->latency.si == 0) return own;
  return std::min(own, *reached.wan->window / reached.wan->latency);
}

Bandwidth StorageMap::bulk_bandwidth(TierId tier, Bytes request_size) const {
  const Seconds request = latency(tier) + request_size / connection_bandwidth(tier);
  return request.si > 0 ? request_size * spec(tier).bulk_connections / request : Bandwidth{unlimited};
}

double StorageMap::filling_nodes(TierId cache, double nodes) const {
  if (spec(cache).kind == TierKind::page_cache) return nodes;
  return spec(cache).dedicated() ? 0 : *spec(cache).workers;
}

}  // namespace clustersim
