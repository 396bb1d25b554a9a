#include <catch2/catch.hpp>

#include "models/workload/layout.hpp"
#include "sim/report/html/result_panels.hpp"
#include "sim/report/result_report.hpp"
#include "sim/scenario/load.hpp"
#include "sim/scenario/text_scan.hpp"
#include "sim/simulate.hpp"
#include "sim/study/lab.hpp"

// Written against the paths and names of release 0.1, and built as another project would build it.

namespace {

using namespace clustersim;

const ScenarioSource source{
    R"({"cluster": {"nodes": 2, "node": {"gpu": "h100-sxm"}}, "prices": {"gpu_hour": 2},
  "job": {"model": "llama3-8b", "sequence_length": 2048, "global_batch": 64, "parallelism": {"tensor": 4}}})"};

}  // namespace

TEST_CASE("a released program completes a trial from its record", "[compat]") {
  const Lab lab{.result_json = result_json};
  Trial trial = prepare_trial(source, {});
  complete_trial(trial, lab.record(*trial.scenario));
  const Result result = simulate(*trial.scenario);
  CHECK(trial.headline.wall_time == result.run.wall_time);
  CHECK(trial.headline.cost == result.cost.total);
  CHECK(trial.headline.breakdown.amounts == result.run.breakdown.amounts);
  CHECK(headline_tiles(*trial.scenario, ShownResult(trial.result)).markup() ==
        headline_tiles(*trial.scenario, headline_of(result)).markup());
}

TEST_CASE("a released program reads a layer's matrices", "[compat]") {
  const Scenario scenario = source.scenario();
  const Layout layout(*scenario.job, scenario.cluster.gpus());
  double weights = 0;
  for (const auto& linears : {layout.local_attention(), layout.local_mlp({})}) {
    for (const Linear& linear : linears) weights += linear.weights();
  }
  constexpr double of_a_layer = 4096.0 * (4096 + 2 * 1024 + 4096 + 3 * 14336);
  CHECK(weights == of_a_layer / 4);
  CHECK(layout.model.layer_parameters({}).split == of_a_layer);
}

TEST_CASE("a released program keeps problems", "[compat]") {
  Problems problems;
  keep_problems(problems, [] { refuse_file("a.csv", "is empty"); });
  REQUIRE(problems.size() == 1);
  CHECK(problems.front().file == "a.csv");
}
