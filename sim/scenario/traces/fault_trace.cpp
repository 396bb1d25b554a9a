#include <map>
#include <set>

#include "models/fields/fields.hpp"
#include "models/reliability/fault_model.hpp"
#include "models/units/lists.hpp"
#include "sim/scenario/text/csv_table.hpp"
#include "sim/scenario/text/text_scan.hpp"
#include "sim/scenario/traces/traces.hpp"

namespace clustersim {
namespace {

struct Column {
  std::size_t member = 0;
  std::string unit;
  bool numeric = false;
};

std::map<std::string, Column> known_columns(const std::vector<Member>& members) {
  std::map<std::string, Column> columns;
  for (std::size_t member = 0; member < members.size(); ++member) {
    const std::string key(members[member].field.key);
    columns[key] = {.member = member, .numeric = members[member].slot->type().json_types.front() != "string"};
    if (key != "at" && key != "repair_time") continue;
    for (const char* unit : {"s", "min", "h", "d"}) columns[key + "_" + unit] = {member, unit, true};
  }
  return columns;
}

Scalar cell_value(const CsvTable& table, const CsvRow& row, const std::string& name, const Column& column) {
  if (!column.numeric) return row.text(name);
  const double number = *table.number(row, name);
  return column.unit.empty() ? Scalar(number) : Scalar(fmt::format("{} {}", number, column.unit));
}

/// Words by which other tools name a field of an event.
constexpr auto telling_words =
    std::to_array<std::pair<std::string_view, std::string_view>>({{"node", "node"},
                                                                  {"host", "node"},
                                                                  {"hostname", "node"},
                                                                  {"kind", "kind"},
                                                                  {"type", "kind"},
                                                                  {"repair", "repair_time"},
                                                                  {"downtime", "repair_time"},
                                                                  {"slowdown", "slowdown"}});

/// One that looks like a slip for a field that the table lacks is refused, or that field would be lost.
UnreadColumns other_columns(const CsvTable& table, const std::map<std::string, Column>& columns) {
  std::set<std::size_t> given;
  for (const auto& [name, column] : columns) {
    if (table.has(name)) given.insert(column.member);
  }
  std::vector<std::string_view> lacking;
  for (const auto& [name, column] : columns) {
    if (!given.contains(column.member)) lacking.emplace_back(name);
  }
  UnreadColumns others;
  for (const std::string& name : table.columns) {
    if (name.empty() || name == "note" || columns.contains(name)) continue;
    if (const std::string hint = suggestion(name, lacking); hint.ends_with('?'))
      throw InputError({{name, "is not a column of a fault trace; " + hint, table.file}});
    others.names.push_back(name);
    for (const auto& [word, field] : telling_words) {
      if (contains(words_of(name, "_"), word) && contains(lacking, field))
        add_text(others.doubts, R"(the column "{:.80}" is not read; if it means {}, rename it)", name, field);
    }
  }
  return others;
}

}  // namespace

Problems event_problems(const FaultEvent& event, int nodes) {
  Problems problems;
  if (event.node >= nodes) {
    add_problem(problems, "node", "got {}, expected a node index from 0 to {}", event.node, nodes - 1);
  }
  if (event.slowdown && !is_slow(event.kind)) {
    add_problem(problems, "slowdown",
                "a {} fault stops the job; remove it, or set kind to slow-gpu, "
                "slow-node or slow-link",
                name_of(event.kind));
  }
  return problems;
}

std::vector<FaultEvent> parse_fault_trace(const std::string& text, const std::string& file, int nodes,
                                          UnreadColumns* unread) {
  FaultEvent event;
  const std::vector<Member> members = slot_of(event)->members();
  const std::map<std::string, Column> columns = known_columns(members);
  const auto names = mapped(columns, [](const auto& column) { return column.first; });
  const CsvTable table = parse_csv(text, file, names);
  UnreadColumns others = other_columns(table, columns);
  if (unread) *unread = std::move(others);
  std::vector<FaultEvent> events;
  ProblemCollector problems;
  for (const CsvRow& row : table.rows) {
    event = {.at = Seconds{unlimited}};
    const std::size_t problems_before = problems.all().size();
    for (const auto& column : columns) {
      if (!row.has(column.first)) continue;
      const Member& member = members[column.second.member];
      problems.attempt(
          [&] { member.slot->assign(cell_value(table, row, column.first, column.second), member.field); },
          table.problem(row, column.first, ""));
    }
    if (event.at.si == unlimited && problems.all().size() == problems_before)
      problems.add(table.problem(row, "at", R"(is missing; give the time from the start, like "36 h")"));
    for (const Problem& problem : event_problems(event, nodes))
      problems.add(table.problem(row, problem.path, problem.message));
    if (problems.full()) break;
    events.push_back(event);
  }
  problems.refuse_if_any();
  return events;
}

}  // namespace clustersim
