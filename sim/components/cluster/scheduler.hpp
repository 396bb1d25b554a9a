#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "models/scheduling/shared_spec.hpp"
#include "sim/engine/time.hpp"

namespace clustersim {

using JobId = std::uint32_t;

/// Rounding may make a job end some nanoseconds after it was due. So little is no delay.
inline constexpr Ticks on_time{10'000};

/// A job in the queue.
struct Ticket {
  JobId job = 0;
  int nodes = 1;
  int priority = 0;
  std::uint64_t turn = 0;  // Among equal priorities. No two have the same.
  Ticks estimate{};        // Of how long it will hold its nodes.
  bool preemptible = true;
};

struct SchedulerDecision {
  std::vector<std::pair<JobId, bool>> starts;  // With whether it was backfilled.
  std::vector<JobId> victims;                  // They have the grace time to leave.
};

/// Decides which jobs start and which make way. It counts nodes, and does not know which they are.
class Scheduler {
 public:
  explicit Scheduler(const SchedulerSpec& spec) : spec_(spec) {}

  void submit(Ticket ticket);
  /// The job has given its nodes back.
  void release(JobId job);
  /// A node that no job holds is out until then.
  void expect_node(Ticks back) { ++nodes_back_[back]; }
  SchedulerDecision decide(Ticks now, int free);
  [[nodiscard]] std::size_t waiting() const { return queue_.size(); }

 private:
  struct InLine {
    bool operator()(const Ticket& a, const Ticket& b) const {
      return std::pair(b.priority, a.turn) < std::pair(a.priority, b.turn);
    }
  };
  struct Holder {
    Ticket ticket;
    Ticks since{};
    Ticks until{};  // As expected.
  };
  using Queue = std::set<Ticket, InLine>;

  Queue::iterator start(Queue::iterator ticket, Ticks now, int& free, SchedulerDecision& decision);
  void set_end(Holder& holder, Ticks until);
  std::vector<JobId> make_way(const Ticket& first, Ticks now, int free);
  void backfill(Ticks now, int free, SchedulerDecision& decision);
  void backfill_as_slurm(Ticks now, int free, SchedulerDecision& decision);

  SchedulerSpec spec_;
  Queue queue_;
  std::map<JobId, Holder> holders_;
  std::set<JobId> leaving_;
  std::map<Ticks, int> ends_;        // The nodes that jobs are expected to give back, by when.
  std::map<Ticks, int> nodes_back_;  // The same from repairs.
};

}  // namespace clustersim
