#include "sim/study/calibrate/calibrate.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>
#include <set>

#include <fmt/format.h>

#include "models/catalog/calibration.hpp"
#include "models/fields/fields.hpp"
#include "models/workload/layers/transformer.hpp"
#include "sim/scenario/text/text_scan.hpp"
#include "sim/study/calibrate/fitted_tables.hpp"

// The unknowns are the logarithms of each constant over its starting value, and the residuals those of
// predicted over measured time.

namespace clustersim {
namespace {

constexpr double measurement_noise = 0.03;
// A source's rows share their cluster's and software's quirks, so more of them soon add nothing.
constexpr double most_independent_rows = 8;
// Kernels timed alone run cooler and with warmer caches than in training.
constexpr double kernel_weight = 0.15;
constexpr int most_row_folds = 10;
constexpr std::size_t most_runs_paired = 100;
constexpr double band_share = 2.0 / 3;  // As for one standard deviation.

using Rows = std::vector<const Measurement*>;

/// Calls `visit(path, field, slot)` for each number under `slot`.
template <class Visit>
void each_constant(Slot& slot, const std::string& prefix, const Visit& visit) {
  for (Member& member : slot.members()) {
    if (member.field.key == "validated" || member.field.key == "teams") continue;
    const std::string path = prefix + std::string(member.field.key);
    if (member.slot->type().shape == SlotType::Shape::object) {
      each_constant(*member.slot, path + ".", visit);
    } else {
      visit(path, member.field, *member.slot);
    }
  }
}

constexpr std::string_view generation_prefix = "compute.generation.";

/// The constants whose paths start with a prefix, as unknowns. Those of generation count only for their own.
class FreeConstants {
 public:
  FreeConstants(Calibration start, std::string prefix)
      : start_(std::move(start)), prefix_(std::move(prefix)) {
    each_constant(*slot_of(start_), "", [&](const std::string& path, const Field& field, const Slot& slot) {
      if (!is_free(path)) return;
      const double floor = std::max(field.min, field.max * 1e-4);
      const double value = std::max(std::get<double>(slot.value()), floor);
      const double room = std::log(field.max / value);
      constants.push_back({.path = path, .before = value});
      unknowns.push_back({std::log(floor / value), room, std::clamp(room / 2, 0.12, 0.7)});
    });
  }

  /// Rounded, a value reads well and is the same on every machine.
  [[nodiscard]] Calibration at(const Point& point, bool rounded) const {
    Calibration calibration = start_;
    std::size_t index = 0;
    each_constant(*slot_of(calibration), "", [&](const std::string& path, const Field& field, Slot& slot) {
      if (!is_free(path)) return;
      const double value = value_of(index, point, rounded);
      slot.assign(std::clamp(value, field.min, field.max), field);
      ++index;
    });
    return calibration;
  }

  [[nodiscard]] double value_of(std::size_t index, const Point& point, bool rounded) const {
    const double value = constants[index].before * std::exp(point[index]);
    return rounded ? number_in<double>(fmt::format("{:.4g}", value)).value_or(value) : value;
  }

  std::vector<FittedConstant> constants;
  std::vector<Unknown> unknowns;

 private:
  [[nodiscard]] bool is_free(const std::string& path) const {
    return path.starts_with(prefix_) && path.starts_with(generation_prefix) == (prefix_ == generation_prefix);
  }

