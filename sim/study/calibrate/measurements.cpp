#include "sim/study/calibrate/measurements.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>
#include <map>

#include <fmt/format.h>

#include "models/catalog/traits.hpp"
#include "models/compute/kernels.hpp"
#include "models/fields/codec.hpp"
#include "models/units/lists.hpp"
#include "sim/components/generation/round.hpp"
#include "sim/scenario/load.hpp"
#include "sim/scenario/text/text_scan.hpp"
#include "sim/study/calibrate/rows.hpp"

namespace clustersim {
namespace {

constexpr std::size_t most_rows = 20'000;

double positive(const CsvTable& table, const CsvRow& row, std::string_view column) {
  const double value = table.number(row, column).value_or(0);
  if (value < 1e-9 || value > 1e12) throw InputError(std::string(column), "give a number from 1e-9 to 1e12");
  return value;
}

Measurement step_of(const CsvTable& table, const CsvRow& row, const MeasuredScenario& base) {
  const Seconds time{positive(table, row, "step_time_s")};
  const auto scenario = std::make_shared<const Scenario>(scenario_of_row(table, row, base));
  const auto predict = [scenario](const Calibration& calibration) {
    if (scenario->job->generation)
      return simulate_round(*scenario->job, scenario->cluster, calibration, {}, {}).timing.time;
    return simulate_step(Layout(*scenario->job, scenario->cluster.gpus()), scenario->cluster, calibration, {},
                         {})
        .timing.time;
  };
  return {.kind = scenario->job->generation ? Measured::generation : Measured::step,
          .time = time,
          .predict = predict,
          .scenario = scenario};
}

Measurement collective_of(const CsvTable& table, const CsvRow& row, const InputFiles& files) {
  std::map<std::string, std::string> cells(row.cells.begin(), row.cells.end());
  for (const char* column : {"time_us", "bytes", "nic_gbps"}) {
    if (const auto number = table.number(row, column)) cells[column] = fmt::format("{}", *number);
  }
  for (const char* column : {"nvls", "sharp"}) {
    if (const auto used = table.flag(row, column)) cells[column] = *used ? "1" : "0";
  }
  const auto measured = std::make_shared<const CollectiveMeasurement>(collective_measurement(cells, files));
  return {.kind = Measured::collective,
          .time = measured->time,
          .predict = [measured](const Calibration& calibration) {
            return measured->predicted(calibration.network);
          }};
}

/// By any of its names, such as "torch.float8_e4m3fn". A `precision` column may be about something else.
Precision precision_of(const CsvTable& table, const CsvRow& row) {
  const std::string type = folded_name(row.text(table.has("dtype") ? "dtype" : "precision"));
  const auto known = choices_of(Precision{});
  if (const auto exact = std::ranges::find(known, type, folded_name); exact != known.end())
    return static_cast<Precision>(exact - known.begin());
  const auto names = [&](std::string_view part) { return type.find(part) != type.npos; };
  if (names("fp8") || names("float8") || names("e4m3") || names("e5m2")) return Precision::fp8;
  if (!row.has("dtype") || names("f16") || names("fp16") || names("float16") || names("half"))
    return Precision::bf16;
  throw InputError("dtype", R"(got "{:.80}", expected fp16, {})", row.text("dtype"),
                   joined_by(known, " or "));
}

Measurement kernel_of(const CsvTable& table, const CsvRow& row, const InputFiles& files) {
  const auto size = [&](std::string_view column) { return positive(table, row, column); };
  const GpuSpec gpu =
      parse_scenario("{}", {"cluster.nodes=1", "cluster.node.gpu=" + row.text("gpu")}, "scenario.json", files)
          .cluster.node.gpu;
  const Precision precision = precision_of(table, row);
  const NumberFormat& format = traits_of(precision);
  std::function<Kernels(const KernelModel&)> kernel;
  if (table.has("seq_len")) {
    const double sequence = size("seq_len");
    const Attention shape{size("batch") * size("heads"), sequence,
                          table.flag(row, "causal").value_or(true) ? sequence / 2 : sequence,
                          size("head_dim"), size("head_dim")};
    const bool backward = table.choice(row, "pass", {"fwd", "forward", "bwd", "backward"}) >= 2U;
    const AttentionPass direction = backward ? AttentionPass::backward : AttentionPass::forward;
    if (format.is_cast()) throw InputError("dtype", "attention in FP8 is not modelled; remove the row");
    kernel = [=](const KernelModel& model) { return model.flash_attention(shape, direction); };
  } else {
    const Matmul shape{.rows = size("m"), .columns = size("n"), .depth = size("k")};
    if (!why_unsupported(precision, gpu).empty())
      throw InputError("dtype", "this GPU has no {}; use bf16 or fp16",
                       format.fp8_units && !gpu.fp8_flops ? "FP8" : name_of(precision));
    kernel = [=](const KernelModel& model) { return model.matmul(shape, format); };
  }
  const auto predict = [=](const Calibration& calibration) {
    const Kernels kernels = kernel(KernelModel(gpu, calibration.compute));
    return kernels.time + kernels.throttled;
  };
  return {.kind = Measured::kernel, .time = microseconds(size("time_us")), .predict = predict};
}

/// Such tables often have columns of their own, so only one with the letters of ours out of order is refused.
void check_spelling(const CsvTable& table) {
  Problems problems;
  using Names = std::vector<std::string_view>;
  for (const std::string_view optional :
       table.has("collective") ? Names{"nvls", "sharp", "nvlink_domain"} : Names{"dtype", "causal"}) {
    for (const std::string& column : table.columns) {
      if (column != optional && std::ranges::is_permutation(column, optional))
        problems.push_back({column,
                            fmt::format(R"(is not a column of measurements; did you mean "{}"?)", optional),
                            table.file});
    }
  }
  if (!problems.empty()) throw InputError(problems);
}

bool has_summary_label(const CsvTable& table, const CsvRow& row) {
  constexpr std::array labels{"total", "totals",  "grand", "subtotal", "sum",
                              "mean",  "average", "avg",   "median"};
  const std::string label = row.text(table.has("id") ? "id" : table.columns.front());
  return contains(labels, folded_name(label.substr(0, label.find_first_of(" :("))));
}

/// A spreadsheet's line of sums or means under two rows or more: by its label, or as a last row without a
/// name in which each figure is a sum. Time adds up over batches too, so those alone prove nothing.
bool is_summary(const CsvTable& table, const CsvRow& row) {
  if (has_summary_label(table, row)) {
    return std::ranges::count_if(table.rows,
                                 [&](const CsvRow& other) { return !has_summary_label(table, other); }) >= 2;
  }
  if (&row != &table.rows.back() || table.rows.size() < 4 || !row.has("step_time_s") || row.has("id") ||
      !(table.has("id") || row.has("gpus")))
    return false;
  return std::ranges::all_of(std::array{"step_time_s", "gpus", "global_batch"}, [&](const char* column) {
    const double own = table.number(row, column).value_or(0);
    const double all =
        summed(table.rows, [&](const CsvRow& other) { return table.number(other, column).value_or(0); });
    return !row.has(column) || std::abs(all - 2 * own) <= 1e-3 * own;
  });
}

}  // namespace

std::vector<Measurement> parse_measurements(const std::string& text, const std::string& path,
                                            const MeasuredScenario& base) {
  const CsvTable table =
      parse_csv(text, shown_path(path), {"step_time_s", "time_us", "gpu", "gpus", "scenario", "collective"});
  const bool steps = table.has("step_time_s");
  if (!steps && !table.has("time_us")) {
    throw InputError(
        {{"step_time_s", "there is no such column, nor time_us; add the measured times", table.file}});
  }
  if (table.rows.size() > most_rows) {
    refuse_file(table.file, "has more than the limit of {} rows; remove some", most_rows);
  }
  if (steps) {
    check_step_columns(table);
  } else {
    check_spelling(table);
  }

  std::vector<Measurement> measurements;
  ProblemCollector problems;
  for (const CsvRow& row : table.rows) {
    if (folded_name(row.text("outcome")) == "oom" || problems.full()) continue;
    try {
      if (is_summary(table, row)) {
        if (base.left_out)
          base.left_out(fmt::format(R"({}: row "{:.80}" is a summary of the others, so it was left out.)",
                                    at_line(table.file, row.line), row.has("id") ? row.text("id") : "Total"));
        continue;
      }
      Measurement measurement = steps                     ? step_of(table, row, base)
                                : table.has("collective") ? collective_of(table, row, base.files)
                                                          : kernel_of(table, row, base.files);
      measurement.id = row.has("id") ? row.text("id") : fmt::format("line {}", row.line);
      measurement.source =
          row.has("source") ? row.text("source") : std::filesystem::path(path).stem().string();
      measurements.push_back(std::move(measurement));
    } catch (const InputError& error) {
      for (const Problem& problem : error.problems) {
        problems.add(problem.file.starts_with(table.file)
                         ? problem
                         : table.problem(row, problem.path, problem.message));
      }
    }
  }
  problems.refuse_if_any();
  if (measurements.empty()) refuse_file(table.file, "has no row with a time; add some");
  return measurements;
}

}  // namespace clustersim
