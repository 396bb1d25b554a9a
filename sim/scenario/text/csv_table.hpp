#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "models/units/errors.hpp"

namespace clustersim {

struct CsvRow {
  int line = 0;
  std::map<std::string, std::string, std::less<>> cells;  // By column; an empty cell is left out.

  [[nodiscard]] bool has(std::string_view column) const { return cells.contains(column); }
  /// Empty where the cell is.
  [[nodiscard]] std::string text(std::string_view column) const;
};

/// CSV as people and spreadsheets save it: with `,`, `;`, a tab or `|` between cells, decimal commas, blank
/// rows, `#` comments and a title above the header. A column's name is in lower case, with `_` for a space.
struct CsvTable {
  std::string file;
  std::vector<std::string> columns;
  std::vector<CsvRow> rows;
  std::map<std::string, char, std::less<>> decimal_marks;  // By column, where the cells show which it is.

  [[nodiscard]] bool has(std::string_view column) const;
  /// None for an empty cell. Throws InputError, with the line, if it is no finite number or is ambiguous.
  [[nodiscard]] std::optional<double> number(const CsvRow& row, std::string_view column) const;
  /// 1, true or yes; 0, false or no. None for an empty cell. Throws InputError for any other word.
  [[nodiscard]] std::optional<bool> flag(const CsvRow& row, std::string_view column) const;
  /// The cell's place among `words`, in any case. None for an empty cell. Throws InputError for another word.
  [[nodiscard]] std::optional<std::size_t> choice(const CsvRow& row, std::string_view column,
                                                  const std::vector<std::string_view>& words) const;
  /// Names the file, the line and the column.
  [[nodiscard]] Problem problem(const CsvRow& row, std::string_view column, std::string message) const;
};

/// The header is the row that holds the most of the `known` columns; the caller checks for those that it
/// needs. Throws InputError if no row holds any, or if a row does not match the header.
CsvTable parse_csv(std::string_view text, const std::string& file, const std::vector<std::string>& known);

}  // namespace clustersim
