#include <catch2/catch.hpp>

#include "sim/scenario/text/csv_table.hpp"
#include "sim/scenario/traces/traces.hpp"
#include "tests/support/expect_error.hpp"

namespace clustersim::testing {

TEST_CASE("CSV as spreadsheets save it gives the same cells", "[input]") {
  const std::string text =
      GENERATE(as<std::string>{}, "name,step_time\na b,1.25\nc,1200.5\n",
               "Name;Step Time\r\na b;1,25\r\nc;1.200,5\r\n",
               "Runs of March\n\nNAME\tSTEP_TIME\n\na b\t1.25\n\t\nc\t1,200.5",
               "sep=|\n# A comment\nname|step_time|\n\"a b\"| 1.25 |\nname|step_time\nc|1 200.5|\n",
               "name,step_time\ra b,\"1,25\"\rc,\"1200,5\"\r");
  CAPTURE(text);
  const CsvTable table = parse_csv(text, "a.csv", {"name", "step_time"});
  REQUIRE(table.rows.size() == 2);
  CHECK(table.rows[0].text("name") == "a b");
  CHECK(table.number(table.rows[0], "step_time") == 1.25);
  CHECK(table.number(table.rows[1], "step_time") == 1200.5);
}

TEST_CASE("CSV that is ambiguous or broken is refused with its line", "[input]") {
  const auto refusal = [](const std::string& text) {
    return refusal_of([&] {
      const CsvTable table = parse_csv(text, "a.csv", {"x", "y"});
      static_cast<void>(table.number(table.rows.at(0), "y"));
    });
  };
  CHECK_THAT(refusal("x;y\n1;1,234\n"), Catch::Contains("a.csv:2: y") && Catch::Contains("1234 or 1.234"));
  CHECK_THAT(refusal("x,y\n1,2,5\n1,2\n3,4,5\n"), Catch::Contains("a.csv:2") && Catch::Contains("a.csv:4"));
  CHECK_THAT(refusal("x,y\n1,\"2\n"), Catch::Contains("never closed"));
  CHECK_THAT(refusal("x,y,Y\n"), Catch::Contains("given twice"));
  CHECK_THAT(refusal("x,y\n1,nan\n"), Catch::Contains("expected a number"));
  CHECK_THAT(refusal("1,2\n"), Catch::Contains("no header"));
}

TEST_CASE("a row that begins with a spreadsheet's error is not taken for a comment", "[input]") {
  const std::string error = GENERATE(as<std::string>{}, "#DIV/0!", "#N/A", "#NAME?", "#WERT!", "#NV");
  const std::string rows = "at_h,kind\n# Really!\n#5,gpu\n7,gpu\n";
  CHECK(parse_fault_trace(rows, "a.csv", 8).size() == 1);
  CHECK_THAT(refusal_of([&] { parse_fault_trace(rows + error + ",gpu\nsoon,gpu\n", "a.csv", 8); }),
             Catch::Contains("a.csv:5: at_h") && Catch::Contains(error) && Catch::Contains("a.csv:6: at_h"));
}

}  // namespace clustersim::testing
