#include <algorithm>

#include <fmt/format.h>

#include "models/fields/codec.hpp"
#include "sim/report/trace/trace_report.hpp"
#include "sim/simulation/shared_result.hpp"

namespace clustersim {
namespace {

const char* pass_name(PassKind kind) {
  if (kind == PassKind::forward) return "forward";
  return kind == PassKind::backward ? "backward" : "weight gradients";
}

void visit_track(const RankTrack& track, const EventVisitor& visit) {
  const TrackEvent blank{.track = name_of_track(track), .gpus = track.gpus};
  for (const GpuSpan& span : track.spans) {
    TrackEvent event = blank;
    event.stream = "compute";
    event.name = event.cause = name_of(span.cause);
    event.start = span.start;
    event.end = span.end;
    if (span.slowdown.si > 0) event.slowdown_s = span.slowdown.si;
    if (span.imbalance.si > 0) event.imbalance_s = span.imbalance.si;
    if (span.pass >= 0) {
      const Pass& pass = track.passes[span.pass];
      if (span.cause == Cause::compute) event.name = pass_name(pass.kind);
      event.micro_batch = pass.micro_batch;
      event.chunk = pass.chunk;
    }
    visit(event);
  }
  for (const TransferSpan& span : track.transfers) {
    TrackEvent event = blank;
    event.stream = span.stream;
    event.name = name_of(span.traffic.op);
    if (span.traffic.repeat > 1) event.name += fmt::format(" x{}", span.traffic.repeat);
    event.start = span.start;
    event.end = span.end;
    event.cause = name_of(cause_of_traffic(span.traffic.peers));
    event.bytes = span.traffic.size.si * span.traffic.repeat;
    visit(event);
  }
}

void visit_jobs(const SharedResult& shared, const EventVisitor& visit) {
  for (std::size_t index = 0; index < std::min(shared.jobs.size(), most_jobs_traced); ++index) {
    const JobRecord& job = shared.jobs[index];
    for (const JobPhase& phase : phases_of(shared, index)) {
      visit({.track = "jobs",
             .stream = fmt::format("{} ({})", job.name, index),
             .name = phase.queued ? "queued" : "running",
             .start = phase.start,
             .end = phase.end,
             .cause = phase.queued ? "queued" : "",
             .gpus = 1.0 * job.nodes * shared.gpus / shared.nodes});
    }
  }
}

}  // namespace

std::vector<JobPhase> phases_of(const SharedResult& shared, std::size_t job) {
  const JobRecord& record = shared.jobs[job];
  std::vector<JobPhase> phases;
  const auto add_stay = [&](Seconds start, Seconds end) {
    const Seconds since = phases.empty() ? record.submit : phases.back().end;
    if (start > since) phases.push_back({since, start, true});
    if (end > start) phases.push_back({start, end});
  };
  for (const auto& stay : shared.allocations) {
    if (stay.job == job) add_stay(stay.start, stay.end);
  }
  if (phases.empty()) add_stay(record.start, record.end);
  return phases;
}

void visit_events(const StepRecording& step, const EventVisitor& visit) {
  for (const RankTrack& track : step.ranks) visit_track(track, visit);
}

void visit_events(const Result& result, const RunRecording& run, const EventVisitor& visit) {
  if (result.shared) visit_jobs(*result.shared, visit);
  for (const RunSpanRecord& span : run.spans) {
    TrackEvent event{.track = "job",
                     .stream = "state",
                     .name = "training",
                     .start = span.start,
                     .end = span.end,
                     .steps_kept = span.steps};
    if (span.stall) event.name = event.cause = name_of(*span.stall);
    if (span.cycles > 0) {
      event.name = "repeated cycles";
      event.cycles = span.cycles;
    }
    visit(event);
  }
  for (const FaultRecord& fault : run.faults) {
    visit({.track = "job",
           .stream = "faults",
           .name = std::string(name_of(fault.kind)),
           .start = fault.at,
           .end = fault.at,
           .node = fault.node});
  }
}

}  // namespace clustersim
