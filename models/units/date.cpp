#include "models/units/date.hpp"

#include <charconv>
#include <chrono>
#include <cmath>

#include <fmt/format.h>

#include "models/units/errors.hpp"

namespace clustersim {

Date Date::after(Seconds time) const { return {since_1970 + static_cast<int>(std::floor(time / days(1)))}; }

Date parse_date(std::string_view text) {
  const auto number = [&](std::size_t first, std::size_t length) {
    unsigned value = 0;
    const char* const end = &text[first] + length;
    return std::from_chars(&text[first], end, value).ptr == end ? value : 0;
  };
  if (text.size() == 10 && text[4] == '-' && text[7] == '-' && number(0, 4) >= 2000) {
    const std::chrono::year_month_day day(std::chrono::year(static_cast<int>(number(0, 4))),
                                          std::chrono::month(number(5, 2)), std::chrono::day(number(8, 2)));
    if (day.ok()) return {static_cast<int>(std::chrono::sys_days(day).time_since_epoch().count())};
  }
  throw BadValue(R"(got "{:.80}", expected a date from the year 2000 on, like "2027-01-15")", text);
}

std::string readable(Date date) {
  const std::chrono::year_month_day day{std::chrono::sys_days{std::chrono::days{date.since_1970}}};
  return fmt::format("{}-{:02}-{:02}", static_cast<int>(day.year()), static_cast<unsigned>(day.month()),
                     static_cast<unsigned>(day.day()));
}

}  // namespace clustersim
