// Faults that other simulators, trainers and handbooks have shipped, each with the right value.

#include <catch2/catch.hpp>

#include "models/workload/layers/transformer.hpp"
#include "sim/components/fabric/fabric.hpp"
#include "sim/engine/engine.hpp"
#include "sim/scenario/load.hpp"
#include "sim/simulation/simulate.hpp"
#include "sim/study/benchmark/collective.hpp"
#include "sim/study/optimize/layout_search.hpp"
#include "tests/support/cli.hpp"
#include "tests/support/expect_error.hpp"

namespace clustersim::testing {
namespace {

using Catch::Contains;
using Overrides = std::vector<std::string>;

/// Links have no latency and reach their nominal rate.
constexpr const char* ideal_links = R"({
  "cluster": {"nodes": 1, "node": {"gpu": "h100-sxm"}, "nvlink": {"nvls": false}, "fabric": {"mtu": "1 GB"}},
  "calibration": {"network": {
    "nvlink_efficiency": 1, "nic_efficiency": 1, "tree_efficiency": 1, "send_efficiency": 1, "launch_us": 0,
    "nvlink_hop_us": 0, "roce_hop_us": 0, "ring_pipelining": 0, "tree_pipelining": 0}}
})";

Scenario job_with(Overrides sets) {
  sets.insert(sets.begin(), {"job.model=llama3-8b", "job.sequence_length=8192"});
  return parse_scenario(ideal_links, sets);
}

Transformer model_with(const Overrides& sets) { return Transformer(job_with(sets).job->model); }

/// Six times the weights: what is left of a token's FLOPs once those that grow with the sequence are gone.
double weight_flops(const Transformer& model) {
  return 2 * model.training_flops_per_token(1, Mask::square).si -
         model.training_flops_per_token(2, Mask::square).si;
}

MemoryUse memory_with(const Overrides& sets) {
  const Scenario scenario = job_with(sets);
  return peak_memory(*scenario.job, scenario.cluster);
}

double state_of(const StageMemory& stage) { return (stage.weights + stage.gradients + stage.optimizer).si; }

/// Nodes of one GPU and one NIC.
Scenario single_gpu_nodes(int nodes, const std::string& nic) {
  return parse_scenario(ideal_links, {"cluster.nodes=" + std::to_string(nodes), "cluster.node.gpus=1",
                                      "cluster.node.nics.count=1", "cluster.node.nics.bandwidth=" + nic});
}

double milliseconds_of(const Scenario& scenario, CollectiveOp op, double bytes) {
  const ClusterSpec& cluster = scenario.cluster;
  return time_collective(cluster, scenario.calibration.network, op, cluster.gpus(), {Bytes{bytes}})[0]
             .time.si *
         1e3;
}

Approx closely(double value) { return Approx(value).epsilon(1e-3); }

}  // namespace

