#include "sim/study/check/baseline.hpp"

#include <algorithm>
#include <filesystem>
#include <tuple>
#include <utility>

#include "models/units/errors.hpp"
#include "sim/scenario/document.hpp"
#include "sim/scenario/spec_json.hpp"

namespace clustersim {
namespace {

namespace fs = std::filesystem;
using Ordered = nlohmann::ordered_json;

constexpr const char* format_name = "clustersim-baseline";

/// The reader has made every path absolute.
bool names_a_file(const Json& value) {
  if (value.is_structured()) return std::ranges::any_of(value, names_a_file);
  return value.is_string() && value.get<std::string>().starts_with('/');
}

BaselineEntry read_entry(const Ordered& json) {
  BaselineEntry entry{.name = json.at("name"),
                      .file = json.at("file"),
                      .tool_version = json.at("tool_version"),
                      .seed = json.at("seed"),
                      .replicas = std::clamp(json.at("replicas").get<int>(), 1, most_replicas),
                      .resolved = json.at("scenario").dump(),
                      .result = json.at("result").dump()};
  if (json.contains("written")) entry.written = json["written"].dump();
  return entry;
}

Ordered entry_json(const BaselineEntry& entry) {
  Ordered json{{"name", entry.name},
               {"file", entry.file},
               {"tool_version", entry.tool_version},
               {"seed", entry.seed},
               {"replicas", entry.replicas}};
  if (entry.written) json["written"] = Ordered::parse(*entry.written);
  json["scenario"] = Ordered::parse(entry.resolved);
  json["result"] = Ordered::parse(entry.result);
  return json;
}

}  // namespace

Baseline::Baseline(std::string path, const InputFiles& files) : path_(std::move(path)) {
  if (path_.empty() || path_ == "-") throw InputError("--baseline", "expected the path of a file");
  if (!files.find(path_)) return;
  const std::string text = files.read(path_);
  if (text.empty()) return;
  exists_ = true;
  const Json checked = parse_json(text, path_);
  if (!checked.is_object() || checked.value("format", Json()) != format_name ||
      !checked.value("version", Json()).is_number())
    refuse_file(path_,
                "is not a baseline; `check --update` writes one, given a file name that is not in use");
  if (checked["version"] > format_version) {
    refuse_file(path_, "is a baseline of format {}, and this release reads up to {}; upgrade clustersim",
                checked["version"].dump(), format_version);
  }
  try {
    // Entries that are not updated are written back with their keys in the same order.
    const Ordered json =
        Ordered::accept(text, true) ? Ordered::parse(text, nullptr, true, true) : Ordered(checked);
    for (const Ordered& entry : json.at("scenarios")) entries_.push_back(read_entry(entry));
  } catch (const Ordered::exception& error) {
    refuse_file(path_, "is damaged ({}); restore it, or delete it and run with --update", error.what());
  }
}

std::string Baseline::file_of(const ScenarioSource& source) const {
  // Neither stdin nor a dict from Python is a file, so only its name tells it from another.
  if (source.path == "-" || source.path.ends_with(".dict")) return "-";
  const auto whole = [](const std::string& path) { return fs::absolute(path).lexically_normal(); };
  return whole(source.path).lexically_proximate(whole(path_).parent_path()).generic_string();
}

const BaselineEntry* Baseline::find(const ScenarioSource& source, const std::string& name) const {
  const std::string file = file_of(source);
  // One file may be stored under several names, each with its own --set.
  const auto only = [&](bool by_file, bool by_name) -> const BaselineEntry* {
    const auto matches = [&](const BaselineEntry& entry) {
      return (!by_file || entry.file == file) && (!by_name || entry.name == name);
    };
    return std::ranges::count_if(entries_, matches) == 1 ? &*std::ranges::find_if(entries_, matches)
                                                         : nullptr;
  };
  if (const auto* entry = only(true, true)) return entry;
  if (const auto* renamed = file == "-" ? nullptr : only(true, false)) return renamed;
  return only(false, true);
}

void Baseline::store(const ScenarioSource& source, const Trial& trial, const Options& options) {
  BaselineEntry entry{.name = trial.scenario->name,
                      .file = file_of(source),
                      .tool_version = trial.figures().text("tool_version"),
                      .seed = options.seed,
                      .replicas = options.replicas,
                      .resolved = scenario_text(*trial.scenario),
                      .result = trial.result};
  const Json written = Document(source.text, source.path, source.sets, source.files).merged();
  if (!names_a_file(written)) entry.written = dumped(written);
  const auto key = [](const BaselineEntry& stored) { return std::tie(stored.file, stored.name); };
  std::erase_if(entries_, [&](const BaselineEntry& stored) { return key(stored) == key(entry); });
  entries_.push_back(std::move(entry));
  std::ranges::sort(entries_, {}, key);
}

std::string Baseline::text() const {
  Ordered json{{"format", format_name}, {"version", format_version}, {"scenarios", Ordered::array()}};
  for (const BaselineEntry& entry : entries_) json["scenarios"].push_back(entry_json(entry));
  return compact_text(json);
}

}  // namespace clustersim
