#include "models/fields/unmodelled.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "models/fields/codec.hpp"

namespace clustersim {
namespace {

struct Unmodelled {
  std::string_view beside;  // A modelled name of the same kind.
  std::string_view names;   // Folded, each with a space on either side.
  std::string_view fix;     // If empty, the modelled names are listed.
};

constexpr auto unmodelled = std::to_array<Unmodelled>({
    {"h100-sxm",
     " v100 p100 t4 a10 a10g a30 a40 a800 a6000 a100pcie l4 l20 l40 h100pcie h100nvl h200nvl h800pcie b100 "
     "b30 gb10"
     " rtx3090 rtx4090 rtx5090 rtx6000 rtxa6000 rubin vr200 mi100 mi210 mi250 mi250x mi300a mi308x mi400 "
     "mi430x"
     " mi450 mi455x gaudi gaudi2 gaudi3 tpu tpuv4 tpuv5e tpuv5p tpuv6e tpuv7 trainium trainium2 trainium3"
     " ascend910b ascend910c ",
     "give a GPU's fields from its data sheet, in the scenario or in a .json file"},
    {"llama3-8b",
     " llama7b llama13b llama3.211b qwen27b qwen2.50.5b qwen2.51.5b qwen2.53b qwen30.6b qwen31.7b qwen3.54b "
     "qwen3.59b"
     " gemma227b gemma34b gemma312b olmo27b olmo332b mistral7bv0.2 mistral7bv0.3 deepseekv2 deepseekv4 "
     "kimik2.5"
     " minimaxm1 minimaxm2.1 glm4.5 glm4.6 gpt2 gpt313b apertus8b nemotronh8b nemotronh47b ",
     ""},
    {"bf16", " fp32 float32 tf32 fp64 int8 int4 nf4 fp6 mxfp6 mxfp4 ", ""},
    {"muon", " sgd lion lamb adafactor adagrad shampoo soap ", ""},
    {"roce", " slingshot omnipath ultraethernet uec ", ""},
    {"fat-tree", " dragonfly dragonfly+ torus hyperx railonly ", ""},
    {"gpipe", " zbv zbvzerobubble dualpipev chimera pipedream loopedbfs ", ""},
    {"deepep", " deepepv2 pplx ", ""},
    {"megatron-core", " jax maxtext levanter paxml colossalai ", "set the traits of the nearest preset"},
    {"lru", " lfu mru arc clock ", ""},
});

}  // namespace

std::string why_not_modelled(std::string_view name, std::span<const std::string_view> known) {
  const std::string wanted = fmt::format(" {} ", folded_name(name));
  if (wanted == " fp4 " && std::ranges::count(known, "nvfp4") > 0) return "fp4 is ambiguous: use nvfp4";
  for (const auto& [beside, names, fix] : unmodelled) {
    if (std::ranges::count(known, beside) == 0 || names.find(wanted) == std::string_view::npos) continue;
    return fmt::format("it exists, but is not modelled; {}{}use one of {}", fix, fix.empty() ? "" : ", or ",
                       fmt::join(known, ", "));
  }
  return "";
}

}  // namespace clustersim
