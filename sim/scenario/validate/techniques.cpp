#include <algorithm>

#include "models/catalog/traits.hpp"
#include "models/fields/codec.hpp"
#include "models/units/lists.hpp"
#include "models/units/readable.hpp"
#include "models/workload/layers/part.hpp"
#include "models/workload/parallelism/memory.hpp"
#include "sim/scenario/validate/validate.hpp"

namespace clustersim {
namespace {

void refuse_impossible(const JobSpec& job, const NodeSpec& node, const FieldProblems& refuse) {
  const StackSpec& stack = job.stack;
  const ParallelismSpec& parallelism = job.parallelism;
  if (job.bf16_layers > *job.model.layers)
    refuse("bf16_layers", "is more than the {} layers; lower it", *job.model.layers);
  if (stack.fp8_attention && (!node.gpu.fp8_flops || !job.flash_attention))
    refuse("stack.fp8_attention", "needs flash_attention, and a GPU with FP8; turn it off");
  if (stack.dispatcher_sms >= node.gpu.multiprocessors)
    refuse("stack.dispatcher_sms", "leaves none of the GPU's {}; lower it", node.gpu.multiprocessors);
  if (parallelism.expert_tensor && parallelism.split_experts)
    refuse("parallelism.expert_tensor", "replaces split_experts; remove one of them");
  if (job.optimizer.moment_bytes == 3)
    refuse("optimizer.moment_bytes", "no format has 3 bytes; use 1, 2 or 4");
  if (job.quantizes_weights() && traits_of(job.precision).is_cast())
    refuse("precision",
           "QLoRA dequantizes its weights to 16 bits for matmuls; use bf16, or adapter.kind lora");
  if (job.documents && job.model.vision) refuse("documents", "an image encoder reads none; remove it");
  if (job.pads_documents() && job.documents->mean_length > *job.sequence_length)
    refuse("documents.mean_length",
           "is more than the sequence_length of {}, at which samples are truncated; lower it",
           *job.sequence_length);
}

void refuse_overfull_host(const Layout& layout, const NodeSpec& node, const FieldProblems& refuse) {
  if (layout.job.offload.activation_layers == 0 && !layout.job.offload.optimizer) return;
  const Bytes needed = memory_use(layout, node.gpu).most_on_host() * node.gpus;
  if (needed <= node.host.memory) return;
  refuse("offload", "needs {} of a host's {}; offload less, or raise cluster.node.host.memory",
         readable(needed), readable(node.host.memory));
}

void warn_of_absent_modules(const Layout& layout, std::vector<std::string>& warnings) {
  const unsigned present = modules_in(layout);
  for (const Module module : layout.job.recompute_modules) {
    if ((present & bit_of(module)) == 0)
      add_text(warnings, "job.recompute_modules names {}, which no layer of this model has.",
               name_of(module));
  }
}

void warn_of_moot(const Layout& layout, std::vector<std::string>& warnings) {
  const JobSpec& job = layout.job;
  const StackSpec& stack = job.stack;
  const auto moot = [&](bool is_moot, std::string_view key, std::string_view why) {
    if (is_moot) add_text(warnings, "job.{} does nothing, since {}.", key, why);
  };
  const bool dense = std::ranges::none_of(layout.kinds, &LayerKind::sparse);
  const bool attends =
      std::ranges::any_of(layout.kinds, [](LayerKind kind) { return kind.has_mixer && kind.mixer == 0; });
  const bool even = job.expert_routing == ExpertRouting::forced_even;
  const char* const undispatched = dense ? "the model has no experts" : "each GPU holds every expert";
  moot(job.bf16_layers > 0 && !traits_of(job.precision).is_cast(), "bf16_layers",
       "every layer is in 16 bits");
  moot(!job.recompute_modules.empty() && job.recompute != Recompute::selective, "recompute_modules",
       "recompute is not selective");
  moot(job.recompute_layers && job.recompute != Recompute::full, "recompute_layers", "recompute is not full");
  moot(even && layout.expert == 1, "expert_routing", undispatched);
  moot(even && job.model.expert_skew > 0, "model.expert_skew", "the routing is forced even");
  moot(stack.dispatcher != Dispatcher::all_to_all && (dense || layout.expert == 1), "stack.dispatcher",
       undispatched);
  moot(stack.dispatcher_sms && !stack.fuses_dispatch(), "stack.dispatcher_sms", "the dispatcher is NCCL's");
  moot(stack.overlap_experts && !layout.pairs_passes(), "stack.overlap_experts",
       layout.expert == 1 ? undispatched : "no forward pass overlaps another micro-batch's backward pass");
  moot(stack.fp8_attention && !attends, "stack.fp8_attention", "no layer has attention");
  moot(job.model.output_gate == true && !attends, "model.output_gate", "no layer has attention");
  moot(stack.fused_experts && dense, "stack.fused_experts", undispatched);
  moot(job.parallelism.expert_tensor && dense, "parallelism.expert_tensor", undispatched);
  moot(stack.graph_scope != GraphScope::step && !stack.cuda_graphs, "stack.graph_scope",
       "cuda_graphs is off");
  moot(job.parallelism.context_kind != ContextKind::ring && layout.context == 1, "parallelism.context_kind",
       "context is 1");
  moot(job.documents && !job.pads_documents() && !job.flash_attention, "documents",
       "every score is computed without flash_attention, though fewer count towards MFU");
  moot(job.documents && !job.pads_documents() && document_length(job) == *job.sequence_length, "documents",
       "one document fills a sequence");
  if (job.recompute == Recompute::selective && !job.recompute_modules.empty())
    warn_of_absent_modules(layout, warnings);
}

}  // namespace

void validate_techniques(Scenario& scenario, Problems& problems) {
  const FieldProblems refuse{problems, "job."};
  refuse_impossible(*scenario.job, scenario.cluster.node, refuse);
  if (!problems.empty()) return;
  const Layout layout(*scenario.job, scenario.cluster.gpus());
  refuse_overfull_host(layout, scenario.cluster.node, refuse);
  warn_of_moot(layout, scenario.warnings);
}

}  // namespace clustersim
