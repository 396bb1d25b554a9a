#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "models/storage/tier_kind.hpp"
#include "models/units/units.hpp"

namespace clustersim {

class Fields;

enum class StorageNetwork { frontend, fabric };
constexpr std::array<std::string_view, 2> names_of(StorageNetwork) { return {"frontend", "fabric"}; }

enum class CachePlacement { co_located, dedicated };
constexpr std::array<std::string_view, 2> names_of(CachePlacement) { return {"co-located", "dedicated"}; }

enum class Eviction { lru, fifo, random, none };
constexpr std::array<std::string_view, 4> names_of(Eviction) { return {"lru", "fifo", "random", "none"}; }

/// `capacity` and `provisioned` are one thing.
enum class BilledOn { used, capacity, provisioned };
constexpr std::array<std::string_view, 3> names_of(BilledOn) { return {"used", "capacity", "provisioned"}; }

struct WanSpec {
  Bandwidth bandwidth;
  Seconds latency;
  std::optional<Bytes> window;
};

/// Workers of a cache that are replaced by empty ones.
struct WorkerLossSpec {
  Seconds at;
  int workers = 1;
};

struct TierPricesSpec {
  static constexpr std::string_view preset_family = "tariff";
  std::optional<Dollars> per_tb_month;
  std::optional<BilledOn> billed_on;  // Always set once the scenario is read.
  std::optional<Dollars> per_tb_egress;
  std::optional<Dollars> per_million_requests;
  std::optional<Dollars> worker_hour;
  std::optional<Dollars> circuit_month;
};

/// Once the scenario is read, `latency` and `network` are set, and so are a cache's `eviction`, `placement`
/// and `workers`. A limit that is unset is no limit. capacity_of() gives the capacity.
struct TierSpec {
  static constexpr std::string_view preset_family = "storage";
  TierKind kind = TierKind::object;
  std::optional<Bandwidth> read_bandwidth;
  std::optional<Bandwidth> write_bandwidth;
  std::optional<Bandwidth> bandwidth_per_tb;
  std::optional<Bytes> capacity;
  std::optional<Seconds> latency;
  std::optional<Seconds> latency_p99;
  std::optional<Bandwidth> connection_bandwidth;
  std::optional<double> request_rate;
  std::optional<StorageNetwork> network;
  double wire_efficiency = 1448.0 / 1538;  // TCP's payload in a 1,500-byte Ethernet frame, with its gap.
  bool gpudirect = false;
  int bulk_connections = 128;
  Bytes bulk_request_size = mebibytes(64);
  std::optional<WanSpec> wan;
  TierPricesSpec prices;

  std::optional<std::string> backend;
  std::optional<std::map<std::string, double>> backends;
  std::optional<CachePlacement> placement;
  std::optional<int> workers;
  std::optional<Bandwidth> worker_bandwidth;
  std::optional<double> worker_request_rate;
  std::optional<Bytes> worker_capacity;
  std::optional<Bytes> worker_memory;
  std::optional<int> worker_cores;
  std::optional<Eviction> eviction;
  std::optional<bool> warm;
  std::optional<bool> preload;
  std::optional<std::vector<WorkerLossSpec>> worker_losses;

  [[nodiscard]] bool is_cache() const { return kind == TierKind::cache || kind == TierKind::page_cache; }
  [[nodiscard]] bool dedicated() const { return placement == CachePlacement::dedicated; }
  /// Whether it lives on the GPU nodes, so that a lost node takes a share of it.
  [[nodiscard]] bool on_nodes() const { return kind == TierKind::local_nvme || (is_cache() && !dedicated()); }
  [[nodiscard]] bool on_node_drives() const { return on_nodes() && kind != TierKind::page_cache; }
};

/// A node's own drives and memory serve it alone, over no network, and go with it to its job.
inline bool goes_with_nodes(const TierSpec& tier) {
  return tier.kind == TierKind::local_nvme || tier.kind == TierKind::page_cache;
}

using TierSpecs = std::map<std::string, TierSpec>;

struct ClusterSpec;
/// Usable, of the whole tier; unlimited where nothing says.
Bytes capacity_of(const TierSpec& tier, const ClusterSpec& cluster);

void describe(WanSpec& wan, Fields& field);
void describe(WorkerLossSpec& loss, Fields& field);
void describe(TierPricesSpec& prices, Fields& field);
/// Where a cache sends its misses, with the share of each.
std::map<std::string, double> backends_of(const TierSpec& tier);

void describe(TierSpec& tier, Fields& field);

}  // namespace clustersim
