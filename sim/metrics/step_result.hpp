#pragma once

#include <optional>
#include <string>
#include <vector>

#include "models/workload/layers/work.hpp"
#include "models/workload/parallelism/memory.hpp"
#include "sim/metrics/fabric_report.hpp"
#include "sim/metrics/step_timing.hpp"

namespace clustersim {

/// What only a transformer has, and an emulated model does not.
struct ModelFigures {
  double parameters = 0;
  double active_parameters = 0;
  double mfu = 0;
  double mfu_bf16 = 0;
  double mfu_full_attention = 0;
  double hfu = 0;
  FlopRate flop_rate;  // Of one GPU, counted as for `mfu`.
  int data_parallel = 1;
  int micro_batches = 1;
  MemoryUse memory;
};

/// How long each part of a step lasts, overlapped or not.
struct StepPhases {
  Seconds generation;
  Seconds logprob;
  Seconds training;
  Seconds weight_sync;

  /// With GPUs of its own each, the quicker side waits for the other.
  [[nodiscard]] bool trainer_starves() const { return generation > logprob + training; }
};

/// Batches and sizes are of one tensor group, on one GPU.
struct GenerationFigures {
  int replicas = 1;
  int longest_response = 0;
  int largest_batch = 0;
  double evictions = 0;  // In a step, over all replicas.
  bool cache_was_full = false;
  Bytes cache_size;
};

/// What only a step that generates has.
struct RoundFigures {
  StepPhases phases;
  GenerationFigures generation;
  Flops needed;
  MemoryUse generator_memory;
  std::optional<MemoryUse> trainer_memory;

  /// The trainer's, unless it is the generator that does not fit.
  [[nodiscard]] bool shows_generator() const { return !trainer_memory || !generator_memory.fits(); }
  [[nodiscard]] const MemoryUse& memory() const {
    return shows_generator() ? generator_memory : *trainer_memory;
  }
};

/// One healthy step, with data at hand.
struct StepResult {
  StepTiming timing;
  std::optional<ModelFigures> model;
  FabricReport fabric;
  std::optional<double> tokens_per_s;
  double samples_per_s = 0;
  /// The relative error in time that held-out published runs stay within; 0 for an emulated model.
  double error_band = 0;
  std::vector<std::string> uncovered;  // The ways in which the job lies outside what was validated.
  bool fits_in_memory = true;
  std::vector<std::string> ways_to_fit;
  double lock_step_doubt = 0;  // The most of the time that folding on an uneven fabric can have added.
  Lateness lateness;           // Its causes share the imbalance in these proportions.
  std::optional<RoundFigures> round;
  int sampled_replicas = 0;    // Where only so many were simulated, on an uneven fabric.
  bool spread_evenly = false;  // It is the step under adaptive routing, since ECMP's came out quicker.

  /// Only then is `fabric` filled in.
  [[nodiscard]] bool trains_layers() const { return model && (!round || round->trainer_memory); }
  [[nodiscard]] StepPhases phases() const {
    return round ? round->phases : StepPhases{.training = timing.time};
  }
};

}  // namespace clustersim
