// libFuzzer's entry points for every parser; `./dev fuzz` runs them. A parser may refuse its input, but any
// other exception, a crash or a hang is a fault.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>
#include <vector>

#include "models/fields/codec.hpp"
#include "models/units/errors.hpp"
#include "sim/api/campaign_table.hpp"
#include "sim/import/import.hpp"
#include "sim/scenario/load.hpp"
#include "sim/scenario/spec_json.hpp"
#include "sim/scenario/text/csv_table.hpp"
#include "sim/scenario/text/text_scan.hpp"
#include "sim/scenario/traces/traces.hpp"
#include "sim/study/calibrate/measurements.hpp"
#include "sim/study/sweep/sweep.hpp"

namespace clustersim {
namespace {

/// A scenario may name other files, and the fuzzer is to open none.
bool may_name_a_file(std::string_view text) {
  const auto words = {"extends", "huggingface", "trace", ".json\"", "\\u"};
  return std::ranges::any_of(words, [&](std::string_view word) { return text.find(word) != text.npos; });
}

void fuzz_scenario(const std::string& text) {
  if (may_name_a_file(text)) return;
  const std::string resolved = scenario_text(parse_scenario(text));
  try {
    ensure(scenario_text(parse_scenario(resolved)) == resolved, "resolving again changed the scenario");
  } catch (const InputError& error) {
    ensure(false, error.what());
  }
}

void fuzz_csv(const std::string& text) { parse_fault_trace(text, "faults.csv", 256); }

/// Only a scenario can open a file; a trainer's config may well say "huggingface".
void import_texts(const std::vector<std::string>& texts) {
  std::vector<InputFile> files;
  for (const std::string& text : texts) {
    files.push_back({"input", text});
    if (may_name_a_file(text) && is_scenario(files.back())) return;
  }
  import_files(files, {.sets = {"cluster.node.gpu=h100"}, .environment = {{"NODES", "8"}}});
}

/// A line of three dashes parts a launch script from the configs that it overrides.
void fuzz_trainer(const std::string& text) {
  std::vector<std::string> texts(1);
  for (const std::string_view line : lines_of(text, "input")) {
    if (line == "---") {
      texts.emplace_back();
    } else {
      texts.back().append(line).append("\n");
    }
  }
  import_texts(texts);
}

void fuzz_log(const std::string& text) {
  if (may_name_a_file(text)) return;
  import_files({{"input", text}}, {.sets = {"job.global_batch=64", "job.sequence_length=8192"}, .gpus = 16});
}

/// A cell or a flag needs no quotes to name a file.
bool may_name_a_bare_file(std::string_view text) {
  return may_name_a_file(text) || text.find(".json") != text.npos;
}

void check_jobs(const JobLog& log) {
  for (const LoggedJob& job : log.jobs) {
    ensure(std::isfinite(job.submit.si) && std::isfinite(job.duration.si), "a job's times are finite");
    ensure(job.duration > Seconds{} && job.wait.value_or(Seconds{}) >= Seconds{}, "time goes forwards");
    ensure(job.gpus || job.nodes >= 1.0, "a job has a size");
  }
}

void fuzz_measurements(const std::string& text) {
  if (may_name_a_bare_file(text) || folded_name(text).find("scenario") != text.npos) return;
  for (const Measurement& measurement : parse_measurements(text, "measured.csv", {}))
    ensure(measurement.time > Seconds{}, "a measurement took some time");
}

/// `init` would take too long, so every row is the same job.
void fuzz_campaigns(const std::string& text) {
  static const Scenario job = parse_scenario(
      R"({"cluster": {"nodes": 1, "node": "oci-h100"}, "job": {"model": "llama3-8b", "sequence_length": 2048}})");
  for (const Campaign& campaign :
       api::parse_campaigns(text, "runs.csv", [](const api::JobFlags&) { return job; }))
    ensure(campaign.gpu_time > Seconds{}, "a finished run took some time");
}

/// Each line is the argument of a `--vary`, and then of a `--set`.
void fuzz_flags(const std::string& text) {
  if (may_name_a_bare_file(text)) return;
  const std::vector<std::string_view> lines = lines_of(text, "flags");
  const std::vector<std::string> arguments(lines.begin(), lines.end());
  for (const Axis& axis : parse_axes(arguments)) positions_of(axis);
  parse_scenario(R"({"cluster": {"nodes": 2, "node": "oci-h100"},
                     "job": {"model": "llama3-8b", "sequence_length": 2048, "global_batch": 64}})",
                 arguments);
}

struct FuzzTarget {
  std::string_view name;
  void (*parse)(const std::string&);
};

constexpr auto targets = std::to_array<FuzzTarget>({
    {"scenario", fuzz_scenario},
    {"csv", fuzz_csv},
    {"script", [](const std::string& text) { import_texts({"#!/bin/bash\n" + text}); }},
    {"topology", [](const std::string& text) { import_texts({text}); }},
    {"config", [](const std::string& text) { import_texts({text}); }},
    {"trainer", fuzz_trainer},
    {"log", fuzz_log},
    {"sacct", [](const std::string& text) { check_jobs(parse_sacct(text, "jobs.txt")); }},
    {"swf", [](const std::string& text) { check_jobs(parse_swf(text, "jobs.swf", 0.25)); }},
    {"measurements", fuzz_measurements},
    {"campaigns", fuzz_campaigns},
    {"flags", fuzz_flags},
});

const FuzzTarget& chosen_target() {
  const char* name = std::getenv("FUZZ_TARGET");
  const auto found = std::ranges::find(targets, name ? name : "", &FuzzTarget::name);
  ensure(found != targets.end(), "FUZZ_TARGET names no target");
  return *found;
}

}  // namespace
}  // namespace clustersim

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace clustersim;
  static const FuzzTarget& target = chosen_target();
  try {
    target.parse(decoded_text({reinterpret_cast<const char*>(data), size}, "input"));
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): a refusal is a right answer.
  }
  return 0;
}
