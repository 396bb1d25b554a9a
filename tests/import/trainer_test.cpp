#include <cstdlib>

#include <boost/algorithm/string/replace.hpp>

#include "tests/import/import_support.hpp"

namespace clustersim::testing {
namespace {

using Catch::Contains;

const std::string small_model = " --num-layers 14 --hidden-size 1024 --num-attention-heads 8 --bf16 ";

nlohmann::json tensor_after(const std::string& lines) {
  return imported_json("#!/bin/bash\n" + lines + "\npython train.py" + small_model +
                       "--tensor-model-parallel-size $t\n")["job"]["parallelism"]["tensor"];
}

}  // namespace

TEST_CASE("a dense Megatron script gives what bash would pass, and runs", "[input]") {
  const Finished imported = import_cli("dense.sbatch");
  check_holds(imported.json(), R"({
    "cluster": {"nodes": 4, "node": {"gpu": "h100-sxm", "gpus": 8}},
    "job": {"precision": "bf16", "sequence_length": 8192, "global_batch": 128, "target": {"steps": 2000},
      "parallelism": {"tensor": 2, "pipeline": 2, "virtual_stages": 4, "zero": 1, "tensor_overlap": false},
      "stack": {"fp32_gradients": true, "overlap_gradients": true, "overlap_weights": false},
      "checkpoint": {"every": "200 steps", "mode": "sync"}}})");
  CHECK_THAT(imported.err, Contains("time limit of 12:00:00") && Contains("--use-persistent-ckpt-worker"));
  const nlohmann::json result = run_json(imported.out);
  CHECK(result["model"]["parameters"] == 8'030'261'248);
  CHECK(result["run"]["steps"] == 2000);
  check_holds(import_cli("dense.sbatch", {"--env", "TENSOR=4", "--nodes", "8"}).json(),
              R"({"cluster": {"nodes": 8}, "job": {"parallelism": {"tensor": 4}}})");
}

TEST_CASE("a script saved on Windows or copied from a web page reads the same", "[input]") {
  const std::string text = read_text_file(sample("dense.sbatch"));
  CHECK(imported_json(boost::replace_all_copy(text, "\n", "\r\n")) == imported_json(text));
  CHECK(imported_json(boost::replace_all_copy(text, " ", "\u00A0")) == imported_json(text));
}

TEST_CASE("a sparse script follows its functions, and lists what it lacks or leaves out", "[input]") {
  const Finished imported = import_cli("sparse.sh");
  check_holds(imported.json(), R"({"job": {
    "model": {"experts": 128, "top_k": 8, "expert_ffn": 768, "dense_layers": 2, "head_dim": 128,
      "mtp_layers": 1},
    "precision": "bf16", "recompute": "selective", "stack": {"fp32_gradients": false},
    "parallelism": {"expert": 8, "chunk_layers": [7, 8, 8, 7]}}})");
  CHECK_THAT(imported.err, Contains("missing: cluster.nodes") && Contains("--moe-grouped-gemm") &&
                               Contains("no checkpoints"));
  CHECK(import_cli("sparse.sh", {"--env", "1=fp8"}).json()["job"]["precision"] == "fp8");
}

TEST_CASE("a DeepSpeed config is read from a here-document or a file", "[input]") {
  const Finished script = import_cli("deepspeed.sh");
  check_holds(script.json(), R"({"cluster": {"nodes": 2}, "job": {"precision": "fp16", "global_batch": 32,
    "micro_batch": 2, "recompute": "full", "parallelism": {"zero": 1}, "target": {"samples": 3200000}}})");
  CHECK_THAT(script.err, Contains("missing: job.model.vocab") && Contains("--rampup-batch-size"));

  const Finished config = import_cli("deepspeed.json", {"--gpus", "16"});
  check_holds(config.json(),
              R"({"job": {"precision": "bf16", "global_batch": 128, "parallelism": {"zero": 3},
                "offload": {"optimizer": true}}})");
  CHECK_THAT(config.err, Contains("update runs on the CPUs"));
}

TEST_CASE("a torchtitan config counts its batch by rank, and a table alone enables nothing", "[input]") {
  const nlohmann::json scenario = import_cli("torchtitan.toml", {"--gpus", "32", "--gpu", "h100"}).json();
  check_holds(scenario, R"({"job": {"model": "llama3-8b", "stack": "pytorch-compile", "precision": "bf16",
    "global_batch": 32, "micro_batch": 2, "recompute": "selective",
    "parallelism": {"tensor": 2, "zero": 3, "shard_group": 8}}})");
  CHECK_FALSE(scenario["job"].contains("checkpoint"));
  CHECK_THAT(import_refusal("[model]\nname = 'llama4'\nflavor = '17bx16e'\n"),
             Contains("is not in the catalog; import"));
  CHECK_THAT(import_refusal("[model]\nflavor = '8B'\n[activation_checkpoint]\nmode = 'ful'"),
             Contains("input:4") && Contains("\"full\"?"));
  CHECK_THAT(import_refusal("[training]\nsteps = 1\nsteps = 2\n"), Contains("input:3"));
}

