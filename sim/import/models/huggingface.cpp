#include "sim/import/models/huggingface.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <initializer_list>
#include <optional>

#include <nlohmann/json.hpp>

#include "models/fields/codec.hpp"
#include "models/units/lists.hpp"

namespace clustersim {
namespace {

using Keys = std::initializer_list<const char*>;  // Spellings of one setting.

/// A config over its family's defaults, and the model that is made of it.
struct Reading {
  Json config;
  Json& model;
  std::vector<std::string> left_out;
  mutable ProblemCollector bad_keys;

  [[nodiscard]] const Json* find(const char* key) const {
    const auto found = config.find(key);
    return found == config.end() || found->is_null() ? nullptr : &*found;
  }
  void object(const char* key, std::string message) const {
    if (std::ranges::count(bad_keys.all(), key, &Problem::path) == 0) bad_keys.add({key, std::move(message)});
  }
  void mistyped(const char* key, const char* expected) const {
    object(key, fmt::format("{}: got {:.80}, expected {}", key, find(key)->dump(), expected));
  }
  [[nodiscard]] std::optional<int> maybe(Keys keys) const {
    for (const char* key : keys) {
      if (!find(key)) continue;
      const double number = find(key)->is_number() ? find(key)->get<double>() : -1;
      if (number >= 0 && number <= 2e9 && number == std::floor(number)) return static_cast<int>(number);
      mistyped(key, "a whole number");
      return 1;
    }
    return std::nullopt;
  }
  [[nodiscard]] int size(Keys keys) const {
    const auto found = maybe(keys);
    if (found > 0) return *found;
    object(*keys.begin(), fmt::format("{} is missing or zero", *keys.begin()));
    return 1;
  }
  [[nodiscard]] bool flag(const char* key) const {
    if (find(key) && !find(key)->is_boolean()) mistyped(key, "true or false");
    return find(key) && *find(key) == true;
  }
  [[nodiscard]] bool is(const char* key, const Json& value) const { return find(key) && *find(key) == value; }
  void copy(const char* field, Keys keys) const {
    if (const auto found = maybe(keys)) model[field] = *found;
  }
  [[nodiscard]] int layers() const { return model["layers"].get<int>(); }
};

void require(bool holds, std::string_view variant) {
  if (!holds) throw BadValue("{} is not modelled; write job.model by hand, as near as it goes", variant);
}

void read_basics(Reading& reading) {
  Json& model = reading.model;
  model["layers"] = reading.size({"num_hidden_layers", "n_layer", "n_layers"});
  model["hidden"] = reading.size({"hidden_size", "n_embed", "n_embd", "d_model"});
  model["heads"] = reading.size({"num_attention_heads", "n_head", "n_heads"});
  model["vocab"] = reading.size({"vocab_size"});
  model["tied_embeddings"] = reading.flag("tie_word_embeddings");
  require(!reading.flag("add_cross_attention") && !reading.flag("is_encoder_decoder"), "cross attention");
}

/// `every` is the period of layers with no window, where `layer_types` does not list them; 0 for none.
void read_window(Reading& reading, int every) {
  const auto window = reading.maybe({"sliding_window"});
  if (window.value_or(0) == 0) return;
  if (const Json* types = reading.find("layer_types"); types && types->is_array()) {
    const auto first = std::find(types->begin(), types->end(), "full_attention");
    every = first == types->end() ? 0 : static_cast<int>(first - types->begin()) + 1;
    for (int layer = 0; every > 0 && layer < std::ssize(*types); ++layer) {
      if (((*types)[layer] == "full_attention") != ((layer + 1) % every == 0)) every = -1;
    }
  }
  if (every < 0) reading.left_out.emplace_back("a window on some layers, in no period: all attend in full");
  if (every < 0 || every == 1) return;
  reading.model["sliding_window"] = *window;
  if (every > 0) reading.model["full_attention_every"] = every;
}

void gated_decoder(Reading& reading) {
  Json& model = reading.model;
  model["gated_mlp"] = true;
  model["ffn"] = reading.size({"intermediate_size"});
  reading.copy("kv_heads", {"num_key_value_heads"});
  reading.copy("head_dim", {"head_dim"});
}

void llama(Reading& reading) {
  gated_decoder(reading);
  const bool attention = reading.flag("attention_bias");
  const bool mlp = reading.flag("mlp_bias");
  if (attention || mlp) reading.model["biases"] = attention && mlp ? "all" : mlp ? "mlp" : "attention";
}

void mistral(Reading& reading) {
  gated_decoder(reading);
  read_window(reading, 0);
}

void read_experts(Reading& reading) {
  reading.model["experts"] = reading.size({"num_experts", "n_routed_experts", "num_local_experts"});
  reading.model["top_k"] = reading.size({"num_experts_per_tok", "experts_per_token"});
  reading.copy("expert_ffn", {"moe_intermediate_size"});
}

void mixtral(Reading& reading) {
  mistral(reading);
  read_experts(reading);
}

void read_qwen_window(Reading& reading) {
  const int unwindowed = reading.maybe({"max_window_layers"}).value_or(28);
  if (reading.flag("use_sliding_window") && unwindowed < reading.layers()) {
    read_window(reading, unwindowed == 0 ? 0 : -1);
  }
}

void qwen2(Reading& reading) {
  gated_decoder(reading);
  reading.model["biases"] = "qkv";
  read_qwen_window(reading);
}

void qwen3(Reading& reading) {
  llama(reading);
  reading.model["qk_norm"] = true;
  read_qwen_window(reading);
}

void read_qwen_experts(Reading& reading) {
  read_experts(reading);
  require(reading.maybe({"decoder_sparse_step"}).value_or(1) == 1, "a decoder_sparse_step above 1");
  const Json* dense = reading.find("mlp_only_layers");
  if (!dense || !dense->is_array() || dense->empty()) return;
  for (std::size_t at = 0; at < dense->size(); ++at)
    require((*dense)[at] == at, "a dense layer after a sparse one");
  reading.model["dense_layers"] = dense->size();
}

void qwen2_moe(Reading& reading) {
  qwen2(reading);
  read_qwen_experts(reading);
  const int shared = reading.maybe({"shared_expert_intermediate_size"}).value_or(0);
  const int expert = reading.size({"moe_intermediate_size"});
  require(shared % expert == 0, "a shared expert whose width is no multiple of the others'");
  reading.model["shared_experts"] = shared / expert;
  reading.left_out.emplace_back("the shared expert's gate, one vector a layer");
}

void qwen3_moe(Reading& reading) {
  qwen3(reading);
  read_qwen_experts(reading);
}

void deepseek(Reading& reading) {
  gated_decoder(reading);
  require(!reading.flag("attention_bias"), "attention_bias in this family");
  if (reading.find("n_routed_experts")) {
    read_experts(reading);
    require(reading.maybe({"moe_layer_freq"}).value_or(1) == 1, "a moe_layer_freq above 1");
    reading.copy("shared_experts", {"n_shared_experts"});
    reading.model["dense_layers"] =
        std::min(reading.maybe({"first_k_dense_replace"}).value_or(0), reading.layers());
  }
  if (reading.maybe({"num_nextn_predict_layers"}).value_or(0) > 0) {
    reading.left_out.emplace_back(
        "multi-token prediction, which adds about a layer and a head if it is trained");
  }
}

void deepseek_latent(Reading& reading) {
  deepseek(reading);
  require(reading.size({"v_head_dim"}) == reading.size({"qk_nope_head_dim"}),
          "a v_head_dim unlike qk_nope_head_dim");
  reading.model.erase("kv_heads");
  reading.model["head_dim"] = reading.size({"v_head_dim"});
  reading.model["latent_attention"] = {{"query_rank", reading.maybe({"q_lora_rank"}).value_or(0)},
                                       {"kv_rank", reading.size({"kv_lora_rank"})},
                                       {"rope_head_dim", reading.size({"qk_rope_head_dim"})}};
}

void gemma2(Reading& reading) {
  llama(reading);
  reading.model["norms_per_layer"] = 4;
  read_window(reading, reading.size({"_sliding_window_pattern", "sliding_window_pattern"}));
}

void gemma3(Reading& reading) {
  gemma2(reading);
  reading.model["qk_norm"] = true;
}

void gpt_oss(Reading& reading) {
  gated_decoder(reading);
  read_experts(reading);
  read_window(reading, 2);
  reading.model["biases"] = reading.flag("attention_bias") ? "all" : "mlp";
  reading.model["attention_sinks"] = true;
}

void classic_decoder(Reading& reading, bool biased, Keys width) {
  reading.model["norm"] = "layer";
  if (biased) reading.model["biases"] = "all";
  reading.copy("ffn", width);
}

void gpt2(Reading& reading) {
  classic_decoder(reading, true, {"n_inner"});
  reading.model["learned_positions"] = reading.size({"max_position_embeddings", "n_positions"});
  if (reading.flag("multi_query")) reading.model["kv_heads"] = 1;
}

void opt(Reading& reading) {
  classic_decoder(reading, reading.flag("enable_bias"), {"ffn_dim"});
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
  classic_decoder(reading, true, {"intermediate_size"});
  if (!reading.flag("attention_bias")) reading.model["biases"] = "mlp";
  reading.model["rotary"] = true;
}

void bloom(Reading& reading) {
  classic_decoder(reading, true, {});
  reading.model["outer_norms"] = 2;
}

void falcon(Reading& reading) {
  classic_decoder(reading, reading.flag("bias"), {"ffn_hidden_size"});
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
  if (!ratio || !ratio->is_number()) throw BadValue("expansion_ratio is missing, or is no number");
  model["ffn"] = std::floor(ratio->get<double>() * model["hidden"].get<double>());
  classic_decoder(reading, !reading.flag("no_bias"), {"ffn_hidden_size"});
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

struct Family {
  std::string_view name;
  void (*read)(Reading&);
  std::string_view defaults;  // Those of its class in the transformers library, which a saved config omits.
};

constexpr std::string_view deepseek_defaults =
    R"({"q_lora_rank": 1536, "kv_lora_rank": 512, "qk_rope_head_dim": 64, "qk_nope_head_dim": 128, "v_head_dim": 128})";
constexpr std::string_view gemma3_defaults =
    R"({"tie_word_embeddings": true, "vocab_size": 262208, "hidden_size": 2304, "intermediate_size": 9216,
        "num_hidden_layers": 26, "num_attention_heads": 8, "num_key_value_heads": 4, "head_dim": 256,
        "sliding_window": 4096, "sliding_window_pattern": 6})";
constexpr std::string_view falcon_defaults =
    R"({"tie_word_embeddings": true, "multi_query": true, "parallel_attn": true})";

// clang-format off
constexpr auto families = std::to_array<Family>({
    {"llama", llama, "{}"},
    {"mistral", mistral, R"({"num_key_value_heads": 8, "sliding_window": 4096})"},
    {"mixtral", mixtral, R"({"num_key_value_heads": 8, "num_local_experts": 8, "num_experts_per_tok": 2})"},
    {"phi3", mistral, "{}"},
    {"qwen2", qwen2, R"({"num_key_value_heads": 32})"},
    {"qwen2_moe", qwen2_moe, R"({"num_key_value_heads": 16})"},
    {"qwen3", qwen3, R"({"num_key_value_heads": 32, "head_dim": 128})"},
    {"qwen3_moe", qwen3_moe, R"({"num_key_value_heads": 4, "moe_intermediate_size": 768})"},
    {"deepseek", deepseek, "{}"},
    {"deepseek_v2", deepseek_latent, deepseek_defaults},
    {"deepseek_v3", deepseek_latent, deepseek_defaults},
    {"kimi_k2", deepseek_latent, deepseek_defaults},
    {"gemma", llama, R"({"tie_word_embeddings": true, "num_key_value_heads": 16, "head_dim": 256})"},
    {"gemma2", gemma2, R"({"tie_word_embeddings": true, "num_key_value_heads": 4, "head_dim": 256,
                           "vocab_size": 256000, "sliding_window": 4096, "sliding_window_pattern": 2})"},
    {"gemma3", gemma3, gemma3_defaults},
    {"gemma3_text", gemma3, gemma3_defaults},
    {"gpt_oss", gpt_oss, R"({"attention_bias": true, "num_key_value_heads": 8, "head_dim": 64, "sliding_window": 128})"},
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

const Family& family_of(const Json& config) {
  if (!config.is_object() || !config.value("model_type", Json()).is_string()) {
    throw BadValue("has no model_type, so it is no Hugging Face config.json");
  }
  const auto name = config["model_type"].get<std::string>();
  const auto found = std::ranges::find(families, name, &Family::name);
  if (found != families.end()) return *found;
  const auto names = mapped(families, &Family::name);
  throw BadValue(R"(the architecture "{:.80}" is not known, and is not guessed at; write job.model by )"
                 "hand. Those known are {}",
                 name, fmt::join(names, ", "));
}

}  // namespace

BadConfigKeys::BadConfigKeys(Problems found)
    : BadValue(joined_by(mapped(found, &Problem::message), "; ")), problems(std::move(found)) {}

HuggingFaceModel read_huggingface(const Json& config, Json& model) {
  const bool nested = config.is_object() && config.value("text_config", Json()).is_object();
  const Json& text = nested ? config["text_config"] : config;
  const Family& family = family_of(text.contains("model_type") ? text : config);
  model = Json::object();
  Reading reading{Json::parse(family.defaults), model};
  if (config.value("tie_word_embeddings", Json()).is_boolean()) {
    reading.config["tie_word_embeddings"] = config["tie_word_embeddings"];
  }
  reading.config.update(text);
  if (nested) reading.left_out.emplace_back("all but the language model, such as the vision tower");
  if (config.contains("quantization_config")) {
    reading.left_out.emplace_back("quantization_config, which describes the release and not the training");
  }
  try {
    read_basics(reading);
    family.read(reading);
    require(model.contains("experts") ||
                reading.maybe({"num_experts", "num_local_experts", "n_routed_experts"}) <= 1,
            fmt::format("{} with experts", family.name));
  } catch (const BadValue&) {
    if (reading.bad_keys.all().empty()) throw;
  }
  Problems bad_keys = reading.bad_keys.all();
  for (Problem& problem : bad_keys) problem.path.insert(0, nested ? "text_config." : "");
  if (!bad_keys.empty()) throw BadConfigKeys(std::move(bad_keys));
  return {std::string(family.name), std::move(reading.left_out)};
}

}  // namespace clustersim
