#include "sim/study/optimize/layout_search.hpp"

#include <algorithm>
#include <queue>
#include <tuple>

#include "models/workload/parallelism/memory.hpp"
#include "sim/components/step/step_simulation.hpp"
#include "sim/engine/cancellation.hpp"
#include "sim/engine/parallel.hpp"
#include "sim/study/optimize/step_bound.hpp"
#include "sim/study/optimize/tuning.hpp"

namespace clustersim {
namespace {

// Layouts are taken so many at a time whatever the cores, so that the outcome does not depend on them.
constexpr std::size_t simulations_a_wave = 4;
constexpr std::size_t rehearsals_a_wave = 64;
/// The effort allows so many rehearsals for each simulation, which costs about as much as they do.
constexpr std::size_t rehearsals_a_simulation = 15;
/// Spent on each runner-up, once the best is certain.
constexpr std::size_t simulations_a_runner_up = 4;
/// An interleaving between the extremes may share the layers out more evenly, and so need a little less.
constexpr double uneven_stage_allowance = 1.25;

using Split = std::tuple<int, int, int, int, RankOrder>;

Split split_of(const LayoutChoice& choice) {
  const ParallelismSpec& parallelism = choice.parallelism;
  return {parallelism.tensor, parallelism.pipeline, parallelism.context, parallelism.expert,
          parallelism.order};
}

struct Candidate {
  Seconds bound;
  std::size_t order = 0;  // Of enumeration, which puts the plainer of two layouts first.
  bool is_family = false;
  LayoutChoice choice;

  bool operator>(const Candidate& other) const {
    return std::tie(bound, order) > std::tie(other.bound, other.order);
  }
};

using CandidateQueue = std::priority_queue<Candidate, std::vector<Candidate>, std::greater<>>;

Seconds least_bound(const CandidateQueue& queue) {
  return queue.empty() ? Seconds{unlimited} : queue.top().bound;
}

class Search {
 public:
  Search(const Scenario& scenario, const Options& options, const LayoutSpace& space, SearchEffort effort)
      : scenario_(scenario),
        options_(options),
        space_(space),
        effort_(effort),
        tuning_(scenario, space),
        bound_(scenario, options.seed) {}

  LayoutSearch run() {
    std::set<Split> splits;
    std::vector<LayoutChoice> overlapped;
    for (const LayoutChoice& plain : space_.families(*scenario_.job, scenario_.cluster)) {
      splits.insert(split_of(plain));
      const LayoutChoice family = tuning_.usual(plain);
      add_family(family);
      if (const auto other = tuning_.overlapped(family)) overlapped.push_back(*other);
    }
    result_.valid_splits = splits.size();
    search(1, effort_.most_simulations);
    // Overlap loosens the bounds, so those families would crowd out the rest of a short search.
    for (const LayoutChoice& family : overlapped) add_family(family);
    if (!overlapped.empty()) search(1, effort_.most_simulations);
    if (!result_.best.empty()) try_other_software();
    if (!result_.best.empty())
      result_.open_gap = std::max(
          0.0, 1 - std::min(least_bound(open_), least_bound(rehearsed_)) / result_.best.front().step_time);
    if (effort_.layouts > 1) search(effort_.layouts, (effort_.layouts - 1) * simulations_a_runner_up);
    result_.best.resize(std::min(result_.best.size(), effort_.layouts));
    return result_;
  }

 private:
  [[nodiscard]] int gpus() const { return scenario_.cluster.gpus(); }

  void add_family(const LayoutChoice& family) {
    throw_if_cancelled();
    open_.push({bound_.of_family(family.applied_to(*scenario_.job)), ++enumerated_, true, family});
  }

  /// What a layout must beat to be among the first `places`.
  [[nodiscard]] Seconds to_beat(std::size_t places) const {
    return result_.best.size() < places ? Seconds{unlimited} : result_.best[places - 1].step_time;
  }

  /// A split that already has a layout is not worth the few simulations left for the runners-up.
  [[nodiscard]] bool is_settled(const Candidate& candidate, std::size_t places) const {
    return places > 1 &&
           std::ranges::count(result_.best, split_of(candidate.choice),
                              [](const RankedLayout& ranked) { return split_of(ranked.choice); }) > 0;
  }

