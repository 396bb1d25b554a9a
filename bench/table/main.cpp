// The table of `./dev bench`. Start it in the project's root. It fails if SimGrid's finish times differ from
// ours; a missed goal is only marked, since a busy machine can cause one.

#include <algorithm>
#include <cstdio>
#include <exception>
#include <filesystem>
#include <string_view>

#include <fmt/format.h>

#include "bench/table/table.hpp"

int main(int count, char** arguments) try {
  using namespace clustersim::bench;
  const std::string_view part = count > 1 ? arguments[1] : "";
  if (count > 3 ||
      (!part.empty() && part != "flows" && part != "product" && part != "searches" && part != "all")) {
    std::fputs("usage: bench_table [flows | product | searches | all] [RELEASED_PROGRAM]\n", stderr);
    return 2;
  }
  const auto wanted = [&](std::string_view name) { return part.empty() || part == "all" || part == name; };
  const std::filesystem::path folder = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  const std::filesystem::path program = folder.parent_path() / "clustersim";
  Table flows{"SimGrid"};
  Table product;
  Table searches{"release"};
  if (wanted("flows")) add_flow_rows(flows, folder, part == "all");
  if (wanted("product")) add_product_rows(product, program);
  if (wanted("searches")) add_search_rows(searches, program, count > 2 ? arguments[2] : "");
  for (const Table* table : {&flows, &product, &searches}) {
    if (!table->rows.empty()) fmt::print("{}\n", table->text());
  }
  if (wanted("flows") && !flows.rows.front().reference)
    fmt::print("SimGrid was not found when this was built.\n");
  const auto disagrees = [](const Row& row) { return row.difference.value_or(0) > finish_tolerance; };
  if (std::ranges::none_of(flows.rows, disagrees)) return 0;
  fmt::print(stderr, "Finish times differ from SimGrid's by more than {}.\n", finish_tolerance);
  return 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
