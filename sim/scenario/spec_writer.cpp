#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "models/fields/fields.hpp"
#include "models/units/errors.hpp"
#include "sim/scenario/field_tree.hpp"
#include "sim/scenario/phases.hpp"
#include "sim/scenario/spec_json.hpp"

namespace clustersim {
namespace {

using nlohmann::ordered_json;

constexpr std::size_t line_width = 110;

std::vector<std::string> filled_lines(const std::vector<std::string>& items, std::size_t width) {
  std::vector<std::string> lines;
  for (const std::string& item : items) {
    if (lines.empty() || lines.back().size() + 2 + item.size() > width) {
      lines.push_back(item);
    } else {
      lines.back() += ", " + item;
    }
  }
  return lines;
}

/// `taken` is how much of the first line is used already.
std::string laid_out(const ordered_json& json, std::size_t indent, std::size_t taken) {
  if (!json.is_structured() || json.empty()) return dumped(json);
  std::vector<std::string> items;
  for (const auto& [key, item] : json.items()) {
    const std::string label = json.is_object() ? dumped<ordered_json>(key) + ": " : "";
    items.push_back(label + laid_out(item, indent + 2, indent + 2 + label.size()));
  }
  const std::string_view brackets = json.is_object() ? "{}" : "[]";
  std::string line = fmt::format("{}{}{}", brackets[0], fmt::join(items, ", "), brackets[1]);
  if (indent > 0 && taken + line.size() < line_width && line.find('\n') == line.npos) return line;
  const std::string margin(indent, ' ');
  if (json.is_array() && json.front().is_number()) items = filled_lines(items, line_width - indent - 3);
  return fmt::format("{}\n{}  {}\n{}{}", brackets[0], margin, fmt::join(items, ",\n  " + margin), margin,
                     brackets[1]);
}

ordered_json ordered(const nlohmann::json& value, const FieldTree& tree) {
  if (value.is_number()) return scalar_json(value.get<double>());
  if (!value.is_structured() || tree.children.empty()) return value;
  if (tree.type.shape != SlotType::Shape::object) {
    ordered_json items = value.is_array() ? ordered_json::array() : ordered_json::object();
    for (const auto& [key, item] : value.items()) {
      (value.is_array() ? items.emplace_back() : items[key]) = ordered(item, tree.children.front());
    }
    return items;
  }
  if (!value.is_object()) return value;
  if (value.size() == 1 && value.contains("preset") && !tree.type.preset_family.empty())
    return value["preset"];
  ordered_json object = ordered_json::object();
  for (const auto& [key, item] : value.items()) {  // Such as "$schema" and "preset", which come first.
    const auto key_of = [](const FieldTree& child) { return child.field.key; };
    if (std::ranges::count(tree.children, key, key_of) == 0) object[key] = item;
  }
  for (const FieldTree& child : tree.children) {
    if (value.contains(child.field.key)) object[child.field.key] = ordered(value[child.field.key], child);
  }
  return object;
}

}  // namespace

ordered_json scalar_json(const Scalar& value) {
  if (const auto* text = std::get_if<std::string>(&value)) return *text;
  if (const auto* flag = std::get_if<bool>(&value)) return *flag;
  const double number = std::get<double>(value);
  ensure(std::isfinite(number), "a field is not a finite number");
  const bool whole = number == std::floor(number) && std::abs(number) < 0x1p53;
  return whole ? ordered_json(static_cast<std::int64_t>(number)) : ordered_json(number);
}

ordered_json spec_json(Slot& slot) {
  const SlotType::Shape shape = slot.type().shape;
  if (shape == SlotType::Shape::scalar) return scalar_json(slot.value());
  ordered_json json = shape == SlotType::Shape::list ? ordered_json::array() : ordered_json::object();
  for (const auto& [field, member] : slot.members()) {
    if (!member->present()) continue;
    ordered_json value = spec_json(*member);
    const bool no_items = value.empty() && member->type().shape != SlotType::Shape::object;
    if (!no_items) json[field.key] = std::move(value);
  }
  for (const auto& [key, item] : slot.items()) {
    (json.is_array() ? json.emplace_back() : json[key]) = spec_json(*item);
  }
  return json;
}

ordered_json scenario_json(const Scenario& scenario) {
  Scenario copy = scenario;  // Slots may write.
  ordered_json json = spec_json(*slot_of(copy));
  if (scenario.job && !scenario.job->phases.empty()) shorten_phases(json["job"]);
  return json;
}

std::string scenario_text(const Scenario& scenario) { return compact_text(scenario_json(scenario)); }

ordered_json in_declared_order(const nlohmann::json& scenario) {
  return ordered(scenario, scenario_fields());
}

std::string compact_text(const ordered_json& json) { return laid_out(json, 0, 0) + '\n'; }

}  // namespace clustersim
