#include "tests/import/import_support.hpp"

namespace clustersim::testing {
namespace {

using Catch::Contains;

const std::string some_layers =
    "--num-layers 8 --hidden-size 1024 --num-attention-heads 8 --vocab-size 32000 --bf16 --seq-length 2048 ";

}  // namespace

TEST_CASE("each of Megatron's settings reaches its field", "[input]") {
  const auto [flags, job] = GENERATE(table<std::string, std::string>({
      {"--use-megatron-fsdp", R"({"parallelism": {"zero": 3}})"},
      {"--use-megatron-fsdp --data-parallel-sharding-strategy optim_grads",
       R"({"parallelism": {"zero": 2}, "stack": {"overlap_gradients": true}})"},
      {"--save x --save-interval 9 --async-save", R"({"checkpoint": {"mode": "sync"}})"},
      {"--save x --save-interval 9 --async-save --use-persistent-ckpt-worker",
       R"({"checkpoint": {"mode": "async"}})"},
      {"--window-size 127,0 --window-attn-skip-freq 2",
       R"({"model": {"sliding_window": 128, "full_attention_every": 2}})"},
      {"--recompute-granularity selective --recompute-modules mlp layernorm",
       R"({"recompute_modules": ["mlp", "layernorm"]})"},
      {"--recompute-granularity full --recompute-method block --recompute-num-layers 3",
       R"({"recompute_layers": 3})"},
      {"--multi-latent-attention --qk-head-dim 192 --v-head-dim 256",
       R"({"model": {"head_dim": 256, "latent_attention": {"key_head_dim": 192}}})"},
      {"--geglu", R"({"model": {"gated_mlp": true}})"},
      {"--cuda-graph-impl transformer_engine",
       R"({"stack": {"cuda_graphs": true, "graph_scope": "layers"}})"},
      {"--ddp-bucket-size 1000000", R"({"parallelism": {"bucket_size": "4 MB"}})"},
      {"--num-experts 8 --expert-model-parallel-size 2", R"({"stack": {"dispatcher": "all-gather"}})"},
      {"--num-experts 8 --moe-router-force-load-balancing", R"({"expert_routing": "forced-even"})"},
      {"--fp8-format e4m3 --fp8-recipe blockwise",
       R"({"precision": "fp8-block", "stack": {"fp8_weights": false}})"},
      {"--use-precision-aware-optimizer --exp-avg-dtype bf16 --exp-avg-sq-dtype bf16",
       R"({"optimizer": {"moment_bytes": 2}})"},
  }));
  INFO(flags);
  check_holds(imported_json(some_layers + flags)["job"], job);
}

TEST_CASE("a Megatron flag that changes the model and is not modelled is refused", "[input]") {
  const std::string flag = GENERATE("--heterogeneous-layers-config-path", "--freeze-LM",
                                    "--decoder-seq-length", "--tensor-parallel-num-weight-shards");
  CHECK_THAT(import_refusal(some_layers + flag + " 4"), Contains(flag));
}

TEST_CASE("experts that are not grouped get a warning", "[input]") {
  CHECK_THAT(outcome_of({some_layers + "--num-experts 8"}).notes, Contains("without --moe-grouped-gemm"));
  CHECK_THAT(outcome_of({some_layers + "--num-experts 8 --moe-grouped-gemm"}).notes, !Contains("grouped"));
}

TEST_CASE("a model on the command line keeps the script's multi-token prediction", "[input]") {
  check_holds(imported_json(some_layers + "--mtp-num-layers 1", {.sets = {"job.model=deepseek-v3"}}),
              R"({"job": {"model": {"preset": "deepseek-v3", "mtp_layers": 1, "layers": null}}})");
}

TEST_CASE("packed documents cost only the attention inside each", "[input]") {
  const std::string script = some_layers + "--reset-attention-mask";
  CHECK_THAT(outcome_of({script}).notes, Contains("job.documents.mean_length"));
  const auto flops_per_token = [&](const std::vector<std::string>& more) {
    ImportOptions options{.sets = more, .gpus = 8};
    options.sets.emplace_back("cluster.node.gpu=h100");
    const nlohmann::json step = run_json(imported_json(script, options).dump())["step"];
    return 8 * step["model_flops_per_s_per_gpu"].get<double>() / step["tokens_per_s"].get<double>();
  };
  // Causal attention costs 6 x layers x hidden for each token of a document.
  CHECK(flops_per_token({}) - flops_per_token({"job.documents.mean_length=512"}) ==
        Approx(6.0 * 8 * 1024 * (2048 - 512)));
}

TEST_CASE("DeepSpeed implies a PyTorch stack, and its own settings outlast that preset", "[input]") {
  const nlohmann::json scenario = imported_json(R"({"torch_autocast": {"enabled": true, "dtype": "float16"},
    "communication_data_type": "fp32", "tensor_parallel": {"autotp_size": 2},
    "zero_optimization": {"stage": 3, "overlap_comm": false, "mics_shard_size": 4}})");
  check_holds(scenario,
              R"({"job": {"precision": "fp16", "parallelism": {"tensor": 2, "zero": 3, "shard_group": 4},
    "stack": {"preset": "pytorch-eager", "overlap_gradients": false, "fp32_gradients": true}}})");
  CHECK(scenario["assumed"].contains("job.stack"));
  check_holds(outcome_of({R"({"zero_optimization": {"stage": 1, "overlap_comm": true}})",
                          some_layers + "--deepspeed"})
                  .scenario,
              R"({"job": {"stack": {"preset": "megatron-legacy", "overlap_gradients": true}}})");
  CHECK_THAT(import_refusal(R"({"bf16": {}, "sparse_attention": {"mode": "fixed"}})"),
             Contains("sparse_attention"));
}

