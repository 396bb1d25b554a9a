#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "models/reliability/target_spec.hpp"
#include "models/storage/checkpoint_spec.hpp"
#include "models/storage/data_spec.hpp"
#include "models/workload/generation_spec.hpp"
#include "models/workload/model_spec.hpp"
#include "models/workload/stack_spec.hpp"

namespace clustersim {

enum class Precision { bf16, fp16, fp8 };
constexpr std::array<std::string_view, 3> names_of(Precision) { return {"bf16", "fp16", "fp8"}; }
/// With the formats that only the catalog names.
std::span<const std::string_view> choices_of(Precision);

enum class Recompute { none, selective, full };
constexpr std::array<std::string_view, 3> names_of(Recompute) { return {"none", "selective", "full"}; }

/// Megatron's names for the parts of a layer that can be recomputed.
enum class Module { core_attn, mla_up_proj, layernorm, moe_act, mlp, moe, shared_experts };
constexpr std::array<std::string_view, 7> names_of(Module) {
  return {"core_attn", "mla_up_proj", "layernorm", "moe_act", "mlp", "moe", "shared_experts"};
}

enum class Schedule { one_f_one_b, gpipe, zero_bubble, dualpipe };
constexpr std::array<std::string_view, 4> names_of(Schedule) {
  return {"1f1b", "gpipe", "zero-bubble", "dualpipe"};
}

enum class ContextKind { ring, all_to_all, all_gather };
constexpr std::array<std::string_view, 3> names_of(ContextKind) {
  return {"ring", "all-to-all", "all-gather"};
}

enum class ExpertRouting { learned, forced_even };
constexpr std::array<std::string_view, 2> names_of(ExpertRouting) { return {"learned", "forced-even"}; }

enum class OptimizerKind { adam, muon };
constexpr std::array<std::string_view, 2> names_of(OptimizerKind) { return {"adam", "muon"}; }

struct OptimizerSpec {
  OptimizerKind kind = OptimizerKind::adam;
  int moment_bytes = 4;

  /// An fp32 master weight, and Adam's two moments or Muon's one.
  [[nodiscard]] Bytes state_size() const {
    return {4.0 + (kind == OptimizerKind::adam ? 2 : 1) * moment_bytes};
  }
};

struct OffloadSpec {
  int activation_layers = 0;
  bool optimizer = false;
};

struct DocumentsSpec {
  double mean_length = 0;
  double spread = 0;
  bool packed = true;
  std::optional<double> count;
};

enum class AdapterKind { lora, qlora };
constexpr std::array<std::string_view, 2> names_of(AdapterKind) { return {"lora", "qlora"}; }

/// Each takes in those before it.
enum class AdapterTargets { qkv, attention, all };
constexpr std::array<std::string_view, 3> names_of(AdapterTargets) { return {"qkv", "attention", "all"}; }

/// Two narrow matrices train beside each target, and the model is frozen (Hu et al., arXiv:2106.09685).
struct AdapterSpec {
  AdapterKind kind = AdapterKind::lora;
  int rank = 16;
  AdapterTargets targets = AdapterTargets::all;
};

/// The parallel dimensions, from the one whose ranks are neighbours outwards.
enum class RankOrder { tp_cp_dp_pp, tp_cp_pp_dp, pp_tp_cp_dp, dp_tp_cp_pp, tp_dp_cp_pp };
constexpr std::array<std::string_view, 5> names_of(RankOrder) {
  return {"tp-cp-dp-pp", "tp-cp-pp-dp", "pp-tp-cp-dp", "dp-tp-cp-pp", "tp-dp-cp-pp"};
}

struct ParallelismSpec {
  int tensor = 1;
  int pipeline = 1;
  int context = 1;
  int expert = 1;
  std::optional<bool> split_experts;
  int virtual_stages = 1;
  std::optional<std::vector<int>> chunk_layers;
  Schedule schedule = Schedule::one_f_one_b;
  int zero = 1;
  std::optional<int> shard_group;
  bool sequence_parallel = true;
  bool tensor_overlap = false;
  RankOrder order = RankOrder::tp_cp_dp_pp;
  std::optional<Bytes> bucket_size;
  std::optional<int> expert_tensor;
  ContextKind context_kind = ContextKind::ring;

