#include <algorithm>
#include <array>
#include <map>

#include "models/fields/codec.hpp"
#include "models/units/lists.hpp"
#include "models/units/readable.hpp"
#include "sim/metrics/sliced_totals.hpp"
#include "sim/report/trace/trace_report.hpp"
#include "sim/simulation/shared_result.hpp"

namespace clustersim {
namespace {

using Value = std::optional<double>;

/// Less than this much of a slice is rounding.
constexpr double least_share = 1e-9;

std::vector<SeriesValue> empty_slices(const StepRecording& step) {
  Seconds last;
  return mapped(step.slice_ends, [&](Seconds end) { return SeriesValue{std::exchange(last, end), end, 0}; });
}

/// As in a result: the share of the time in compute kernels, undisturbed.
std::vector<SeriesValue> utilization_of(const RankTrack& track, std::vector<SeriesValue> slices) {
  for (const GpuSpan& span : track.spans) {
    if (span.cause != Cause::compute && span.cause != Cause::generation) continue;
    const double undisturbed = 1 - (span.slowdown + span.imbalance) / (span.end - span.start);
    for (auto slice = std::ranges::upper_bound(slices, span.start, {}, &SeriesValue::end);
         slice != slices.end() && slice->start < span.end; ++slice) {
      const Seconds overlap = std::min(span.end, slice->end) - std::max(span.start, slice->start);
      *slice->value += undisturbed * (overlap / (slice->end - slice->start));
    }
  }
  return slices;
}

void add_tier_series(const TierResult& tier, std::vector<TimeSeries>& all) {
  const auto add = [&](const char* name, auto value_of) {
    TimeSeries series{SeriesOwner::tier, name, tier.name};
    for (const TierSample& sample : tier.timeline)
      series.values.push_back({sample.start, sample.start + sample.length, value_of(sample)});
    if (std::ranges::any_of(series.values, [](const SeriesValue& value) { return value.value.has_value(); }))
      all.push_back(std::move(series));
  };
  add("read_bytes_per_s", [](const TierSample& sample) { return sample.read.si; });
  add("written_bytes_per_s", [](const TierSample& sample) { return sample.written.si; });
  add("tier_utilization", [](const TierSample& sample) { return sample.utilization; });
  add("hit_rate", [](const TierSample& sample) { return sample.hit_rate; });
  add("latency_s",
      [](const TierSample& sample) { return sample.latency ? Value(sample.latency->si) : std::nullopt; });
}

std::vector<TimeSeries> job_series(const Result& result, const RunRecording& run) {
  std::vector<TimeSeries> all;
  const auto add = [&](TimeSeries series, auto value_of) {
    for (const RunSlice& slice : run.slices)
      series.values.push_back({slice.start, slice.end, value_of(slice)});
    all.push_back(std::move(series));
  };
  const auto share = [](Seconds time, const RunSlice& slice) {
    const double part = time / (slice.end - slice.start);
    return part < least_share ? 0 : std::min(1.0, part);
  };
  const auto so_far = [](double RunSlice::* count) {
    return [count, total = 0.0](const RunSlice& slice) mutable { return total += slice.*count; };
  };
  add({.name = "steps_kept", .is_total = true}, [](const RunSlice& slice) { return slice.steps_kept; });
  add({.name = "checkpoints", .is_total = true}, so_far(&RunSlice::checkpoints));
  add({.name = "failures", .is_total = true}, so_far(&RunSlice::failures));
  add({.name = "step_time_s"}, [&](const RunSlice& slice) {
    return share(result.step.timing.time * slice.steps_run, slice) > 0
               ? Value(slice.training.si / slice.steps_run)
               : std::nullopt;
  });
  add({.name = "gpu_utilization"}, [&](const RunSlice& slice) {
    return share(slice.breakdown[Cause::compute] + slice.breakdown[Cause::generation], slice);
  });
  for (std::size_t index = 0; index < run_causes; ++index) {
    const auto share_of_cause = [&](const RunSlice& slice) {
      return share(slice.breakdown.amounts[index], slice);
    };
    if (std::ranges::any_of(run.slices, [&](const RunSlice& slice) { return share_of_cause(slice) > 0; }))
      add({.name = "time_share", .subject = std::string(names_of(Cause{})[index])}, share_of_cause);
  }
  for (const LinkCounters& links : result.step.fabric.links) {
    if (links.carried.si == 0) continue;
    add({SeriesOwner::links, "link_utilization", std::string(name_of(links.kind))},
        [&](const RunSlice& slice) {
          return links.mean_utilization * share(result.step.timing.time * slice.steps_run, slice);
        });
  }
  return all;
}

/// What a requeued job holds and waits after its first start is spread evenly up to its end.
std::vector<TimeSeries> queue_series(const SharedResult& shared) {
  using Levels = std::array<double, 2>;  // Nodes allocated, and jobs queued.
  std::multimap<Seconds, Levels> changes;
  const auto add = [&](Seconds start, Seconds end, const Levels& levels) {
    changes.emplace(start, levels);
    changes.emplace(end, Levels{-levels[0], -levels[1]});
  };
  for (const JobRecord& job : shared.jobs) {
    add(job.submit, job.start, {0, 1});
    const double held = job.end > job.start ? std::min(1.0, job.held / (job.end - job.start)) : 0;
    add(job.start, job.end, {job.nodes * held, 1 - held});
  }
  SlicedTotals integrals;
  Levels levels{};
  Levels totals{};
  Seconds last;
  for (const auto& [time, change] : changes) {
    for (std::size_t at = 0; at < levels.size(); ++at) {
      totals[at] += levels[at] * (time - last).si;
      levels[at] += change[at];
    }
    integrals.observe(last = time, totals);
  }
  std::vector<TimeSeries> all{{.name = "nodes_allocated"}, {.name = "jobs_queued"}};
  for (const SlicedTotals::Slice& slice : integrals.slices()) {
    for (std::size_t at = 0; at < all.size(); ++at) {
      const double mean = slice.gained(at) / (slice.end - slice.start).si;
      all[at].values.push_back({slice.start, slice.end, mean < least_share ? 0 : mean});
    }
  }
  return all;
}

}  // namespace

std::vector<TimeSeries> step_series(const StepRecording& step) {
  const std::vector<SeriesValue> slices = empty_slices(step);
  std::vector<TimeSeries> all;
  all.reserve(step.ranks.size() + step.links.size());
  for (const RankTrack& track : step.ranks)
    all.push_back(
        {SeriesOwner::rank, "gpu_utilization", name_of_track(track), false, utilization_of(track, slices)});
  for (const LinkTrack& track : step.links) {
    const std::string subject =
        fmt::format("{}: {} like {}", name_of(track.kind), with_commas(track.links), track.example);
    TimeSeries& series =
        all.emplace_back(TimeSeries{SeriesOwner::links, "link_utilization", subject, false, slices});
    for (std::size_t slice = 0; slice < slices.size(); ++slice)
      series.values[slice].value = track.utilization[slice];
  }
  return all;
}

std::vector<TimeSeries> run_series(const Result& result, const RunRecording& run) {
  std::vector<TimeSeries> all = result.shared ? queue_series(*result.shared) : job_series(result, run);
  for (const TierResult& tier : result.storage.tiers) add_tier_series(tier, all);
  return all;
}

std::string name_of_track(const RankTrack& track) {
  if (!track.name.empty()) return track.name;
  return fmt::format("stage {} class {}", track.stage, track.number);
}

std::string step_caveat(const StepRecording& step) {
  std::vector<std::string> caveats;
  if (step.micro_batches < step.all_micro_batches) {
    add_text(caveats,
             "The step is too long to record in full: this is its schedule with {} of the {} micro-batches.",
             with_commas(step.micro_batches), with_commas(step.all_micro_batches));
  }
  if (step.cut_short)
    add_text(caveats, "Only the first {} operations of the step are recorded.",
             with_commas(StepRecording::most_operations));
  if (step.ranks.size() < step.rank_classes) {
    add_text(caveats, "Only {} of the {} classes of ranks are recorded.", step.ranks.size(),
             with_commas(static_cast<double>(step.rank_classes)));
  }
  return joined_by(caveats, " ");
}

}  // namespace clustersim
