#pragma once

#include <array>
#include <string_view>

#include "models/units/units.hpp"

namespace clustersim {

/// What a GPU-second is booked to. The first `step_causes` occur within a training step.
enum class Cause {
  compute,
  recompute,
  optimizer,
  slowdown,
  imbalance,
  tensor_comm,
  context_comm,
  expert_comm,
  pipeline_comm,
  pipeline_bubble,
  data_parallel_comm,
  data_wait,
  checkpoint,
  straggler,
  lost_work,
  restart,
  waiting_for_nodes,
  startup,
  queued,
  ingest,
  stopped,
  generation,
  generation_tail,
  waiting_for_rollouts,
  waiting_for_training,
  weight_sync,
};
inline constexpr std::size_t step_causes = 11;
inline constexpr std::size_t run_causes = 26;

constexpr bool in_step(Cause cause) {
  return cause <= Cause::data_parallel_comm || cause >= Cause::generation;
}
/// The work that the job is there to do.
constexpr bool is_useful(Cause cause) {
  return cause == Cause::compute || cause == Cause::optimizer || cause == Cause::generation;
}

constexpr std::array<std::string_view, run_causes> names_of(Cause) {
  return {"compute",
          "recompute",
          "optimizer",
          "slowdown",
          "imbalance",
          "tensor_comm",
          "context_comm",
          "expert_comm",
          "pipeline_comm",
          "pipeline_bubble",
          "data_parallel_comm",
          "data_wait",
          "checkpoint",
          "straggler",
          "lost_work",
          "restart",
          "waiting_for_nodes",
          "startup",
          "queued",
          "ingest",
          "stopped",
          "generation",
          "generation_tail",
          "waiting_for_rollouts",
          "waiting_for_training",
          "weight_sync"};
}

constexpr std::string_view in_words(Cause cause) {
  constexpr std::array<std::string_view, run_causes> words{"compute",
                                                           "recomputing activations",
                                                           "the optimizer",
                                                           "kernel slowdown",
                                                           "waiting for the slowest GPU",
                                                           "tensor-parallel traffic",
                                                           "context-parallel traffic",
                                                           "traffic between experts",
                                                           "pipeline traffic",
                                                           "the pipeline bubble",
                                                           "data-parallel traffic",
                                                           "waiting for data",
                                                           "checkpointing",
                                                           "stragglers",
                                                           "work lost to failures",
                                                           "restarting",
                                                           "waiting for repairs",
                                                           "starting up",
                                                           "queueing",
                                                           "ingesting the data",
                                                           "operational stops",
                                                           "generating",
                                                           "waiting for the longest responses",
                                                           "waiting for the generator",
                                                           "waiting for the trainer",
                                                           "weight sync"};
  return words[static_cast<std::size_t>(cause)];
}

template <class Amount>
struct ByCause {
  std::array<Amount, run_causes> amounts{};

  Amount& operator[](Cause cause) { return amounts[static_cast<std::size_t>(cause)]; }
  Amount operator[](Cause cause) const { return amounts[static_cast<std::size_t>(cause)]; }
  void add(const ByCause& other, double times = 1) {
    for (std::size_t cause = 0; cause < run_causes; ++cause) amounts[cause] += other.amounts[cause] * times;
  }
  [[nodiscard]] Amount total() const {
    Amount sum{};
    for (const Amount amount : amounts) sum += amount;
    return sum;
  }
};

/// Mean seconds per GPU.
using Breakdown = ByCause<Seconds>;

}  // namespace clustersim
