#pragma once

#include <optional>
#include <string>
#include <vector>

#include "models/network/cluster_spec.hpp"
#include "models/reliability/reliability_spec.hpp"
#include "models/workload/layers/work.hpp"
#include "models/workload/schedules/schedule.hpp"
#include "sim/metrics/step_timing.hpp"

namespace clustersim {

/// A stretch of a GPU's compute stream: kernels, or a wait.
struct GpuSpan {
  Seconds start;
  Seconds end;
  Cause cause = Cause::compute;
  int pass = -1;  // Its place in the track's passes; -1 before and after them.
  // What the ledger books of a stretch of kernels to these two causes, and not to its own.
  Seconds slowdown;
  Seconds imbalance;
};

/// A collective or a send, from when all its ranks have arrived.
struct TransferSpan {
  Seconds start;
  Seconds end;
  std::string_view stream;
  Exchange traffic;
};

/// A class of ranks that behave alike.
struct RankTrack {
  int number = 0;
  int stage = 0;
  int gpus = 0;
  std::vector<Pass> passes;
  std::vector<GpuSpan> spans;  // End to end.
  std::vector<TransferSpan> transfers;
  std::string name;  // Where it is no stage of a pipeline.
};

/// A class of links that are loaded alike.
struct LinkTrack {
  LinkKind kind = LinkKind::nvlink;
  std::string example;
  double links = 0;
  std::vector<double> utilization;  // By slice.
};

/// One healthy step. Where all of it would be too much, it is the same schedule with fewer micro-batches.
struct StepRecording {
  static constexpr std::size_t most_ranks = 64;
  static constexpr std::size_t most_operations = 150'000;

  Seconds time;
  int micro_batches = 0;
  int all_micro_batches = 0;
  std::size_t rank_classes = 0;
  bool cut_short = false;  // Even the shortest such schedule has too many operations.
  std::vector<RankTrack> ranks;
  std::vector<Seconds> slice_ends;
  std::vector<LinkTrack> links;
};

/// The job either trains, stands still for one cause, or goes through checkpoint cycles that were skipped.
struct RunSpanRecord {
  Seconds start;
  Seconds end;
  std::optional<Cause> stall;
  double cycles = 0;
  double steps = 0;  // Kept, at its end.
};

struct FaultRecord {
  Seconds at;
  FaultKind kind = FaultKind::node;
  int node = 0;
};

/// Time is booked here as it passes, so steps that a failure later throws away still count as training.
struct RunSlice {
  Seconds start;
  Seconds end;
  Breakdown breakdown;
  Seconds training;
  double steps_run = 0;
  double steps_kept = 0;  // Since the start of the run.
  double checkpoints = 0;
  double failures = 0;
};

/// The first replica. The slices cover all of it, however long.
struct RunRecording {
  static constexpr std::size_t most_events = 50'000;

  std::vector<RunSpanRecord> spans;
  std::vector<FaultRecord> faults;
  bool cut_short = false;  // Of the spans and the faults, only the first are here.
  std::vector<RunSlice> slices;
};

/// What happened when, for timelines and charts. Its size is bounded.
struct Recording {
  std::optional<StepRecording> step;  // None for an emulated model.
  RunRecording run;
  std::vector<double> wall_times_s;  // Of every replica.
};

/// What the ledger books a wait for this traffic to.
constexpr Cause cause_of_traffic(Peers peers) {
  switch (peers) {
    case Peers::tensor: return Cause::tensor_comm;
    case Peers::context: return Cause::context_comm;
    case Peers::expert: return Cause::expert_comm;
    case Peers::next_stage:
    case Peers::previous_stage: return Cause::pipeline_comm;
    default: return Cause::data_parallel_comm;
  }
}

}  // namespace clustersim
