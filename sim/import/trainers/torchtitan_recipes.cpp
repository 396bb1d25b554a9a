#include <algorithm>
#include <array>

#include "sim/import/trainers/trainers.hpp"
#include "sim/scenario/text/text_scan.hpp"

namespace clustersim {
namespace {

struct TitanRecipe {
  std::string_view function;
  std::string_view model;
  int local_batch;
  int sequence;
  int steps;
  std::string_view recompute;
  std::string_view more;  // KEY=VALUE, with spaces between.
};

// From the config_registry.py of each model in github.com/pytorch/torchtitan, 2026.
constexpr auto titan_recipes = std::to_array<TitanRecipe>({
    {"llama3_8b", "llama3-8b", 1, 8192, 1000, "selective", ""},
    {"llama3_70b", "llama3-70b", 8, 8192, 1000, "full", "parallelism.tensor_parallel_degree=8"},
    {"llama3_405b", "llama3-405b", 2, 8192, 3000, "full",
     "parallelism.tensor_parallel_degree=8 parallelism.enable_async_tensor_parallel=true compile.enable=true "
     "model.converters=float8"},
    {"llama4_17bx16e", "llama4-scout", 8, 8192, 3000, "full",
     "parallelism.tensor_parallel_degree=8 parallelism.expert_tensor_parallel_degree=8"},
    {"llama4_17bx128e", "llama4-maverick", 1, 8192, 3000, "full",
     "parallelism.tensor_parallel_degree=8 parallelism.expert_tensor_parallel_degree=8 "
     "parallelism.pipeline_parallel_degree=4"},
    {"qwen3_0_6b", "qwen3-0.6b", 4, 4096, 10, "selective", ""},
    {"qwen3_1_7b", "qwen3-1.7b", 4, 4096, 100, "selective", ""},
    {"qwen3_14b", "qwen3-14b", 4, 4096, 3000, "full", ""},
    {"qwen3_32b", "qwen3-32b", 2, 4096, 3000, "full", ""},
    {"qwen3_30b_a3b", "qwen3-30b-a3b", 2, 4096, 3000, "full", ""},
    {"deepseek_v3_16b", "deepseek-v2-lite", 4, 4096, 1000, "selective",
     "parallelism.expert_parallel_degree=8 compile.enable=true compile.components=loss"},
    {"deepseek_v3_671b", "deepseek-v3", 4, 4096, 10000, "selective",
     "parallelism.expert_parallel_degree=2 compile.enable=true compile.components=loss "
     "model.converters=float8"},
    {"gpt_oss_20b", "gpt-oss-20b", 1, 8192, 10000, "full", ""},
    {"gpt_oss_120b", "gpt-oss-120b", 1, 8192, 10000, "full", ""},
});

}  // namespace

bool add_torchtitan_recipe(std::string_view function, Settings& config) {
  const auto recipe = std::ranges::find(titan_recipes, function, &TitanRecipe::function);
  if (recipe == titan_recipes.end()) return false;
  const auto give = [&](std::string_view key, std::string_view value) {
    if (!config.entries().contains(key)) config.add(std::string(key), {{std::string(value)}});
  };
  give("model.name", recipe->model);
  give("model.flavor", "");
  give("training.local_batch_size", std::to_string(recipe->local_batch));
  give("training.seq_len", std::to_string(recipe->sequence));
  give("training.steps", std::to_string(recipe->steps));
  give("activation_checkpoint.mode", recipe->recompute);
  give("activation_checkpoint.selective_ac_option", "op");
  give("loss.num_chunks", std::to_string(usual_loss_chunks));
  for (const std::string_view setting : words_of(recipe->more))
    give(setting.substr(0, setting.find('=')), setting.substr(setting.find('=') + 1));
  return true;
}

}  // namespace clustersim
