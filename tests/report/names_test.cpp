#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include <boost/algorithm/string/replace.hpp>
#include <boost/property_tree/xml_parser.hpp>
#include <catch2/catch.hpp>

#include "sim/scenario/text/csv_table.hpp"
#include "sim/scenario/text/text_scan.hpp"
#include "tests/report/browser.hpp"
#include "tests/report/scenarios.hpp"
#include "tests/support/cli.hpp"

namespace clustersim::testing {
namespace {

using nlohmann::json;

const char* const markup = "</script><img src=x onerror=alert(1)>";

std::string awkward_name() {
  return GENERATE(as<std::string>{}, markup, "=1+1", "a|b", R"("'$(exit 9)`{a|b}<!--&amp;)");
}

/// The scenario and its one tier both have the name.
std::string all_named(const std::string& name) {
  json scenario =
      json::parse(boost::replace_all_copy(std::string(emulated_run), R"("disk")", json(name).dump()));
  scenario["name"] = name;
  scenario["expect"] = {{"run.goodput", {{"min", 0.99}}}};
  return scenario.dump();
}

std::string job_named(const std::string& name) {
  json scenario = json::parse(two_jobs);
  scenario["jobs"][0]["name"] = name;
  return scenario.dump();
}

/// Puts a folder first on the PATH of the programs that a test starts.
class FirstOnPath {
 public:
  explicit FirstOnPath(const std::string& folder) { setenv("PATH", (folder + ":" + before_).c_str(), 1); }
  FirstOnPath(const FirstOnPath&) = delete;
  ~FirstOnPath() { setenv("PATH", before_.c_str(), 1); }

 private:
  const char* found_ = std::getenv("PATH");
  std::string before_ = found_ ? found_ : "";
};

}  // namespace

TEST_CASE("a name stays text in HTML", "[names]") {
  const std::string name = std::string(markup) + " =1+1 {a|b} <!--<script> &amp;";
  const Scratch scratch;
  const std::string file = scratch.write("named.json", all_named(name));
  const json run = read_report(cli({"run", file, "--format", "html"}).out);
  CHECK_THAT(run["text"].get<std::string>(), Catch::StartsWith(name));
  CHECK(std::any_of(run["rows"].begin(), run["rows"].end(), [&](const json& row) { return row[0] == name; }));

  const json compared =
      read_report(cli({"compare", file, scratch.write("other.json", emulated_run), "--format", "html"}).out);
  CHECK_THAT(compared["charts"][0]["texts"].get<Words>(), Catch::VectorContains(name));
  CHECK_THAT(compared["charts"][0]["hover"].get<std::string>(), Catch::StartsWith(name));

  const json shared = read_report(cli({"run", "-", "--format", "html"}, job_named(name)).out);
  CHECK_THAT(shared["charts"][1]["texts"].get<Words>(), Catch::VectorContains(name));
}

TEST_CASE("a name stays text in CSV, and is never a formula", "[names]") {
  const std::string name = awkward_name();
  const std::string cell = name.starts_with('=') ? "'" + name : name;
  const Scratch scratch;
  const std::string file = scratch.write("named.json", all_named(name));
  const CsvTable designs =
      parse_csv(cli({"compare", file, scratch.write("other.json", emulated_run), "--format", "csv"}).out,
                "designs", {"rank", "name"});
  CHECK(designs.rows.at(0).text("name") == cell);
  REQUIRE(cli({"run", file, "--series", scratch.path("series.csv")}).exit_code == 0);
  CHECK(parse_csv(read_text_file(scratch.path("series.csv")), "series.csv", {"series", "subject"})
            .rows.back()
            .text("subject") == cell);
  const Finished jobs =
      cli({"run", "-", "--format", "csv", "--events", scratch.path("events.csv")}, job_named(name));
  CHECK(parse_csv(jobs.out, "jobs", {"name", "state"}).rows.at(0).text("name") == cell);
  CHECK(parse_csv(read_text_file(scratch.path("events.csv")), "events.csv", {"track", "stream"})
            .rows.at(0)
            .text("stream") == cell + " (0)");
}

TEST_CASE("a name stays text in Markdown", "[names]") {
  const auto [name, written] = GENERATE(table<std::string, std::string>(
      {{markup, "&lt;/script&gt;&lt;img src=x onerror=alert(1)&gt;"}, {"=1+1", "=1+1"}, {"a|b", R"(a\|b)"}}));
  const Scratch scratch;
  const std::string file = scratch.write("named.json", all_named(name));
  const std::string page =
      cli({"compare", file, scratch.write("other.json", emulated_run), "--format", "markdown"}).out;
  CHECK_THAT(page,
             Catch::Contains("| " + written + " |") && !Catch::Contains("<img") && !Catch::Contains("a|b"));
  CHECK_THAT(cli({"check", file, "--format", "markdown"}).out,
             Catch::Contains(written) && !Catch::Contains("<img") && !Catch::Contains("a|b"));
}

TEST_CASE("a name stays text in JUnit and in a trace", "[names]") {
  const std::string name = awkward_name();
  const Scratch scratch;
  const std::string file = scratch.write("named.json", all_named(name));
  REQUIRE(cli({"check", file, "--junit", scratch.path("junit.xml")}).exit_code == 1);
  boost::property_tree::ptree junit;
  boost::property_tree::read_xml(scratch.path("junit.xml"), junit);
  CHECK(junit.get<std::string>("testsuites.testsuite.<xmlattr>.name") == name);

  REQUIRE(cli({"run", file, "--trace", scratch.path("trace.json")}).exit_code == 0);
  CHECK(json::parse(read_text_file(scratch.path("trace.json")))["otherData"]["name"] == name);
}

TEST_CASE("a name stays text in the Slurm script", "[names]") {
  const std::string name = awkward_name();
  const Scratch scratch;
  // It runs the script, which is its last argument, as the only task of an array.
  const std::string sbatch = scratch.write(
      "bin/sbatch", "#!/bin/sh\nfor script; do :; done\necho 1\nSLURM_ARRAY_TASK_ID=0 sh \"$script\"\n");
  std::filesystem::permissions(sbatch, std::filesystem::perms::owner_all);
  const FirstOnPath stand_in(scratch.path("bin"));
  Words sweep{"sweep",    scratch.write("named.json", all_named(name)),
              "--set",    "name=" + name + "!",
              "--vary",   "cluster.nodes=2,4",
              "--format", "json"};
  const Finished local = cli(sweep);
  sweep.insert(sweep.end(), {"--slurm", "--slurm-tasks", "1", "--work-dir", scratch.path("work")});
  const Finished submitted = cli(sweep);
  INFO(submitted.err);
  REQUIRE(submitted.exit_code == 0);
  CHECK(submitted.out == local.out);
  CHECK(submitted.json()["name"] == name + "!");
}

}  // namespace clustersim::testing
