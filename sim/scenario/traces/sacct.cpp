// The output of `sacct --parsable2`: https://slurm.schedmd.com/sacct.html

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <map>
#include <set>
#include <span>

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/tokenizer.hpp>
#include <fmt/format.h>

#include "models/units/errors.hpp"
#include "sim/scenario/text/text_scan.hpp"
#include "sim/scenario/traces/traces.hpp"

namespace clustersim {
namespace {

constexpr const char* sacct_command =
    "export it with `sacct -a -X -D -P --noconvert -S START -E END -o "
    "JobID,Submit,Start,End,ElapsedRaw,TimelimitRaw,NNodes,AllocTRES`";

std::string lowered(std::string_view text) {
  return boost::to_lower_copy(std::string(trimmed(text)), std::locale::classic());
}

/// sacct quotes nothing. Another delimiter may be a spreadsheet's, which does.
std::vector<std::string> cells_of(std::string_view line, char delimiter) {
  using Separator = boost::escaped_list_separator<char>;
  const boost::tokenizer<Separator, std::string_view::const_iterator> cells(
      line, Separator("", std::string(1, delimiter), delimiter == '|' ? "" : "\""));
  return {cells.begin(), cells.end()};
}

bool says_nothing(std::string_view cell) {
  return cell.empty() ||
         contains(std::array{"unknown", "none", "unlimited", "partition_limit", "invalid"}, lowered(cell));
}

/// All the numbers between the separators, or none.
std::vector<double> figures_between(std::string_view text, std::string_view separators) {
  std::vector<double> numbers;
  for (const std::string_view word : words_of(text, separators)) {
    const std::optional<double> number = plain_number(word);
    if (!number || *number < 0 || *number > 1e12) return {};
    numbers.push_back(*number);
  }
  return numbers;
}

double moment_in(std::string_view cell) {
  std::vector<double> parts = figures_between(cell, "-T: ");
  if (parts.size() == 1 && !cell.starts_with('-')) {
    const bool counts_days =
        parts[0] > 36'526 && parts[0] < 73'051 && parts[0] != std::floor(parts[0]);  // 2000 to 2099.
    if (!counts_days) return parts[0];
    throw BadValue("a time like 2025-03-01T08:00:00, and not a spreadsheet's count of days");
  }
  if (parts.size() == 5) parts.push_back(0);  // A spreadsheet drops the seconds.
  if (parts.size() == 6 && std::ranges::max(std::span(parts).subspan(1)) < 61 && parts[0] < 10'000) {
    const std::chrono::year_month_day date{std::chrono::year(static_cast<int>(parts[0])),
                                           std::chrono::month(static_cast<unsigned>(parts[1])),
                                           std::chrono::day(static_cast<unsigned>(parts[2]))};
    const auto day = static_cast<double>(std::chrono::sys_days(date).time_since_epoch().count());
    if (date.ok() && parts[0] >= 1970) return (days(day) + hours(parts[3]) + minutes(parts[4])).si + parts[5];
  }
  throw BadValue("a time like 2025-03-01T08:00:00; unset SLURM_TIME_FORMAT, and export it again");
}

/// [DD-[HH:]]MM:SS
double span_in(std::string_view cell) {
  const std::vector<double> parts = figures_between(cell, "-:");
  const std::size_t day_parts = cell.find('-') == std::string_view::npos ? 0 : 1;
  const std::size_t clock_parts = parts.size() - day_parts;
  if (cell.starts_with('-') || (clock_parts != 2 && clock_parts != 3))
    throw BadValue("a span like 1-02:00:00");
  double clock = 0;
  for (std::size_t part = day_parts; part < parts.size(); ++part) clock = clock * 60 + parts[part];
  return clock + (day_parts > 0 ? days(parts[0]).si : 0);
}

/// Without --noconvert, 2,048 is "2K".
double count_in(std::string_view cell) {
  const bool converted = cell.ends_with('K');
  const std::vector<double> parts = figures_between(cell.substr(0, cell.size() - (converted ? 1 : 0)), " ");
  if (parts.size() != 1) throw BadValue("a number that is not negative");
  return parts[0] * (converted ? 1024 : 1);
}

/// One resource of a list like "node=2,gres/gpu=16". Typed GPUs repeat the untyped figure.
std::optional<double> resource_in(std::string_view list, const std::string& name) {
  std::optional<double> typed;
  for (const std::string_view item : words_of(list, ",")) {
    const std::string_view amount = item.substr(item.rfind('=') + 1);
    if (item.starts_with(name + '=')) return count_in(amount);
    if (item.starts_with(name + ':')) typed = typed.value_or(0) + count_in(amount);
  }
  return typed;
}

class SacctTable {
 public:
  SacctTable(std::string_view header, std::string file) : file_(std::move(file)) {
    delimiter_ = header[header.find('|') != header.npos ? header.find('|') : header.find_first_of(",;\t")];
    for (const std::string& name : cells_of(header, delimiter_)) columns_.emplace(lowered(name), width_++);
    require(has("submit"), "Submit");
    require(has("elapsedraw") || has("elapsed") || (has("start") && has("end")), "ElapsedRaw");
    require(has("alloctres") || has("reqtres") || has("nnodes") || has("allocnodes"), "AllocTRES or NNodes");
  }

