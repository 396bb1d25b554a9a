#include "sim/scenario/validate/given_fields.hpp"

#include <algorithm>

#include "models/units/lists.hpp"
#include "sim/scenario/field_tree.hpp"

namespace clustersim {
namespace {

const FieldTree& declarations_of(std::string_view section) {
  static const FieldTree fields = scenario_fields();
  const FieldTree& tree =
      *std::ranges::find(fields.children, section, [](const FieldTree& child) { return child.field.key; });
  return tree.type.shape == SlotType::Shape::map ? tree.children.front() : tree;
}

/// A list or a map counts as one field.
void list_given(Slot& object, const FieldTree& tree, const std::string& prefix,
                std::vector<std::string>& keys) {
  auto declared = tree.children.begin();
  for (const auto& [field, slot] : object.members()) {
    const FieldTree& child = *declared++;
    if (!slot->present()) continue;
    if (child.type.shape == SlotType::Shape::object) {
      list_given(*slot, child, fmt::format("{}{}.", prefix, field.key), keys);
    } else if (child.type.shape == SlotType::Shape::scalar ? child.fallback != slot->value()
                                                           : !slot->items().empty()) {
      add_text(keys, "{}{}", prefix, field.key);
    }
  }
}

bool lies_under(std::string_view key, std::string_view section) {
  return key.starts_with(section) && (key.size() == section.size() || key[section.size()] == '.');
}

}  // namespace

void MootFields::add(std::string path, std::string_view why) {
  constexpr std::size_t most_named = 8;
  auto reason = std::ranges::find(reasons_, why, &Reason::why);
  if (reason == reasons_.end()) reason = reasons_.insert(reason, {std::string(why)});
  if (++reason->count <= most_named) reason->paths.push_back(std::move(path));
}

void MootFields::move_to(std::vector<std::string>& warnings) {
  for (auto& [why, paths, count] : std::exchange(reasons_, {})) {
    if (count > paths.size()) add_text(paths, "{} more", count - paths.size());
    const std::string last = paths.back();
    paths.pop_back();
    if (paths.empty()) {
      add_text(warnings, "{} does nothing, since {}.", last, why);
    } else {
      add_text(warnings, "{} and {} do nothing, since {}.", fmt::join(paths, ", "), last, why);
    }
  }
}

GivenFields::GivenFields(Slot& spec, std::string_view declared, std::string path, MootFields& moot)
    : path_(std::move(path)), moot_(moot) {
  list_given(spec, declarations_of(declared), "", keys_);
}

void GivenFields::moot(bool is_moot, std::initializer_list<std::string_view> keys, std::string_view why) {
  if (!is_moot) return;
  for (const std::string_view section : keys) {
    const auto is_under = [&](const std::string& key) { return lies_under(key, section); };
    const auto first = std::ranges::find_if(keys_, is_under);
    if (first == keys_.end()) continue;
    const bool alone = std::ranges::count_if(keys_, is_under) == 1;
    moot_.add(fmt::format("{}.{}", path_, alone ? *first : section), why);
    std::erase_if(keys_, is_under);
  }
}

void GivenFields::moot_except(std::initializer_list<std::string_view> keys, std::string_view why) {
  std::erase_if(keys_, [&](const std::string& key) {
    if (std::ranges::any_of(keys, [&](std::string_view kept) { return lies_under(key, kept); })) return false;
    moot_.add(fmt::format("{}.{}", path_, key), why);
    return true;
  });
}

void GivenFields::is_default(bool is, std::string_view key) {
  if (is) std::erase(keys_, key);
}

}  // namespace clustersim
