
#include "models/fields/codec.hpp"
#include "models/units/lists.hpp"
#include "models/units/readable.hpp"
#include "sim/report/command_reports.hpp"
#include "sim/report/result_parts.hpp"

namespace clustersim {

std::string collective_json(const CollectiveStudy& study) {
  OutputJson json{{"version", 1},
                  {"name", study.name},
                  {"op", name_of(study.op)},
                  {"gpus", study.gpus},
                  {"nodes", study.nodes}};
  for (const CollectivePoint& point : study.points) {
    json["points"].push_back({{"bytes", static_cast<std::int64_t>(point.size.si)},
                              {"time_s", point.time},
                              {"algorithm_bandwidth_bytes_per_s", point.algorithm_bandwidth},
                              {"bus_bandwidth_bytes_per_s", point.bus_bandwidth},
                              {"algorithm", point.algorithm},
                              {"protocol", point.protocol},
                              {"limit", point.limit}});
  }
  json["fabric"] = fabric_json(study.fabric);
  json["fabric"].erase("links");
  json["fabric"].erase("hottest_link");
  json["fabric"].erase("congestion");
  json["assumptions"] = study.assumptions;
  json["warnings"] = study.warnings;
  return json_text(json);
}

std::string collective_csv(const CollectiveStudy& study) {
  std::string text =
      "bytes,time_s,algorithm_bandwidth_bytes_per_s,bus_bandwidth_bytes_per_s,algorithm,protocol,limit\n";
  for (const CollectivePoint& point : study.points) {
    text +=
        fmt::format("{:.0f},{},{},{},{},{},{}\n", point.size.si, point.time.si, point.algorithm_bandwidth.si,
                    point.bus_bandwidth.si, point.algorithm, point.protocol, point.limit);
  }
  return text;
}

std::string collective_text(const CollectiveStudy& study, Terminal terminal) {
  std::vector<Fact> facts{{"Collective", fmt::format("{} on {} GPU{} in {} node{}", name_of(study.op),
                                                     with_commas(study.gpus), study.gpus == 1 ? "" : "s",
                                                     with_commas(study.nodes), study.nodes == 1 ? "" : "s")}};
  append(facts, fabric_facts(study.fabric));
  std::vector<TableRow> rows{
      {"size (B)", "time (us)", "algbw (GB/s)", "busbw (GB/s)", "algorithm", "protocol", "limit"}};
  for (const CollectivePoint& point : study.points) {
    rows.push_back({fmt::format("{:.0f}", point.size.si), fmt::format("{:.1f}", point.time / microseconds(1)),
                    fmt::format("{:.2f}", point.algorithm_bandwidth / gigabytes_per_second(1)),
                    fmt::format("{:.2f}", point.bus_bandwidth / gigabytes_per_second(1)), point.algorithm,
                    point.protocol, point.limit});
  }
  std::string text = terminal.bold(printable(study.name)) + "\n\n" + terminal.facts(facts) + "\n" +
                     terminal.table(rows, "rrrrlll");
  if (!study.warnings.empty() || !study.assumptions.empty()) text += "\n";
  for (const std::string& warning : study.warnings) text += terminal.warning(wrapped(warning, "Warning: "));
  for (const std::string& assumption : study.assumptions)
    text += terminal.dim(wrapped(assumption, "Assumed: "));
  return text;
}

}  // namespace clustersim
