#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "sim/import/trainers/trainers.hpp"
#include "sim/scenario/text/text_scan.hpp"

namespace clustersim {
namespace {

struct SizeFlag {
  const char* field;
  std::string_view flag;
  double usual;
};
constexpr auto mamba_sizes = std::to_array<SizeFlag>({{"mamba_head_dim", "--mamba-head-dim", 64},
                                                      {"mamba_state", "--mamba-state-dim", 128},
                                                      {"mamba_groups", "--mamba-num-groups", 8},
                                                      {"mamba_conv", "--mamba-conv-width", 4}});
constexpr auto linear_sizes = std::to_array<SizeFlag>({{"linear_key_heads", "--linear-num-key-heads", 16},
                                                       {"linear_value_heads", "--linear-num-value-heads", 32},
                                                       {"linear_key_dim", "--linear-key-head-dim", 128},
                                                       {"linear_value_dim", "--linear-value-head-dim", 128},
                                                       {"linear_conv", "--linear-conv-kernel-dim", 4}});

void read_sizes(Settings& flags, std::span<const SizeFlag> sizes, Draft& draft) {
  for (const auto& [field, flag, usual] : sizes)
    draft.set(fmt::format("job.model.{}", field), flags.count({flag}).value_or(usual));
}

/// A letter a layer from a flag that is either a list, whose 1 is `letter`, or N, for attention in every Nth.
std::string mixers_by(Settings& flags, std::string_view flag, char letter, Draft& draft) {
  const std::string written = flags.words({flag}).value_or("");
  const double layers = draft.number("job.model.layers").value_or(0);
  if (const auto every = number_in<int>(written); every >= 1 && *every <= std::min(layers, 4096.0))
    return std::string(*every - 1, letter) + 'A';
  std::string pattern = written.find('[') == written.npos ? "" : expand_repetition(written).value_or("");
  if (static_cast<double>(pattern.size()) != layers || pattern.empty() ||
      pattern.find_first_not_of("01") != pattern.npos)
    flags.refuse({flag}, "should be a count of layers, or a list with a 0 or a 1 for each of --num-layers");
  for (char& layer : pattern) layer = layer == '1' ? letter : 'A';
  return pattern;
}

/// --window-size counts the keys before and after a query's own.
void read_window(Settings& flags, Draft& draft) {
  const std::string written = flags.words({"--window-size"}).value_or("-1");
  const std::vector<std::string_view> sides = words_of(written, " ,()[]");
  const auto before = sides.empty() ? std::nullopt : number_in<int>(sides.front());
  if (before == -1) return;
  if (!(before >= 0) || sides.size() != 2 || sides.back() != "0")
    flags.refuse({"--window-size"}, "is modelled only as a causal window, such as 127,0");
  const std::string pattern =
      flags.has({"--window-attn-skip-freq"}) ? mixers_by(flags, "--window-attn-skip-freq", 'W', draft) : "W";
  if (pattern.find('W') == pattern.npos) return;
  draft.set("job.model.sliding_window", *before + 1.0);
  if (pattern.find('A') == pattern.npos) return;
  if (draft.find("job.model.mixer_pattern"))
    flags.refuse({"--window-attn-skip-freq"}, "is not modelled together with other kinds of layer");
  if (pattern.find('A') + 1 == pattern.size())
    return draft.set("job.model.full_attention_every", pattern.size());
  draft.set("job.model.mixer_pattern", pattern);
}

void read_attention_variant(Settings& flags, Draft& draft) {
  const Settings::Names names{"--experimental-attention-variant", "--linear-attention-type"};
  const std::string variant = flags.text(names).value_or("");
  if (variant == "gdn" || variant == "gated_delta_net") {
    draft.set("job.model.mixer_pattern", mixers_by(flags, "--linear-attention-freq", 'L', draft));
    read_sizes(flags, linear_sizes, draft);
  } else if (variant == "dsa" && flags.count({"--dsa-indexer-topk-freq"}).value_or(1) == 1) {
    flags.copy_count("job.model.sparse_attention.top_k", {"--dsa-indexer-topk"});
    flags.copy_count("job.model.sparse_attention.index_heads", {"--dsa-indexer-n-heads"});
    flags.copy_count("job.model.sparse_attention.index_head_dim", {"--dsa-indexer-head-dim"});
    if (!draft.find("job.model.sparse_attention")) flags.refuse(names, "needs the --dsa-indexer flags");
  } else if (!variant.empty()) {
    flags.refuse(names, "describes an architecture that is not modelled");
  }
}

/// Each letter is a layer with only a mixer or only an MLP.
void read_hybrid(Settings& flags, Draft& draft) {
  const Settings::Names names{"--hybrid-layer-pattern", "--hybrid-override-pattern"};
  const auto pattern = flags.text(names);
  if (!pattern) return;
  constexpr std::string_view letters = "MG*-E";
  if (pattern->empty() || pattern->find_first_not_of(letters) != pattern->npos)
    flags.refuse(names, "is modelled only with the letters M, G, *, - and E");
  std::string mixers;
  std::string mlps;
  for (const char letter : *pattern) {
    mixers += "MLA--"[letters.find(letter)];
    mlps += "---DE"[letters.find(letter)];
  }
  draft.set("job.model.layers", pattern->size());
  draft.set("job.model.mixer_pattern", mixers);
  draft.set("job.model.mlp_pattern", mlps);
  if (contains(mixers, 'L')) read_sizes(flags, linear_sizes, draft);
  if (!contains(mixers, 'M')) return;
  read_sizes(flags, mamba_sizes, draft);
  const double usual = 2 * draft.number("job.model.hidden").value_or(0) /
                       draft.number("job.model.mamba_head_dim").value_or(64);
  draft.set("job.model.mamba_heads", flags.count({"--mamba-num-heads"}).value_or(usual));
}

}  // namespace

void read_megatron_layers(Settings& flags, Draft& draft) {
  read_hybrid(flags, draft);
  read_attention_variant(flags, draft);
  read_window(flags, draft);
}

}  // namespace clustersim
