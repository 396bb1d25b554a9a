#include "sim/import/models/huggingface.hpp"

#include <fmt/format.h>

#include "models/workload/layers/transformer.hpp"
#include "sim/scenario/load.hpp"
#include "tests/import/import_support.hpp"

namespace clustersim::testing {
namespace {

struct PublishedModel {
  const char* name;
  double parameters;  // As its weights' metadata counts them, a tied embedding once.
  const char* config;
};

// clang-format off
const std::vector<PublishedModel> published_models{
  {"Llama 2 70B", 68'976'648'192, R"({"model_type": "llama", "num_hidden_layers": 80, "hidden_size": 8192, "num_attention_heads": 64,
      "num_key_value_heads": 8, "intermediate_size": 28672, "vocab_size": 32000, "pretraining_tp": 1})"},
  {"Llama 3.2 1B", 1'235'814'400, R"({"model_type": "llama", "num_hidden_layers": 16, "hidden_size": 2048, "num_attention_heads": 32,
      "num_key_value_heads": 8, "intermediate_size": 8192, "vocab_size": 128256, "tie_word_embeddings": true})"},
  {"Mistral 7B", 7'241'732'096, R"({"model_type": "mistral", "num_hidden_layers": 32, "hidden_size": 4096, "num_attention_heads": 32,
      "intermediate_size": 14336, "vocab_size": 32000})"},
  {"Phi-3 mini", 3'821'079'552, R"({"model_type": "phi3", "num_hidden_layers": 32, "hidden_size": 3072, "num_attention_heads": 32,
      "intermediate_size": 8192, "vocab_size": 32064})"},
  {"Qwen2.5 72B", 72'706'203'648, R"({"model_type": "qwen2", "num_hidden_layers": 80, "hidden_size": 8192, "num_attention_heads": 64,
      "num_key_value_heads": 8, "intermediate_size": 29568, "vocab_size": 152064})"},
  {"Qwen3 32B", 32'762'123'264, R"({"model_type": "qwen3", "num_hidden_layers": 64, "hidden_size": 5120, "num_attention_heads": 64,
      "num_key_value_heads": 8, "head_dim": 128, "intermediate_size": 25600, "vocab_size": 151936})"},
  {"Qwen3 235B-A22B", 235'093'634'560, R"({"model_type": "qwen3_moe", "num_hidden_layers": 94, "hidden_size": 4096,
      "num_attention_heads": 64, "num_key_value_heads": 4, "head_dim": 128, "intermediate_size": 12288, "vocab_size": 151936,
      "num_experts": 128, "num_experts_per_tok": 8, "moe_intermediate_size": 1536})"},
  {"DeepSeek-V2-Lite", 15'706'484'224, R"({"model_type": "deepseek_v2", "num_hidden_layers": 27, "hidden_size": 2048,
      "num_attention_heads": 16, "intermediate_size": 10944, "vocab_size": 102400, "q_lora_rank": null, "n_routed_experts": 64,
      "n_shared_experts": 2, "num_experts_per_tok": 6, "moe_intermediate_size": 1408, "first_k_dense_replace": 1})"},
  {"DeepSeek-V3", 671'026'404'352, R"({"model_type": "deepseek_v3", "num_hidden_layers": 61, "hidden_size": 7168,
      "num_attention_heads": 128, "intermediate_size": 18432, "vocab_size": 129280, "n_routed_experts": 256, "n_shared_experts": 1,
      "num_experts_per_tok": 8, "moe_intermediate_size": 2048, "first_k_dense_replace": 3})"},
  {"Gemma 2 9B", 9'241'705'984, R"({"model_type": "gemma2", "num_hidden_layers": 42, "hidden_size": 3584, "num_attention_heads": 16,
      "num_key_value_heads": 8, "head_dim": 256, "intermediate_size": 14336, "vocab_size": 256000})"},
  {"Gemma 3 27B, less its vision tower", 27'009'346'304, R"({"model_type": "gemma3", "vision_config": {"hidden_size": 1152},
      "text_config": {"model_type": "gemma3_text", "num_hidden_layers": 62, "hidden_size": 5376, "num_attention_heads": 32,
      "num_key_value_heads": 16, "head_dim": 128, "intermediate_size": 21504}})"},
  {"gpt-oss-120b", 116'829'156'672, R"({"model_type": "gpt_oss", "num_hidden_layers": 36, "hidden_size": 2880,
      "num_attention_heads": 64, "intermediate_size": 2880, "vocab_size": 201088, "num_local_experts": 128, "num_experts_per_tok": 4})"},
  {"GPT-2 XL", 1'557'611'200, R"({"model_type": "gpt2", "n_layer": 48, "n_embd": 1600, "n_head": 25})"},
  {"OPT 350M", 331'196'416, R"({"model_type": "opt", "num_hidden_layers": 24, "hidden_size": 1024, "num_attention_heads": 16,
      "ffn_dim": 4096, "vocab_size": 50272, "word_embed_proj_dim": 512, "do_layer_norm_before": false})"},
  {"OPT 1.3B", 1'315'758'080, R"({"model_type": "opt", "num_hidden_layers": 24, "hidden_size": 2048, "num_attention_heads": 32,
      "ffn_dim": 8192, "vocab_size": 50272})"},
  {"Pythia 6.9B", 6'857'302'016, R"({"model_type": "gpt_neox", "num_hidden_layers": 32, "hidden_size": 4096,
      "num_attention_heads": 32, "intermediate_size": 16384, "vocab_size": 50432})"},
  {"BLOOM 3B", 3'002'557'440, R"({"model_type": "bloom", "n_layer": 30, "n_embed": 2560, "n_head": 32, "vocab_size": 250880})"},
  {"Falcon 7B", 6'921'720'704, R"({"model_type": "falcon", "num_hidden_layers": 32, "hidden_size": 4544, "num_attention_heads": 71,
      "vocab_size": 65024})"},
  {"Falcon 40B", 41'303'293'952, R"({"model_type": "falcon", "num_hidden_layers": 60, "hidden_size": 8192, "num_attention_heads": 128,
      "vocab_size": 65024, "multi_query": true, "new_decoder_architecture": true, "num_kv_heads": 8})"},
  {"MPT 7B, derived from its code", 6'649'286'656, R"({"model_type": "mpt", "n_layers": 32, "d_model": 4096, "n_heads": 32,
      "vocab_size": 50432, "no_bias": true, "attn_config": {"alibi": true}})"}};
