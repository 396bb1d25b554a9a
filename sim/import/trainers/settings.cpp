#include "sim/import/trainers/settings.hpp"

#include <algorithm>
#include <cmath>

#include "models/fields/codec.hpp"
#include "models/units/lists.hpp"
#include "sim/import/shell/unknown_values.hpp"
#include "sim/scenario/text/text_scan.hpp"

namespace clustersim {
namespace {

std::string unresolved(std::string_view name, std::string_view doubt) {
  return fmt::format(
      "cannot resolve {}: {}; give the variable with --env NAME=VALUE, or import the expanded "
      "command line",
      name, doubt);
}

bool stands_for(std::string_view name, std::string_view key) {
  return name.ends_with('.') || name.ends_with('-') ? key.starts_with(name) : key == name;
}

const std::string& name_in_file(const std::pair<const std::string, Settings::Entry>& setting) {
  return setting.second.written.empty() ? setting.first : setting.second.written;
}

}  // namespace

std::pair<const std::string, Settings::Entry>* Settings::find(Names names) {
  std::pair<const std::string, Entry>* first = nullptr;
  for (const std::string_view name : names) {
    const auto found = entries_.find(name);
    if (found == entries_.end()) continue;
    Entry& entry = found->second;
    if (entry.doubt) draft_.object(unresolved(name, *entry.doubt), entry.line);
    entry.asked = true;
    if (!first || (entry.overrides && !first->second.overrides)) first = &*found;
  }
  return first;
}

bool Settings::any_under(Names names) const {
  return std::ranges::any_of(names, [&](std::string_view name) {
    const auto next = entries_.lower_bound(name);
    return next != entries_.end() && stands_for(name, next->first);
  });
}

void Settings::refuse_any(std::span<const std::string_view> names, std::string_view message) {
  for (const auto& [key, entry] : entries_) {
    const auto matches = [&given = key](std::string_view name) { return stands_for(name, given); };
    if (std::ranges::any_of(names, matches) && on({key})) object({key}, message);
  }
  draft_.refuse_if_objected();
}

bool Settings::on(Names names) {
  const auto* found = find(names);
  if (!found) return false;
  const std::vector<std::string>& values = found->second.values;
  // A switch of a script has no value, so what follows it in doubt is not its own.
  const bool is_switch = found->first.starts_with('-') && found->second.written.empty();
  if (!is_switch && !values.empty() && !text(names)) return false;
  return values.empty() || (folded_name(values.front()) != "false" && values.front() != "0");
}

std::optional<std::string> Settings::text(Names names) {
  const auto* found = find(names);
  if (!found) return std::nullopt;
  const Entry& entry = found->second;
  if (entry.values.empty()) {
    object(names, "has no value");
    return std::nullopt;
  }
  // A branch that is not settled leaves the values of both its sides.
  for (const std::string& value : entry.values) {
    const bool trails = &value != &entry.values.front() && without_marks(value).empty();
    if (!doubt_in(value) || trails) continue;
    draft_.object(unresolved(name_in_file(*found), *doubt_in(value)), entry.line);
    return std::nullopt;
  }
  return entry.values.front();
}

std::string Settings::choice(Names names, Names choices) {
  const std::optional<std::string> written = text(names);
  try {
    return std::string(
        choices.begin()[written ? codec::choice(*written, {choices.begin(), choices.size()}) : 0]);
  } catch (const BadValue& error) {
    object(names, error.what());
    return std::string(*choices.begin());
  }
}

std::optional<std::string> Settings::words(Names names) {
  if (!has(names) || find(names)->second.values.empty() || !text(names)) return std::nullopt;
  return std::string(trimmed(without_marks(joined_by(find(names)->second.values, " "))));
}

std::optional<double> Settings::number(Names names) {
  auto written = text(names);
  if (!written) return std::nullopt;
  std::erase(*written, '_');
  const auto value = plain_number(*written);
  if (!value) object(names, fmt::format(R"(is "{:.80}", and should be a number)", *written));
  const std::vector<std::string>& all = find(names)->second.values;
  const auto differs = [&](const std::string& other) {
    return plain_number(other).value_or(*value) != value;
  };
  if (value && std::ranges::any_of(all, differs))
    object(names, "has several values, and only one is modelled");
  return value;
}

std::optional<double> Settings::count(Names names, double least) {
  const auto value = number(names);
  if (value && (*value < least || *value > 1e15 || *value != std::floor(*value))) {
    object(names, fmt::format("is {}, and should be a whole number of at least {}", *value, least));
    return std::nullopt;
  }
  return value;
}

void Settings::copy_count(const std::string& path, Names names) {
  if (draft_.is_pinned(path)) {
    has(names);
  } else if (const auto value = count(names)) {
    draft_.set(path, *value);
  }
}

std::pair<std::string, int> Settings::about(Names names, std::string_view message) {
  const auto* found = find(names);
  return {fmt::format("{} {}", found ? name_in_file(*found) : *names.begin(), message),
          found ? found->second.line : 0};
}

void Settings::refuse(Names names, std::string_view message) {
  const auto [text, line] = about(names, message);
  draft_.refuse(text, line);
}

void Settings::object(Names names, std::string_view message) {
  const auto [text, line] = about(names, message);
  draft_.object(text, line);
}

void Settings::warn(Names names, std::string_view message) {
  const auto [text, line] = about(names, message);
  draft_.warn(text, line);
}

void Settings::list_unread(std::span<const std::string_view> harmless) {
  std::vector<std::string> unread;
  for (const auto& setting : entries_) {
    const auto holds = [&](std::string_view part) { return setting.first.find(part) != std::string::npos; };
    if (!setting.second.asked && std::ranges::none_of(harmless, holds))
      unread.push_back(name_in_file(setting));
  }
  if (unread.empty()) return;
  draft_.skip(fmt::format("these may matter, and have no effect here: {}", fmt::join(unread, ", ")));
}

}  // namespace clustersim
