#include "sim/scenario/field_tree.hpp"

#include <nlohmann/json.hpp>

#include "models/fields/fields.hpp"
#include "models/units/errors.hpp"
#include "sim/scenario/scenario.hpp"
#include "sim/scenario/spec_json.hpp"

namespace clustersim {
namespace {

/// An initialiser that the field itself would refuse only holds the place of a value from elsewhere.
std::optional<Scalar> default_of(Slot& slot, const Field& field) {
  if (field.required || !slot.present()) return std::nullopt;
  Scalar value = slot.value();
  try {
    slot.assign(value, field);
  } catch (const BadValue&) {
    return std::nullopt;
  }
  return value == Scalar(std::string()) ? std::nullopt : std::optional(std::move(value));
}

FieldTree tree_of(Slot& slot, const Field& field, bool has_defaults) {
  FieldTree tree{field, slot.type()};
  // A node's fields come from its GPU's reference server.
  if (!tree.type.preset_family.empty()) has_defaults = tree.type.preset_family != "node";
  if (tree.type.shape == SlotType::Shape::scalar) {
    if (has_defaults) tree.fallback = default_of(slot, field);
  } else if (tree.type.shape == SlotType::Shape::object) {
    for (const Member& member : slot.members()) {
      tree.children.push_back(tree_of(*member.slot, member.field, has_defaults));
    }
  } else {
    Field item = field;
    item.required = true;
    tree.children.push_back(tree_of(*slot.append(""), item, has_defaults));
  }
  return tree;
}

}  // namespace

FieldTree scenario_fields() {
  Scenario scenario;
  Problems incomplete;
  // Brings in the presets that lie under a stack and a calibration that are left out.
  read_spec({{"job", Json::object()}}, *slot_of(scenario), "", incomplete);
  return tree_of(*slot_of(scenario), {}, true);
}

}  // namespace clustersim