  /// The weights' gradients can be a pass of their own.
  [[nodiscard]] bool splits_backward() const { return schedule >= Schedule::zero_bubble; }
  [[nodiscard]] double gpus_per_replica() const { return 1.0 * tensor * pipeline * context; }
  bool operator==(const ParallelismSpec&) const = default;
};

/// What a pass through the model is for. All but the first are parts of a job that generates.
enum class Purpose { train, reinforce, score, generate };

struct PhaseSpec;

struct JobSpec {
  ModelSpec model;
  StackSpec stack;
  Precision precision = Precision::bf16;
  std::optional<int> sequence_length;
  std::optional<int> global_batch;  // Always set once the scenario is read.
  int micro_batch = 1;
  ParallelismSpec parallelism;
  Recompute recompute = Recompute::none;
  bool flash_attention = true;
  TargetSpec target;
  std::optional<TargetSpec> completed;
  std::optional<Seconds> deadline;
  double confidence = 0.9;
  std::optional<DataSpec> data;
  std::optional<CheckpointSpec> checkpoint;
  int bf16_layers = 0;
  ExpertRouting expert_routing = ExpertRouting::learned;
  std::vector<Module> recompute_modules;
  std::optional<int> recompute_layers;
  OptimizerSpec optimizer;
  OffloadSpec offload;
  std::optional<DocumentsSpec> documents;
  std::vector<PhaseSpec> phases;  // With any, the rest is the first one's once the scenario is read.
  std::optional<AdapterSpec> adapter;
  std::optional<GenerationSpec> generation;
  std::optional<RlSpec> rl;
  Purpose purpose = Purpose::train;  // Not a field.

  /// Fields are struck out, not picked, so that a new one counts until it is known not to.
  void keep_only_the_step();
  [[nodiscard]] double samples_per_step() const { return generation ? generation->samples() : *global_batch; }
  /// From the data set.
  [[nodiscard]] double samples_read_per_step() const {
    return generation ? generation->prompts : *global_batch;
  }
  [[nodiscard]] bool only_generates() const { return generation && !rl; }
  /// The format whose peak its MFU is measured against.
  [[nodiscard]] Precision rated_precision() const {
    return only_generates() ? generation->precision.value_or(precision) : precision;
  }
  /// Of a cluster's `gpus`.
  [[nodiscard]] int training_gpus(int gpus) const {
    return gpus - (rl ? rl->generation_gpus.value_or(0) : 0);
  }
  [[nodiscard]] int generating_gpus(int gpus) const { return rl ? rl->generation_gpus.value_or(gpus) : gpus; }
  /// None where neither the data's size nor a count of documents is given.
  [[nodiscard]] std::optional<double> samples_per_epoch() const;
  [[nodiscard]] bool quantizes_weights() const { return adapter && adapter->kind == AdapterKind::qlora; }
  [[nodiscard]] bool pads_documents() const { return documents && !documents->packed; }
  /// Those trained on, without padding, or else those generated. None for an emulated model that states no
  /// sequence length.
  [[nodiscard]] std::optional<double> tokens_per_sample() const {
    if (generation) return generation->response_tokens + (rl ? generation->prompt_tokens : 0);
    return pads_documents() ? std::optional(documents->mean_length) : std::optional<double>(sequence_length);
  }
  [[nodiscard]] std::optional<double> tokens_per_step() const {
    const std::optional<double> tokens = tokens_per_sample();
    return tokens ? std::optional(samples_per_step() * *tokens) : std::nullopt;
  }
};

struct PhaseSpec {
  std::string name;
  JobSpec job;  // Whole, once the scenario is read.
};

void describe(PhaseSpec& phase, Fields& field);
void describe(ParallelismSpec& parallelism, Fields& field);
void describe(OptimizerSpec& optimizer, Fields& field);
void describe(OffloadSpec& offload, Fields& field);
void describe(DocumentsSpec& documents, Fields& field);
void describe(AdapterSpec& adapter, Fields& field);
void describe(JobSpec& job, Fields& field);
/// All its fields but the model.
void describe_training(JobSpec& job, Fields& field);

}  // namespace clustersim
