#include "sim/import/models/config_reading.hpp"

#include <algorithm>
#include <cmath>

#include <nlohmann/json.hpp>

#include "models/fields/codec.hpp"
#include "models/units/lists.hpp"

namespace clustersim::huggingface {
namespace {

std::optional<int> whole_number(const Json& value) {
  const double number = value.is_number() ? value.get<double>() : -1;
  if (number >= 0 && number <= 2e9 && number == std::floor(number)) return static_cast<int>(number);
  return std::nullopt;
}

}  // namespace

const Json* Reading::find(const char* key) const {
  const Json& holder = config.contains(key) ? config : defaults;
  const auto found = holder.find(key);
  return found == holder.end() || found->is_null() ? nullptr : &*found;
}

const char* Reading::spelling(Keys keys) const {
  for (const char* key : keys) {
    if (config.contains(key) && find(key)) return key;
  }
  for (const char* key : keys) {
    if (find(key)) return key;
  }
  return *keys.begin();
}

void Reading::object(const char* key, std::string message) const {
  if (std::ranges::count(bad_keys.all(), key, &Problem::path) == 0) bad_keys.add({key, std::move(message)});
}

void Reading::mistyped(const char* key, std::string_view expected) const {
  object(key, fmt::format("{}: got {:.80}, expected {}", key, dumped(*find(key)), expected));
}

std::optional<int> Reading::maybe(Keys keys) const {
  const char* key = spelling(keys);
  if (!find(key)) return std::nullopt;
  const auto number = whole_number(*find(key));
  if (!number) mistyped(key, "a whole number");
  return number.value_or(1);
}

int Reading::size(Keys keys) const {
  if (const int found = maybe(keys).value_or(0); found > 0) return found;
  object(spelling(keys), fmt::format("{} is missing or zero", spelling(keys)));
  return 1;
}

bool Reading::flag(const char* key) const {
  if (find(key) && !find(key)->is_boolean()) mistyped(key, "true or false");
  return is(key, true);
}

bool Reading::is(const char* key, const Json& value) const { return find(key) && *find(key) == value; }

std::optional<std::vector<int>> Reading::numbers(const char* key) const {
  const Json* list = find(key);
  if (!list) return std::nullopt;
  std::vector<int> found;
  for (const Json& item : *list) {
    if (const auto number = whole_number(item)) found.push_back(*number);
  }
  if (list->is_array() && found.size() == list->size()) return found;
  mistyped(key, "a list of whole numbers");
  return std::nullopt;
}

std::optional<std::string> Reading::letters(const char* key, Letters known) const {
  const Json* list = find(key);
  if (!list) return std::nullopt;
  if (!list->is_array() || list->empty()) {
    mistyped(key, "a list with a name for each layer");
    return std::nullopt;
  }
  const auto name_of = &Letters::value_type::first;
  std::string found;
  for (const Json& item : *list) {
    const auto* match = std::ranges::find(known, item.is_string() ? item.get<std::string>() : "", name_of);
    if (match == known.end()) {
      object(key, fmt::format("{}: got {:.80}, expected one of {}", key, dumped(item),
                              fmt::join(mapped(known, name_of), ", ")));
      return std::nullopt;
    }
    found += match->second;
  }
  return found;
}

std::optional<std::string> Reading::layer_letters(const char* key, Letters known) const {
  const auto found = letters(key, known);
  if (!found) return std::nullopt;
  if (std::ssize(*found) >= layers()) return found->substr(0, layers());
  object(key, fmt::format("{} names {} of the {} layers", key, found->size(), layers()));
  return std::nullopt;
}

void Reading::copy(const char* field, Keys keys) const {
  if (const auto found = maybe(keys)) model[field] = *found;
}

int count_of(std::string_view pattern, char letter) {
  return static_cast<int>(std::ranges::count(pattern, letter));
}

void require(bool holds, std::string_view variant) {
  if (!holds) throw BadValue("{} is not modelled; write the closest job.model by hand", variant);
}

}  // namespace clustersim::huggingface