TEST_CASE("the shell's own rules decide a flag's value", "[input]") {
  CHECK(tensor_after("t=$((1 + 2 * 3 % 5))") == 2);
  CHECK(tensor_after("a=(1 2 4); t=${a[2]}") == 4);
  CHECK(tensor_after("t=1; for i in a b c; do t=$((t * 2)); done") == 8);
  CHECK(tensor_after("size=70b; if [[ $size == 7* && -z $big ]]; then t=4; else t=8; fi") == 4);
  CHECK(tensor_after("t=2; [ -f ready ] || { t=8; exit 1; }") == 2);
  CHECK(tensor_after("f() { t=$2; }; f 2 4 # f 1 1") == 4);
}

TEST_CASE("nothing in a script is run, and a value that needs running is refused", "[input]") {
  const Scratch scratch;
  const std::string touch = "touch " + scratch.path("ran");
  CHECK(tensor_after(touch + "; x=$(" + touch + "); y=`" + touch + "`; eval " + touch + "; t=2") == 2);
  CHECK_FALSE(std::filesystem::exists(scratch.path("ran")));
  for (const char* lines : {"t=$(nproc)", "t=2; if [ -d big ]; then t=4; fi", "", "read t"})
    CHECK_THAT(refusal_of([&] { tensor_after(lines); }),
               Contains("cannot resolve --tensor-model-parallel-size"));
  CHECK_THAT(refusal_of([] { tensor_after("f() { f; }; f"); }), Contains("nest too deeply"));
  CHECK_THAT(refusal_of([] { tensor_after("t='2"); }),
             Contains("input:2: a quote or a bracket is never closed"));
}

TEST_CASE("Megatron's own defaults and layout strings apply", "[input]") {
  check_holds(imported_json(small_model + "--swiglu --num-query-groups 2 --pipeline-model-parallel-size 4 "
                                          "--pipeline-model-parallel-layout 'Et*3|(t*4|)*2,t*3L'"),
              R"({"job": {"model": {"ffn": 2688, "kv_heads": null, "tied_embeddings": true},
                  "parallelism": {"zero": 0, "chunk_layers": [3, 4, 4, 3]}}})");
}

TEST_CASE("a script gives the value that bash gives it", "[input]") {
  const std::string lines = GENERATE(
      as<std::string>{}, "f() { local t=4; }; f", "f() { declare -g t=4; }; f", "f() { local u=4; t=$u; }; f",
      "t=4 true", "f() { t=$u; }; u=4 f", "( t=4 )", "echo | t=4", "bash -c 't=4'", "( exit 0 ); t=4",
      "for i in 4 8; do t=$i; break; done", "for i in 4 8; do [ $i = 8 ] && continue; t=$i; done",
      "for i in 1 2; do for j in 1 2; do t=$((t * 2)); break; done; done", "a=(1 2); a[1]=4; t=${a[1]}",
      "declare -i t=1+1; t+=2", "for i in 4 8; do for j in 1 2; do t=$i; break 2; done; done",
      "for i in 2 4; do for j in 1 2; do t=$((i * j)); continue 2; done; t=1; done", "t=4; break 2>/dev/null",
      "f() { declare -p t >/dev/null; u=$t; }; f; t=$u", "f() { local -i u=3; }; f; u=1; u+=6; t=$u",
      "set -- 4 8; shift; t=${1:-1}", "f() { return; t=4; }; f", "f() { [ -d / ] || return 1; t=4; }; f",
      "for i in 1 2; do [ -d /$i ] && break; u=$i; done");
  INFO(lines);
  const Scratch scratch;
  const std::string oracle = scratch.write("oracle.sh", "t=2; " + lines + "\necho $t > " + scratch.path("t"));
  REQUIRE(std::system(("bash " + oracle).c_str()) == 0);  // NOLINT(concurrency-mt-unsafe,cert-env33-c)
  CHECK(tensor_after("t=2; " + lines) == std::stoi(read_text_file(scratch.path("t"))));
}

TEST_CASE("a change that is not followed stops the import", "[input]") {
  const std::string lines = GENERATE(
      as<std::string>{}, "for ((i = 0; i < 2; i++)); do t=$((t * 2)); done", ": $((t *= 2))", "((++t))",
      "printf -v t %d 4", "declare -n r=t; r=4", "for i in 4 8; do t=$i; [ -d x ] && break; done",
      "for i in 4; do [ -d x ] && continue; t=$i; done", "f() { if [ -d x ]; then t=4; return; fi; t=8; }; f",
      "a=(2 2); a[$(nproc)]=4; t=${a[1]}");
  INFO(lines);
  CHECK_THAT(refusal_of([&] { tensor_after("t=2; " + lines); }), Contains("cannot resolve"));
}

