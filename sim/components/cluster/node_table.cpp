#include "sim/components/cluster/node_table.hpp"

#include <algorithm>
#include <utility>

#include "models/reliability/fault_model.hpp"

namespace clustersim {

NodeTable::NodeTable(Engine& engine, const ClusterSpec& cluster, Placer placer, Scheduler& scheduler,
                     Callback freed)
    : engine_(engine),
      placer_(std::move(placer)),
      scheduler_(scheduler),
      freed_(freed),
      places_(cluster.nodes),
      spares_(all_spares(cluster)),
      places_per_pool_(cluster.nodes_per_domain() > 1 ? cluster.nodes_per_domain() : cluster.nodes),
      pools_(cluster.nodes_per_domain() > 1 ? cluster.domains() : 1) {
  for (int spare = 0; spare < spares_; ++spare) pools_[spare % std::ssize(pools_)].emplace();
}

void NodeTable::book() {
  const Seconds elapsed = to_seconds(engine_.ticks() - std::exchange(booked_until_, engine_.ticks()));
  tally_[NodeUse::allocated] += elapsed * held_;
  tally_[NodeUse::idle] += elapsed * placer_.free();
  tally_[NodeUse::repair] += elapsed * set_aside_;
  if (jobs_waiting_) tally_.idle_while_queued += elapsed * placer_.free();
}

void NodeTable::set_jobs_waiting(bool waiting) {
  book();
  jobs_waiting_ = waiting;
}

void NodeTable::end_idle_window(int place) {
  const Ticks length = engine_.ticks() - places_[place].idle_since;
  if (length <= on_time) return;
  const auto kind =
      std::ranges::upper_bound(idle_window_bounds, to_seconds(length)) - idle_window_bounds.begin();
  tally_.idle_windows[kind].record(to_seconds(length));
  tally_.longest_idle_window = std::max(tally_.longest_idle_window, to_seconds(length));
}

std::vector<int> NodeTable::allocate(JobId job, int nodes) {
  book();
  std::vector<int> places = placer_.take(nodes);
  for (const int place : places) {
    ensure(!places_[place].holder && !places_[place].set_aside, "a node that is not free is given to a job");
    places_[place].holder = job;
    end_idle_window(place);
  }
  held_ += nodes;
  return places;
}

void NodeTable::release(const std::vector<int>& places) {
  book();
  for (const int place : places) {
    places_[place].holder.reset();
    --held_;
    free_or_set_aside(place);
  }
}

void NodeTable::free_or_set_aside(int place) {
  Place& state = places_[place];
  state.set_aside = !works(place);
  if (state.set_aside) {
    ++set_aside_;
    scheduler_.expect_node(state.out_until);
    engine_.after(state.out_until - engine_.ticks(),
                  call<&NodeTable::bring_back>(this, static_cast<std::uint32_t>(place)));
  } else {
    placer_.give_back(place);
    state.idle_since = engine_.ticks();
  }
}

void NodeTable::bring_back(std::uint32_t place) {
  book();
  --set_aside_;
  free_or_set_aside(static_cast<int>(place));
  freed_();
}

void NodeTable::put_out(int place, Ticks until) {
  Place& state = places_[place];
  state.out_until = std::max(state.out_until, until);
  if (state.holder || state.set_aside || works(place)) return;
  book();
  placer_.take_place(place);
  end_idle_window(place);
  free_or_set_aside(place);
}

Ticks NodeTable::replace(int place, Ticks from, Seconds repair) {
  if (places_[place].out_until > from) return places_[place].out_until;
  SparePool& pool = pools_[place / places_per_pool_];
  pool.push(std::min(from + to_ticks(repair), never));
  const Ticks ready = pool.top();
  pool.pop();
  if (ready < from) tally_[NodeUse::spare] += to_seconds(from - ready);
  put_out(place, std::max(from, ready));
  return std::max(from, ready);
}

NodeTally NodeTable::close_books() {
  book();
  for (int place = 0; place < std::ssize(places_); ++place) {
    if (!places_[place].set_aside) end_idle_window(place);
  }
  for (SparePool& pool : pools_) {
    for (; !pool.empty(); pool.pop())
      tally_[NodeUse::spare] += to_seconds(std::max(Ticks{}, engine_.ticks() - pool.top()));
  }
  // The last failure may be noticed only after the end.
  const Seconds of_spares = engine_.now() * spares_;
  tally_[NodeUse::spare] = std::min(tally_[NodeUse::spare], of_spares);
  tally_[NodeUse::repair] += of_spares - tally_[NodeUse::spare];
  return tally_;
}

}  // namespace clustersim
