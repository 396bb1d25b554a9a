#include <algorithm>
#include <cmath>

#include <catch2/catch.hpp>

#include "models/units/lists.hpp"
#include "models/workload/generation/lengths.hpp"
#include "sim/components/generation/batching.hpp"
#include "sim/engine/random_stream.hpp"
#include "tests/generation/support.hpp"

namespace clustersim::testing {
namespace {

constexpr const char* one_prompt_json = R"({"cluster": {"nodes": 1, "node": {"gpu": "h100-sxm", "gpus": 1}},
    "job": {"model": "llama3-8b", "generation": {"engine": "tensorrt-llm", "prompts": 1, "prompt_tokens": 16,
                                                 "response_tokens": 200, "max_response_tokens": 200}}})";

Seconds generating_time(const std::vector<std::string>& sets) {
  return result_of(one_prompt_json, sets).step.timing.time;
}

}  // namespace

TEST_CASE("decoding at batch 1 is bound by reading the weights", "[generation]") {
  const double reading = 200 * 2 * (8'030'261'248.0 - 128'256 * 4096) / 3.35e12;
  const Seconds time = generating_time({});
  CHECK(time.si > reading);
  CHECK(time.si < 1.6 * reading);
  CHECK(generating_time({"cluster.node.gpu.bf16_flops=2 PFLOP/s"}) / time > 0.99);
  CHECK(generating_time({"cluster.node.gpu.memory_bandwidth=1.675 TB/s"}) / time > 1.65);
  CHECK(generating_time({"job.generation.prompts=8"}) / time < 1.05);
}

TEST_CASE("one token reads only the experts that it visits", "[generation]") {
  const Result result =
      result_of(one_prompt_json, {"job.model=mixtral-8x7b", "cluster.node.gpu.memory=200 GB"});
  const double reading = 200 * 2 * result.step.model->active_parameters / 3.35e12;
  CHECK(result.step.timing.time.si > reading);
  CHECK(result.step.timing.time.si < 1.6 * reading);
}

TEST_CASE("the KV cache sets the batch", "[generation]") {
  const RoundFigures round =
      *result_of(one_prompt_json, {"job.generation.prompts=2000", "job.generation.prompt_tokens=3896"})
           .step.round;
  // Keys and values x 32 layers x 8 heads x 128 x 2 bytes, for 4,096 tokens.
  const double each = 2.0 * 32 * 8 * 128 * 2 * 4096;
  CHECK(round.generation.largest_batch == std::floor(round.generation.cache_size.si / each));
  CHECK(round.generation.evictions == 0);
  CHECK(round.generator_memory.fits());
}

TEST_CASE("a generator that does not fit says what would", "[generation]") {
  const StepResult step = result_of(one_prompt_json, {"job.model=llama3-70b", "cluster.node.gpus=8"}).step;
  CHECK_FALSE(step.fits_in_memory);
  CHECK(step.ways_to_fit == std::vector<std::string>{"job.generation.tensor=2"});
}

TEST_CASE("responses have the stated mean, and stop at the cut", "[generation]") {
  RandomStream random(1, "lengths");
  for (int trial = 0; trial < 200; ++trial) {
    const int mean = 1 + static_cast<int>(random.below(3000));
    const GenerationSpec spec{
        .response_tokens = 1.0 * mean,
        .max_response_tokens = mean + static_cast<int>(random.below(2) * random.below(20000)),
        .response_spread = static_cast<double>(random.below(40)) / 10};
    const int count = 1 + static_cast<int>(random.below(300));
    const std::vector<int> lengths = response_lengths(spec, {}, count);
    CAPTURE(trial, mean, count);
    CHECK(summed(lengths) == mean * count);
    CHECK(std::ranges::max(lengths) <= *spec.max_response_tokens);
    CHECK(std::ranges::min(lengths) >= 1);
  }
}

TEST_CASE("jumping equals stepping token by token, and every token is made once", "[generation]") {
  RandomStream random(2, "batches");
  const auto up_to = [&](int most) { return 1 + static_cast<int>(random.below(most)); };
  const AttentionTimes attention{{3e-5}, {2e-7}, {1e-9}};
  const PassTime pass_time = [](double tokens, double responses) {
    return Seconds{0.005 + 1e-5 * tokens + 1e-6 * responses};
  };
  double evictions = 0;
  for (int trial = 0; trial < 150; ++trial) {
    std::vector<int> lengths(up_to(40));
    for (int& length : lengths) length = up_to(120);
    const Requests requests{lengths, up_to(trial % 5 == 0 ? 5000 : 50), 120, up_to(4), up_to(9)};
    const BatchLimits limits{
        up_to(30), {(requests.prompt_tokens + 140.0) * up_to(8)}, {1}, {1.0 * up_to(20)}, trial % 3 == 0};
    const BatchingOutcome jumped = run_batches(requests, limits, attention, pass_time, true);
    const BatchingOutcome stepped = run_batches(requests, limits, attention, pass_time, false);
    CAPTURE(trial);
    CHECK(jumped.time.si == Approx(stepped.time.si).epsilon(1e-10));
    CHECK(jumped.evictions == stepped.evictions);
    CHECK(jumped.tokens == summed(lengths));
    CHECK(jumped.most_cached <= limits.cache);
    CHECK(jumped.largest_batch <= limits.most_responses);
    evictions += jumped.evictions;
  }
  CHECK(evictions > 100);
}

