#include "sim/import/models/huggingface.hpp"

#include <algorithm>

#include <nlohmann/json.hpp>

#include "models/fields/codec.hpp"
#include "models/units/lists.hpp"
#include "sim/import/models/families.hpp"

namespace clustersim {
namespace huggingface {
namespace {

constexpr int most_layers = 4096;  // `job.model.layers` refuses more, so no pattern need be longer.
constexpr double tolerance = 1e-4;

const Family& family_of(const Json& config) {
  if (!config.is_object() || !config.value("model_type", Json()).is_string()) {
    throw BadValue("has no model_type, so it is not a Hugging Face config.json");
  }
  const auto name = config["model_type"].get<std::string>();
  std::vector<std::string_view> names;
  for (const auto families : {dense_families(), expert_families(), hybrid_families(), classic_families()}) {
    for (const Family& family : families) {
      if (family.name == name) return family;
      if (!family.name.ends_with("_text")) names.push_back(family.name);
    }
  }
  std::ranges::sort(names);
  throw BadValue(R"(the architecture "{:.80}" is not known; write job.model by hand. The known ones are {})",
                 name, fmt::join(names, ", "));
}

/// A wrapper and its text model may each say whether the embeddings are tied. Mostly the text model decides,
/// but Qwen's and Mistral's wrappers hold the output head themselves, and Llama 4's has no say.
void inherit_tying(const Json& wrapper, Json& text) {
  const char* key = "tie_word_embeddings";
  const Json type = wrapper.value("model_type", Json());
  if (type == "llama4") return;
  const Json tied = wrapper.value(key, Json());
  const bool qwen3 = type.is_string() && type.get<std::string>().starts_with("qwen3");
  const bool decides = qwen3 || type == "mistral3" || (type == "qwen2_5_vl" && tied == true);
  if (tied.is_boolean() && (decides || !text.contains(key))) text[key] = tied;
  if (qwen3 && !text.contains(key)) text[key] = false;
}

void read_basics(Reading& reading) {
  Json& model = reading.model;
  const int layers = reading.size({"num_hidden_layers", "n_layer", "n_layers"});
  model["layers"] = layers;
  model["hidden"] = reading.size({"hidden_size", "n_embed", "n_embd", "d_model"});
  model["heads"] = reading.size({"num_attention_heads", "n_head", "n_heads"});
  model["vocab"] = reading.size({"vocab_size"});
  model["tied_embeddings"] = reading.flag("tie_word_embeddings");
  reading.mixers.assign(std::min(layers, most_layers), 'A');
  reading.mlps.assign(reading.mixers.size(), 'D');
  require(!reading.flag("add_cross_attention") && !reading.flag("is_encoder_decoder"), "cross attention");
}

std::string shortest_period(std::string_view pattern) {
  std::size_t period = 1;
  while (period < pattern.size() && !pattern.starts_with(pattern.substr(period))) ++period;
  // A period that never comes round in full would only hide the model's last layers.
  return std::string(2 * period <= pattern.size() ? pattern.substr(0, period) : pattern);
}

void drop(Json& model, Keys fields) {
  for (const char* field : fields) model.erase(field);
}

void write_mixers(const Reading& reading) {
  Json& model = reading.model;
  const std::string& mixers = reading.mixers;
  const int windowed = count_of(mixers, 'W');
  const int full = count_of(mixers, 'A');
  if (windowed == 0) drop(model, {"sliding_window", "attention_chunk"});
  if (windowed + full == 0) drop(model, {"kv_heads", "qk_norm", "output_gate"});
  if (windowed == reading.layers() || full == reading.layers()) return;
  const int every = full == 0 ? 0 : static_cast<int>(mixers.find('A')) + 1;
  if (mixers == reading.full_attention_every(every, 'W')) {
    model["full_attention_every"] = every;
  } else {
    model["mixer_pattern"] = shortest_period(mixers);
  }
}

void write_mlps(const Reading& reading) {
  Json& model = reading.model;
  const int dense = count_of(reading.mlps, 'D');
  const int sparse = count_of(reading.mlps, 'E');
  if (sparse == 0) {
    drop(model, {"experts", "top_k", "expert_ffn", "expert_groups", "top_groups", "shared_experts",
                 "shared_expert_ffn", "shared_expert_gate"});
  }
  if (reading.mlps != std::string(dense, 'D') + std::string(sparse, 'E')) {
    model["mlp_pattern"] = shortest_period(reading.mlps);
  } else if (dense > 0 && sparse > 0) {
    model["dense_layers"] = dense;
  }
}

/// Fewer than the model's active parameters: those of its embeddings, its MLPs and its mixers' outputs, and
/// of Mamba's inputs.
double least_parameters(const Reading& reading) {
  const Json& model = reading.model;
  const auto size = [&](const char* field) { return model.value(field, 0.0); };
  const double hidden = size("hidden");
  const double expert = model.value("expert_ffn", size("ffn"));
  const double routed = size("top_k") * expert * model.value("expert_latent", hidden) / hidden;
  const double sparse = routed + size("shared_experts") * expert + size("shared_expert_ffn");
  const double mlps = count_of(reading.mlps, 'D') * size("ffn") + count_of(reading.mlps, 'E') * sparse;
  const double mixers = count_of(reading.mixers, 'A') * size("heads") * size("head_dim") +
                        count_of(reading.mixers, 'M') * 3 * size("mamba_heads") * size("mamba_head_dim");
  return hidden * (size("vocab") * (model["tied_embeddings"] == true ? 1 : 2) +
                   mlps * (model.value("gated_mlp", false) ? 3 : 2) + mixers);
}

void note_what_is_left_out(Reading& reading) {
  double error = 0;
  for (const auto& [part, parameters] : reading.miscounted) {
    if (parameters == 0) continue;
    error += parameters;
    require(error <= tolerance * least_parameters(reading), part);
    reading.left_out.push_back(
        fmt::format("{}, which changes the parameter count by {:.0f}", part, parameters));
  }
  if (reading.maybe(
          {"num_nextn_predict_layers", "num_mtp_layers", "mtp_num_hidden_layers", "num_mtp_modules"}) > 0) {
    reading.left_out.emplace_back("multi-token prediction; set job.model.mtp_layers if those layers train");
  }
}

void read_family(const Family& family, Reading& reading) {
  read_basics(reading);
  family.read(reading);
  // A family that has experts by default has read these keys, and may still have no layer with any.
  const Keys experts = {"num_experts", "num_local_experts", "n_routed_experts"};
  const bool has_experts =
      std::ranges::any_of(experts, [&](const char* key) { return reading.defaults.contains(key); });
  require(has_experts || reading.model.contains("experts") || reading.maybe(experts) <= 1,
          fmt::format("{} with experts", family.name));
  require(reading.layers() <= most_layers, fmt::format("a pattern of more than {} layers", most_layers));
  write_mixers(reading);
  write_mlps(reading);
  note_what_is_left_out(reading);
}

}  // namespace
}  // namespace huggingface

BadConfigKeys::BadConfigKeys(Problems found)
    : BadValue(joined_by(mapped(found, &Problem::message), "; ")), problems(std::move(found)) {}

HuggingFaceModel read_huggingface(const Json& config, Json& model) {
  const bool nested = config.is_object() && config.value("text_config", Json()).is_object();
  Json text = nested ? config["text_config"] : config;
  const huggingface::Family& family = huggingface::family_of(text.contains("model_type") ? text : config);
  if (nested) huggingface::inherit_tying(config, text);
  model = Json::object();
  const Json defaults = Json::parse(family.defaults);
  huggingface::Reading reading{.config = text, .defaults = defaults, .model = model, .nested = nested};
  if (nested || config.contains("vision_config")) {
    reading.left_out.emplace_back("everything but the language model, such as the vision tower");
  }
  if (config.contains("quantization_config")) {
    reading.left_out.emplace_back(
        "quantization_config, which describes the released weights and not the training");
  }
  try {
    huggingface::read_family(family, reading);
  } catch (const BadValue&) {
    if (reading.bad_keys.all().empty()) throw;
  }
  Problems bad_keys = reading.bad_keys.all();
  for (Problem& problem : bad_keys) problem.path.insert(0, nested ? "text_config." : "");
  if (!bad_keys.empty()) throw BadConfigKeys(std::move(bad_keys));
  return {std::string(family.name), std::move(reading.left_out)};
}

}  // namespace clustersim
