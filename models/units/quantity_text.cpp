#include "models/units/quantity_text.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <optional>
#include <vector>

#include <fmt/format.h>

#include "models/units/errors.hpp"
#include "models/units/read_number.hpp"

namespace clustersim {
namespace {

constexpr double ki = 1024;
constexpr double mi = ki * ki;
constexpr double gi = mi * ki;
constexpr double ti = gi * ki;
constexpr double day = days(1).si;

// clang-format off
constexpr auto time_units = std::to_array<Unit>({
    {"s"}, {"ms", 1, 1e3}, {"us", 1, 1e6}, {"ns", 1, 1e9}, {"min", 60}, {"h", 3600}, {"d", day},
    {"mo", months(1).si}, {"y", years(1).si}});
constexpr auto time_spellings = std::to_array<Unit>({
    {"µs", 1, 1e6}, {"μs", 1, 1e6}, {"usec", 1, 1e6}, {"msec", 1, 1e3}, {"secs", 1}, {"mins", 60}, {"hrs", 3600}, {"yr", years(1).si},
    {"H", 3600}, {"D", day}, {"sec", 1}, {"second", 1}, {"seconds", 1}, {"m", 60}, {"minute", 60}, {"minutes", 60},
    {"hr", 3600}, {"hour", 3600}, {"hours", 3600}, {"day", day}, {"days", day}, {"w", 7 * day},
    {"week", 7 * day}, {"weeks", 7 * day}, {"month", months(1).si}, {"months", months(1).si},
    {"year", years(1).si}, {"years", years(1).si}});
constexpr auto size_units = std::to_array<Unit>({
    {"B"}, {"kB", 1e3}, {"MB", 1e6}, {"GB", 1e9}, {"TB", 1e12}, {"PB", 1e15}, {"EB", 1e18},
    {"KiB", ki}, {"MiB", mi}, {"GiB", gi}, {"TiB", ti}, {"PiB", ti * ki}});
constexpr auto size_spellings = std::to_array<Unit>({{"KB", 1e3}, {"bytes", 1}});
constexpr auto bandwidth_units = std::to_array<Unit>({
    {"B/s"}, {"kB/s", 1e3}, {"MB/s", 1e6}, {"GB/s", 1e9}, {"TB/s", 1e12}, {"PB/s", 1e15},
    {"KiB/s", ki}, {"MiB/s", mi}, {"GiB/s", gi}, {"TiB/s", ti},
    {"Mb/s", 1e6 / 8}, {"Gb/s", 1e9 / 8}, {"Tb/s", 1e12 / 8}});
constexpr auto bandwidth_spellings = std::to_array<Unit>({
    {"KB/s", 1e3}, {"MBps", 1e6}, {"GBps", 1e9}, {"TBps", 1e12}, {"b/s", 1, 8}, {"kb/s", 1e3 / 8},
    {"Mbps", 1e6 / 8}, {"Gbps", 1e9 / 8}, {"Tbps", 1e12 / 8},
    {"kbps", 1e3 / 8}, {"Kbps", 1e3 / 8}, {"GiBps", gi}, {"MiBps", mi}, {"MB/sec", 1e6}, {"GB/sec", 1e9},
    {"Gb/sec", 1e9 / 8}, {"GbE", 1e9 / 8}, {"Gbits/s", 1e9 / 8}, {"Gbits/sec", 1e9 / 8},
    {"Mbit/s", 1e6 / 8}, {"Gbit/s", 1e9 / 8}, {"Tbit/s", 1e12 / 8}});
constexpr auto flop_rate_units = std::to_array<Unit>({
    {"FLOP/s"}, {"GFLOP/s", 1e9}, {"TFLOP/s", 1e12}, {"PFLOP/s", 1e15}});
constexpr auto flop_rate_spellings = std::to_array<Unit>({
    {"TFLOPS", 1e12}, {"PFLOPS", 1e15}, {"TFLOPs", 1e12}, {"PFLOPs", 1e15}, {"TFLOPs/s", 1e12}});
constexpr auto power_units = std::to_array<Unit>({{"W"}, {"kW", 1e3}, {"MW", 1e6}});
constexpr auto distance_units = std::to_array<Unit>({{"m"}, {"km", 1e3}});
constexpr auto distance_spellings = std::to_array<Unit>({{"mi", 1609.344}, {"miles", 1609.344}});
constexpr auto count_suffixes = std::to_array<Unit>({
    {""}, {"k", 1e3}, {"K", 1e3}, {"M", 1e6}, {"B", 1e9}, {"G", 1e9}, {"T", 1e12},
    {"m", 1e6}, {"b", 1e9}, {"t", 1e12}, {"million", 1e6}, {"billion", 1e9}, {"trillion", 1e12}});
// clang-format on

struct Written {
  double number;
  std::string_view symbol;
};

std::string_view trimmed(std::string_view text) {
  for (const std::string_view gap : {"\u00A0", "\u202F", "\u2009"}) {  // As pasted from a data sheet.
    if (text.starts_with(gap)) text.remove_prefix(gap.size());
  }
  const auto first = text.find_first_not_of(" \t");
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(" \t") - first + 1);
}

std::optional<Written> split(std::string_view text) {
  text = trimmed(text);
  double number = 0;
  const auto [rest, error] = read_number(text.data(), text.data() + text.size(), number);
  if (error != std::errc{} || !std::isfinite(number)) return std::nullopt;
  return Written{number, trimmed(text.substr(rest - text.data()))};
}

std::optional<double> in_base_units(const Written& written, std::span<const Unit> units) {
  const auto unit = std::ranges::find(units, written.symbol, &Unit::symbol);
  if (unit == units.end()) return std::nullopt;
  return written.number * unit->multiplier / unit->divisor;
}

bool same_but_for_case(std::string_view a, std::string_view b) {
  return std::ranges::equal(
      a, b, [](unsigned char x, unsigned char y) { return std::tolower(x) == std::tolower(y); });
}

std::string unknown_unit(std::string_view text, std::string_view symbol, const Dimension& dimension) {
  if (symbol.starts_with(',')) {
    return fmt::format(R"("{:.80}": a comma may mark decimals or thousands; write 1.5 or 1500)", text);
  }
  std::vector<std::string_view> all;
  std::vector<std::string_view> alike;
  for (const Unit& unit : dimension.units) {
    all.push_back(unit.symbol);
    if (same_but_for_case(unit.symbol, symbol)) alike.push_back(unit.symbol);
  }
  for (const Unit& unit : dimension.spellings) {
    if (same_but_for_case(unit.symbol, symbol)) alike.push_back(unit.symbol);
  }
  if (alike.empty()) {
    return fmt::format(R"("{:.80}" is not a {}; write it like "{}", in one of {})", text, dimension.name,
                       dimension.example, fmt::join(all, ", "));
  }
  const bool of_data = dimension.units.front().symbol.starts_with('B');
  return fmt::format(R"("{:.80}": case matters in units{}; write {})", text,
                     of_data ? " (b is bits, B is bytes)" : "", fmt::join(alike, " or "));
}

}  // namespace

