#include <catch2/catch.hpp>

#include "models/units/lists.hpp"
#include "sim/metrics/recording.hpp"
#include "tests/generation/support.hpp"
#include "tests/support/cli.hpp"

namespace clustersim::testing {
namespace {

// NeMo RL 0.3's recipe for Llama 3.1 8B.
constexpr const char* grpo_json = R"({"cluster": {"nodes": 1, "node": {"gpu": "h100-sxm"}},
    "job": {"model": "llama3-8b", "sequence_length": 4096, "global_batch": 512, "rl": {},
            "generation": {"prompts": 64, "samples_per_prompt": 32, "prompt_tokens": 130, "response_tokens": 795}}})";

std::vector<std::string> apart(int nodes, int generating_gpus, int ahead = 1) {
  return {fmt::format("cluster.nodes={}", nodes), "job.rl.placement=separate",
          fmt::format("job.rl.generation_gpus={}", generating_gpus),
          fmt::format("job.rl.steps_ahead={}", ahead)};
}

}  // namespace

TEST_CASE("a co-located round is its phases in turn, near those that NeMo RL published", "[rl]") {
  // nvidia-nemo.github.io/blog/2025/07/21/nemo-rl-v0.3, which the constants were fitted on.
  const StepResult step = result_of(grpo_json).step;
  const auto [generation, logprob, training, sync] = step.phases();
  CHECK(step.timing.time.si == Approx((generation + logprob + training + sync).si));
  CHECK(generation.si == Approx(58).epsilon(0.15));
  CHECK(logprob.si == Approx(18).epsilon(0.15));
  CHECK(training.si == Approx(28).epsilon(0.15));
  CHECK(sync.si == Approx(5).epsilon(0.15));
  CHECK(result_of(grpo_json, {"job.rl.reference_model=false"}).step.phases().logprob / logprob ==
        Approx(0.5).margin(0.03));
}

TEST_CASE("a separate generator gives a round of about the longer side", "[rl]") {
  const int generating = GENERATE(4, 8, 24, 28);
  const StepResult step = result_of(grpo_json, apart(4, generating)).step;
  const auto [generation, logprob, training, sync] = step.phases();
  const Seconds longer = std::max(generation, logprob + training);
  CHECK(step.timing.time.si == Approx((longer + sync).si));
  CHECK(step.timing.time < longer * 1.15);
  CHECK(step.timing.breakdown.total().si == Approx(step.timing.time.si));
  CHECK((step.timing.breakdown[Cause::waiting_for_rollouts] > Seconds{}) == (generating < 16));
  CHECK((step.timing.breakdown[Cause::waiting_for_training] > Seconds{}) == (generating > 16));
  CHECK(result_of(grpo_json, apart(4, generating, 0)).step.timing.time.si ==
        Approx((generation + logprob + training + sync).si));
  CHECK(result_of(grpo_json, apart(4, generating, 4)).step.phases().generation < generation);
}

TEST_CASE("weights reach a separate generator no faster than its NICs allow", "[rl]") {
  std::vector<std::string> sets = apart(2, 8);
  const Seconds fast = result_of(grpo_json, sets).step.phases().weight_sync;
  sets.emplace_back(R"(cluster.node.nics={"count": 1, "bandwidth": "10 Gb/s"})");
  const double on_the_wire = 2 * 8'030'261'248.0 / 1.25e9;
  CHECK((result_of(grpo_json, sets).step.phases().weight_sync - fast).si == Approx(on_the_wire).epsilon(0.1));
}

TEST_CASE("the fabric of an RL job is the whole cluster's", "[rl]") {
  CHECK(result_of(grpo_json, apart(4, 24)).step.fabric.bisection ==
        result_of(grpo_json, {"cluster.nodes=4"}).step.fabric.bisection);
  std::vector<std::string> sets = apart(4, 12);
  sets.emplace_back(R"(cluster.fabric.faults=[{"link": "nvlink", "at": 3, "capacity": 0.5}])");
  CHECK_THROWS_WITH(parse_scenario(grpo_json, sets), Catch::Contains("use whole nodes"));
}

TEST_CASE("an RL run fails, saves and pays as any run does", "[rl]") {
  std::vector<std::string> sets = GENERATE(std::vector<std::string>{"cluster.nodes=4"}, apart(4, 16));
  append(
      sets,
      {R"(storage.files={"kind": "nas", "read_bandwidth": "10 GB/s"})",
       R"(job.checkpoint={"to": "files", "every": "10 steps"})",
       R"(reliability={"repair_time": "20 min", "on_shortage": "shrink", "events": [{"at": "1000 s"}, {"at": "1 h", "kind": "slow-node"}]})",
       "prices.gpu_hour=2"});
  Recording recording;
  const Result result = simulate(parse_scenario(grpo_json, sets), {}, &recording);
  CHECK(result.run.steps == 100);
  CHECK(result.run.samples == 100 * 2048);
  CHECK(result.run.checkpoint->size.si == Approx(14 * 8'030'261'248.0));
  CHECK(result.run.breakdown[Cause::lost_work] > Seconds{});
  CHECK(result.run.breakdown.total().si == Approx(result.run.wall_time.si));
  CHECK(result.cost.total->si == Approx(result.run.wall_time.si / 3600 * 32 * 2));
  CHECK(result.forecast.wall_time.p90 > result.forecast.wall_time.p10);
  REQUIRE_FALSE(recording.step->ranks.empty());
  for (const RankTrack& track : recording.step->ranks)
    CHECK(track.spans.back().end.si == Approx(result.step.timing.time.si));
}

TEST_CASE("optimize finds the split, and advise says which side starves", "[rl]") {
  const Scratch scratch;
  const std::string file = scratch.write("rl.json", grpo_json);
  const auto study = [&](const char* command, int generating) {
    std::vector<std::string> arguments{command, file, "--format", "json", "--set", "job.model=llama3.2-3b"};
    for (const std::string& set : apart(4, generating)) append(arguments, {"--set", set});
    const Finished done = cli(arguments);
    INFO(done.err);
    REQUIRE(done.exit_code == 0);
    return done.json();
  };
  const double best = study("optimize", 4)["best"]["result"]["step"]["time_s"];
  for (const int generating : {8, 16, 24})
    CHECK(best <= study("run", generating)["step"]["time_s"].get<double>() * 1.01);
  const auto advice = study("advise", 2);
  CHECK(advice["starving"] == "trainer");
  CHECK_THAT(advice["changes"][0]["set"].dump(), Catch::Contains("job.rl.generation_gpus"));
}

TEST_CASE("calibrate fits a slow engine without moving the constants of training", "[rl]") {
  const Scratch scratch;
  const std::string file = scratch.write("rl.json", grpo_json);
  const double slow = 1.3 * result_of(grpo_json).step.timing.time.si;
  const std::string fitted = scratch.path("fitted.json");
  REQUIRE(cli({"calibrate", scratch.write("rounds.csv", fmt::format("step_time_s\n{}\n", slow)), "--scenario",
               file, "--format", "json", "--output", fitted})
              .exit_code == 0);
  const Scenario after = parse_scenario(grpo_json, {"calibration=" + fitted});
  CHECK(simulate(after).step.timing.time.si == Approx(slow).epsilon(0.03));
  CHECK(after.calibration.compute.launch_us == parse_scenario(grpo_json).calibration.compute.launch_us);
}

}  // namespace clustersim::testing