// clang-format on

struct SmallModel {
  const char* family;
  double parameters;  // As transformers 5.17 builds it.
  double active;      // Less the routed experts that a token does not visit.
  const char* keys;
  const char* fields;
};

// clang-format off
const std::vector<SmallModel> small_models{
  {"llama4_text", 19'107'072, 5'836'032, R"({"interleave_moe_layer_step": 2, "intermediate_size_mlp": 512})",
   R"({"mlp_pattern": "DE", "attention_chunk": 8192, "full_attention_every": 4})"},
  {"llama4_text", 63'249'152, 54'401'792,
   R"({"moe_layers": [1, 2], "no_rope_layers": [0, 1, 1, 0, 1, 1], "attention_bias": true})",
   R"({"mlp_pattern": "DEEDDD", "mixer_pattern": "AWW"})"},
  {"qwen2_moe", 132'820'736, 11'710'208,
   R"({"shared_expert_intermediate_size": 100, "qkv_bias": false, "decoder_sparse_step": 3})",
   R"({"mlp_pattern": "DDE", "shared_expert_ffn": 100, "shared_expert_gate": true})"},
  {"qwen2_moe", 417'027'840, 53'696'256, R"({"use_sliding_window": true})",
   R"({"shared_experts": 4, "full_attention_every": 2})"},
  {"qwen3_moe", 40'050'688, 21'176'320, R"({"num_local_experts": 16, "mlp_only_layers": [1, 0]})",
   R"({"experts": 16, "dense_layers": 2})"},
  {"qwen3", 4'645'632, 4'645'632, R"({"use_sliding_window": true, "max_window_layers": 4})",
   R"({"mixer_pattern": "AAAAWW", "sliding_window": 4096})"},
  {"qwen3_next", 1'029'138'688, 42'166'528, R"({"mlp_only_layers": [5], "full_attention_interval": 3})",
   R"({"mixer_pattern": "LLA", "mlp_pattern": "EEEEED", "output_gate": true})"},
  {"qwen3_5_text", 20'532'928, 20'532'928, R"({"linear_key_head_dim": 32, "linear_conv_kernel_dim": 3})",
   R"({"mixer_pattern": "LLLALL", "linear_key_dim": 32})"},
  {"qwen3_5_moe_text", 623'127'360, 38'021'952, R"({"full_attention_interval": 2})",
   R"({"mixer_pattern": "LA", "experts": 256})"},
  {"deepseek_v3", 1'227'361'536, 57'150'720, R"({"num_key_value_heads": 4, "v_head_dim": 64})",
   R"({"experts": 256, "expert_groups": 8, "top_groups": 4, "latent_attention": {"key_head_dim": 128}})"},
  {"deepseek_v32", 32'786'112, 5'359'296,
   R"({"q_lora_rank": 96, "kv_lora_rank": 64, "num_key_value_heads": 4, "moe_intermediate_size": 48, "index_n_heads":
       8})",
   R"({"sparse_attention": {"top_k": 2048, "index_heads": 8}})"},
  {"glm4_moe", 699'624'448, 50'818'048, R"({"attention_bias": true, "use_qk_norm": true})",
   R"({"biases": "qkv", "dense_layers": 1})"},
  {"glm4_moe_lite", 11'833'536, 5'198'016,
   R"({"q_lora_rank": 96, "kv_lora_rank": 64, "num_key_value_heads": 4, "moe_intermediate_size": 48,
       "mlp_layer_types": ["sparse", "dense", "sparse", "dense", "sparse", "dense"]})",
   R"({"mlp_pattern": "ED", "head_dim": 256})"},
  {"glm_moe_dsa", 35'821'248, 8'394'432,
   R"({"q_lora_rank": 96, "kv_lora_rank": 64, "num_key_value_heads": 4, "moe_intermediate_size": 48})",
   R"({"dense_layers": 3, "sparse_attention": {"index_heads": 32}})"},
  {"minimax_m2", 31'215'360, 17'059'584, R"({"num_local_experts": 16})",
   R"({"wide_qk_norm": true})"},
  {"nemotron_h", 38'607'360, 26'798'592, R"({"hybrid_override_pattern": "M-*EME", "moe_latent_size": 64})",
   R"({"mixer_pattern": "M-A-M-", "mlp_pattern": "-D-E-E", "rotary": false})"},
  {"nemotron_h", 14'511'616, 14'511'616,
   R"({"layers_block_type": ["mamba", "mlp", "attention", "mlp", "mamba", "mlp"], "mamba_n_groups": 2})",
   R"({"mlp_pattern": "-D", "mamba_groups": 2})"},
  {"granitemoehybrid", 21'923'168, 11'306'336,
   R"({"layer_types": ["mamba", "attention", "mamba", "mamba", "attention", "mamba"], "mamba_n_heads": 8,
       "mamba_d_head": "auto"})",
   R"({"mixer_pattern": "MAM", "mamba_head_dim": 64})"},
  {"granitemoehybrid", 8'612'352, 8'612'352, R"({"num_local_experts": 0})",
   R"({"mixer_pattern": "M", "ffn": 1024})"},
  {"olmo3", 3'471'360, 3'471'360, R"({"attention_bias": true})",
   R"({"wide_qk_norm": true, "full_attention_every": 4})"},
  {"smollm3", 3'208'448, 3'208'448,
   R"({"use_sliding_window": true, "sliding_window": 64, "no_rope_layer_interval": 3})",
   R"({"mixer_pattern": "AAW", "tied_embeddings": true})"},
  {"ministral3", 4'644'096, 4'644'096, R"({"sliding_window": null})",
   R"({"head_dim": 128})"},
  {"apertus", 2'875'392, 2'875'392, R"({"hidden_act": "relu2"})",
   R"({"gated_mlp": false, "norm": "rms", "rotary": true})"},
  {"qwen2_5_vl", 3'211'520, 3'211'520, R"({"tie_word_embeddings": true})",
   R"({"biases": "qkv"})"}};
