#pragma once

#include <array>
#include <functional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "models/units/errors.hpp"

namespace clustersim {

template <class Item>
void append(std::vector<Item>& list, const std::vector<Item>& more) {
  list.insert(list.end(), more.begin(), more.end());
}

/// What a function, or a member, gives for each item.
template <class Range, class Function>
auto mapped(Range&& range, Function function) {
  std::vector<std::decay_t<decltype(std::invoke(function, *range.begin()))>> all;
  all.reserve(range.size());
  for (auto&& item : range) all.push_back(std::invoke(function, item));
  return all;
}

/// The same, added up in order.
template <class Range, class Function = std::identity>
auto summed(const Range& range, Function function = {}) {
  std::decay_t<decltype(std::invoke(function, *range.begin()))> sum{};
  for (const auto& item : range) sum += std::invoke(function, item);
  return sum;
}

template <class Range>
std::string joined_by(const Range& items, std::string_view separator) {
  return fmt::format("{}", fmt::join(items, separator));
}

/// Every value of an enum that has names.
template <class Enum>
constexpr auto each() {
  std::array<Enum, names_of(Enum{}).size()> all{};
  for (std::size_t index = 0; index < all.size(); ++index) all[index] = static_cast<Enum>(index);
  return all;
}

template <class... Values>
void add_text(std::vector<std::string>& texts, fmt::format_string<Values...> format, Values&&... values) {
  texts.push_back(fmt::format(format, std::forward<Values>(values)...));
}

template <class... Values>
void add_problem(Problems& problems, std::string path, fmt::format_string<Values...> format,
                 Values&&... values) {
  problems.push_back({std::move(path), fmt::format(format, std::forward<Values>(values)...)});
}

/// Adds problems with the fields whose paths start with `prefix`.
struct FieldProblems {
  Problems& problems;
  std::string prefix;

  template <class... Values>
  void operator()(const std::string& field, fmt::format_string<Values...> format, Values&&... values) const {
    add_problem(problems, prefix + field, format, std::forward<Values>(values)...);
  }
};

}  // namespace clustersim
