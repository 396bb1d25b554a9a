#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "models/units/units.hpp"

namespace clustersim {

/// What a spec says about one of its fields. The default is the member's initialiser.
struct Field {
  std::string_view key;
  std::string_view help;
  bool required = false;
  double min = 0;  // The range of a number, or of a quantity in base units.
  double max = 1e30;
  bool positive = false;    // Zero is refused, and so is anything too small to divide by.
  std::string_view unless;  // A field beside a required one, which may be given in its place.
};

using Scalar = std::variant<bool, double, std::string>;

struct Dimension;

struct SlotType {
  enum class Shape { scalar, object, list, map };
  Shape shape = Shape::scalar;
  std::vector<std::string_view> json_types;  // Of a scalar.
  std::string accepts;                       // Of a scalar, in words.
  std::vector<std::string_view> choices;
  bool names_file = false;
  const Dimension* dimension = nullptr;  // Of a quantity.
  std::string_view preset_family;        // Of an object that the catalog has presets for.
};

class Slot;

struct Member {
  Field field;
  std::unique_ptr<Slot> slot;
};

struct Item {
  std::string key;  // Empty in a list.
  std::unique_ptr<Slot> slot;
};

/// A handle on one value inside a spec. The reader, the writer, the schema and the calibration walk specs
/// through it, so they know no field by name, and specs know nothing of JSON.
class Slot {
 public:
  virtual ~Slot() = default;
  [[nodiscard]] virtual SlotType type() const = 0;
  /// False for an optional that is unset. Any change, or a call to members(), sets it.
  [[nodiscard]] virtual bool present() const { return true; }

  /// Scalars. assign() throws BadValue.
  virtual void assign(const Scalar& /*value*/, const Field& /*field*/) {}
  [[nodiscard]] virtual Scalar value() const { return false; }
  /// Objects.
  virtual std::vector<Member> members() { return {}; }
  /// Lists and maps. A slot from append() is valid until the next append().
  virtual void clear() {}
  virtual std::unique_ptr<Slot> append(const std::string& /*key*/) { return nullptr; }
  virtual std::vector<Item> items() { return {}; }
};

}  // namespace clustersim