// clang-format on

/// `keys` over six narrow layers. The family's defaults give the rest.
nlohmann::json small_config(const char* family, const char* keys = "{}") {
  nlohmann::json config{{"model_type", family},     {"num_hidden_layers", 6},   {"hidden_size", 256},
                        {"num_attention_heads", 4}, {"num_key_value_heads", 2}, {"intermediate_size", 384},
                        {"vocab_size", 1000}};
  config.update(nlohmann::json::parse(keys));
  return config;
}

nlohmann::json model_of_config(const nlohmann::json& config) {
  return imported_json(config.dump())["job"]["model"];
}

Transformer transformer_of_model(const nlohmann::json& model) {
  const nlohmann::json scenario{{"job", {{"model", model}, {"sequence_length", 1024}}}};
  return Transformer(
      parse_scenario(scenario.dump(), {"cluster.nodes=1", "cluster.node.gpu=h100"}).job->model);
}

std::string left_out_of_config(const nlohmann::json& config) {
  nlohmann::json model;
  return fmt::to_string(fmt::join(read_huggingface(config, model).left_out, "\n"));
}

}  // namespace

TEST_CASE("a config of each family gives its published parameter count", "[input]") {
  for (const PublishedModel& model : published_models) {
    CAPTURE(model.name);
    const Scenario scenario =
        parse_scenario(imported_json(model.config).dump(),
                       {"cluster.nodes=1", "cluster.node.gpu=h100", "job.sequence_length=1024"});
    CHECK(Transformer(scenario.job->model).parameters() == model.parameters);
  }
}

