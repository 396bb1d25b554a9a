#include <boost/algorithm/string/replace.hpp>

#include "tests/import/import_support.hpp"

namespace clustersim::testing {
namespace {

using Catch::Contains;

std::string sample_text(const std::string& name) { return read_text_file(sample(name)); }

const std::string tuned_llama = "model_name_or_path: meta-llama/Llama-3.1-8B\n";

}  // namespace

TEST_CASE("a NeMo config gives its model, layout and checkpoints, and FP8's format alone enables nothing",
          "[input]") {
  const Outcome nemo = outcome_of({sample_text("nemo.yaml")});
  check_holds(nemo.scenario,
              R"({"cluster": {"nodes": 4}, "job": {"precision": "bf16", "sequence_length": 8192,
    "global_batch": 128, "recompute": "none", "target": {"steps": 2000},
    "parallelism": {"tensor": 2, "pipeline": 2, "virtual_stages": 4, "zero": 1, "bucket_size": "125 MiB"},
    "stack": {"preset": "megatron-core", "fp32_gradients": false, "overlap_weights": true, "dropout": false},
    "checkpoint": {"every": "250 steps", "keep": 3}}})");
  CHECK_THAT(nemo.notes, Contains("8,030,261,248 parameters") && Contains("1,048,576 tokens"));
}

TEST_CASE("a launch's overrides win over the config, and reach the keys that refer to them", "[input]") {
  const Outcome nemo = outcome_of({sample_text("nemo.yaml"),
                                   "#!/bin/bash\npython pretrain.py trainer.num_nodes=8 model.fp8=True "
                                   "model.data.seq_length=4096 model.sequence_parallel=False "
                                   "model.virtual_pipeline_model_parallel_size=null "
                                   "model.share_embeddings_and_output_weights=False"});
  check_holds(nemo.scenario, R"({"cluster": {"nodes": 8}, "job": {"precision": "fp8", "sequence_length": 4096,
    "model": {"tied_embeddings": false}, "parallelism": {"virtual_stages": null, "sequence_parallel": false}}})");
}

TEST_CASE("NeMo 2's strategy and data win over its model's config, whose class names the model", "[input]") {
  check_holds(outcome_of({sample_text("nemo2.yaml")}).scenario, R"({"cluster": {"nodes": 2}, "job": {
    "model": "llama3-8b", "sequence_length": 4096, "global_batch": 256, "micro_batch": 2,
    "parallelism": {"tensor": 2, "context": 2, "zero": 1, "sequence_parallel": true},
    "stack": {"fp32_gradients": false, "overlap_gradients": true, "overlap_weights": false, "dropout": false}}})");
}

TEST_CASE("Megatron-Bridge's saved config is read whole, and its changes to a recipe as such", "[input]") {
  const std::string text = sample_text("bridge.yaml");
  const Outcome whole = outcome_of({text});
  check_holds(whole.scenario,
              R"({"cluster": {"nodes": 4}, "job": {"precision": "fp8-block", "recompute": "none",
    "parallelism": {"pipeline": 4, "expert": 8, "zero": 1, "bucket_size": "160 MB"}, "offload": null,
    "optimizer": {"moment_bytes": 2}, "stack": {"dispatcher": "deepep", "fused_loss": true},
    "checkpoint": {"mode": "async", "keep": 4, "bytes_per_parameter": 2}}})");
  CHECK_THAT(whole.notes, Contains("30,532,122,624 parameters"));

  const std::string few = boost::replace_first_copy(text, "num_layers: 48", "num_layers: 6");
  check_holds(
      outcome_of(
          {boost::replace_first_copy(
              few, "layout: null",
              "layout: [[embedding, decoder], [decoder, decoder], [decoder, decoder, decoder], [loss]]")})
          .scenario,
      R"({"job": {"parallelism": {"chunk_layers": [1, 2, 3, 0]}}})");

  const Outcome changes =
      outcome_of({"train: {global_batch_size: 64}\ndataset: {sequence_length: 4096}\n"
                  "mixed_precision: bf16_with_mxfp8_mixed\npeft: {dim: 8}\n"});
  check_holds(changes.scenario, R"({"job": {"sequence_length": 4096, "precision": "mxfp8",
    "adapter": {"kind": "lora", "rank": 8, "targets": "all"},
    "stack": {"dropout": false, "fused_loss": true, "fp8_weights": true, "overlap_gradients": true}}})");
  CHECK_THAT(changes.notes, Contains("only overrides of a recipe"));
}

