#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "models/fields/codec.hpp"
#include "sim/import/trainers/trainers.hpp"
#include "sim/scenario/catalog.hpp"
#include "sim/scenario/text/text_scan.hpp"

namespace clustersim {

void take_overrides(Settings& config, Draft& draft) {
  for (const auto& [key, value] : draft.toml_overrides)
    config.add(key, {.values = {value}, .overrides = true});
  draft.toml_overrides.clear();
  draft.launched.reset();
}

void take_named_model(const std::string& name, Draft& draft) {
  const std::string preset = preset_at({{"model", name}}, "model", "model");
  const std::optional<ModelSpec> given = draft.model();
  if (preset.empty()) {
    if (!given) draft.warn(fmt::format(R"("{:.120}" is not in the catalog, and is not guessed at)", name));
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
  draft.warn(
      fmt::format("{}; give --set job.documents.mean_length=TOKENS, or each is taken to fill the sequence",
                  packed ? "documents are packed, and attention stops at the end of each"
                         : "documents are not packed, so a sample is only as long as its own"));
}

void set_adapter(bool quantized, double rank, const std::string& modules, Draft& draft) {
  constexpr auto in_mlp =
      std::to_array<std::string_view>({"all", "uppro", "gate", "down", "fc1", "fc2", "mlp", "4h"});
  constexpr auto in_output = std::to_array<std::string_view>({"oproj", "outproj", "linearproj", "dense"});
  const std::string folded = folded_name(modules);
  const auto has = [&](std::string_view part) { return folded.find(part) != folded.npos; };
  const bool all = std::ranges::any_of(in_mlp, has);
  const bool output = std::ranges::any_of(in_output, has);
  const char* const targets = all ? "all" : output ? "attention" : "qkv";
  draft.set("job.adapter.kind", quantized ? "qlora" : "lora");
  draft.set("job.adapter.rank", rank);
  draft.set("job.adapter.targets", targets);
  const bool whole = has("all") || ((has("qkv") || has("kproj")) && (output || !all));
  if (!whole)
    draft.warn(fmt::format(R"(adapters on "{:.200}" are simulated as targets "{}")", modules, targets));
}

void offload_optimizer(Draft& draft) {
  draft.set("job.offload.optimizer", true);
  draft.warn(
      "the optimizer's update runs on the CPUs, and is simulated as its state's trips to the GPU, which may "
      "be faster");
}

}  // namespace clustersim