TEST_CASE("each of torchtitan's settings reaches its field", "[input]") {
  const auto [keys, job] = GENERATE(table<std::string, std::string>({
      {"converters = ['quantize.linear.float8']\n[quantize.linear.float8]\nenable_fsdp_float8_all_gather = "
       "true",
       R"({"precision": "fp8", "stack": {"fp8_weights": true}})"},
      {"converters = ['quantize.linear.mx']", R"({"precision": "mxfp8"})"},
      {"[optimizer]\nimplementation = 'foreach'\n[compile]\nenable = true",
       R"({"stack": {"preset": "pytorch-compile", "fused_optimizer": false}})"},
      {"[parallelism]\ntensor_parallel_degree = 2", R"({"stack": {"splits_loss": true}})"},
      {"[activation_checkpoint]\nselective_ac_option = '4'",
       R"({"recompute": "full", "recompute_layers": 8})"},
  }));
  INFO(keys);
  check_holds(imported_json("[model]\nflavor = '8B'\n" + keys, {.gpus = 8})["job"], job);
  CHECK_THAT(import_refusal("[model]\nflavor = '8B'\nconverters = ['lora']"), Contains("names lora"));
}

TEST_CASE("a torchtitan launch without a TOML file takes its recipe", "[input]") {
  const Finished titan = import_cli("titan.sh", {"--gpu", "h100"});
  check_holds(titan.json(), R"({"cluster": {"nodes": 1, "node": {"gpus": 4}}, "job": {"model": "llama3-8b",
    "sequence_length": 8192, "global_batch": 2, "target": {"steps": 50}, "parallelism": {"tensor": 2, "zero": 3},
    "stack": {"preset": "pytorch-compile", "loss_chunks": 8}}})");
  CHECK_THAT(titan.err, Contains("each step runs 1 micro-batch per replica"));
  CHECK_THAT(import_refusal("torchrun -m torchtitan.train --module llama3 --config mine"),
             Contains("Python function"));
}

TEST_CASE("a script that submits another is read as Slurm would run that", "[input]") {
  const Finished submitted = import_cli("submit.sh", {"--env", "NODES=3"});
  check_holds(submitted.json(), R"({"cluster": {"nodes": 3, "node": {"gpu": "h100-sxm", "gpus": 4}},
    "job": {"sequence_length": 2048, "global_batch": 96}})");
  CHECK_THAT(submitted.err, !Contains("several runs"));
  const std::string launcher =
      GENERATE("sbatch -N 4 --gres=gpu:2 --wrap", "./submit --nodes 4 --gpus-per-node 2 --command");
  check_holds(imported_json(launcher + " 'python train.py " + some_layers + "'"),
              R"({"cluster": {"nodes": 4, "node": {"gpus": 2}}})");
}

}  // namespace clustersim::testing
