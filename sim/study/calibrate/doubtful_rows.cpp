#include <algorithm>
#include <array>
#include <cmath>

#include "models/fields/codec.hpp"
#include "models/units/lists.hpp"
#include "models/units/readable.hpp"
#include "sim/study/calibrate/calibrate.hpp"

namespace clustersim {
namespace {

/// No published source's median is a third as far off, even when it is left out of the fit.
constexpr double absurd_ratio = 2;
constexpr double odd_ratio = 2;
constexpr std::size_t most_rows_named = 10;
constexpr std::size_t fewest_rows_to_compare = 3;

/// Measured over predicted.
double median_ratio(const std::vector<FittedRow>& rows, double FitErrors::* when) {
  std::vector<double> ratios = mapped(rows, [&](const FittedRow& row) { return 1 / (1 + row.errors.*when); });
  std::ranges::sort(ratios);
  return ratios[ratios.size() / 2];
}

bool is_beyond(double ratio, double limit) { return ratio > limit || ratio < 1 / limit; }

bool is_whole_step(Measured kind) { return kind == Measured::step || kind == Measured::generation; }

std::string likely_cause(double ratio, Measured kind) {
  using Unit = std::pair<double, const char*>;
  const std::vector<Unit> units =
      is_whole_step(kind)
          ? std::vector<Unit>{{1e3, "milliseconds"}, {1e6, "microseconds"}, {1 / 60.0, "minutes"}}
          : std::vector<Unit>{{1e3, "nanoseconds"}, {1e-3, "milliseconds"}, {1e-6, "seconds"}};
  for (const auto& [scale, name] : units) {
    if (!is_beyond(ratio / scale, 3)) return fmt::format("they look like {}, so convert them", name);
  }
  return is_whole_step(kind)
             ? "check the units, the batch and the scenario, or ask `clustersim diagnose` for a cause"
             : "check the units and the hardware";
}

}  // namespace

void refuse_absurd_fit(const CalibrationStudy& study, const std::string& file) {
  for (const FittedTable& table : study.tables) {
    const double before = median_ratio(table.rows, &FitErrors::before);
    const double after = median_ratio(table.rows, &FitErrors::after);
    // Some constants have room enough to imitate a wrong unit. A log of nccl-tests may be of other NICs than
    // were assumed, which has a warning of its own.
    if (!is_beyond(before, 10 * absurd_ratio) &&
        (table.kind == Measured::collective || !is_beyond(after, absurd_ratio)))
      continue;
    throw InputError({{is_whole_step(table.kind) ? "step_time_s" : "time_us",
                       fmt::format("the times are {:.3g} times those simulated, which is implausible; {}",
                                   before, likely_cause(before, table.kind)),
                       file}});
  }
}

std::vector<std::string> doubtful_rows(const CalibrationStudy& study) {
  std::vector<std::string> notes;
  for (const FittedTable& table : study.tables) {
    const double usual = median_ratio(table.rows, &FitErrors::after);
    if (is_beyond(usual, absurd_ratio))
      add_text(notes, "The {} still take {:.3g} times as long as the fit predicts; check the hardware.",
               name_of(table.kind), usual);
    if (table.rows.size() < fewest_rows_to_compare) continue;
    for (const FittedRow& row : table.rows) {
      const double ratio = 1 / (1 + row.errors.after);
      if (!is_beyond(ratio / usual, odd_ratio)) continue;
      add_text(notes,
               R"(Row "{:.80}" of {:.80} looks wrong: it took {}, but the other rows predict {}. It was )"
               "included in the fit.",
               row.id, row.source, readable(row.measured), readable(row.measured / ratio));
    }
  }
  if (const std::size_t all = notes.size(); all > most_rows_named) {
    notes.resize(most_rows_named);
    add_text(notes, "{} more rows look wrong; --format json has the error of each.", all - most_rows_named);
  }
  return notes;
}

}  // namespace clustersim
