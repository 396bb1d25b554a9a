#include <algorithm>

#include <fmt/format.h>

#include "models/units/lists.hpp"
#include "sim/engine/random_stream.hpp"
#include "sim/report/study/study_reports.hpp"
#include "sim/scenario/load.hpp"
#include "sim/simulation/simulate.hpp"
#include "tests/import/import_support.hpp"

namespace clustersim::testing {
namespace {

using Catch::Contains;

const std::string dense_shape = R"({"layers": 10, "hidden": 1024, "heads": 8, "vocab": 32000})";
const std::string sparse_shape =
    R"({"layers": 8, "hidden": 1024, "heads": 8, "vocab": 32000, "experts": 8, "top_k": 2, "expert_ffn": 512})";

std::string small_job_text(const std::string& shape) {
  return fmt::format(R"({{"cluster": {{"nodes": 2, "node": {{"gpu": "b200"}}}},
    "job": {{"model": {}, "sequence_length": 2048, "global_batch": 64, "target": {{"steps": 1}}}}}})",
                     shape);
}

Scenario small_job(const std::string& shape, const std::vector<std::string>& sets) {
  return parse_scenario(small_job_text(shape), sets);
}

/// The environment, the flags and the caveats.
std::string launch_of(const std::string& shape, const std::vector<std::string>& sets) {
  const MegatronFlags all = megatron_flags(small_job(shape, sets));
  return fmt::format("{} {} {}", joined_by(all.environment, " "), joined_by(all.flags, " "),
                     joined_by(all.caveats, " "));
}

std::vector<std::string> random_settings(RandomStream& random, bool sparse) {
  std::vector<std::string> sets;
  const auto pick = [&](std::string_view field, std::initializer_list<std::string_view> values) {
    const std::string_view value = values.begin()[random.below(values.size())];
    add_text(sets, "job.{}={}", field, value);
    return value;
  };
  const auto sometimes = [&] { return random.below(4) == 0; };
  pick("parallelism.tensor", {"1", "2"});
  pick("parallelism.context", {"1", "2"});
  pick("parallelism.context_kind", {"ring", "all-to-all", "all-gather"});
  pick("parallelism.order", {"tp-cp-dp-pp", "tp-cp-pp-dp"});
  const bool piped = pick("parallelism.pipeline", {"1", "1", "2", "4"}) != "1";
  const bool interleaved = piped && pick("parallelism.virtual_stages", {"1", "2"}) == "2";
  if (!interleaved) pick("stack.overlap_pipeline", {"false"});
  if (!piped) pick("parallelism.zero", {"0", "1", "2", "3"});
  if (sometimes()) pick("parallelism.shard_group", {"2"});
  if (sometimes()) pick("parallelism.bucket_size", {"16 MB"});
  for (const char* field :
       {"parallelism.sequence_parallel", "parallelism.tensor_overlap", "flash_attention", "offload.optimizer",
        "stack.fused_loss", "stack.dropout", "stack.fused_accumulation", "stack.fused_pointwise",
        "stack.manual_gc", "stack.fp32_gradients", "stack.fp8_weights", "stack.overlap_gradients",
        "stack.overlap_weights", "stack.overlap_pipeline"}) {
    if (sometimes()) pick(field, {"true", "false"});
  }
  if (pick("stack.cuda_graphs", {"true", "false"}) == "true") pick("stack.graph_scope", {"step", "layers"});
  pick("micro_batch", {"1", "2"});
  const std::string_view precision =
      pick("precision", {"bf16", "fp16", "fp8", "fp8-block", "mxfp8", "nvfp4"});
  if (!precision.ends_with("16") && sometimes()) pick("bf16_layers", {"2"});
  const std::string_view recompute = pick("recompute", {"none", "selective", "full"});
  if (recompute == "full" && sometimes()) pick("recompute_layers", {"2"});
  if (recompute == "selective" && sometimes()) pick("recompute_modules", {R"(["mlp", "layernorm"])"});
  if (sometimes()) pick("optimizer", {R"({"kind": "muon"})", R"({"moment_bytes": 2})"});
  if (sometimes()) pick("model.mtp_layers", {"1"});
  if (!sparse) return sets;
  pick("parallelism.expert", {"1", "2", "4"});
  pick("parallelism.split_experts", {"true", "false"});
  pick("stack.dispatcher", {"all-to-all", "all-gather", "deepep", "hybridep"});
  pick("expert_routing", {"learned", "forced-even"});
  if (sometimes()) pick("stack.overlap_experts", {"true"});
  if (sometimes()) pick("stack.fused_experts", {"true"});
  return sets;
}

}  // namespace

