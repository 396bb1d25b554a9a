// Decoders with attention in every layer and experts in some or all.
#include <algorithm>
#include <array>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "sim/import/models/families.hpp"

namespace clustersim::huggingface {

void read_experts(Reading& reading, const char* width) {
  reading.model["experts"] = reading.size({"num_experts", "n_routed_experts", "num_local_experts"});
  reading.model["top_k"] = reading.size({"num_experts_per_tok", "experts_per_token"});
  if (width) reading.model["expert_ffn"] = reading.size({width});
  reading.mlps.assign(reading.layers(), 'E');
}

void read_expert_groups(Reading& reading) {
  const int groups = reading.maybe({"n_group"}).value_or(0);
  const int chosen = reading.maybe({"topk_group"}).value_or(0);
  if (chosen == 0 || chosen >= groups || reading.is("topk_method", "greedy")) return;
  const int experts = reading.model["experts"];
  if (experts % groups != 0 || reading.model["top_k"] > experts / groups * chosen) {
    reading.left_out.emplace_back(
        "n_group and topk_group, which do not fit the experts: routing is unlimited");
    return;
  }
  reading.model.update({{"expert_groups", groups}, {"top_groups", chosen}});
}

void read_qwen_experts(Reading& reading) {
  if (reading.maybe({"num_experts", "num_local_experts"}) == 0) return;
  read_experts(reading, "moe_intermediate_size");
  const int step = reading.find("decoder_sparse_step") ? reading.size({"decoder_sparse_step"}) : 1;
  reading.mlps = reading.by_layer('E', 'D', [&](int layer) { return (layer + 1) % step == 0; });
  for (const int layer : reading.numbers("mlp_only_layers").value_or(std::vector<int>())) {
    if (layer < reading.layers()) reading.mlps[layer] = 'D';
  }
}

void read_gated_shared_expert(Reading& reading) {
  if (const int width = reading.maybe({"shared_expert_intermediate_size"}).value_or(0); width > 0) {
    reading.model.update({{"shared_expert_ffn", width}, {"shared_expert_gate", true}});
  } else {
    reading.miscounted.emplace_back("the gate of a shared expert that has no width",
                                    reading.model["hidden"].get<double>() * count_of(reading.mlps, 'E'));
  }
}

namespace {

void mixtral(Reading& reading) {
  mistral(reading);
  read_experts(reading);
}

void gpt_oss(Reading& reading) {
  gated_decoder(reading);
  read_experts(reading);
  read_window(reading, reading.full_attention_every(2, 'W'));
  reading.model["biases"] = reading.flag("attention_bias") ? "all" : "mlp";
  reading.model["attention_sinks"] = true;
}

void minimax_m2(Reading& reading) {
  gated_decoder(reading);
  read_experts(reading);
  reading.model["wide_qk_norm"] = true;
}

void llama4(Reading& reading) {
  gated_decoder(reading);
  read_attention_bias(reading);
  Json& model = reading.model;
  model["ffn"] = reading.size({"intermediate_size_mlp"});
  read_experts(reading, "intermediate_size");
  model["shared_expert_ffn"] = reading.size({"intermediate_size"});
  const auto listed = reading.numbers("moe_layers");
  const int step = reading.size({"interleave_moe_layer_step"});
  reading.mlps = reading.by_layer('E', 'D', [&](int layer) {
    return listed ? std::ranges::count(*listed, layer) > 0 : (layer + 1) % step == 0;
  });
  if (reading.maybe({"attention_chunk_size"}).value_or(0) == 0) return;
  reading.copy("attention_chunk", {"attention_chunk_size"});
  const std::string rotated = rotated_layers(reading);
  reading.mixers =
      reading.layer_letters("layer_types", {{"full_attention", 'A'}, {"chunked_attention", 'W'}})
          .value_or(reading.by_layer('W', 'A', [&](int layer) { return rotated[layer] == 'R'; }));
}

void qwen2_moe(Reading& reading) {
  gated_decoder(reading);
  Json& model = reading.model;
  if (reading.flag("qkv_bias")) model["biases"] = "qkv";
  if (reading.flag("use_sliding_window")) {
    const int windowed = reading.maybe({"max_window_layers"}).value_or(28);
    read_window(reading,
                reading.by_layer('W', 'A', [&](int layer) { return layer % 2 == 0 && layer < windowed; }));
  }
  read_qwen_experts(reading);
  read_gated_shared_expert(reading);
  const int shared = model.value("shared_expert_ffn", 0);
  if (const int expert = model.value("expert_ffn", 1); shared > 0 && shared % expert == 0) {
    model.erase("shared_expert_ffn");
    model["shared_experts"] = shared / expert;
  }
}

void qwen3_moe(Reading& reading) {
  gated_decoder(reading);
  read_attention_bias(reading);
  reading.model["qk_norm"] = true;
  if (reading.flag("use_sliding_window")) read_window(reading, reading.full_attention_every(0, 'W'));
  read_qwen_experts(reading);
}

void read_deepseek_experts(Reading& reading) {
  if (!reading.maybe({"num_experts", "n_routed_experts", "num_local_experts"})) return;
  read_experts(reading, "moe_intermediate_size");
  read_expert_groups(reading);
  reading.copy("shared_experts", {"n_shared_experts"});
  const int dense = reading.maybe({"first_k_dense_replace"}).value_or(0);
  const int step = reading.find("moe_layer_freq") ? reading.size({"moe_layer_freq"}) : 1;
  reading.mlps = reading.layer_letters("mlp_layer_types", {{"dense", 'D'}, {"sparse", 'E'}})
                     .value_or(reading.by_layer(
                         'E', 'D', [&](int layer) { return layer >= dense && layer % step == 0; }));
  for (const auto& [stray, key] :
       {std::pair{"num_routed_experts", "n_routed_experts"}, {"num_shared_experts", "n_shared_experts"}}) {
    if (!reading.find(stray) || reading.config.contains(key)) continue;
    reading.left_out.push_back(fmt::format("{}, which is not a key of this family; {} is {} by default",
                                           stray, key, reading.maybe({key}).value_or(0)));
  }
}

void deepseek(Reading& reading) {
  gated_decoder(reading);
  read_attention_bias(reading);
  read_deepseek_experts(reading);
}

void glm4_moe(Reading& reading) {
  gated_decoder(reading);
  Json& model = reading.model;
  if (!model.contains("head_dim")) model["head_dim"] = model["hidden"].get<int>() / model["heads"].get<int>();
  if (reading.flag("attention_bias")) model["biases"] = "qkv";
  if (reading.flag("use_qk_norm")) model["qk_norm"] = true;
  read_deepseek_experts(reading);
}

void deepseek_latent(Reading& reading) {
  gated_decoder(reading);
  read_deepseek_experts(reading);
  const int query_rank = reading.maybe({"q_lora_rank"}).value_or(0);
  const int kv_rank = reading.size({"kv_lora_rank"});
  const int rope_dim = reading.size({"qk_rope_head_dim"});
  Json& model = reading.model;
  model.erase("kv_heads");
  model["head_dim"] = reading.size({"v_head_dim"});
  model["latent_attention"] = {{"query_rank", query_rank}, {"kv_rank", kv_rank}, {"rope_head_dim", rope_dim}};
  if (const int key_dim = reading.size({"qk_nope_head_dim"}); key_dim != model["head_dim"]) {
    model["latent_attention"]["key_head_dim"] = key_dim;
  }
  if (reading.flag("attention_bias")) {
    const double biases = model["hidden"].get<double>() + query_rank + kv_rank + rope_dim;
    reading.miscounted.emplace_back("attention_bias in latent attention", biases * reading.layers());
  }
}

void deepseek_v2(Reading& reading) {
  require(!reading.flag("mlp_bias"), "mlp_bias in this family");
  deepseek_latent(reading);
}

void deepseek_sparse(Reading& reading) {
  deepseek_latent(reading);
  require(reading.find("q_lora_rank") != nullptr, "an indexer with no q_lora_rank");
  reading.model["sparse_attention"] = {{"top_k", reading.size({"index_topk"})},
                                       {"index_heads", reading.size({"index_n_heads"})},
                                       {"index_head_dim", reading.size({"index_head_dim"})}};
}

/// Whether some layer has no indexer, and attends to what an earlier one chose.
bool shares_indexers(const Reading& reading) {
  const char* key = reading.spelling({"indexer_types", "index_topk_pattern"});
  if (const Json* given = reading.find(key)) {
    const auto kinds = given->is_string() ? given->get<std::string>()
                                          : reading.layer_letters(key, {{"full", 'F'}, {"shared", 'S'}});
    return count_of(kinds.value_or(""), 'S') > 0;
  }
  return reading.maybe({"index_topk_freq"}) > 1 &&
         reading.maybe({"index_skip_topk_offset"}).value_or(2) < reading.layers();
}

void glm_moe_dsa(Reading& reading) {
  require(!shares_indexers(reading), "an indexer that several layers share");
  deepseek_sparse(reading);
}

void glm4_moe_lite(Reading& reading) {
  reading.config["first_k_dense_replace"] = 1;  // This family ignores the key.
  deepseek_latent(reading);
}

constexpr std::string_view llama4_defaults =
    R"({"vocab_size": 202048, "hidden_size": 5120, "intermediate_size": 8192, "intermediate_size_mlp": 16384,
        "num_hidden_layers": 48, "num_attention_heads": 40, "num_key_value_heads": 8, "head_dim": 128,
        "num_experts_per_tok": 1, "num_local_experts": 16, "interleave_moe_layer_step": 1,
        "no_rope_layer_interval": 4, "attention_chunk_size": 8192})";
