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
  config["decoder_sparse_step"] = 2;
  CHECK_THAT(import_refusal(config.dump()), Catch::Contains("decoder_sparse_step"));
  config.erase("hidden_size");
  CHECK_THAT(import_refusal(config.dump()), Catch::Contains("hidden_size is missing"));
  CHECK_THAT(import_refusal("Dear all,\n"), Catch::Contains("is not recognised"));
}

}  // namespace clustersim::testing
