// Decoders in which most layers have Mamba-2 or linear attention in place of attention.
#include <array>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "sim/import/models/families.hpp"

namespace clustersim::huggingface {
namespace {

void read_gated_delta_layers(Reading& reading) {
  Json& model = reading.model;
  model.update({{"gated_mlp", true}, {"qk_norm", true}, {"output_gate", true}});
  reading.copy("kv_heads", {"num_key_value_heads"});
  reading.copy("head_dim", {"head_dim"});
  read_attention_bias(reading);
  const auto listed = reading.layer_letters(
      "layer_types", {{"full_attention", 'A'}, {"attention", 'A'}, {"linear_attention", 'L'}});
  reading.mixers =
      listed ? *listed : reading.full_attention_every(reading.size({"full_attention_interval"}), 'L');
  if (count_of(reading.mixers, 'L') == 0) return;
  model["linear_key_heads"] = reading.size({"linear_num_key_heads"});
  model["linear_value_heads"] = reading.size({"linear_num_value_heads"});
  model["linear_key_dim"] = reading.size({"linear_key_head_dim"});
  model["linear_value_dim"] = reading.size({"linear_value_head_dim"});
  model["linear_conv"] = reading.size({"linear_conv_kernel_dim"});
}

void qwen3_5(Reading& reading) {
  read_gated_delta_layers(reading);
  reading.model["ffn"] = reading.size({"intermediate_size"});
}

void qwen3_5_moe(Reading& reading) {
  read_gated_delta_layers(reading);
  read_experts(reading, "moe_intermediate_size");
  read_gated_shared_expert(reading);
}

void qwen3_next(Reading& reading) {
  qwen3_5(reading);
  read_qwen_experts(reading);
  read_gated_shared_expert(reading);
}

struct Mamba {
  int heads = 0;
  int head_dim = 0;
  int state = 0;
  int groups = 0;
  int conv = 0;
  bool conv_bias = true;
  bool projection_bias = false;
};

void write_mamba(Reading& reading, const Mamba& mamba) {
  reading.model.update({{"mamba_heads", mamba.heads},
                        {"mamba_head_dim", mamba.head_dim},
                        {"mamba_state", mamba.state},
                        {"mamba_groups", mamba.groups},
                        {"mamba_conv", mamba.conv}});
  const double layers = count_of(reading.mixers, 'M');
  const double inner = 1.0 * mamba.heads * mamba.head_dim;
  const double convolved = inner + 2.0 * mamba.groups * mamba.state;
  if (!mamba.conv_bias)
    reading.miscounted.emplace_back("the lack of a bias in Mamba's convolution", layers * convolved);
  if (mamba.projection_bias) {
    const double biases = inner + convolved + mamba.heads + reading.model["hidden"].get<double>();
    reading.miscounted.emplace_back("a bias in Mamba's projections", layers * biases);
  }
}

void granitemoehybrid(Reading& reading) {
  gated_decoder(reading);
  read_attention_bias(reading);
  Json& model = reading.model;
  model["rotary"] = reading.is("position_embedding_type", "rope");
  // Every layer has the shared MLP, which is all that a model with no experts has.
  if (reading.maybe({"num_local_experts"}) > 0) {
    read_experts(reading);
    if (reading.maybe({"shared_intermediate_size"}) > 0)
      reading.copy("shared_expert_ffn", {"shared_intermediate_size"});
  } else {
    model["ffn"] = reading.size({"shared_intermediate_size"});
  }
  reading.mixers =
      reading
          .layer_letters(
              reading.spelling({"layer_types", "layers_block_type"}),
              {{"attention", 'A'}, {"full_attention", 'A'}, {"mamba", 'M'}, {"linear_attention", 'M'}})
          .value_or(reading.full_attention_every(0, 'M'));
  if (count_of(reading.mixers, 'M') == 0) return;
  const int heads = reading.size({"mamba_n_heads"});
  const double head_dim = model["hidden"].get<double>() * reading.size({"mamba_expand"}) / heads;
  const bool stated = reading.find("mamba_d_head") && !reading.is("mamba_d_head", "auto");
  require(
      head_dim <= 2e9 && head_dim == (stated ? reading.size({"mamba_d_head"}) : static_cast<int>(head_dim)),
      "Mamba heads whose total width is not mamba_expand x hidden_size");
  write_mamba(reading, {.heads = heads,
                        .head_dim = static_cast<int>(head_dim),
                        .state = reading.size({"mamba_d_state"}),
                        .groups = reading.size({"mamba_n_groups"}),
                        .conv = reading.size({"mamba_d_conv"}),
                        .conv_bias = reading.flag("mamba_conv_bias"),
                        .projection_bias = reading.flag("mamba_proj_bias")});
}

/// In the letters of `hybrid_override_pattern`: `M` Mamba, `*` attention, `-` a dense MLP, `E` experts.
std::string nemotron_blocks(const Reading& reading) {
  const auto listed =
      reading.letters(reading.spelling({"layers_block_type", "layer_types"}), {{"mamba", 'M'},
                                                                               {"linear_attention", 'M'},
                                                                               {"attention", '*'},
                                                                               {"full_attention", '*'},
                                                                               {"mlp", '-'},
                                                                               {"moe", 'E'}});
  if (listed) return *listed;
  const Json* given = reading.find("hybrid_override_pattern");
  std::string blocks = given && given->is_string() ? given->get<std::string>() : "";
  if (!blocks.empty() && blocks.find_first_not_of("M*-E") == blocks.npos) return blocks;
  if (given) reading.mistyped("hybrid_override_pattern", "a letter for each layer, of M, *, - and E");
  reading.object("hybrid_override_pattern",
                 "hybrid_override_pattern is missing, and so is layers_block_type");
  return "M";
}

void read_nemotron_experts(Reading& reading) {
  read_experts(reading, "moe_intermediate_size");
  read_expert_groups(reading);
  reading.model["shared_expert_ffn"] = reading.size({"moe_shared_expert_intermediate_size"});
  reading.copy("expert_latent", {"moe_latent_size"});
  require(!reading.flag("mlp_bias"), "mlp_bias with experts");
}

/// Each of its layers is a mixer or an MLP, never both.
void nemotron_h(Reading& reading) {
  Json& model = reading.model;
  const std::string blocks = nemotron_blocks(reading);
  if (reading.config.contains("num_hidden_layers") && model["layers"] != blocks.size()) {
    reading.left_out.push_back(fmt::format("num_hidden_layers, as the pattern has {} layers", blocks.size()));
  }
  model.update({{"layers", blocks.size()}, {"gated_mlp", false}, {"norm", "rms"}, {"rotary", false}});
  model["ffn"] = reading.size({"intermediate_size"});
  reading.copy("kv_heads", {"num_key_value_heads"});
  reading.copy("head_dim", {"head_dim", "attention_head_dim"});
  if (reading.flag("mlp_bias")) model["biases"] = "mlp";
  if (count_of(blocks, 'E') > 0) read_nemotron_experts(reading);
  reading.mixers.clear();
  reading.mlps.clear();
  for (const char block : blocks) {
    reading.mixers += block == 'M' ? 'M' : block == '*' ? 'A' : '-';
    reading.mlps += block == 'E' ? 'E' : block == '-' ? 'D' : '-';
  }
  if (count_of(blocks, 'M') == 0) return;
  write_mamba(reading, {.heads = reading.size({"mamba_num_heads"}),
                        .head_dim = reading.size({"mamba_head_dim"}),
                        .state = reading.size({"ssm_state_size"}),
                        .groups = reading.size({"mamba_n_groups", "n_groups"}),
                        .conv = reading.size({"mamba_d_conv", "conv_kernel"}),
                        .conv_bias = reading.flag(reading.spelling({"mamba_conv_bias", "use_conv_bias"})),
                        .projection_bias = reading.flag("use_bias")});
}

constexpr std::string_view qwen3_5_defaults =
    R"({"vocab_size": 248320, "hidden_size": 4096, "intermediate_size": 12288, "num_hidden_layers": 32,
        "num_attention_heads": 16, "num_key_value_heads": 4, "head_dim": 256, "full_attention_interval": 4,
        "linear_num_key_heads": 16, "linear_num_value_heads": 32, "linear_key_head_dim": 128,
        "linear_value_head_dim": 128, "linear_conv_kernel_dim": 4})";
