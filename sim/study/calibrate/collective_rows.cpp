#include <algorithm>
#include <cmath>

#include "models/fields/codec.hpp"
#include "models/units/lists.hpp"
#include "sim/scenario/load.hpp"
#include "sim/scenario/text/text_scan.hpp"
#include "sim/study/calibrate/rows.hpp"

namespace clustersim {
namespace {

using Row = std::map<std::string, std::string>;

std::string cell(const Row& row, const std::string& column) {
  const auto found = row.find(column);
  return found == row.end() ? "" : found->second;
}

double positive(const Row& row, const std::string& column, double most) {
  const std::string text = cell(row, column);
  const double value = plain_number(text).value_or(0);
  if (!(value > 0 && value <= most)) {
    throw InputError(column, "found \"{}\"; give a number above 0 and up to {}", text, most);
  }
  return value;
}

int count(const Row& row, const std::string& column) {
  const double value = positive(row, column, most_gpus);
  if (value != std::floor(value)) throw InputError(column, "found {}; give a whole number", value);
  return static_cast<int>(value);
}

ClusterSpec cluster_of(const Row& row, const InputFiles& files) {
  const int gpus = count(row, "gpus");
  const int per_node = std::min(gpus, count(row, "gpus_per_node"));
  if (gpus % per_node != 0) {
    throw InputError("gpus", "found {}; give a multiple of gpus_per_node, {}", gpus, per_node);
  }
  std::vector<std::string> sets{fmt::format("cluster.nodes={}", gpus / per_node),
                                "cluster.node.gpu=" + cell(row, "gpu"),
                                fmt::format("cluster.node.gpus={}", per_node)};
  const auto set_flag = [&](std::string_view path, const std::string& column) {
    if (!cell(row, column).empty()) add_text(sets, "{}={}", path, cell(row, column) == "1");
  };
  if (gpus > per_node && cell(row, "network_kind") != "none") {
    add_text(sets, "cluster.node.nics.count={}", count(row, "nics_per_node"));
    add_text(sets, "cluster.node.nics.bandwidth={} Gb/s", positive(row, "nic_gbps", 1e6));
    sets.push_back("cluster.fabric.kind=" + cell(row, "network_kind"));
    set_flag("cluster.fabric.sharp", "sharp");
  }
  set_flag("cluster.nvlink.nvls", "nvls");
  const std::string domain = cell(row, "nvlink_domain");
  if (!domain.empty() && domain != "0" && count(row, "nvlink_domain") > per_node) {
    sets.push_back("cluster.nvlink.domain=" + domain);
  }
  return parse_scenario(R"({"version": 1, "cluster": {"node": {}}})", sets, "scenario.json", files).cluster;
}

}  // namespace

Seconds CollectiveMeasurement::predicted(const NetworkConstants& constants) const {
  return time_collective(cluster, constants, op, cluster.gpus(), {size}).front().time;
}

CollectiveMeasurement collective_measurement(const Row& row, const InputFiles& files) {
  CollectiveMeasurement measurement{.source = cell(row, "source"),
                                    .cluster = cluster_of(row, files),
                                    .size = {positive(row, "bytes", 1e18)},
                                    .time = microseconds(positive(row, "time_us", 1e15))};
  measurement.op =
      read_value("collective", [&] { return Codec<CollectiveOp>::read(cell(row, "collective"), {}); });
  return measurement;
}

}  // namespace clustersim
