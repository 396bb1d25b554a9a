#pragma once

#include "sim/study/optimize/layout_search.hpp"

namespace clustersim {

/// How a job that generates uses its GPUs.
struct RoundChoice {
  Sets sets;
  std::string summary;
  Seconds step_time;
};

struct RoundSearch {
  std::vector<RoundChoice> best;  // The fastest first. Empty if nothing fits in memory.
  std::size_t simulated = 0;
};

/// What stays as the scenario has it.
struct RoundKept {
  bool split = false;
  bool generator = false;
};

/// The generator's layout, the trainer's and, where they are separate, how they split the GPUs: in eighths,
/// and as the job has it. `space` is the trainer's.
RoundSearch search_rounds(const Scenario& scenario, const Options& options, LayoutSpace space,
                          RoundKept kept = {}, const TaskProgress& progress = {});

/// The training side of an RL job, with a batch that many layouts divide.
Scenario trainer_scenario(const Scenario& scenario);

/// The GPUs times a power of two, near `wanted`.
int divisible_batch(int gpus, double wanted);

}  // namespace clustersim
