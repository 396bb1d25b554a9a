#pragma once

#include "models/catalog/calibration.hpp"
#include "models/network/topology.hpp"
#include "models/workload/parallelism/layout.hpp"
#include "sim/components/step/step_source.hpp"
#include "sim/engine/options.hpp"
#include "sim/metrics/fabric_report.hpp"
#include "sim/metrics/step_result.hpp"

namespace clustersim {

inline constexpr int most_unfolded_gpus = 16384;
/// Fewer under congestion control, whose work at each event grows with the flows.
int most_gpus_unfolded(const ClusterSpec& cluster);

struct SimulatedStep {
  StepTiming timing;
  FabricReport fabric;
  Flops recomputed;            // By all the GPUs.
  int parts = 1;               // That the replicas were cut into, to let them drift.
  double lock_step_doubt = 0;  // The most of the time that replicas still folded together can have added.
  std::optional<RoundFigures> round;
  std::vector<int> by_luck;    // The replicas, where only a sample of them was simulated.
  bool spread_evenly = false;  // It is the step under adaptive routing, since ECMP's came out quicker.
};

/// The fabric's report takes a max-flow, which most steps can do without.
enum class Counters { dropped, kept };

/// One step of a transformer on all of `cluster`. Throws InputError where it is too large to simulate.
SimulatedStep simulate_step(const Layout& layout, const ClusterSpec& cluster, const Calibration& calibration,
                            const StepCondition& condition, const Options& options,
                            Counters counters = Counters::dropped);

struct StepRecording;
/// The healthy step once more, with no part of it skipped, and with what happened when.
StepRecording record_step(const Layout& layout, const ClusterSpec& cluster, const Calibration& calibration,
                          const Options& options);

// Folded replicas move in lock step, so every hop takes as long as the unluckiest replica's. Real ones meet
// different collisions and drift apart until the step ends, which takes less time.

/// Whether a tensor, context or expert group may use the fabric.
bool layer_groups_leave_nvlink(const Layout& layout, const ClusterSpec& cluster);

/// Whether the fabric can treat one replica's own traffic unlike another's.
bool replicas_may_drift(const Layout& layout, const ClusterSpec& cluster);

/// The same nodes, packed, on a fabric with no faults, hashing or oversubscription.
ClusterSpec evened(ClusterSpec cluster);

/// Into how many parts to cut each stage, if one part costs `passes`: its ranks or else its replicas where
/// that is affordable, and 1 where the parts would be too large to gain much.
int affordable_parts(const Layout& layout, double passes);

/// Where that is 1, how many replicas to simulate as a sample of them all; 1 if a sample will not do.
int affordable_sample(const Layout& layout, const ClusterSpec& cluster, double passes);

/// Every replica, by how long its pipeline's sends take beside all the others', the longest first. The very
/// unluckiest are then moved to the heads of the first half of `parts` runs.
std::vector<int> replicas_by_luck(const Layout& layout, const Topology& topology, int parts);

}  // namespace clustersim
