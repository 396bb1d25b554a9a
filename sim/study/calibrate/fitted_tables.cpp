#include "sim/study/calibrate/fitted_tables.hpp"

#include <algorithm>
#include <cmath>
#include <map>

namespace clustersim {
namespace {

void add_to_mean(FitErrors& mean, const FitErrors& errors, double count) {
  mean.before += std::abs(errors.before) / count;
  mean.after += std::abs(errors.after) / count;
  if (errors.held_out) mean.held_out = mean.held_out.value_or(0) + std::abs(*errors.held_out) / count;
}

}  // namespace

FitErrors errors_in(const Solution& solution, std::size_t row) {
  FitErrors errors{std::expm1(solution.before[row]), std::expm1(solution.after[row])};
  if (!solution.held_out.empty()) errors.held_out = std::expm1(solution.held_out[row]);
  return errors;
}

FittedTable table_of(std::vector<FittedRow> rows, Measured kind) {
  std::map<std::string, FittedSource> sources;
  for (const FittedRow& row : rows)
    ++sources.try_emplace(row.source, FittedSource{row.source}).first->second.rows;
  for (const FittedRow& row : rows)
    add_to_mean(sources[row.source].errors, row.errors, sources[row.source].rows);
  FittedTable table{.kind = kind,
                    .holds_out_sources = sources.size() >= fewest_sources_to_hold_out,
                    .rows = std::move(rows)};
  for (const auto& [name, source] : sources) {
    table.sources.push_back(source);
    add_to_mean(table.errors, source.errors, static_cast<double>(sources.size()));
  }
  return table;
}

}  // namespace clustersim
