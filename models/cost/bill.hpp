#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "models/cost/prices_spec.hpp"

namespace clustersim {

enum class BillItem {
  gpus,
  spares,
  unused_commitment,
  storage,
  cache_nodes,
  requests,
  egress,
  circuits,
  energy,
  cpu_nodes,
  network,
  upkeep
};
inline constexpr std::size_t bill_items = 12;
constexpr std::array<std::string_view, bill_items> names_of(BillItem) {
  return {"gpus",     "spares", "unused_commitment", "storage", "cache_nodes", "requests", "egress",
          "circuits", "energy", "cpu_nodes",         "network", "upkeep"};
}

inline constexpr Joules kilowatt_hour{3.6e6};

/// Whether a bill's `unpriced` names the GPUs, so that its total is small change.
bool leaves_out_gpus(const std::vector<std::string>& unpriced);

/// An invoice.
struct Bill {
  std::array<Dollars, bill_items> items{};
  bool priced = false;  // Something had a price. Otherwise the items mean nothing.
  std::vector<std::string> unpriced;

  Dollars operator[](BillItem item) const { return items[static_cast<std::size_t>(item)]; }
  [[nodiscard]] Dollars total() const;
  /// Adds `units` at `price` each, or with no price, notes `what` as unpriced if any were used.
  void charge(BillItem item, double units, std::optional<Dollars> price, const std::string& what);
};

struct ClusterSpec;

/// How long a cluster is held, whatever runs on it.
struct Tenancy {
  Seconds time;
  Seconds preempted;  // Summed over the preemptible nodes, while they were away.
};

/// Those that a minimum term applies to: the spares, and the training GPUs that are not had by the hour.
double committed_gpus(const ClusterSpec& cluster, const PricesSpec& prices);

/// Charges the GPU nodes, the spares and their idle time; of an owned cluster, the fabric and the upkeep too.
void bill_nodes(const ClusterSpec& cluster, const PricesSpec& prices, const Tenancy& tenancy, Bill& bill);

void bill_energy(Joules energy, const PricesSpec& prices, Bill& bill);

}  // namespace clustersim
