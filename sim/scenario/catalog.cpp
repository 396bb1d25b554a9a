#include "sim/scenario/catalog.hpp"

#include <algorithm>
#include <map>
#include <mutex>

#include <nlohmann/json.hpp>

#include "models/catalog/catalog_files.hpp"
#include "models/fields/codec.hpp"
#include "models/fields/unmodelled.hpp"
#include "models/units/lists.hpp"
#include "sim/scenario/document.hpp"
#include "sim/scenario/text/text_scan.hpp"

namespace clustersim {

namespace {

/// Each family is parsed when it is first asked for: all of them would be a tenth of a short run.
const Json::object_t& presets_of(std::string_view family) {
  static std::mutex mutex;
  static std::map<std::string, Json, std::less<>> parsed;
  const std::scoped_lock lock(mutex);
  const auto [presets, first] = parsed.try_emplace(std::string(family));
  if (first) {
    for (const CatalogFile& file : catalog_files()) {
      if (file.family != family) continue;
      Json entries = Json::parse(file.json);
      if (presets->second.is_null()) {
        presets->second = std::move(entries);
      } else {
        presets->second.update(entries);
      }
    }
  }
  return presets->second.get_ref<const Json::object_t&>();
}

/// "meta-llama/Meta-Llama-3.1-8B-Instruct" is Llama-3.1-8B: the owner, the tuning, the date and the format of
/// the weights leave the shape as it is.
std::string without_hub_words(std::string_view name) {
  constexpr auto extras =
      std::to_array<std::string_view>({"meta", "nvidia", "base", "instruct", "chat", "it", "pt", "think",
                                       "thinking", "hf", "bf16", "fp8", "bnb", "4bit", "unsloth"});
  std::string kept;
  const std::vector<std::string_view> path = words_of(name, "/");
  for (const std::string_view word : words_of(path.empty() ? name : path.back(), "-_")) {
    const bool is_date = word.size() == 4 && number_in<unsigned>(word);
    if (!is_date && !contains(extras, folded_name(word))) kept += word;
  }
  return kept;
}

}  // namespace

const Json& catalog() {
  static const Json families = [] {
    Json all = Json::object();
    for (const CatalogFile& file : catalog_files()) all[std::string(file.family)] = presets_of(file.family);
    return all;
  }();
  return families;
}

std::vector<std::string_view> preset_names(std::string_view family) {
  return mapped(presets_of(family), [](const auto& preset) { return std::string_view(preset.first); });
}

const Json& find_preset(std::string_view family, std::string_view name) {
  return presets_of(family).at(preset_name(family, name));
}

std::string preset_name(std::string_view family, std::string_view name) {
  const std::string wanted = folded_name(family == "model" ? without_hub_words(name) : name);
  const auto matches = [&](const std::string& candidate) { return folded_name(candidate) == wanted; };
  for (const auto& [key, entry] : presets_of(family)) {
    if (matches(key) || std::ranges::any_of(entry.value("aliases", std::vector<std::string>{}), matches)) {
      return key;
    }
  }
  std::string hint = suggestion(name, preset_names(family));
  if (family == "model") {  // Too many to list, and any config.json will do.
    const bool exists = !why_not_modelled(wanted, preset_names(family)).empty();
    if (exists || !hint.ends_with('?')) {
      hint = fmt::format("{}give its config.json, or a preset from `clustersim catalog model`",
                         exists ? "it exists, but is not in the catalog; " : "");
    }
  }
  throw BadValue(R"(no {} preset is called "{:.80}"; {})", family, name, hint);
}

std::string preset_at(const Json& scenario, const std::string& path, std::string_view family) {
  const Json* name = find_path(scenario, path + ".preset");
  if (!name) name = find_path(scenario, path);
  try {
    return name && name->is_string() ? preset_name(family, name->get<std::string>()) : "";
  } catch (const BadValue&) {
    return "";
  }
}

std::string gpu_preset_of(const Json& scenario) {
  if (find_path(scenario, "cluster.node.gpu")) return preset_at(scenario, "cluster.node.gpu", "gpu");
  const std::string node = preset_at(scenario, "cluster.node", "node");
  return node.empty() ? "" : gpu_preset_of({{"cluster", {{"node", find_preset("node", node).at("value")}}}});
}

}  // namespace clustersim
