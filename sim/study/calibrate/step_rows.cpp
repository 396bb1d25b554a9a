#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>

#include "models/fields/codec.hpp"
#include "models/units/lists.hpp"
#include "sim/scenario/catalog.hpp"
#include "sim/scenario/load.hpp"
#include "sim/scenario/text/text_scan.hpp"
#include "sim/scenario/validate/validate.hpp"
#include "sim/study/calibrate/rows.hpp"

namespace clustersim {
namespace {

enum class Cell { number, text, flag };

struct Column {
  std::string_view name;
  std::string_view path;
  Cell cell = Cell::number;
};

constexpr std::array<Column, 30> columns{{
    {"gpu", "cluster.node.gpu", Cell::text},
    {"layers", "job.model.layers"},
    {"hidden", "job.model.hidden"},
    {"heads", "job.model.heads"},
    {"kv_heads", "job.model.kv_heads"},
    {"head_dim", "job.model.head_dim"},
    {"ffn", "job.model.ffn"},
    {"vocab", "job.model.vocab"},
    {"experts", "job.model.experts"},
    {"top_k", "job.model.top_k"},
    {"expert_ffn", "job.model.expert_ffn"},
    {"gated_mlp", "job.model.gated_mlp", Cell::flag},
    {"tied_embeddings", "job.model.tied_embeddings", Cell::flag},
    {"stack", "job.stack", Cell::text},
    {"precision", "job.precision", Cell::text},
    {"recompute", "job.recompute", Cell::text},
    {"seq_len", "job.sequence_length"},
    {"global_batch", "job.global_batch"},
    {"micro_batch", "job.micro_batch"},
    {"flash_attention", "job.flash_attention", Cell::flag},
    {"tp", "job.parallelism.tensor"},
    {"pp", "job.parallelism.pipeline"},
    {"cp", "job.parallelism.context"},
    {"ep", "job.parallelism.expert"},
    {"zero_stage", "job.parallelism.zero"},
    {"virtual_stages", "job.parallelism.virtual_stages"},
    {"hsdp_shard", "job.parallelism.shard_group"},
    {"sequence_parallel", "job.parallelism.sequence_parallel", Cell::flag},
    {"tp_overlap", "job.parallelism.tensor_overlap", Cell::flag},
    {"nvls", "cluster.nvlink.nvls", Cell::flag},
}};

constexpr std::array<std::string_view, 26> other_columns{
    "id", "source", "scenario", "model", "step_time_s", "outcome", "gpus", "gpus_per_node", "nvlink_domain",
    "nics_per_node", "nic_gbps", "network_kind", "year",
    // For the reader alone.
    "source_url", "framework", "label", "dp", "tokens_per_s", "reported_mfu", "peak_memory_gib", "assumed",
    "note", "generation_s", "logprob_s", "training_s", "weight_sync_s"};

std::string value_of(const CsvTable& table, const CsvRow& row, const Column& column) {
  if (column.cell == Cell::number) return fmt::format("{}", *table.number(row, column.name));
  if (column.cell == Cell::flag) return fmt::format("{}", *table.flag(row, column.name));
  return row.text(column.name);
}

void add_cluster(const CsvTable& table, const CsvRow& row, double gpus_per_node,
                 std::vector<std::string>& sets) {
  const std::optional<double> gpus = table.number(row, "gpus");
  const double per_node =
      std::min(gpus.value_or(unlimited), table.number(row, "gpus_per_node").value_or(gpus_per_node));
  if (per_node < 1 || (gpus && std::fmod(*gpus, per_node) != 0)) {
    throw InputError("gpus", "must be a whole number of nodes; check gpus_per_node");
  }
  add_text(sets, "cluster.node.gpus={}", per_node);
  if (gpus) add_text(sets, "cluster.nodes={}", *gpus / per_node);
  if (const auto domain = table.number(row, "nvlink_domain"); domain > per_node)
    add_text(sets, "cluster.nvlink.domain={}", *domain);
  if (gpus == per_node || row.text("network_kind") == "none") return;
  if (row.has("network_kind")) sets.push_back("cluster.fabric.kind=" + row.text("network_kind"));
  if (const auto count = table.number(row, "nics_per_node"))
    add_text(sets, "cluster.node.nics.count={}", *count);
  if (const auto rate = table.number(row, "nic_gbps"))
    add_text(sets, "cluster.node.nics.bandwidth={} Gb/s", *rate);
}

bool is_path(std::string_view column) { return column.starts_with("job.") || column.starts_with("cluster."); }

}  // namespace

Scenario scenario_of_row(const CsvTable& table, const CsvRow& row, const MeasuredScenario& base) {
  std::optional<std::string> file = base.file;
  if (row.has("scenario"))
    file = (std::filesystem::path(table.file).parent_path() / row.text("scenario")).string();
  std::vector<std::string> sets{"operations=null"};  // A batch ramp need not suit the row's layout.
  // Beside a scenario, a model that is no preset is only a label.
  const std::string model = folded_name(row.text("model"));
  const bool is_preset = std::ranges::count(preset_names("model"), model, folded_name) > 0;
  if (row.has("model") && !row.has("layers") && (!file || is_preset))
    sets.push_back("job.model=" + row.text("model"));
  for (const Column& column : columns) {
    if (row.has(column.name)) add_text(sets, "{}={}", column.path, value_of(table, row, column));
  }
  if (const std::string year = row.text("year"); year.size() == 4 && number_in<int>(year) >= 2000)
    add_text(sets, "job.stack.release={}-06", year);
  const std::optional<Scenario> described =
      file ? std::optional(load_scenario(*file, base.sets, base.files)) : std::nullopt;
  if (described && (row.has("gpus") || row.has("cluster.nodes")))
    append(sets, without_racks(described->cluster));
  add_cluster(table, row, described ? described->cluster.node.gpus : 8, sets);
  // Naming a preset drops what was set over the one before, so those columns go first.
  std::vector<std::pair<std::string, std::string>> cells(row.cells.begin(), row.cells.end());
  std::ranges::stable_partition(cells, [](const auto& cell) {
    return cell.first.ends_with(".preset") || cell.first.ends_with(".huggingface");
  });
  for (const auto& [column, cell] : cells) {
    if (!is_path(column)) continue;
    const bool names_file = column == "job.model.huggingface";
    add_text(sets, "{}={}", column,
             names_file ? (std::filesystem::path(table.file).parent_path() / cell).string() : cell);
  }
  append(sets, base.sets);
  Scenario scenario =
      file ? load_scenario(*file, sets, base.files) : parse_scenario("{}", sets, "scenario.json", base.files);
  if (!scenario.job || scenario.job->model.emulated())
    throw InputError("job.model", "give a transformer; other jobs are not fitted");
  refuse_phases(scenario, "a measured step");
  return scenario;
}

void check_step_columns(const CsvTable& table) {
  std::vector<std::string_view> known(other_columns.begin(), other_columns.end());
  for (const Column& column : columns) known.push_back(column.name);
  Problems problems;
  for (const std::string& column : table.columns) {
    if (column.empty() || is_path(column) || std::ranges::count(known, column) > 0) continue;
    problems.push_back(
        {column, "is not a column of measured runs; " + suggestion(column, known), table.file});
  }
  if (!problems.empty()) throw InputError(problems);
}

}  // namespace clustersim
