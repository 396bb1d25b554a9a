#include "bench/table/table.hpp"

#include <algorithm>
#include <cstdio>
#include <utility>

#include <fmt/format.h>

#include "models/units/readable.hpp"
#include "sim/report/terminal.hpp"

namespace clustersim::bench {
namespace {

std::string judged(std::string_view goal, bool met) {
  return fmt::format("{}{}", goal, met ? "" : " MISSED");
}

std::string in_mebibytes(Bytes size) { return fmt::format("{:.0f} MiB", size / mebibytes(1)); }

}  // namespace

Row& Row::at_most(double found, double goal, std::string_view format) {
  goals.push_back(
      judged(fmt::format("{} (<= {})", fmt::format(fmt::runtime(format), found), goal), found <= goal));
  return *this;
}

Row& Row::at_least(double found, double goal, std::string_view format) {
  goals.push_back(
      judged(fmt::format("{} (>= {})", fmt::format(fmt::runtime(format), found), goal), found >= goal));
  return *this;
}

Row& Row::under(Seconds goal) {
  goals.push_back(judged("under " + readable(goal), ours.cpu < goal));
  return *this;
}

Row& Row::under(Bytes goal) {
  goals.push_back(judged("under " + in_mebibytes(goal), ours.memory < goal));
  return *this;
}

Row& Row::grows_at_most(double goal, const Cost& smaller) {
  return at_most(ours.cpu / smaller.cpu, goal, "{:.1f}x the time");
}

Row& Table::add(std::string name, const Cost& ours) {
  fmt::print(stderr, "bench: {}\n", name);
  return rows.emplace_back(Row{std::move(name), ours});
}

std::string Table::text() const {
  std::vector<TableRow> lines{{"case", "CPU", "memory", reference, "its memory", "differ", "figure (goal)"}};
  for (const Row& row : rows) {
    lines.push_back({row.name, readable(row.ours.cpu), in_mebibytes(row.ours.memory),
                     row.reference ? readable(row.reference->cpu) : "",
                     row.reference ? in_mebibytes(row.reference->memory) : "",
                     row.difference ? fmt::format("{:.0e}", *row.difference) : "",
                     fmt::format("{}", fmt::join(row.goals, ", "))});
  }
  std::string alignment = "lrrrrrl";
  for (std::size_t column = alignment.size(); column-- > 0;) {
    const auto is_blank = [&](const TableRow& line) { return line[column].empty(); };
    if (!std::all_of(lines.begin() + 1, lines.end(), is_blank)) continue;
    for (TableRow& line : lines) line.erase(line.begin() + static_cast<std::ptrdiff_t>(column));
    alignment.erase(column, 1);
  }
  return Terminal{}.table(lines, alignment);
}

}  // namespace clustersim::bench
