#include <cmath>
#include <string_view>

#include <boost/algorithm/string/trim.hpp>
#include <fmt/format.h>

#include "models/units/errors.hpp"
#include "models/units/quantity_text.hpp"
#include "models/units/read_number.hpp"
#include "sim/study/sweep/sweep.hpp"

namespace clustersim {
namespace {

/// A number with whatever follows it: "400 Gb/s", "2T", "500 steps", "8".
struct Amount {
  double number = 0;
  std::string unit;
  double unit_size = 1;  // In base units.
  std::string kind;      // Amounts of one kind can be compared.

  [[nodiscard]] double in_base_units() const { return number * unit_size; }
};

std::optional<Amount> read_amount(const std::string& written) {
  const std::string text = boost::trim_copy_if(written, [](char c) { return c == ' ' || c == '"'; });
  Amount amount;
  const auto [rest, error] = read_number(text.data(), text.data() + text.size(), amount.number);
  if (error != std::errc{} || !std::isfinite(amount.number)) return std::nullopt;
  amount.unit = boost::trim_copy(std::string(rest));
  if (amount.unit.empty()) return amount;
  const std::string one = "1 " + amount.unit;
  for (const Dimension* dimension :
       {&dimension_of(Seconds{}), &dimension_of(Bytes{}), &dimension_of(Bandwidth{}),
        &dimension_of(FlopRate{}), &dimension_of(Watts{}), &dimension_of(Meters{})}) {
    try {
      return Amount{amount.number, amount.unit, parse_quantity(one, *dimension),
                    std::string(dimension->name)};
    } catch (const BadValue&) {  // NOLINT(bugprone-empty-catch): it is of another dimension.
    }
  }
  try {
    amount.unit_size = parse_count(one);
  } catch (const BadValue&) {
    amount.kind = amount.unit;
  }
  return amount;
}

std::vector<std::string> items_of(std::string_view text, char separator) {
  std::vector<std::string> items(1);
  int depth = 0;
  bool quoted = false;
  bool escaped = false;
  for (const char letter : text) {
    if (letter == '"' && !escaped) quoted = !quoted;
    escaped = letter == '\\' && !escaped;
    if (!quoted) depth += (letter == '{' || letter == '[') - (letter == '}' || letter == ']');
    if (letter == separator && !quoted && depth == 0) {
      items.emplace_back();
    } else {
      items.back() += letter;
    }
  }
  for (std::string& item : items) boost::trim(item);
  return items;
}

/// False if `item` is no range. The values are written in the unit of the first.
bool add_range(const std::string& item, std::vector<std::string>& values) {
  const auto dots = item.find("..");
  const auto from = dots == item.npos ? std::nullopt : read_amount(item.substr(0, dots));
  if (!from) return false;
  const auto colon = item.find(':', dots);
  const auto to = read_amount(item.substr(dots + 2, colon == item.npos ? colon : colon - dots - 2));
  const std::string stride =
      colon == item.npos ? "1 " + from->unit : boost::trim_copy(item.substr(colon + 1));
  const bool multiplies = stride.starts_with('x') || stride.starts_with('*');
  const auto step = read_amount(stride.substr(multiplies ? 1 : 0));
  if (!to || !step || to->kind != from->kind ||
      (multiplies ? !step->unit.empty() : step->kind != from->kind)) {
    throw BadValue(
        R"("{}" is not a range; write it like 1..8, 64..512:64 or "100 Gb/s..800 Gb/s:x2", with a unit )"
        "on each part",
        item);
  }
  const double last = to->in_base_units() / from->unit_size;
  if (last < from->number || step->number <= (multiplies ? 1 : 0) || (multiplies && from->number <= 0))
    throw BadValue(R"("{}" never reaches its end; go upwards, by a step over 0 or a factor over 1)", item);
  for (int steps = 0;; ++steps) {
    const double value = multiplies ? from->number * std::pow(step->number, steps)
                                    : from->number + steps * step->in_base_units() / from->unit_size;
    if (value - last > std::abs(last) * 1e-9) return true;
    if (values.size() >= most_points) throw BadValue("has over {} values, the limit", most_points);
    values.push_back(fmt::format("{:.12g}{}{}", value, from->kind.empty() ? "" : " ", from->unit));
  }
}

Axis parse_axis(const std::string& text) {
  const auto equals = text.find('=');
  try {
    if (equals == text.npos || equals == 0)
      throw BadValue("expected PATH=V1,V2, like cluster.nodes=16,32,64");
    Axis axis{boost::trim_copy(text.substr(0, equals))};
    for (const std::string& item : items_of(std::string_view(text).substr(equals + 1), ',')) {
      if (item.empty()) throw BadValue("has an empty value; look for a stray comma");
      if (!add_range(item, axis.values)) axis.values.push_back(item);
    }
    return axis;
  } catch (const BadValue& error) {
    throw InputError(fmt::format("--vary {:.200}", text), error.what());
  }
}

}  // namespace

std::vector<Axis> parse_axes(const std::vector<std::string>& texts) {
  std::vector<Axis> axes;
  for (const std::string& text : texts) {
    const std::size_t first = axes.size();
    for (const std::string& part : items_of(text, '&')) {
      axes.push_back(parse_axis(part));
      axes.back().follows = axes.size() > first + 1;
    }
  }
  return axes;
}

std::optional<std::vector<double>> positions_of(const Axis& axis) {
  const auto first = read_amount(axis.values.front());
  std::vector<double> positions;
  for (const std::string& value : axis.values) {
    const auto amount = read_amount(value);
    if (!amount || amount->kind != first->kind) return std::nullopt;
    positions.push_back(amount->in_base_units());
  }
  return positions;
}

}  // namespace clustersim
