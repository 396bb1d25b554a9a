#include "sim/import/logs/training_log.hpp"

#include <algorithm>
#include <cmath>

#include "models/units/lists.hpp"
#include "sim/scenario/text/text_scan.hpp"

namespace clustersim {
namespace {

constexpr std::size_t longest_warm_up = 10;  // Lines.
constexpr std::size_t shortest_stretch = 3;

std::optional<LogEntry> megatron_entry(std::string_view line) {
  // The bar shows that the line was not cut inside the figure.
  if (line.find('|', line.find("elapsed time per iteration")) == line.npos) return std::nullopt;
  const auto in_milliseconds = figure(line, "elapsed time per iteration (ms):");
  const auto in_seconds = figure(line, "elapsed time per iteration (s):");
  const auto step = figure(line, "iteration ");
  if (!step || (!in_milliseconds && !in_seconds)) return std::nullopt;
  return LogEntry{.step = *step,
                  .time = in_seconds ? Seconds{*in_seconds} : milliseconds(*in_milliseconds),
                  .batch = figure(line, "global batch size:")};
}

/// A plain line, or a progress bar, whose `global_step` has only three digits.
std::optional<LogEntry> nemo_entry(std::string_view line, int number) {
  constexpr std::string_view label = "train_step_timing in s";
  const auto time = figure(line, label);
  const std::size_t bar = line.find("%|");
  if (!time || line.ends_with('.')) return std::nullopt;
  const auto step = bar == line.npos ? figure(line, "global_step") : figure(line.substr(bar + 2), "|");
  return LogEntry{.step = step.value_or(number), .time = {*time}, .batch = figure(line, "global_batch_size")};
}

/// torchtitan logs tokens a second on one GPU, and DeepSpeed samples a second on all.
class RateReader {
 public:
  RateReader(Draft& draft, std::optional<double> gpus)
      : draft_(draft),
        gpus_(gpus),
        batch_(draft.number("job.global_batch")),
        sequence_(draft.number("job.sequence_length")) {}

  std::optional<LogEntry> entry(std::string_view line, int number) {
    if (line.find("Trainer is initialized") != line.npos) {
      const TitanBatch stated = titan_batch_in(line);
      batch_ = stated.global;
      sequence_ = stated.sequence;
    }
    if (const auto samples = figure(line, "CurrSamplesPerSec="); samples > 0) {
      if (!batch_)
        draft_.refuse(
            "the step time needs the batch size; import the DeepSpeed config with the log, or give --batch",
            number);
      draft_.imply_stack("pytorch-eager", "DeepSpeed wraps a PyTorch model.");
      return LogEntry{.step = figure(line, "global_step=").value_or(number),
                      .time = {*batch_ / *samples},
                      .batch = batch_};
    }
    const auto step = figure(line, "step:");
    const auto tokens = line.find("tps:") != line.npos ? figure(line, "tps:") : figure(line, "wps:");
    if (!step || !(tokens > 0) || line.find("validate step:") != line.npos || line.find("mfu") == line.npos)
      return std::nullopt;
    draft_.imply_stack("pytorch-eager",
                       "the log is from torchtitan, which by default does not use torch.compile.");
    if (draft_.is_pinned("job.model") && !draft_.find("job.parallelism.zero")) {
      draft_.assume("job.parallelism.zero", 3, "torchtitan shards everything by default");
      draft_.assume("job.recompute", "selective", "as torchtitan does by default");
    }
    if (batch_ && sequence_ && gpus_)
      return LogEntry{.step = *step, .time = {*batch_ * *sequence_ / *gpus_ / *tokens}, .batch = batch_};
    if (!sequence_ || !draft_.batch_per_replica) {
      draft_.refuse(
          "the step time needs the batch size, the sequence length and the GPU count; import the TOML file "
          "with the log, and give --gpus",
          number);
    }
    return LogEntry{.step = *step,
                    .time = {*draft_.batch_per_replica * *sequence_ / draft_.gpus_per_replica() / *tokens},
                    .batch = batch_};
  }

