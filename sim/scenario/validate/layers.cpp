#include "models/units/lists.hpp"
#include "models/workload/layers/mixers.hpp"
#include "sim/scenario/validate/validate.hpp"

namespace clustersim {
namespace {

bool has_letter(const std::optional<std::string>& pattern, char letter) {
  return pattern && pattern->find(letter) != std::string::npos;
}

void check_patterns(const ModelSpec& model, const FieldProblems& refuse) {
  const auto check = [&](const char* key, const std::optional<std::string>& pattern,
                         const std::string& letters) {
    if (!pattern) return;
    if (pattern->empty() || pattern->find_first_not_of(letters) != std::string::npos) {
      refuse(key, "give one letter per layer, each one of {}", joined_by(letters, " "));
    } else if (std::ssize(*pattern) > *model.layers) {
      refuse(key, "has {} letters for {} layers; shorten it", pattern->size(), *model.layers);
    }
  };
  check("mixer_pattern", model.mixer_pattern, joined_by(mapped(mixers(), &Mixer::letter), "") + "W-");
  check("mlp_pattern", model.mlp_pattern, "DE-");
  if (!refuse.problems.empty()) return;
  if (has_letter(model.mixer_pattern, 'W') && !model.sliding_window && !model.attention_chunk)
    refuse("mixer_pattern", "has W, but no window; give sliding_window or attention_chunk");
  if (has_letter(model.mlp_pattern, 'E') != (model.experts > 0) && model.mlp_pattern)
    refuse("mlp_pattern", "needs an E if, and only if, the model has experts; change one of them");
  for (int layer = 0; model.mixer_pattern && model.mlp_pattern && layer < *model.layers; ++layer) {
    const auto lacks = [&](const std::string& pattern) { return pattern[layer % pattern.size()] == '-'; };
    if (lacks(*model.mixer_pattern) && lacks(*model.mlp_pattern))
      return refuse("mlp_pattern", "layer {} has neither a mixer nor an MLP; give it one", layer + 1);
  }
}

void check_pairs(const ModelSpec& model, const FieldProblems& refuse) {
  const auto either = [&](bool both, const char* key, const char* other) {
    if (both) refuse(key, "replaces {}; remove one of them", other);
  };
  either(model.mixer_pattern && model.full_attention_every, "mixer_pattern", "full_attention_every");
  either(model.mlp_pattern && model.dense_layers > 0, "mlp_pattern", "dense_layers");
  either(model.attention_chunk && model.sliding_window, "attention_chunk", "sliding_window");
  either(model.shared_expert_ffn && model.shared_experts > 0, "shared_expert_ffn", "shared_experts");
  either(model.wide_qk_norm == true && model.qk_norm == true, "wide_qk_norm", "qk_norm");
  if (model.sparse_attention && (!model.latent_attention || model.attention_chunk))
    refuse("sparse_attention",
           "is modelled only with latent_attention, and no attention_chunk; change the model");
  if (model.vision && model.mtp_layers > 0)
    refuse("mtp_layers", "an image encoder predicts no tokens; remove it");
}

void check_groups(const ModelSpec& model, const FieldProblems& refuse) {
  if (model.expert_groups.has_value() != model.top_groups.has_value())
    return refuse("top_groups", "goes with expert_groups; give both or neither");
  if (!model.expert_groups || !(model.experts > 0)) return;
  if (*model.experts % *model.expert_groups != 0) {
    refuse("expert_groups", "{} does not divide the {} experts; use a divisor", *model.expert_groups,
           *model.experts);
  } else if (model.top_groups > model.expert_groups ||
             *model.experts / *model.expert_groups * *model.top_groups < model.top_k) {
    refuse("top_groups", "must be at most expert_groups, and hold top_k experts; change it");
  }
}

}  // namespace

void validate_layers(const ModelSpec& model, Problems& problems, std::vector<std::string>& warnings) {
  const FieldProblems refuse{problems, "job.model."};
  check_patterns(model, refuse);
  check_pairs(model, refuse);
  check_groups(model, refuse);
  const auto moot = [&](bool is_moot, std::string_view key, std::string_view why) {
    if (is_moot) add_text(warnings, "job.model.{} does nothing, since {}.", key, why);
  };
  for (const Mixer& mixer : mixers()) {
    const bool used = has_letter(model.mixer_pattern, mixer.letter);
    for (const Field& field : mixer.fields) {
      const bool given = model.mixer_size(field.key).has_value();
      if (used && !given)
        refuse(std::string(field.key), "is missing; the {} in mixer_pattern needs it", mixer.letter);
      moot(given && !used, field.key, fmt::format("mixer_pattern has no {}", mixer.letter));
    }
  }
  const bool windowless = model.mixer_pattern && !has_letter(model.mixer_pattern, 'W');
  moot(windowless && model.sliding_window, "sliding_window", "mixer_pattern has no W");
  moot(windowless && model.attention_chunk, "attention_chunk", "mixer_pattern has no W");
  const bool dense = !(model.experts > 0);
  moot(dense && model.shared_expert_ffn, "shared_expert_ffn", "the model has no experts");
  moot(dense && model.expert_latent, "expert_latent", "the model has no experts");
  moot(dense && model.expert_groups, "expert_groups", "the model has no experts");
  moot(model.shared_expert_gate == true && (dense || !(model.shared_expert_ffn || model.shared_experts > 0)),
       "shared_expert_gate", "the model has no shared expert");
}

}  // namespace clustersim
