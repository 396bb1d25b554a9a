#include "models/units/readable.hpp"

#include <cmath>
#include <initializer_list>
#include <string_view>

#include <fmt/format.h>

namespace clustersim {
namespace {

struct Scale {
  double from;
  double size;
  std::string_view suffix;
};

std::string three_digits(double value) {
  return std::abs(value) >= 999.5 ? with_commas(value) : fmt::format("{:.3g}", value);
}

/// `scales` ascend; the last whose threshold the value reaches is used.
std::string scaled(double value, std::initializer_list<Scale> scales) {
  const Scale* chosen = scales.begin();
  for (const Scale& scale : scales) {
    if (std::abs(value) >= scale.from * 0.9995) chosen = &scale;
  }
  return fmt::format("{}{}", three_digits(value / chosen->size), chosen->suffix);
}

}  // namespace

std::string readable(Seconds time) {
  if (time.si == 0) return "0 s";
  return scaled(time.si, {{0, 1e-6, " us"},
                          {1e-3, 1e-3, " ms"},
                          {1, 1, " s"},
                          {120, 60, " min"},
                          {hours(2).si, 3600, " h"},
                          {days(2).si, days(1).si, " days"}});
}

std::string readable(Meters distance) { return scaled(distance.si, {{0, 1, " m"}, {1e3, 1e3, " km"}}); }

std::string readable(Bytes size) {
  return scaled(size.si, {{0, 1, " B"},
                          {1e3, 1e3, " kB"},
                          {1e6, 1e6, " MB"},
                          {1e9, 1e9, " GB"},
                          {1e12, 1e12, " TB"},
                          {1e15, 1e15, " PB"}});
}

std::string readable(Bandwidth rate) { return readable(Bytes{rate.si}) + "/s"; }

std::string readable(FlopRate rate) { return three_digits(rate.si / 1e12) + " TFLOP/s"; }

std::string readable(Dollars amount) {
  const double size = std::abs(amount.si);
  const char* prefix = amount.si < 0 ? "-$" : "$";
  if (size >= 1 && size < 100) return fmt::format("{}{:.2f}", prefix, size);
  return prefix + scaled(size, {{0, 1, ""}, {1e6, 1e6, "M"}, {1e9, 1e9, "B"}});
}

std::string readable(Watts power) {
  return scaled(power.si, {{0, 1, " W"}, {1e3, 1e3, " kW"}, {1e6, 1e6, " MW"}});
}

std::string readable(Joules energy) {
  return scaled(energy.si / 3600,
                {{0, 1, " Wh"}, {1e3, 1e3, " kWh"}, {1e6, 1e6, " MWh"}, {1e9, 1e9, " GWh"}});
}

std::string readable_memory(Bytes size) { return fmt::format("{:.1f} GiB", size / gibibytes(1)); }

std::string readable_count(double count) {
  return scaled(count, {{0, 1, ""}, {1e6, 1e6, "M"}, {1e9, 1e9, "B"}, {1e12, 1e12, "T"}});
}

std::string with_commas(double whole) {
  std::string digits = fmt::format("{:.0f}", std::abs(whole));
  for (auto at = static_cast<std::ptrdiff_t>(digits.size()) - 3; at > 0; at -= 3) digits.insert(at, ",");
  return whole <= -0.5 ? "-" + digits : digits;
}

std::string readable_chance(double chance) {
  if (chance > 0.99) return "over 99%";
  return chance < 0.01 ? "under 1%" : fmt::format("{:.0f}%", 100 * chance);
}

std::string percent(double share) { return fmt::format("{:.1f}%", share * 100); }

}  // namespace clustersim
