// Changes each declared field in turn, in the scenarios of field_effects.json.

#include <cmath>
#include <fstream>
#include <set>

#include <catch2/catch.hpp>
#include <nlohmann/json.hpp>

#include "models/units/lists.hpp"
#include "models/units/quantity_text.hpp"
#include "sim/api/api.hpp"
#include "sim/report/result_parts.hpp"
#include "sim/report/result_report.hpp"
#include "sim/scenario/document.hpp"
#include "sim/scenario/field_tree.hpp"
#include "sim/scenario/load.hpp"
#include "sim/scenario/spec_json.hpp"
#include "sim/scenario/text/text_scan.hpp"
#include "sim/simulation/simulate.hpp"
#include "tests/support/cli.hpp"

namespace clustersim::testing {
namespace {

using Texts = std::vector<std::string>;

std::string effects_file() { return project_file("tests/scenario/field_effects.json"); }

struct Outcome {
  std::string figures;  // Empty if the design cannot work.
  Texts warnings;
};

/// None if it is refused.
std::optional<Outcome> outcome_of(const std::string& text, const Texts& sets) {
  try {
    Scenario scenario = parse_scenario(text, sets, effects_file());
    if (scenario.only_reads()) {
      const Texts warnings = std::exchange(scenario.warnings, {});
      scenario.assumptions.clear();
      return Outcome{storage_load_json(run_storage_load(scenario)), warnings};
    }
    Result result = simulate(scenario);
    const Texts warnings = std::exchange(result.warnings, {});
    result.assumptions.clear();
    return Outcome{result_json(result), warnings};
  } catch (const InputError&) {
    return std::nullopt;
  } catch (const Infeasible&) {
    return Outcome{};
  }
}

/// Whether `part` is a run of whole keys of `path`.
bool has_keys(const std::string& path, const std::string& part) {
  return ('.' + path + '.').find('.' + part + '.') != std::string::npos;
}

/// By its key, or by the path of a section that holds it.
bool names_field(const std::string& warning, const std::string& path) {
  const std::string key = path.substr(path.rfind('.') + 1);
  return std::ranges::any_of(words_of(warning, " ,:;`"), [&](std::string_view word) {
    return path.starts_with(std::string(word) + '.') || has_keys(std::string(word), key);
  });
}

enum class Effect { refused, silent, warns, changes };

class FieldProbe {
 public:
  FieldProbe() {
    for (const auto& [why, parts] : file_["not_probed"].items()) append(not_probed_, parts.get<Texts>());
    for (const auto& [why, parts] : file_["may_idle"].items()) append(may_idle_, parts.get<Texts>());
    for (const Json& entry : file_["scenarios"]) probe(entry);
    for (const FieldTree& section : fields_.children) list_unfelt(section, std::string(section.field.key));
  }

  Texts silent;          // Neither changed a result nor warned.
  Texts falsely_warned;  // Changed a result, though said to do nothing.
  Texts unfelt;          // Changed the result of no scenario.

 private:
  /// A field that several sections declare counts once.
  static std::string identity(const FieldTree& tree) {
    return fmt::format("{} {}", tree.field.key, tree.field.help);
  }

  static bool matches(const std::string& path, const Texts& parts) {
    return std::ranges::any_of(parts, [&](const std::string& part) { return has_keys(path, part); });
  }

  void probe(const Json& entry) {
    name_ = entry.at("name");
    probed_ = entry.at("probes").get<Texts>();
    Json scenario = file_["bases"].at(entry.at("base").get<std::string>());
    merge_scenario(scenario, entry.value("with", Json::object()));
    text_ = scenario.dump();
    INFO(name_);
    const Json resolved = scenario_json(parse_scenario(text_, {}, effects_file()));
    before_ = outcome_of(text_, {}).value();
    REQUIRE(!before_.figures.empty());
    for (const FieldTree& section : fields_.children) {
      const std::string key(section.field.key);
      visit(section, key, find_path(resolved, key));
    }
  }

