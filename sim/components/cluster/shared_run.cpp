#include "sim/components/cluster/shared_run.hpp"

#include <algorithm>
#include <numeric>
#include <set>

#include "models/units/readable.hpp"
#include "sim/components/cluster/running_job.hpp"
#include "sim/components/cluster/uplink_sharing.hpp"
#include "sim/metrics/cost_result.hpp"

namespace clustersim {
namespace {

constexpr double most_restarts = 2e6;

class SharedRun {
 public:
  SharedRun(const SharedPlan& plan, std::uint64_t replica);
  SharedOutcome finish();

 private:
  /// A job from its submission to its end.
  struct Active {
    RunSpan left;
    Seconds best_step;
    std::uint64_t turn = 0;
    Ticks since{};  // In the queue, or on its nodes.
    std::vector<Bytes> stored;
    std::unique_ptr<RunningJob> running;
  };

  void arrive();
  void enqueue(JobId job);
  void ask_for_pass();
  void queue_pass() { pass_timer_ = engine_.after(Ticks{}, call<&SharedRun::pass>(this)); }
  void pass();
  void start(JobId job, bool backfilled);
  void depart(JobId job);
  void book_stay(JobId job, Stay& stay);
  void release_storage(Active& active);
  void await_fault();
  void take_faults();
  void strike(const Fault& fault);
  [[nodiscard]] NodeRange reach_of(const Fault& fault) const;
  [[nodiscard]] bool exposed(int place, const Fault& fault) const;
  [[nodiscard]] std::string data_set_of(JobId job) const;
  [[noreturn]] void give_up() const;

