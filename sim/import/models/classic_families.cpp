// Decoders from before the gated MLP and the RMS norm became the rule.
#include <array>
#include <cmath>

#include <nlohmann/json.hpp>

#include "models/fields/codec.hpp"
#include "sim/import/models/families.hpp"

namespace clustersim::huggingface {
namespace {

void classic_decoder(Reading& reading, bool biased, const char* width = nullptr) {
  reading.model["norm"] = "layer";
  if (biased) reading.model["biases"] = "all";
  if (width) reading.copy("ffn", {width});
}

void gpt2(Reading& reading) {
  classic_decoder(reading, true, "n_inner");
  reading.model["learned_positions"] = reading.size({"max_position_embeddings", "n_positions"});
  if (reading.flag("multi_query")) reading.model["kv_heads"] = 1;
}

void opt(Reading& reading) {
  classic_decoder(reading, reading.flag("enable_bias"), "ffn_dim");
  Json& model = reading.model;
  model["learned_positions"] = reading.size({"max_position_embeddings"}) + 2;
  if (!reading.is("word_embed_proj_dim", model["hidden"]))
    reading.copy("embedding_width", {"word_embed_proj_dim"});
  const bool weighted = reading.flag("layer_norm_elementwise_affine");
  if (!weighted) model["norms_per_layer"] = 0;
  if (!weighted || !reading.flag("do_layer_norm_before") || reading.flag("_remove_final_layer_norm")) {
    model["outer_norms"] = 0;
  }
}

void gpt_neox(Reading& reading) {
  classic_decoder(reading, true, "intermediate_size");
  if (!reading.flag("attention_bias")) reading.model["biases"] = "mlp";
  reading.model["rotary"] = true;
}

void bloom(Reading& reading) {
  classic_decoder(reading, true);
  reading.model["outer_norms"] = 2;
}

void falcon(Reading& reading) {
  classic_decoder(reading, reading.flag("bias"), "ffn_hidden_size");
  const bool new_decoder = reading.flag("new_decoder_architecture");
  if (new_decoder) {
    reading.copy("kv_heads", {"num_kv_heads", "n_head_kv"});
  } else if (reading.flag("multi_query")) {
    reading.model["kv_heads"] = 1;
  }
  const int parallel_norms = reading.maybe({"num_ln_in_parallel_attn"}).value_or(new_decoder ? 2 : 1);
  reading.model["norms_per_layer"] = reading.flag("parallel_attn") ? parallel_norms : 2;
  reading.model["rotary"] = !reading.flag("alibi");
}

void mpt(Reading& reading) {
  for (const char* section : {"attn_config", "ffn_config"}) {
    if (const Json* inner = reading.find(section); inner && inner->is_object())
      reading.config.update(Json(*inner));
  }
  Json& model = reading.model;
  const Json* ratio = reading.find("expansion_ratio");
  if (!ratio || !ratio->is_number()) throw BadValue("expansion_ratio is missing, or is not a number");
  model["ffn"] = std::floor(ratio->get<double>() * model["hidden"].get<double>());
  classic_decoder(reading, !reading.flag("no_bias"), "ffn_hidden_size");
  require(reading.is("ffn_type", "mptmlp") || reading.is("ffn_type", "mptglu"), "this ffn_type");
  model["gated_mlp"] = reading.is("ffn_type", "mptglu");
  // A layer norm with no bias holds what an RMS norm does.
  const bool rms = reading.is("norm_type", "rmsnorm") || reading.is("norm_type", "low_precision_rmsnorm");
  if (rms || reading.flag("no_bias")) model["norm"] = "rms";
  if (reading.is("attn_type", "multiquery_attention")) model["kv_heads"] = 1;
  if (reading.is("attn_type", "grouped_query_attention")) model["kv_heads"] = reading.size({"kv_n_heads"});
  if (reading.flag("qk_ln")) model["norms_per_layer"] = 4;
  model["rotary"] = reading.flag("rope");
  if (reading.flag("learned_pos_emb") && !reading.flag("alibi") && !reading.flag("rope")) {
    model["learned_positions"] = reading.size({"max_seq_len"});
  }
}

constexpr std::string_view falcon_defaults =
    R"({"tie_word_embeddings": true, "multi_query": true, "parallel_attn": true})";

// clang-format off
constexpr auto classic_table = std::to_array<Family>({
    {"gpt2", gpt2, R"({"tie_word_embeddings": true, "n_positions": 1024, "vocab_size": 50257})"},
    {"gpt_bigcode", gpt2, R"({"tie_word_embeddings": true, "n_positions": 1024, "multi_query": true})"},
    {"opt", opt, R"({"tie_word_embeddings": true, "ffn_dim": 3072, "max_position_embeddings": 2048,
                     "enable_bias": true, "layer_norm_elementwise_affine": true, "do_layer_norm_before": true})"},
    {"gpt_neox", gpt_neox, R"({"attention_bias": true, "intermediate_size": 24576})"},
    {"bloom", bloom, R"({"tie_word_embeddings": true})"},
    {"falcon", falcon, falcon_defaults},
    {"RefinedWebModel", falcon, falcon_defaults},
    {"RefinedWeb", falcon, R"({"tie_word_embeddings": true, "new_decoder_architecture": true, "parallel_attn": true})"},
    {"mpt", mpt, R"({"tie_word_embeddings": true, "expansion_ratio": 4, "learned_pos_emb": true,
                     "max_seq_len": 2048, "ffn_type": "mptmlp"})"}});
// clang-format on

}  // namespace

std::span<const Family> classic_families() { return classic_table; }

}  // namespace clustersim::huggingface
