#include <algorithm>

#include "models/fields/codec.hpp"
#include "models/units/lists.hpp"
#include "sim/import/models/huggingface.hpp"
#include "sim/scenario/catalog.hpp"
#include "sim/scenario/document.hpp"
#include "sim/scenario/migration.hpp"
#include "sim/scenario/spec_json.hpp"

namespace clustersim {
namespace {

std::string joined(const std::string& path, std::string_view key) {
  return path.empty() ? std::string(key) : fmt::format("{}.{:.200}", path, key);
}

const Json* named_preset(const Json& value) {
  if (value.is_string()) return &value;
  return value.is_object() && value.contains("preset") ? &value["preset"] : nullptr;
}

/// The catalog entry that `value` names, if it names one rightly; a wrong name is reported where it is read.
const Json* named_entry(const Json& value, std::string_view family) {
  const Json* name = named_preset(value);
  if (!name || !name->is_string() || family.empty()) return nullptr;
  try {
    return &find_preset(family, name->get<std::string>());
  } catch (const BadValue&) {
    return nullptr;
  }
}

/// The preset that lies under an object that names none.
std::string implied_preset(const Json& value, std::string_view family) {
  if (family == "stack") return "megatron-core";
  if (family == "calibration") return "default";
  if (family != "node" || !value.contains("gpu")) return "";
  const Json* gpu = named_entry(value["gpu"], "gpu");
  return gpu ? gpu->at("server").get<std::string>() : "dgx-h100";
}

Json preset_value(const std::string& name, std::string_view family, const InputFiles& files) {
  if (!name.ends_with(".json")) return find_preset(family, name).at("value");
  Json value = parse_json(files.read(name), name);
  if (!value.is_object()) throw BadValue("{} must hold one JSON object", name);
  // A file may hold the object itself or, as `calibrate` writes it, a fragment of a scenario.
  if (value.contains(family)) return value[family];
  return value;
}

Json huggingface_value(const Json& written, const InputFiles& files) {
  if (!written.is_string()) throw BadValue("huggingface is the path of a config.json, in quotes");
  const std::string path = model_config_path(written, files);
  Json model;
  try {
    read_huggingface(parse_python_json(files.read(path), path), model);
  } catch (const BadValue& error) {
    throw BadValue("{}: {}", path, error.what());
  }
  return model;
}

Json with_preset_expanded(const Json& written, std::string_view family, const InputFiles& files,
                          int depth = 0) {
  Json overrides = written.is_string() ? Json::object({{"preset", written}}) : written;
  if (!overrides.is_object()) return overrides;
  if (depth > 8) throw BadValue("presets name each other in a cycle");
  if (family == "calibration") migrate_calibration(overrides);
  if (family == "stack") migrate_stack(overrides);
  const bool named = overrides.contains("preset");
  if (family == "model" && overrides.contains("huggingface")) {
    if (named) throw BadValue("has both a preset and a huggingface config; keep one");
    Json value = huggingface_value(overrides["huggingface"], files);
    overrides.erase("huggingface");
    merge_over(value, overrides);
    return value;
  }
  if (named && !overrides["preset"].is_string()) throw BadValue("a preset is named by text, in quotes");
  const std::string name = named ? overrides["preset"].get<std::string>() : implied_preset(overrides, family);
  if (!named && name.empty()) return overrides;
  overrides.erase("preset");
  Json value = preset_value(name, family, files);
  if (value.contains("preset") || name.ends_with(".json"))
    value = with_preset_expanded(value, family, files, depth + 1);
  if (!named && family == "node") value.erase("gpu");
  merge_over(value, overrides);
  return value;
}

class Reader {
 public:
  Reader(ProblemCollector& problems, const InputFiles& files) : problems_(problems), files_(files) {}

