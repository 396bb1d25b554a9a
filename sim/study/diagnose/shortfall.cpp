#include "sim/study/diagnose/shortfall.hpp"

#include <algorithm>
#include <cmath>

#include <nlohmann/json.hpp>

#include "models/units/lists.hpp"
#include "models/units/quantity_text.hpp"
#include "models/units/readable.hpp"
#include "sim/import/usual_parts.hpp"
#include "sim/scenario/document.hpp"
#include "sim/scenario/load.hpp"
#include "sim/simulation/simulate.hpp"

namespace clustersim {
namespace {

// Gaps that the model's own error on published measurements could explain are no finding.
constexpr double bandwidth_tolerance = 0.2;
constexpr double latency_tolerance = 1;
constexpr double step_tolerance = 0.15;
constexpr Bytes large_message = mebibytes(64);
constexpr Bytes small_message = kibibytes(64);

/// A group that ran beside others had only its share of each node's NICs.
Scenario part_under_test(const NcclTable& table, const Json& scenario, const InputFiles& files) {
  Json part = {{"cluster", scenario.value("cluster", Json::object())}};
  if (scenario.contains("calibration")) part["calibration"] = scenario["calibration"];
  std::vector<std::string> sets{fmt::format("cluster.nodes={}", table.hosts), "cluster.spares=null",
                                "cluster.fabric.node_list=null"};
  if (find_path(part, "cluster.racks") || find_path(part, "cluster.fabric.sites")) {
    const ClusterSpec all = parse_scenario(part.dump(), {}, table.file, files).cluster;
    append(sets, without_racks(all));
    if (all.sites() > 1 && table.hosts <= all.nodes / all.sites())
      sets.emplace_back("cluster.fabric.sites=null");
  }
  const Scenario whole = parse_scenario(part.dump(), sets, table.file, files);
  const NodeSpec& node = whole.cluster.node;
  const int on_host = table.ranks / table.hosts;
  add_text(sets, "cluster.node.gpus={}", on_host);
  if (whole.cluster.gpus_per_domain() <= node.gpus || on_host != node.gpus)
    sets.emplace_back("cluster.nvlink.domain=null");
  if (table.groups > 1 && on_host < node.gpus && node.nics.count > 0) {
    const double share = 1.0 * node.nics.count * on_host / node.gpus;
    const int count = std::max(1, static_cast<int>(share));
    add_text(sets, "cluster.node.nics.count={}", count);
    sets.push_back("cluster.node.nics.bandwidth=" + exact_text(node.nics.bandwidth * (share / count)));
  }
  return parse_scenario(part.dump(), sets, table.file, files);
}

std::string verdict_on(const NcclShortfall& found) {
  const std::vector<NcclTable::Row>& rows = found.measured.rows;
  const auto [smallest, largest] = std::ranges::minmax_element(rows, {}, &NcclTable::Row::size);
  const CollectivePoint& best = found.expected[largest - rows.begin()];
  const double share = best.time / largest->time;
  std::string text = fmt::format("At {} it reaches {} of what the hardware should give",
                                 readable(largest->size), percent(share));
  if (largest->size < large_message) {
    text += ", but that is too small to judge bandwidth by.";
  } else if (share < 1 - bandwidth_tolerance) {
    text += fmt::format(": it falls short. On healthy hardware the {} would be the limit.", best.limit);
    if (found.measured.hosts > 1)
      text += " The same test on one node would show whether NVLink or the fabric is at fault.";
  } else {
    text += share > 1 + bandwidth_tolerance ? ", so the hardware is faster than described."
                                            : ", which is as expected.";
  }
  const Seconds latency = found.expected[smallest - rows.begin()].time;
  if (smallest->size <= small_message && smallest->time > latency * (1 + latency_tolerance)) {
    text += fmt::format(" Small messages take {}, where {} is expected.", readable(smallest->time),
                        readable(latency));
  }
  return text;
}

NcclShortfall shortfall_of(const NcclTable& table, Json scenario, const InputFiles& files) {
  NcclShortfall found{.measured = table};
  const bool has_gpu = find_path(scenario, "cluster.node.gpu") ||
                       find_path(scenario, "cluster.node.preset") || !gpu_preset_of(scenario).empty();
  if (!has_gpu && !table.gpu) {
    found.verdict = "Give --gpu, or import a scenario with the log, to see what the hardware should give.";
    return found;
  }
  if (!has_gpu) merge_over(scenario, {{"cluster", {{"node", {{"gpu", *table.gpu}}}}}});
  found.gpu = gpu_preset_of(scenario);
  found.nics_assumed = table.hosts > 1 && !find_path(scenario, "cluster.node.nics") &&
                       preset_at(scenario, "cluster.node", "node").empty();
  const Scenario part = part_under_test(table, scenario, files);
  found.cluster = part.cluster;
  std::vector<Bytes> sizes = mapped(table.rows, &NcclTable::Row::size);
  found.expected = time_collective(part.cluster, part.calibration.network, table.op, table.ranks, sizes);
  found.verdict = verdict_on(found);
  if (table.gpu && !found.gpu.empty() && found.gpu != table.gpu) {
    found.verdict += fmt::format(" The log names {}, and not {}.", *table.gpu, found.gpu);
  }
  return found;
}

StepShortfall shortfall_of(const LoggedSteps& steps, const Json& scenario, const InputFiles& files) {
  StepShortfall found{.measured = steps};
  std::vector<std::string> sets{R"(job.target={"steps": 1})"};
  for (const char* beyond_a_step : {"job.data", "job.checkpoint", "job.completed", "job.deadline",
                                    "reliability", "operations", "expect"}) {
    add_text(sets, "{}=null", beyond_a_step);
  }
  append(sets, steps.sets);
  if (steps.global_batch) add_text(sets, "job.global_batch={}", *steps.global_batch);
  try {
    found.written = Document(scenario.dump(), steps.file, sets, files).merged().dump();
    found.scenario = parse_scenario(found.written, {}, steps.file, files);
  } catch (const InputError& error) {
    found.verdict = fmt::format(
        "Import the launch script or a scenario with the log to see what a step should take ({} {}).",
        error.problems.front().path, error.problems.front().message);
    return found;
  }
  found.expected = simulate(*found.scenario).step.timing.time;
  const double gap = steps.median / *found.expected - 1;
  const char* meaning = gap > step_tolerance
                            ? "it falls short; `clustersim diagnose` lists what could cause that"
                        : gap < -step_tolerance ? "it is faster than described; check the scenario"
                                                : "that is within the model's error";
  found.verdict = fmt::format("A step should take {}, and takes {} {}: {}.", readable(*found.expected),
                              percent(std::abs(gap)), gap < 0 ? "less" : "longer", meaning);
  return found;
}

}  // namespace

Shortfalls find_shortfalls(const Imported& imported, const InputFiles& files) {
  const Json scenario = Json::parse(imported.scenario);
  Shortfalls all;
  for (const NcclTable& table : imported.nccl_tables)
    all.collectives.push_back(shortfall_of(table, scenario, files));
  for (const LoggedSteps& steps : imported.logged_steps)
    all.steps.push_back(shortfall_of(steps, scenario, files));
  return all;
}

}  // namespace clustersim
