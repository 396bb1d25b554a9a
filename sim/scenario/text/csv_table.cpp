#include "sim/scenario/text/csv_table.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include <boost/algorithm/string/case_conv.hpp>
#include <csv.h>
#include <fmt/format.h>

#include "sim/scenario/text/text_scan.hpp"

namespace clustersim {
namespace {

constexpr std::size_t lowest_header = 50;
constexpr std::size_t most_columns = 4096;

struct Record {
  int line = 0;
  std::vector<std::string> cells;
};

/// libcsv, fed a line at a time so that each record knows where it began.
class Splitter {
 public:
  explicit Splitter(char separator) {
    csv_init(&parser_, 0);  // Not strict: a quote inside a cell, as in 19" rack, is text.
    csv_set_delim(&parser_, static_cast<unsigned char>(separator));
    csv_set_blk_size(&parser_, 1 << 20);
  }
  Splitter(const Splitter&) = delete;
  ~Splitter() { csv_free(&parser_); }

  /// The record that begins at line `next`, which is moved past it. None if a quote is never closed.
  std::optional<Record> record(const std::vector<std::string_view>& lines, std::size_t& next) {
    record_ = {.line = static_cast<int>(next + 1)};
    complete_ = false;
    while (!complete_ && next < lines.size()) {
      const std::string line = std::string(lines[next++]) + '\n';
      csv_parse(&parser_, line.data(), line.size(), add_cell, end_record, this);
    }
    return complete_ ? std::optional(std::move(record_)) : std::nullopt;
  }

 private:
  static void add_cell(void* text, std::size_t size, void* self) {
    std::vector<std::string>& cells = static_cast<Splitter*>(self)->record_.cells;
    if (cells.size() <= most_columns) cells.emplace_back(trimmed({static_cast<const char*>(text), size}));
  }
  static void end_record(int /*terminator*/, void* self) { static_cast<Splitter*>(self)->complete_ = true; }

