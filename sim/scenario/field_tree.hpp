#pragma once

#include <optional>
#include <string>
#include <vector>

#include "models/fields/slot.hpp"

namespace clustersim {

/// What the declarations say about a field: the schema and the reference page are two views of it.
struct FieldTree {
  Field field;
  SlotType type;
  std::optional<Scalar> fallback;
  std::vector<FieldTree> children;  // The fields of an object; the one item of a list or a map.
};

/// The whole scenario.
FieldTree scenario_fields();

/// The JSON Schema (draft 2020-12) of a scenario file. Rules that span fields are beyond it.
std::string schema_text();

}  // namespace clustersim
