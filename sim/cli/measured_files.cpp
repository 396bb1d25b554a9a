#include "sim/cli/measured_files.hpp"

#include <algorithm>
#include <iterator>

#include "models/fields/codec.hpp"
#include "models/units/errors.hpp"
#include "sim/cli/output.hpp"
#include "sim/report/import_report.hpp"
#include "sim/scenario/text/text_file.hpp"
#include "sim/scenario/text/text_scan.hpp"

namespace clustersim {
namespace {

bool is_table(const InputFile& file) {
  constexpr std::size_t within_header = 1 << 14;
  const std::string start = folded_name(std::string_view(file.text).substr(0, within_header));
  const std::string name = folded_name(file.path);
  const bool names_times = start.find("steptimes") != start.npos || start.find("timeus") != start.npos;
  return name.ends_with(".csv") || name.ends_with(".tsv") || (names_times && !name.ends_with(".json"));
}

void check_described(const Shortfalls& shortfalls) {
  for (const StepShortfall& found : shortfalls.steps) {
    if (!found.scenario) refuse_file(found.measured.file, found.verdict);
  }
  for (const NcclShortfall& found : shortfalls.collectives) {
    if (found.gpu.empty())
      refuse_file(found.measured.file, "its GPU is no preset; name one with --set cluster.node.gpu=NAME");
    if (!found.nics_assumed) continue;
    print_message(
        "warning: " + found.measured.file +
        ": the NICs are taken to be the reference server's. If they are not, the fit is wrong: state "
        "cluster.node.nics, in the --scenario or with --set");
  }
}

}  // namespace

std::vector<Measurement> measurements_in(const std::vector<std::string>& paths,
                                         const MeasuredScenario& base) {
  std::vector<Measurement> all;
  const auto add = [&](std::vector<Measurement> more) { std::ranges::move(more, std::back_inserter(all)); };
  std::vector<InputFile> others;
  for (const std::string& path : paths) {
    InputFile file{path, read_text_file(path)};
    if (is_table(file)) {
      add(parse_measurements(file.text, path, base));
    } else {
      others.push_back(std::move(file));
    }
  }
  if (others.empty()) return all;

  const std::string first = shown_path(others.front().path);
  if (base.file) others.insert(others.begin(), {*base.file, read_text_file(*base.file)});
  Imported imported = import_files(std::move(others), {.sets = base.sets});
  std::erase_if(imported.notes, [](const ImportNote& note) { return note.kind == ImportNote::Kind::read; });
  print_message(notes_text(imported.notes));
  const Shortfalls found = find_shortfalls(imported);
  if (found.collectives.empty() && found.steps.empty())
    refuse_file(first, "holds no measurement; add a training log or nccl-tests output");
  check_described(found);
  // The rows hold all that the scenario gave them but for its constants, from which the fit starts.
  if (!found.collectives.empty())
    add(parse_measurements(measurements_csv({.collectives = found.collectives}), first, {}));
  if (!found.steps.empty()) add(parse_measurements(measurements_csv({.steps = found.steps}), first, base));
  return all;
}

}  // namespace clustersim
