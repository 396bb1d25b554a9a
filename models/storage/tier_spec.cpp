#include "models/storage/tier_spec.hpp"

#include "models/fields/fields.hpp"
#include "models/network/cluster_spec.hpp"

namespace clustersim {
namespace {

// Linux gives the page cache what processes leave; the job's own buffers are taken to need the other half.
constexpr double page_cache_share = 0.5;

Field at_least_one(std::string_view key, std::string_view help) {
  return {.key = key, .help = help, .min = 1, .max = 1e24};
}

Field delay(std::string_view key, std::string_view help) { return {.key = key, .help = help, .max = 3600}; }

Field price(std::string_view key, std::string_view help) { return {.key = key, .help = help, .max = 1e12}; }

void describe_cache(TierSpec& tier, Fields& field) {
  field(tier.backend, {"backend", "A cache's misses go to this tier."});
  field(tier.backends, {.key = "backends",
                        .help = "In place of backend: tiers by name, each with its share of the data set.",
                        .max = 1,
                        .positive = true});
  field(tier.placement, {"placement", "A cache runs on the GPU nodes (if left out) or on nodes of its own."});
  field(tier.workers,
        {.key = "workers", .help = "A cache's nodes; co-located, all if left out.", .min = 1, .max = 1e7});
  field(tier.worker_bandwidth, at_least_one("worker_bandwidth", "Payload that one worker can serve."));
  field(tier.worker_request_rate,
        at_least_one("worker_request_rate", "Requests a second that one worker can serve."));
  field(tier.worker_capacity,
        {.key = "worker_capacity", .help = "Flash of one worker, where capacity is left out.", .max = 1e24});
  field(tier.worker_memory, {.key = "worker_memory",
                             .help = "DRAM of one worker that also holds data, and spares the drives.",
                             .max = 1e24});
  field(tier.worker_cores, {"worker_cores", "Cores that a co-located worker takes from decoding."});
  field(tier.eviction, {"eviction", "lru if left out; for a page cache, random, which fits Linux best."});
  field(tier.warm, {"warm", "The cache is full when the run starts. The fill is still billed."});
  field(tier.preload, {"preload", "The cache fills itself from the backend, beside the first steps."});
  field(tier.worker_losses, {"worker_losses", "Times at which workers are replaced by empty ones."});
}

}  // namespace

Bytes capacity_of(const TierSpec& tier, const ClusterSpec& cluster) {
  if (tier.capacity) return *tier.capacity;
  const NodeSpec& node = cluster.node;
  if (tier.kind == TierKind::local_nvme) return node.nvme.capacity * cluster.nodes;
  if (tier.kind == TierKind::page_cache) return node.host.memory * page_cache_share * cluster.nodes;
  if (tier.kind != TierKind::cache) return {unlimited};
  const Bytes flash = tier.worker_capacity.value_or(tier.dedicated() ? Bytes{} : node.nvme.capacity);
  return (flash + tier.worker_memory.value_or(Bytes{})) * tier.workers.value_or(cluster.nodes);
}

void describe(WanSpec& wan, Fields& field) {
  field(wan.bandwidth, {.key = "bandwidth",
                        .help = "Payload that the circuit carries, in each direction.",
                        .required = true,
                        .min = 1,
                        .max = 1e24});
  field(wan.latency, delay("latency", "The round trip, which every request adds."));
  field(wan.window, at_least_one("window", "TCP's window: a connection moves this much a round trip."));
}

void describe(WorkerLossSpec& loss, Fields& field) {
  field(loss.at, {.key = "at", .help = "From the start of the run.", .required = true, .max = years(10).si});
  field(loss.workers, {.key = "workers", .help = "How many lose their share.", .min = 1, .max = 1e7});
}

void describe(TierPricesSpec& prices, Fields& field) {
  field(prices.per_tb_month, price("per_tb_month", "For 10^12 bytes over 730 hours."));
  field(prices.billed_on,
        {"billed_on", "If left out: used for an object store or with no capacity, and otherwise capacity."});
  field(prices.per_tb_egress, price("per_tb_egress", "For each 10^12 bytes read out of the tier."));
  field(prices.per_million_requests, price("per_million_requests", "Reads and writes alike."));
  field(prices.worker_hour, price("worker_hour", "One node of a dedicated cache."));
  field(prices.circuit_month, price("circuit_month", "The WAN circuit."));
}

std::map<std::string, double> backends_of(const TierSpec& tier) {
  if (tier.backend) return {{*tier.backend, 1}};
  return tier.backends.value_or(std::map<std::string, double>{});
}

void describe(TierSpec& tier, Fields& field) {
  field(tier.kind, {.key = "kind", .help = "What the tier is.", .required = true});
  field(tier.read_bandwidth,
        at_least_one("read_bandwidth", "Of the whole tier. On the GPU nodes, their drives' if left out."));
  field(tier.write_bandwidth,
        at_least_one("write_bandwidth", "As read_bandwidth if left out. Reads and writes share the time."));
  field(tier.bandwidth_per_tb,
        at_least_one("bandwidth_per_tb", "Times the capacity, gives read_bandwidth where that is left out."));
  field(tier.capacity, {.key = "capacity", .help = "Usable, of the whole tier.", .max = 1e24});
  field(tier.latency, delay("latency", "Mean time to a request's first byte, unloaded."));
  field(tier.latency_p99, delay("latency_p99", "Its 99th percentile, which gives it a lognormal tail."));
  field(tier.connection_bandwidth, at_least_one("connection_bandwidth", "What one connection can move."));
  field(tier.request_rate, at_least_one("request_rate", "Requests a second, of the whole tier."));
  field(tier.network, {"network", "The NICs that reach it; frontend if left out, but fabric for nvme-of."});
  field(tier.wire_efficiency, {.key = "wire_efficiency",
                               .help = "The share of a GPU node's line rate that is payload.",
                               .min = 0.01,
                               .max = 1});
  field(tier.gpudirect, {"gpudirect", "Data goes straight to the GPU, with no bounce through host memory."});
  field(tier.bulk_connections, {.key = "bulk_connections",
                                .help = "Connections a node, for checkpoints, ingest and preloading.",
                                .min = 1});
  field(tier.bulk_request_size, at_least_one("bulk_request_size", "The size of their requests."));
  field(tier.wan, {"wan", "The circuit to a tier in another region or cloud."});
  field(tier.prices, {"prices", "In dollars."});
  describe_cache(tier, field);
}

}  // namespace clustersim
