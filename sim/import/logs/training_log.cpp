#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "models/units/lists.hpp"
#include "sim/import/readers.hpp"
#include "sim/scenario/text/text_scan.hpp"

namespace clustersim {
namespace {

constexpr std::size_t longest_warm_up = 10;  // Lines.
constexpr std::size_t shortest_stretch = 3;

struct LogEntry {
  int line = 0;
  double step = 0;
  Seconds time;
  std::optional<double> batch;
};

/// The number that follows `label`.
std::optional<double> figure(std::string_view line, std::string_view label) {
  const std::size_t found = line.find(label);
  if (found == line.npos) return std::nullopt;
  std::string_view rest = trimmed(line.substr(found + label.size()));
  rest = rest.substr(0, rest.find_first_not_of("0123456789.,eE+-"));
  return grouped_number(rest.ends_with(',') ? rest.substr(0, rest.size() - 1) : rest, '.');
}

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

/// Of a line of Megatron's table of arguments, like `seq_length ........ 4096`.
std::optional<double> argument_in(std::string_view line, std::string_view name) {
  if (!trimmed(line).starts_with(name)) return std::nullopt;
  const std::vector<std::string_view> words = words_of(line, " \t.");
  return words.size() == 2 && words.front() == name ? plain_number(words.back()) : std::nullopt;
}

/// What a log says of its own job, by the scenario's paths, and "gpus".
std::map<std::string, double> job_stated_in(std::string_view text, Draft& draft) {
  constexpr auto arguments = std::to_array<std::pair<const char*, const char*>>({
      {"world_size", "gpus"},
      {"seq_length", "job.sequence_length"},
      {"micro_batch_size", "job.micro_batch"},
      {"tensor_model_parallel_size", "job.parallelism.tensor"},
      {"pipeline_model_parallel_size", "job.parallelism.pipeline"},
      {"context_parallel_size", "job.parallelism.context"},
      {"num_layers", "job.model.layers"},
      {"hidden_size", "job.model.hidden"},
  });
  std::map<std::string, double> stated;
  const auto state = [&](const char* path, std::optional<double> value) {
    if (!(value >= 1 && value < 2e9) || stated.try_emplace(path, *value).first->second == *value) return;
    draft.warn(fmt::format("{} changes from {} to {} at a restart, and the first is used; cut the log there",
                           path, stated[path], *value));
  };
  for (const std::string_view whole : lines_of(text, draft.file())) {
    if (whole.find("....") == whole.npos && whole.find("Trainer is initialized") == whole.npos) continue;
    const std::string line = log_message(whole);
    for (const auto& [name, path] : arguments) state(path, argument_in(line, name));
    state("job.sequence_length", figure(line, "sequence length"));
    const auto global = figure(line, "global batch size");
    const auto local = figure(line, "local batch size");
    const auto accumulated = figure(line, "accumulation steps");
    if (!draft.find("job.parallelism") || !(local > 0)) continue;
    if (draft.number("job.parallelism.pipeline") == 1) state("job.micro_batch", local);
    if (global && accumulated > 0) state("gpus", *global / *local / *accumulated * draft.gpus_per_replica());
  }
  return stated;
}

/// The log knows best what ran, so it wins over the other files, though not over the command line.
std::vector<std::string> corrections(const std::map<std::string, double>& stated, Draft& draft) {
  const std::optional<ModelSpec> model = draft.model();
  std::vector<std::string> sets;
  for (const auto& [path, value] : stated) {
    const bool counts_gpus = path == "gpus";
    std::optional<double> known = counts_gpus ? draft.gpus() : draft.number(path);
    if (model && path.starts_with("job.model."))
      known = path.ends_with("layers") ? model->layers : model->hidden;
    if (known == value || !draft.find("job.model") || (counts_gpus && !known)) continue;
    const bool pinned = counts_gpus ? draft.gpus_pinned : draft.is_pinned(path);
    if (known) {
      draft.warn(fmt::format(
          "{} is {} by the log, and {} {}", path, value, *known,
          pinned ? "on the command line, which is kept" : "in the other files; the log's is used"));
    }
    if (pinned) continue;
    if (counts_gpus) {
      const double each = std::min(value, draft.gpus_per_node().value_or(1));
      sets.insert(sets.end(),
                  {fmt::format("cluster.nodes={}", value / each), fmt::format("cluster.node.gpus={}", each)});
    } else {
      add_text(sets, "{}={}", path, value);
    }
  }
  return sets;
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
      batch_ = figure(line, "global batch size");
      sequence_ = figure(line, "sequence length");
    }
    if (const auto samples = figure(line, "CurrSamplesPerSec="); samples > 0) {
      if (!batch_)
        draft_.refuse(
            "a step's time needs the batch; import the DeepSpeed config with the log, or give --batch",
            number);
      return LogEntry{.step = figure(line, "global_step=").value_or(number),
                      .time = {*batch_ / *samples},
                      .batch = batch_};
    }
    const auto step = figure(line, "step:");
    const auto tokens = line.find("tps:") != line.npos ? figure(line, "tps:") : figure(line, "wps:");
    if (!step || !(tokens > 0) || line.find("validate step:") != line.npos || line.find("mfu") == line.npos)
      return std::nullopt;
    if (batch_ && sequence_ && gpus_)
      return LogEntry{.step = *step, .time = {*batch_ * *sequence_ / *gpus_ / *tokens}, .batch = batch_};
    if (!sequence_ || !draft_.batch_per_replica) {
      draft_.refuse(
          "a step's time needs the batch, the sequence length and the GPUs; import the TOML file with the "
          "log, and give --gpus",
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

/// Split where the step goes back, which is a restart, or the batch changes.
std::vector<std::vector<LogEntry>> stretches_in(std::string_view text, std::optional<double> gpus,
                                                Draft& draft) {
  const bool megatron = text.find("elapsed time per iteration") != text.npos;
  RateReader rates(draft, gpus);
  std::vector<std::vector<LogEntry>> stretches;
  int number = 0;
  for (const std::string_view line : lines_of(text, draft.file())) {
    const std::string message = log_message(line);
    ++number;
    std::optional<LogEntry> entry = megatron ? megatron_entry(message) : rates.entry(message, number);
    if (!entry || !(entry->time.si >= 1e-6 && entry->time < years(1))) continue;
    entry->line = number;
    const LogEntry* last = stretches.empty() ? nullptr : &stretches.back().back();
    if (last && entry->step == last->step) continue;  // Another rank's copy.
    if (!last || entry->step < last->step || entry->batch != last->batch) stretches.emplace_back();
    stretches.back().push_back(*entry);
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

std::vector<LoggedSteps> read_training_log(std::string_view text, Draft& draft) {
  const std::map<std::string, double> stated = job_stated_in(text, draft);
  const std::vector<std::string> sets = corrections(stated, draft);
  const std::vector<std::vector<LogEntry>> stretches = stretches_in(
      text, stated.contains("gpus") && !draft.gpus_pinned ? stated.at("gpus") : draft.gpus(), draft);
  if (stretches.empty()) draft.refuse("holds no complete line with a step's time or rate");
  const std::size_t longest = std::ranges::max_element(stretches, {}, &std::vector<LogEntry>::size)->size();
  if (longest < shortest_stretch) draft.warn("has too few lines to tell warm-up from steady steps");
  std::vector<LoggedSteps> summaries;
  for (const std::vector<LogEntry>& stretch : stretches) {
    if (stretch.size() >= std::min(longest, shortest_stretch))
      summaries.push_back(summary_of(stretch, draft.file()));
  }
  for (LoggedSteps& summary : summaries) summary.sets = sets;
  if (summaries.size() < stretches.size()) {
    draft.skip(fmt::format("{} stretches too short to be steady", stretches.size() - summaries.size()));
  }
  return summaries;
}

}  // namespace clustersim
