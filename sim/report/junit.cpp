#include "sim/report/junit.hpp"

#include <algorithm>
#include <array>

#include <boost/algorithm/string/replace.hpp>

#include "models/units/lists.hpp"
#include "sim/report/json.hpp"

namespace clustersim {
namespace {

using Outcome = JunitCase::Outcome;

/// XML 1.0 has no way to write most control characters, nor bytes that are not UTF-8.
std::string xml(const std::string& text) {
  std::string safe = OutputJson::parse(json_text(text)).get<std::string>();
  for (const auto& [letter, entity] :
       {std::pair("&", "&amp;"), {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}, {"\n", "&#10;"}})
    boost::replace_all(safe, letter, entity);
  std::ranges::replace_if(safe, [](unsigned char byte) { return byte < ' '; }, '?');
  return safe;
}

std::string counts(const std::vector<JunitCase>& cases) {
  const auto count = [&](Outcome outcome) { return std::ranges::count(cases, outcome, &JunitCase::outcome); };
  return fmt::format(R"(tests="{}" failures="{}" errors="{}" skipped="{}")", cases.size(),
                     count(Outcome::failure), count(Outcome::error), count(Outcome::skipped));
}

std::string case_xml(const JunitSuite& suite, const JunitCase& test) {
  constexpr std::array tags{"", "failure", "error", "skipped"};
  const std::string body =
      test.outcome == Outcome::passed
          ? fmt::format("<system-out>{}</system-out>", xml(test.message))
          : fmt::format(R"(<{0} message="{1}">{2}</{0}>)", tags[static_cast<std::size_t>(test.outcome)],
                        xml(test.message), xml(test.details));
  return fmt::format("    <testcase classname=\"{}\" name=\"{}\">{}</testcase>\n", xml(suite.name),
                     xml(test.name), body);
}

}  // namespace

std::string junit_xml(const std::string& name, const std::vector<JunitSuite>& suites) {
  std::vector<JunitCase> all;
  std::string body;
  for (const JunitSuite& suite : suites) {
    append(all, suite.cases);
    body += fmt::format("  <testsuite name=\"{}\" {}>\n", xml(suite.name), counts(suite.cases));
    for (const JunitCase& test : suite.cases) body += case_xml(suite, test);
    body += "  </testsuite>\n";
  }
  return fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"{}\" {}>\n{}</testsuites>\n", xml(name),
      counts(all), body);
}

}  // namespace clustersim