TEST_CASE("a family's defaults and switches give the layers and counts that transformers builds", "[input]") {
  for (const SmallModel& small : small_models) {
    CAPTURE(small.family, small.keys);
    const nlohmann::json model = model_of_config(small_config(small.family, small.keys));
    check_holds(model, small.fields);
    CHECK(transformer_of_model(model).parameters() == small.parameters);
    CHECK(transformer_of_model(model).active_parameters() == small.active);
  }
}

TEST_CASE("the presets of recent models have the counts that transformers builds", "[input]") {
  const auto [name, parameters, active] = GENERATE(table<const char*, double, double>({
      {"llama4-scout", 107'769'861'120, 17'172'894'720},
      {"llama4-maverick", 400'711'848'960, 17'184'691'200},
      {"qwen3-next-80b-a3b", 79'674'391'296, 3'874'929'408},
      {"qwen3.5-35b-a3b", 34'660'610'688, 3'454'988'928},
      {"deepseek-v3.2", 671'877'929'216, 38'403'807'488},
      {"kimi-k2", 1'026'408'209'408, 32'861'477'888},
      {"glm-4.5-air", 106'852'245'504, 13'424'123'904},
      {"minimax-m2", 228'689'748'992, 11'030'537'216},
      {"nemotron-h-56b", 56'324'350'464, 56'324'350'464},
      {"nemotron-3-nano", 31'577'937'344, 3'580'073'408},
      {"nemotron-3-super", 120'668'687'360, 12'770'216'960},
      {"gpt-oss-20b", 20'914'757'184, 4'187'440'704},
      {"apertus-70b", 70'599'864'480, 70'599'864'480},
      {"olmo3-7b", 7'298'011'136, 7'298'011'136},
      {"smollm3-3b", 3'075'098'624, 3'075'098'624},
  }));
  CAPTURE(name);
  CHECK(transformer_of_model(name).parameters() == parameters);
  CHECK(transformer_of_model(name).active_parameters() == active);
}

TEST_CASE("a wrapper gives its text model, and may decide whether the embeddings are tied", "[input]") {
  const auto wrapped = [](const char* wrapper, const nlohmann::json& text, const nlohmann::json& tied) {
    return model_of_config({{"model_type", wrapper}, {"text_config", text}, {"tie_word_embeddings", tied}});
  };
  nlohmann::json text = small_config("mistral");
  const nlohmann::json alone = model_of_config(text);
  text.erase("model_type");
  CHECK(wrapped("mistral3", text, nullptr) == alone);
  CHECK(wrapped("qwen2_5_vl", text, true) ==
        model_of_config(small_config("qwen2_5_vl", R"({"tie_word_embeddings": true})")));
  CHECK(wrapped("qwen3_vl_moe", text, nullptr)["tied_embeddings"] == false);
  CHECK(wrapped("llama4", text, true)["tied_embeddings"] == false);
  text["tie_word_embeddings"] = true;
  CHECK(wrapped("mistral3", text, false)["tied_embeddings"] == false);
  CHECK(wrapped("qwen3_vl", text, false)["tied_embeddings"] == false);
  CHECK(wrapped("llama4", text, false)["tied_embeddings"] == true);
}

TEST_CASE("DeepSeek's experts follow its own switches", "[input]") {
  const auto v2 = [](const char* keys) {
    nlohmann::json config = small_config("deepseek_v2", keys);
    config.update({{"num_experts_per_tok", 2}, {"n_group", 8}, {"topk_group", 3}});
    return model_of_config(config);
  };
  CHECK(v2(R"({"moe_layer_freq": 2, "first_k_dense_replace": 1})")["mlp_pattern"] == "DDEDED");
  CHECK(v2(R"({"topk_method": "group_limited_greedy"})")["top_groups"] == 3);
  CHECK_FALSE(v2(R"({"topk_method": "greedy"})").contains("top_groups"));
  CHECK_FALSE(v2(R"({"n_routed_experts": null})").contains("experts"));
  CHECK_FALSE(v2(R"({"first_k_dense_replace": 6})").contains("experts"));
  CHECK_THAT(left_out_of_config(small_config("deepseek_v3", R"({"num_routed_experts": 64})")),
             Catch::Contains("n_routed_experts is 256 by default"));
}

TEST_CASE("what has no field is noted if it is small, and refused if not", "[input]") {
  CHECK(left_out_of_config(small_config("apertus")).empty());
  CHECK_THAT(left_out_of_config({{"model_type", "deepseek_v3"}, {"attention_bias", true}}),
             Catch::Contains("attention_bias"));
  CHECK_THAT(import_refusal(small_config("granitemoehybrid", R"({"mamba_proj_bias": true})").dump()),
             Catch::Contains("a bias in Mamba's projections is not modelled"));
  for (const char* keys : {R"({"index_topk_freq": 4})", R"({"index_topk_pattern": "FFSSFS"})"}) {
    CHECK_THAT(import_refusal(small_config("glm_moe_dsa", keys).dump()),
               Catch::Contains("several layers share"));
  }
  const nlohmann::json predicting = small_config("glm4_moe", R"({"num_nextn_predict_layers": 1})");
  CHECK_THAT(left_out_of_config(predicting), Catch::Contains("job.model.mtp_layers"));
  CHECK_FALSE(model_of_config(predicting).contains("mtp_layers"));
}

TEST_CASE("a list of layers that cannot be read is refused by its key", "[input]") {
  const auto [family, keys, message] = GENERATE(table<const char*, const char*, const char*>({
      {"qwen3_next", R"({"layer_types": ["linear_attention"]})", "layer_types names 1 of the 6 layers"},
      {"granitemoehybrid", R"({"layer_types": ["rwkv"]})", R"(layer_types: got "rwkv", expected one of)"},
      {"nemotron_h", R"({"hybrid_override_pattern": "MX"})", R"(hybrid_override_pattern: got "MX")"},
      {"nemotron_h", "{}", "hybrid_override_pattern is missing"},
      {"llama4", R"({"moe_layers": [-1]})", "moe_layers: got [-1]"},
      {"llama4", R"({"no_rope_layers": [1]})", "no_rope_layers: got [1]"},
      {"qwen3_moe", R"({"decoder_sparse_step": 0})", "decoder_sparse_step is missing or zero"},
  }));
  CHECK_THAT(import_refusal(small_config(family, keys).dump()), Catch::Contains(message));
}

TEST_CASE("Python's Infinity and NaN are read in a config.json, and not in a scenario", "[input]") {
  const std::string config =
      R"({"model_type": "olmo3", "name": "a \" NaN", "limit": [-Infinity, Infinity, NaN])";
  CHECK(imported_json(config + "}")["job"]["model"]["layers"] == 32);
  CHECK_THAT(import_refusal(config + ",\n\"hidden_size\": NaN}"),
             Catch::Contains("input:2") && Catch::Contains("a whole number"));
  const Scratch scratch;
  scratch.write("config.json", config + "}");
  const std::string scenario = R"({"cluster": {"nodes": 1, "node": "dgx-h100"},
      "job": {"model": {"huggingface": "config.json"}, "sequence_length": )";
  CHECK(load_scenario(scratch.write("a.json", scenario + "1024}}")).job->model.layers == 32);
  CHECK_THAT(refusal_of([&] { load_scenario(scratch.write("b.json", scenario + "Infinity}}")); }),
             Catch::Contains("not valid JSON"));
  CHECK_THAT(import_refusal(scenario + "Infinity}}"), Catch::Contains("not valid JSON"));
}

