#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "models/units/errors.hpp"
#include "sim/components/run/fault_stream.hpp"
#include "sim/components/run/run_plan.hpp"
#include "sim/metrics/run_tally.hpp"
#include "sim/metrics/storage_result.hpp"

namespace clustersim {

struct RunOutcome {
  RunTally tally;
  StorageResult storage;
};

/// They run until they are destroyed.
std::vector<Task> start_user_components(const Options& options, StorageSystem& storage);

/// One replica of a job, from its start to its target. Throws Infeasible where storage fills or the job never
/// finishes. Many threads may share the plan.
RunOutcome run_replica(const RunPlan& plan, std::uint64_t replica);

/// Why a job that has got no further than `so_far` is given up on, and what would help.
Infeasible never_finishes(const RunPlan& plan, const RunTally& so_far);

/// The time with each number of nodes down, over runs of `length` that never wait. A job that is short of
/// spares stands still, and its nodes with it, so its own count says too little about the spares that it
/// needs.
std::vector<Seconds> nodes_down_without_waits(const RunPlan& plan, Seconds length);

// A run as one of several on an engine. The cluster that hosts it draws the faults and keeps the spares.

/// None of these may destroy the run.
class RunHost {
 public:
  virtual ~RunHost() = default;
  /// The job's node goes to repair at `from`. Gives how long its place then stays empty.
  virtual Seconds replace(int node, Ticks from, Seconds repair) = 0;
  /// Its data is in place.
  virtual void prepared() = 0;
  /// It has finished, or has wound up.
  virtual void stopped() = 0;
};

class HostedRun {
 public:
  virtual ~HostedRun() = default;
  /// A job that has run before pays for a relaunch.
  virtual void start(bool again) = 0;
  /// Whether a random fault can strike it now.
  [[nodiscard]] virtual bool exposed() const = 0;
  virtual void suffer(const Fault& fault) = 0;
  virtual void set_crowding(const Crowding& crowding) = 0;
  /// It is to save a checkpoint after the step under way, and stop.
  virtual void wind_up() = 0;
  [[nodiscard]] virtual bool finished() const = 0;
  /// Ends it. Unless it has finished, what was not saved off its nodes is lost.
  virtual RunOutcome leave() = 0;
};

/// It skips no checkpoint cycles, since the clock is everyone's. All three must outlive it.
std::unique_ptr<HostedRun> hosted_run(const RunPlan& plan, StorageSystem& storage, RunHost& host);

}  // namespace clustersim
