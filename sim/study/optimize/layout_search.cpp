#include "sim/study/optimize/layout_search.hpp"

#include <algorithm>
#include <queue>
#include <span>
#include <tuple>

#include "sim/components/step/step_simulation.hpp"
#include "sim/engine/cancellation.hpp"
#include "sim/engine/parallel.hpp"
#include "sim/study/optimize/memory_screen.hpp"
#include "sim/study/optimize/step_bound.hpp"
#include "sim/study/optimize/tuning.hpp"

namespace clustersim {
namespace {

// Layouts are taken so many at a time whatever the cores, so that the outcome does not depend on them. The
// first waves are smaller, since the first results rule most of the rest out.
constexpr std::size_t simulations_a_wave = 4;
constexpr std::size_t rehearsals_a_wave = 64;
/// The effort allows so many rehearsals for each simulation, which costs about as much as they do.
constexpr std::size_t rehearsals_a_simulation = 15;
/// Spent on each runner-up, once the best is certain.
constexpr std::size_t simulations_a_runner_up = 4;
/// For a suggestion, which need not be proved the best. Rehearsals get patience in proportion.
constexpr SearchEffort advisory_effort{.patience = 12};

/// How many layouts a candidate stands for. Each level is expanded into the next.
enum class Level {
  split,         // Every micro-batch of consecutive families, either with full recompute or without.
  family,        // Every interleaving and sharding.
  interleaving,  // Every sharding.
  layout
};

struct Candidate {
  Seconds bound;
  std::size_t order = 0;  // Of enumeration, which puts the plainer of two layouts first.
  Level level = Level::layout;
  LayoutChoice choice;
  std::span<const LayoutChoice> families;  // Of a split, before any tuning.
  bool overlaps_experts = false;           // Those are to be tuned so.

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
  Search(const Scenario& scenario, const Options& options, const LayoutSpace& space, SearchEffort effort,
         const TaskProgress& progress)
      : scenario_(scenario),
        options_(options),
        space_(space),
        effort_(effort),
        progress_(progress),
        tuning_(scenario, space),
        memory_(scenario, space),
        bound_(scenario, options.seed),
        families_(space.families(*scenario.job, scenario.cluster)) {}