TEST_CASE("importing the flags that are printed for Megatron-LM gives the same step", "[input][optimize]") {
  constexpr int draws = 120;
  int compared = 0;
  for (int seed = 0; seed < draws; ++seed) {
    RandomStream random(seed, "megatron flags");
    const std::string& shape = seed % 2 == 0 ? dense_shape : sparse_shape;
    const std::vector<std::string> sets = random_settings(random, seed % 2 == 1);
    Scenario written;
    if (refusal_of([&] { written = small_job(shape, sets); }) != "accepted") continue;
    const MegatronFlags printed = megatron_flags(written);
    const auto objects = [](const std::string& caveat) { return !caveat.starts_with("Uneven stages"); };
    if (std::ranges::any_of(printed.caveats, objects)) continue;
    const std::string flags = joined_by(printed.flags, " ");
    INFO(seed << ": " << joined_by(sets, " ") << "\n" << flags);
    const Outcome read =
        outcome_of({flags}, {.sets = {"job.model=" + shape, "cluster.node.gpu=b200"}, .gpus = 16});
    CHECK_THAT(read.notes, !Contains("no effect here"));
    const auto before = simulate(written).step;
    const auto after = simulate(parse_scenario(read.scenario.dump())).step;
    // Each activity is rounded to a nanosecond, and a flag that changes no work may still split one.
    CHECK(after.timing.time.si == Approx(before.timing.time.si).epsilon(1e-6));
    CHECK(after.model->memory.peak().si == before.model->memory.peak().si);
    ++compared;
  }
  CHECK(compared >= draws / 3);
}

TEST_CASE("the best layout of optimize comes back from its flags", "[input][optimize]") {
  const std::string shape = GENERATE(dense_shape, sparse_shape);
  const std::string kept = GENERATE("job.parallelism.pipeline=2", "job.parallelism.zero=3");
  const Finished found = cli({"optimize", "-", "--megatron", "--effort", "4", "--keep", "pipeline,zero",
                              "--set", kept, "--format", "json"},
                             small_job_text(shape));
  INFO(found.err);
  const nlohmann::json best = found.json()["best"];
  const std::string flags = best["megatron_flags"];
  INFO(flags);
  const Outcome read =
      outcome_of({flags}, {.sets = {"job.model=" + shape, "cluster.node.gpu=b200"}, .gpus = 16});
  const auto step_of = [](const nlohmann::json& scenario) {
    return simulate(parse_scenario(scenario.dump())).step.timing.time.si;
  };
  CHECK(step_of(read.scenario) == Approx(step_of(best["scenario"])).epsilon(1e-9));
}

TEST_CASE("Megatron's flags hold what it needs to launch, and what was simulated", "[input][optimize]") {
  for (const char* zero : {"job.parallelism.zero=2", "job.parallelism.zero=3"}) {
    CHECK_THAT(launch_of(dense_shape, {zero, "job.parallelism.tensor=2", "cluster.node.gpu=h100"}),
               Contains("--use-megatron-fsdp --ckpt-format fsdp_dtensor") && Contains("CONNECTIONS=32 "));
  }
  CHECK_THAT(launch_of(dense_shape, {"job.parallelism.tensor=2", "cluster.node.gpu=h100"}),
             Contains("CUDA_DEVICE_MAX_CONNECTIONS=1 ") && !Contains("fsdp"));
  CHECK_THAT(launch_of(sparse_shape, {"job.precision=fp8"}),
             Contains("--cross-entropy-loss-fusion") &&
                 Contains("--attention-dropout 0 --hidden-dropout 0") && Contains("--moe-grouped-gemm") &&
                 Contains("--fp8-param-gather"));
}

TEST_CASE("a job that Megatron-LM would not run as it was simulated says so", "[input][optimize]") {
  CHECK_THAT(launch_of(sparse_shape, {"job.parallelism.tensor=2", "job.parallelism.sequence_parallel=false"}),
             Contains("need sequence parallelism"));
  CHECK_THAT(launch_of(sparse_shape, {"job.parallelism.expert=8", "job.parallelism.shard_group=4"}),
             Contains("instances must divide"));
  CHECK_THAT(launch_of(dense_shape, {"job.parallelism.zero=3", "job.stack.overlap_gradients=false"}),
             Contains("always overlaps"));
  CHECK_THAT(launch_of(dense_shape, {"job.parallelism.pipeline=2"}),
             Contains("only with an interleaved schedule"));
  CHECK_THAT(launch_of(dense_shape, {"job.stack.overlap_gradients=false"}),
             Contains("only if gradient reduction is overlapped"));
}

TEST_CASE("a dense model with a tensor size for experts is laid out and imported", "[input][optimize]") {
  const std::string size = GENERATE("1", "2");
  CHECK_THAT(launch_of(dense_shape, {"job.parallelism.tensor=2", "job.parallelism.expert_tensor=" + size}),
             !Contains("--expert-tensor"));
  const Outcome read = outcome_of(
      {"--seq-length 2048 --bf16 --tensor-model-parallel-size 2 --expert-tensor-parallel-size " + size},
      {.sets = {"job.model=" + dense_shape, "cluster.node.gpu=h100"}, .gpus = 8});
  CHECK(simulate(parse_scenario(read.scenario.dump())).step.timing.time.si > 0);
}

}  // namespace clustersim::testing
