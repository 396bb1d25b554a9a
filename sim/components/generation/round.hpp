#pragma once

#include "sim/components/step/step_simulation.hpp"

namespace clustersim {

/// One step of a job that generates, on all of `cluster`: a batch of prompts, or a round of RL.
SimulatedStep simulate_round(const JobSpec& job, const ClusterSpec& cluster, const Calibration& calibration,
                             const StepCondition& condition, const Options& options,
                             Counters counters = Counters::dropped);

/// The phases of a healthy one, on the trainer and on some of the generator's replicas.
StepRecording record_round(const JobSpec& job, const ClusterSpec& cluster, const Calibration& calibration,
                           const Options& options);

}  // namespace clustersim
