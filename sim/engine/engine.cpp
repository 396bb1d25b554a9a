#include "sim/engine/engine.hpp"

#include "sim/engine/cancellation.hpp"

namespace clustersim {

ResourceId Engine::add_resource(double capacity) {
  meters_.push_back({.updated = now_});
  return shares_.add_resource(capacity);
}

double Engine::load(ResourceId resource) {
  settle();
  return shares_.load(resource);
}

inline void Engine::Meter::advance(Ticks now) {
  const Seconds elapsed = to_seconds(now - updated);
  if (now == updated) return;
  updated = now;
  usage.carried += load * elapsed.si;
  usage.peak_load = std::max(usage.peak_load, load);
  usage.saturated += elapsed * static_cast<double>(saturated & (load != 0));
}

ResourceUsage Engine::usage(ResourceId resource) const {
  Meter meter = meters_[resource];
  meter.advance(now_);
  return meter.usage;
}

ActivityId Engine::start(double work, std::span<const Use> uses, double cap, Callback done) {
  ensure(work >= 0, "an activity's work is negative or not a number");
  if (free_activities_.empty()) {
    free_activities_.push_back(static_cast<std::uint32_t>(activities_.size()));
    activities_.emplace_back();
  }
  const std::uint32_t slot = free_activities_.back();
  free_activities_.pop_back();
  activities_[slot].done = done;
  join(slot, work, uses, cap);
  return {slot, ++activities_[slot].generation};
}

bool Engine::running(ActivityId activity) const {
  return activity.generation % 2 == 1 && activities_[activity.slot].generation == activity.generation;
}

void Engine::cancel(ActivityId activity) {
  if (running(activity)) release(activity.slot);
}

void Engine::set_cap(ActivityId activity, double cap) {
  const FlowId flow = running_activity(activity).flow;
  if (flows_[flow].bundle.size() == 1) return shares_.set_cap(flow, cap);
  const double work = remaining(activity);
  leave(activity.slot);
  join(activity.slot, work, shares_.uses_of(flow), cap);
}

double Engine::remaining(ActivityId activity) const {
  const Activity& found = running_activity(activity);
  return std::max(0.0, found.goal - flows_[found.flow].bundle.served(now_));
}

double Engine::rate(ActivityId activity) {
  settle();
  return shares_.rate(running_activity(activity).flow);
}

std::optional<ResourceId> Engine::bottleneck(ActivityId activity) {
  settle();
  const ResourceId resource = shares_.bottleneck(running_activity(activity).flow);
  return resource == MaxMin::capped ? std::nullopt : std::optional(resource);
}

void Engine::run(Ticks limit) {
  constexpr std::uint64_t events_between_checks = 256;
  stopped_ = false;
  while (!stopped_) {
    // Changes made at one instant are solved together, just before the clock moves.
    if (events_.empty() || events_.next_time() > now_) settle();
    if (events_.empty() || events_.next_time() > limit) return;
    now_ = events_.next_time();
    if (events_run_++ % events_between_checks == 0) throw_if_cancelled();
    events_.pop()();
  }
}

const Engine::Activity& Engine::running_activity(ActivityId activity) const {
  ensure(running(activity), "used an activity that is not running");
  return activities_[activity.slot];
}

void Engine::join(std::uint32_t slot, double work, std::span<const Use> uses, double cap) {
  Activity& activity = activities_[slot];
  const std::optional<FlowId> alike = shares_.find_flow(uses, cap);
  activity.flow = alike ? *alike : shares_.add_flow(uses, cap);
  if (activity.flow >= flows_.size()) flows_.resize(activity.flow + 1);
  Flow& flow = flows_[activity.flow];
  activity.goal = alike ? flow.bundle.served(now_) + work : work;
  if (!alike) return flow.bundle.begin({activity.goal, joined_++, slot}, now_);
  flow.bundle.add({activity.goal, joined_++, slot});
  shares_.set_copies(activity.flow, flow.bundle.size());
  if (flow.bundle.first().activity == slot && events_.pending(flow.finish)) schedule_finish(activity.flow);
}

void Engine::leave(std::uint32_t slot) {
  const FlowId id = activities_[slot].flow;
  Flow& flow = flows_[id];
  const bool was_first = flow.bundle.first().activity == slot;
  flow.bundle.remove(slot);
  if (flow.bundle.size() == 0) {
    events_.cancel(flow.finish);
    return shares_.remove_flow(id);
  }
  shares_.set_copies(id, flow.bundle.size());
  if (was_first) schedule_finish(id);
}

void Engine::settle() {
  if (shares_.settled()) return;
  shares_.solve();
  for (const FlowId flow : shares_.changed_flows()) retime(flow);
  for (const ResourceId resource : shares_.changed_resources()) {
    Meter& meter = meters_[resource];
    meter.advance(now_);
    meter.load = shares_.load(resource);
    meter.saturated = shares_.is_bottleneck(resource);
  }
  shares_.forget_changes();
}

inline void Engine::retime(FlowId id) {
  Flow& flow = flows_[id];
  const bool scheduled = events_.pending(flow.finish);
  if (flow.bundle.size() == 0 || (scheduled && flow.bundle.rate() == shares_.rate(id))) return;
  flow.bundle.set_rate(shares_.rate(id), now_, scheduled && events_.time_of(flow.finish) == now_);
  schedule_finish(id);
}

void Engine::schedule_finish(FlowId id) {
  Flow& flow = flows_[id];
  const Ticks time = std::max(now_, flow.bundle.finish_time());
  if (events_.pending(flow.finish)) return events_.move(flow.finish, time);
  flow.finish = events_.schedule(time, call<&Engine::finish>(this, id));
}

void Engine::finish(FlowId id) {
  const std::uint32_t slot = flows_[id].bundle.first().activity;
  const Callback done = activities_[slot].done;
  release(slot);
  done();
}

void Engine::release(std::uint32_t slot) {
  leave(slot);
  ++activities_[slot].generation;
  free_activities_.push_back(slot);
}

}  // namespace clustersim
