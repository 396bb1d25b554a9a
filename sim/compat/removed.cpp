#include "sim/compat/removed.hpp"

#include "models/scheduling/shared_spec.hpp"
#include "sim/batch/journal.hpp"
#include "sim/scenario/text/csv_table.hpp"
#include "sim/scenario/text/text_scan.hpp"
#include "sim/scenario/traces/traces.hpp"
#include "sim/study/calibrate/measurements.hpp"

namespace clustersim {

void keep_problems(Problems& problems, const std::function<void()>& read) {
  constexpr std::size_t most_kept = 10;
  try {
    read();
  } catch (const InputError& error) {
    problems.insert(problems.end(), error.problems.begin(), error.problems.end());
    if (problems.size() >= most_kept) throw InputError(problems);
  }
}

CsvTable read_csv(const std::string& path, const std::vector<std::string>& known) {
  return parse_csv(read_text_file(path), shown_path(path), known);
}

std::vector<FaultEvent> read_fault_trace(const std::string& path, int nodes) {
  return parse_fault_trace(read_text_file(path), shown_path(path), nodes);
}

std::vector<Measurement> read_measurements(const std::string& path, const MeasuredScenario& base) {
  return parse_measurements(read_text_file(path), path, base);
}

bool same_work(const SharedSpec& some, const SharedSpec& others) {
  return amounts_of_work(some) == amounts_of_work(others);
}

Journal::Contents Journal::read(std::size_t tasks) const {
  Contents contents{.lines = std::vector<std::optional<std::string>>(tasks)};
  contents.shards = each_line(
      tasks, {}, [&](std::size_t task, std::string line) { contents.lines[task] = std::move(line); });
  return contents;
}

}  // namespace clustersim
