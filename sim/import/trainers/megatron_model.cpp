#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/format.h>

#include "models/units/readable.hpp"
#include "sim/import/trainers/trainers.hpp"
#include "sim/scenario/catalog.hpp"
#include "sim/scenario/text/text_scan.hpp"

// Defaults are those of Megatron-LM in 2026.

namespace clustersim {
namespace {

// They change the model, or which of its weights train.
// clang-format off
constexpr auto unmodelled_flags = std::to_array<std::string_view>({
    "--heterogeneous-", "--hybrid-attention-ratio", "--hybrid-mlp-ratio", "--decoder-num-layers", "--decoder-seq-length",
    "--enable-mhc-connections", "--enable-hyper-connections", "--wide-residual", "--moe-shortcut-connection",
    "--mtp-use-repeated-layer", "--mtp-hybrid-override-pattern", "--dsv4-version", "--retro-add-retriever",
    "--vision-model-type", "--language-model-type", "--freeze-", "--skip-train", "--perform-rl-step",
    "--export-kd-teacher-load", "--logits-load-dir"});
// clang-format on

void read_attention(Settings& flags, Draft& draft) {
  const auto groups = flags.count({"--num-query-groups"});
  if (flags.on({"--group-query-attention"})) {
    draft.set("job.model.kv_heads", groups.value_or(1));
  } else if (flags.has({"--num-key-value-heads"})) {  // Megatron-DeepSpeed.
    flags.copy_count("job.model.kv_heads", {"--num-key-value-heads"});
  } else if (groups) {
    flags.warn({"--num-query-groups"},
               "applies only with --group-query-attention, so every head has its own keys and values");
  } else if (const auto shared = draft.number("job.model.kv_heads");
             shared && shared != draft.number("job.model.heads")) {
    draft.warn(fmt::format(
        "gives every head its own keys and values, but the other files give {} KV heads, which are kept",
        *shared));
  }
  flags.copy_count("job.model.head_dim", {"--kv-channels"});
  const bool normalised = flags.on({"--qk-layernorm"});
  if (flags.on({"--multi-latent-attention"})) {
    const double head = flags.count({"--v-head-dim"}).value_or(128);
    const double key = flags.count({"--qk-head-dim"}).value_or(128);
    draft.set("job.model.head_dim", head);
    draft.set("job.model.latent_attention",
              {{"query_rank", flags.count({"--q-lora-rank"}).value_or(0)},
               {"kv_rank", flags.count({"--kv-lora-rank"}).value_or(32)},
               {"rope_head_dim", flags.count({"--qk-pos-emb-head-dim"}, 0).value_or(64)}});
    if (key != head) draft.set("job.model.latent_attention.key_head_dim", key);
  } else if (normalised) {
    draft.set("job.model.qk_norm", true);
  }
  if (flags.on({"--attention-output-gate"})) draft.set("job.model.output_gate", true);
  if (flags.text({"--softmax-type"}) == "learnable") draft.set("job.model.attention_sinks", true);
}

void read_small_terms(Settings& flags, Draft& draft) {
  draft.set("job.model.tied_embeddings", !flags.on({"--untie-embeddings-and-output-weights"}));
  const bool qkv = flags.on({"--add-qkv-bias"});
  draft.set("job.model.biases", !flags.on({"--disable-bias-linear"}) ? "all" : qkv ? "qkv" : "none");
  draft.set("job.model.norm",
            flags.choice({"--normalization"}, {"LayerNorm", "RMSNorm", "LayerNorm1p"}) == "RMSNorm"
                ? "rms"
                : "layer");
  if (flags.on({"--embed-layernorm"})) draft.set("job.model.outer_norms", 2);

  std::string positions = flags.choice(
      {"--position-embedding-type"},
      {"learned_absolute", "absolute", "rope", "mrope", "rotary", "yarn", "alibi", "relative", "none"});
  if (flags.on({"--no-position-embedding"}) && positions.ends_with("absolute")) positions = "none";
  if (flags.on({"--use-rotary-position-embeddings"})) positions = "rope";
  draft.set("job.model.rotary", positions.ends_with("rope") || positions == "rotary" || positions == "yarn");
  if (positions.ends_with("absolute"))
    flags.copy_count("job.model.learned_positions", {"--max-position-embeddings"});
}

void read_vocabulary(Settings& flags, Draft& draft) {
  flags.copy_count("job.model.vocab", {"--padded-vocab-size", "--pad-vocab-size-to", "--vocab-size"});
  if (draft.find("job.model.hidden") && !draft.find("job.model.vocab") &&
      flags.entries().contains("--tokenizer-model")) {
    const std::vector<std::string>& names = flags.entries().find("--tokenizer-model")->second.values;
    const std::string preset = names.empty() ? "" : preset_at({{"model", names.front()}}, "model", "model");
    if (const Json size =
            preset.empty() ? Json() : find_preset("model", preset).at("value").value("vocab", Json());
        !size.is_null())
      draft.assume("job.model.vocab", size, fmt::format("that of {}, whose tokenizer it names", preset));
  }
  const auto vocab = draft.number("job.model.vocab");
  const double unit = flags.count({"--make-vocab-size-divisible-by"}).value_or(128) *
                      flags.count({"--tensor-model-parallel-size", "--model-parallel-size"}).value_or(1);
  if (vocab && std::fmod(*vocab, unit) != 0) {
    draft.note(
        ImportNote::Kind::read,
        fmt::format("Megatron pads the vocabulary of {} to {}; the padding is not counted as parameters",
                    with_commas(*vocab), with_commas(std::ceil(*vocab / unit) * unit)));
  }
}

/// A count N gives experts to the first of every N layers, or in Megatron-DeepSpeed, to the last.
void read_expert_layers(Settings& flags, Draft& draft) {
  const Settings::Names names{"--moe-layer-freq", "--expert-interval"};
  const bool deepspeed = flags.has({"--deepspeed", "--expert-interval"});
  const std::string pattern = flags.words(names).value_or(flags.has({"--deepspeed"}) ? "2" : "1");
  if (pattern == "1") return;
  const double layers = draft.number("job.model.layers").value_or(0);
  if (const auto every = number_in<int>(pattern); every > 1 && *every <= std::min(layers, 4096.0)) {
    const std::string dense(*every - 1, 'D');
    return draft.set("job.model.mlp_pattern", deepspeed ? dense + 'E' : 'E' + dense);
  }
  std::string kinds = pattern.find('[') == pattern.npos ? "" : expand_repetition(pattern).value_or("");
  const std::size_t dense = kinds.find_first_not_of('0');
  if (dense == kinds.npos || kinds.find_first_not_of("01") != kinds.npos)
    flags.refuse(names, "should be a count of layers, or a list with a 1 for each layer that has experts");
  if (layers != static_cast<double>(kinds.size()))
    flags.refuse(names, fmt::format("describes {} layers, which is not --num-layers", kinds.size()));
  if (kinds.find('0', dense) != kinds.npos) {
    for (char& kind : kinds) kind = kind == '1' ? 'E' : 'D';
    draft.set("job.model.mlp_pattern", kinds);
  } else if (dense > 0) {
    draft.set("job.model.dense_layers", dense);
  }
}

void read_expert_flags(Settings& flags, double ffn, Draft& draft) {
  const double experts = flags.count({"--num-experts"}, 0).value_or(0);
  if (experts <= 1) {
    if (draft.number("job.model.experts") > 1)
      draft.warn("trains a dense model, but the other files give it experts, which are kept");
    return;
  }
  const bool deepspeed = flags.has({"--deepspeed", "--expert-interval"});
  draft.set("job.model.experts", experts);
  draft.set("job.model.top_k", flags.count({"--moe-router-topk", "--topk"}).value_or(deepspeed ? 1 : 2));
  flags.copy_count("job.model.expert_ffn", {"--moe-ffn-hidden-size"});
  if (const auto shared = flags.count({"--moe-shared-expert-intermediate-size"})) {
    const double width = flags.count({"--moe-ffn-hidden-size"}).value_or(ffn);
    const bool whole = std::fmod(*shared, width) == 0;
    draft.set(whole ? "job.model.shared_experts" : "job.model.shared_expert_ffn",
              whole ? *shared / width : *shared);
    if (flags.on({"--moe-shared-expert-gate"})) draft.set("job.model.shared_expert_gate", true);
  }
  flags.copy_count("job.model.expert_latent", {"--moe-latent-size"});
  if (flags.has({"--moe-router-num-groups"}) && flags.has({"--moe-router-group-topk"})) {
    flags.copy_count("job.model.expert_groups", {"--moe-router-num-groups"});
    flags.copy_count("job.model.top_groups", {"--moe-router-group-topk"});
  }
  if (!draft.find("job.model.mlp_pattern")) read_expert_layers(flags, draft);
}

}  // namespace

void read_megatron_model(Settings& flags, Draft& draft) {
  flags.refuse_any(unmodelled_flags, "describes an architecture, or a way to train it, that is not modelled");
  if (flags.count({"--tensor-parallel-num-weight-shards"}) >
      flags.count({"--tensor-model-parallel-size"}).value_or(1))
    flags.refuse({"--tensor-parallel-num-weight-shards"}, "is modelled only at the tensor size");
  if (flags.has({"--yaml-cfg"}))
    flags.refuse({"--yaml-cfg"}, "replaces every flag; import that file instead");
  const std::string spec = flags.words({"--spec"}).value_or("local");
  const bool hybrid = flags.has({"--hybrid-layer-pattern", "--hybrid-override-pattern"});
  if (spec != "local" && !hybrid && spec.find("gpt_layer") == spec.npos)
    flags.refuse({"--spec"}, "builds the layers in Python, which is not read; write job.model by hand");
  if (const auto ahead = flags.count({"--mtp-num-layers"}, 0); ahead > 0)
    draft.set("job.model.mtp_layers", *ahead);
  flags.copy_count("job.model.layers", {"--num-layers", "--encoder-num-layers"});
  flags.copy_count("job.model.heads", {"--num-attention-heads"});
  const auto hidden = flags.count({"--hidden-size"});
  if (hidden) {  // Without it the shape comes from elsewhere, such as a checkpoint, and no default applies.
    draft.set("job.model.hidden", *hidden);
    const bool gated = flags.on({"--swiglu", "--glu-activation", "--geglu", "--quick-geglu"});
    const double usual = flags.has({"--swiglu"}) ? std::floor(*hidden * 8 / 3 / 64) * 64 : 4 * *hidden;
    const double ffn = flags.count({"--ffn-hidden-size"}).value_or(usual);
    draft.set("job.model.gated_mlp", gated);
    draft.set("job.model.ffn", ffn);
    read_attention(flags, draft);
    read_small_terms(flags, draft);
    read_megatron_layers(flags, draft);
    read_expert_flags(flags, ffn, draft);
  }
  read_vocabulary(flags, draft);
}

}  // namespace clustersim
