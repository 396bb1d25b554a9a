#include "sim/components/loader/feed.hpp"

#include <algorithm>

#include "models/units/readable.hpp"

namespace clustersim {
namespace {

// Keeps the rate finite where nothing at all limits it.
constexpr double fastest_fetch = 1e15;
// Keeps the weights within what the sharing can resolve.
constexpr double least_counted_share = 1e-4;

}  // namespace

Feed::Feed(StorageSystem& storage, const DataSpec& data, double samples_per_step, bool skip)
    : storage_(storage),
      reads_{&data, storage.tier(data.from), samples_per_step, storage.map().cluster().nodes},
      cursor_(storage.map(), data, samples_per_step, skip),
      needed_(storage.map().hops() + loader_limits) {
  for (const Backend& origin : storage.map().origins(reads_.from)) {
    const Bytes held = data.size.value_or(Bytes{}) * origin.share;
    if (storage.reserve_data_set(origin.tier, held)) continue;
    throw Infeasible("storage.{}: the data set needs {}, and the tier has {} free; raise its capacity",
                     storage.map().name(origin.tier), readable(held),
                     readable(storage.free_space(origin.tier)));
  }
  refresh();
}

void Feed::set_nodes(int nodes) {
  if (nodes == reads_.nodes) return;
  reads_.nodes = nodes;
  replan();
}

void Feed::refresh() {
  const auto room = [&](const Cursor::Cache& cache) {
    return std::min(1.0, storage_.room_for_data(cache.tier) / cache.whole);
  };
  const auto resized = [&](const Cursor::Cache& cache) { return room(cache) != cache.model.capacity(); };
  if (std::ranges::any_of(cursor_.caches(), resized)) {
    cursor_.alter([&](Cursor::Cache& cache) { cache.model.resize(room(cache)); });
  }
  if (planned_version_ == cursor_.version()) return;
  planned_version_ = cursor_.version();
  for (const Cursor::Cache& cache : cursor_.caches()) {
    storage_.set_cached(cache.tier, cache.whole * cache.model.held());
  }
  if (planned_hit_rates_ != cursor_.hit_rates() || planned_admitted_ != cursor_.admitted() ||
      cycle_times_.size() != cursor_.cycle().size()) {
    replan();
  }
}

void Feed::replan() {
  const StorageMap& map = storage_.map();
  planned_hit_rates_ = cursor_.hit_rates();
  planned_admitted_ = cursor_.admitted();
  plan_ = plan_reads(map, reads_, planned_hit_rates_, planned_admitted_);
  if (storage_.engine().running(activity_)) storage_.engine().cancel(activity_);

  traffic_.assign(map.tiers(), {});
  for (TierId tier = 0; tier < map.tiers(); ++tier) {
    const TierShare& share = plan_.tiers[tier];
    cursor_.set_shares(tier, share.reached, share.served);
    const bool cache = map.spec(tier).is_cache();
    const Bytes read = reads_.bytes() * share.reached;
    traffic_[tier] = {.read = read,
                      .written = reads_.bytes() * (share.reached - share.served) * planned_admitted_[tier],
                      .requests = reads_.requests() * share.reached,
                      .looked_up = cache ? read : Bytes{},
                      .hit = cache ? reads_.bytes() * share.served : Bytes{},
                      .timed_requests = reads_.requests() * share.reached,
                      .request_time = share.time * reads_.requests(),
                      .busy = storage_.busy_time(tier, plan_.loads)};
  }

  cycle_times_.clear();
  Seconds worst;
  for (const Cursor::Stretch& stretch : cursor_.cycle()) {
    ReadPlan plan = plan_reads(map, reads_, stretch.hit_rates, planned_admitted_);
    cycle_times_.push_back(std::max(map.tightest(plan.loads).second, plan.barrier_time));
    if (cycle_times_.back() < worst) continue;
    worst = cycle_times_.back();
    worst_of_cycle_ = std::move(plan);
  }
}

/// The mean step of an epoch that is starved in some stretches and not in others, the prefetched batches
/// carrying over. The first lap finds the stock that the second starts with.
Seconds Feed::cycle_step_time(Seconds step_time) const {
  const double most_stock = reads_.data->prefetch - 1;
  double stock = 0;
  Seconds time;
  for (int lap = 0; lap < 2; ++lap) {
    time = {};
    for (std::size_t index = 0; index < cycle_times_.size(); ++index) {
      const double steps = cursor_.cycle()[index].steps;
      const Seconds fetching = cycle_times_[index] * steps;
      const double stepped = std::clamp(fetching / step_time, stock + steps - most_stock, stock + steps);
      stock += steps - stepped;
      time += std::max(fetching, step_time * stepped);
    }
  }
  return time / cursor_.steps_per_epoch();
}

double Feed::run(double wanted, Seconds step_time) {
  Engine& engine = storage_.engine();
  double cap = std::min({wanted, 1 / plan_.barrier_time.si, fastest_fetch});
  held_by_cycle_ = false;
  if (cycle_times_.size() > 1 && cap > 0 && reads_.data->prefetch > 0) {
    const Seconds mean_step = cycle_step_time(step_time);
    const Seconds even_step = std::max(step_time, storage_.map().tightest(plan_.loads).second);
    held_by_cycle_ = mean_step > even_step * (1 + 1e-6) && 1 / mean_step.si < cap;
    if (held_by_cycle_) cap = 1 / mean_step.si;
  }
  bottleneck_.reset();
  if (cap <= 0) {
    engine.cancel(activity_);
    return rate_ = 0;
  }
  // Nodes share a hop evenly in the bytes that cross it, so reads that mostly hit are not held to the pace of
  // a writer at the backend.
  share_hops(cap, 1);
  while (bottleneck_ && share_crossing(*bottleneck_) < counted_share_ &&
         rate_ * storage_.map().tightest(plan_.loads).second.si < 1 - 1e-9) {
    // The busier hops still hold it to what it gets there without that advantage.
    const double share = share_crossing(*bottleneck_);
    share_hops(cap, counted_share_, share);
    const std::optional<HopId> busier = bottleneck_;
    cap = rate_;
    share_hops(cap, share);
    if (!bottleneck_) {
      bottleneck_ = busier;
      break;
    }
  }
  return rate_;
}

double Feed::share_crossing(HopId hop) const {
  if (StorageMap::kind(hop) == HopKind::cores) return 1;
  const std::optional<TierId> tier = StorageMap::owner(hop);
  return std::max(least_counted_share, tier ? plan_.tiers[*tier].reached : plan_.loads[hop] / unit());
}

/// Sets the rate and the bottleneck, with that share of the bytes counted against other activities'. Hops
/// that no more than `ignored_share` crosses are left out.
void Feed::share_hops(double cap, double counted_share, double ignored_share) {
  Engine& engine = storage_.engine();
  const double step = unit() * counted_share;
  if (!engine.running(activity_) || counted_share != counted_share_ || ignored_share > 0) {
    engine.cancel(activity_);
    storage_.fill_uses(uses_, plan_.loads, step);
    std::erase_if(uses_, [&](const Use& use) {
      return share_crossing(storage_.hop_of(use.resource)) <= ignored_share;
    });
    activity_ = engine.start(unlimited, uses_, cap * step, {});
  } else if (cap != cap_) {
    engine.set_cap(activity_, cap * step);
  }
  cap_ = cap;
  counted_share_ = counted_share;
  bottleneck_.reset();
  rate_ = engine.rate(activity_) / step;
  if (rate_ >= cap * (1 - 1e-9)) {
    rate_ = cap;
  } else if (const auto resource = engine.bottleneck(activity_)) {
    bottleneck_ = storage_.hop_of(*resource);
  }
}

void Feed::fetched(double steps, Seconds elapsed) {
  if (steps <= 0) return;
  // While a hop is full the readers queue at it, for all of their time that the requests leave (Little's
  // law).
  std::optional<TierId> queued_at;
  Seconds queueing;
  const bool in_host =
      bottleneck_ && *bottleneck_ > StorageMap::hop(HopKind::drives) && *bottleneck_ < node_hops;
  if (bottleneck_ && !in_host) {
    const double readers =
        static_cast<double>(reads_.data->readers_per_gpu) * reads_.nodes * storage_.map().cluster().node.gpus;
    queueing = std::max(Seconds{}, Seconds{1 / rate_} - plan_.reader_time) * readers;
    queued_at = StorageMap::owner(*bottleneck_).value_or(reads_.from);
  }
  for (TierId tier = 0; tier < traffic_.size(); ++tier) {
    TierTraffic traffic = traffic_[tier];
    if (traffic.read.si == 0) continue;
    if (queued_at && (tier == *queued_at || tier == reads_.from)) traffic.request_time += queueing;
    storage_.book(tier, traffic, steps, elapsed);
  }
  storage_.loader_counters().fetched_steps += steps;
  cursor_.advance(steps);
}

void Feed::note_needs(const ReadPlan& plan, Seconds step_time) {
  for (HopId hop = 0; hop < plan.loads.size(); ++hop) {
    needed_[hop] = std::max(needed_[hop], plan.loads[hop] / step_time.si);
  }
  double& readers = needed_[number_of(LoaderLimit::readers)];
  readers = std::max(readers, reads_.data->readers_per_gpu * (plan.reader_time / step_time));
}

std::size_t Feed::limit(Seconds step_time) {
  const bool cyclic = held_by_cycle_ && !bottleneck_;
  const ReadPlan& plan = cyclic ? worst_of_cycle_ : plan_;
  note_needs(plan, step_time);
  if (bottleneck_) return *bottleneck_;
  if (cyclic) {
    const auto [hop, time] = storage_.map().tightest(plan.loads);
    if (time > plan.barrier_time) return hop;
  }
  return number_of(plan.reader_time > step_time ? LoaderLimit::readers : LoaderLimit::latency_tail);
}

}  // namespace clustersim