constexpr std::string_view qwen3_vl_moe_defaults =
    R"({"vocab_size": 151936, "hidden_size": 2048, "intermediate_size": 5632, "num_hidden_layers": 24,
        "num_attention_heads": 16, "num_key_value_heads": 16, "moe_intermediate_size": 1408,
        "num_experts_per_tok": 4, "num_experts": 60, "tie_word_embeddings": true})";
constexpr std::string_view deepseek_v3_defaults =
    R"({"vocab_size": 129280, "hidden_size": 7168, "intermediate_size": 18432, "num_hidden_layers": 61,
        "num_attention_heads": 128, "q_lora_rank": 1536, "kv_lora_rank": 512, "qk_rope_head_dim": 64,
        "qk_nope_head_dim": 128, "v_head_dim": 128, "n_routed_experts": 256, "n_shared_experts": 1,
        "num_experts_per_tok": 8, "moe_intermediate_size": 2048, "first_k_dense_replace": 3, "n_group": 8,
        "topk_group": 4, "index_topk": 2048, "index_n_heads": 64, "index_head_dim": 128})";

// clang-format off
constexpr auto expert_table = std::to_array<Family>({
    {"mixtral", mixtral, R"({"num_key_value_heads": 8, "num_local_experts": 8, "num_experts_per_tok": 2})"},
    {"llama4", llama4, llama4_defaults},
    {"llama4_text", llama4, llama4_defaults},
    {"qwen2_moe", qwen2_moe,
     R"({"num_key_value_heads": 16, "qkv_bias": true, "sliding_window": 4096, "num_experts": 60,
         "num_experts_per_tok": 4, "moe_intermediate_size": 1408, "shared_expert_intermediate_size": 5632})"},
    {"qwen3_moe", qwen3_moe,
     R"({"num_key_value_heads": 4, "sliding_window": 4096, "num_experts": 128, "num_experts_per_tok": 8,
         "moe_intermediate_size": 768})"},
    {"qwen3_vl_moe", qwen3_moe, qwen3_vl_moe_defaults},
    {"qwen3_vl_moe_text", qwen3_moe, qwen3_vl_moe_defaults},
    {"deepseek", deepseek, R"({"moe_intermediate_size": 1407})"},
    {"deepseek_v2", deepseek_v2,
     R"({"q_lora_rank": 1536, "kv_lora_rank": 512, "qk_rope_head_dim": 64, "qk_nope_head_dim": 128,
         "v_head_dim": 128, "n_routed_experts": 64, "n_shared_experts": 2, "moe_intermediate_size": 1407})"},
    {"deepseek_v3", deepseek_latent, deepseek_v3_defaults},
    {"deepseek_v32", deepseek_sparse, deepseek_v3_defaults},
    {"kimi_k2", deepseek_latent, deepseek_v3_defaults},
    {"glm4_moe", glm4_moe,
     R"({"vocab_size": 151552, "hidden_size": 4096, "intermediate_size": 10944, "num_hidden_layers": 46,
         "num_attention_heads": 96, "num_key_value_heads": 8, "n_routed_experts": 128, "n_shared_experts": 1,
         "num_experts_per_tok": 8, "moe_intermediate_size": 1408, "first_k_dense_replace": 1, "n_group": 1,
         "topk_group": 1})"},
    {"glm4_moe_lite", glm4_moe_lite,
     R"({"vocab_size": 154880, "hidden_size": 2048, "intermediate_size": 10240, "num_hidden_layers": 47,
         "num_attention_heads": 20, "q_lora_rank": 768, "kv_lora_rank": 512, "qk_rope_head_dim": 64,
         "qk_nope_head_dim": 192, "v_head_dim": 256, "n_routed_experts": 64, "n_shared_experts": 1,
         "num_experts_per_tok": 4, "moe_intermediate_size": 1536, "n_group": 1, "topk_group": 1})"},
    {"glm_moe_dsa", glm_moe_dsa,
     R"({"vocab_size": 154880, "hidden_size": 6144, "intermediate_size": 12288, "num_hidden_layers": 78,
         "num_attention_heads": 64, "q_lora_rank": 2048, "kv_lora_rank": 512, "qk_rope_head_dim": 64,
         "qk_nope_head_dim": 192, "v_head_dim": 256, "n_routed_experts": 256, "n_shared_experts": 1,
         "num_experts_per_tok": 8, "moe_intermediate_size": 2048, "first_k_dense_replace": 3, "n_group": 1,
         "topk_group": 1, "index_topk": 2048, "index_n_heads": 32, "index_head_dim": 128})"},
    {"minimax_m2", minimax_m2,
     R"({"vocab_size": 200064, "hidden_size": 3072, "intermediate_size": 1536, "num_hidden_layers": 62,
         "num_attention_heads": 48, "num_key_value_heads": 8, "head_dim": 128, "num_local_experts": 256,
         "num_experts_per_tok": 8})"},
    {"gpt_oss", gpt_oss,
     R"({"attention_bias": true, "num_key_value_heads": 8, "head_dim": 64, "sliding_window": 128,
         "num_local_experts": 128, "num_experts_per_tok": 4})"}});
// clang-format on

}  // namespace

std::span<const Family> expert_families() { return expert_table; }

}  // namespace clustersim::huggingface