  LayoutSearch run() {
    std::set<Split> splits;
    for (const LayoutChoice& family : families_) splits.insert(split_of(family));
    result_.valid_splits = splits.size();
    add_splits(false);
    search(1, effort_.most_simulations);
    // Overlap loosens the bounds, so those families would crowd out the rest of a short search.
    if (add_splits(true)) search(1, effort_.most_simulations);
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

  [[nodiscard]] JobSpec job_of(const LayoutChoice& choice) const {
    JobSpec job = choice.applied_to(*scenario_.job);
    if (space_.as_launched && megatron_blocks_sends(job.stack, job.parallelism))
      job.stack.overlap_pipeline = false;
    return job;
  }

  static LayoutChoice without_recompute(LayoutChoice choice) {
    choice.recompute = Recompute::none;
    if (!choice.techniques) return choice;
    choice.techniques->recompute_modules.clear();
    choice.techniques->recompute_layers.reset();
    return choice;
  }

  void add(Seconds bound, Level level, LayoutChoice choice) {
    open_.push({bound, ++enumerated_, level, std::move(choice)});
  }

  [[nodiscard]] std::optional<LayoutChoice> tuned(const LayoutChoice& plain, bool overlaps_experts) const {
    return overlaps_experts ? tuning_.overlapped(tuning_.usual(plain)) : tuning_.usual(plain);
  }

  /// False if there are none.
  bool add_splits(bool overlaps_experts) {
    const std::size_t before = enumerated_;
    for (std::span<const LayoutChoice> left(families_); !left.empty();) {
      throw_if_cancelled();
      if (progress_) progress_("layout families", families_.size() - left.size(), families_.size());
      const auto differs = [&](const LayoutChoice& other) {
        return other.parallelism != left.front().parallelism;
      };
      const std::span<const LayoutChoice> families(left.begin(), std::ranges::find_if(left, differs));
      left = left.subspan(families.size());
      const std::optional<LayoutChoice> first = tuned(families.front(), overlaps_experts);
      if (!first || memory_.state_is_too_large(*first)) continue;
      const bool full = first->recompute == Recompute::full;
      const Seconds bound = bound_.of_split(job_of(full ? *first : without_recompute(*first)));
      open_.push({bound, ++enumerated_, Level::split, *first, families, overlaps_experts});
    }
    return enumerated_ > before;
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
    const std::size_t all = last_simulation + last_rehearsal;
    const std::size_t patience = effort_.patience.value_or(simulations);
    improved_at_ = result_.simulated;
    rehearsal_improved_at_ = rehearsals_;
    while (result_.simulated < last_simulation && result_.simulated - improved_at_ < patience) {
      if (progress_) progress_("layouts at most", std::min(all, result_.simulated + rehearsals_), all);
      const bool promising = rehearsals_ - rehearsal_improved_at_ < patience * rehearsals_a_simulation;
      const bool affordable =
          (promising && rehearsals_ < last_rehearsal) || (rehearsed_.empty() && result_.best.size() < places);
      if (affordable && least_bound(open_) < std::min(least_bound(rehearsed_), to_beat(places))) {
        rehearse(next_to_rehearse(places));
      } else if (least_bound(rehearsed_) < to_beat(places)) {
        simulate(next_to_simulate(places, last_simulation - result_.simulated));
      } else {
        return;
      }
    }
  }

  /// Full recompute is much slower than the rest, so it waits for its own turn.
  void expand_split(const Candidate& split) {
    const bool full = split.choice.recompute == Recompute::full;
    bool deferred = false;
    for (const LayoutChoice& plain : split.families) {
      if (memory_.state_is_too_large(plain)) return;
      const bool belongs = (plain.recompute == Recompute::full) == full;
      if (!belongs && (full || deferred)) continue;
      const std::optional<LayoutChoice> family = tuned(plain, split.overlaps_experts);
      if (!family) continue;
      if (!belongs) {
        open_.push({std::max(split.bound, bound_.of_split(job_of(*family))), ++enumerated_, Level::split,
                    *family, split.families, split.overlaps_experts});
        deferred = true;
        continue;
      }
      add_family(*family);
      for (const LayoutChoice& other : tuning_.partly_recomputed(*family)) add_family(other);
    }
  }

  /// Where recompute may be trimmed to less, only a bound without it holds.
  void add_family(const LayoutChoice& family) {
    if (!memory_.family_might_fit(family)) return;
    const bool whole = family.recompute == Recompute::full && !job_of(family).recompute_layers;
    const bool trimmed = tuning_.can_trim(family) && !whole;
    add(bound_.of_family(job_of(trimmed ? without_recompute(family) : family)), Level::family, family);
  }

  [[nodiscard]] std::vector<LayoutChoice> shardings_of(const LayoutChoice& choice) const {
    if (!tuning_.allows(choice)) return {};
    return space_.shardings(*scenario_.job, choice, scenario_.cluster);
  }

  void expand_family(const LayoutChoice& family) {
    const JobSpec common = job_of(family);
    const Layout like(common, gpus());
    for (const LayoutChoice& choice : space_.interleavings(*scenario_.job, family)) {
      if (shardings_of(choice).empty()) continue;
      const JobSpec job = job_of(tuning_.can_trim(choice) ? without_recompute(choice) : choice);
      add(bound_.of_interleaving(job, &like), Level::interleaving, choice);
    }
  }

  void expand_interleaving(const LayoutChoice& choice) {
    const JobSpec common = job_of(choice);
    const Layout like(common, gpus());
    const std::vector<LayoutChoice> shardings = shardings_of(choice);
    if (!memory_.any_might_fit(shardings, like)) return;
    for (LayoutChoice member : shardings) {
      if (tuning_.can_trim(member)) {
        if (!is_worth_trying(member, &like)) continue;
        member = tuning_.trimmed(member, [&](const LayoutChoice& less) { return memory_.fits(less, &like); });
        if (!trimmed_.insert(member.summary()).second) continue;
      }
      const JobSpec job = job_of(member);
      add(bound_.of_layout(Layout(job, gpus(), &like)), Level::layout, member);
    }
  }

  std::vector<Candidate> next_to_rehearse(std::size_t places) {
    std::vector<Candidate> wave;
    while (wave.size() < std::min(rehearsals_ + 1, rehearsals_a_wave) &&
           least_bound(open_) < std::min(least_bound(rehearsed_), to_beat(places))) {
      throw_if_cancelled();
      const Candidate next = open_.top();
      open_.pop();
      if (is_settled(next, places)) continue;
      switch (next.level) {
        case Level::split: expand_split(next); break;
        case Level::family: expand_family(next.choice); break;
        case Level::interleaving: expand_interleaving(next.choice); break;
        case Level::layout: wave.push_back(next);
      }
    }
    return wave;
  }

  /// Recomputing only adds work, so it is worth trying only where the layout needs it.
  [[nodiscard]] bool is_worth_trying(LayoutChoice choice, const Layout* like) const {
    if (!memory_.fits(choice, like)) return false;
    if (choice.recompute == Recompute::none || space_.kept.contains(LayoutField::recompute)) return true;
    choice.recompute = Recompute::none;
    return !memory_.fits(choice, like);
  }

  void rehearse(const std::vector<Candidate>& wave) {
    std::vector<std::optional<Seconds>> bounds(wave.size());
    const auto work = [&](std::size_t index) {
      const JobSpec job = job_of(wave[index].choice);
      if (const Layout layout(job, gpus()); is_worth_trying(wave[index].choice, &layout))
        bounds[index] = std::max(wave[index].bound, bound_.rehearsed(layout));
    };
    parallel_for(wave.size(), work, options_.threads);
    for (std::size_t index = 0; index < wave.size(); ++index) {
      if (!bounds[index]) continue;
      rehearsed_.push({*bounds[index], wave[index].order, Level::layout, wave[index].choice});
      ++rehearsals_;
      if (*bounds[index] >= least_rehearsed_) continue;
      least_rehearsed_ = *bounds[index];
      rehearsal_improved_at_ = rehearsals_;
    }
  }

  std::vector<LayoutChoice> next_to_simulate(std::size_t places, std::size_t most) {
    const std::size_t size = std::min({result_.simulated + 1, simulations_a_wave, most});
    std::vector<LayoutChoice> wave;
    std::set<Split> splits;
    for (; wave.size() < size && least_bound(rehearsed_) < to_beat(places); rehearsed_.pop()) {
      const Candidate& next = rehearsed_.top();
      if (places == 1 || (!is_settled(next, places) && splits.insert(split_of(next.choice)).second))
        wave.push_back(next.choice);
    }
    return wave;
  }

  /// The stack's settings hardly move the best layout, so they are tried on it alone, one after another.
  void try_other_software() {
    using enum LayoutField;
    for (const LayoutField setting : {dispatcher, overlap_experts, cuda_graphs}) {
      std::vector<LayoutChoice> others = tuning_.varied(result_.best.front().choice, setting);
      std::erase_if(others, [&](const LayoutChoice& other) { return !memory_.fits(other); });
      simulate(others);
    }
  }

  void simulate(const std::vector<LayoutChoice>& wave) {
    std::vector<std::optional<Seconds>> times(wave.size());
    const auto work = [&](std::size_t index) {
      const JobSpec job = job_of(wave[index]);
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
      if (!times[index]) continue;
      if (*times[index] < to_beat(1)) improved_at_ = result_.simulated;
      result_.best.push_back({wave[index], *times[index]});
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
  const TaskProgress& progress_;
  Tuning tuning_;
  MemoryScreen memory_;
  StepBound bound_;
  std::vector<LayoutChoice> families_;
  std::set<std::string> trimmed_;  // Several layouts can be trimmed to the same.
  CandidateQueue open_;
  CandidateQueue rehearsed_;
  std::size_t rehearsals_ = 0;
  std::size_t enumerated_ = 0;
  Seconds least_rehearsed_{unlimited};
  // The counts of simulations and of rehearsals when each last gave a faster step.
  std::size_t improved_at_ = 0;
  std::size_t rehearsal_improved_at_ = 0;
  LayoutSearch result_;
};

}  // namespace

LayoutSearch search_layouts(const Scenario& scenario, const Options& options, const LayoutSpace& space,
                            SearchEffort effort, const TaskProgress& progress) {
  LayoutSearch search = Search(scenario, options, space, effort, progress).run();
  if (!search.best.empty() || !space.inside_racks || scenario.cluster.nodes_per_domain() == 1) return search;
  LayoutSpace anywhere = space;
  anywhere.inside_racks = false;
  return Search(scenario, options, anywhere, effort, progress).run();
}

std::optional<LayoutChoice> best_layout(const Scenario& scenario, const Options& options, LayoutSpace space,
                                        const TaskProgress& progress) {
  space.megatron_only =
      megatron_objection(*scenario.job, LayoutChoice::of(*scenario.job), scenario.cluster.gpus()).empty();
  const LayoutSearch search = search_layouts(scenario, options, space, advisory_effort, progress);
  return search.best.empty() ? std::nullopt : std::optional(search.best.front().choice);
}

}  // namespace clustersim
