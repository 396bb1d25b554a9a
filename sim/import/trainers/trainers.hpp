#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sim/import/readers.hpp"

// What the readers of trainers' files share. Each throws InputError, naming the draft's open file.

namespace clustersim {

/// By dotted key, with `${...}` filled in from the file or from `environment`. Null values are left out.
Settings settings_in_yaml(std::string_view text, const std::map<std::string, std::string>& environment,
                          Draft& draft);
/// Moves in what a launch script set on the trainer's command line.
void take_overrides(Settings& config, Draft& draft);

/// The YAML of any trainer, or of accelerate.
void read_trainer_config(std::string_view text, const ImportOptions& options, Draft& draft);
/// Megatron-LM's own YAML, and that of NeMo and Megatron-Bridge.
void read_megatron_config(Settings& config, Draft& draft);
/// Axolotl, LLaMA-Factory, TRL, NeMo AutoModel, and any other script on Hugging Face's Trainer.
void read_huggingface_trainer(Settings& config, Draft& draft);
/// The adapter_config.json that PEFT saves.
void read_adapter_config(std::string_view text, Draft& draft);
void read_accelerate(Settings& config, Draft& draft);
/// Accelerate's counts of machines and processes, which TRL's files may hold too.
void read_processes(Settings& config, Draft& draft);
/// Keeps the flags of `accelerate launch` for its config file, which they override.
void keep_accelerate_flags(const Settings& launcher, Draft& draft);
/// Reads those, if no such file did.
void read_accelerate_flags(Draft& draft);
void read_torchtitan_settings(Settings& config, Draft& draft);
/// Adds what one of torchtitan's own config functions sets. False for any other name.
bool add_torchtitan_recipe(std::string_view function, Settings& config);

/// Windows, linear attention, Mamba and other layers that differ along the model.
void read_megatron_layers(Settings& flags, Draft& draft);
void read_megatron_software(Settings& flags, bool interleaved, Draft& draft);

/// The preset that a name such as meta-llama/Llama-3.1-8B stands for, unless another model is given.
void take_named_model(const std::string& name, Draft& draft);
/// A trainer's file tells whether documents are packed, but not how long they are.
void note_documents(bool packed, Draft& draft);
/// `modules` are the trainer's names for the matrices that it adapts.
void set_adapter(bool quantized, double rank, const std::string& modules, Draft& draft);
void offload_optimizer(Draft& draft);

/// As torchtitan has by default. Kernels that fuse the loss with its matmul hold no more logits than that.
inline constexpr int usual_loss_chunks = 8;

}  // namespace clustersim
