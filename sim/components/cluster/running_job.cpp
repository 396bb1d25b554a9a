#include "sim/components/cluster/running_job.hpp"

#include <algorithm>
#include <utility>

#include "models/scheduling/job_share.hpp"

namespace clustersim {
namespace {

JobReads reads_of(const RunPlan& plan, const Submission& job, const std::string& data_set) {
  if (!plan.job.data) return {};
  return {.data_set = data_set,
          .named = job.request->data_set.has_value(),
          .data = &*plan.job.data,
          .demand = plan.job.data->sample_size * plan.job.samples_read_per_step() / plan.healthy.time};
}

}  // namespace

RunningJob::RunningJob(const ClusterServices& services, const Submission& job, std::string data_set,
                       const RunSpan& left, std::vector<int> places, Callback due)
    : services_(services),
      time_limit_(job.time_limit),
      data_set_(std::move(data_set)),
      places_(std::move(places)),
      due_(due),
      plan_(services.plan, job, left, places_, services.storage.is_ingested(data_set_)),
      storage_(services.storage, plan_.run().cluster, plan_.run().tiers,
               reads_of(plan_.run(), job, data_set_)),
      run_(hosted_run(plan_.run(), storage_, *this)) {}

RunningJob::~RunningJob() {
  services_.engine.cancel(departure_timer_);
  services_.engine.cancel(notice_timer_);
}

void RunningJob::start(bool again) {
  if (time_limit_) {
    const Seconds grace = services_.plan.scheduler.grace_time;
    // A job that needs exactly its limit finishes.
    leave_by(services_.engine.ticks() + to_ticks(*time_limit_) + on_time / 100, Departure::time_limit);
    if (grace > Seconds{} && grace < *time_limit_)
      notice_timer_ = services_.engine.after(*time_limit_ - grace, call<&HostedRun::wind_up>(run_.get()));
  }
  run_->start(again);
}

void RunningJob::leave_by(Ticks time, Departure why) {
  if (time >= leaves_at_) return;
  leaves_at_ = time;
  departure_ = why;
  services_.engine.cancel(departure_timer_);
  departure_timer_ = services_.engine.after(time - services_.engine.ticks(), due_);
}

void RunningJob::stopped() { leave_by(services_.engine.ticks(), departure_); }

void RunningJob::preempt() {
  const Ticks grace = to_ticks(services_.plan.scheduler.grace_time);
  leave_by(services_.engine.ticks() + grace, Departure::preempted);
  if (grace > Ticks{}) run_->wind_up();
}

/// What was ingested onto the job's own drives stays behind on them.
void RunningJob::prepared() {
  const std::optional<DataSpec>& data = plan_.run().job.data;
  if (!data || !data->ingest) return;
  const StorageMap& map = storage_.map();
  const auto on_own_nodes = [&](const Backend& home) { return goes_with_nodes(map.spec(home.tier)); };
  if (std::ranges::none_of(map.origins(map.tier(data->from)), on_own_nodes))
    services_.storage.note_ingested(data_set_);
}

void RunningJob::go_without_nodes(Ticks from) {
  if (services_.plan.scheduler.on_failure == OnFailure::requeue) leave_by(from, Departure::short_of_nodes);
}

Seconds RunningJob::replace(int node, Ticks from, Seconds repair) {
  const Ticks filled = services_.roster.replace(places_[node], from, repair);
  services_.storage.lose_nodes(1);
  if (filled > from && services_.plan.reliability.on_shortage == OnShortage::wait) go_without_nodes(from);
  return to_seconds(filled - from);
}

void RunningJob::suffer(Fault fault, NodeRange reach) {
  const auto first = std::ranges::lower_bound(places_, reach.first);
  const auto end = std::ranges::lower_bound(places_, reach.end());
  const bool takes_nodes = services_.plan.faults.lost(fault.kind, fault.node).count > 0;
  fault.node = static_cast<int>(first - places_.begin());
  fault.takes = NodeRange{fault.node, takes_nodes ? static_cast<int>(end - first) : 0};
  // A shrunken job runs on the first of its nodes that work, and leaves the others aside.
  if (!is_slow(fault.kind)) {
    fault.node = static_cast<int>(
        std::count_if(places_.begin(), first, [&](int place) { return services_.roster.works(place); }));
    fault.scripted = fault.scripted || fault.kind == FaultKind::network_switch;
  }
  const Ticks noticed = std::min(fault.at + to_ticks(services_.plan.reliability.detection()), never);
  if (!is_slow(fault.kind) && services_.plan.scheduler.on_failure == OnFailure::fail)
    leave_by(noticed, Departure::failed);
  if (fault.kind == FaultKind::network_switch && fault.repair > Seconds{}) {
    for (auto place = first; place != end; ++place)
      services_.roster.put_out(*place, std::min(noticed + to_ticks(fault.repair), never));
    go_without_nodes(noticed);
  }
  run_->suffer(fault);
}

Stay RunningJob::leave() {
  Stay stay{run_->finished() ? Departure::finished : departure_, run_->leave(), storage_.hand_over()};
  // Checkpoints that nobody prunes stay to the end.
  const std::optional<CheckpointSpec>& checkpoint = plan_.run().job.checkpoint;
  if (!checkpoint || checkpoint->keep.count < unlimited) return stay;
  const auto abandon = [&](const std::string& tier, double count) {
    Bytes& stored = stay.stored[storage_.tier(tier)];
    stored = std::max(Bytes{}, stored - plan_.run().checkpoint->layout.size * count);
  };
  abandon(checkpoint->to, stay.outcome.tally.checkpoints.writes.count);
  if (checkpoint->drain_to) abandon(*checkpoint->drain_to, stay.outcome.tally.checkpoints.drains.count);
  return stay;
}

}  // namespace clustersim
