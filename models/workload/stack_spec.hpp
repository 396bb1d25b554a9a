#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "models/units/month.hpp"

namespace clustersim {

class Fields;

enum class AttentionKernel { flash1, flash2, fastest };
constexpr std::array<std::string_view, 3> names_of(AttentionKernel) {
  return {"flash1", "flash2", "fastest"};
}

enum class SelectiveRecompute { attention, alternate_matmuls };
constexpr std::array<std::string_view, 2> names_of(SelectiveRecompute) {
  return {"attention", "alternate-matmuls"};
}

enum class Dispatcher { all_to_all, all_gather, deepep, hybridep };
constexpr std::array<std::string_view, 4> names_of(Dispatcher) {
  return {"all-to-all", "all-gather", "deepep", "hybridep"};
}

enum class GraphScope { step, layers };
constexpr std::array<std::string_view, 2> names_of(GraphScope) { return {"step", "layers"}; }

/// The training software, as traits. A preset or the default one gives every value.
struct StackSpec {
  static constexpr std::string_view preset_family = "stack";
  AttentionKernel attention = AttentionKernel::fastest;
  SelectiveRecompute selective_recompute = SelectiveRecompute::attention;
  bool recompute_stops_early = false;
  bool fused_norms = true;
  bool fused_pointwise = true;
  bool fused_loss = true;
  bool fp32_logits = false;
  bool splits_loss = true;
  bool merged_projections = true;
  bool tuned_matmuls = true;
  bool fp8_weights = true;
  bool fused_optimizer = true;
  bool fused_accumulation = true;
  bool dropout = false;
  bool fp32_gradients = true;
  bool pads_vocabulary = true;
  bool scatters_gradients = true;
  bool scatters_sends = false;
  bool cuda_graphs = false;
  bool overlap_gradients = true;
  bool overlap_weights = true;
  bool overlap_pipeline = true;
  bool overlap_input_gradients = true;
  bool overlap_context = true;
  bool overlap_experts = false;
  Dispatcher dispatcher = Dispatcher::all_to_all;
  std::optional<int> dispatcher_sms;
  GraphScope graph_scope = GraphScope::step;
  bool fused_experts = false;
  bool fp8_attention = false;
  bool manual_gc = true;
  std::optional<Month> release;  // Without one, every kernel is mature.
  int loss_chunks = 1;

  /// It has kernels of its own, which send a token once to each node and once to each GPU.
  [[nodiscard]] bool fuses_dispatch() const { return dispatcher >= Dispatcher::deepep; }
  [[nodiscard]] bool graphs(GraphScope scope) const { return cuda_graphs && graph_scope == scope; }
};

void describe(StackSpec& stack, Fields& field);

}  // namespace clustersim
