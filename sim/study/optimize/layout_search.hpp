#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "sim/engine/options.hpp"
#include "sim/study/runner/tasks.hpp"
#include "sim/study/runner/trial.hpp"

namespace clustersim {

/// What a team tunes together with its layout.
struct Techniques {
  std::vector<Module> recompute_modules;
  std::optional<int> recompute_layers;
  Dispatcher dispatcher = Dispatcher::all_to_all;
  bool overlap_experts = false;
  bool cuda_graphs = false;
  GraphScope graph_scope = GraphScope::step;

  static Techniques of(const JobSpec& job);
  bool operator==(const Techniques&) const = default;
};

/// The fields that change how fast a job runs, and not what it learns.
struct LayoutChoice {
  ParallelismSpec parallelism;
  int micro_batch = 1;
  Recompute recompute = Recompute::none;
  std::optional<Techniques> techniques = std::nullopt;  // Without them, the job keeps its own.

  static LayoutChoice of(const JobSpec& job) {
    return {job.parallelism, job.micro_batch, job.recompute, Techniques::of(job)};
  }
  [[nodiscard]] JobSpec applied_to(JobSpec job) const;
  /// What turns the scenario's layout into this one, and holds its batch.
  [[nodiscard]] Sets sets_over(const Scenario& scenario) const;
  /// False for ZeRO 2 or 3 under a pipeline, and for interleaved micro-batches that do not divide by the
  /// stages.
  [[nodiscard]] bool megatron_launches(int global_batch, int gpus) const;
  /// "tensor 8, pipeline 16 x 3, micro-batch 1, ZeRO 1".
  [[nodiscard]] std::string summary() const;
};

/// Why Megatron-LM would refuse the job so laid out; empty if it launches.
std::string_view megatron_objection(const JobSpec& job, const LayoutChoice& choice, int gpus);

/// Megatron-Core overlaps a pipeline's sends only when it interleaves, whatever the job's stack says.
bool megatron_blocks_sends(const StackSpec& stack, const ParallelismSpec& parallelism);

enum class LayoutField {
  tensor,
  pipeline,
  context,
  expert,
  virtual_stages,
  zero,
  shard_group,
  sequence_parallel,
  tensor_overlap,
  micro_batch,
  recompute,
  dispatcher,
  overlap_experts,
  cuda_graphs,
  order
};
constexpr std::array<std::string_view, 15> names_of(LayoutField) {
  return {"tensor",    "pipeline",    "context",           "expert",         "virtual_stages",
          "zero",      "shard_group", "sequence_parallel", "tensor_overlap", "micro_batch",
          "recompute", "dispatcher",  "overlap_experts",   "cuda_graphs",    "order"};
}
/// The scenario's fields that it stands for.
std::vector<std::string> paths_of(LayoutField field);

/// The peak is an estimate, and uneven routing or a long sample can pass it.
inline constexpr double usual_spare_memory = 0.05;

/// Every value of every LayoutField that the job allows. The schedule stays, and on one site so does the rank
/// order.
struct LayoutSpace {
  std::set<LayoutField> kept;  // These stay as the scenario has them.
  bool megatron_only = false;
  std::function<bool(const LayoutChoice&)> allowed;
  double spare_memory = 0;   // The share of what is usable that a layout must leave.
  bool tunes = false;        // The search also chooses the techniques.
  bool as_launched = false;  // Steps are timed with the sends that Megatron-Core would block.
  bool inside_racks = true;  // Tensor and expert groups leave their racks only if no other layout fits.

  /// The choices that settle what a layer costs, and the number of stages. Some may be invalid as they stand.
  [[nodiscard]] std::vector<LayoutChoice> families(const JobSpec& job, const ClusterSpec& cluster) const;
  /// A family's valid layouts: every interleaving and sharding.
  [[nodiscard]] std::vector<LayoutChoice> members(const JobSpec& job, const LayoutChoice& family,
                                                  const ClusterSpec& cluster) const;
  /// The first half of members(): the family with each number of virtual stages, the fewest first.
  [[nodiscard]] std::vector<LayoutChoice> interleavings(const JobSpec& job, const LayoutChoice& family) const;
  /// The second half: one of those with each ZeRO level and shard group that is allowed.
  [[nodiscard]] std::vector<LayoutChoice> shardings(const JobSpec& job, LayoutChoice choice,
                                                    const ClusterSpec& cluster) const;
};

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
  /// If given, the search also stops once so many simulations in a row have found nothing faster.
  std::optional<std::size_t> patience = std::nullopt;
};

/// Branch and bound: sets of layouts are divided, and at last simulated, in the order of a lower bound on
/// their step, until no bound is below the best step found. The scenario's job is a transformer, and its own
/// layout need not be valid.
LayoutSearch search_layouts(const Scenario& scenario, const Options& options, const LayoutSpace& space = {},
                            SearchEffort effort = {}, const TaskProgress& progress = {});

/// The fastest that fits in memory, if any does, for a job that runs now: one that Megatron-LM launches is
/// not given one that it does not.
std::optional<LayoutChoice> best_layout(const Scenario& scenario, const Options& options,
                                        LayoutSpace space = {}, const TaskProgress& progress = {});

}  // namespace clustersim
