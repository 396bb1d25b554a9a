#include "sim/components/run/run.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "models/units/readable.hpp"
#include "sim/components/run/cycle_skipper.hpp"
#include "sim/components/run/job_nodes.hpp"
#include "sim/components/run/stop_stream.hpp"
#include "sim/metrics/run_recorder.hpp"

namespace clustersim {
namespace {

/// To the nearest half octave, so that few steps need simulating. Less than 1/256 of the NICs is none.
Bandwidth quantised(Bandwidth traffic, const NodeSpec& node) {
  const Bandwidth all = node.nics.count > 0 ? node.nics.bandwidth * node.nics.count : node.frontend_bandwidth;
  if (traffic <= all / 256 || all == Bandwidth{}) return {};
  return all * std::exp2(std::min(0.0, std::round(2 * std::log2(traffic / all)) / 2));
}

/// A hosted run draws none of its own.
const FaultModel& no_faults() {
  static const ReliabilitySpec flawless;
  static const FaultModel model(flawless, ClusterSpec{});
  return model;
}

/// Takes its own lifetime off what is left, even if its task is destroyed.
class Countdown {
 public:
  Countdown(const Engine& engine, Ticks& left) : engine_(engine), left_(left), began_(engine.ticks()) {}
  Countdown(const Countdown&) = delete;
  ~Countdown() { left_ = std::max(Ticks{}, left_ - (engine_.ticks() - began_)); }

 private:
  const Engine& engine_;
  Ticks& left_;
  Ticks began_;
};

/// The job is one process, which a failure destroys and replaces. What happens to it from outside (faults,
/// slow parts being found, the end of its time) is looked at whenever one alarm rings.
class Run final : public HostedRun {
 public:
  /// With no host, it has the engine to itself.
  Run(const RunPlan& plan, StorageSystem& storage, std::uint64_t replica, RunHost* host);
  ~Run() override;

  void start(bool again) override;
  [[nodiscard]] bool exposed() const override { return !idle_ || plan_.reliability.fail_while_idle; }
  void suffer(const Fault& fault) override;
  void set_crowding(const Crowding& crowding) override;
  void wind_up() override;
  [[nodiscard]] bool finished() const override { return finished_; }
  RunOutcome leave() override;

 private:
  Task begin(bool again);
  Task work();
  Task recover(Seconds wait, Cause cause);
  Task relaunch(Cause cause);
  Task pause();
  Task undergo_maintenance();
  Task gather_nodes();
  void become(Task process);

  [[nodiscard]] Ticks now() const { return engine_.ticks() + skipped_; }
  [[nodiscard]] Ticks next_event() const;
  [[nodiscard]] Ticks next_notice() const;
  void set_idle(bool idle);
  void set_alarm();
  void ring();
  void strike(const Fault& fault);
  void meet(StopKind stop);
  void undo_loss_spike();
  void fall_back(NodeRange lost);
  void stop(bool finished);
  void set_pace();
  void transfers_changed();
  void check_prospects();
  void report_progress();
  RunTally tally();

