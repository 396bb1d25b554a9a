#include "sim/scenario/audit_spec.hpp"

#include "models/fields/fields.hpp"

namespace clustersim {

void describe(AuditThresholds& thresholds, Fields& field) {
  field(thresholds.bisection, {.key = "bisection", .help = "Maximum oversubscription: 2 for 2:1.", .min = 1});
  field(thresholds.node_bandwidth,
        {"node_bandwidth", "Minimum fabric bandwidth per 8 GPUs, in each direction."});
  field(thresholds.storage_read, {"storage_read", "Minimum storage read bandwidth per GPU."});
  field(thresholds.storage_write, {"storage_write", "Minimum storage write bandwidth per GPU."});
  field(thresholds.gpudirect, {"gpudirect", "Minimum GPUDirect read bandwidth per 8 GPUs."});
  field(thresholds.pcie_gen5, {"pcie_gen5", "Minimum PCIe bandwidth per GPU, in each direction."});
  field(thresholds.mfu, {.key = "mfu", .help = "Minimum MFU, as a fraction.", .max = 1});
  field(thresholds.power,
        {.key = "power", .help = "Minimum site power, as a multiple of the peak draw.", .max = 100});
  field(thresholds.cooling,
        {.key = "cooling", .help = "Minimum site cooling, as a multiple of the peak draw.", .max = 100});
}

void describe(AuditDeclarations& declared, Fields& field) {
  for (std::size_t rule = 0; rule < rule_count; ++rule) {
    const RuleEntry& entry = rule_entries[rule];
    if (entry.evidence == Evidence::declaration) field(declared.holds[rule], {entry.name, entry.statement});
  }
}

void describe(AuditWaivers& waivers, Fields& field) {
  for (std::size_t rule = 0; rule < rule_count; ++rule)
    field(waivers.reasons[rule], {rule_entries[rule].name, "Why the rule does not apply."});
}

void describe(AuditSpec& audit, Fields& field) {
  field(
      audit.declared,
      {"declared", "Facts that cannot be simulated. A rule whose fact is left out is reported as unknown."});
  field(audit.thresholds, {"thresholds", "Thresholds that replace the rules' defaults."});
  field(audit.waive, {"waive", "Rules to waive, each with a reason. A waived rule is still shown."});
}

}  // namespace clustersim
