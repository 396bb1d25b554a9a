#include <cctype>
#include <vector>

#include <nlohmann/json.hpp>

#include "models/fields/codec.hpp"
#include "models/units/lists.hpp"
#include "sim/scenario/catalog.hpp"
#include "sim/scenario/field_tree.hpp"
#include "sim/scenario/spec_json.hpp"
#include "sim/scenario/text/text_scan.hpp"

namespace clustersim {
namespace {

using nlohmann::ordered_json;

std::string quantity_pattern(const Dimension& dimension) {
  std::vector<std::string_view> symbols;
  for (const auto& units : {dimension.units, dimension.spellings}) {
    for (const Unit& unit : units) symbols.push_back(unit.symbol);
  }
  return fmt::format(R"(^\s*(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\s*({})\s*$)", fmt::join(symbols, "|"));
}

/// Matches a name as the reader does, in any case and with any dashes; the dialect has no flag for case.
std::string name_pattern(std::string_view name) {
  std::vector<std::string> letters;
  for (const char letter : folded_name(name)) {
    const auto upper = static_cast<char>(std::toupper(letter));
    letters.push_back(upper == letter ? fmt::format("[{}]", letter) : fmt::format("[{}{}]", letter, upper));
  }
  return joined_by(letters, "[-_ ]*");
}

ordered_json preset_schema(const std::string& family) {
  std::vector<std::string> patterns{R"(.*\.json)"};
  for (const auto& [name, entry] : catalog().at(family).items()) {
    patterns.push_back(name_pattern(name));
    for (const std::string& alias : entry.value("aliases", std::vector<std::string>{})) {
      patterns.push_back(name_pattern(alias));
    }
  }
  const ordered_json spelled{{"type", "string"},
                             {"pattern", fmt::format("^({})$", fmt::join(patterns, "|"))}};
  return {{"description", fmt::format("A preset from `clustersim catalog {}`, or a .json file.", family)},
          {"anyOf", ordered_json::array({{{"enum", preset_names(family)}}, spelled, {{"type", "null"}}})}};
}

/// Anything may be null, which removes it from a base.
ordered_json types(std::vector<std::string_view> names) {
  names.emplace_back("null");
  return {{"type", names}};
}

ordered_json scalar_schema(const FieldTree& tree) {
  ordered_json schema = types(tree.type.json_types);
  if (!tree.type.choices.empty()) {
    schema["enum"] = tree.type.choices;
    schema["enum"].push_back(nullptr);
  }
  if (tree.type.dimension) {
    schema["pattern"] = quantity_pattern(*tree.type.dimension);
    schema["examples"] = {tree.type.dimension->example};
  }
  if (contains(tree.type.json_types, "number") || contains(tree.type.json_types, "integer")) {
    const bool above_zero = tree.field.positive && tree.field.min == 0;
    schema[above_zero ? "exclusiveMinimum" : "minimum"] = scalar_json(tree.field.min);
    if (tree.field.max < Field{}.max) schema["maximum"] = scalar_json(tree.field.max);
  }
  if (tree.fallback) schema["default"] = scalar_json(*tree.fallback);
  return schema;
}

ordered_json schema_of(const FieldTree& tree);

ordered_json object_schema(const FieldTree& tree) {
  ordered_json schema = types({"object"});
  schema["additionalProperties"] = false;
  for (const FieldTree& child : tree.children) {
    ordered_json property{{"description", child.field.help}};
    property.update(schema_of(child));
    schema["properties"][child.field.key] = std::move(property);
  }
  const std::string_view family = tree.type.preset_family;
  if (family.empty()) return schema;
  const ordered_json preset{{"$ref", fmt::format("#/$defs/{}", family)}};
  schema["properties"]["preset"] = preset;
  if (family == "model") {
    schema["properties"]["huggingface"] = {
        {"description", "The path of a config.json, in place of a preset."}, {"type", "string"}};
  }
  return {{"if", {{"type", "string"}}}, {"then", preset}, {"else", schema}};
}

ordered_json schema_of(const FieldTree& tree) {
  if (tree.type.shape == SlotType::Shape::scalar) return scalar_schema(tree);
  if (tree.type.shape == SlotType::Shape::object) return object_schema(tree);
  const bool list = tree.type.shape == SlotType::Shape::list;
  ordered_json schema = types({list ? "array" : "object"});
  schema[list ? "items" : "additionalProperties"] = schema_of(tree.children.front());
  return schema;
}

/// What a file with no base must give. A preset may give the rest, and may imply a job's `data`. A phase has
/// the job for its base.
ordered_json required_of(const FieldTree& tree) {
  ordered_json schema = ordered_json::object();
  if (!tree.type.preset_family.empty() || tree.field.key == "data" || tree.field.key == "phases")
    return schema;
  for (const FieldTree& child : tree.children) {
    const ordered_json inner = required_of(child);
    if (tree.type.shape == SlotType::Shape::object) {
      if (!child.field.unless.empty()) {
        for (const std::string_view key : {child.field.key, child.field.unless})
          schema["anyOf"].emplace_back()["required"].push_back(key);
      } else if (child.field.required) {
        schema["required"].push_back(child.field.key);
      }
      if (!inner.empty()) schema["properties"][child.field.key] = inner;
    } else if (!inner.empty()) {
      schema[tree.type.shape == SlotType::Shape::list ? "items" : "additionalProperties"] = inner;
    }
  }
  return schema;
}

}  // namespace

std::string schema_text() {
  const FieldTree fields = scenario_fields();
  ordered_json schema{{"$schema", "https://json-schema.org/draft/2020-12/schema"},
                      {"title", "clustersim scenario, version 1"}};
  schema.update(schema_of(fields));
  schema["type"] = "object";
  schema["properties"]["$schema"] = {{"description", "This schema, for editors."}, {"type", "string"}};
  schema["properties"]["extends"] = {
      {"description", "A base scenario that this one overrides, relative to this file."}, {"type", "string"}};
  schema["if"]["required"] = {"extends"};
  schema["else"] = required_of(fields);
  for (const auto& [family, presets] : catalog().items()) {
    // These two extend an enum, and are no presets of an object.
    if (family != "format" && family != "generation") schema["$defs"][family] = preset_schema(family);
  }
  return compact_text(schema);
}

}  // namespace clustersim
