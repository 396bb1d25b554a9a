
#include "models/fields/codec.hpp"
#include "models/storage/latency_tail.hpp"
#include "models/units/lists.hpp"
#include "models/units/readable.hpp"
#include "sim/scenario/validate/validate.hpp"

namespace clustersim {
namespace {

class TierRules {
 public:
  TierRules(Scenario& scenario, const std::string& name, Problems& problems)
      : scenario_(scenario),
        cluster_(scenario.cluster),
        tier_(scenario.storage.at(name)),
        path_("storage." + name),
        refuse{problems, path_ + "."} {}

  void check() {
    refuse_foreign_fields();
    check_bandwidth();
    check_latency();
    check_network();
    if (tier_.kind == TierKind::local_nvme) check_drives();
    if (tier_.kind == TierKind::cache) check_workers();
    if (tier_.is_cache()) check_cache();
    if (tier_.worker_losses && tier_.workers) check_losses();
    check_prices();
  }

 private:
  void assume(std::string_view what) { add_text(scenario_.assumptions, "{} {}.", path_, what); }

  void refuse_foreign_fields() {
    const auto only = [&](bool applies, std::string_view kinds,
                          std::initializer_list<std::pair<std::string_view, bool>> fields) {
      for (const auto& [field, given] : fields) {
        if (applies || !given) continue;
        refuse(std::string(field), "is for {}, and this tier's kind is {}; remove it", kinds,
               name_of(tier_.kind));
      }
    };
    only(tier_.is_cache(), "a cache",
         {{"backend", tier_.backend.has_value()},
          {"backends", tier_.backends.has_value()},
          {"eviction", tier_.eviction.has_value()},
          {"warm", tier_.warm.has_value()},
          {"preload", tier_.preload.has_value()}});
    only(tier_.kind == TierKind::cache, "the kind \"cache\"",
         {{"placement", tier_.placement.has_value()},
          {"workers", tier_.workers.has_value()},
          {"worker_bandwidth", tier_.worker_bandwidth.has_value()},
          {"worker_request_rate", tier_.worker_request_rate.has_value()},
          {"worker_capacity", tier_.worker_capacity.has_value()},
          {"worker_memory", tier_.worker_memory.has_value()},
          {"worker_cores", tier_.worker_cores.has_value()},
          {"worker_losses", tier_.worker_losses.has_value()}});
    only(!goes_with_nodes(tier_), "a tier across a network",
         {{"network", tier_.network.has_value()}, {"wan", tier_.wan.has_value()}});
  }

  void check_bandwidth() {
    if (tier_.bandwidth_per_tb && !tier_.read_bandwidth) {
      if (!tier_.capacity || tier_.capacity->si == 0) {
        return refuse("capacity",
                      "is missing; this tier's bandwidth grows with it, so give one, such as \"500 TB\"");
      }
      tier_.read_bandwidth = *tier_.bandwidth_per_tb * (*tier_.capacity / terabytes(1));
    }
    if (tier_.kind == TierKind::local_nvme) return;
    if (!tier_.write_bandwidth) tier_.write_bandwidth = tier_.read_bandwidth;
    if (!tier_.read_bandwidth && !tier_.is_cache())
      assume("has no read_bandwidth, so its servers never limit reads");
  }

  void check_latency() {
    if (!tier_.latency) {
      tier_.latency = traits_of(tier_.kind).latency;
      if (tier_.latency->si > 0)
        assume("has a latency of " + readable(*tier_.latency) + ", as is typical of its kind");
    }
    const Seconds most = *tier_.latency * heaviest_tail;
    if (tier_.latency_p99 && (*tier_.latency_p99 < *tier_.latency || *tier_.latency_p99 > most)) {
      refuse("latency_p99", "got {}; with a mean latency of {}, a lognormal tail allows from that to {}",
             readable(*tier_.latency_p99), readable(*tier_.latency), readable(most));
    }
  }

  void check_network() {
    if (goes_with_nodes(tier_)) return;
    const bool has_fabric = cluster_.node.nics.count > 0;
    if (!tier_.network) {
      tier_.network =
          tier_.kind == TierKind::nvme_of && has_fabric ? StorageNetwork::fabric : StorageNetwork::frontend;
    }
    if (tier_.network == StorageNetwork::fabric && !has_fabric) {
      refuse("network",
             R"(is "fabric", but the nodes have no NICs for one; give cluster.node.nics, or use "frontend")");
    }
  }

