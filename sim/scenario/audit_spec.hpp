#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "models/units/units.hpp"

namespace clustersim {

enum class Rule {
  bisection,
  node_bandwidth,
  storage_read,
  storage_write,
  gpudirect,
  pcie_gen5,
  tensor_in_nvlink,
  nodes_fit_layout,
  mfu,
  power,
  cooling,
  data_in_region,
  data_on_flash,
  checkpoints_on_flash,
  object_backed,
  checkpoints_durable,
  checkpoints_pruned,
  preprocessing_off_gpus,
  numa_local,
  restore_rehearsed,
  gang_scheduling,
  automatic_requeue,
  own_compartment,
  private_networks,
  no_public_ips,
  customer_managed_keys,
  operators_apart,
  checkpoints_classified,
  audit_stream,
  headroom,
  window,
};

/// What settles a rule. One that simulation cannot settle takes a declaration, in `audit.declared`.
enum class Evidence { cluster, job, declaration };

struct RuleEntry {
  std::string_view name;
  Evidence evidence;
  std::string_view statement;  // What holds where the rule passes.
};

/// By Rule.
inline constexpr auto rule_entries = std::to_array<RuleEntry>({
    {"bisection", Evidence::cluster, "The fabric is non-blocking."},
    {"node_bandwidth", Evidence::cluster, "A node has enough fabric bandwidth for its GPUs."},
    {"storage_read", Evidence::job, "The data's storage tier has enough read bandwidth per GPU."},
    {"storage_write", Evidence::job, "The checkpoints' storage tier has enough write bandwidth per GPU."},
    {"gpudirect", Evidence::job, "Each node reads its data fast enough, by GPUDirect."},
    {"pcie_gen5", Evidence::cluster, "Each GPU has 16 lanes of PCIe Gen5, or better."},
    {"tensor_in_nvlink", Evidence::job, "Every tensor-parallel group lies inside one NVLink domain."},
    {"nodes_fit_layout", Evidence::job, "The nodes divide evenly into the layout."},
    {"mfu", Evidence::job, "The run's MFU, against the BF16 peak, is high enough."},
    {"power", Evidence::cluster, "The site can power every node at its full rating."},
    {"cooling", Evidence::cluster, "The site can cool every node at its full rating."},
    {"data_in_region", Evidence::job, "Training reads no data over a wide-area link."},
    {"data_on_flash", Evidence::job, "Training reads from flash."},
    {"checkpoints_on_flash", Evidence::job, "Checkpoints are first written to flash."},
    {"object_backed", Evidence::job, "An object store backs the data and the checkpoints."},
    {"checkpoints_durable", Evidence::job, "Checkpoints survive the loss of the GPU nodes."},
    {"checkpoints_pruned", Evidence::job, "Old checkpoints are deleted."},
    {"preprocessing_off_gpus", Evidence::declaration,
     "The data set is preprocessed on machines without GPUs."},
    {"numa_local", Evidence::declaration, "No NIC's traffic crosses between CPU sockets."},
    {"restore_rehearsed", Evidence::declaration, "A restore from a checkpoint has been rehearsed."},
    {"gang_scheduling", Evidence::declaration, "The scheduler starts all of a job's nodes or none."},
    {"automatic_requeue", Evidence::declaration, "A failed job is requeued automatically."},
    {"own_compartment", Evidence::declaration, "Training has a compartment, project or account of its own."},
    {"private_networks", Evidence::declaration, "The fabric and the bastion paths are private."},
    {"no_public_ips", Evidence::declaration, "No training node has a public IP address."},
    {"customer_managed_keys", Evidence::declaration,
     "Storage is encrypted with keys that the customer manages."},
    {"operators_apart", Evidence::declaration, "Cluster operators cannot read the data."},
    {"checkpoints_classified", Evidence::declaration,
     "Checkpoints and weights are classified like their data."},
    {"audit_stream", Evidence::declaration, "An audit stream records who ran what on which data."},
    {"headroom", Evidence::cluster, "The switches' PFC headroom keeps the longest cable lossless."},
    {"window", Evidence::cluster, "Connections between sites keep enough data in flight to fill their link."},
});
inline constexpr std::size_t rule_count = rule_entries.size();

constexpr const RuleEntry& entry_of(Rule rule) { return rule_entries.at(static_cast<std::size_t>(rule)); }
constexpr std::string_view statement_of(Rule rule) { return entry_of(rule).statement; }

constexpr std::array<std::string_view, rule_count> names_of(Rule) {
  std::array<std::string_view, rule_count> names;
  std::ranges::transform(rule_entries, names.begin(), &RuleEntry::name);
  return names;
}

class Fields;

/// The vendors' usual figures; docs/studies.md has the sources.
struct AuditThresholds {
  double bisection = 1;
  Bandwidth node_bandwidth = gigabits_per_second(800);
  Bandwidth storage_read = gigabytes_per_second(0.4);
  Bandwidth storage_write = gigabytes_per_second(0.4);
  Bandwidth gpudirect = gigabytes_per_second(40);
  Bandwidth pcie_gen5 = gigabytes_per_second(63);
  double mfu = 0.5;
  double power = 1;
  double cooling = 1;
};

struct AuditDeclarations {
  std::array<std::optional<bool>, rule_count> holds;  // By rule.
};

struct AuditWaivers {
  std::array<std::optional<std::string>, rule_count> reasons;  // By rule.
};

/// Read by `audit` alone: none of it changes a simulation.
struct AuditSpec {
  AuditDeclarations declared;
  AuditThresholds thresholds;
  AuditWaivers waive;
};

void describe(AuditThresholds& thresholds, Fields& field);
void describe(AuditDeclarations& declared, Fields& field);
void describe(AuditWaivers& waivers, Fields& field);
void describe(AuditSpec& audit, Fields& field);

}  // namespace clustersim
