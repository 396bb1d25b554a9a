#include <catch2/catch.hpp>
#include <fmt/format.h>

#include "models/workload/parallelism/memory.hpp"
#include "tests/step/step_support.hpp"

using namespace clustersim;
using namespace clustersim::testing;

TEST_CASE("presets have the parameter counts of their published weights", "[step]") {
  // The totals that each model's safetensors index on huggingface.co gives.
  const auto [name, parameters] = GENERATE(table<std::string, double>({
      {"gpt2-xl", 1'557'611'200},
      {"llama2-7b", 6'738'415'616},
      {"llama2-13b", 13'015'864'320},
      {"llama2-70b", 68'976'648'192},
      {"llama3.2-1b", 1'235'814'400},
      {"llama3-8b", 8'030'261'248},
      {"llama3-70b", 70'553'706'496},
      {"llama3-405b", 405'853'388'800},
      {"mistral-7b", 7'241'732'096},
      {"mixtral-8x7b", 46'702'792'704},
      {"qwen2.5-72b", 72'706'203'648},
      {"qwen3-32b", 32'762'123'264},
      {"qwen3-30b-a3b", 30'532'122'624},
      {"qwen3-235b-a22b", 235'093'634'560},
      {"deepseek-v3", 671'026'404'352},
  }));
  CAPTURE(name);
  const Scenario scenario = small_gpt({"job.model=null", "job.model=" + name, "job.sequence_length=1024"});
  CHECK(layout_of(scenario).model.parameters() == parameters);
}

TEST_CASE("GPT-3 has the parameters of Narayanan et al.'s equation 2", "[step]") {
  constexpr double layers = 96;
  constexpr double hidden = 12288;
  const Scenario scenario = small_gpt({"job.model=null", "job.model=gpt3-175b"});
  const Transformer model = layout_of(scenario).model;
  const double final_norm = 2 * hidden;
  CHECK(model.parameters() ==
        12 * layers * hidden * hidden + 13 * layers * hidden + (model.vocab + 2048) * hidden + final_norm);
}

TEST_CASE("a layer keeps the activations of Korthikanti et al.'s table 2", "[step]") {
  const int tensor = GENERATE(1, 2, 8);
  const bool sequence_parallel = GENERATE(false, true);
  const Scenario scenario =
      small_gpt({"job.stack=megatron-legacy", "job.flash_attention=false", "job.micro_batch=2",
                 fmt::format("job.parallelism.tensor={}", tensor),
                 fmt::format("job.parallelism.sequence_parallel={}", sequence_parallel)});
  const Layout layout = layout_of(scenario);
  const double sbh = 2048.0 * 2 * 4096;
  const double t = tensor;
  const double selective = sbh * (sequence_parallel ? 34 / t : 10 + 24 / t);
  const double scores = sbh * 5 * 32 * 2048 / (4096 * t);
  CHECK(kept_activations(layout, {}, Recompute::selective).si == selective);
  CHECK(kept_activations(layout, {}, Recompute::none).si == selective + scores);
  CHECK(kept_activations(layout, {}, Recompute::full).si == 2 * sbh / (sequence_parallel ? t : 1));
}

TEST_CASE("the first stage holds the micro-batches that its schedule has in flight", "[step]") {
  // Korthikanti et al., section 4.2.3: all the layers' worth, times 1 + (p - 1) / (p v) when interleaved.
  const auto [setting, layers] = GENERATE(table<std::string, double>({
      {"virtual_stages=1", 32},
      {"virtual_stages=2", 32 * (1 + 3.0 / 8)},
      {"virtual_stages=4", 32 * (1 + 3.0 / 16)},
      {"schedule=gpipe", 8 * 16},
      {"schedule=zero-bubble", 32},
  }));
  CAPTURE(setting);
  const Scenario scenario = small_gpt({"job.parallelism.pipeline=4", "job.parallelism." + setting});
  const Layout layout = layout_of(scenario);
  CHECK(memory_use(layout, scenario.cluster.node.gpu).stages[0].activations.si ==
        Approx(layers * kept_activations(layout, {}, Recompute::none).si));
}

TEST_CASE("Megatron's buckets hold a million gradients for each replica, and at least 40M", "[step]") {
  const Scenario few = small_gpt();
  const Scenario many = small_gpt({"cluster.nodes=1024", "job.global_batch=8192"});
  CHECK(layout_of(few).bucket_size().si == 4 * 40e6);
  CHECK(layout_of(many).bucket_size().si == 4 * 8192e6);
}

TEST_CASE("an interleaved job that sheds a replica needs no more activations", "[step]") {
  const Scenario scenario = small_gpt({"cluster.nodes=16", "job.global_batch=1024",
                                       R"(job.parallelism={"pipeline": 4, "virtual_stages": 4})"});
  const auto activations = [&](int gpus) {
    return memory_use(Layout(*scenario.job, gpus), scenario.cluster.node.gpu).stages[0].activations.si;
  };
  CHECK(activations(120) == activations(128));
}
