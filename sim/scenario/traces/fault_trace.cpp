#include <map>

#include "models/fields/fields.hpp"
#include "models/reliability/fault_model.hpp"
#include "models/units/lists.hpp"
#include "sim/scenario/text/csv_table.hpp"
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

}  // namespace

Problems event_problems(const FaultEvent& event, int nodes) {
  Problems problems;
  if (event.node >= nodes) {
    add_problem(problems, "node", "got {}, expected 0 to {}, a place in the job", event.node, nodes - 1);
  }
  if (event.slowdown && !is_slow(event.kind)) {
    add_problem(problems, "slowdown",
                "a {} fault stops the job; remove it, or set kind to slow-gpu, "
                "slow-node or slow-link",
                name_of(event.kind));
  }
  return problems;
}

std::vector<FaultEvent> parse_fault_trace(const std::string& text, const std::string& file, int nodes) {
  FaultEvent event;
  const std::vector<Member> members = slot_of(event)->members();
  const std::map<std::string, Column> columns = known_columns(members);
  const auto names = mapped(columns, [](const auto& column) { return column.first; });
  const CsvTable table = parse_csv(text, file, names);
  for (const std::string& name : table.columns) {
    if (name.empty() || name == "note" || columns.contains(name)) continue;
    const std::vector<std::string_view> known(names.begin(), names.end());
    throw InputError(
        {{name,
          R"(is not a column of a fault trace (free text goes under "note"); )" + suggestion(name, known),
          table.file}});
  }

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
