#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "sim/engine/options.hpp"
#include "sim/study/optimize/layout_choice.hpp"

namespace clustersim {

struct RankedLayout {
  LayoutChoice choice;
  Seconds step_time;
};

struct LayoutSearch {
  /// The fastest layout of each split of the GPUs, the best first. Empty if none fits in memory.
  std::vector<RankedLayout> best;
  std::size_t valid_splits = 0;
  std::size_t simulated = 0;
  /// How much faster, as a fraction, a layout that was never simulated could be. Zero proves the optimum.
  double open_gap = 0;
};

struct SearchEffort {
  std::size_t layouts = 1;  // To return. Only the first is searched for in full.
  std::size_t most_simulations = 200;
};

/// Branch and bound: layouts that fit are simulated in the order of a lower bound on their step, which is
/// refined as they come up, until no bound is below the best step found. The scenario's job is a transformer,
/// and its own layout need not be valid.
LayoutSearch search_layouts(const Scenario& scenario, const Options& options, const LayoutSpace& space = {},
                            SearchEffort effort = {});

/// The fastest that fits in memory, if any does, for a job that runs now: one that Megatron-LM launches is
/// not given one that it does not.
std::optional<LayoutChoice> best_layout(const Scenario& scenario, const Options& options,
                                        LayoutSpace space = {});

}  // namespace clustersim
