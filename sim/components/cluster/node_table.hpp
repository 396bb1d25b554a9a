#pragma once

#include <functional>
#include <optional>
#include <queue>
#include <vector>

#include "sim/components/cluster/placer.hpp"
#include "sim/components/cluster/scheduler.hpp"
#include "sim/engine/engine.hpp"
#include "sim/metrics/shared_tally.hpp"

namespace clustersim {

/// Who holds each place of the cluster, which places are out, and the spares. A spare takes a failed node's
/// place, and that node comes back as a spare.
class NodeTable {
 public:
  /// `freed` is called when a place comes back from repair.
  NodeTable(Engine& engine, const ClusterSpec& cluster, Placer placer, Scheduler& scheduler, Callback freed);

  [[nodiscard]] int free() const { return placer_.free(); }
  std::vector<int> allocate(JobId job, int nodes);
  void release(const std::vector<int>& places);
  [[nodiscard]] std::optional<JobId> holder(int place) const { return places_[place].holder; }
  [[nodiscard]] bool works(int place) const { return places_[place].out_until <= engine_.ticks(); }

  /// Its node goes to repair at `from`. Gives when the place has another.
  Ticks replace(int place, Ticks from, Seconds repair);
  void put_out(int place, Ticks until);

  void set_jobs_waiting(bool waiting);
  NodeTally close_books();

 private:
  struct Place {
    std::optional<JobId> holder;
    Ticks out_until{};
    Ticks idle_since{};
    bool set_aside = false;  // It is neither held nor free.
  };
  /// When each spare is, or was, ready.
  using SparePool = std::priority_queue<Ticks, std::vector<Ticks>, std::greater<>>;

  void book();
  void end_idle_window(int place);
  void free_or_set_aside(int place);
  void bring_back(std::uint32_t place);

  Engine& engine_;
  Placer placer_;
  Scheduler& scheduler_;
  Callback freed_;
  std::vector<Place> places_;
  int spares_;
  int places_per_pool_;
  std::vector<SparePool> pools_;
  int held_ = 0;
  int set_aside_ = 0;
  bool jobs_waiting_ = false;
  Ticks booked_until_{};
  NodeTally tally_;
};

}  // namespace clustersim