  void search(std::size_t places, std::size_t simulations) {
    const std::size_t last_simulation = result_.simulated + simulations;
    const std::size_t last_rehearsal = rehearsals_ + simulations * rehearsals_a_simulation;
    while (result_.simulated < last_simulation) {
      const bool affordable =
          rehearsals_ < last_rehearsal || (rehearsed_.empty() && result_.best.size() < places);
      if (affordable && least_bound(open_) < std::min(least_bound(rehearsed_), to_beat(places))) {
        rehearse(next_to_rehearse(places));
      } else if (least_bound(rehearsed_) < to_beat(places)) {
        simulate(next_to_simulate(places));
      } else {
        return;
      }
    }
  }

  [[nodiscard]] MemoryUse memory_of(const LayoutChoice& choice, const Layout& like) const {
    const JobSpec job = choice.applied_to(*scenario_.job);
    return memory_use(Layout(job, gpus(), &like), scenario_.cluster.node.gpu);
  }

  /// A family needs least with the widest sharding, and with no interleaving or the most.
  [[nodiscard]] bool some_might_fit(const std::vector<LayoutChoice>& members, const Layout& family) const {
    return std::ranges::any_of(members, [&](const LayoutChoice& member) {
      const ParallelismSpec& own = member.parallelism;
      const ParallelismSpec& first = members.front().parallelism;
      const bool extreme = own.virtual_stages == first.virtual_stages ||
                           own.virtual_stages == members.back().parallelism.virtual_stages;
      if (!extreme || own.shard_group != first.shard_group) return false;
      const MemoryUse memory = memory_of(member, family);
      return memory.peak() <= memory.usable * uneven_stage_allowance;
    });
  }

  void expand(const LayoutChoice& family) {
    throw_if_cancelled();
    for (const LayoutChoice& other : tuning_.partly_recomputed(family)) add_family(other);
    std::vector<LayoutChoice> members = space_.members(*scenario_.job, family, scenario_.cluster);
    std::erase_if(members, [&](const LayoutChoice& member) { return !tuning_.allows(member); });
    const JobSpec common = family.applied_to(*scenario_.job);
    const Layout like(common, gpus());
    if (!some_might_fit(members, like)) return;
    for (const LayoutChoice& member : members) {
      throw_if_cancelled();
      const JobSpec job = member.applied_to(*scenario_.job);
      open_.push({bound_.of_layout(Layout(job, gpus(), &like)), ++enumerated_, false, member});
    }
  }

  std::vector<Candidate> next_to_rehearse(std::size_t places) {
    std::vector<Candidate> wave;
    while (wave.size() < rehearsals_a_wave &&
           least_bound(open_) < std::min(least_bound(rehearsed_), to_beat(places))) {
      const Candidate next = open_.top();
      open_.pop();
      if (is_settled(next, places)) continue;
      if (next.is_family) {
        expand(next.choice);
      } else {
        wave.push_back(next);
      }
    }
    return wave;
  }

  [[nodiscard]] bool fits(const MemoryUse& memory) const {
    const NodeSpec& node = scenario_.cluster.node;
    return memory.peak() <= memory.usable * (1 - space_.spare_memory) &&
           memory.most_on_host() * node.gpus <= node.host.memory;
  }

  [[nodiscard]] bool fits(const LayoutChoice& choice) const {
    const JobSpec job = choice.applied_to(*scenario_.job);
    return fits(memory_use(Layout(job, gpus()), scenario_.cluster.node.gpu));
  }

  /// Recomputing only adds work, so it is worth trying only where the layout needs it.
  [[nodiscard]] bool is_worth_trying(LayoutChoice choice, const Layout& layout) const {
    if (!fits(memory_use(layout, scenario_.cluster.node.gpu))) return false;
    if (choice.recompute == Recompute::none || space_.kept.contains(LayoutField::recompute)) return true;
    choice.recompute = Recompute::none;
    return !fits(memory_of(choice, layout));
  }

