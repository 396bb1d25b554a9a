#include "sim/report/catalog_report.hpp"

#include <vector>

#include "models/fields/codec.hpp"
#include "models/units/lists.hpp"
#include "sim/report/json.hpp"
#include "sim/scenario/catalog.hpp"

namespace clustersim {
namespace {

std::string shown(const Json& value) {
  if (value.is_string()) return value.get<std::string>();
  if (!value.is_structured()) return value.dump();
  std::vector<std::string> parts;
  for (const auto& [key, item] : value.items()) {
    const std::string text = item.is_structured() ? "(" + shown(item) + ")" : shown(item);
    parts.push_back(value.is_object() ? fmt::format("{} {}", key, text) : text);
  }
  return joined_by(parts, ", ");
}

std::string preset_text(const CatalogChoice& choice, const Terminal& terminal) {
  const Json& entry = find_preset(choice.family, choice.name);
  std::vector<Fact> facts;
  for (const auto& [key, value] : entry.at("value").items()) facts.push_back({key, shown(value)});
  std::vector<Fact> extras;
  for (const auto& [key, value] : entry.items()) {
    if (key != "about" && key != "value" && key != "sources") extras.push_back({key, shown(value)});
  }
  std::vector<Fact> sources;
  for (const auto& [key, source] : entry.at("sources").items()) {
    const char* rest = entry.at("sources").size() == 1 ? "all" : "the rest";
    sources.insert(key == "*" ? sources.end() : sources.begin(), {key == "*" ? rest : key, shown(source)});
  }
  return fmt::format("{} ({}): {}\n\n{}{}{}\n{}\n{}", terminal.bold(choice.name), choice.family,
                     shown(entry.at("about")), terminal.facts(facts), extras.empty() ? "" : "\n",
                     terminal.facts(extras), terminal.bold("Sources"), terminal.facts(sources));
}

}  // namespace

CatalogChoice choose_presets(const std::string& first, const std::string& second) {
  if (first.empty()) return {};
  std::vector<std::string_view> families;
  for (const auto& [family, presets] : catalog().get_ref<const Json::object_t&>()) {
    families.emplace_back(family);
    const bool chosen = folded_name(first) == family || folded_name(first) == family + "s";
    try {
      if (chosen) return {family, second.empty() ? "" : preset_name(family, second)};
      if (second.empty()) return {family, preset_name(family, first)};
    } catch (const BadValue& error) {
      if (chosen) throw InputError("", error.what());
    }
  }
  std::vector<std::string_view> names = families;
  for (const std::string_view family : families) {
    for (const std::string_view name : preset_names(family)) names.push_back(name);
  }
  const std::string hint = suggestion(first, names);
  throw InputError("", R"("{:.80}" is not in the catalog; {})", first,
                   hint.ends_with('?') ? hint : suggestion(first, families));
}

std::string catalog_text(const CatalogChoice& choice, const Terminal& terminal) {
  if (!choice.name.empty()) return preset_text(choice, terminal);
  std::string text;
  for (const auto& [family, presets] : catalog().items()) {
    if (!choice.family.empty() && family != choice.family) continue;
    std::vector<Fact> facts;
    for (const auto& [name, entry] : presets.items()) facts.push_back({name, shown(entry.at("about"))});
    text += terminal.bold(family) + '\n' + terminal.facts(facts) + '\n';
  }
  return text + "`clustersim catalog NAME` shows a preset's figures and their sources.\n";
}

std::string catalog_json(const CatalogChoice& choice) {
  if (choice.family.empty()) return json_text(OutputJson(catalog()));
  Json chosen;
  if (choice.name.empty()) {
    chosen[choice.family] = catalog().at(choice.family);
  } else {
    chosen[choice.family][choice.name] = find_preset(choice.family, choice.name);
  }
  return json_text(OutputJson(chosen));
}

}  // namespace clustersim
