#include "models/fields/codec.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <iterator>
#include <numeric>
#include <utility>

#include <fmt/format.h>

#include "models/fields/fields.hpp"
#include "models/fields/unmodelled.hpp"
#include "models/units/errors.hpp"

namespace clustersim {
namespace {

// Below this a divisor could overflow the results to infinity.
constexpr double smallest_positive = 1e-12;

std::string shown(const Scalar& value) {
  if (const auto* text = std::get_if<std::string>(&value)) return fmt::format(R"("{:.80}")", *text);
  if (const auto* flag = std::get_if<bool>(&value)) return fmt::to_string(*flag);
  return fmt::to_string(std::get<double>(value));
}

template <class Show>
double within_range(double number, const Scalar& found, const Field& field, Show show) {
  if (field.positive && number <= 0) codec::refuse(found, "more than zero");
  const double min = field.positive ? std::max(field.min, smallest_positive) : field.min;
  if (number < min) codec::refuse(found, "at least " + show(min));
  if (number > field.max) codec::refuse(found, "at most " + show(field.max));
  return number;
}

std::string plain(double number) { return fmt::to_string(number); }

std::string digits_of(std::string_view name) {
  std::string digits(name);
  std::erase_if(digits, [](unsigned char letter) { return !std::isdigit(letter); });
  return digits;
}

/// Levenshtein distance, ignoring case.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const unsigned char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const bool same = std::tolower(letter) == std::tolower(static_cast<unsigned char>(b[j - 1]));
      const std::size_t best = std::min({row[j] + 1, row[j - 1] + 1, diagonal + (same ? 0 : 1)});
      diagonal = std::exchange(row[j], best);
    }
  }
  return row.back();
}

}  // namespace

std::string folded_name(std::string_view name) {
  std::string letters;
  for (const unsigned char letter : name) {
    if (letter != '-' && letter != '_' && letter != ' ') letters += static_cast<char>(std::tolower(letter));
  }
  return letters;
}

std::string suggestion(std::string_view word, std::span<const std::string_view> known) {
  word = word.substr(0, 80);
  if (std::string why = why_not_modelled(word, known); !why.empty()) return why;
  // Several other digits make another thing, and are no slip: gemma3-12b is not gemma3-27b.
  const auto distance = [&](std::string_view name) {
    const bool other_digits =
        !digits_of(word).empty() && !digits_of(name).empty() && digits_of(word) != digits_of(name);
    const std::size_t edits = edit_distance(word, name);
    return other_digits && edits > 1 ? std::string::npos : edits;
  };
  const auto nearest = std::ranges::min_element(known, {}, distance);
  std::vector<std::string_view> longer;  // "llama3" may be any of several.
  const std::string start = folded_name(word);
  std::ranges::copy_if(known, std::back_inserter(longer), [&](std::string_view name) {
    return start.size() > 2 && folded_name(name).starts_with(start);
  });
  // A slip of one letter is likelier than a name cut short, and that than a slip of several.
  const std::size_t near = longer.empty() ? std::max<std::size_t>(2, word.size() / 3) : 1;
  if (nearest != known.end() && distance(*nearest) <= near) longer = {*nearest};
  if (!longer.empty()) return fmt::format(R"(did you mean "{}"?)", fmt::join(longer, R"(" or ")"));
  return fmt::format("use one of {}", fmt::join(known, ", "));
}

