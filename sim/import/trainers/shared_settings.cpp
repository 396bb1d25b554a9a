#include <algorithm>

#include <fmt/format.h>

#include "models/fields/codec.hpp"
#include "sim/import/trainers/trainers.hpp"
#include "sim/scenario/catalog.hpp"
#include "sim/scenario/text/text_scan.hpp"

namespace clustersim {

void take_overrides(Settings& config, Draft& draft) {
  for (const auto& [key, value] : draft.overrides) {
    value == "null" || value == "None" ? config.remove(key)
                                       : config.add(key, {.values = {value}, .overrides = true});
  }
  draft.overrides.clear();
  draft.launched.reset();
}

void take_named_model(const std::string& name, Draft& draft) {
  const std::string preset = preset_at({{"model", name}}, "model", "model");
  const std::optional<ModelSpec> given = draft.model();
  if (preset.empty()) {
    if (!given) draft.warn(fmt::format(R"("{:.120}" is not in the catalog)", name));
    return;
  }
  const Json& shape = find_preset("model", preset).at("value");
  if (!given) {
    draft.set("job.model.preset", preset);
  } else if (shape.value("layers", 0) != given->layers || shape.value("hidden", 0) != given->hidden) {
    draft.warn(fmt::format("names {}, but another model is given, and is kept", preset));
  }
}

void note_documents(bool packed, Draft& draft) {
  if (draft.find("job.documents.mean_length")) return draft.set("job.documents.packed", packed);
  draft.warn(fmt::format(
      "{}; give --set job.documents.mean_length=TOKENS, or each document is assumed to fill the sequence",
      packed ? "documents are packed, and attention stops at the end of each"
             : "documents are not packed, so a sample is only as long as its document"));
}

void set_adapter(bool quantized, double rank, const std::string& modules, Draft& draft) {
  const std::vector<std::string_view> names = words_of(modules, " ,[]'\"");
  const auto any = [&](std::initializer_list<std::string_view> ends) {
    return std::ranges::any_of(names, [&](std::string_view name) {
      return std::ranges::any_of(ends,
                                 [&](std::string_view end) { return folded_name(name).ends_with(end); });
    });
  };
  const bool everything = any({"all", "alllinear", "*proj", "*"});
  const bool mlp =
      any({"upproj", "gateproj", "downproj", "fc1", "fc2", "cfc", "mlp", "4h", "4htoh", "w1", "w2", "w3"});
  const bool output = any({"oproj", "outproj", "linearproj", "cproj", "dense", "wo", "attention"});
  const bool keys = any({"qkv", "qkvproj", "kproj", "querykeyvalue", "cattn", "wk", "attention"});
  const char* const targets = everything || mlp ? "all" : output ? "attention" : "qkv";
  draft.set("job.adapter.kind", quantized ? "qlora" : "lora");
  draft.set("job.adapter.rank", rank);
  draft.set("job.adapter.targets", targets);
  if (!everything && (!keys || (mlp && !output)))
    draft.warn(fmt::format(R"(adapters on "{:.200}" are simulated as targets "{}")", modules, targets));
}

void offload_optimizer(Draft& draft) {
  draft.set("job.offload.optimizer", true);
  draft.warn(
      "the optimizer's update runs on the CPUs, but is simulated as copying its state to the GPU and back, "
      "which may be faster");
}

}  // namespace clustersim
