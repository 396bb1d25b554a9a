#include <filesystem>

#include "sim/scenario/text/text_scan.hpp"
#include "tests/study/study_support.hpp"

using namespace clustersim;
using namespace clustersim::testing;
using Catch::Contains;

namespace {

Finished check_that(const std::string& expect, const Words& sets = {}, const char* scenario = fed_job) {
  return study(joined({"check", "-", "--set", "expect=" + expect}, setting(sets)), scenario);
}

/// A scenario whose wall time may rise by 5%, and its baseline.
struct Repository {
  Scratch folder;
  std::string baseline = folder.path("baseline.json");
  Words check{"check",      folder.write("job.json", fed_job),
              "--baseline", baseline,
              "--set",      R"(expect={"run.wall_time_s": {"max_increase": 0.05}})"};

  [[nodiscard]] int exit_code(const Words& flags) const { return study(joined(check, flags)).exit_code; }
};

}  // namespace

TEST_CASE("bounds hold or fail, in any unit", "[study][check]") {
  CHECK(
      check_that(R"({"run.wall_time_s": {"min": "9.9 h", "max": "601 min"}, "run.goodput": {"min": "99%"}})")
          .exit_code == 0);
  CHECK(check_that(R"({"cost.total": {"min": 641}})").exit_code == 1);
  const Finished late = check_that(R"({"run.wall_time_s": {"max": "8 h"}})");
  CHECK(late.exit_code == 1);
  CHECK_THAT(late.out, Contains("run.wall_time_s is 10 h, 25% over its maximum of 8 h"));
}

TEST_CASE("the error band excuses no breach", "[study][check]") {
  const double step = number_at(run_json(tiny_transformer), "/step/time_s");
  const nlohmann::json expect{{"step.time_s", {{"max", step * 0.9999}}}};
  CHECK(check_that(expect.dump(), {"calibration.validated.error_band=0.2"}, tiny_transformer).exit_code == 1);
}

TEST_CASE("what cannot be checked never passes", "[study][check]") {
  CHECK(check_that(R"({"run.wall_time": {"max": 1e9}})").exit_code == 2);
  CHECK(check_that(R"({"run.goodput ": {"min": 0}})").exit_code == 2);
  CHECK(check_that(R"({"run.breakdown_s": {"min": 0}})").exit_code == 2);
  CHECK(check_that(R"({"run.goodput": {}})").exit_code == 2);
  CHECK(check_that("{}").exit_code == 2);
  CHECK(check_that(R"({"run.goodput": {"max_decrease": 0.5}})").exit_code == 2);
  CHECK(check_that(R"({"run.mfu": {"max": 1}})").exit_code == 1);
  CHECK(check_that(R"({"cost.total": {"max": 1e9}})", {"prices=null"}).exit_code == 1);
  CHECK(check_that(R"({"run.mfu": {"min": 0}})", {"cluster.node.gpu.memory=4 GiB"}, tiny_transformer)
            .exit_code == 3);
}

TEST_CASE_METHOD(Repository, "drift is measured from the baseline, until an update accepts it",
                 "[study][check]") {
  CHECK(exit_code({}) == 2);
  CHECK_FALSE(std::filesystem::exists(baseline));
  REQUIRE(exit_code({"--update"}) == 0);
  const std::string stored = read_text_file(baseline);
  CHECK(exit_code({"--set", "job.model.step_time=1.04 s"}) == 0);
  CHECK(exit_code({"--set", "job.model.step_time=1.06 s"}) == 1);
  CHECK(exit_code({"--set", "prices.gpu_hour=1.9"}) == 0);
  CHECK(exit_code({"--set", "prices.gpu_hour=1.9", "--tolerance", "2%"}) == 1);
  CHECK(exit_code({"--update"}) == 0);
  CHECK(read_text_file(baseline) == stored);
  CHECK(exit_code({"--set", "job.model.step_time=2 s", "--update"}) == 0);
  CHECK(exit_code({"--set", "job.model.step_time=2 s"}) == 0);
}

TEST_CASE_METHOD(Repository, "a failure names the input that changed and the stall that grew",
                 "[study][check]") {
  REQUIRE(exit_code({"--update"}) == 0);
  const auto drift = study_json(joined(check, {"--set", "storage.shared.read_bandwidth=1.6 GB/s"}), "",
                                1)["scenarios"][0]["drift"];
  REQUIRE(drift["changed_inputs"].size() == 1);
  CHECK(drift["changed_inputs"][0]["path"] == "storage.shared.read_bandwidth");
  CHECK(drift["grown"][0]["cause"] == "data_wait");
  CHECK(drift["upgrade_moved"] == false);
}

TEST_CASE_METHOD(Repository, "a number that an upgrade moved is blamed on the upgrade", "[study][check]") {
  REQUIRE(exit_code({"--update"}) == 0);
  auto older = nlohmann::json::parse(read_text_file(baseline));
  older["scenarios"][0]["tool_version"] = "0.0.1";
  older["scenarios"][0]["result"]["run"]["wall_time_s"] = 30000;
  folder.write("baseline.json", older.dump());
  const auto drift = study_json(check, "", 1)["scenarios"][0]["drift"];
  CHECK(drift["changed_inputs"].empty());
  CHECK(drift["upgrade_moved"] == true);
  CHECK(drift["tool_version_before"] == "0.0.1");
}

TEST_CASE_METHOD(Repository, "an update overwrites nothing but a baseline", "[study][check]") {
  folder.write("baseline.json", fed_job);
  CHECK(exit_code({"--update"}) == 2);
  CHECK(read_text_file(baseline) == fed_job);
}

TEST_CASE("one bad file stops no other, and the reports are written with names as text", "[study][check]") {
  const Scratch folder;
  folder.write("base.json", fed_job);
  const Finished finished = study(
      {"check", folder.write("broken.json", "{"),
       folder.write("good.json", R"({"extends": "base.json", "expect": {"run.goodput": {"min": 0.5}}})"),
       folder.write("bad.json",
                    R"({"extends": "base.json", "name": "<b> & | c", "expect": {"cost.total": {"max": 1}}})"),
       "--junit", folder.path("report.xml"), "--markdown", folder.path("comment.md")});
  CHECK(finished.exit_code == 2);
  CHECK_THAT(read_text_file(folder.path("report.xml")),
             Contains(R"(tests="3" failures="1" errors="1")") &&
                 Contains(R"(classname="&lt;b&gt; &amp; | c" name="cost.total max")"));
  CHECK_THAT(read_text_file(folder.path("comment.md")),
             Catch::StartsWith("<!-- clustersim check -->\n**Failed") && Contains(R"(&lt;b&gt; &amp; \| c)"));
}