  void rehearse(const std::vector<Candidate>& wave) {
    std::vector<std::optional<Seconds>> bounds(wave.size());
    const auto work = [&](std::size_t index) {
      const JobSpec job = wave[index].choice.applied_to(*scenario_.job);
      if (const Layout layout(job, gpus()); is_worth_trying(wave[index].choice, layout))
        bounds[index] = std::max(wave[index].bound, bound_.rehearsed(layout));
    };
    parallel_for(wave.size(), work, options_.threads);
    for (std::size_t index = 0; index < wave.size(); ++index) {
      if (!bounds[index]) continue;
      rehearsed_.push({*bounds[index], wave[index].order, false, wave[index].choice});
      ++rehearsals_;
    }
  }

  std::vector<LayoutChoice> next_to_simulate(std::size_t places) {
    std::vector<LayoutChoice> wave;
    std::set<Split> splits;
    for (; wave.size() < simulations_a_wave && least_bound(rehearsed_) < to_beat(places); rehearsed_.pop()) {
      const Candidate& next = rehearsed_.top();
      if (places == 1 || (!is_settled(next, places) && splits.insert(split_of(next.choice)).second))
        wave.push_back(tuning_.trimmed(next.choice, [&](const LayoutChoice& less) { return fits(less); }));
    }
    return wave;
  }

  /// The stack's settings hardly move the best layout, so they are tried on it alone, one after another.
  void try_other_software() {
    using enum LayoutField;
    for (const LayoutField setting : {dispatcher, overlap_experts, cuda_graphs}) {
      std::vector<LayoutChoice> others = tuning_.varied(result_.best.front().choice, setting);
      std::erase_if(others, [&](const LayoutChoice& other) { return !fits(other); });
      simulate(others);
    }
  }

  void simulate(const std::vector<LayoutChoice>& wave) {
    std::vector<std::optional<Seconds>> times(wave.size());
    const auto work = [&](std::size_t index) {
      JobSpec job = wave[index].applied_to(*scenario_.job);
      if (space_.as_launched && megatron_blocks_sends(job.stack, job.parallelism))
        job.stack.overlap_pipeline = false;
      try {
        times[index] =
            simulate_step(Layout(job, gpus()), scenario_.cluster, scenario_.calibration, {}, options_)
                .timing.time;
      } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): `run` would refuse it too.
      } catch (const Infeasible&) {  // NOLINT(bugprone-empty-catch): its routes cross a dead link.
      }
    };
    parallel_for(wave.size(), work, options_.threads);
    result_.simulated += wave.size();
    for (std::size_t index = 0; index < wave.size(); ++index) {
      if (times[index]) result_.best.push_back({wave[index], *times[index]});
    }
    // Of two as fast, the one that leaves the job's techniques alone.
    const Techniques own = Techniques::of(*scenario_.job);
    std::ranges::stable_sort(result_.best, {}, [&](const RankedLayout& ranked) {
      return std::pair(ranked.step_time, ranked.choice.techniques != own);
    });
    std::set<Split> seen;
    std::erase_if(result_.best,
                  [&](const RankedLayout& ranked) { return !seen.insert(split_of(ranked.choice)).second; });
  }

  const Scenario& scenario_;
  const Options& options_;
  const LayoutSpace& space_;
  SearchEffort effort_;
  Tuning tuning_;
  StepBound bound_;
  CandidateQueue open_;
  CandidateQueue rehearsed_;
  std::size_t rehearsals_ = 0;
  std::size_t enumerated_ = 0;
  LayoutSearch result_;
};

}  // namespace

LayoutSearch search_layouts(const Scenario& scenario, const Options& options, const LayoutSpace& space,
                            SearchEffort effort) {
  LayoutSearch search = Search(scenario, options, space, effort).run();
  if (!search.best.empty() || !space.inside_racks || scenario.cluster.nodes_per_domain() == 1) return search;
  LayoutSpace anywhere = space;
  anywhere.inside_racks = false;
  return Search(scenario, options, anywhere, effort).run();
}

std::optional<LayoutChoice> best_layout(const Scenario& scenario, const Options& options, LayoutSpace space) {
  space.megatron_only =
      megatron_objection(*scenario.job, LayoutChoice::of(*scenario.job), scenario.cluster.gpus()).empty();
  const LayoutSearch search = search_layouts(scenario, options, space);
  return search.best.empty() ? std::nullopt : std::optional(search.best.front().choice);
}

}  // namespace clustersim