  csv_parser parser_{};
  Record record_;
  bool complete_ = false;
};

std::vector<std::string> column_names(std::vector<std::string> cells) {
  for (std::string& name : cells) {
    name = boost::to_lower_copy(std::string(trimmed(name.starts_with('#') ? name.substr(1) : name)));
    std::ranges::replace(name, ' ', '_');
  }
  return cells;
}

struct Header {
  std::size_t line = 0;
  char separator = ',';
  std::vector<std::string> names;
};

std::optional<Header> find_header(const std::vector<std::string_view>& lines,
                                  const std::vector<std::string>& known) {
  std::optional<Header> best;
  std::ptrdiff_t most = 0;
  for (std::size_t line = 0; line < std::min(lines.size(), lowest_header); ++line) {
    const auto names_by = [&](char separator) {
      std::size_t first = 0;
      const auto record = Splitter(separator).record({lines[line]}, first);
      return record ? column_names(record->cells) : std::vector<std::string>{};
    };
    // One cell of a row may list columns by another separator.
    const bool is_row =
        best && best->names.size() > 1 && names_by(best->separator).size() == best->names.size();
    for (const char separator : {',', ';', '\t', '|'}) {
      if (is_row && separator != best->separator) continue;
      const std::vector<std::string> names = names_by(separator);
      const auto found =
          std::ranges::count_if(known, [&](const std::string& name) { return contains(names, name); });
      if (found > std::exchange(most, std::max(most, found))) best = Header{line, separator, names};
    }
  }
  return best;
}

/// The decimal mark of a number that can be read in only one way.
std::optional<char> evident_mark(std::string_view cell) {
  const bool point = grouped_number(cell, '.').has_value();
  const bool comma = grouped_number(cell, ',').has_value();
  return point == comma ? std::nullopt : std::optional(point ? '.' : ',');
}

/// A column follows its own numbers or, where they do not tell, all the others if those agree.
void find_decimal_marks(CsvTable& table) {
  std::map<std::string, std::set<char>> by_column;
  std::set<char> all;
  for (const CsvRow& row : table.rows) {
    for (const auto& [column, cell] : row.cells) {
      if (const auto mark = evident_mark(cell)) all.insert(*by_column[column].insert(*mark).first);
    }
  }
  for (const std::string& column : table.columns) {
    const std::set<char>& marks = by_column.contains(column) ? by_column[column] : all;
    if (marks.size() == 1) table.decimal_marks[column] = *marks.begin();
  }
}

/// A spreadsheet's errors, such as #DIV/0!, #NAME? and #N/A (#NV, #N/D or #N/B abroad), begin a row of data.
bool is_comment_row(std::string_view line, char separator) {
  if (!line.starts_with('#')) return false;
  const std::string_view cell = trimmed(line.substr(0, line.find(separator)));
  if (cell.find(' ') != cell.npos) return true;
  return !(cell.ends_with('!') || cell.ends_with('?') || cell.starts_with("#N/") || cell == "#NV");
}

void add_row(Record record, CsvTable& table, ProblemCollector& problems) {
  std::vector<std::string>& cells = record.cells;
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  const bool header_again = !cells.empty() && std::ranges::equal(column_names(cells), table.columns);
  if (cells.empty() || header_again) return;
  CsvRow row{.line = record.line};
  if (cells.size() > table.columns.size()) {
    problems.add(table.problem(
        row, "",
        fmt::format("has {} cells for {} columns; put a cell that holds the separator in quotes",
                    cells.size(), table.columns.size())));
    return;
  }
  for (std::size_t at = 0; at < cells.size(); ++at) {
    if (!cells[at].empty() && !table.columns[at].empty()) row.cells[table.columns[at]] = std::move(cells[at]);
  }
  table.rows.push_back(std::move(row));
}

}  // namespace

std::string CsvRow::text(std::string_view column) const {
  const auto found = cells.find(column);
  return found == cells.end() ? "" : found->second;
}

bool CsvTable::has(std::string_view column) const { return contains(columns, column); }

std::optional<double> CsvTable::number(const CsvRow& row, std::string_view column) const {
  if (!row.has(column)) return std::nullopt;
  const std::string cell = row.text(column);
  const auto with_point = grouped_number(cell, '.');
  const auto with_comma = grouped_number(cell, ',');
  if (!with_point && !with_comma) {
    throw InputError({problem(row, column, fmt::format(R"(got "{:.80}", expected a number)", cell))});
  }
  if (!with_point || !with_comma || *with_point == *with_comma) return with_point ? with_point : with_comma;
  const auto mark = decimal_marks.find(column);
  if (mark != decimal_marks.end()) return mark->second == '.' ? with_point : with_comma;
  if (cell.find('.') != std::string::npos) return with_point;
  throw InputError(
      {problem(row, column,
               fmt::format(R"("{}" may be {} or {}; write one of those)", cell, *with_point, *with_comma))});
}

std::optional<bool> CsvTable::flag(const CsvRow& row, std::string_view column) const {
  const std::optional<std::size_t> place = choice(row, column, {"0", "1", "false", "true", "no", "yes"});
  return place ? std::optional(*place % 2 == 1) : std::nullopt;
}

std::optional<std::size_t> CsvTable::choice(const CsvRow& row, std::string_view column,
                                            const std::vector<std::string_view>& words) const {
  if (!row.has(column)) return std::nullopt;
  const std::string cell = row.text(column);
  const auto found = std::ranges::find(words, boost::to_lower_copy(cell, std::locale::classic()));
  if (found != words.end()) return found - words.begin();
  throw InputError({problem(
      row, column, fmt::format(R"(got "{:.80}", expected one of {})", cell, fmt::join(words, ", ")))});
}

Problem CsvTable::problem(const CsvRow& row, std::string_view column, std::string message) const {
  return {.path = std::string(column), .message = std::move(message), .file = at_line(file, row.line)};
}

CsvTable parse_csv(std::string_view text, const std::string& file, const std::vector<std::string>& known) {
  const std::vector<std::string_view> lines = lines_of(text, file);
  const auto header = find_header(lines, known);
  if (!header) {
    refuse_file(file, "has no header row; it needs columns such as {}", fmt::join(known, ", "));
  }
  CsvTable table{.file = file, .columns = header->names};
  while (table.columns.back().empty()) table.columns.pop_back();
  const std::string header_place = at_line(file, static_cast<int>(header->line + 1));
  if (table.columns.size() > most_columns) {
    refuse_file(header_place, "has more than the limit of {} columns", most_columns);
  }
  std::set<std::string> seen;
  for (const std::string& name : table.columns) {
    if (!name.empty() && !seen.insert(name).second) {
      refuse_file(header_place, R"(the column "{:.80}" is given twice; keep one)", name);
    }
  }
  ProblemCollector problems;
  Splitter splitter(header->separator);
  for (std::size_t next = header->line + 1; next < lines.size() && !problems.full();) {
    const std::string_view line = trimmed(lines[next]);
    const CsvRow place{.line = static_cast<int>(next + 1)};
    if (line.empty() || is_comment_row(line, header->separator)) {
      ++next;
    } else if (auto record = splitter.record(lines, next)) {
      add_row(std::move(*record), table, problems);
    } else {
      problems.add(table.problem(place, "", "a quote is never closed"));
    }
  }
  problems.refuse_if_any();
  find_decimal_marks(table);
  return table;
}

}  // namespace clustersim
