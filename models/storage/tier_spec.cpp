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
  field(tier.backend, {"backend", "The tier that serves a cache's misses."});
  field(tier.backends,
        {.key = "backends",
         .help = "In place of backend: several tiers by name, each with its fraction of the data set.",
         .max = 1,
         .positive = true});
  field(tier.placement,
        {"placement", "Whether a cache runs on the GPU nodes (the default) or on dedicated nodes."});
  field(tier.workers,
        {.key = "workers",
         .help = "Number of cache worker nodes; for a co-located cache, all the GPU nodes if left out.",
         .min = 1,
         .max = 1e7});
  field(tier.worker_bandwidth,
        at_least_one("worker_bandwidth", "Payload bandwidth that one worker can serve."));
  field(tier.worker_request_rate,
        at_least_one("worker_request_rate", "Requests per second that one worker can serve."));
  field(tier.worker_capacity, {.key = "worker_capacity",
                               .help = "Flash capacity per worker, used when capacity is left out.",
                               .max = 1e24});
  field(tier.worker_memory, {.key = "worker_memory",
                             .help = "DRAM per worker that also caches data, and takes load off the drives.",
                             .max = 1e24});
  field(tier.worker_cores, {"worker_cores", "CPU cores that a co-located worker takes from data decoding."});
  field(tier.eviction,
        {"eviction", "Eviction policy; if left out lru, or for a page cache random, which fits Linux best."});
  field(tier.warm, {"warm", "The cache is full when the run starts. Filling it is still billed."});
  field(tier.preload, {"preload", "The cache fills itself from the backend during the first steps."});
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
                        .help = "Payload bandwidth of the circuit, in each direction.",
                        .required = true,
                        .min = 1,
                        .max = 1e24});
  field(wan.latency, delay("latency", "Round-trip time, added to every request."));
  field(wan.window,
        at_least_one("window", "TCP window: the bytes that one connection moves per round trip."));
}

void describe(WorkerLossSpec& loss, Fields& field) {
  field(loss.at,
        {.key = "at", .help = "Time from the start of the run.", .required = true, .max = years(10).si});
  field(loss.workers,
        {.key = "workers", .help = "How many workers lose their cached data.", .min = 1, .max = 1e7});
}

void describe(TierPricesSpec& prices, Fields& field) {
  field(prices.per_tb_month, price("per_tb_month", "Dollars per TB-month (10^12 bytes for 730 hours)."));
  field(prices.billed_on, {"billed_on",
                           "Whether used bytes or capacity is billed; if left out, used for an object store "
                           "or a tier with no capacity, and otherwise capacity."});
  field(prices.per_tb_egress, price("per_tb_egress", "Dollars per TB (10^12 bytes) read out of the tier."));
  field(prices.per_million_requests,
        price("per_million_requests", "Dollars per million requests, reads and writes alike."));
  field(prices.worker_hour, price("worker_hour", "Dollars per hour for one node of a dedicated cache."));
  field(prices.circuit_month, price("circuit_month", "Dollars per month for the WAN circuit."));
}

std::map<std::string, double> backends_of(const TierSpec& tier) {
  if (tier.backend) return {{*tier.backend, 1}};
  return tier.backends.value_or(std::map<std::string, double>{});
}

void describe(TierSpec& tier, Fields& field) {
  field(tier.kind, {.key = "kind", .help = "The kind of storage.", .required = true});
  field(tier.read_bandwidth, at_least_one("read_bandwidth",
                                          "Total read bandwidth of the tier. For a tier on the GPU nodes, "
                                          "that of their drives if left out."));
  field(tier.write_bandwidth, at_least_one("write_bandwidth",
                                           "Total write bandwidth; read_bandwidth if left out. Reads and "
                                           "writes compete for the tier's time."));
  field(tier.bandwidth_per_tb,
        at_least_one("bandwidth_per_tb",
                     "Read bandwidth per TB of capacity, used when read_bandwidth is left out."));
  field(tier.capacity, {.key = "capacity", .help = "Total usable capacity of the tier.", .max = 1e24});
  field(tier.latency, delay("latency", "Mean time to first byte of a request, with no load."));
  field(tier.latency_p99,
        delay("latency_p99", "99th percentile of the latency, which gives it a lognormal tail."));
  field(tier.connection_bandwidth,
        at_least_one("connection_bandwidth", "Maximum bandwidth of one connection."));
  field(tier.request_rate, at_least_one("request_rate", "Maximum requests per second of the whole tier."));
  field(tier.network,
        {"network", "The network that reaches the tier; frontend if left out, but fabric for nvme-of."});
  field(tier.wire_efficiency, {.key = "wire_efficiency",
                               .help = "The fraction of a GPU node's line rate that is payload.",
                               .min = 0.01,
                               .max = 1});
  field(
      tier.gpudirect,
      {"gpudirect", "GPUDirect Storage: data goes straight to the GPU, with no bounce through host memory."});
  field(tier.bulk_connections, {.key = "bulk_connections",
                                .help = "Connections per node for checkpoints, ingest and preloading.",
                                .min = 1});
  field(tier.bulk_request_size, at_least_one("bulk_request_size", "Request size on those connections."));
  field(tier.wan, {"wan", "The circuit to a tier in another region or cloud."});
  field(tier.prices, {"prices", "The tier's prices, in dollars."});
  describe_cache(tier, field);
}

}  // namespace clustersim
