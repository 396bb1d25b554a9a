#include "models/fields/codec.hpp"
#include "models/units/lists.hpp"
#include "models/workload/parallelism/layout.hpp"
#include "sim/study/advise/levers.hpp"
#include "sim/study/optimize/tuning.hpp"

namespace clustersim {
namespace {

/// Those that the job's release of Megatron-Core has on its GPUs.
void add_expert_levers(const Scenario& scenario, std::vector<Lever>& levers) {
  const LayoutSpace space{.tunes = true};
  const Tuning tuning(scenario, space);
  const LayoutChoice own = LayoutChoice::of(*scenario.job);
  if (const auto paired = tuning.overlapped(own); paired && tuning.allows(*paired))
    levers.push_back(
        {.steps = {{"Overlap expert all-to-all traffic with compute", {"job.stack.overlap_experts=true"}}}});
  Lever& dispatch = levers.emplace_back();
  for (const LayoutChoice& other : tuning.varied(own, LayoutField::dispatcher)) {
    const std::string_view name = name_of(other.techniques->dispatcher);
    dispatch.steps.push_back(
        {fmt::format("Another dispatcher: {}", name), {fmt::format("job.stack.dispatcher={}", name)}});
  }
  if (tuning.usual(own).techniques->cuda_graphs != own.techniques->cuda_graphs)
    levers.push_back({.steps = {{"Replay each layer from a CUDA graph",
                                 {"job.stack.cuda_graphs=true", "job.stack.graph_scope=layers"}}}});
}

}  // namespace

std::vector<Lever> software_levers(const Scenario& scenario) {
  const JobSpec& job = *scenario.job;
  const StackSpec& stack = job.stack;
  const Layout layout(job, scenario.cluster.gpus());
  const bool replicated = scenario.cluster.gpus() > layout.tensor * layout.pipeline;
  std::vector<Lever> levers;
  const auto offer = [&](bool applies, const char* summary, const std::vector<const char*>& switches) {
    const auto turned_on = [](const char* path) { return fmt::format("job.{}=true", path); };
    if (applies) levers.push_back({.steps = {{summary, mapped(switches, turned_on)}}});
  };
  offer(!job.flash_attention, "Use flash attention", {"flash_attention"});
  offer(!stack.fused_loss, "Fuse the loss into one kernel", {"stack.fused_loss"});
  offer(!stack.fused_norms || !stack.fused_pointwise, "Compile or fuse the norms and activations",
        {"stack.fused_norms", "stack.fused_pointwise"});
  offer(!stack.fused_optimizer, "Use a fused optimizer", {"stack.fused_optimizer"});
  offer(!stack.manual_gc && replicated, "Collect garbage at the same step on every rank",
        {"stack.manual_gc"});
  offer(!stack.overlap_gradients && replicated, "Reduce gradients during the backward pass",
        {"stack.overlap_gradients"});
  if (!stack.tuned_matmuls) return levers;  // The rest are Megatron-Core's.
  offer(!stack.overlap_weights && replicated && layout.zero() == 1,
        "Overlap gradient reduction and weight gathering with compute",
        {"stack.overlap_gradients", "stack.overlap_weights"});
  offer(!stack.overlap_pipeline && layout.virtual_stages() > 1, "Overlap pipeline sends with compute",
        {"stack.overlap_pipeline"});
  offer(!job.parallelism.tensor_overlap && layout.tensor > 1 && job.parallelism.sequence_parallel,
        "Overlap tensor-parallel traffic with its matmuls", {"parallelism.tensor_overlap"});
  offer(!stack.cuda_graphs && layout.model.experts == 0, "Replay the step from a CUDA graph",
        {"stack.cuda_graphs"});
  if (layout.model.experts > 0) add_expert_levers(scenario, levers);
  return levers;
}

}  // namespace clustersim
