// Llama and the dense decoders that descend from it.
#include <array>

#include <nlohmann/json.hpp>

#include "sim/import/models/families.hpp"

namespace clustersim::huggingface {

void gated_decoder(Reading& reading) {
  reading.model["gated_mlp"] = true;
  reading.model["ffn"] = reading.size({"intermediate_size"});
  reading.copy("kv_heads", {"num_key_value_heads"});
  reading.copy("head_dim", {"head_dim"});
}

void read_attention_bias(Reading& reading) {
  if (reading.flag("attention_bias")) reading.model["biases"] = "attention";
}

void read_window(Reading& reading, const std::string& usual) {
  const int window = reading.maybe({"sliding_window"}).value_or(0);
  if (window == 0) return;
  reading.model["sliding_window"] = window;
  reading.mixers = reading.layer_letters("layer_types", {{"full_attention", 'A'}, {"sliding_attention", 'W'}})
                       .value_or(usual);
}

std::string rotated_layers(const Reading& reading) {
  // Despite its name, the list has a 1 for a layer that does rotate.
  const std::vector<int> listed = reading.numbers("no_rope_layers").value_or(std::vector<int>());
  if (std::ssize(listed) >= reading.layers()) {
    return reading.by_layer('R', '-', [&](int layer) { return listed[layer] != 0; });
  }
  if (!listed.empty()) reading.mistyped("no_rope_layers", "a 0 or a 1 for each layer");
  const int every = reading.size({"no_rope_layer_interval"});
  return reading.by_layer('-', 'R', [&](int layer) { return (layer + 1) % every == 0; });
}

void llama(Reading& reading) {
  gated_decoder(reading);
  read_attention_bias(reading);
  if (reading.flag("mlp_bias")) reading.model["biases"] = reading.flag("attention_bias") ? "all" : "mlp";
}

void mistral(Reading& reading) {
  gated_decoder(reading);
  read_window(reading, reading.full_attention_every(0, 'W'));
}

namespace {

void mistral3(Reading& reading) {
  require(reading.nested, "mistral3 with no text_config");
  mistral(reading);
}

void read_qwen_window(Reading& reading) {
  if (!reading.flag("use_sliding_window")) return;
  const int unwindowed = reading.maybe({"max_window_layers"}).value_or(28);
  read_window(reading, reading.by_layer('A', 'W', [&](int layer) { return layer < unwindowed; }));
}

void qwen2(Reading& reading) {
  gated_decoder(reading);
  reading.model["biases"] = "qkv";
  read_qwen_window(reading);
}

void qwen2_5_vl(Reading& reading) {
  qwen2(reading);
  reading.model.erase("head_dim");  // This family ignores the key.
}

void qwen3(Reading& reading) {
  gated_decoder(reading);
  read_attention_bias(reading);
  reading.model["qk_norm"] = true;
  read_qwen_window(reading);
}

void gemma2(Reading& reading) {
  llama(reading);
  reading.model["norms_per_layer"] = 4;
  const int every = reading.size({"_sliding_window_pattern", "sliding_window_pattern"});
  read_window(reading, reading.full_attention_every(every, 'W'));
}

void gemma3(Reading& reading) {
  gemma2(reading);
  reading.model["qk_norm"] = true;
}

void olmo3(Reading& reading) {
  gated_decoder(reading);
  read_attention_bias(reading);
  reading.model["wide_qk_norm"] = true;
  read_window(reading, reading.full_attention_every(4, 'W'));
}

void smollm3(Reading& reading) {
  llama(reading);
  if (!reading.flag("use_sliding_window")) return;
  const std::string rotated = rotated_layers(reading);
  read_window(reading, reading.by_layer('A', 'W', [&](int layer) { return rotated[layer] == 'R'; }));
}

void apertus(Reading& reading) {
  gated_decoder(reading);
  read_attention_bias(reading);
  reading.model.update({{"gated_mlp", false}, {"norm", "rms"}, {"rotary", true}, {"qk_norm", true}});
  if (reading.is("hidden_act", "xielu")) reading.model["activation_scalars"] = 2;
}

constexpr std::string_view mistral_defaults =
    R"({"vocab_size": 32000, "hidden_size": 4096, "intermediate_size": 14336, "num_hidden_layers": 32,
        "num_attention_heads": 32, "num_key_value_heads": 8, "sliding_window": 4096})";