  void visit(const FieldTree& tree, const std::string& path, const Json* now) {
    if (matches(path, not_probed_)) return;
    if (tree.type.shape == SlotType::Shape::object) {
      for (const FieldTree& child : tree.children) {
        const std::string key(child.field.key);
        visit(child, fmt::format("{}.{}", path, key), now ? find_path(*now, key) : nullptr);
      }
    } else if (tree.type.shape != SlotType::Shape::scalar &&
               tree.children.front().type.shape != SlotType::Shape::scalar) {
      if (!now) return;
      for (const auto& [key, item] : now->items())
        visit(tree.children.front(), fmt::format("{}.{}", path, key), &item);
    } else if (matches(path, probed_)) {
      const bool may_idle = matches(path, may_idle_);
      if (may_idle && felt_.contains(identity(tree))) return;
      const Effect effect = effect_of(tree, path, now);
      if (effect == Effect::changes) felt_.insert(identity(tree));
      if (effect == Effect::silent && !may_idle) add_text(silent, "{}: {}", name_, path);
    }
  }

  Effect effect_of(const FieldTree& tree, const std::string& path, const Json* now) {
    Effect most = Effect::refused;
    for (const Json& value : other_values(tree, now)) {
      const auto after = outcome_of(text_, {fmt::format("{}={}", path, value.dump())});
      if (!after) continue;
      const bool changes = after->figures != before_.figures;
      for (const std::string& warning : after->warnings) {
        if (contains(before_.warnings, warning)) continue;
        const std::size_t claim = warning.find(" nothing, since");
        if (!changes && names_field(warning, path)) return Effect::warns;
        if (changes && claim != std::string::npos && names_field(warning.substr(0, claim), path))
          add_text(falsely_warned, "{}: {}={}", name_, path, value.dump());
      }
      if (changes) return Effect::changes;
      most = Effect::silent;
    }
    return most;
  }

  [[nodiscard]] std::vector<Json> other_values(const FieldTree& tree, const Json* now) const {
    const SlotType& type = tree.type;
    std::vector<Json> values;
    if (file_["values"].contains(tree.field.key)) {
      values = file_["values"][tree.field.key].get<std::vector<Json>>();
    } else if (type.dimension) {
      const double example = parse_quantity(type.dimension->example, *type.dimension);
      const double given =
          now && now->is_string() ? parse_quantity(now->get<std::string>(), *type.dimension) : 0;
      for (const double factor : {0.5, 2.0, 0.01, 1e-4, 100.0})
        values.emplace_back(exact_text((given > 0 ? given : example) * factor, *type.dimension));
    } else if (!type.choices.empty()) {
      values.assign(type.choices.begin(), type.choices.end());
    } else if (contains(type.json_types, "boolean")) {
      values = {true, false};
    } else {
      const double usual = now && now->is_number() && *now > 0 ? now->get<double>() : 1;
      for (const double factor : {2.0, 0.5, 1.0, 16.0, 0.01, 1000.0})
        values.emplace_back(std::clamp(usual * factor, tree.field.min, tree.field.max));
      if (now) values.emplace_back(std::clamp(0.0, tree.field.min, tree.field.max));
    }
    std::erase_if(values, [&](const Json& value) { return now && value == *now; });
    return values;
  }

  void list_unfelt(const FieldTree& tree, const std::string& path) {
    if (matches(path, not_probed_)) return;
    if (tree.type.shape == SlotType::Shape::object) {
      for (const FieldTree& child : tree.children)
        list_unfelt(child, fmt::format("{}.{}", path, child.field.key));
    } else if (!tree.children.empty() && tree.children.front().type.shape != SlotType::Shape::scalar) {
      list_unfelt(tree.children.front(), path + ".N");
    } else if (felt_.insert(identity(tree)).second) {
      unfelt.push_back(path);
    }
  }

  const Json file_ = Json::parse(std::ifstream(effects_file()));
  const FieldTree fields_ = scenario_fields();
  Texts not_probed_;
  Texts may_idle_;
  std::set<std::string> felt_;
  // Of the scenario at hand.
  std::string name_;
  std::string text_;
  Texts probed_;
  Outcome before_;
};

}  // namespace

TEST_CASE("every declared field changes a result, and warns where it cannot", "[.full-size]") {
  const FieldProbe probe;
  CAPTURE(probe.silent, probe.falsely_warned, probe.unfelt);
  CHECK(probe.silent.empty());
  CHECK(probe.falsely_warned.empty());
  CHECK(probe.unfelt.empty());
}

}  // namespace clustersim::testing
