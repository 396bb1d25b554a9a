#include <algorithm>
#include <filesystem>

#include "models/fields/codec.hpp"
#include "models/units/lists.hpp"
#include "models/units/readable.hpp"
#include "sim/report/command_reports.hpp"
#include "sim/report/csv.hpp"
#include "sim/report/json.hpp"
#include "sim/report/page.hpp"
#include "sim/report/terminal.hpp"
#include "sim/scenario/text/text_scan.hpp"

namespace clustersim {
namespace {

using ImportRow = OutputJson;  // By column.

double gigabits(Bandwidth rate) { return rate / gigabits_per_second(1); }
int bit(bool flag) { return flag ? 1 : 0; }

ImportRow row_from(const std::string& file, int line) {
  const std::string source = std::filesystem::path(file).stem().string();
  return {{"id", fmt::format("{}-{}", source, line)}, {"source", source}};
}

void add_cluster(const ClusterSpec& cluster, const std::string& gpu, ImportRow& row) {
  const FabricSpec fabric = cluster.fabric.value_or(FabricSpec{});
  row.update({{"gpu", gpu},
              {"gpus", cluster.gpus()},
              {"gpus_per_node", cluster.node.gpus},
              {"nvlink_domain", cluster.gpus_per_domain()},
              {"nics_per_node", cluster.node.nics.count},
              {"nic_gbps", gigabits(cluster.node.nics.bandwidth)},
              {"network_kind", name_of(fabric.kind)}});
}

std::vector<ImportRow> rows_of(const NcclShortfall& found) {
  const NcclTable& table = found.measured;
  std::vector<ImportRow> rows;
  for (const NcclTable::Row& measured : table.rows) {
    ImportRow& row = rows.emplace_back(row_from(table.file, measured.line));
    row.update({{"gpu", found.gpu}, {"gpus", table.ranks}, {"gpus_per_node", table.ranks / table.hosts}});
    if (const auto& cluster = found.cluster) {
      add_cluster(*cluster, found.gpu, row);
      if (cluster->nvlink.nvls) row["nvls"] = bit(*cluster->nvlink.nvls);
      row["sharp"] = bit(cluster->fabric && cluster->fabric->sharp);
    }
    // Rounded to the log's digits, which the change of unit blurs.
    const auto tidy = [](double number) { return *plain_number(fmt::format("{:.12g}", number)); };
    row.update({{"collective", name_of(table.op)},
                {"bytes", measured.size},
                {"time_us", tidy(measured.time / microseconds(1))},
                {"busbw_gbs", tidy(measured.bus_bandwidth / gigabytes_per_second(1))},
                {"assumed", found.nics_assumed ? "nics_per_node;nic_gbps;network_kind" : ""}});
  }
  return rows;
}

/// Each part of the job and the cluster goes whole into a cell, so that nothing of them is lost.
ImportRow row_of(const StepShortfall& found) {
  ImportRow row = row_from(found.measured.file, found.measured.line);
  row.update(
      {{"step_time_s", found.measured.median}, {"global_batch", or_null(found.measured.global_batch)}});
  if (!found.scenario) return row;
  row.update(
      {{"gpus", found.scenario->cluster.gpus()}, {"gpus_per_node", found.scenario->cluster.node.gpus}});
  const OutputJson written = OutputJson::parse(found.written);
  for (const char* section : {"cluster", "job"}) {
    for (const auto& [key, value] : written[section].items()) {
      row[fmt::format("{}.{}", section, key)] = value.is_string() ? value.get<std::string>() : value.dump();
    }
  }
  return row;
}

std::string text_of(const NcclShortfall& found) {
  const NcclTable& table = found.measured;
  std::string text = fmt::format("{}: {} on {} GPUs of {}{}\n", table.file, name_of(table.op), table.ranks,
                                 counted(table.hosts, "node"),
                                 table.groups > 1 ? fmt::format(", in each of {} groups", table.groups) : "");
  std::vector<TableRow> rows{{"size", "time", "busbw", "expected", "reached"}};
  for (std::size_t at = 0; at < table.rows.size(); ++at) {
    const NcclTable::Row& row = table.rows[at];
    rows.push_back({readable(row.size), readable(row.time), readable(row.bus_bandwidth)});
    if (!found.cluster) continue;
    rows.back().push_back(readable(found.expected[at].bus_bandwidth));
    rows.back().push_back(percent(found.expected[at].time / row.time));
  }
  if (!found.cluster) rows.front().resize(3);
  text += Terminal().table(rows, "rrrrr") + wrapped(found.verdict, "  ");
  if (!found.nics_assumed) return text;
  const NicsSpec& nics = found.cluster->node.nics;
  return text + wrapped(fmt::format("The log does not state the NICs: {} of {} Gb/s per node are assumed for "
                                    "a group, as on the reference server. State cluster.node.nics, in a "
                                    "scenario imported with the log or with --set.",
                                    nics.count, gigabits(nics.bandwidth)),
                        "  ");
}

}  // namespace

std::string notes_text(const std::vector<ImportNote>& notes) {
  std::vector<ImportNote> sorted = notes;
  std::ranges::stable_sort(sorted, {}, &ImportNote::kind);
  std::string text;
  for (const auto& [kind, place, note] : sorted) {
    text += fmt::format("{}: {}{}{}\n", name_of(kind), place, place.empty() ? "" : ": ", note);
  }
  return text;
}

std::string shortfalls_text(const Shortfalls& shortfalls) {
  std::string text = summed(shortfalls.collectives, text_of);
  for (const StepShortfall& found : shortfalls.steps) {
    const LoggedSteps& steps = found.measured;
    text += fmt::format("{}: {} per step", at_line(steps.file, steps.line), readable(steps.median));
    text += steps.count == 1 ? ", from one log line\n"
                             : fmt::format(" (median of {} log lines; P10 {}, P90 {})\n", steps.count,
                                           readable(steps.p10), readable(steps.p90));
    text += wrapped(found.verdict, "  ");
  }
  return text;
}

std::string shortfalls_json(const Shortfalls& shortfalls, const std::vector<ImportNote>& notes) {
  const OutputJson none = OutputJson::array();
  OutputJson json{{"version", 1}, {"collectives", none}, {"steps", none}, {"notes", none}};
  for (const NcclShortfall& found : shortfalls.collectives) {
    const NcclTable& table = found.measured;
    OutputJson points;
    for (std::size_t at = 0; at < table.rows.size(); ++at) {
      const NcclTable::Row& row = table.rows[at];
      points.push_back(
          {{"bytes", row.size},
           {"time_s", row.time},
           {"bus_bandwidth_bytes_per_s", row.bus_bandwidth},
           {"expected_time_s", found.cluster ? OutputJson(found.expected[at].time) : OutputJson()}});
    }
    json["collectives"].push_back({{"file", table.file},
                                   {"op", name_of(table.op)},
                                   {"gpus", table.ranks},
                                   {"nodes", table.hosts},
                                   {"groups", table.groups},
                                   {"nics_assumed", found.nics_assumed},
                                   {"points", points},
                                   {"verdict", found.verdict}});
  }
  for (const StepShortfall& found : shortfalls.steps) {
    const LoggedSteps& steps = found.measured;
    json["steps"].push_back({{"file", steps.file},
                             {"line", steps.line},
                             {"count", steps.count},
                             {"global_batch", or_null(steps.global_batch)},
                             {"time_s", {{"p10", steps.p10}, {"p50", steps.median}, {"p90", steps.p90}}},
                             {"expected_time_s", or_null(found.expected)},
                             {"verdict", found.verdict}});
  }
  for (const auto& [kind, place, text] : notes) {
    json["notes"].push_back({{"kind", name_of(kind)}, {"place", place}, {"text", text}});
  }
  return json_text(json);
}

std::string measurements_csv(const Shortfalls& shortfalls) {
  if (!shortfalls.collectives.empty() && !shortfalls.steps.empty()) {
    throw InputError("", "nccl-tests output and training logs make different tables; import them separately");
  }
  std::vector<ImportRow> rows;
  for (const NcclShortfall& found : shortfalls.collectives) append(rows, rows_of(found));
  for (const StepShortfall& found : shortfalls.steps) rows.push_back(row_of(found));
  std::vector<std::string> columns;
  for (const ImportRow& row : rows) {
    for (const auto& [column, cell] : row.items()) {
      if (!contains(columns, column)) columns.push_back(column);
    }
  }
  Csv csv;
  csv.texts(columns).end_row();
  for (const ImportRow& row : rows) {
    for (const std::string& column : columns) {
      const OutputJson cell = row.value(column, OutputJson());
      cell.is_number() ? csv.number(cell.get<double>())
                       : csv.text(cell.is_null() ? "" : cell.get<std::string>());
    }
    csv.end_row();
  }
  return csv.str();
}

}  // namespace clustersim