// deepspeedai/Megatron-DeepSpeed#371, NVIDIA/Megatron-LM#682
TEST_CASE("grouped queries and a gated MLP are counted by their own widths", "[pitfalls]") {
  CHECK(weight_flops(model_with({})) == 45'027'950'592);
  CHECK(weight_flops(model_with({"job.model.kv_heads=32"})) == 49'859'788'800);
  CHECK(weight_flops(model_with({"job.model.gated_mlp=false", "job.model.ffn=16384"})) == 36'974'886'912);
}

// NVIDIA-NeMo/RL#2736, alibaba/Pai-Megatron-Patch#485
TEST_CASE("a stated head size and an expert's own width are used", "[pitfalls]") {
  const Transformer model = model_with({"job.model=qwen3-235b-a22b"});
  CHECK(weight_flops(model) == 129'405'812'736);
  CHECK(model.training_flops_per_token(196'608, Mask::causal).si * 196'608 == closely(204.0e15));
}

// deepspeedai/Megatron-DeepSpeed#445
TEST_CASE("a token is charged for the experts that it visits", "[pitfalls]") {
  CHECK(weight_flops(model_with({"job.model=mixtral-8x7b"})) == 76'491'522'048);
}

// huggingface/trl#6708, pytorch/torchtitan#3225
TEST_CASE("tying the embeddings changes the parameters and not the FLOPs", "[pitfalls]") {
  const Transformer tied = model_with({"job.model=llama3.2-1b"});
  const Transformer untied = model_with({"job.model=llama3.2-1b", "job.model.tied_embeddings=false"});
  CHECK(weight_flops(tied) == 7'414'480'896);
  CHECK(weight_flops(untied) == 7'414'480'896);
  CHECK(tied.parameters() == 1'235'814'400);
  CHECK(untied.parameters() == 1'498'482'688);
}

// NVIDIA/Megatron-LM#831, Lightning-AI/pytorch-lightning#21743
TEST_CASE("MFU counts causal attention at half, over the dense peak, and names the other convention",
          "[pitfalls]") {
  const Transformer model = model_with({});
  CHECK(model.training_flops_per_token(131'072, Mask::causal).si == 148'107'165'696);
  CHECK(model.training_flops_per_token(131'072, Mask::square).si == 251'186'380'800);
  const StepResult step = simulate(job_with({"cluster.node.gpu=h200-sxm"})).step;
  const double tokens_a_gpu = *step.tokens_per_s / 8;
  CHECK(step.model->mfu == Approx(tokens_a_gpu * 51'470'401'536 / 989e12));
  CHECK(step.model->mfu_full_attention == Approx(tokens_a_gpu * 57'912'852'480 / 989e12));
  CHECK(job_with({"cluster.node.gpu=a100-80gb"}).cluster.node.gpu.bf16_flops.si == 312e12);
}

// pytorch/torchtitan#4300, which also counts norms, biases and sinks as weights.
TEST_CASE("a layer with a sliding window is charged for its window", "[pitfalls]") {
  const Transformer model = model_with({"job.model=gpt-oss-120b"});
  const double flops = model.training_flops_per_token(4096, Mask::square).si;
  CHECK(flops - weight_flops(model) == 12.0 * 4096 * (18 * 4096 + 18 * 128));
  CHECK(flops == Approx(34'534'221'696).epsilon(5e-4));
}

// AMD-AGI/Primus#772
TEST_CASE("a GPU that is not known never becomes another", "[pitfalls]") {
  CHECK_THAT(refusal_of([] { job_with({"cluster.node.gpu=h100-smx"}); }),
             Contains("cluster.node.gpu") && Contains("did you mean \"h100-sxm\""));
  for (const std::string variant : {"h100-pcie", "h100-nvl", "a100"})
    CHECK_THAT(refusal_of([&] { job_with({"cluster.node.gpu=" + variant}); }), Contains("no gpu preset"));
}

// NVIDIA/Megatron-LM#654
TEST_CASE("each ZeRO level shards its own part of the state", "[pitfalls]") {
  const auto state = [](int zero, bool fp32) {
    return state_of(memory_with({"cluster.nodes=8", "job.parallelism.zero=" + std::to_string(zero),
                                 std::string("job.stack.fp32_gradients=") + (fp32 ? "true" : "false")})
                        .stages[0]);
  };
  CHECK(state(0, true) == 18 * 8'030'261'248.0);
  CHECK(state(1, true) == 49'687'241'472);
  CHECK(state(1, false) == 33'626'718'976);
  CHECK(state(2, false) == 17'817'142'144);
  CHECK(state(3, false) == 2'007'565'312);
}

// NVIDIA-NeMo/Megatron-Bridge#3744, NVIDIA/Megatron-LM#6782
TEST_CASE("experts are divided by their own group, which leaves the activations alone", "[pitfalls]") {
  const StageMemory split =
      memory_with({"cluster.nodes=8", "job.model=mixtral-8x7b", "job.parallelism.expert=8"}).stages[0];
  CHECK(split.weights.si == 2 * 7'242'780'672.0);
  CHECK(split.optimizer.si == Approx(12 * (45'097'156'608.0 / 8 / 8 + 1'605'636'096.0 / 64)));
  CHECK(split.activations.si >=
        memory_with({"cluster.nodes=8", "job.model=mixtral-8x7b"}).stages[0].activations.si);
}

// NVIDIA-NeMo/Megatron-Bridge#5077
TEST_CASE("the fullest stage is reported, and sets the pace", "[pitfalls]") {
  const auto step = [](const std::string& layers) {
    return simulate(job_with({"job.sequence_length=1024", "job.global_batch=64", "job.parallelism.pipeline=4",
                              "job.parallelism.chunk_layers=" + layers}))
        .step;
  };
  const StepResult uneven = step("[4, 8, 8, 12]");
  const MemoryUse& memory = uneven.model->memory;
  CHECK(memory.stages[3].weights.si == 2 * 3'142'684'672.0);
  CHECK(memory.peak() == memory.stages[3].total());
  CHECK(uneven.timing.time > step("[8, 8, 8, 8]").timing.time * 1.2);
}

// calculon-ai/calculon, commit ce09246
TEST_CASE("a stage keeps activations only of the micro-batches that there are", "[pitfalls]") {
  const auto kept = [](int batch) {
    return memory_with({"job.parallelism.pipeline=8", "job.global_batch=" + std::to_string(batch)})
        .stages[0]
        .activations;
  };
  CHECK(kept(2) / kept(1) == Approx(2));
  CHECK(kept(8) / kept(1) == Approx(8));
  CHECK(kept(16) / kept(1) == Approx(8));
  const StepTiming step =
      simulate(job_with({"job.parallelism.pipeline=8", "job.global_batch=2", "job.model.vocab=128"}))
          .step.timing;
  const Seconds passes = step.time - step.breakdown[Cause::optimizer];
  CHECK(step.breakdown[Cause::pipeline_bubble] / passes == Approx(7.0 / 9).epsilon(0.05));
}

// calculon-ai/calculon, commit 0384d1e
TEST_CASE("the optimizer steps once, however many micro-batches there are", "[pitfalls]") {
  const auto step = [](int batch) {
    return simulate(job_with({"cluster.node.gpus=1", "job.model=llama3.2-1b",
                              "job.global_batch=" + std::to_string(batch)}))
        .step.timing;
  };
  const StepTiming one = step(1);
  const Seconds optimizer = one.breakdown[Cause::optimizer];
  REQUIRE(optimizer > one.time * 0.02);
  CHECK(step(16).time.si == Approx(((one.time - optimizer) * 16 + optimizer).si).epsilon(0.005));
}

// mlcommons/storage#644
TEST_CASE("a node's drives need room only for its share of the checkpoints", "[pitfalls]") {
  const Result result = simulate(parse_scenario(R"({
    "cluster": {"nodes": 8, "node": {"gpu": "h100-sxm", "nvme": {"capacity": "7.06 TB"}}},
    "storage": {"drives": {"kind": "local-nvme"}},
    "job": {"model": {"step_time": "1 s", "state_size": "978178801664 B"}, "target": {"steps": 100},
            "checkpoint": {"to": "drives", "every": "10 steps", "keep": "all"}}})"));
  CHECK(result.storage.tiers.at(0).peak_used_bytes.si / 8 == Approx(1'222'723'502'080));
}

// stas00/ml-engineering#38
TEST_CASE("a link's rate is one way, and a gigabit is 10^9 bits", "[pitfalls]") {
  CHECK(milliseconds_of(parse_scenario(ideal_links), CollectiveOp::all_reduce, 1e9) == closely(3.889));
  CHECK(milliseconds_of(single_gpu_nodes(2, "400 Gb/s"), CollectiveOp::send_recv, 1e9) == closely(20));
}

// cli99/llm-analysis#27
TEST_CASE("a small group that spans nodes uses the NICs", "[pitfalls]") {
  const StepResult step = simulate(job_with({"cluster.nodes=2", "job.parallelism.tensor=8",
                                             "job.parallelism.zero=0", "job.stack.overlap_gradients=false"}))
                              .step;
  const double gigabytes = step.model->memory.stages[0].gradients.si / 1e9;
  CHECK(step.timing.breakdown[Cause::data_parallel_comm].si / gigabytes == Approx(0.020).epsilon(0.02));
}

// aliyun/SimAI#105, astra-sim/astra-sim#207
TEST_CASE("a collective takes what its bytes take on the wire", "[pitfalls]") {
  CHECK(milliseconds_of(single_gpu_nodes(2, "100 Gb/s"), CollectiveOp::all_reduce, 1e9) == closely(80));
  CHECK(milliseconds_of(single_gpu_nodes(2, "100 Gb/s"), CollectiveOp::all_reduce, 2e9) == closely(160));
  CHECK(milliseconds_of(single_gpu_nodes(2, "50 Gb/s"), CollectiveOp::all_reduce, 1e9) == closely(160));
}

// aliyun/SimAI#127 and #300
TEST_CASE("sizes and times go past 32 bits", "[pitfalls]") {
  const Scenario pair = single_gpu_nodes(2, "100 Gb/s");
  CHECK(milliseconds_of(pair, CollectiveOp::reduce_scatter, 12'935'233'536) == closely(517.409));
  const nlohmann::json result = run_json(ideal_links, {"job.model.step_time=5 s", "job.target.steps=6e7"});
  CHECK(result["run"]["wall_time_s"] == 3e8);
}

// calculon-ai/calculon, commit 4d862a7; aliyun/SimAI#142
TEST_CASE("counts of ranks need not be powers of two", "[pitfalls]") {
  const Scenario scenario = job_with(
      {"cluster.nodes=6", "job.model=llama3.2-1b", "job.parallelism.tensor=2", "job.global_batch=48"});
  const LayoutSpace space{.kept = {LayoutField::tensor, LayoutField::context}};
  std::set<int> even_stages;
  for (const LayoutChoice& choice : space.families(*scenario.job, scenario.cluster)) {
    CHECK(24 % choice.parallelism.pipeline == 0);
    if (16 % choice.parallelism.pipeline == 0) even_stages.insert(choice.parallelism.pipeline);
  }
  CHECK(even_stages == std::set{1, 2, 4, 8});
  CHECK(milliseconds_of(single_gpu_nodes(24, "50 GB/s"), CollectiveOp::all_reduce, 33'554'432) ==
        closely(1.286));
}

// aliyun/SimAI#202
TEST_CASE("a job that cannot be launched gets no number", "[pitfalls]") {
  CHECK_THAT(refusal_of([] {
               job_with({"cluster.nodes=184", "job.parallelism.tensor=8", "job.parallelism.pipeline=8",
                         "job.global_batch=32"});
             }),
             Contains("job.global_batch") && Contains("use 23 or 46"));
}

// astra-sim/astra-sim#339
TEST_CASE("groups that overlap both finish", "[pitfalls]") {
  const Scenario scenario = single_gpu_nodes(8, "50 GB/s");
  Engine engine;
  struct Sequence {
    Fabric fabric;
    TransferId second = 0;
    bool finished = false;
    void start_second() { fabric.start(second, call<&Sequence::finish>(this)); }
    void finish() { finished = true; }
  } sequence{Fabric(engine, scenario.cluster, scenario.calibration.network, {})};
  Fabric& fabric = sequence.fabric;
  const TransferId first =
      fabric.add_transfer(fabric.add_channel({4, {4, 5, 6, 7}}), CollectiveOp::all_reduce, Bytes{1e9});
  sequence.second = fabric.add_transfer(fabric.add_channel({8, {0, 1, 2, 3, 4, 5, 6, 7}}),
                                        CollectiveOp::all_gather, Bytes{1e9});
  fabric.seal();
  fabric.start(first, call<&Sequence::start_second>(&sequence));
  engine.run();
  CHECK(sequence.finished);
  CHECK(engine.now().si == closely(0.0475));
}

// astra-sim/astra-network-ns3#12
TEST_CASE("a run that cannot progress fails, and says why", "[pitfalls]") {
  const Finished stuck = cli(
      {"run", "-", "--set", "job.model.step_time=1 h", "--set", "reliability.node_mtbf=1 h"}, ideal_links);
  CHECK(stuck.exit_code == 3);
  CHECK_THAT(stuck.err, Contains("checkpoint"));
}

// aliyun/SimAI#188 and #121
TEST_CASE("the same seed gives the same bytes at any thread count", "[pitfalls]") {
  const auto report = [](const std::string& seed, const std::string& threads) {
    const Finished finished =
        cli({"run", "-", "--set", "job.model.step_time=1 min", "--set", "reliability.node_mtbf=1 h",
             "--replicas", "16", "--seed", seed, "--threads", threads, "--format", "json"},
            ideal_links);
    REQUIRE(finished.json()["run"]["failures"] > 0);
    return finished;
  };
  const Finished first = report("7", "1");
  CHECK(report("7", "1").out == first.out);
  CHECK(report("7", "8").out == first.out);
  CHECK(report("8", "1").json()["run"] != first.json()["run"]);
}

}  // namespace clustersim::testing