TEST_CASE("one batch takes what the closed form gives", "[generation][oracle]") {
  const std::vector<int> lengths(6, 100);
  const BatchingOutcome outcome = run_batches(
      {lengths, 50, 100, 3}, {.most_responses = 8, .cache = {1e9}, .per_token = {1}}, {{}, {1e-6}, {1e-8}},
      [](double tokens, double) { return Seconds{0.01 + 1e-4 * tokens}; }, true);
  // Two prompts are computed, for three responses each.
  CHECK(outcome.time.si ==
        Approx(100 * 0.01 + 1e-4 * (600 + 2 * 50) + 1e-6 * 6 * (50 * 100 + 4950) + 1e-8 * 2 * 2500));
}

TEST_CASE("replicas idle behind the longest response", "[generation]") {
  std::vector<std::string> sets{"cluster.node.gpus=8", "job.generation.prompts=64"};
  CHECK(result_of(one_prompt_json, sets).step.timing.breakdown[Cause::generation_tail].si ==
        Approx(0).margin(1e-9));
  sets.emplace_back("job.generation.max_response_tokens=8000");
  const Result result = result_of(one_prompt_json, sets);
  CHECK(result.bottleneck.cause == Cause::generation_tail);
  CHECK(result.step.timing.breakdown.total().si == Approx(result.step.timing.time.si));
  CHECK(result.run.tokens == 100.0 * 64 * 200);
  const Result exact = result_of(one_prompt_json, sets, {.shortcuts = {false, false, false}});
  CHECK(exact.step.timing.time.si == Approx(result.step.timing.time.si).epsilon(1e-9));
}

TEST_CASE("longer responses never take less time in a sliding window", "[generation]") {
  const auto time = [](int tokens) {
    return generating_time({"job.generation.engine=vllm", "job.model.sliding_window=512",
                            "job.generation.prompts=4000", "job.generation.max_response_tokens=16000",
                            fmt::format("job.generation.response_tokens={}", tokens)});
  };
  for (int tokens = 700; tokens < 1300; tokens += 100)
    CHECK(time(tokens + 100) / time(tokens) == Approx(1.1).margin(0.1));
}

TEST_CASE("a slow link holds back its own replica, wherever it is", "[generation]") {
  const auto step = [](const char* faults) {
    return result_of(one_prompt_json,
                     {"cluster.nodes=4", "cluster.node.gpus=8", "job.generation.tensor=2",
                      "job.generation.prompts=4096", fmt::format("cluster.fabric.faults=[{}]", faults)})
        .step.timing;
  };
  const StepTiming last = step(R"({"link": "nvlink", "at": 3, "capacity": 0.02})");
  CHECK(last.time > step("").time * 1.5);
  CHECK(last.time.si == Approx(step(R"({"link": "nvlink", "at": 0, "capacity": 0.02})").time.si));
  CHECK(last.breakdown[Cause::generation_tail].si == Approx((last.time - step("").time).si * 15 / 16));
}

TEST_CASE("what a generator cannot be is refused by its field", "[generation]") {
  const auto [set, field] = GENERATE(table<std::string, std::string>({
      {"job.generation.tensor=2", "job.generation.tensor"},
      {"job.generation.max_response_tokens=100", "job.generation.max_response_tokens"},
      {"job.generation.precision=nvfp4", "job.generation.precision"},
      {"job.generation.data_parallel_attention=true", "job.generation.data_parallel_attention"},
      {"job.recompute=full", "job.recompute"},
      {"job.adapter={}", "job.adapter"},
      {"job.sequence_length=100", "job.sequence_length"},
      {"job.documents.mean_length=100", "job.documents"},
      {R"(job.rl={"placement": "separate"})", "job.rl.generation_gpus"},
      {R"(job.rl={"steps_ahead": 1})", "job.rl.steps_ahead"},
  }));
  CHECK_THROWS_WITH(parse_scenario(one_prompt_json, {set}), Catch::Contains(field + ":"));
}

}  // namespace clustersim::testing
