#include "tests/scenario/random_scenario.hpp"

#include <cstdlib>
#include <regex>

#include <catch2/catch.hpp>
#include <nlohmann/json.hpp>

#include "models/units/errors.hpp"
#include "sim/report/result_report.hpp"
#include "sim/scenario/load.hpp"
#include "sim/scenario/spec_json.hpp"
#include "sim/simulation/simulate.hpp"

namespace clustersim::testing {
namespace {

std::uint64_t from_environment(const char* name, std::uint64_t usual) {
  const char* text = std::getenv(name);
  return text ? std::stoull(text) : usual;
}

void check_sums(const nlohmann::json& parts, const nlohmann::json& whole) {
  if (whole.is_null()) return;
  double sum = 0;
  for (const auto& part : parts.items()) {
    INFO(part.key());
    CHECK(part.value().get<double>() >= -1e-9 * whole.get<double>());
    sum += part.value().get<double>();
  }
  CHECK(sum == Approx(whole.get<double>()).epsilon(1e-6));
}

void check_ledgers(nlohmann::json result) {
  if (!result["step"].is_null()) check_sums(result["step"]["breakdown_s"], result["step"]["time_s"]);
  nlohmann::json& run = result["run"];
  if (!run["breakdown_s"].is_null()) check_sums(run["breakdown_s"], run["wall_time_s"]);
  check_sums(result["cost"]["breakdown"], result["cost"]["total"]);
  for (const char* share : {"mfu", "goodput", "gpu_utilization"}) {
    INFO(share);
    CHECK((run[share].is_null() || (run[share] >= 0 && run[share] <= 1 + 1e-6)));
  }
  for (const char* figure : {"wall_time_s", "cost"}) {
    nlohmann::json& range = result["forecast"][figure];
    CHECK((range["p10"] <= range["p50"] && range["p50"] <= range["p90"]));
  }
  if (!run["nodes_down"].is_null()) CHECK(run["nodes_down"]["mean"] <= run["nodes_down"]["peak"]);
  if (result["cluster"].contains("breakdown_s")) {
    check_sums(result["cluster"]["breakdown_s"], run["wall_time_s"]);
    check_sums(result["cluster"]["cost"], result["cost"]["total"]);
    if (!result["cost"]["total"].is_null())
      check_sums(result["cost"]["by_cause"], result["cluster"]["cost"]["allocated"]);
  } else {
    check_sums(result["cost"]["by_cause"], result["cost"]["consumed"]);
  }
  for (const nlohmann::json& job : result["jobs"]) check_ledgers(job);
}

}  // namespace

// CLUSTERSIM_SCENARIOS=1000 makes it a long test, and CLUSTERSIM_FIRST_SEED moves it on.
TEST_CASE("a valid random scenario resolves to itself, and gives a finite result whose ledgers sum",
          "[random]") {
  const std::uint64_t first = from_environment("CLUSTERSIM_FIRST_SEED", 0);
  const std::uint64_t count = from_environment("CLUSTERSIM_SCENARIOS", 30);
  std::uint64_t results = 0;
  for (std::uint64_t seed = first; seed < first + count; ++seed) {
    const std::string text = random_scenario(seed);
    CAPTURE(seed, text);
    try {
      const Scenario scenario = parse_scenario(text);
      const std::string resolved = scenario_text(scenario);
      Scenario again;
      CHECK_NOTHROW(again = parse_scenario(resolved));
      CHECK(scenario_text(again) == resolved);
      const Result result = simulate(scenario, {.seed = seed});
      // Writing a number that is not finite throws.
      const nlohmann::json json = nlohmann::json::parse(result_json(result));
      check_ledgers(json);
      CHECK_FALSE(std::regex_search(result_text(scenario, result, {}), std::regex(R"(\b(nan|inf)\b)")));
      CHECK(nlohmann::json::parse(result_json(simulate(again, {.seed = seed})))["run"] == json["run"]);
      ++results;
    } catch (const Infeasible&) {  // NOLINT(bugprone-empty-catch): storage that fills is an answer too.
    } catch (const InputError& error) {
      CHECK_THAT(error.what(), Catch::Contains("limit"));
    } catch (const std::exception& error) {
      FAIL_CHECK(error.what());
    }
  }
  CHECK(results >= count * 2 / 3);
}

}  // namespace clustersim::testing