 private:
  Draft& draft_;
  std::optional<double> gpus_;
  std::optional<double> batch_;
  std::optional<double> sequence_;
};

std::vector<LogEntry> entries_in(std::string_view text, std::optional<double> gpus, Draft& draft) {
  const bool megatron = text.find("elapsed time per iteration") != text.npos;
  const bool nemo = text.find("train_step_timing") != text.npos;
  if (!megatron && !nemo && is_trainer_log(text)) return trainer_entries(text, draft);
  if (megatron || nemo)
    draft.imply_stack("megatron-core", fmt::format("the log is {}'s.", megatron ? "Megatron-LM" : "NeMo"));
  RateReader rates(draft, gpus);
  std::vector<LogEntry> entries;
  int number = 0;
  for (const std::string_view line : lines_of(text, draft.file())) {
    const std::string message = log_message(line);
    ++number;
    const auto entry = megatron ? megatron_entry(message)
                       : nemo   ? nemo_entry(message, number)
                                : rates.entry(message, number);
    if (entry) entries.emplace_back(*entry).line = number;
  }
  return entries;
}

/// Split where the step goes back, which is a restart, or the batch changes.
std::vector<std::vector<LogEntry>> stretches_in(std::string_view text, std::optional<double> gpus,
                                                Draft& draft) {
  std::vector<std::vector<LogEntry>> stretches;
  for (const LogEntry& entry : entries_in(text, gpus, draft)) {
    if (!(entry.time.si >= 1e-6 && entry.time < years(1))) continue;
    const LogEntry* last = stretches.empty() ? nullptr : &stretches.back().back();
    if (last && entry.step == last->step) continue;  // Another rank's copy.
    if (!last || entry.step < last->step || entry.batch != last->batch) stretches.emplace_back();
    stretches.back().push_back(entry);
  }
  return stretches;
}

LoggedSteps summary_of(const std::vector<LogEntry>& stretch, const std::string& file) {
  const std::size_t warm_up =
      stretch.size() == 1 ? 0 : std::clamp<std::size_t>(stretch.size() / 10, 1, longest_warm_up);
  std::vector<Seconds> times;
  for (std::size_t at = warm_up; at < stretch.size(); ++at) times.push_back(stretch[at].time);
  std::ranges::sort(times);
  const auto quantile = [&](double share) {
    const double place = share * static_cast<double>(times.size() - 1);
    return Seconds{std::lerp(times[static_cast<std::size_t>(place)].si,
                             times[static_cast<std::size_t>(std::ceil(place))].si,
                             place - std::floor(place))};
  };
  return {file,
          stretch[warm_up].line,
          static_cast<int>(times.size()),
          stretch.front().batch,
          quantile(0.5),
          quantile(0.1),
          quantile(0.9)};
}

}  // namespace

std::optional<double> figure(std::string_view line, std::string_view label) {
  const std::size_t found = line.find(label);
  if (found == line.npos) return std::nullopt;
  std::string_view rest = line.substr(found + label.size());
  rest.remove_prefix(std::min(rest.find_first_not_of(" \t:='\""), rest.size()));
  rest = rest.substr(0, rest.find_first_not_of("0123456789.,eE+-"));
  return grouped_number(rest.ends_with(',') ? rest.substr(0, rest.size() - 1) : rest, '.');
}

std::vector<LoggedSteps> read_training_log(std::string_view text, Draft& draft) {
  const StatedJob stated = job_stated_in(text, draft);
  const std::vector<std::string> sets = corrections(stated, draft);
  const std::vector<std::vector<LogEntry>> stretches = stretches_in(
      text, stated.contains("gpus") && !draft.gpus_pinned ? stated.at("gpus") : draft.gpus(), draft);
  if (stretches.empty()) draft.refuse("holds no complete line with a step's time or rate");
  const std::size_t longest = std::ranges::max_element(stretches, {}, &std::vector<LogEntry>::size)->size();
  if (longest < shortest_stretch && !is_trainer_log(text))
    draft.warn("has too few lines to tell warm-up from steady steps");
  std::vector<LoggedSteps> summaries;
  for (const std::vector<LogEntry>& stretch : stretches) {
    if (stretch.size() >= std::min(longest, shortest_stretch))
      summaries.push_back(summary_of(stretch, draft.file()));
  }
  for (LoggedSteps& summary : summaries) summary.sets = sets;
  if (summaries.size() < stretches.size()) {
    draft.skip(count_of(static_cast<double>(stretches.size() - summaries.size()), "stretch") +
               " too short to be steady");
  }
  return summaries;
}

}  // namespace clustersim
