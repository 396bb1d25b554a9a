#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "models/units/units.hpp"
#include "sim/scenario/audit_rule.hpp"

namespace clustersim {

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