  void read(const Json& value, Slot& slot, const Field& field, const std::string& path) {
    if (problems_.full()) return;
    const SlotType type = slot.type();
    try {
      switch (type.shape) {
        case SlotType::Shape::scalar: return slot.assign(scalar(value, type), field);
        case SlotType::Shape::object:
          return read_object(
              type.preset_family.empty() ? value : with_preset_expanded(value, type.preset_family, files_),
              slot, path);
        case SlotType::Shape::list:
          if (!value.is_array()) throw BadValue(mismatch(value, "a list, in [ ]"));
          return read_items(value, slot, field, path);
        case SlotType::Shape::map:
          if (!value.is_object()) throw BadValue(mismatch(value, "an object, in { }"));
          return read_items(value, slot, field, path);
      }
    } catch (const BadValue& error) {
      problems_.add({path, error.what()});
    } catch (const InputError& error) {  // In a file that this field names.
      problems_.add({path, error.what()});
    }
  }

 private:
  static std::string mismatch(const Json& value, std::string_view expected) {
    return fmt::format("got {:.80}, expected {}", dumped(value), expected);
  }

  static Scalar scalar(const Json& value, const SlotType& type) {
    if (value.is_boolean()) return value.get<bool>();
    if (value.is_number()) return value.get<double>();
    if (value.is_string()) return value.get<std::string>();
    throw BadValue(mismatch(value, type.accepts));
  }

  void read_items(const Json& value, Slot& slot, const Field& field, const std::string& path) {
    slot.clear();
    for (const auto& [key, item] : value.items()) read(item, *slot.append(key), field, joined(path, key));
  }

  /// A preset such as an emulated workload brings defaults for its neighbours: its batch, its data.
  static Json with_implied_fields(Json value, const std::vector<Member>& members) {
    for (const Member& member : members) {
      const auto found = value.find(member.field.key);
      const Json* entry =
          found == value.end() ? nullptr : named_entry(*found, member.slot->type().preset_family);
      if (!entry || !entry->contains("implies")) continue;
      Json implied = entry->at("implies");
      // A section that was left out stays left out, and a target is replaced whole.
      if (value.contains("target")) implied.erase("target");
      if (!value.contains("data")) implied.erase("data");
      merge_over(implied, value);
      value = std::move(implied);
    }
    return value;
  }

  void read_object(const Json& written, Slot& slot, const std::string& path) {
    const std::string_view family = slot.type().preset_family;
    if (!written.is_object()) {
      throw BadValue(
          mismatch(written, family.empty() ? "an object, in { }" : "a preset's name or an object"));
    }
    const std::vector<Member> members = slot.members();
    const Json value = with_implied_fields(written, members);
    std::vector<std::string_view> keys;
    for (const auto& [field, member] : members) {
      keys.push_back(field.key);
      const std::string_view member_family = member->type().preset_family;
      if (value.contains(field.key) && !value[field.key].is_null()) {
        read(value[field.key], *member, field, joined(path, field.key));
      } else if (field.required && value.value(field.unless, Json()).is_null()) {
        problems_.add({joined(path, field.key), missing(field, member->type())});
      } else if (!implied_preset(Json::object(), member_family).empty()) {
        read(Json::object(), *member, field, joined(path, field.key));
      }
    }
    if (!family.empty()) keys.emplace_back("preset");
    if (family == "model") keys.emplace_back("huggingface");
    if (path.empty()) keys.emplace_back("extends");
    for (const auto& [key, item] : value.items()) {
      const bool known = std::ranges::count(members, key, [](const Member& m) { return m.field.key; }) > 0;
      if (!known && !problems_.full()) {
        problems_.add({joined(path, key), "unknown field; " + suggestion(key, keys)});
      }
    }
  }

  static std::string missing(const Field& field, const SlotType& type) {
    if (!type.preset_family.empty()) {
      return fmt::format("is missing; give its fields, or a preset from `clustersim catalog {}`",
                         type.preset_family);
    }
    return fmt::format("is missing; give {}. {}", type.accepts.empty() ? "its fields" : type.accepts,
                       field.help);
  }

  ProblemCollector& problems_;
  const InputFiles& files_;
};

}  // namespace

void read_spec(const Json& value, Slot& slot, const std::string& path, Problems& problems,
               const InputFiles& files) {
  ProblemCollector found;
  Reader(found, files).read(value, slot, {}, path);
  append(problems, found.all());
}

}  // namespace clustersim
