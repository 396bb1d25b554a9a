#include <cctype>
#include <filesystem>
#include <utility>

#include <fmt/format.h>

#include "sim/api/job_flags.hpp"
#include "sim/cli/command.hpp"
#include "sim/report/output.hpp"

namespace clustersim {
namespace {

namespace fs = std::filesystem;

constexpr const char* schema_file = "scenario.schema.json";

std::string file_uri(const fs::path& path) {
  std::string uri = "file://";
  for (const char letter : path.string()) {
    const bool plain = std::isalnum(static_cast<unsigned char>(letter)) ||
                       std::string_view("/-_.~").find(letter) != std::string_view::npos;
    uri += plain ? std::string(1, letter) : fmt::format("%{:02X}", static_cast<unsigned char>(letter));
  }
  return uri;
}

/// Where an installation or a build keeps it.
std::optional<fs::path> find_schema(const fs::path& program) {
  std::error_code ignored;
  const fs::path folder = fs::canonical(program, ignored).parent_path();
  for (const fs::path& path :
       {folder.parent_path() / "share/clustersim" / schema_file, folder / schema_file}) {
    if (path.is_absolute() && fs::exists(path, ignored)) return path;
  }
  return std::nullopt;
}

/// The file and the format of each trace or table that is asked for.
std::map<std::string, std::string> recordings_of(const Arguments& given) {
  std::map<std::string, std::string> users{{output_identity(given.output), "the report"}};
  if (!given.operands.empty() && given.operand() != "-")
    users.emplace(output_identity(given.operand()), "the scenario");
  std::map<std::string, std::string> formats;
  for (const std::string flag : {"--trace", "--events", "--series"}) {
    const auto path = given.flag(flag);
    if (!path) continue;
    if (const auto [user, added] = users.emplace(output_identity(*path), flag); !added)
      throw InputError(flag, "{} is already used by {}; name another file", user->first, user->second);
    if (flag != "--trace" && path->ends_with(".json"))
      throw InputError(flag, "writes CSV or JSON Lines; end the name in .csv or .jsonl");
    const bool lines = path->ends_with(".jsonl") || path->ends_with(".ndjson");
    formats[*path] = flag == "--trace" ? "trace" : flag.substr(2) + (lines ? ".jsonl" : ".csv");
  }
  if (given.has("--scope") && formats.empty())
    throw InputError("--scope", "has no effect without --trace, --events or --series");
  return formats;
}

}  // namespace

api::JobFlags job_of(const Arguments& given) {
  api::JobFlags job{.sets = given.sets};
  for (const api::JobFlag& flag : api::job_flags()) job.*flag.member = given.flag(flag.name);
  return job;
}

Outcome run_scenario(const Arguments& given) {
  const auto recordings = recordings_of(given);
  const bool record = !recordings.empty() || given.style.format == "html";
  api::Run run = api::run({.path = given.operands.empty() ? api::Text() : given.operand(),
                           .job = job_of(given),
                           .record = record,
                           .needs_jobs = given.style.format == "csv",
                           .scope = given.flag("--scope")},
                          given.context);
  Outcome outcome{api::render(run, given.style)};
  for (const auto& [path, format] : recordings) {
    api::Output recorded = api::render_recording(run, {format});
    if (outcome.files.empty()) outcome.output.message.insert(0, recorded.message);
    outcome.files.emplace_back(path, std::move(recorded.text));
  }
  outcome.render = [run = std::move(run), record](const api::Style& style) {
    return api::render(style.format == "html" && !record ? api::with_recording(run, style.options) : run,
                       style);
  };
  return outcome;
}

Outcome check_scenarios(const Arguments& given) {
  api::Check check = api::check({given.operands, given.sets, given.flag("--baseline"), given.has("--update"),
                                 given.flag("--tolerance")},
                                given.context);
  const api::Text baseline = check.new_baseline;
  Outcome outcome = shown(std::move(check), given.style);
  if (baseline) outcome.files.emplace_back(*given.flag("--baseline"), *baseline);
  for (const std::string format : {"junit", "markdown"}) {
    if (const auto path = given.flag("--" + format))
      outcome.files.emplace_back(*path, outcome.render({format}).text);
  }
  return outcome;
}

Outcome write_starting_scenario(const Arguments& given) {
  const std::optional<fs::path> schema = find_schema(given.program);
  api::Output output{api::init(job_of(given), schema ? file_uri(*schema) : schema_file, given.context)};
  if (!schema && !given.output.empty())
    output.message = fmt::format(
        "for completion in editors, run `clustersim schema -o {}` to put the schema beside it", schema_file);
  return {output};
}

Outcome import_given_files(const Arguments& given) {
  api::Import found = api::import_files(
      {given.operands, job_of(given), given.lists.at("--env"), given.flag("--op")}, given.context);
  api::Style style = given.style;
  if (style.format == "auto") style.format = found.measured && !is_terminal(given.output) ? "csv" : "text";
  return shown(std::move(found), style);
}

Outcome calibrate_constants(const Arguments& given) {
  CalibrationStudy study = api::calibrate({given.operands, given.flag("--scenario"), given.sets,
                                           given.has("--from-priors"), given.lists.at("--target")},
                                          given.context);
  Outcome outcome = shown(std::move(study), given.style);
  const std::string json = outcome.render({"json"}).text;
  if (given.has("--save")) outcome.files.emplace_back(*given.flag("--save"), json);
  if (given.style.format != "text") return outcome;
  // A .json file is for a scenario to use, so the account in words goes to the terminal instead.
  if (given.output.ends_with(".json")) {
    outcome.output.message = std::exchange(outcome.output.text, json);
  } else if (!given.has("--save")) {
    outcome.output.message =
        R"(to use these constants, add --save FILE.json, and give a scenario "calibration": "FILE.json")";
  }
  return outcome;
}

}  // namespace clustersim
