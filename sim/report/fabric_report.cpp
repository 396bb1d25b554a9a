#include <fmt/format.h>

#include "models/units/readable.hpp"
#include "sim/report/result_parts.hpp"

namespace clustersim {

OutputJson fabric_json(const FabricReport& report) {
  const FabricInventory& parts = report.inventory;
  const auto whole = [](double count) { return static_cast<std::int64_t>(count); };
  OutputJson json{{"tiers", parts.tiers},
                  {"bisection_bytes_per_s", report.bisection},
                  {"nics", whole(parts.nics)},
                  {"switches", whole(parts.switches())},
                  {"leaf_switches", whole(parts.leaf_switches)},
                  {"spine_switches", whole(parts.spine_switches)},
                  {"core_switches", whole(parts.core_switches)},
                  {"switch_ports", whole(parts.switch_ports)},
                  {"optics", whole(parts.optics)}};
  for (std::size_t kind = 0; kind < link_kinds; ++kind) {
    const LinkCounters& links = report.links[kind];
    json["links"][names_of(LinkKind{})[kind]] = {{"carried_bytes", links.carried},
                                                 {"mean_utilization", links.mean_utilization},
                                                 {"peak_utilization", links.peak_utilization}};
  }
  json["hottest_link"] = report.hottest ? OutputJson{{"name", report.hottest->name},
                                                     {"utilization", report.hottest->utilization}}
                                        : OutputJson();
  return json;
}

std::vector<Fact> fabric_facts(const FabricReport& report) {
  std::vector<Fact> facts;
  const FabricInventory& parts = report.inventory;
  if (parts.tiers > 0) {
    facts.push_back({"Fabric", fmt::format("{}-tier, {} bisection; switches {}, optics {}", parts.tiers,
                                           readable(report.bisection), with_commas(parts.switches()),
                                           with_commas(parts.optics))});
  }
  if (!report.hottest) return facts;
  std::string busy;
  for (std::size_t kind = 0; kind < link_kinds; ++kind) {
    const LinkCounters& links = report.links[kind];
    if (links.carried.si == 0) continue;
    busy += fmt::format("{}{} {}", busy.empty() ? "" : ", ", names_of(LinkKind{})[kind],
                        percent(links.mean_utilization));
  }
  facts.push_back({"Link use", fmt::format("{}; hottest is {} at {}", busy, report.hottest->name,
                                           percent(report.hottest->utilization))});
  return facts;
}

}  // namespace clustersim
