#include "tests/report/browser.hpp"

#include <cstdlib>
#include <sstream>

#include <catch2/catch.hpp>
#include <fmt/format.h>

#include "sim/report/page.hpp"
#include "sim/scenario/text/text_scan.hpp"
#include "tests/support/cli.hpp"

namespace clustersim::testing {

Visit open_in_browser(const std::string& html, int width) {
  const Scratch scratch;
  const std::string page = scratch.write(
      "report.html", html + "<script>" + read_text_file(project_file("tests/report/probe.js")) + "</script>");
  const std::string command = fmt::format(
      "chromium --headless --no-sandbox --disable-gpu --disable-dev-shm-usage "
      "--disable-background-networking "
      "--disable-component-update --host-resolver-rules='MAP * ~NOTFOUND' --enable-logging=stderr --dump-dom "
      "--window-size={},800 --user-data-dir={} {} >{} 2>{}",
      width, shell_word(scratch.path("profile")), shell_word("file://" + page),
      shell_word(scratch.path("dom")), shell_word(scratch.path("log")));
  const int status = std::system(command.c_str());
  const std::string log = read_text_file(scratch.path("log"));
  INFO("These tests need chromium, which ./dev test installs.\n" << log);
  REQUIRE(status == 0);
  Visit visit;
  std::istringstream lines(log);
  for (std::string line; std::getline(lines, line);) {
    if (line.find(":CONSOLE") != line.npos) visit.console.push_back(line);
  }
  const std::string dom = read_text_file(scratch.path("dom"));
  const std::string marker = "<body>SEEN";
  const std::size_t start = dom.find(marker);
  REQUIRE(start != dom.npos);
  std::istringstream(dom.substr(start + marker.size())) >> visit.seen;
  return visit;
}

nlohmann::json read_report(const std::string& html, int width) {
  const Visit visit = open_in_browser(html, width);
  CHECK(nlohmann::json(visit.console).dump() == "[]");
  CHECK(visit.seen["requests"].dump() == "[]");
  CHECK(visit.seen["images"] == 0);
  CHECK(visit.seen["overflows"] == false);
  for (const nlohmann::json& chart : visit.seen["charts"]) {
    INFO(chart["about"]);
    CHECK_FALSE(chart["marks"].empty());
    CHECK_FALSE(chart["texts"].empty());
    CHECK(chart["unknown_colours"].dump() == "[]");
    CHECK(chart["garbled"] == false);
    CHECK_THAT(chart["hover"].get<std::string>(),
               Catch::Matches(".*[0-9].*") && !Catch::Matches(".*(NaN|undefined).*"));
  }
  return visit.seen;
}

}  // namespace clustersim::testing