constexpr std::string_view qwen3_5_moe_defaults =
    R"({"vocab_size": 248320, "hidden_size": 2048, "num_hidden_layers": 40, "num_attention_heads": 16,
        "num_key_value_heads": 2, "head_dim": 256, "full_attention_interval": 4, "linear_num_key_heads": 16,
        "linear_num_value_heads": 32, "linear_key_head_dim": 128, "linear_value_head_dim": 128,
        "linear_conv_kernel_dim": 4, "num_experts": 256, "num_experts_per_tok": 8,
        "moe_intermediate_size": 512, "shared_expert_intermediate_size": 512})";

// clang-format off
constexpr auto hybrid_table = std::to_array<Family>({
    {"qwen3_next", qwen3_next,
     R"({"vocab_size": 151936, "hidden_size": 2048, "intermediate_size": 5632, "num_hidden_layers": 48,
         "num_attention_heads": 16, "num_key_value_heads": 2, "head_dim": 256, "full_attention_interval": 4,
         "linear_num_key_heads": 16, "linear_num_value_heads": 32, "linear_key_head_dim": 128,
         "linear_value_head_dim": 128, "linear_conv_kernel_dim": 4, "num_experts": 512,
         "num_experts_per_tok": 10, "moe_intermediate_size": 512, "shared_expert_intermediate_size": 512})"},
    {"qwen3_5", qwen3_5, qwen3_5_defaults},
    {"qwen3_5_text", qwen3_5, qwen3_5_defaults},
    {"qwen3_5_moe", qwen3_5_moe, qwen3_5_moe_defaults},
    {"qwen3_5_moe_text", qwen3_5_moe, qwen3_5_moe_defaults},
    {"granitemoehybrid", granitemoehybrid,
     R"({"vocab_size": 32000, "hidden_size": 4096, "intermediate_size": 11008, "num_hidden_layers": 32,
         "num_attention_heads": 32, "num_local_experts": 8, "num_experts_per_tok": 2,
         "shared_intermediate_size": 1024, "mamba_n_heads": 128, "mamba_n_groups": 1, "mamba_d_state": 256,
         "mamba_d_conv": 4, "mamba_expand": 2, "mamba_conv_bias": true})"},
    {"nemotron_h", nemotron_h,
     R"({"vocab_size": 131072, "hidden_size": 4096, "intermediate_size": 21504, "num_hidden_layers": 4,
         "num_attention_heads": 32, "num_key_value_heads": 8, "head_dim": 128, "mamba_num_heads": 128,
         "mamba_head_dim": 64, "ssm_state_size": 128, "n_groups": 8, "conv_kernel": 4, "use_conv_bias": true,
         "n_routed_experts": 8, "num_experts_per_tok": 2, "moe_intermediate_size": 7688,
         "moe_shared_expert_intermediate_size": 7688, "n_group": 1, "topk_group": 1})"}});
// clang-format on

}  // namespace

std::span<const Family> hybrid_families() { return hybrid_table; }

}  // namespace clustersim::huggingface