TEST_CASE("a scenario may name a config.json beside it", "[input]") {
  const Scratch scratch;
  scratch.write("model/config.json", read_text_file(sample("config.json")));
  const Scenario scenario =
      load_scenario(scratch.write("a.json", R"({"cluster": {"nodes": 1, "node": "dgx-h100"},
      "job": {"model": {"huggingface": "model/config.json"}, "sequence_length": 1024}})"));
  CHECK(Transformer(scenario.job->model).parameters() == 46'702'792'704);
  CHECK(Transformer(scenario.job->model).active_parameters() == 12'879'925'248);
  CHECK_THAT(import_cli("config.json").err, Catch::Contains("46,702,792,704 parameters"));
}

TEST_CASE("an architecture that is not known is refused, however like a known one it looks", "[input]") {
  nlohmann::json config = nlohmann::json::parse(read_text_file(sample("config.json")));
  config["model_type"] = "jamba";
  CHECK_THAT(import_refusal(config.dump()), Catch::Contains("\"jamba\" is not known"));
  config["model_type"] = "qwen3_moe";
  config.erase("hidden_size");
  CHECK_THAT(import_refusal(config.dump()), Catch::Contains("hidden_size is missing"));
  CHECK_THAT(import_refusal("Dear all,\n"), Catch::Contains("is not recognised"));
}

}  // namespace clustersim::testing