  const RunPlan& plan_;
  RunRecorder* recorder_;  // May be null.
  RunHost* host_;          // The same.
  bool reports_progress_;
  Engine& engine_;
  Ticks skipped_{};
  Ticks began_;
  Ticks end_;
  StorageSystem& storage_;
  Trainer trainer_;
  FaultStream faults_;
  StopStream stops_;
  JobNodes job_nodes_;
  std::optional<Checkpointer> checkpointer_;
  std::optional<CycleSkipper> skipper_;
  RunTally tally_;
  double saved_steps_ = 0;  // Where the last checkpoint was begun.
  double restarts_ = 0;
  double faults_drawn_ = 0;
  bool idle_ = true;       // Nothing runs on the nodes, so a fault has nothing to interrupt.
  Ticks noticed_ = never;  // The last preemption that was announced.
  bool save_now_ = false;
  bool evaluation_due_ = false;
  bool maintenance_due_ = false;
  Ticks pause_left_;  // Of an evaluation, or of all that a batch ramp loses.
  bool winding_up_ = false;
  bool finished_ = false;
  Crowding crowding_;
  EventId alarm_;
  EventId pace_timer_;
  Task process_;
};

Run::Run(const RunPlan& plan, StorageSystem& storage, std::uint64_t replica, RunHost* host)
    : plan_(plan),
      recorder_(replica == 0 ? plan.recorder : nullptr),
      host_(host),
      reports_progress_(replica == 0 && !host && plan.options.run_progress),
      engine_(storage.engine()),
      began_(engine_.ticks()),
      end_(began_ + to_ticks(plan.span.duration.value_or(longest_run + days(1)))),
      storage_(storage),
      trainer_(plan, storage_, recorder_),
      faults_(host ? no_faults() : plan.faults, plan.options.seed, plan.phase.stream_of(replica)),
      stops_(plan.operations, plan.phase.elapsed, plan.options.seed, plan.phase.stream_of(replica)),
      job_nodes_(plan, host),
      pause_left_(to_ticks(plan.ramp_time)) {
  if (!plan.checkpoint) return;
  checkpointer_.emplace(storage_, *plan.job.checkpoint, plan.checkpoint->layout,
                        call<&Run::transfers_changed>(this));
  if (recorder_) recorder_->watch(checkpointer_->tally());
  if (plan.span.resumed) checkpointer_->inherit();
  // What a component of the user's does next is not known, so no cycle can be taken to repeat.
  if (plan.options.shortcuts.skip && !host && plan.options.components.empty())
    skipper_.emplace(plan, storage_, trainer_, *checkpointer_);
}

Run::~Run() {
  engine_.cancel(alarm_);
  engine_.cancel(pace_timer_);
}

void Run::start(bool again) {
  set_alarm();
  become(begin(again));
}

void Run::suffer(const Fault& fault) {
  job_nodes_.advance(now());
  strike(fault);
  set_pace();
  set_alarm();
}

void Run::set_crowding(const Crowding& crowding) {
  if (std::exchange(crowding_, crowding) != crowding) set_pace();
}

void Run::wind_up() {
  winding_up_ = checkpointer_.has_value();
  if (winding_up_ && trainer_.training()) become(work());
}

void Run::stop(bool finished) {
  finished_ = finished_ || finished;
  if (host_) {
    host_->stopped();
  } else {
    engine_.stop();
  }
}

RunOutcome Run::leave() {
  if (!finished_) {
    trainer_.stall(Cause::restart);
    process_ = {};
    fall_back({0, plan_.cluster.nodes});
  }
  RunOutcome outcome{tally(), trainer_.loader().result()};
  if (recorder_) recorder_->finish();
  return outcome;
}

RunTally Run::tally() {
  RunTally tally = tally_;
  tally.breakdown = trainer_.ledger().breakdown(plan_.healthy);
  tally.steps = trainer_.steps();
  if (checkpointer_) tally.checkpoints = checkpointer_->tally();
  job_nodes_.advance(now());
  tally.time_preempted = job_nodes_.time_preempted(now());
  tally.time_with_nodes_down = job_nodes_.time_with_nodes_down();
  return tally;
}

void Run::become(Task process) {
  process_ = std::move(process);
  process_.start();
}

Task Run::begin(bool again) {
  trainer_.stall(Cause::ingest);
  co_await trainer_.loader().prepare();
  if (host_) host_->prepared();
  co_await gather_nodes();
  trainer_.stall(again ? Cause::restart : Cause::startup);
  if (again) co_await Sleep(engine_, plan_.reliability.relaunch());
  if (checkpointer_) co_await checkpointer_->restore(job_nodes_.working());
  co_await work();
}

Task Run::work() {
  const double target = plan_.span.steps;
  const double interval = checkpointer_ ? plan_.checkpoint->figures.interval_steps : unlimited;
  while (saved_steps_ < target) {
    if (reports_progress_) report_progress();
    if (evaluation_due_ || pause_left_ > Ticks{}) co_await pause();
    const bool leaving =
        std::exchange(save_now_, false) || winding_up_ || maintenance_due_ || job_nodes_.wants_restart(now());
    const double goal = leaving ? std::ceil(trainer_.steps() - 1e-6) : saved_steps_ + interval;
    transfers_changed();
    co_await trainer_.train_to(std::clamp(goal, saved_steps_, target));
    if (checkpointer_ && std::round(trainer_.steps()) > saved_steps_) {
      co_await checkpointer_->settle(true);
      if (skipper_ && !job_nodes_.wants_restart(now()) && !maintenance_due_) {
        skipped_ += skipper_->skip(next_event() - now());
        set_alarm();
      }
      co_await checkpointer_->save(trainer_.ledger().progress(), job_nodes_.working());
    }
    saved_steps_ = std::round(trainer_.steps());
    if (winding_up_) break;
    if (saved_steps_ < target && (maintenance_due_ || job_nodes_.wants_restart(now()))) {
      if (checkpointer_) co_await checkpointer_->settle(false);
      if (maintenance_due_) {
        co_await undergo_maintenance();
      } else {
        co_await relaunch(Cause::restart);
      }
    }
  }
  trainer_.stall(Cause::checkpoint);
  if (checkpointer_) co_await checkpointer_->settle(false);
  stop(saved_steps_ >= target);
}

/// A failure meanwhile leaves the rest for later.
Task Run::pause() {
  trainer_.stall(Cause::stopped);
  while (pause_left_ > Ticks{}) {
    const Countdown countdown(engine_, pause_left_);
    co_await Sleep(engine_, to_seconds(pause_left_));
  }
  if (skipper_) skipper_->forget();
  if (!std::exchange(evaluation_due_, false)) co_return;
  ++tally_.stops;
  stops_.ended(StopKind::evaluation, now());
  set_alarm();
}

Task Run::undergo_maintenance() {
  trainer_.stall(Cause::stopped);
  fall_back({});
  set_idle(true);
  co_await Sleep(engine_, plan_.operations.maintenance->takes);
  maintenance_due_ = false;
  ++tally_.stops;
  stops_.ended(StopKind::maintenance, now());
  co_await relaunch(Cause::stopped);
}

Task Run::recover(Seconds wait, Cause cause) {
  set_idle(true);
  co_await Sleep(engine_, wait);
  co_await relaunch(cause);
  co_await work();
}

Task Run::relaunch(Cause cause) {
  check_prospects();
  if (skipper_) skipper_->forget();
  const int drained = job_nodes_.drain(now());
  tally_.nodes_drained += drained;
  if (drained > 0) storage_.lose_nodes(drained);
  if (checkpointer_) checkpointer_->hand_over(drained);
  co_await gather_nodes();
  trainer_.stall(cause);
  co_await Sleep(engine_, plan_.reliability.relaunch());
  trainer_.restart_loader();
  if (checkpointer_) co_await checkpointer_->restore(job_nodes_.working());
}

Task Run::gather_nodes() {
  trainer_.stall(Cause::waiting_for_nodes);
  while (!job_nodes_.launch(now())) {
    set_idle(true);
    co_await Sleep(engine_, to_seconds(job_nodes_.next_chance(now()) - now()));
  }
  set_idle(false);
}

Ticks Run::next_event() const {
  return std::min({end_, faults_.next_scripted(), exposed() ? faults_.next_random() : never,
                   job_nodes_.next_change(now()), next_notice(), stops_.next()});
}

Ticks Run::next_notice() const {
  const std::optional<PreemptibleSpec>& rented = plan_.reliability.preemptible;
  if (!checkpointer_ || !rented || rented->notice == Seconds{}) return never;
  const Ticks preemption = faults_.next_preemption();
  if (preemption == never || preemption == noticed_) return never;
  // No sooner than it must: the step and the checkpoint under way come first, and then its own.
  const CheckpointFigures& figures = plan_.checkpoint->figures;
  const Seconds needed = 2 * (plan_.healthy.time + figures.write_time + figures.drain_time);
  return preemption - to_ticks(std::min(rented->notice, needed));
}

void Run::set_idle(bool idle) {
  if (!exposed()) faults_.pass_over(now());
  idle_ = idle;
  set_alarm();
}

void Run::set_alarm() {
  engine_.cancel(alarm_);
  alarm_ = engine_.after(std::max(Ticks{}, next_event() - now()), call<&Run::ring>(this));
}

void Run::ring() {
  if (now() >= end_) {
    if (!plan_.span.duration) throw never_finishes(plan_, tally());
    return stop(true);
  }
  if (skipper_) skipper_->forget();
  job_nodes_.advance(now());
  while (faults_.next_scripted() <= now()) strike(faults_.take_scripted());
  while (exposed() && faults_.next_random() <= now()) strike(faults_.take_random());
  while (stops_.next() <= now()) meet(stops_.take());
  set_pace();
  if (next_notice() <= now()) {
    noticed_ = faults_.next_preemption();
    save_now_ = trainer_.training();
  }
  const bool wanted = save_now_ || evaluation_due_ || maintenance_due_ || job_nodes_.wants_restart(now());
  if (trainer_.training() && wanted) become(work());
  set_alarm();
}

void Run::strike(const Fault& fault) {
  if (++faults_drawn_ > 2 * most_faults) {
    throw InputError("reliability", "the run has more faults than the limit of {}; shorten it",
                     readable_count(most_faults));
  }
  if (!job_nodes_.is_there(fault)) return;
  ++tally_.faults[static_cast<std::size_t>(fault.kind)];
  if (recorder_) recorder_->fault(to_seconds(now()), fault.kind, fault.node);
  const bool in_job = job_nodes_.is_in_job(fault);
  const NodeRange lost =
      job_nodes_.suffer(fault, in_job && !idle_ ? plan_.faults.detection(fault.kind) : Seconds{});
  if (is_slow(fault.kind)) return;
  ++tally_.failures;
  if (!in_job) return;

  if (!idle_) {
    trainer_.stall(Cause::restart);
    process_ = {};
  }
  if (lost.count > 0) storage_.lose_nodes(lost.count);
  fall_back(lost);
  if (!idle_) become(recover(plan_.faults.detection(fault.kind), Cause::restart));
}

void Run::meet(StopKind stop) {
  if (++faults_drawn_ > 2 * most_faults) throw never_finishes(plan_, tally());
  if (stop == StopKind::evaluation) {
    evaluation_due_ = true;
    pause_left_ += to_ticks(plan_.operations.evaluation->takes);
  }
  maintenance_due_ = maintenance_due_ || stop == StopKind::maintenance;
  const bool spike = stop == StopKind::loss_spike && trainer_.training();
  if (!spike && (stop != StopKind::crash || idle_)) return;
  ++tally_.stops;
  ++tally_.incidents;
  trainer_.stall(Cause::stopped);
  process_ = {};
  if (spike) undo_loss_spike();
  fall_back({});
  become(recover(plan_.operations.response_time, Cause::stopped));
}

/// The older checkpoints are taken to lie whole intervals back, and to have met their share of the delays.
void Run::undo_loss_spike() {
  if (!checkpointer_ || !checkpointer_->newest()) return;
  const Progress newest = *checkpointer_->newest();
  const double interval = plan_.checkpoint->figures.interval_steps;
  const double sound = trainer_.steps() - plan_.operations.loss_spikes->rollback / plan_.healthy.time;
  if (newest.steps <= std::max(0.0, sound)) return;
  Progress older{std::max(0.0, newest.steps - std::ceil((newest.steps - sound) / interval) * interval)};
  older.delays.add(newest.delays, older.steps / newest.steps);
  checkpointer_->go_back_to(older);
}

/// To the newest checkpoint that outlives these nodes.
void Run::fall_back(NodeRange lost) {
  if (checkpointer_) checkpointer_->survive(lost);
  const std::optional<Progress> kept = checkpointer_ ? checkpointer_->newest() : std::nullopt;
  if (!kept && trainer_.steps() > 0) ++tally_.restarts_from_start;
  trainer_.roll_back(kept.value_or(Progress{}));
  saved_steps_ = std::round(trainer_.steps());
}

void Run::set_pace() {
  StepCondition condition = job_nodes_.condition();
  condition.crowding = crowding_;
  if (plan_.shares_fabric && trainer_.training()) {
    condition.background = quantised(storage_.fabric_traffic(), plan_.cluster.node);
  }
  trainer_.set_condition(condition, checkpointer_ ? checkpointer_->background() : Background::none);
}

void Run::transfers_changed() {
  set_pace();
  // What is about to start has its share of the fabric only later in this instant.
  if (!plan_.shares_fabric) return;
  engine_.cancel(pace_timer_);
  pace_timer_ = engine_.after(Ticks{}, call<&Run::set_pace>(this));
}

void Run::report_progress() {
  const auto& tell = plan_.options.run_progress;
  if (!plan_.span.duration) return tell("steps", trainer_.steps(), plan_.span.steps);
  tell("simulated hours", to_seconds(now() - began_) / hours(1), *plan_.span.duration / hours(1));
}

/// Gives up long before the longest run is over, once enough restarts show that it will not do.
void Run::check_prospects() {
  constexpr double enough_restarts = 10'000;
  if (plan_.span.duration || std::fmod(++restarts_, enough_restarts) != 0) return;
  if (to_seconds(now() - began_) * plan_.span.steps > 2 * longest_run * trainer_.steps()) {
    throw never_finishes(plan_, tally());
  }
}

}  // namespace

std::vector<Task> start_user_components(const Options& options, StorageSystem& storage) {
  std::vector<Task> tasks;
  tasks.reserve(options.components.size());
  for (const UserComponent& component : options.components) tasks.emplace_back(component(&storage)).start();
  return tasks;
}

RunOutcome run_replica(const RunPlan& plan, std::uint64_t replica) {
  Engine engine;
  StorageSystem storage(engine, plan.cluster, plan.tiers);
  Run run(plan, storage, replica, nullptr);
  run.start(false);
  const std::vector<Task> user_components = start_user_components(plan.options, storage);
  engine.run();
  ensure(run.finished(), "a run came to rest before its end");
  return run.leave();
}

std::unique_ptr<HostedRun> hosted_run(const RunPlan& plan, StorageSystem& storage, RunHost& host) {
  return std::make_unique<Run>(plan, storage, 0, &host);
}

}  // namespace clustersim
