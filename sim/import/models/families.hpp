#pragma once

#include <span>
#include <string_view>

#include "sim/import/models/config_reading.hpp"

namespace clustersim::huggingface {

struct Family {
  std::string_view name;
  void (*read)(Reading&);
  std::string_view defaults;  // Those of its class in the transformers library, which a saved config omits.
};

std::span<const Family> dense_families();
std::span<const Family> expert_families();
std::span<const Family> hybrid_families();
std::span<const Family> classic_families();

// The parts that families of more than one kind are made of.

void gated_decoder(Reading& reading);
void llama(Reading& reading);
void mistral(Reading& reading);
void read_attention_bias(Reading& reading);
/// `usual` has a `W` for each layer under the window, and holds where `layer_types` does not list them.
void read_window(Reading& reading, const std::string& usual);
/// An `R` for each layer that rotates its queries and keys.
std::string rotated_layers(const Reading& reading);
/// Gives every layer experts, of the width under the key `width`, or else of `ffn`.
void read_experts(Reading& reading, const char* width = nullptr);
void read_expert_groups(Reading& reading);
void read_qwen_experts(Reading& reading);
void read_gated_shared_expert(Reading& reading);

}  // namespace clustersim::huggingface