  const SharedPlan& plan_;
  bool reports_progress_;
  Engine engine_;
  Scheduler scheduler_;
  NodeTable node_table_;
  SharedStorage storage_;
  UplinkSharing uplinks_;
  FaultStream faults_;
  SharedOutcome outcome_;
  std::vector<JobId> arrivals_;  // Still to come, the next one last.
  std::map<JobId, Active> active_;
  std::uint64_t turns_ = 0;
  double restarts_ = 0;
  double faults_drawn_ = 0;
  double checkpoints_planned_ = 0;
  EventId pass_timer_;
};

SharedRun::SharedRun(const SharedPlan& plan, std::uint64_t replica)
    : plan_(plan),
      reports_progress_(replica == 0 && plan.options.run_progress),
      scheduler_(plan.scheduler),
      node_table_(engine_, plan.cluster,
                  Placer(plan.cluster, plan.scheduler.placement,
                         RandomStream(plan.options.seed, "placement", replica)),
                  scheduler_, call<&SharedRun::ask_for_pass>(this)),
      storage_(engine_, plan.cluster, plan.tiers),
      uplinks_(plan.cluster),
      faults_(plan.faults, plan.options.seed, replica) {
  std::vector<Submission> jobs = submissions_of(plan.shared, plan.options.seed, replica);
  arrivals_.resize(jobs.size());
  std::iota(arrivals_.begin(), arrivals_.end(), 0);
  std::ranges::stable_sort(arrivals_, {}, [&](JobId job) { return jobs[job].submit.si; });
  std::ranges::reverse(arrivals_);
  outcome_.jobs.reserve(jobs.size());
  for (Submission& job : jobs) outcome_.jobs.push_back({std::move(job)});
}

SharedOutcome SharedRun::finish() {
  arrive();
  await_fault();
  const std::vector<Task> user_components = start_user_components(plan_.options, storage_.whole());
  engine_.run(to_ticks(longest_run * 2));
  if (!active_.empty() || !arrivals_.empty()) give_up();
  outcome_.wall_time = engine_.now();
  outcome_.nodes = node_table_.close_books();
  outcome_.storage = storage_.whole().result();
  return std::move(outcome_);
}

void SharedRun::give_up() const {
  if (active_.empty()) throw InputError("arrivals", "continue past the limit of " + readable(longest_run));
  const auto most_tried = std::ranges::max_element(active_, {}, [&](const auto& entry) {
    return outcome_.jobs[entry.first].starts + (entry.second.running ? 0.5 : 0);
  });
  const JobTally& job = outcome_.jobs[most_tried->first];
  throw Infeasible(
      R"(the jobs never finish: {} are left after {}, among them "{:.80}", which was started {} )"
      "times. Add checkpoints to long jobs, or add nodes or spares",
      with_commas(static_cast<double>(active_.size())), readable(engine_.now()), job.submission.name,
      with_commas(job.starts));
}

void SharedRun::arrive() {
  for (; !arrivals_.empty(); arrivals_.pop_back()) {
    const Submission& job = outcome_.jobs[arrivals_.back()].submission;
    const Ticks until_then = to_ticks(job.submit) - engine_.ticks();
    if (until_then > Ticks{}) {
      engine_.after(until_then, call<&SharedRun::arrive>(this));
      return;
    }
    active_[arrivals_.back()] = {
        .left = span_of(job),
        .best_step = job.duration ? *job.duration : plan_.steps.at_best(*job.request).healthy.timing.time,
        .turn = turns_++};
    enqueue(arrivals_.back());
  }
}

void SharedRun::enqueue(JobId job) {
  const Submission& submission = outcome_.jobs[job].submission;
  Active& active = active_.at(job);
  active.since = engine_.ticks();
  const Seconds relaunch = outcome_.jobs[job].starts > 0 ? plan_.reliability.relaunch() : Seconds{};
  const Seconds needed = active.left.duration.value_or(relaunch + active.best_step * active.left.steps);
  scheduler_.submit({.job = job,
                     .nodes = submission.nodes,
                     .priority = submission.priority,
                     .turn = active.turn,
                     .estimate = to_ticks(submission.time_limit.value_or(needed)),
                     .preemptible = !submission.request || submission.request->preemptible});
  ask_for_pass();
}

/// In two hops, so that every job that ends at this instant has left by then.
void SharedRun::ask_for_pass() {
  engine_.cancel(pass_timer_);
  pass_timer_ = engine_.after(Ticks{}, call<&SharedRun::queue_pass>(this));
}

void SharedRun::pass() {
  const SchedulerDecision decision = scheduler_.decide(engine_.ticks(), node_table_.free());
  for (const auto& [job, backfilled] : decision.starts) start(job, backfilled);
  for (const JobId job : decision.victims) active_.at(job).running->preempt();
  for (const auto& [job, crowding] : uplinks_.take_changes()) active_.at(job).running->set_crowding(crowding);
  node_table_.set_jobs_waiting(scheduler_.waiting() > 0);
}

std::string SharedRun::data_set_of(JobId job) const {
  const JobRequest* request = outcome_.jobs[job].submission.request;
  return request && request->data_set ? "named " + *request->data_set : std::to_string(job);
}

void SharedRun::start(JobId job, bool backfilled) {
  JobTally& tally = outcome_.jobs[job];
  const Submission& submission = tally.submission;
  Active& active = active_.at(job);
  tally.run.breakdown[Cause::queued] += to_seconds(engine_.ticks() - active.since);
  active.since = engine_.ticks();
  release_storage(active);
  try {
    active.running = std::make_unique<RunningJob>(
        ClusterServices{plan_, engine_, node_table_, storage_}, submission, data_set_of(job), active.left,
        node_table_.allocate(job, submission.nodes), call<&SharedRun::depart>(this, job));
  } catch (InputError& error) {
    for (Problem& problem : error.problems) {
      if (submission.request) problem = of_request(problem, *submission.request);
    }
    throw InputError(std::move(error.problems));
  } catch (const Infeasible& error) {
    throw Infeasible(R"(job "{:.80}": {})", submission.name, error.what());
  }
  const JobPlan& plan = active.running->plan();
  if (tally.starts++ == 0) {
    tally.first_wait = tally.wait();
    tally.first_step = plan.step();
    if (const auto& checkpoint = plan.run().checkpoint) {
      checkpoints_planned_ +=
          active.left.healthy_steps(active.best_step) / checkpoint->figures.interval_steps;
    }
  } else if (++restarts_ > most_restarts) {
    give_up();
  }
  if (checkpoints_planned_ > most_unskipped_checkpoints) {
    throw InputError(submission.request->path + ".checkpoint.every",
                     "the jobs write more checkpoints than the limit of {} in total; checkpoint less often",
                     readable_count(most_unskipped_checkpoints));
  }
  if (backfilled) ++tally.backfills;
  if (plan.step()) uplinks_.join(job, active.running->places(), plan.step()->fabric);
  active.running->start(tally.starts > 1);
}

void SharedRun::release_storage(Active& active) {
  for (TierId tier = 0; tier < active.stored.size(); ++tier)
    storage_.whole().release(tier, active.stored[tier]);
  active.stored = {};
}

void SharedRun::book_stay(JobId job, Stay& stay) {
  JobTally& tally = outcome_.jobs[job];
  Active& active = active_.at(job);
  const Seconds time = to_seconds(engine_.ticks() - active.since);
  const double steps = stay.outcome.tally.steps;
  tally.run.add(stay.outcome.tally);
  tally.spread_time += time * uplinks_.spread_of(active.running->places());
  tally.useful += active.best_step * steps;
  if (stay.departure == Departure::preempted) ++tally.preemptions;
  bill_storage(stay.outcome.storage, plan_.tiers, tally.traffic);
  active.stored = std::move(stay.stored);
  active.left.first_step += steps;
  active.left.steps -= steps;
  active.left.resumed = active.left.resumed || steps > 0;
  if (active.left.duration) active.left.duration = *active.left.duration - time;
  if (job >= static_cast<JobId>(plan_.scheduler.jobs_reported)) return;
  outcome_.allocations.push_back({job, to_seconds(active.since), engine_.now(), active.running->places()});
  if (stay.outcome.storage.loader) outcome_.job_storage[job] = std::move(stay.outcome.storage);
}

void SharedRun::depart(JobId job) {
  Active& active = active_.at(job);
  Stay stay = active.running->leave();
  book_stay(job, stay);
  node_table_.release(active.running->places());
  active.running.reset();
  scheduler_.release(job);
  uplinks_.leave(job);

  JobState& state = outcome_.jobs[job].state;
  const bool done = stay.departure == Departure::finished || active.left.steps <= 0 ||
                    active.left.duration.value_or(longest_run) < microseconds(1);
  if (!done && stay.departure == Departure::failed) state = JobState::failed;
  if (!done && stay.departure == Departure::time_limit) {
    // One that has saved some work is submitted anew, as long runs are chained under a limit.
    if (stay.outcome.tally.steps == 0) state = JobState::timeout;
    active.turn = turns_++;
  }
  if (!done && state == JobState::completed) return enqueue(job);

  release_storage(active);
  storage_.forget(std::to_string(job));
  active_.erase(job);
  if (reports_progress_) {
    const auto all = static_cast<double>(outcome_.jobs.size());
    plan_.options.run_progress("jobs", all - static_cast<double>(active_.size() + arrivals_.size()), all);
  }
  ask_for_pass();
  if (active_.empty() && arrivals_.empty()) engine_.stop();
}

void SharedRun::await_fault() {
  const Ticks next = std::min(faults_.next_scripted(), faults_.next_random());
  engine_.after(next - engine_.ticks(), call<&SharedRun::take_faults>(this));
}

void SharedRun::take_faults() {
  // Jobs that start at this instant come first.
  if (engine_.pending(pass_timer_)) return await_fault();
  while (faults_.next_scripted() <= engine_.ticks()) strike(faults_.take_scripted());
  while (faults_.next_random() <= engine_.ticks()) strike(faults_.take_random());
  await_fault();
}

NodeRange SharedRun::reach_of(const Fault& fault) const {
  if (fault.kind != FaultKind::network_switch) {
    const NodeRange lost = plan_.faults.lost(fault.kind, fault.node);
    return {lost.first, std::max(1, lost.count)};
  }
  const FabricLayout layout = layout_of(plan_.cluster);
  const int nodes = std::max(1, plan_.reliability.nics_per_switch / (layout.nics / layout.rails));
  const int first = fault.node - fault.node % nodes;
  return {first, std::min(nodes, plan_.cluster.nodes - first)};
}

bool SharedRun::exposed(int place, const Fault& fault) const {
  if (!node_table_.works(place)) return false;
  const std::optional<JobId> job = node_table_.holder(place);
  if (job) return fault.scripted || active_.at(*job).running->exposed();
  const bool needs_job = is_slow(fault.kind) || fault.kind == FaultKind::software;
  return !needs_job && (fault.scripted || plan_.reliability.fail_while_idle);
}

void SharedRun::strike(const Fault& fault) {
  if (++faults_drawn_ > 2 * most_faults) {
    throw InputError("reliability", "the jobs have more faults than the limit of {}; run fewer jobs",
                     readable_count(most_faults));
  }
  const NodeRange reach = reach_of(fault);
  bool strikes = false;
  for (int place = reach.first; place < reach.end(); ++place) strikes = strikes || exposed(place, fault);
  if (!strikes) return;
  if (!is_slow(fault.kind)) ++outcome_.failures;
  std::set<JobId> jobs;
  for (int place = reach.first; place < reach.end(); ++place) {
    if (const std::optional<JobId> job = node_table_.holder(place)) {
      jobs.insert(*job);
    } else if (fault.kind == FaultKind::network_switch) {
      node_table_.put_out(place, std::min(fault.at + to_ticks(fault.repair), never));
    } else {
      node_table_.replace(place, fault.at, fault.repair);
      storage_.lose_nodes(1);
    }
  }
  for (const JobId job : jobs) active_.at(job).running->suffer(fault, reach);
}

}  // namespace

SharedOutcome run_shared_replica(const SharedPlan& plan, std::uint64_t replica) {
  return SharedRun(plan, replica).finish();
}

}  // namespace clustersim