TEST_CASE("a given variable settles what a command would, and one with no effect is named", "[input]") {
  const Scratch scratch;
  const std::string script =
      scratch.write("run.sh", "#!/bin/bash\nn=$(nproc); t=2\npython train.py" + small_model +
                                  "--tensor-model-parallel-size $t --global-batch-size $((n * 32))");
  const Finished given = cli({"import", script, "--env", "n=8", "--env", "t=4"});
  check_holds(given.json(), R"({"job": {"global_batch": 256, "parallelism": {"tensor": 2}}})");
  CHECK_THAT(given.err, Contains("--env t has no effect") && !Contains("--env n has"));
  const std::string doubling = "#!/bin/bash\n(( n *= 2 ))\npython train.py" + small_model + "--seq-length $n";
  CHECK_THAT(import_refusal(doubling, {.environment = {{"n", "8"}}}), Contains("cannot resolve"));
  CHECK(cli({"import", script, "--batch", "64"}).json()["job"]["global_batch"] == 64);
  CHECK_THAT(cli({"import", script, "--batch", "64", "-o", script}).err, Contains("also an input"));
  CHECK_THAT(cli({"run", script}).err, Contains("clustersim import"));
}

TEST_CASE("Slurm's tasks say how many GPUs train", "[input]") {
  const auto [directives, launcher, each] = GENERATE(table<std::string, std::string, int>(
      {{"--ntasks-per-node=4 --gpus-per-task=1", "srun python", 4},
       {"--ntasks=32", "srun python", 4},
       {"--ntasks-per-node=64 --gpus-per-node=8", "srun python", 8},
       {"--ntasks=128", "srun --ntasks=16 python -u", 2},
       {"--gpus-per-node=8", "srun --ntasks-per-node=1 bash launch.sh", 8},
       {"--ntasks=8 --gpus-per-task=2", "srun torchrun", 2},
       {"--ntasks-per-node=1 --gpus=48", "srun torchrun", 6}}));
  const std::string script =
      "#!/bin/bash\n#SBATCH -N 8 " + directives + "\n" + launcher + " train.py" + small_model;
  CHECK(imported_json(script)["cluster"]["node"]["gpus"] == each);
}

TEST_CASE("a link in a comment does not change what a file is", "[input]") {
  const std::string name = GENERATE("torchtitan.toml", "tree.conf", "all-reduce.log");
  const std::string text = read_text_file(sample(name));
  const ImportOptions options{.gpus = 32};
  CHECK(imported_json("# See https://example.org\n" + text, options) == imported_json(text, options));
}

TEST_CASE("all of an imported file's errors come at once, each with its line", "[input]") {
  const std::string text =
      GENERATE("#!/bin/bash\npython train.py --num-layers many \\\n --hidden-size 1.5\n",
               "[training]\nseq_len = 'long'\nsteps = -5\n[model]\nflavor = '8B'\n",
               "{\n\"train_batch_size\": \"big\",\n\"gradient_accumulation_steps\": 0.5}",
               "{\"model_type\": \"llama\",\n\"hidden_size\": \"wide\",\n\"num_hidden_layers\": -1}");
  CHECK_THAT(import_refusal(text), Contains("input:2") && Contains("input:3"));
}

TEST_CASE("DeepSpeed's \"auto\" neither drops the accumulation nor makes up a micro-batch", "[input]") {
  const auto job = [](const std::string& batch) {
    return imported_json(R"({"train_micro_batch_size_per_gpu": "auto", )" + batch + "}", {.gpus = 64})["job"];
  };
  CHECK(job(R"("gradient_accumulation_steps": 16)")["global_batch"] == 1024);
  CHECK_FALSE(job(R"("train_batch_size": 512)").contains("micro_batch"));
}

TEST_CASE("experts are read as their trainer means them, or refused", "[input]") {
  const std::string sparse = small_model + "--deepspeed --expert-interval 1 --num-experts 8";
  CHECK(imported_json(sparse)["job"]["model"]["top_k"] == 1);
  CHECK_THAT(import_refusal(sparse + " 8 16 16"), Contains("several values"));
  nlohmann::json config = nlohmann::json::parse(read_text_file(sample("config.json")));
  config.update({{"model_type", "llama"}, {"num_experts", 16}});
  CHECK_THAT(import_refusal(config.dump()), Contains("llama with experts"));
}

TEST_CASE("torchtitan's overrides win under an older name, and a compiled loss is no compiled model",
          "[input]") {
  const Imported imported = import_files(
      {{"a.toml",
        "[model]\nflavor = '8B'\n[parallelism]\ntensor_parallel_degree = 8\n"
        "[compile]\nenable = true\ncomponents = ['loss']\n"},
       {"a.sh", "#!/bin/bash\ntorchrun -m torchtitan.train --training.tensor_parallel_degree 2"}},
      {.gpus = 16});
  check_holds(nlohmann::json::parse(imported.scenario),
              R"({"job": {"stack": {"preset": "pytorch-eager", "fused_loss": true, "fp32_logits": false},
                "parallelism": {"tensor": 2}}})");
}

}  // namespace clustersim::testing