  void add(std::string_view line, int number, JobLog& log) {
    line_ = number;
    split(line);
    std::string id(text("jobid").empty() ? text("jobidraw") : text("jobid"));
    if (is_step(id)) return;
    id = id.substr(0, id.find('.'));
    const std::optional<double> start = read("start", moment_in);
    const std::optional<double> duration = duration_of(start);
    if (!(duration > 0.0) || (has("start") && !start)) {
      ++log.never_ran;
      return;
    }
    const std::optional<double> submit = read("submit", moment_in);
    if (!submit) refuse_file(at_line(file_, line_), "has no Submit time; give one, or remove the job");
    if (id.empty()) id = fmt::format("line-{}", number);
    // Exports of neighbouring windows both hold a job that spans them.
    std::map<double, std::size_t>& stays = stays_[id];
    const double began = start.value_or(*submit);
    if (const auto stay = stays.find(began); stay != stays.end()) {
      Seconds& known = log.jobs[stay->second].duration;
      known = std::max(known, Seconds{*duration});
      return;
    }
    LoggedJob job{.name = stays.empty() ? id : fmt::format("{}#{}", id, stays.size() + 1),
                  .submit = {*submit},
                  .duration = {*duration},
                  .priority = static_cast<int>(std::min(read("priority", count_in).value_or(0), 2e9))};
    if (start) job.wait = Seconds{std::max(0.0, *start - *submit)};
    if (const auto limit = read("timelimit", span_in)) job.time_limit = Seconds{*limit};
    if (const auto limit = read("timelimitraw", count_in)) job.time_limit = minutes(*limit);
    read_size(job);
    stays[began] = log.jobs.size();  // Only now that the line cannot be refused.
    log.jobs.push_back(std::move(job));
  }

 private:
  [[nodiscard]] bool has(std::string_view column) const { return columns_.contains(column); }
  void require(bool found, std::string_view column) const {
    if (!found) refuse_file(file_, "has no column {}; {}", column, sacct_command);
  }

  /// A step follows its job, repeats its resources, and has no limit. Otherwise 101.0 is job 101, as pandas
  /// and spreadsheets write it.
  bool is_step(const std::string& id) {
    const bool lacks_limit = (has("timelimit") || has("timelimitraw")) && text("timelimit").empty() &&
                             text("timelimitraw").empty();
    const bool is_float = id.ends_with(".0") && !(lacks_limit && delimiter_ == '|');
    const bool floats = written_as_float_.try_emplace(id.substr(0, id.find('.')), is_float).first->second;
    return id.find('.') != std::string::npos && !(floats && is_float);
  }