constexpr std::string_view qwen2_5_vl_defaults =
    R"({"vocab_size": 152064, "hidden_size": 8192, "intermediate_size": 29568, "num_hidden_layers": 80,
        "num_attention_heads": 64, "num_key_value_heads": 8, "sliding_window": 4096, "max_window_layers": 80})";
constexpr std::string_view qwen3_vl_defaults =
    R"({"vocab_size": 151936, "hidden_size": 4096, "intermediate_size": 22016, "num_hidden_layers": 32,
        "num_attention_heads": 32, "num_key_value_heads": 32, "head_dim": 128})";
constexpr std::string_view gemma3_defaults =
    R"({"tie_word_embeddings": true, "vocab_size": 262208, "hidden_size": 2304, "intermediate_size": 9216,
        "num_hidden_layers": 26, "num_attention_heads": 8, "num_key_value_heads": 4, "head_dim": 256,
        "sliding_window": 4096, "sliding_window_pattern": 6})";

// clang-format off
constexpr auto dense_table = std::to_array<Family>({
    {"llama", llama, "{}"},
    {"mistral", mistral, mistral_defaults},
    {"mistral3", mistral3, mistral_defaults},
    {"ministral3", mistral,
     R"({"vocab_size": 131072, "hidden_size": 4096, "intermediate_size": 14336, "num_hidden_layers": 34,
         "num_attention_heads": 32, "num_key_value_heads": 8, "head_dim": 128})"},
    {"phi3", mistral, "{}"},
    {"qwen2", qwen2, R"({"num_key_value_heads": 32, "sliding_window": 4096})"},
    {"qwen2_5_vl", qwen2_5_vl, qwen2_5_vl_defaults},
    {"qwen2_5_vl_text", qwen2_5_vl, qwen2_5_vl_defaults},
    {"qwen3", qwen3, R"({"num_key_value_heads": 32, "head_dim": 128, "sliding_window": 4096})"},
    {"qwen3_vl", qwen3, qwen3_vl_defaults},
    {"qwen3_vl_text", qwen3, qwen3_vl_defaults},
    {"gemma", llama, R"({"tie_word_embeddings": true, "num_key_value_heads": 16, "head_dim": 256})"},
    {"gemma2", gemma2, R"({"tie_word_embeddings": true, "num_key_value_heads": 4, "head_dim": 256,
                           "vocab_size": 256000, "sliding_window": 4096, "sliding_window_pattern": 2})"},
    {"gemma3", gemma3, gemma3_defaults},
    {"gemma3_text", gemma3, gemma3_defaults},
    {"olmo3", olmo3,
     R"({"vocab_size": 50304, "hidden_size": 4096, "intermediate_size": 11008, "num_hidden_layers": 32,
         "num_attention_heads": 32, "sliding_window": 4096})"},
    {"smollm3", smollm3,
     R"({"vocab_size": 128256, "hidden_size": 2048, "intermediate_size": 11008, "num_hidden_layers": 36,
         "num_attention_heads": 16, "num_key_value_heads": 4, "no_rope_layer_interval": 4,
         "tie_word_embeddings": true})"},
    {"apertus", apertus,
     R"({"vocab_size": 131072, "hidden_size": 4096, "intermediate_size": 14336, "num_hidden_layers": 32,
         "num_attention_heads": 32, "hidden_act": "xielu"})"}});
// clang-format on

}  // namespace

std::span<const Family> dense_families() { return dense_table; }

}  // namespace clustersim::huggingface
