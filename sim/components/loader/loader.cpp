#include "sim/components/loader/loader.hpp"

#include <algorithm>
#include <cmath>

#include "models/units/readable.hpp"
#include "sim/components/ingest/ingest.hpp"

namespace clustersim {
namespace {

constexpr double preload_chunks = 64;
// Where fetching and computing take turns, a flow can be off by part of a step, so short stretches do not
// flow.
constexpr double fewest_flowing_turns = 128;

/// What rounding leaves of an amount of steps that was worked out from ones of this size.
double crumb(double size) { return 1e-9 + 1e-14 * size; }

[[noreturn]] void refuse_single_steps() {
  throw InputError("job.target",
                   "--exact takes at most {} steps and {} epochs; shorten the run, or leave it out",
                   with_commas(Loader::most_single_steps), with_commas(Loader::most_single_epochs));
}

}  // namespace

class Loader::Training : public std::suspend_always {
 public:
  Training(Loader& loader, double steps) : loader_(loader), steps_(steps) {}
  Training(const Training&) = delete;
  ~Training() { loader_.end(); }
  void await_suspend(std::coroutine_handle<> task) { loader_.begin(steps_, task); }

 private:
  Loader& loader_;
  double steps_;
};

Loader::Loader(StorageSystem& storage, const JobSpec& job, Shortcuts shortcuts, double first_step,
               double last_step)
    : storage_(storage),
      engine_(storage.engine()),
      job_(job),
      skip_(shortcuts.skip),
      first_step_(first_step),
      last_step_(last_step),
      position_(first_step),
      updated_(engine_.ticks()) {
  if (!skip_ && last_step < unlimited && last_step - first_step > most_single_steps) refuse_single_steps();
  if (!job.data) return;
  feed_.emplace(storage, *job.data, job.samples_read_per_step(), skip_);
  const double epochs = (last_step - first_step) / feed_->cursor().steps_per_epoch();
  const bool counts_epochs = !skip_ && last_step < unlimited && !feed_->cursor().caches().empty();
  if (counts_epochs && epochs > most_single_epochs) refuse_single_steps();
  prefetch_ = job.data->prefetch;
  handoff_ = job.data->handoff_time;
  storage.loader_counters().waits.resize(storage.map().hops() + loader_limits);
  storage.set_client(this);
}

Loader::~Loader() {
  storage_.set_client(nullptr);
  engine_.cancel(timer_);
}

Task Loader::prepare() {
  if (!feed_) co_return;
  const DataSpec& data = *job_.data;
  if (data.ingest) co_await ingest(&storage_, &data, &ingest_.emplace());
  Cursor& cursor = feed_->cursor();
  const StorageMap& map = storage_.map();
  for (const Cursor::Cache& cache : cursor.caches()) {
    const TierId tier = cache.tier;
    if (const Bytes found = storage_.cached_beforehand(tier); found > Bytes{}) {
      cursor.alter([&](Cursor::Cache& each) {
        if (each.tier == tier) each.model.preload(found / each.whole);
      });
    }
    const Bytes fill = cache.whole * (cache.model.capacity() - cache.model.held());
    const bool warm = map.spec(tier).warm.value_or(false);
    if (warm) storage_.book_beforehand(storage_.cache_fill(tier, fill, data.request_size()), {});
    if (warm || (data.ingest && stages_into(map, data, tier))) {
      cursor.alter([&](Cursor::Cache& each) {
        if (each.tier == tier) each.model.fill();
      });
    } else if (map.spec(tier).preload.value_or(false)) {
      preloads_.push_back(preload(tier, cache.whole));
      preloads_.back().start();
    }
  }
  feed_->refresh();
}

Task Loader::preload(TierId tier, Bytes whole) {
  Cursor& cursor = feed_->cursor();
  const CacheModel& model = std::ranges::find(cursor.caches(), tier, &Cursor::Cache::tier)->model;
  ++preloading_;
  while (model.held() < model.capacity() * (1 - 1e-6)) {
    const double chunk = std::min(model.capacity() / preload_chunks, model.capacity() - model.held());
    co_await storage_.perform(storage_.cache_fill(tier, whole * chunk, job_.data->request_size()));
    catch_up();
    cursor.alter([&](Cursor::Cache& cache) {
      if (cache.tier == tier) cache.model.preload(chunk);
    });
    replan();
  }
  --preloading_;
}

Task Loader::train(double steps) {
  if (steps > 0) co_await Training(*this, steps);
}

void Loader::begin(double steps, std::coroutine_handle<> task) {
  ensure(!training_, "two tasks train at once");
  catch_up();
  training_ = task;
  started_ = true;
  flows_ = skip_ && (!feed_ || prefetch_ > 0 || steps > fewest_flowing_turns);
  remaining_ = steps;
  goal_ = position_ + steps;
  last_step_ = std::max(last_step_, goal_);
  claim();
  replan();
}

void Loader::claim() {
  claimed_ = std::min(1.0, remaining_);
  stock_ -= claimed_;
  if (stock_ < 0 && stock_ > -crumb(1)) stock_ = 0;
}

void Loader::end() {
  if (!training_) return;
  catch_up();
  training_ = {};
  stock_ += std::exchange(claimed_, 0);
  remaining_ = 0;
  replan();
}

void Loader::set_step_time(Seconds time) {
  ensure(time.si > 0, "a step takes no time");
  if (time == step_time_) return;
  catch_up();
  step_time_ = time;
  replan();
}

void Loader::set_nodes(int nodes) {
  if (!feed_ || nodes == feed_->reads().nodes) return;
  catch_up();
  feed_->set_nodes(nodes);
  replan();
}

void Loader::rewind(double position) {
  ensure(!training_, "rewound a job that is training");
  catch_up();
  if (feed_) feed_->cursor().rewind(position_ + stock_ - position);
  position_ = position;
  stock_ = 0;
  started_ = false;
  first_batch_ = true;
  replan();
}

double Loader::position() {
  catch_up();
  return position_;
}

double Loader::stock() {
  catch_up();
  return stock_;
}

Seconds Loader::data_wait() {
  catch_up();
  return storage_.loader_counters().waited();
}

double Loader::steady_steps() {
  if (!feed_) return unlimited;
  catch_up();
  return preloading_ > 0 ? 0 : std::min(feed_->cursor().left(), unfetched());
}

void Loader::skip(double steps) {
  ensure(!training_, "skipped steps of a job that is training");
  catch_up();
  position_ += steps;
  if (!feed_) return;
  note_epochs(steps);
  feed_->cursor().advance(std::min(steps, feed_->cursor().left()));
  replan();
}

void Loader::contention_changed() {
  catch_up();
  replan();
}

void Loader::worker_lost(TierId tier, double share) {
  catch_up();
  feed_->cursor().lose(tier, share);
  replan();
}

StorageResult Loader::result() {
  if (!feed_) return storage_.result();
  catch_up();
  feed_->cursor().alter([](Cursor::Cache&) {});
  replan();
  StorageResult result = storage_.result();
  for (const Cursor::Cache& cache : feed_->cursor().caches()) {
    result.tiers[cache.tier].hit_rate_by_epoch = feed_->cursor().hit_rate_by_epoch(cache.tier);
  }
  result.loader = loader_result(storage_.map(), *feed_, storage_.loader_counters(), epoch_waits_);
  result.ingest = ingest_;
  return result;
}

double Loader::unfetched() const {
  if (!feed_) return 0;
  const double steps = last_step_ - (position_ + claimed_ + stock_);
  return steps > crumb(position_) ? steps : 0;
}

void Loader::catch_up() {
  if (engine_.ticks() == updated_) return;
  const Seconds elapsed = to_seconds(engine_.ticks() - updated_);
  const Seconds span = std::min(elapsed, planned_);
  planned_ -= span;
  progress(elapsed, span);
}

/// Moves on at the present rates for `span`, which is `elapsed` but for the clock's rounding, and stops at
/// whatever bound it reaches.
void Loader::progress(Seconds elapsed, Seconds span) {
  updated_ = engine_.ticks();
  const bool flows = flowing();
  const double in_phase = steps_in_phase();
  double stepped = std::min(step_rate_ * span.si, in_phase);
  if (const double to_fetch = unfetched(); to_fetch > 0) {
    const double bound = stock_ < 0 ? 0 : std::max(stock_, depth());
    const double room = bound - stock_ + (flows ? stepped : 0);
    const double fetched = std::min({fetch_rate_ * span.si, room, to_fetch, feed_->cursor().left()});
    if (flows && stock_ >= 0 && fetched < to_fetch) stepped = std::min(stepped, stock_ + fetched);
    stock_ += fetched - (flows ? stepped : 0);
    if (fetched > 0 && std::abs(stock_ - bound) < crumb(fetched)) stock_ = bound;
    if (std::abs(stock_) < crumb(fetched) && (stock_ < 0 || fetch_rate_ <= step_rate_)) stock_ = 0;
    feed_->fetched(fetched, elapsed);
  } else if (flows) {
    stock_ -= stepped;
  }
  if (!training_) return;

  if (stepped > 0 && in_phase - stepped < crumb(0) + 1e-15 * std::min(in_phase, 1e15)) stepped = in_phase;
  position_ += stepped;
  remaining_ = flows && stepped == in_phase ? claimed_ : remaining_ - stepped;
  if (!flows) claimed_ -= stepped;
  LoaderCounters& counters = storage_.loader_counters();
  counters.trained_steps += stepped;
  counters.stepping += step_time_ * stepped;
  if (!feed_) return;
  counters.waits[feed_->number_of(LoaderLimit::handoff)] += handoff_ * stepped;
  if (step_rate_ < 1 / step_time().si)
    counters.waits[limit_] += std::max(Seconds{}, elapsed - step_time() * stepped);
  note_epochs(stepped);
}

void Loader::note_epochs(double last_steps) {
  const double epoch = feed_->cursor().steps_per_epoch();
  const double done = position_ - first_step_;
  epoch_waits_.note(storage_.loader_counters(), (done - last_steps) / epoch, done / epoch);
}

/// Sets both rates, and gives the stock's.
double Loader::choose_rates() {
  const double full = 1 / step_time().si;
  step_rate_ = training_ && claimed_ > 0 ? full : 0;
  if (!feed_) return 0;
  feed_->refresh();
  const bool waiting = stock_ < 0;
  const bool hand_to_mouth = flowing() && stock_ == 0;
  double wanted = stock_ < depth() || hand_to_mouth ? unlimited : 0;
  if (flowing() && stock_ == depth() && prefetch_ > 0) wanted = full;
  if (!started_ || unfetched() == 0) wanted = 0;
  fetch_rate_ = feed_->run(wanted, step_time());
  if (wanted > 0 && (waiting || hand_to_mouth)) {
    const bool too_slow = fetch_rate_ < full;
    if (too_slow || waiting)
      limit_ = too_slow ? feed_->limit(step_time()) : feed_->number_of(LoaderLimit::no_prefetch);
    if (waiting && first_batch_) limit_ = feed_->number_of(LoaderLimit::first_batch);
    if (hand_to_mouth && prefetch_ == 0) {
      if (!too_slow) limit_ = feed_->number_of(LoaderLimit::no_prefetch);
      fetch_rate_ = feed_->run(1 / (1 / full + 1 / fetch_rate_), step_time());
    }
    step_rate_ = waiting ? 0 : std::min(step_rate_, fetch_rate_);
  }
  if (training_ && !waiting) first_batch_ = false;
  // Rounding alone must not make two loaders wake each other.
  if (std::abs(fetch_rate_ - draw_.first) > 1e-9 * fetch_rate_ || feed_->cursor().version() != draw_.second) {
    draw_ = {fetch_rate_, feed_->cursor().version()};
    storage_.loader_changed();
  }

  const bool apart = storage_.map().cluster().node.nics.count > 0;
  const auto standing = [&](HopKind kind) {
    const HopId hop = StorageMap::hop(kind);
    return Bandwidth{std::min(feed_->plan().loads[hop] * full, storage_.map().hop_capacity(hop))};
  };
  storage_.set_standing_fabric_traffic(standing(apart ? HopKind::fabric_in : HopKind::frontend_in),
                                       standing(apart ? HopKind::fabric_out : HopKind::frontend_out));
  return fetch_rate_ - (flowing() ? step_rate_ : 0);
}

Seconds Loader::time_to_next_change(double stock_rate) const {
  double soonest = step_rate_ > 0 ? steps_in_phase() / step_rate_ : unlimited;
  if (training_ && claimed_ <= 0) return {};
  if (unfetched() == 0) return {soonest};
  if (fetch_rate_ > 0)
    soonest = std::min(soonest, std::min(unfetched(), feed_->cursor().left()) / fetch_rate_);
  if (stock_rate > 0) soonest = std::min(soonest, ((stock_ < 0 ? 0 : depth()) - stock_) / stock_rate);
  if (stock_rate < 0) soonest = std::min(soonest, ((stock_ > depth() ? depth() : 0) - stock_) / stock_rate);
  return {soonest};
}

void Loader::replan() {
  if (unfetched() == 0) stock_ = std::max(stock_, 0.0);
  planned_ = time_to_next_change(choose_rates());
  if (planned_.si == unlimited) return engine_.cancel(timer_);
  if (engine_.pending(timer_)) return engine_.move(timer_, planned_);
  timer_ = engine_.after(planned_, call<&Loader::on_timer>(this));
}

void Loader::on_timer() {
  // A little more than was planned, so that rounding cannot stop it short of the bound that set the timer.
  progress(to_seconds(engine_.ticks() - updated_), planned_ * (1 + 1e-14));
  if (!skip_ && ++single_steps_ > 4 * most_single_steps) refuse_single_steps();
  if (!training_ || claimed_ > 0) return replan();
  if (remaining_ > crumb(0)) {
    claim();
    return replan();
  }
  position_ = goal_;
  remaining_ = 0;
  const std::coroutine_handle<> task = std::exchange(training_, {});
  replan();
  task.resume();
}

}  // namespace clustersim
