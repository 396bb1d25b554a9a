#include <cmath>
#include <map>

#include <catch2/catch.hpp>
#include <fmt/format.h>

#include "sim/scenario/text/text_scan.hpp"
#include "sim/study/calibrate/measurements.hpp"
#include "tests/step/step_support.hpp"
#include "tests/support/cli.hpp"

using namespace clustersim;
using namespace clustersim::testing;

TEST_CASE("published steps are predicted as well as docs/validation.md says", "[step]") {
  // Up to five runs of each source, evenly spaced through its table. The page credits those who measured.
  std::map<std::string, std::vector<double>> errors;
  for (const Measurement& run :
       parse_measurements(read_text_file(project_file("tests/step/published_runs.csv")), "runs.csv", {}))
    errors[run.source].push_back(std::abs(run.predict(run.scenario->calibration) / run.time - 1));
  REQUIRE(errors.size() == 9);
  double mean = 0;
  for (const auto& [source, rows] : errors) {
    double of_source = 0;
    for (const double error : rows) of_source += error / static_cast<double>(rows.size());
    INFO(source);
    CHECK(of_source < 0.1);
    mean += of_source / 9;
  }
  CHECK(mean < 0.045);
}

TEST_CASE("three measured runs give a better prediction of the fourth", "[step]") {
  // A cluster whose GPUs are slower than the catalog's stands in for the user's.
  const auto measured = [](int micro_batch, int tensor) {
    return step_of(small_gpt({fmt::format("job.micro_batch={}", micro_batch),
                              fmt::format("job.parallelism.tensor={}", tensor),
                              "calibration.compute.hopper.matmul=0.55"}))
        .time.si;
  };
  const Scratch scratch;
  const std::string scenario = scratch.write("job.json", small_gpt_json);
  const std::string runs =
      scratch.write("runs.csv", fmt::format("micro_batch,tp,step_time_s\n1,1,{}\n2,2,{}\n4,4,{}\n",
                                            measured(1, 1), measured(2, 2), measured(4, 4)));
  const Finished fitted = cli(
      {"calibrate", runs, "--scenario", scenario, "--save", scratch.path("mine.json"), "--format", "json"});
  REQUIRE(fitted.exit_code == 0);

  const auto error = [&](std::vector<std::string> sets) {
    sets.insert(sets.end(), {"job.micro_batch=2", "job.parallelism.tensor=4"});
    return std::abs(step_of(load_scenario(scenario, sets)).time.si / measured(2, 4) - 1);
  };
  CHECK(error({}) > 0.1);
  CHECK(error({"calibration=" + scratch.path("mine.json")}) < 0.04);

  const nlohmann::json constants = fitted.json()["fit"]["constants"];
  for (const nlohmann::json& constant : constants) {
    if (constant["path"] != "compute.ampere.matmul") continue;
    CHECK(constant["after"] == constant["before"]);
    CHECK(constant["pinned"] == false);
  }
}

TEST_CASE("a job outside the validated runs says so, and doubles its error band", "[step]") {
  const nlohmann::json inside = run_json(small_gpt_json);
  const nlohmann::json outside = run_json(small_gpt_json, {"cluster.node.gpu=h20"});
  CHECK(inside["warnings"].empty());
  CHECK(inside["step"]["error_band"].get<double>() > 0);
  CHECK(outside["step"]["error_band"].get<double>() ==
        Approx(2 * inside["step"]["error_band"].get<double>()));
  CHECK_THAT(outside["warnings"].dump(), Catch::Contains("not validated"));
}

TEST_CASE("a measured row's words are read in any spelling, or refused", "[step]") {
  const Calibration constants = small_gpt({}).calibration;
  const auto predicted = [&](const std::string& table) {
    return parse_measurements(table, "measured.csv", {}).at(0).predict(constants).si;
  };
  const std::string attention =
      "gpu,batch,seq_len,heads,head_dim,time_us,causal,pass\nh100,1,8192,32,128,900,";
  CHECK(predicted(attention + "FALSE,Backward") == predicted(attention + "0,bwd"));
  CHECK(predicted(attention + "0,bwd") > 3 * predicted(attention + "1,fwd"));
  CHECK_THROWS_WITH(predicted(attention + "1,both"), Catch::Contains("measured.csv:2: pass"));

  const std::string matmul = "gpu,m,n,k,time_us,dtype\nh100,8192,8192,8192,900,";
  CHECK(predicted(matmul + "FP8") < 0.8 * predicted(matmul + "bf16"));
  CHECK_THROWS_WITH(predicted(matmul + "fp32"), Catch::Contains("measured.csv:2: dtype"));

  const std::string collective =
      "gpu,gpus,gpus_per_node,collective,bytes,time_us,nvls\nh100,8,8,all_reduce,4e9,900,";
  CHECK(predicted(collective + "TRUE") == predicted(collective + "1"));
  CHECK(predicted(collective + "1") < predicted(collective + "no"));
  CHECK_THROWS_WITH(predicted(collective + "maybe"), Catch::Contains("measured.csv:2: nvls"));
}

TEST_CASE("no column that would change a measured row is passed over", "[step]") {
  const Scratch scratch;
  const MeasuredScenario base{scratch.write("job.json", small_gpt_json)};
  CHECK(parse_measurements("model,step_time_s\nllama3-70b,1", "a.csv", base)
            .at(0)
            .scenario->job->model.layers == 80);
  CHECK_THROWS_WITH(parse_measurements("gpu,m,n,k,time_us,precision\na100-80gb,8,8,8,1,fp8", "a.csv", {}),
                    Catch::Contains("no FP8"));
  CHECK(parse_measurements("gpu,m,n,k,time_us,dtype,shape\nh100,8,8,8,1,torch.bfloat16,x", "a.csv", {})
            .size() == 1);
  CHECK_THROWS_WITH(parse_measurements("gpu,collective,time_us,shrap\n", "a.csv", {}),
                    Catch::Contains(R"(mean "sharp")"));
}
