// The Standard Workload Format, version 2.2: https://www.cs.huji.ac.il/labs/parallel/workload/swf.html

#include <map>

#include <fmt/format.h>

#include "sim/scenario/text/text_scan.hpp"
#include "sim/scenario/traces/traces.hpp"

namespace clustersim {
namespace {

constexpr std::size_t swf_fields = 18;

/// A negative figure is unknown.
struct SwfRow {
  double job, submit, wait, run, allocated, requested, requested_time, status;

  [[nodiscard]] bool partial() const { return status >= 2 && status <= 4; }
};

SwfRow swf_row(std::string_view line, const std::string& file, int number) {
  const std::vector<std::string_view> words =
      words_of(line, line.find_first_of(" \t") == line.npos ? "," : " \t");
  if (words.size() < swf_fields) {
    refuse_file(at_line(file, number),
                "has {} fields, where a job of an SWF log has {}; is the file cut short?", words.size(),
                swf_fields);
  }
  const auto field = [&](std::size_t place) {
    const std::optional<double> value = plain_number(words[place - 1]);
    if (value && *value < 1e15) return *value;
    refuse_file(at_line(file, number), R"(field {} is "{:.40}"; give a number, or -1 if unknown)", place,
                words[place - 1]);
  };
  const SwfRow row{field(1), field(2), field(3), field(4), field(5), field(8), field(9), field(11)};
  if (row.submit < 0 && !row.partial())
    refuse_file(at_line(file, number), "field 2, the submit time, is unknown; give it, or remove the job");
  return row;
}

}  // namespace

JobLog parse_swf(std::string_view text, const std::string& file, double gpus_per_processor) {
  std::vector<SwfRow> rows;
  std::map<double, SwfRow> in_parts;
  ProblemCollector problems;
  int number = 0;
  for (const std::string_view whole_line : lines_of(text, file)) {
    ++number;
    const std::string_view line = trimmed(whole_line.substr(0, whole_line.find(';')));
    if (line.empty()) continue;
    if (problems.full()) break;
    problems.attempt([&] {
      const SwfRow row = swf_row(line, file, number);
      if (!row.partial()) {
        rows.push_back(row);
      } else if (const auto [job, first] = in_parts.try_emplace(row.job, row); !first && row.run > 0) {
        job->second.run += row.run;
      }
    });
  }
  problems.refuse_if_any();
  // The parts of a job repeat its summary line, and stand for it only where there is none.
  for (const SwfRow& row : rows) in_parts.erase(row.job);
  for (const auto& [job, row] : in_parts) rows.push_back(row);

  JobLog log;
  for (const SwfRow& row : rows) {
    const double processors = row.allocated > 0 ? row.allocated : row.requested;
    if (row.run <= 0 || processors <= 0 || row.submit < 0) {
      ++log.never_ran;
      continue;
    }
    LoggedJob& job = log.jobs.emplace_back(LoggedJob{.name = fmt::format("{:.0f}", row.job),
                                                     .submit = {row.submit},
                                                     .duration = {row.run},
                                                     .gpus = processors * gpus_per_processor});
    if (row.wait >= 0) job.wait = Seconds{row.wait};
    if (row.requested_time > 0) job.time_limit = Seconds{row.requested_time};
  }
  return log;
}

}  // namespace clustersim
