#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bench/table/measure.hpp"

namespace clustersim::bench {

struct Row {
  std::string name;
  Cost ours;
  std::optional<Cost> reference;
  std::optional<double> difference;  // Of finish times.
  std::vector<std::string> goals;

  /// `format` prints what was found.
  Row& at_most(double found, double goal, std::string_view format);
  Row& at_least(double found, double goal, std::string_view format);
  Row& under(Seconds goal);
  Row& under(Bytes goal);
  /// Against the cost of a tenth of the work.
  Row& grows_at_most(double goal, const Cost& smaller);
};

/// A reference to a row holds until the next is added.
struct Table {
  std::string reference;  // The program that rows are compared with.
  std::vector<Row> rows;

  Row& add(std::string name, const Cost& ours);
  [[nodiscard]] std::string text() const;
};

/// The engine beside SimGrid. `folder` holds the two programs.
void add_flow_rows(Table& table, const std::filesystem::path& folder, bool with_slowest);
/// The program as users run it, from the project's root.
void add_product_rows(Table& table, const std::filesystem::path& program);
/// The commands that search, beside the first release's program unless `released` is empty.
void add_search_rows(Table& table, const std::filesystem::path& program,
                     const std::filesystem::path& released);

inline constexpr double finish_tolerance = 1e-4;

}  // namespace clustersim::bench