const Dimension& dimension_of(Seconds) {
  static constexpr Dimension time{"time", "30 min", time_units, time_spellings};
  return time;
}
const Dimension& dimension_of(Bytes) {
  static constexpr Dimension size{"size", "80 GB", size_units, size_spellings};
  return size;
}
const Dimension& dimension_of(Bandwidth) {
  static constexpr Dimension bandwidth{"bandwidth", "400 Gb/s", bandwidth_units, bandwidth_spellings};
  return bandwidth;
}
const Dimension& dimension_of(FlopRate) {
  static constexpr Dimension rate{"FLOP rate", "989 TFLOP/s", flop_rate_units, flop_rate_spellings};
  return rate;
}
const Dimension& dimension_of(Watts) {
  static constexpr Dimension power{"power", "700 W", power_units, {}};
  return power;
}
const Dimension& dimension_of(Meters) {
  static constexpr Dimension distance{"distance", "50 km", distance_units, distance_spellings};
  return distance;
}

double parse_quantity(std::string_view text, const Dimension& dimension) {
  const auto written = split(text);
  if (!written) throw BadValue(unknown_unit(text, "", dimension));
  if (written->symbol.empty()) {
    throw BadValue(R"({:.80} needs a unit, like "{}")", text, dimension.example);
  }
  auto si = in_base_units(*written, dimension.units);
  if (!si) si = in_base_units(*written, dimension.spellings);
  if (!si) throw BadValue(unknown_unit(text, written->symbol, dimension));
  if (!std::isfinite(*si)) throw BadValue(R"("{}" is too large)", text);
  return *si;
}

std::string exact_text(double si, const Dimension& dimension) {
  std::string best = fmt::format("{} {}", si, dimension.units.front().symbol);
  for (const Unit& unit : dimension.units) {
    const double number = si * unit.divisor / unit.multiplier;
    if (std::abs(number) < 1) continue;
    std::string text = fmt::format("{:.12g} {}", number, unit.symbol);
    const bool shorter = text.find(' ') < best.find(' ') ||
                         (best.find('e') < best.find(' ') && text.find('e') > text.find(' '));
    const auto written = split(text);
    if (shorter && written && in_base_units(*written, dimension.units) == si) best = std::move(text);
  }
  return best;
}

double parse_count(std::string_view text) {
  const auto written = split(text);
  const auto count = written ? in_base_units(*written, count_suffixes) : std::nullopt;
  if (!count || !std::isfinite(*count)) {
    throw BadValue(R"("{:.80}" is not a count; write it like 2e12 or "2T"; K, M, B and T are known)", text);
  }
  return *count;
}

}  // namespace clustersim
