#include <cmath>

#include <fmt/format.h>

#include "models/units/readable.hpp"
#include "sim/import/readers.hpp"

// Defaults are those of Megatron-LM core v0.12.

namespace clustersim {
namespace {

void read_attention(Settings& flags, Draft& draft) {
  const auto groups = flags.count({"--num-query-groups"});
  if (flags.on({"--group-query-attention"})) {
    draft.set("job.model.kv_heads", groups.value_or(1));
  } else if (flags.has({"--num-key-value-heads"})) {  // Megatron-DeepSpeed.
    flags.copy_count("job.model.kv_heads", {"--num-key-value-heads"});
  } else if (groups) {
    flags.warn({"--num-query-groups"},
               "counts only with --group-query-attention, so every head has its own keys");
  } else if (const auto shared = draft.number("job.model.kv_heads");
             shared && shared != draft.number("job.model.heads")) {
    draft.warn(fmt::format(
        "gives every head its own keys, but the other files give {} heads of keys, which are kept", *shared));
  }
  flags.copy_count("job.model.head_dim", {"--kv-channels"});
  const bool normalised = flags.on({"--qk-layernorm"});
  if (flags.on({"--multi-latent-attention"})) {
    const double head = flags.count({"--v-head-dim"}).value_or(128);
    if (flags.count({"--qk-head-dim"}).value_or(128) != head) {
      flags.refuse({"--qk-head-dim"}, "differs from --v-head-dim, which is not modelled");
    }
    draft.set("job.model.head_dim", head);
    draft.set("job.model.latent_attention",
              {{"query_rank", flags.count({"--q-lora-rank"}).value_or(0)},
               {"kv_rank", flags.count({"--kv-lora-rank"}).value_or(32)},
               {"rope_head_dim", flags.count({"--qk-pos-emb-head-dim"}, 0).value_or(64)}});
  } else if (normalised) {
    draft.set("job.model.qk_norm", true);
  }
}

void read_small_terms(Settings& flags, Draft& draft) {
  draft.set("job.model.tied_embeddings", !flags.on({"--untie-embeddings-and-output-weights"}));
  const bool qkv = flags.on({"--add-qkv-bias"});
  draft.set("job.model.biases", !flags.on({"--disable-bias-linear"}) ? "all" : qkv ? "qkv" : "none");
  draft.set("job.model.norm",
            flags.choice({"--normalization"}, {"LayerNorm", "RMSNorm"}) == "RMSNorm" ? "rms" : "layer");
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
    if (std::fmod(*shared, width) != 0) {
      flags.refuse({"--moe-shared-expert-intermediate-size"},
                   "is no multiple of an expert's width, which is not modelled");
    }
    draft.set("job.model.shared_experts", *shared / width);
  }
  // Megatron-DeepSpeed gives every second layer experts unless told otherwise.
  const std::string pattern =
      flags.words({"--moe-layer-freq", "--expert-interval"}).value_or(flags.has({"--deepspeed"}) ? "2" : "1");
  if (pattern == "1") return;
  const std::string kinds = pattern.find('[') == pattern.npos ? "" : expand_repetition(pattern).value_or("");
  const std::size_t dense = kinds.find_first_not_of('0');
  if (dense == kinds.npos || kinds.find_first_not_of('1', dense) != kinds.npos) {
    flags.refuse({"--moe-layer-freq", "--expert-interval"},
                 "is modelled only as dense layers followed by sparse ones");
  }
  if (draft.number("job.model.layers") != static_cast<double>(kinds.size())) {
    flags.refuse({"--moe-layer-freq"},
                 fmt::format("describes {} layers, which is not --num-layers", kinds.size()));
  }
  if (dense > 0) draft.set("job.model.dense_layers", dense);
}

}  // namespace

void read_megatron_model(Settings& flags, Draft& draft) {
  for (const char* other :
       {"--hybrid-override-pattern", "--hybrid-attention-ratio", "--hybrid-layer-pattern",
        "--decoder-num-layers", "--linear-attention-type", "--experimental-attention-variant"}) {
    if (flags.has({other})) flags.refuse({other}, "describes an architecture that is not modelled");
  }
  flags.copy_count("job.model.layers", {"--num-layers", "--encoder-num-layers"});
  flags.copy_count("job.model.heads", {"--num-attention-heads"});
  const auto hidden = flags.count({"--hidden-size"});
  if (hidden) {  // Without it the shape comes from elsewhere, such as a checkpoint, and no default applies.
    draft.set("job.model.hidden", *hidden);
    const bool gated = flags.on({"--swiglu", "--glu-activation", "--quick-geglu"});
    const double usual = flags.has({"--swiglu"}) ? std::floor(*hidden * 8 / 3 / 64) * 64 : 4 * *hidden;
    const double ffn = flags.count({"--ffn-hidden-size"}).value_or(usual);
    draft.set("job.model.gated_mlp", gated);
    draft.set("job.model.ffn", ffn);
    read_attention(flags, draft);
    read_small_terms(flags, draft);
    read_expert_flags(flags, ffn, draft);
  }
  read_vocabulary(flags, draft);
}

}  // namespace clustersim
