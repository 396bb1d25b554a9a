#include <fmt/format.h>

#include "models/fields/codec.hpp"
#include "models/units/lists.hpp"
#include "models/units/readable.hpp"
#include "sim/report/result_parts.hpp"

namespace clustersim {
namespace {

std::string congestion_text(const FabricReport& report) {
  std::vector<std::string> paused;
  for (const LinkCounters& links : report.links) {
    if (links.paused_share > 0) add_text(paused, "{} {}", name_of(links.kind), percent(links.paused_share));
  }
  const CongestionReport& congestion = *report.congestion;
  return fmt::format(
      "{}: {}; the longest queue is {}; lossless up to {}", name_of(congestion.control),
      paused.empty() ? "no pauses" : "links are paused (PFC) for up to " + joined_by(paused, ", "),
      readable(congestion.peak_queue), readable(congestion.lossless_distance));
}

}  // namespace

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
                                                 {"peak_utilization", links.peak_utilization},
                                                 {"paused_s", links.paused},
                                                 {"paused_share", links.paused_share}};
  }
  json["hottest_link"] = report.hottest ? OutputJson{{"name", report.hottest->name},
                                                     {"utilization", report.hottest->utilization}}
                                        : OutputJson();
  json["sites"] = json["congestion"] = nullptr;
  if (const auto& sites = report.sites) {
    json["sites"] = {{"count", sites->count},
                     {"bandwidth_bytes_per_s", sites->bandwidth},
                     {"round_trip_s", sites->round_trip}};
  }
  if (const auto& congestion = report.congestion) {
    json["congestion"] = {{"control", name_of(congestion->control)},
                          {"paused_s", summed(report.links, &LinkCounters::paused)},
                          {"peak_queue_bytes", congestion->peak_queue},
                          {"lossless_distance_m", congestion->lossless_distance}};
  }
  return json;
}

std::vector<Fact> fabric_facts(const FabricReport& report) {
  std::vector<Fact> facts;
  const FabricInventory& parts = report.inventory;
  if (parts.tiers > 0) {
    facts.push_back({"Fabric", fmt::format("{}-tier, {} bisection; {} switches, {} optics", parts.tiers,
                                           readable(report.bisection), with_commas(parts.switches()),
                                           with_commas(parts.optics))});
  }
  if (const auto& sites = report.sites) {
    facts.push_back(
        {"Sites", fmt::format("{}, with {:g} Gb/s out of each site and a round trip of {}", sites->count,
                              sites->bandwidth / gigabits_per_second(1), readable(sites->round_trip))});
  }
  if (!report.hottest) return facts;
  if (report.congestion) facts.push_back({"Congestion", congestion_text(report)});
  std::string busy;
  for (std::size_t kind = 0; kind < link_kinds; ++kind) {
    const LinkCounters& links = report.links[kind];
    if (links.carried.si == 0) continue;
    busy += fmt::format("{}{} {}", busy.empty() ? "" : ", ", names_of(LinkKind{})[kind],
                        percent(links.mean_utilization));
  }
  facts.push_back({"Link use", fmt::format("{}; the busiest link is {} at {}", busy, report.hottest->name,
                                           percent(report.hottest->utilization))});
  return facts;
}

}  // namespace clustersim
