#pragma once

#include <memory>
#include <vector>

#include "sim/components/cluster/node_table.hpp"
#include "sim/components/cluster/shared_plan.hpp"
#include "sim/components/cluster/shared_storage.hpp"
#include "sim/components/run/run.hpp"

namespace clustersim {

/// What a running job finds on the cluster.
struct ClusterServices {
  const SharedPlan& plan;
  Engine& engine;
  NodeTable& roster;
  SharedStorage& storage;
};

enum class Departure { finished, preempted, time_limit, short_of_nodes, failed };

/// What one stay came to.
struct Stay {
  Departure departure = Departure::finished;
  RunOutcome outcome;
  std::vector<Bytes> stored;  // By tier, the space that it leaves taken and that is to be released later.
};

/// One stay of a job on its nodes: its run, and when and why it has to go.
class RunningJob final : RunHost {
 public:
  /// `due` is called when it is time to leave().
  RunningJob(const ClusterServices& services, const Submission& job, std::string data_set,
             const RunSpan& left, std::vector<int> places, Callback due);
  ~RunningJob() override;

  void start(bool again);
  [[nodiscard]] const std::vector<int>& places() const { return places_; }
  [[nodiscard]] const JobPlan& plan() const { return plan_; }
  [[nodiscard]] bool exposed() const { return run_->exposed(); }
  void set_crowding(const Crowding& crowding) { run_->set_crowding(crowding); }
  /// `reach` is the places of the cluster that the fault strikes, some of them this job's.
  void suffer(Fault fault, NodeRange reach);
  /// It has the grace time.
  void preempt();
  Stay leave();

 private:
  Seconds replace(int node, Ticks from, Seconds repair) override;
  void prepared() override;
  void stopped() override;
  void leave_by(Ticks time, Departure why);
  void go_without_nodes(Ticks from);

  ClusterServices services_;
  std::optional<Seconds> time_limit_;
  std::string data_set_;
  std::vector<int> places_;
  Callback due_;
  JobPlan plan_;
  JobStorage storage_;
  std::unique_ptr<HostedRun> run_;
  Ticks leaves_at_ = never;
  Departure departure_ = Departure::finished;
  EventId departure_timer_;
  EventId notice_timer_;
};

}  // namespace clustersim