TEST_CASE("Megatron's YAML takes variables and their defaults, and counts its tokens without a cluster",
          "[input]") {
  const Outcome megatron = outcome_of({sample_text("megatron.yaml")});
  check_holds(megatron.scenario,
              R"({"job": {"model": {"layers": 12}, "parallelism": {"tensor": 2, "zero": 0}}})");
  CHECK_THAT(megatron.notes, Contains("131,072 tokens per step"));
  check_holds(imported_json(sample_text("megatron.yaml"), {.environment = {{"TP", "4"}}}),
              R"({"job": {"parallelism": {"tensor": 4}}})");
}

TEST_CASE("fine-tuning configs give their adapters and kernels, and run", "[input]") {
  const auto [name, expected] = GENERATE(table<std::string, std::string>({
      {"axolotl.yaml",
       R"({"job": {"model": "llama3-8b", "precision": "bf16", "global_batch": 64, "micro_batch": 2,
        "adapter": {"kind": "qlora", "rank": 32, "targets": "all"}, "optimizer": {"moment_bytes": 1},
        "recompute": "full", "parallelism": {"zero": 0}, "stack": {"preset": "pytorch-eager", "loss_chunks": 8}}})"},
      {"llama-factory.yaml", R"({"job": {"model": "qwen2.5-7b", "sequence_length": 4096, "global_batch": 128,
        "adapter": {"kind": "lora", "rank": 16, "targets": "attention"}, "recompute": "full",
        "parallelism": {"zero": 3}, "checkpoint": {"every": "200 steps", "bytes_per_parameter": 2}}})"},
      {"trl.yaml", R"({"job": {"model": "qwen3-4b", "global_batch": 64, "adapter": null, "checkpoint": null,
        "recompute": "full", "parallelism": {"zero": 0}, "stack": {"loss_chunks": 8}}})"},
  }));
  INFO(name);
  const Finished imported = import_cli(name, {"--gpu", "h200"});
  check_holds(imported.json(), expected);
  CHECK(imported.json()["assumed"].contains("job.stack"));
  CHECK(run_json(imported.out)["step"]["time_s"] > 0);
}

TEST_CASE("an adapter is found under each trainer's words", "[input]") {
  const auto [text, kind, targets] = GENERATE(table<std::string, std::string, std::string>({
      {tuned_llama + "use_peft: true", "lora", "qkv"},
      {tuned_llama + "use_peft: true\nload_in_4bit: true\nlora_target_modules: all-linear", "qlora", "all"},
      {tuned_llama + "stage: sft\nquantization_bit: 4", "qlora", "all"},
      {"base_model: unsloth/Llama-3.1-8B-bnb-4bit\nadapter: lora\nlora_target_modules: [w1, w2]", "qlora",
       "all"},
      {"model: {pretrained_model_name_or_path: x}\npeft: {target_modules: ['*.q_proj']}", "lora", "qkv"},
      {"model: {pretrained_model_name_or_path: x}\npeft: {target_modules: '*_proj'}", "lora", "all"},
      {"trainer: {num_nodes: 1}\nmodel:\n peft: {peft_scheme: lora, lora_tuning: {target_modules: "
       "[attention]}}",
       "lora", "attention"},
      {"python train.py --model_name_or_path x --use_peft False --lora_enable True --bits 4", "qlora", "qkv"},
      {R"({"peft_type": "LORA", "r": 4, "modules_to_save": null, "target_modules": ["k_proj", "o_proj"]})",
       "lora", "attention"},
  }));
  INFO(text);
  const nlohmann::json adapter = imported_json(text)["job"]["adapter"];
  CHECK(adapter["kind"] == kind);
  CHECK(adapter["targets"] == targets);
}

