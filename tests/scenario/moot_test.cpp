#include <filesystem>

#include "models/units/lists.hpp"
#include "sim/scenario/spec_json.hpp"
#include "tests/run/run_support.hpp"
#include "tests/support/cli.hpp"
#include "tests/support/expect_error.hpp"

namespace clustersim::testing {
namespace {

std::string warnings_with(const Sets& sets) {
  return joined_by(parse_scenario(round_job, sets).warnings, "\n");
}

}  // namespace

TEST_CASE("a field that does nothing is named, also once resolved, and not at its default", "[scenario]") {
  const Sets base{"storage.local=null", "reliability=null", "job.checkpoint.background_slowdown=null",
                  "prices.gpu_hour=2", R"(job.data={"from": "shared", "sample_size": "1 MB"})"};
  REQUIRE(warnings_with(base).empty());
  const auto [path, moot, usual] = GENERATE(table<std::string, std::string, std::string>({
      {"job.checkpoint.peer_copy", "true", "false"},
      {"job.checkpoint.bytes_per_parameter", "2", "14"},
      {"job.data.zipf_exponent", "2", "1"},
      {"job.precision", "fp8", "bf16"},
      {"prices.extension_gpu_hour", "5", "null"},
      {"prices.idle_reuse", "0.5", "0"},
      {"storage.shared.prices.worker_hour", "3", "null"},
      {"reliability.stragglers.slowdown", "2", "1.2"},
  }));
  CAPTURE(path);
  const Scenario scenario = parse_scenario(round_job, base + Sets{path + "=" + moot});
  REQUIRE(scenario.warnings.size() == 1);
  CHECK_THAT(scenario.warnings[0], Catch::StartsWith(path + " "));
  CHECK(parse_scenario(scenario_text(scenario)).warnings == scenario.warnings);
  CHECK(warnings_with(base + Sets{path + "=" + usual}).empty());
}

TEST_CASE("a tier that nothing uses is named, unless another phase uses it", "[scenario]") {
  CHECK_THAT(warnings_with({}), Catch::Contains("storage.local: nothing reads or writes"));
  CHECK_THAT(warnings_with({"job.target=null", R"(job.phases=[{"name": "a", "target": {"steps": 10}},
                 {"name": "b", "target": {"steps": 10}, "checkpoint": {"to": "local", "peer_copy": true}}])"}),
             !Catch::Contains("nothing reads or writes"));
}

TEST_CASE("the example scenarios have no field that does nothing", "[scenario]") {
  for (const auto& file : std::filesystem::recursive_directory_iterator(project_file("scenarios"))) {
    if (file.path().extension() != ".json") continue;
    CAPTURE(file.path());
    CHECK_THAT(joined_by(load_scenario(file.path()).warnings, "\n"), !Catch::Contains(" nothing, since"));
  }
}

TEST_CASE("bytes_per_parameter sets the size of a checkpoint", "[scenario]") {
  const auto size_with = [](const Sets& sets) {
    const Sets job{"cluster.nodes=8",          "job.model=null",         "job.model=llama3-70b",
                   "job.sequence_length=4096", "job.parallelism.zero=3", "job.recompute=full"};
    return round_run(job + sets).checkpoint->size.si;
  };
  constexpr double parameters = 70'553'706'496;
  CHECK(size_with({"job.checkpoint.bytes_per_parameter=2"}) == 2 * parameters);
  CHECK(size_with({}) == 14 * parameters);
  CHECK(size_with({"job.optimizer.moment_bytes=2"}) == 10 * parameters);
  CHECK(size_with({"job.optimizer.moment_bytes=2", "job.checkpoint.bytes_per_parameter=14"}) ==
        14 * parameters);
}

TEST_CASE("a fault trace's other columns are left out, and named", "[scenario]") {
  const Scratch folder;
  const Sets jobs = GENERATE(Sets{}, Sets{"job=null", R"(jobs=[{"model": {"step_time": "1 s"}}])"});
  const auto with = [&](const std::string& trace) {
    return parse_scenario(round_job, jobs + Sets{"reliability.trace=" + folder.write("faults.csv", trace)});
  };
  const Scenario scenario = with("at_s,kind,node,ticket\n50,gpu,2,OPS-1\n");
  CHECK(scenario.reliability->script.at(0).node == 2);
  CHECK(simulate(scenario).run.failures == 1);
  CHECK_THAT(joined_by(scenario.assumptions, "\n"), Catch::Contains("not read: ticket."));
  CHECK_THAT(joined_by(scenario.warnings, "\n"), !Catch::Contains("ticket"));
  CHECK_THAT(joined_by(with("at_s,kind,node_id\n50,gpu,2\n").warnings, "\n"),
             Catch::Contains("if it means node"));
  CHECK_THAT(refusal_of([&] { with("at_s,kind,nde\n50,gpu,2\n"); }), Catch::Contains("did you mean"));
}

TEST_CASE("a rack that would hold more GPUs than it can is named", "[scenario]") {
  const Sets racks{"cluster.node=null", "cluster.node.gpu=gb300", "cluster.nodes=144",
                   "cluster.nvlink.spares_per_domain=2"};
  CHECK_THAT(warnings_with(racks + Sets{"cluster.nvlink.domain=72"}),
             Catch::Contains("80 GPUs, but a rack holds 72"));
  CHECK_THAT(warnings_with(racks + Sets{"cluster.nvlink.domain=64"}), !Catch::Contains("a rack holds"));
}

TEST_CASE("a real name that is not modelled is told so, with no near spelling", "[scenario]") {
  const std::string set =
      GENERATE("cluster.node.gpu=h100-pcie", "cluster.node.gpu=mi300a", "job.precision=fp32",
               "job.model=gemma3-12b", "job.model=google/gemma-3-12b-it", "job.stack=jax");
  CAPTURE(set);
  CHECK_THAT(refusal_of([&] { parse_scenario(round_job, {"job.model=null", "job.model=llama3-8b", set}); }),
             Catch::Contains("it exists, but") && !Catch::Contains("did you mean"));
  CHECK_THAT(refusal_of([] { parse_scenario(round_job, {"job.model=lama3-8b"}); }),
             Catch::Contains(R"(did you mean "llama3-8b")"));
}

TEST_CASE("the GPU flag takes a file of a GPU's fields", "[scenario]") {
  const Scratch folder;
  const std::string gpu = R"({"bf16_flops": "362 TFLOP/s", "memory": "96 GB", "memory_bandwidth": "864 GB/s",
                              "nvlink": {"bandwidth": "0 GB/s"}})";
  const Sets job{"job.model=null", "job.model=llama3-8b", "job.sequence_length=1024"};
  CHECK(run_json(round_job, job, {"--gpu", folder.write("gpu.json", gpu)})["step"] ==
        run_json(round_job, job + Sets{"cluster.node.gpu=null", "cluster.node.gpu=" + gpu})["step"]);
  const Finished refused =
      cli({"run", "-", "--gpu", folder.write("bad.json", R"({"memory": 48})")}, round_job);
  CHECK(refused.exit_code == 2);
  CHECK_THAT(refused.err, Catch::Contains("bad.json") && Catch::Contains("bf16_flops"));
}

}  // namespace clustersim::testing
