#include "sim/study/optimize/memory_screen.hpp"

#include <algorithm>
#include <ranges>

#include "models/workload/parallelism/memory_floor.hpp"

namespace clustersim {
namespace {

/// An interleaving between the extremes may share the layers out more evenly, and so need a little less.
constexpr double uneven_stage_allowance = 1.25;

}  // namespace

Split split_of(const LayoutChoice& choice) {
  const ParallelismSpec& parallelism = choice.parallelism;
  return {parallelism.tensor, parallelism.pipeline, parallelism.context, parallelism.expert,
          parallelism.order};
}

MemoryScreen::MemoryScreen(const Scenario& scenario, const LayoutSpace& space)
    : scenario_(scenario), space_(space), usable_(usable_memory(*scenario.job, scenario.cluster.node.gpu)) {}

MemoryScreen::Need MemoryScreen::least_need(const std::vector<LayoutChoice>& shardings, const Layout& like,
                                            Bytes enough) const {
  Need least;
  // The higher ZeRO levels come last, and mostly need less.
  for (const LayoutChoice& choice : shardings | std::views::reverse) {
    if (choice.parallelism.shard_group != shardings.front().parallelism.shard_group) continue;
    if (choice.parallelism.zero == 0 && shardings.front().parallelism.zero == 1) continue;
    const JobSpec job = choice.applied_to(*scenario_.job);
    const StageMemory memory = memory_floor(Layout(job, like.gpus, &like));
    least = {std::min(least.state, memory.weights + memory.gradients + memory.optimizer),
             std::min(least.total, memory.total())};
    if (least.total <= enough) break;
  }
  return least;
}

bool MemoryScreen::any_might_fit(const std::vector<LayoutChoice>& shardings, const Layout& like) const {
  const Bytes limit = usable_ * (1 - space_.spare_memory);
  return least_need(shardings, like, limit).total <= limit;
}

/// A family needs least with no interleaving or the most, and no less with twice the micro-batch.
bool MemoryScreen::family_might_fit(const LayoutChoice& family) {
  if (state_is_too_large(family)) return false;
  const Techniques techniques = family.techniques.value_or(Techniques{});
  MicroBatches& known =
      known_[{split_of(family), family.parallelism.sequence_parallel, family.recompute,
              techniques.overlap_experts, techniques.recompute_modules, techniques.recompute_layers}];
  const int size = family.micro_batch;
  if (size <= known.largest_passed) return true;
  if (known.smallest_failed && size % *known.smallest_failed == 0) return false;

  const JobSpec& job = *scenario_.job;
  const auto first_allowed = [&](const auto& interleavings) {
    std::vector<LayoutChoice> shardings;
    for (const LayoutChoice& choice : interleavings) {
      shardings = space_.shardings(job, choice, scenario_.cluster);
      if (!shardings.empty()) break;
    }
    return shardings;
  };
  const std::vector<LayoutChoice> interleavings = space_.interleavings(job, family);
  const std::vector<LayoutChoice> fewest = first_allowed(interleavings);
  if (fewest.empty()) return false;
  const JobSpec common = family.applied_to(job);
  const Layout like(common, scenario_.cluster.gpus());
  const Bytes limit = usable_ * (interleavings.size() > 1 ? uneven_stage_allowance : 1);
  Need need = least_need(fewest, like, limit);
  if (need.total > limit && interleavings.size() > 1) {
    const Need interleaved = least_need(first_allowed(interleavings | std::views::reverse), like, limit);
    need = {std::min(need.state, interleaved.state), std::min(need.total, interleaved.total)};
  }
  if (need.total <= limit) {
    known.largest_passed = size;
    return true;
  }
  known.smallest_failed = std::min(size, known.smallest_failed.value_or(size));
  // No other family of the split may be sharded in a way that this one may not.
  if (need.state > limit && size == 1 && family.recompute == Recompute::none)
    state_too_large_.insert(split_of(family));
  return false;
}

bool MemoryScreen::fits(const LayoutChoice& choice, const Layout* like) const {
  const NodeSpec& node = scenario_.cluster.node;
  const JobSpec job = choice.applied_to(*scenario_.job);
  const Layout layout(job, scenario_.cluster.gpus(), like);
  const Bytes limit = usable_ * (1 - space_.spare_memory);
  if (layout.pipeline > 2 && memory_floor(layout).total() > limit) return false;
  const MemoryUse memory = memory_use(layout, node.gpu);
  return memory.peak() <= limit && memory.most_on_host() * node.gpus <= node.host.memory;
}

}  // namespace clustersim