  void split(std::string_view line) {
    cells_ = cells_of(line, delimiter_);
    if (cells_.size() > width_ && has("jobname")) {  // The name holds the delimiter.
      const auto rest = cells_.begin() + static_cast<std::ptrdiff_t>(columns_.at("jobname")) + 1;
      cells_.erase(rest, rest + static_cast<std::ptrdiff_t>(cells_.size() - width_));
    }
    if (cells_.size() == width_) return;
    refuse_file(at_line(file_, line_), "has {} fields, and the header {}; {}", cells_.size(), width_,
                sacct_command);
  }

  [[nodiscard]] std::string_view text(std::string_view column) const {
    const auto found = columns_.find(column);
    return found == columns_.end() ? std::string_view{} : trimmed(cells_[found->second]);
  }

  template <class Parse>
  [[nodiscard]] std::optional<double> read(std::string_view column, Parse parse) const {
    if (says_nothing(text(column))) return std::nullopt;
    try {
      // sacct writes no fractions, so 7.200 may well be 7,200.
      if (plain_number(text(column)) && grouped_number(text(column), ',') > plain_number(text(column)))
        throw BadValue("a whole number, with no thousands separators");
      return parse(text(column));
    } catch (const BadValue& expected) {
      refuse_file(at_line(file_, line_), R"({}: got "{:.60}", expected {})", column, text(column),
                  expected.what());
    }
  }

  /// Times have no zone, so End less Start is an hour out across a change of the clocks.
  [[nodiscard]] std::optional<double> duration_of(std::optional<double> start) const {
    if (const auto elapsed = read("elapsedraw", count_in)) return elapsed;
    if (const auto elapsed = read("elapsed", span_in)) return elapsed;
    const std::optional<double> end = read("end", moment_in);
    return start && end ? std::optional(*end - *start) : std::nullopt;
  }

  void read_size(LoggedJob& job) const {
    const char* const list = text("alloctres").empty() ? "reqtres" : "alloctres";
    job.gpus = read(list, [](std::string_view cell) { return resource_in(cell, "gres/gpu"); });
    job.nodes = read(has("nnodes") ? "nnodes" : "allocnodes", count_in);
    if (!job.nodes) job.nodes = read(list, [](std::string_view cell) { return resource_in(cell, "node"); });
    if (job.gpus || job.nodes >= 1.0) return;
    refuse_file(at_line(file_, line_), "the job ran, but on no nodes or GPUs; {}", sacct_command);
  }

  std::string file_;
  char delimiter_ = '|';
  std::map<std::string, std::size_t, std::less<>> columns_;
  std::size_t width_ = 0;
  std::vector<std::string> cells_;
  int line_ = 0;
  std::map<std::string, bool> written_as_float_;                // By job.
  std::map<std::string, std::map<double, std::size_t>> stays_;  // By job and start, its place in the log.
};

/// The shell's prompt above it may hold the same words, after `-o`.
bool is_header(std::string_view line) {
  const std::string words = lowered(line);
  const bool names_columns = std::ranges::any_of(words_of(words, "|,;\t\""), [](std::string_view cell) {
    return trimmed(cell).starts_with("jobid") || trimmed(cell) == "submit";
  });
  return names_columns && words.find("sacct ") == words.npos && words.find_first_of("|,;\t") != words.npos;
}

}  // namespace

JobLog parse_sacct(std::string_view text, const std::string& file) {
  const std::vector<std::string_view> lines = lines_of(text, file);
  const auto header = std::ranges::find_if(lines, is_header);
  if (header == lines.end()) {
    refuse_file(file, "has no header like JobID|Submit|Start; {}, without -n", sacct_command);
  }
  SacctTable table(trimmed(*header), file);
  JobLog log;
  ProblemCollector problems;
  for (auto line = header + 1; line != lines.end() && !problems.full(); ++line) {
    const std::string_view row = trimmed(*line);
    if (row.find_first_not_of("|,;") == row.npos || row == trimmed(*header)) continue;
    problems.attempt([&] { table.add(*line, static_cast<int>(line - lines.begin()) + 1, log); });
  }
  problems.refuse_if_any();
  return log;
}

}  // namespace clustersim