TEST_CASE("sharding comes from the launcher's file, its flags, or a file's name", "[input]") {
  check_holds(
      outcome_of({sample_text("accelerate.yaml"), sample_text("trl.yaml")}).scenario,
      R"({"cluster": {"nodes": 2}, "job": {"global_batch": 128, "parallelism": {"zero": 3, "shard_group": 8}}})");
  check_holds(outcome_of({"distributed_type: MULTI_GPU\nnum_processes: 4", sample_text("llama-factory.yaml")})
                  .scenario,
              R"({"job": {"global_batch": 64, "parallelism": {"zero": 3}}})");
  check_holds(
      outcome_of({R"({"zero_optimization": {"stage": 2}})", sample_text("llama-factory.yaml")}).scenario,
      R"({"job": {"parallelism": {"zero": 2}}})");
  const auto [launch, gpus, zero] = GENERATE(table<std::string, int, int>({
      {"accelerate launch --num_processes 4 --use_deepspeed --zero_stage 3 train.py", 4, 3},
      {"accelerate launch --num_processes 2 --config_file configs/fsdp.yaml train.py", 2, 3},
      {"trl sft --num_processes 4 --accelerate_config zero1", 4, 1},
      {"deepspeed --include localhost:0,1,2 train.py --deepspeed z3/zero2.json", 3, 2},
      {"CUDA_VISIBLE_DEVICES=0,1 python train.py", 2, 0},
  }));
  INFO(launch);
  const nlohmann::json scenario = imported_json(launch + " --model_name_or_path Qwen/Qwen3-4B");
  CHECK(scenario["cluster"]["node"]["gpus"] == gpus);
  CHECK(scenario["job"]["parallelism"]["zero"] == zero);
}

TEST_CASE("a script of one's own takes Trainer's defaults, and not TRL's", "[input]") {
  const Outcome own =
      outcome_of({"torchrun train.py --model_name_or_path Qwen/Qwen3-4B --num_train_epochs 1"});
  check_holds(own.scenario, R"({"job": {"recompute": null, "checkpoint": {"every": "500 steps"}}})");
  CHECK_THAT(own.notes, Contains("job.sequence_length; give") && Contains("for 1 epoch but"));
  CHECK_THAT(outcome_of({tuned_llama}).notes, Contains("for 3 epochs but"));
}

TEST_CASE("documents shorten attention only where the trainer masks them", "[input]") {
  const auto notes = [](const std::string& keys) { return outcome_of({tuned_llama + keys}).notes; };
  CHECK_THAT(notes("stage: sft\nneat_packing: true"), Contains("attention stops"));
  CHECK_THAT(notes("stage: sft\npacking: true"), !Contains("documents.mean_length"));
  CHECK_THAT(notes("packing: true\npacking_strategy: wrapped"), !Contains("documents.mean_length"));
  check_holds(imported_json(tuned_llama, {.sets = {"job.documents.mean_length=300"}}),
              R"({"job": {"documents": {"packed": false}}})");
}

TEST_CASE("another task, or another trainer's file, is refused and not read as the nearest", "[input]") {
  const std::string text =
      GENERATE(as<std::string>{}, tuned_llama + "stage: dpo", tuned_llama + "num_generations: 8",
               tuned_llama + "max_prompt_length: 512", "base_model: x\nrl: grpo",
               "base_model: x\nlora_modules_to_save: [lm_head]",
               "accelerate launch scripts/dpo.py --model_name_or_path x",
               "model:\n  _component_: models.llama\nbatch_size: 2",
               "model:\n  model_config: {hidden_size: 2048}\nparallelism: {tp: 2}",
               "out_dir: x\ntrain:\n  global_batch_size: 8",
               "model:\n  _target_: providers.Qwen25VLModelProvider\n  hidden_size: 3584\n  seq_length: 4096",
               "#!/bin/bash\npython -m rl.main trainer.nnodes=2", R"({"peft_type": "IA3"})");
  INFO(text);
  CHECK_THAT(import_refusal(text), Contains("input") && !Contains("not recognised"));
}

TEST_CASE("a name on the Hub finds its preset, with the count of transformers", "[input]") {
  const auto [name, count] = GENERATE(table<std::string, std::string>({
      {"meta-llama/Llama-3.1-8B", "8,030,261,248"},
      {"/models/Llama-3.2-3B-Instruct/", "3,212,749,824"},
      {"Qwen/Qwen2.5-7B", "7,615,616,512"},
      {"Qwen/Qwen2.5-14B-Instruct", "14,770,033,664"},
      {"Qwen/Qwen2.5-32B", "32,763,876,352"},
      {"Qwen/Qwen3-4B-Instruct-2507", "4,022,468,096"},
      {"Qwen/Qwen3-14B-Base", "14,768,307,200"},
      {"deepseek-ai/DeepSeek-R1-Distill-Qwen-7B", "is not in the catalog"},
  }));
  CHECK_THAT(outcome_of({"base_model: " + name}).notes, Contains(count));
}

}  // namespace clustersim::testing
