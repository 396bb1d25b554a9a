#include <catch2/catch.hpp>

#include "models/workload/parallelism/model_state.hpp"
#include "tests/generation/support.hpp"
#include "tests/support/cli.hpp"
#include "tests/support/expect_error.hpp"

namespace clustersim::testing {
namespace {

constexpr const char* lora_json = R"({"cluster": {"nodes": 1, "node": {"gpu": "h100-sxm"}},
    "job": {"model": "llama3-8b", "sequence_length": 4096, "global_batch": 32, "adapter": {"rank": 16}}})";

JobSpec lora_job(const std::vector<std::string>& sets = {}) { return *parse_scenario(lora_json, sets).job; }

StageMemory first_stage(const std::vector<std::string>& sets) {
  return result_of(lora_json, sets).step.model->memory.stages.front();
}

}  // namespace

TEST_CASE("adapters have the parameters that PEFT counts", "[adapter]") {
  // 32 layers x 16 x the inputs and outputs of each target.
  CHECK(trained_parameters(lora_job({"job.stack=pytorch-eager"})) == 41'943'040);
  CHECK(trained_parameters(lora_job({"job.stack=pytorch-eager", "job.adapter.targets=attention"})) ==
        13'631'488);
  // Megatron adapts queries, keys and values as one matrix.
  CHECK(trained_parameters(lora_job({"job.adapter.targets=qkv"})) == 32 * 16 * (4096 + 6144));
  CHECK(result_of(lora_json).step.model->parameters == 8'030'261'248);
}

TEST_CASE("frozen weights have no gradient, optimizer state, traffic or checkpoint", "[adapter]") {
  const JobSpec job = lora_job({"job.parallelism.zero=0"});
  const double trained = trained_parameters(job);
  const StageMemory memory = first_stage({"job.parallelism.zero=0"});
  CHECK(memory.weights.si == Approx(2 * (8'030'261'248 + trained)));
  CHECK(memory.gradients.si == Approx(4 * trained));
  CHECK(memory.optimizer.si == Approx(12 * trained));
  CHECK(checkpoint_size(job).si == Approx(14 * trained));
  const Layout layout(job, 8);
  CHECK(gradient_reduction(layout, layout.held_by_stage(0)).at(0).size.si == Approx(4 * trained));
}

TEST_CASE("a frozen matrix takes two products of three", "[adapter]") {
  const double matrices = 8'030'261'248 - 128'256.0 * 4096 - 65.0 * 4096;
  const JobSpec job = lora_job();
  const double saved = training_flops_per_token(lora_job({"job.adapter=null"}), Mask::causal).si -
                       training_flops_per_token(job, Mask::causal).si;
  CHECK(saved == Approx(2 * matrices - 6 * trained_parameters(job)));
}

TEST_CASE("QLoRA holds the layers in 4 bits, and pays to widen them", "[adapter]") {
  const double tables = 2.0 * 128'256 * 4096;
  CHECK(first_stage({"job.adapter.kind=qlora"}).weights.si ==
        Approx((8'030'261'248 - tables) * 4.127 / 8 + 2 * tables + 2 * trained_parameters(lora_job())));
  CHECK(result_of(lora_json, {"job.adapter.kind=qlora"}).step.timing.time >
        result_of(lora_json).step.timing.time);
  CHECK_THAT(refusal_of([] { lora_job({"job.adapter.kind=qlora", "job.precision=fp8"}); }),
             Catch::Contains("job.precision"));
}

TEST_CASE("LoRA tunes a 70B on 8 H100 near the rate that NVIDIA published", "[adapter]") {
  // Megatron-Bridge 26.06, docs/performance-summary-archive.md: 2,643 tokens/s per GPU.
  const StepResult step =
      result_of(
          lora_json,
          {"job.model=llama3-70b", "job.precision=fp8", "job.adapter.targets=qkv",
           "job.documents.mean_length=256",
           R"(job.parallelism={"tensor": 2, "pipeline": 4, "virtual_stages": 20, "tensor_overlap": true})"})
          .step;
  CHECK(step.fits_in_memory);
  CHECK(*step.tokens_per_s / 8 == Approx(2643).epsilon(0.18));
}

TEST_CASE("epochs count the documents, packed or padded", "[adapter]") {
  std::vector<std::string> sets{R"(job.documents={"mean_length": 512, "count": 25600})",
                                R"(job.target={"epochs": 3})"};
  CHECK(result_of(lora_json, sets).run.steps == 3.0 * 25600 / 8 / 32);
  sets.emplace_back("job.documents.packed=false");
  const RunResult padded = result_of(lora_json, sets).run;
  CHECK(padded.steps == 3.0 * 25600 / 32);
  CHECK(padded.tokens == 3.0 * 25600 * 512);
}

TEST_CASE("init gives a first answer for each task", "[adapter][rl]") {
  const auto run = [](const char* task, const char* set) {
    const Finished done = cli({"run", "--task", task, "--model", "llama3-8b", "--gpu", "h100", "--gpus", "8",
                               "--set", set, "--format", "json"});
    INFO(done.err);
    REQUIRE(done.exit_code == 0);
    return done.json();
  };
  const auto optimizer = [](const nlohmann::json& result) {
    return result["step"]["memory"]["stages"][0]["optimizer_bytes"].get<double>();
  };
  CHECK(optimizer(run("fine-tune", "job.adapter.rank=8")) * 100 <
        optimizer(run("fine-tune", "job.adapter=null")));
  CHECK(run("rl", "job.rl.placement=co-located")["step"]["breakdown_s"]["waiting_for_rollouts"] == 0);
  const auto waits = run("rl", "job.rl.placement=separate")["step"]["breakdown_s"];
  CHECK(waits["waiting_for_rollouts"].get<double>() + waits["waiting_for_training"].get<double>() > 0);
  CHECK(cli({"run", "scenarios/balanced.json", "--task", "rl"}).exit_code == 2);
}

}  // namespace clustersim::testing