  Calibration start_;
  std::string prefix_;
};

std::map<std::string, int> rows_by_source(const Rows& rows, Measured kind) {
  std::map<std::string, int> counts;
  for (const Measurement* row : rows) {
    if (row->kind == kind) ++counts[row->source];
  }
  return counts;
}

std::vector<Observation> observations_of(const Rows& rows) {
  std::map<Measured, std::map<std::string, int>> counts;
  std::map<std::string, int> folds;
  std::vector<Observation> observations;
  for (const Measurement* row : rows) {
    if (!counts.contains(row->kind)) counts[row->kind] = rows_by_source(rows, row->kind);
    const std::map<std::string, int>& sources = counts[row->kind];
    const bool by_source = sources.size() >= fewest_sources_to_hold_out;
    const double count = sources.at(row->source);
    const double share =
        by_source ? weight_among_sources(count) : std::min(count, most_independent_rows) / count;
    const std::string fold =
        by_source ? row->source : fmt::format("\n{}", observations.size() % most_row_folds);
    observations.push_back({share * (row->kind == Measured::kernel ? kernel_weight : 1) /
                                (measurement_noise * measurement_noise),
                            folds.try_emplace(fold, folds.size()).first->second});
  }
  return observations;
}

FittedTable table_of(const Rows& rows, Measured kind, const Solution& solution) {
  std::vector<FittedRow> fitted;
  for (std::size_t index = 0; index < rows.size(); ++index) {
    const Measurement& row = *rows[index];
    if (row.kind == kind) fitted.push_back({row.id, row.source, row.time, errors_in(solution, index)});
  }
  return table_of(std::move(fitted), kind);
}

void fit(const Rows& rows, const std::string& prefix, CalibrationStudy& study,
         const std::function<void(std::size_t, std::size_t)>& progress) {
  FreeConstants free(study.calibration, prefix);
  const auto residual = [&](std::size_t row, const Point& point) {
    return std::log(std::max(rows[row]->predict(free.at(point, false)), Seconds{1e-9}) / rows[row]->time);
  };
  const Solution solution = fit_least_squares(free.unknowns, observations_of(rows), residual, progress);
  study.calibration = free.at(solution.best, true);
  for (std::size_t index = 0; index < free.constants.size(); ++index) {
    FittedConstant constant = free.constants[index];
    constant.after = free.value_of(index, solution.best, true);
    constant.uncertainty = solution.deviations[index];
    constant.pinned = constant.uncertainty < free.unknowns[index].prior_deviation / std::numbers::sqrt2;
    study.constants.push_back(constant);
  }
  for (const Measured kind : {Measured::step, Measured::collective, Measured::kernel, Measured::generation}) {
    if (FittedTable table = table_of(rows, kind, solution); !table.rows.empty())
      study.tables.push_back(std::move(table));
  }
}

/// The held-out error that `band_share` of the rows stay within, each source weighing the same.
double error_band_of(std::vector<FittedRow> rows) {
  std::map<std::string, double> counts;
  for (const FittedRow& row : rows) ++counts[row.source];
  const auto size = [](const FittedRow& row) {
    return std::abs(row.errors.held_out.value_or(row.errors.before));
  };
  std::ranges::sort(rows, {}, size);
  double share = 0;
  for (const FittedRow& row : rows) {
    share += 1 / counts[row.source] / static_cast<double>(counts.size());
    if (share >= band_share) return std::ceil(size(row) * 1000) / 1000;
  }
  return size(rows.back());
}

/// A few runs of one's own can widen the band, but say too little of other jobs to narrow it. A kind of job
/// has a band of its own where enough sources ran it.
void set_error_bands(const FittedTable& steps, const Rows& rows, Validation& validated) {
  const Validation before = validated;
  if (steps.kind == Measured::step || before.error_band == 0)
    validated.error_band = std::max(before.error_band, error_band_of(steps.rows));
  for (const auto kind : {&BandFactors::dense, &BandFactors::dense_narrow, &BandFactors::experts,
                          &BandFactors::experts_narrow, &BandFactors::generation, &BandFactors::rl}) {
    std::vector<FittedRow> alike;
    std::set<std::string> sources;
    for (std::size_t row = 0; row < rows.size(); ++row) {
      if (BandFactors::of(*rows[row]->scenario->job) != kind) continue;
      alike.push_back(steps.rows[row]);
      sources.insert(rows[row]->source);
    }
    if (alike.empty() || validated.error_band == 0) continue;
    const double least =
        sources.size() >= fewest_sources_to_hold_out ? 0 : before.error_band * before.band_factors.*kind;
    validated.band_factors.*kind =
        std::ceil(100 * std::max(least, error_band_of(alike)) / validated.error_band) / 100;
  }
}

/// From the pairs of one source's runs of one model, where enough sources have any.
void set_pair_bands(const FittedTable& steps, const Rows& rows, PairBands& bands) {
  struct Run {
    std::string gpu;
    double ratio = 1;
  };
  std::map<std::pair<std::string, double>, std::vector<Run>> groups;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const Scenario& scenario = *rows[row]->scenario;
    groups[{rows[row]->source, Transformer(scenario.job->model).parameters()}].push_back(
        {kind_of_gpu(scenario.cluster.node.gpu), 1 + steps.rows[row].errors.held_out.value_or(0)});
  }
  for (const bool same_gpu : {true, false}) {
    std::vector<FittedRow> pairs;
    for (auto& [key, runs] : groups) {
      runs.resize(std::min(runs.size(), most_runs_paired));
      for (std::size_t first = 0; first < runs.size(); ++first) {
        for (std::size_t second = 0; second < first; ++second) {
          if ((runs[first].gpu == runs[second].gpu) == same_gpu)
            pairs.push_back(
                {.source = key.first, .errors = {std::log(runs[first].ratio / runs[second].ratio)}});
        }
      }
    }
    if (table_of(pairs, Measured::step).holds_out_sources)
      (same_gpu ? bands.same_gpu : bands.other_gpu) = error_band_of(pairs);
  }
}

}  // namespace

CalibrationStudy calibrate(const std::vector<Measurement>& measurements, const Calibration& start,
                           const std::function<void(std::size_t, std::size_t)>& progress) {
  Rows collectives;
  Rows others;
  Rows rounds;
  for (const Measurement& row : measurements)
    (row.kind == Measured::collective   ? collectives
     : row.kind == Measured::generation ? rounds
                                        : others)
        .push_back(&row);
  CalibrationStudy study{.calibration = start};
  if (!collectives.empty()) fit(collectives, "network.", study, progress);
  if (!others.empty()) fit(others, collectives.empty() ? "" : "compute.", study, progress);
  if (!rounds.empty()) fit(rounds, std::string(generation_prefix), study, progress);

  Validation& validated = study.calibration.validated;
  for (const Measurement& row : measurements) {
    if (row.scenario) cover(validated, row.scenario->cluster, *row.scenario->job);
  }
  // These then stand in step with the table's rows.
  std::erase_if(others, [](const Measurement* row) { return row->kind != Measured::step; });
  for (const FittedTable& table : study.tables) {
    if (table.kind == Measured::generation) set_error_bands(table, rounds, validated);
    if (table.kind != Measured::step) continue;
    set_error_bands(table, others, validated);
    set_pair_bands(table, others, validated.pair_bands);
    validated.revision = step_revision;
  }
  return study;
}

}  // namespace clustersim