namespace codec {

void refuse(const Scalar& found, std::string_view expected) {
  throw BadValue("got {}, expected {}", shown(found), expected);
}

double number(const Scalar& value, const Field& field) {
  if (!std::holds_alternative<double>(value)) refuse(value, "a number, without quotes");
  return within_range(std::get<double>(value), value, field, plain);
}

double whole_number(const Scalar& value, const Field& field, double largest) {
  Field bounded = field;
  bounded.max = std::min(field.max, largest);
  const double found = number(value, bounded);
  if (found != std::floor(found)) refuse(value, "a whole number");
  return found;
}

double count(const Scalar& value, const Field& field) {
  const auto* text = std::get_if<std::string>(&value);
  return text ? within_range(parse_count(*text), value, field, plain) : number(value, field);
}

double quantity(const Scalar& value, const Field& field, const Dimension& dimension) {
  const auto* text = std::get_if<std::string>(&value);
  if (!text) refuse(value, quantity_type(dimension).accepts);
  return within_range(parse_quantity(*text, dimension), value, field,
                      [&](double si) { return exact_text(si, dimension); });
}

SlotType quantity_type(const Dimension& dimension) {
  return {.json_types = {"string"},
          .accepts = fmt::format(R"(a {} with its unit, like "{}")", dimension.name, dimension.example),
          .dimension = &dimension};
}

std::size_t choice(const Scalar& value, std::span<const std::string_view> names) {
  const auto* text = std::get_if<std::string>(&value);
  if (!text) refuse(value, choice_type(names).accepts);
  const auto found = std::ranges::find(names, folded_name(*text), folded_name);
  if (found == names.end()) {
    const char* const verdict = why_not_modelled(*text, names).empty() ? "is not known" : "cannot be used";
    throw BadValue("{} {}; {}", shown(value), verdict, suggestion(*text, names));
  }
  return found - names.begin();
}

SlotType choice_type(std::span<const std::string_view> names) {
  return {.json_types = {"string"},
          .accepts = fmt::format("one of {}", fmt::join(names, ", ")),
          .choices = {names.begin(), names.end()}};
}

}  // namespace codec

SlotType Codec<bool>::type() { return {.json_types = {"boolean"}, .accepts = "true or false"}; }
SlotType Codec<std::string>::type() { return {.json_types = {"string"}, .accepts = "text"}; }
SlotType Codec<double>::type() { return {.json_types = {"number"}, .accepts = "a number"}; }
SlotType Codec<int>::type() { return {.json_types = {"integer"}, .accepts = "a whole number"}; }
SlotType Codec<Dollars>::type() { return {.json_types = {"number"}, .accepts = "a number of dollars"}; }
SlotType Codec<FilePath>::type() {
  return {.json_types = {"string"}, .accepts = "a path, relative to this file", .names_file = true};
}
SlotType Codec<Count>::type() {
  return {.json_types = {"number", "string"}, .accepts = R"(a count, like 2e12 or "2T")"};
}

bool Codec<bool>::read(const Scalar& value, const Field& /*field*/) {
  if (!std::holds_alternative<bool>(value)) codec::refuse(value, type().accepts);
  return std::get<bool>(value);
}

std::string Codec<std::string>::read(const Scalar& value, const Field& /*field*/) {
  if (!std::holds_alternative<std::string>(value)) codec::refuse(value, "text, in quotes");
  return std::get<std::string>(value);
}

SlotType Codec<Month>::type() { return {.json_types = {"string"}, .accepts = R"(a month, like "2026-06")"}; }

Month Codec<Month>::read(const Scalar& value, const Field& /*field*/) {
  const std::string* text = std::get_if<std::string>(&value);
  const auto digits = [&](std::size_t first, std::size_t end) {
    int number = 0;
    return std::from_chars(&(*text)[first], &(*text)[end], number).ptr == &(*text)[end] ? number : 0;
  };
  if (!text || text->size() != 7 || (*text)[4] != '-' || digits(0, 4) < 2000 || digits(5, 7) < 1 ||
      digits(5, 7) > 12)
    codec::refuse(value, type().accepts);
  return month_of(digits(0, 4), digits(5, 7));
}

Scalar Codec<Month>::write(Month month) {
  return fmt::format("{}-{:02}", month.since_year_zero / 12, month.since_year_zero % 12 + 1);
}

SlotType Codec<Date>::type() { return {.json_types = {"string"}, .accepts = R"(a date, like "2027-01-15")"}; }

Date Codec<Date>::read(const Scalar& value, const Field& /*field*/) {
  const std::string* text = std::get_if<std::string>(&value);
  if (!text) codec::refuse(value, type().accepts);
  return parse_date(*text);
}

void Fields::add(const Field& field, std::unique_ptr<Slot> slot) {
  members_.push_back({field, std::move(slot)});
}

}  // namespace clustersim
