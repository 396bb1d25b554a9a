#include <catch2/catch.hpp>
#include <fmt/format.h>

#include "models/compute/kernels.hpp"
#include "models/workload/parallelism/memory.hpp"
#include "models/workload/parallelism/model_state.hpp"
#include "tests/step/step_support.hpp"
#include "tests/support/cli.hpp"

namespace clustersim::testing {
namespace {

StageMemory first_stage(const std::vector<std::string>& sets) {
  const Scenario scenario = small_gpt(sets);
  return peak_memory(*scenario.job, scenario.cluster).stages.front();
}

}  // namespace

TEST_CASE("packed documents cut attention's FLOPs to those within each", "[step]") {
  const nlohmann::json step = run_json(small_gpt_json, {"job.documents.mean_length=256"})["step"];
  const double a_token =
      step["model_flops_per_s_per_gpu"].get<double>() * 16 / step["tokens_per_s"].get<double>();
  CHECK(a_token == Approx(6.0 * 4096 * (32 * (12 * 4096 + 256) + 51200)));
}

TEST_CASE("documents padded to one length step as sequences of that length do", "[step]") {
  CHECK(step_of(small_gpt({R"(job.documents={"mean_length": 512, "packed": false})"})).time ==
        step_of(small_gpt({"job.sequence_length=512"})).time);
}

TEST_CASE("documents of any spread save some attention, and never count for more than was run", "[step]") {
  const bool packed = GENERATE(true, false);
  const Scenario scenario =
      small_gpt({fmt::format(R"(job.documents={{"mean_length": 300, "spread": {}, "packed": {}}})",
                             GENERATE(0.5, 3.0, 10.0), packed)});
  CHECK(document_length(*scenario.job) > 300);
  CHECK(document_length(*scenario.job) < 2048);
  CHECK(layout_of(scenario).attended_length() >= document_length(*scenario.job));
}

TEST_CASE("FP8 with every layer in 16 bits gathers weights as 16 bits do", "[step]") {
  const auto gathered = [](const std::vector<std::string>& sets) {
    return weight_gathering(layout_of(small_gpt(sets)), {.dense = 1000}).front().size.si;
  };
  CHECK(gathered({"job.precision=fp8"}) == 1000);
  CHECK(gathered({"job.precision=fp8", "job.bf16_layers=32"}) == gathered({}));
}

TEST_CASE("a query meets half its chunk, and half of what is left over", "[step]") {
  const Scenario scenario = small_gpt({"job.model.attention_chunk=100"});
  CHECK(layout_of(scenario).model.keys_per_query({.windowed = true}, 250, Mask::causal) ==
        (200 * 50 + 50 * 25) / 250.0);
}

TEST_CASE("a multi-token prediction layer adds a layer, a projection and three norms", "[step]") {
  const auto count = [](const char* setting) {
    return Transformer(small_gpt({setting}).job->model).parameters();
  };
  CHECK(count("job.model.mtp_layers=1") - count("job.model.layers=33") == 2.0 * 4096 * 4096 + 3 * 2 * 4096);
}

TEST_CASE("recomputing some layers costs and saves their share", "[step]") {
  const std::vector<std::string> all{"job.recompute=full"};
  const std::vector<std::string> some{"job.recompute=full", "job.recompute_layers=8"};
  CHECK(step_of(small_gpt(some)).breakdown[Cause::recompute] /
            step_of(small_gpt(all)).breakdown[Cause::recompute] ==
        Approx(0.25));
  const Bytes none = first_stage({}).activations;
  CHECK((none - first_stage(some).activations) / (none - first_stage(all).activations) == Approx(0.25));
}

TEST_CASE("recomputed norms and MLPs free their outputs and their insides", "[step]") {
  const auto freed = [](const std::string& name) {
    const Scenario scenario =
        small_gpt({"job.recompute=selective", fmt::format(R"(job.recompute_modules=["{}"])", name)});
    const Layout layout = layout_of(scenario);
    return (kept_activations(layout, {}, Recompute::none) -
            kept_activations(layout, {}, Recompute::selective))
               .si /
           (2048.0 * 4096);
  };
  // In Korthikanti et al.'s units, arXiv:2205.05198, section 4.1.
  CHECK(freed("layernorm") == 4);
  CHECK(freed("mlp") == 16);
}

TEST_CASE("an optimizer's state is a master weight and its moments", "[step]") {
  const auto [optimizer, bytes] = GENERATE(table<std::string, double>(
      {{"{}", 12}, {R"({"moment_bytes": 2})", 8}, {R"({"kind": "muon", "moment_bytes": 2})", 6}}));
  const Scenario scenario = small_gpt({"job.optimizer=" + optimizer});
  const double parameters = Transformer(scenario.job->model).parameters();
  CHECK(first_stage({"job.optimizer=" + optimizer}).optimizer.si == Approx(bytes * parameters / 16));
  CHECK(checkpoint_size(*scenario.job).si == (2 + bytes) * parameters);
}

TEST_CASE("an offloaded optimizer leaves the GPU, and crosses its PCIe link twice a step", "[step]") {
  const StageMemory offloaded = first_stage({"job.offload.optimizer=true"});
  CHECK(offloaded.optimizer == Bytes{});
  CHECK(offloaded.on_host == first_stage({}).optimizer);
  const Seconds added = step_of(small_gpt({"job.offload.optimizer=true"})).breakdown[Cause::optimizer] -
                        step_of(small_gpt()).breakdown[Cause::optimizer];
  CHECK(added.si == Approx(2 * offloaded.on_host.si / (0.8 * 64e9)).epsilon(0.001));
}

TEST_CASE("ranks wait for the slowest GPU by the expected maximum of their speeds", "[step]") {
  const auto step = [](double spread) {
    return step_of(
        small_gpt({"job.global_batch=1024",
                   fmt::format("cluster.node.gpu={{\"preset\": \"h100\", \"speed_spread\": {}}}", spread)}));
  };
  CHECK(step(0).breakdown[Cause::imbalance].si == Approx(0).margin(1e-6));
  const Seconds lag = step(0).breakdown[Cause::compute] * 0.05 * expected_maximum(16);
  CHECK((step(0.05).time - step(0).time) / lag == Approx(1).epsilon(0.02));
  CHECK(step(0.05).breakdown[Cause::imbalance] / lag == Approx(1).epsilon(0.05));
}

TEST_CASE("a slow replica adds to a pipeline's bubble no more than its own lag", "[step]") {
  const auto bubble = [](double spread) {
    return step_of(small_gpt({"job.global_batch=32",
                              R"(job.parallelism={"pipeline": 4, "virtual_stages": 4, "zero": 2})",
                              fmt::format("calibration.compute.speed_spread={}", spread)}))
        .breakdown[Cause::pipeline_bubble];
  };
  CHECK(bubble(0.05) / bubble(0) < 1.02 + 0.05 * expected_maximum(16));
}

TEST_CASE("one healthy node shows under 4% imbalance", "[step]") {
  const StepTiming step = step_of(small_gpt(
      {"cluster.nodes=1", fmt::format("job.stack={}", GENERATE("megatron-core", "pytorch-compile"))}));
  CHECK(step.breakdown[Cause::imbalance] / step.time < 0.04);
}

TEST_CASE("each cause of imbalance is named where it is the largest", "[step]") {
  const auto [setting, cause] = GENERATE(table<std::string, std::string>(
      {{"cluster.node.host.pause_spread=0.1", "host_pauses"},
       {R"(job.documents={"mean_length": 900, "spread": 1, "packed": false})", "documents"}}));
  const nlohmann::json step = run_json(small_gpt_json, {setting})["step"];
  CHECK(step["imbalance_s"][cause].get<double>() > 0.5 * step["breakdown_s"]["imbalance"].get<double>());
}

TEST_CASE("kernels beside a starved network are slowed by the network", "[step]") {
  const StepTiming step =
      step_of(small_gpt({"job.parallelism.zero=3", "cluster.node.nics.bandwidth=25 Gb/s"}));
  CHECK(step.breakdown[Cause::slowdown] < step.breakdown[Cause::compute] * 0.02);
}

TEST_CASE("a field that cannot be is refused, and one that is moot warns", "[step]") {
  const auto [setting, refusal] = GENERATE(table<std::string, std::string>({
      {"job.precision=nvfp4", "this GPU has no nvfp4"},
      {"job.stack.release=2026-13", "a month"},
      {"job.stack.release=2026-6", "a month"},
      {"job.model.mixer_pattern=AM", "mamba_heads"},
      {"job.model.mixer_pattern=AX", "one letter per layer"},
      {"job.model.mlp_pattern=DE", "needs an E"},
      {"job.parallelism.schedule=dualpipe", "an even number"},
      {R"(job.documents={"mean_length": 4096, "packed": false})", "more than the sequence_length"},
  }));
  CHECK_THROWS_WITH(small_gpt({setting}), Catch::Contains(refusal));
  for (const std::string moot : {"job.bf16_layers=2", "job.recompute_layers=2", "job.stack.dispatcher=deepep",
                                 "job.stack.graph_scope=layers", "job.model.mamba_heads=8"})
    CHECK_THAT(small_gpt({moot}).warnings.at(0),
               Catch::StartsWith(moot.substr(0, moot.find('=')) + " does nothing"));
}

}  // namespace clustersim::testing
