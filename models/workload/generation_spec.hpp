#pragma once

#include <array>
#include <optional>
#include <string_view>

namespace clustersim {

class Fields;
enum class Precision;

enum class GenerationEngine { vllm, sglang, tensorrt_llm };
constexpr std::array<std::string_view, 3> names_of(GenerationEngine) {
  return {"vllm", "sglang", "tensorrt-llm"};
}

struct GenerationSpec {
  GenerationEngine engine = GenerationEngine::vllm;
  int prompts = 1;
  int samples_per_prompt = 1;
  double prompt_tokens = 1;
  double response_tokens = 1;
  std::optional<int> max_response_tokens;  // Always set once the scenario is read.
  std::optional<double> response_spread;
  int tensor = 1;
  int expert = 1;
  std::optional<Precision> precision;
  std::optional<double> memory_fraction;
  std::optional<int> max_batch;
  std::optional<int> kv_bytes;
  std::optional<bool> data_parallel_attention;

  [[nodiscard]] double samples() const { return 1.0 * prompts * samples_per_prompt; }
  /// Those that hold one copy of the weights.
  [[nodiscard]] int gpus_per_replica() const { return tensor > expert ? tensor : expert; }
};

enum class RlPlacement { co_located, separate };
constexpr std::array<std::string_view, 2> names_of(RlPlacement) { return {"co-located", "separate"}; }

struct RlSpec {
  RlPlacement placement = RlPlacement::co_located;
  std::optional<int> generation_gpus;
  std::optional<int> steps_ahead;
  bool reference_model = true;

  [[nodiscard]] bool separate() const { return placement == RlPlacement::separate; }
  [[nodiscard]] int rounds_ahead() const { return steps_ahead.value_or(separate() ? 1 : 0); }
};

/// Responses in flight at once.
inline constexpr int most_responses = 1 << 22;

void describe(GenerationSpec& generation, Fields& field);
void describe(RlSpec& rl, Fields& field);

}  // namespace clustersim