  void check_drives() {
    const NvmeSpec& nvme = cluster_.node.nvme;
    if (capacity_of(tier_, cluster_).si == 0 || (!tier_.read_bandwidth && nvme.read_bandwidth.si == 0)) {
      return refuse("kind", "needs drives, and the nodes have none; give cluster.node.nvme");
    }
    if (!tier_.read_bandwidth && !tier_.write_bandwidth) return;
    // Figures of its own stand in for the nodes' drives, in both directions.
    if (!tier_.read_bandwidth) tier_.read_bandwidth = nvme.read_bandwidth * cluster_.nodes;
    if (!tier_.write_bandwidth) tier_.write_bandwidth = tier_.read_bandwidth;
  }

  void check_workers() {
    if (!tier_.placement) tier_.placement = CachePlacement::co_located;
    if (tier_.dedicated()) {
      if (!tier_.workers)
        return refuse("workers", "is missing; give the number of nodes of the dedicated cache");
      if (!tier_.worker_bandwidth && !tier_.read_bandwidth) {
        tier_.worker_bandwidth = gigabits_per_second(100) * tier_.wire_efficiency;
        assume("has workers that each fill a 100 Gb/s NIC");
      }
      return;
    }
    if (!tier_.workers) tier_.workers = cluster_.nodes;
    const HostSpec& host = cluster_.node.host;
    if (*tier_.workers > cluster_.nodes) {
      refuse("workers", "got {}, but a co-located cache has at most one on each of the {} nodes",
             *tier_.workers, cluster_.nodes);
    }
    if (tier_.wan) refuse("wan", "cannot be in front of a co-located cache; put it on the backend");
    if (tier_.worker_memory && *tier_.worker_memory > host.memory) {
      refuse("worker_memory", "got {}, but a node has {}", readable(*tier_.worker_memory),
             readable(host.memory));
    }
  }

  void check_cache() {
    const bool page_cache = tier_.kind == TierKind::page_cache;
    if (!tier_.eviction) tier_.eviction = page_cache ? Eviction::random : Eviction::lru;
    if (tier_.backend.has_value() == tier_.backends.has_value()) {
      refuse("backend", "{}",
             tier_.backend ? "cannot be combined with backends; keep one"
                           : "is missing; name the tier that misses go to");
    }
    if (tier_.dedicated() && !tier_.workers) return;
    const Bytes capacity = capacity_of(tier_, cluster_);
    if (!tier_.capacity && capacity.si == 0) {
      refuse("capacity", "is missing, and the workers have no drives to derive it from; give it");
    }
    if (!tier_.on_nodes()) return;
    const NodeSpec& node = cluster_.node;
    const Bytes on_one =
        page_cache ? node.host.memory : node.nvme.capacity + tier_.worker_memory.value_or(Bytes{});
    const Bytes there = on_one * tier_.workers.value_or(cluster_.nodes);
    if (capacity > there * (1 + 1e-9)) {
      refuse(tier_.capacity ? "capacity" : "worker_capacity",
             "comes to {}, but the {} that it runs on hold {}; lower it{}", readable(capacity),
             page_cache ? "nodes' memories" : "nodes", readable(there),
             page_cache ? "" : ", or raise cluster.node.nvme.capacity");
    }
  }

  void check_losses() {
    for (std::size_t index = 0; index < tier_.worker_losses->size(); ++index) {
      const int lost = (*tier_.worker_losses)[index].workers;
      if (lost <= *tier_.workers) continue;
      refuse(fmt::format("worker_losses.{}.workers", index), "got {}, but the cache has {}; lower it", lost,
             *tier_.workers);
    }
  }

  void check_prices() {
    TierPricesSpec& prices = tier_.prices;
    const bool bounded = capacity_of(tier_, cluster_).si < unlimited;
    if (!prices.billed_on) {
      prices.billed_on = bounded && tier_.kind != TierKind::object ? BilledOn::capacity : BilledOn::used;
    }
    if (prices.billed_on != BilledOn::used && !bounded) {
      refuse("prices.billed_on", R"(needs the tier's capacity; give that, or use "used")");
    }
    if (prices.circuit_month && !tier_.wan) {
      scenario_.warnings.push_back(
          path_ + " is billed for a circuit but has no wan, so no circuit limits its speed.");
    }
  }

  Scenario& scenario_;
  const ClusterSpec& cluster_;
  TierSpec& tier_;
  std::string path_;
  FieldProblems refuse;
};

}  // namespace

void validate_tier(Scenario& scenario, const std::string& name, Problems& problems) {
  TierRules(scenario, name, problems).check();
}

}  // namespace clustersim
