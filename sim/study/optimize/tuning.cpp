#include "sim/study/optimize/tuning.hpp"

#include <algorithm>
#include <set>

#include "models/workload/layers/part.hpp"

namespace clustersim {
namespace {

/// Callers give the month in which Megatron-Core gained a technique, roughly.
bool is_megatron_since(const StackSpec& stack, int year, int month) {
  return stack.tuned_matmuls && (!stack.release || stack.release >= month_of(year, month));
}

/// Those that the vendors' recipes redo. `mlp` is cheap only where few layers are dense.
std::vector<Module> cheap_modules_of(const JobSpec& job) {
  JobSpec plain = job;
  plain.parallelism = {};
  const unsigned present = modules_in(Layout(plain, 1));
  std::vector modules{Module::mlp, Module::mla_up_proj, Module::moe_act, Module::layernorm};
  const bool sparse = (present & bit_of(Module::moe)) != 0;
  std::erase_if(modules, [&](Module module) {
    return (present & bit_of(module)) == 0 || (module == Module::mlp && !sparse);
  });
  return modules;
}

LayoutChoice changed(LayoutChoice choice, auto change) {
  change(*choice.techniques);
  return choice;
}

}  // namespace

Tuning::Tuning(const Scenario& scenario, const LayoutSpace& space)
    : job_(*scenario.job), space_(space), own_(Techniques::of(job_)) {
  const StackSpec& stack = job_.stack;
  const GpuSpec& gpu = scenario.cluster.node.gpu;
  if (is_free(LayoutField::recompute) && is_megatron_since(stack, 2025, 5))
    cheap_modules_ = cheap_modules_of(job_);
  if (!(job_.model.experts > 0)) return;
  const bool recent_gpu = gpu.fp8_flops && gpu.nvlink.bandwidth > Bandwidth{};
  const bool hybrid = recent_gpu && gpu.nvlink.switched && is_megatron_since(stack, 2025, 11);
  has_layer_graphs_ = hybrid && is_free(LayoutField::cuda_graphs) && !stack.cuda_graphs;
  has_overlap_ = is_free(LayoutField::overlap_experts) && is_megatron_since(stack, 2025, 9);
  if (!is_free(LayoutField::dispatcher) || !recent_gpu || !is_megatron_since(stack, 2025, 3)) return;
  if (hybrid) dispatchers_.push_back(Dispatcher::hybridep);
  dispatchers_.push_back(Dispatcher::deepep);
  if (!stack.dispatcher_sms) dispatchers_.push_back(Dispatcher::all_to_all);
  std::erase(dispatchers_, own_.dispatcher);
  dispatchers_.insert(stack.fuses_dispatch() ? dispatchers_.begin() : dispatchers_.end(), own_.dispatcher);
}

bool Tuning::is_free(LayoutField field) const { return space_.tunes && !space_.kept.contains(field); }

int Tuning::layers_of_a_rank(const LayoutChoice& choice) const {
  return (*job_.model.layers - 1) / choice.parallelism.pipeline + 1;
}

LayoutChoice Tuning::usual(LayoutChoice family) const {
  if (!space_.tunes) return family;
  Techniques& techniques = family.techniques.emplace(own_);
  if (is_free(LayoutField::recompute)) {
    if (family.recompute != Recompute::selective) techniques.recompute_modules.clear();
    techniques.recompute_layers.reset();
  }
  if (!dispatchers_.empty() && family.parallelism.expert > 1) techniques.dispatcher = dispatchers_.front();
  if (has_layer_graphs_ && family.recompute != Recompute::full) {
    techniques.cuda_graphs = true;
    techniques.graph_scope = GraphScope::layers;
  }
  return family;
}

std::optional<LayoutChoice> Tuning::overlapped(LayoutChoice family) const {
  const ParallelismSpec& parallelism = family.parallelism;
  if (!has_overlap_ || own_.overlap_experts || parallelism.expert == 1 ||
      parallelism.schedule != Schedule::one_f_one_b || family.recompute == Recompute::full ||
      std::ranges::count(family.techniques->recompute_modules, Module::moe) > 0)
    return std::nullopt;
  family.techniques->overlap_experts = true;
  return family;
}

std::vector<LayoutChoice> Tuning::partly_recomputed(const LayoutChoice& family) const {
  std::vector<LayoutChoice> found;
  if (!is_free(LayoutField::recompute) || family.recompute != Recompute::none) return found;
  if (!cheap_modules_.empty()) {
    found.push_back(changed(family, [&](Techniques& own) { own.recompute_modules = cheap_modules_; }));
    found.back().recompute = Recompute::selective;
  }
  if (family.techniques->overlap_experts && !own_.overlap_experts) return found;
  const int layers = layers_of_a_rank(family);
  for (const int count : std::set{layers / 4, layers / 2, own_.recompute_layers.value_or(0)}) {
    if (count == 0) continue;
    found.push_back(changed(family, [&](Techniques& own) {
      own.recompute_layers = count;
      own.cuda_graphs = own_.cuda_graphs;
      own.graph_scope = own_.graph_scope;
    }));
    found.back().recompute = Recompute::full;
  }
  return found;
}

/// Megatron pairs passes under a pipeline only if it is interleaved, and never with full recompute.
/// Interleaved, it counts the layers to recompute in each chunk, which is not what is simulated.
bool Tuning::allows(const LayoutChoice& member) const {
  if (!member.techniques) return true;
  const ParallelismSpec& parallelism = member.parallelism;
  const std::optional<int> layers = member.techniques->recompute_layers;
  if (layers && layers != own_.recompute_layers && parallelism.virtual_stages > 1) return false;
  const bool pairs = member.techniques->overlap_experts && parallelism.expert > 1 &&
                     parallelism.schedule == Schedule::one_f_one_b;
  if (!pairs || (own_.overlap_experts && !space_.megatron_only)) return true;
  return member.recompute != Recompute::full && (parallelism.pipeline == 1 || parallelism.virtual_stages > 1);
}

bool Tuning::can_trim(const LayoutChoice& choice) const {
  return is_free(LayoutField::recompute) &&
         (choice.techniques->recompute_modules.size() > 1 ||
          (choice.recompute == Recompute::full && choice.parallelism.virtual_stages == 1));
}

LayoutChoice Tuning::trimmed(LayoutChoice choice,
                             const std::function<bool(const LayoutChoice&)>& fits) const {
  if (!can_trim(choice)) return choice;
  const auto take_if_it_fits = [&](auto change) {
    LayoutChoice lighter = changed(choice, change);
    const bool taken = fits(lighter);
    if (taken) choice = std::move(lighter);
    return taken;
  };
  for (const Module module : std::vector(choice.techniques->recompute_modules)) {
    if (choice.techniques->recompute_modules.size() > 1)
      take_if_it_fits([&](Techniques& own) { std::erase(own.recompute_modules, module); });
  }
  if (choice.recompute != Recompute::full || choice.parallelism.virtual_stages > 1) return choice;
  for (int too_few = 0, enough = choice.techniques->recompute_layers.value_or(layers_of_a_rank(choice));
       enough - too_few > 1;) {
    const int count = (too_few + enough) / 2;
    (take_if_it_fits([&](Techniques& own) { own.recompute_layers = count; }) ? enough : too_few) = count;
  }
  return choice;
}

std::vector<LayoutChoice> Tuning::varied(const LayoutChoice& choice, LayoutField setting) const {
  std::vector<LayoutChoice> found;
  if (!is_free(setting)) return found;
  const auto add = [&](auto change) {
    if (LayoutChoice other = changed(choice, change); other.techniques != choice.techniques)
      found.push_back(std::move(other));
  };
  if (setting == LayoutField::dispatcher && choice.parallelism.expert > 1) {
    for (const Dispatcher dispatcher : dispatchers_)
      add([&](Techniques& own) { own.dispatcher = dispatcher; });
  } else if (setting == LayoutField::overlap_experts && has_overlap_) {
    add([](Techniques& own) { own.overlap_experts = false; });
  } else if (setting == LayoutField::cuda_graphs) {
    add([&](Techniques& own) {
      own.cuda_graphs = own_.cuda_graphs;
      own.graph_scope = own_.graph_scope;
    });
  }
  return found;
}

}  // namespace clustersim
