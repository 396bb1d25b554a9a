#include "sim/simulation/step_library.hpp"

#include <catch2/catch.hpp>

#include "sim/scenario/load.hpp"
#include "tests/support/cli.hpp"

namespace clustersim {
namespace {

constexpr const char* small_job = R"({"cluster": {"nodes": 2, "node": "dgx-h100"},
  "job": {"model": {"preset": "llama3-8b", "layers": 2}, "sequence_length": 1024, "parallelism": {"zero": 3}}})";

TEST_CASE("designs share their steps only where nothing that a step depends on differs", "[reuse]") {
  const auto [change, shares] = GENERATE(table<std::string, bool>({
      {R"(job.target={"steps": 7})", true},
      {"prices.gpu_hour=3", true},
      {"job.sequence_length=2048", false},
      {"job.stack=pytorch-eager", false},
      {"cluster.fabric.oversubscription=2", false},
      {"calibration.network.nic_efficiency=0.5", false},
  }));
  StepLibrary library;
  const auto usual = library.steps_of(parse_scenario(small_job), {});
  CHECK((library.steps_of(parse_scenario(small_job, {change}), {}) == usual) == shares);
  CHECK(library.steps_of(parse_scenario(small_job), {.seed = 2}) != usual);
}

TEST_CASE("a sweep gives the same results whether or not its points share steps", "[reuse]") {
  std::vector<std::string> sweep{
      "sweep", "-", "--format", "json", "--vary", "job.micro_batch=1,2", "--vary", "prices.gpu_hour=1,2"};
  const nlohmann::json shared = testing::cli(sweep, small_job).json()["points"];
  sweep.emplace_back("--no-reuse");
  REQUIRE(shared.size() == 4);
  CHECK(shared == testing::cli(sweep, small_job).json()["points"]);
}

}  // namespace
}  // namespace clustersim
