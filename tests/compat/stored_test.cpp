#include <catch2/catch.hpp>

#include "sim/scenario/text/text_scan.hpp"
#include "tests/support/cli.hpp"

// Each folder here holds what one release wrote: `resolve`, `calibrate --format json` and `check --update`.
// Those files are never edited.

namespace clustersim::testing {
namespace {

using nlohmann::json;

std::string stored(const std::string& name) { return project_file("tests/compat/0.1/" + name); }
json stored_json(const std::string& name) { return json::parse(read_text_file(stored(name))); }

void check_holds_all_of(const json& whole, const json& part) {
  const json found = whole.flatten();
  const json wanted = part.flatten();
  REQUIRE(wanted.size() > 30);
  for (const auto& [path, value] : wanted.items()) {
    CAPTURE(path);
    CHECK(found.value(path, json("missing")) == value);
  }
}

json todays_calibration() { return cli({"resolve", "scenarios/balanced.json"}).json()["calibration"]; }

}  // namespace

TEST_CASE("a released scenario opens whole, and runs", "[compat]") {
  json scenario = stored_json("scenario.json");
  scenario["calibration"] = todays_calibration();  // It holds the release's defaults.
  check_holds_all_of(cli({"resolve", stored("scenario.json")}).json(), scenario);
  CHECK(cli({"run", stored("scenario.json")}).exit_code == 0);
}

TEST_CASE("a released calibration keeps each constant that was fitted, takes today's for the rest, and warns",
          "[compat]") {
  const Finished resolved =
      cli({"resolve", "scenarios/balanced.json", "--set", "calibration=" + stored("calibration.json")});
  const json defaults = stored_json("scenario.json")["calibration"].flatten();
  const json constants = stored_json("calibration.json")["calibration"].flatten();
  json expected = todays_calibration().flatten();
  expected["/validated/revision"] = 1;
  for (const auto& [path, value] : constants.items()) {
    if (defaults.value(path, json()) != value) expected[path] = value;
  }
  CHECK(expected["/compute/hopper/matmul"] == constants["/compute/hopper/matmul"]);
  check_holds_all_of(resolved.json()["calibration"], expected.unflatten());
  CHECK_THAT(
      cli({"run", "scenarios/balanced.json", "--set", "calibration=" + stored("calibration.json")}).out,
      Catch::Contains("fitted by an earlier release"));
}

TEST_CASE("a released baseline is compared with, and keeps its entry through an update", "[compat]") {
  const json entry = stored_json("baseline.json")["scenarios"][0];
  const Finished checked =
      cli({"check", stored("scenario.json"), "--baseline", stored("baseline.json"), "--format", "json"});
  CHECK(checked.exit_code == 0);
  const json drift = checked.json()["scenarios"][0]["checks"].back();
  CHECK(drift["bound"] == "max_decrease");
  CHECK(drift["baseline"] == entry["result"]["run"]["mfu"]);

  const Scratch scratch;
  const std::string copy = scratch.write("baseline.json", read_text_file(stored("baseline.json")));
  REQUIRE(cli({"check", "scenarios/balanced.json", "--baseline", copy, "--update"}).exit_code == 0);
  const json entries = json::parse(read_text_file(copy))["scenarios"];
  CHECK(entries.size() == 2);
  CHECK(std::ranges::count(entries, entry) == 1);
}

}  // namespace clustersim::testing
