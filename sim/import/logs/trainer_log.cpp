#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "models/units/readable.hpp"
#include "sim/import/logs/training_log.hpp"
#include "sim/scenario/text/text_scan.hpp"

namespace clustersim {
namespace {

/// The last in the whole text.
std::optional<double> last_figure(std::string_view text, std::string_view label) {
  const std::size_t found = text.rfind(label);
  return found == text.npos ? std::nullopt : figure(text.substr(found, 200), label);
}

struct Bar {
  LogEntry entry;
  double steps;
};

/// As in ` 50%|###  | 600/1200 [1:20:11<1:20:00,  8.00s/it]`. A bar with a label is of something else.
std::optional<Bar> bar_in(std::string_view line) {
  const std::size_t share = line.find("%|");
  const std::size_t end = line.find("| ", share + 2);
  if (share == line.npos || end == line.npos || !plain_number(trimmed(line.substr(0, share))))
    return std::nullopt;
  const std::string_view rest = line.substr(end + 2, line.find(']', end) - end - 2);
  const auto step = figure(rest, "");
  const auto steps = figure(rest, "/");
  const auto rate = figure(rest.substr(std::min(rest.find('<'), rest.size())), ",");
  const bool each = rest.find("s/it") != rest.npos;
  if (!step || !steps || !(rate > 0) || (!each && rest.find("it/s") == rest.npos)) return std::nullopt;
  return Bar{{.step = *step, .time = {each ? *rate : 1 / *rate}}, *steps};
}

/// The time of a step over the whole run, and its batch if that can be told. The rate of steps has only three
/// decimals, so a figure with more digits is taken where the two agree.
std::optional<LogEntry> whole_run_mean(std::string_view text, std::optional<double> steps,
                                       std::optional<double> batch, Draft& draft) {
  constexpr double rounding = 6e-4;
  constexpr double short_last_batch = 0.02;
  const auto rate = last_figure(text, "train_steps_per_second");
  if (!(rate > 0)) return std::nullopt;
  const auto samples = last_figure(text, "train_samples_per_second");
  std::optional<double> runtime = last_figure(text, "train_runtime'");
  if (!runtime) runtime = last_figure(text, "train_runtime\"");
  const auto fits = [&](double size) {
    return samples > 0 && std::abs(*samples / size - *rate) < rounding + short_last_batch * *rate;
  };
  if (const auto given = draft.number("job.global_batch"); !batch && given && fits(*given)) batch = given;
  LogEntry mean{.time = {1 / *rate}, .batch = batch};
  if (runtime > 0 && steps > 0 && std::abs(*steps / *runtime - *rate) < rounding) {
    mean.time = {*runtime / *steps};
  } else if (rounding / *rate > short_last_batch) {
    if (batch && fits(*batch)) return LogEntry{.time = {*batch / *samples}, .batch = batch};
    draft.warn(
        fmt::format("{} steps per second is rounded, by up to {}; give --batch for a more precise time",
                    *rate, percent(5e-4 / *rate)));
    return mean;
  }
  if (!batch && samples > 0) mean.batch = std::max(1.0, std::round(*samples * mean.time.si));
  return mean;
}

}  // namespace

bool is_trainer_log(std::string_view text) {
  const auto signs = {"train_steps_per_second", "{'loss':", "* Running training *", "log_history"};
  return std::ranges::any_of(signs, [&](const char* sign) { return text.find(sign) != text.npos; });
}

std::vector<LogEntry> trainer_entries(std::string_view text, Draft& draft) {
  draft.imply_stack("pytorch-eager", "the log is from Hugging Face's Trainer.");
  std::optional<double> steps = last_figure(text, "Total optimization steps");
  if (!steps) steps = last_figure(text, "\"global_step");

  std::vector<Bar> bars;
  int number = 0;
  for (const std::string_view line : lines_of(text, draft.file())) {
    ++number;
    if (const auto bar = bar_in(log_message(line))) bars.emplace_back(*bar).entry.line = number;
  }
  if (!steps && !bars.empty()) steps = bars.front().steps;  // Evaluation has bars of its own.
  const auto stated = last_figure(text, "distributed & accumulation)");
  std::optional<LogEntry> mean = whole_run_mean(text, steps, stated, draft);

  std::vector<LogEntry> entries;
  for (const Bar& bar : bars) {
    if (bar.steps == steps) entries.emplace_back(bar.entry).batch = mean ? mean->batch : stated;
  }
  if (entries.size() > 1 || !mean) return entries;
  draft.warn("gives only the mean of the whole run, which includes start-up, evaluations and saves");
  mean->line = number;
  return {*mean};
}

}  // namespace clustersim
