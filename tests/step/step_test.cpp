#include <cmath>
#include <numbers>

#include <catch2/catch.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "models/compute/kernels.hpp"
#include "sim/engine/random_stream.hpp"
#include "tests/step/step_support.hpp"

using namespace clustersim;
using namespace clustersim::testing;

namespace {

constexpr Shortcuts exact{false, false, false};

/// A pipeline of one GPU a stage, whose sends, embedding and loss cost next to nothing.
StepTiming ideal_pipeline(int stages, int micro_batches, const std::string& setting) {
  return step_of(
      small_gpt({"cluster.nodes=1", fmt::format("cluster.node.gpus={}", stages),
                 R"(cluster.node.gpu={"preset": "h100-sxm", "bf16_flops": "1 TFLOP/s"})", "job.model.vocab=8",
                 "job.stack.pads_vocabulary=false", "calibration.compute.speed_spread=0",
                 "calibration.compute.replica_spread=0", fmt::format("job.global_batch={}", micro_batches),
                 fmt::format("job.parallelism.pipeline={}", stages), "job.parallelism." + setting}));
}

std::vector<std::string> random_layout(RandomStream& random) {
  const auto pick = [&]<class T>(std::initializer_list<T> choices) {
    return *(choices.begin() + random.below(choices.size()));
  };
  const int tensor = pick({1, 2, 4});
  const int pipeline = pick({1, 1, 2, 3, 4});
  const int context = pick({1, 1, 2});
  const int data = pick({1, 2, 3, 4}) * (tensor * pipeline * context % 4 == 0 ? 1 : 4);
  const int chunks = pipeline > 1 ? pick({1, 1, 2}) : 1;
  const char* const schedule = chunks > 1 ? "1f1b" : pick({"1f1b", "gpipe", "zero-bubble"});
  std::vector<std::string> sets{
      "cluster.node.gpus=4",
      fmt::format("cluster.nodes={}", tensor * pipeline * context * data / 4),
      fmt::format(R"(cluster.node.nics={{"count": {}, "bandwidth": "{} Gb/s"}})", pick({1, 2, 4}),
                  pick({50, 400})),
      fmt::format("job.model.layers={}", pick({8, 9, 12})),
      fmt::format("job.stack={}", pick({"megatron-core", "megatron-legacy", "pytorch-eager"})),
      fmt::format("job.recompute={}", pick({"none", "selective", "full"})),
      fmt::format("job.global_batch={}", data * (pipeline + pick({0, 1, 5, 24}))),
      fmt::format(R"(job.parallelism={{"tensor": {}, "pipeline": {}, "context": {}, "virtual_stages": {},
                     "zero": {}, "schedule": "{}", "order": "{}"}})",
                  tensor, pipeline, context, chunks, pick({0, 1, 2, 3}), schedule,
                  pick({"tp-cp-dp-pp", "tp-cp-pp-dp"}))};
  if (data % 2 == 0 && random.below(3) == 0)
    sets.insert(sets.end(), {"job.model.experts=8", "job.model.top_k=2", "job.parallelism.expert=2"});
  return sets;
}

}  // namespace

TEST_CASE("the pipeline idles for (p - 1) / (v m + p - 1) of a step", "[step]") {
  // Narayanan et al., arXiv:2104.04473, section 2.2.
  const auto [p, m, v] = GENERATE(table<int, int, int>(
      {{4, 8, 1}, {4, 8, 2}, {8, 32, 1}, {8, 32, 4}, {8, 4, 1}, {2, 200, 1}, {4, 96, 2}}));
  CAPTURE(p, m, v);
  const StepTiming step = ideal_pipeline(p, m, fmt::format("virtual_stages={}", v));
  CHECK(step.breakdown[Cause::pipeline_bubble] / step.time ==
        Approx((p - 1.0) / (v * m + p - 1)).margin(0.002));
}

TEST_CASE("GPipe idles as long as 1F1B, and a zero-bubble schedule about a third of that", "[step]") {
  const auto bubble = [](const char* schedule) {
    return ideal_pipeline(4, 8, fmt::format("schedule={}", schedule)).breakdown[Cause::pipeline_bubble].si;
  };
  CHECK(bubble("gpipe") == Approx(bubble("1f1b")).epsilon(0.01));
  // (p - 1)(F + B - W) against (p - 1)(F + B + W); attention has no weights, so W is a little under F.
  CHECK(bubble("zero-bubble") / bubble("1f1b") == Approx(0.38).margin(0.06));
}

TEST_CASE("a folded step equals the exact one on random layouts, and its ledger sums", "[step]") {
  RandomStream random(7, "layouts");
  for (int trial = 0; trial < 40; ++trial) {
    const std::vector<std::string> sets = random_layout(random);
    INFO(fmt::format("{}", fmt::join(sets, " ")));
    const Scenario scenario = small_gpt(sets);
    const StepCondition condition{.slow_gpu = trial % 4 == 0 ? 1.5 : 1};
    const StepTiming folded = step_of(scenario, {}, condition);
    const StepTiming unfolded = step_of(scenario, exact, condition);
    // Folded, a slow GPU's whole tensor group is slow, which shifts what overlaps a little.
    CHECK(folded.time.si == Approx(unfolded.time.si).epsilon(condition.slow_gpu > 1 ? 0.01 : 0.005));
    CHECK(folded.breakdown.total().si == Approx(folded.time.si).epsilon(1e-9));
    CHECK(unfolded.breakdown.total().si == Approx(unfolded.time.si).epsilon(1e-9));
  }
}

TEST_CASE("no step beats the GPUs' peak", "[step]") {
  RandomStream random(8, "layouts");
  for (int trial = 0; trial < 20; ++trial) {
    const Scenario scenario = small_gpt(random_layout(random));
    const Flops needed = layout_of(scenario).model.training_flops_per_token(2048, Mask::causal) *
                         *scenario.job->tokens_per_step();
    CHECK(step_of(scenario).breakdown[Cause::compute] >
          needed / (scenario.cluster.node.gpu.bf16_flops * scenario.cluster.gpus()));
  }
}

TEST_CASE("one slow GPU sets the pace of every rank", "[step]") {
  const Scenario scenario = small_gpt({"job.global_batch=1024", "calibration.compute.speed_spread=0",
                                       "calibration.compute.replica_spread=0"});
  CHECK(step_of(scenario, {}, {.slow_gpu = 2}).time / step_of(scenario).time == Approx(2).epsilon(0.02));
}

TEST_CASE("the expected maximum of normal variables is that of the tables", "[step]") {
  CHECK(expected_maximum(1) == 0);
  CHECK(expected_maximum(2) == Approx(std::numbers::inv_sqrtpi));
  CHECK(expected_maximum(3) == Approx(1.5 * std::numbers::inv_sqrtpi));
  // Tippett, Biometrika 17 (1925).
  CHECK(expected_maximum(100) == Approx(2.50759).epsilon(1e-5));
  CHECK(expected_maximum(1000) == Approx(3.24144).epsilon(1e-5));
}
