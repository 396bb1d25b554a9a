#include <algorithm>

#include <boost/algorithm/string/replace.hpp>

#include "models/units/lists.hpp"
#include "models/units/readable.hpp"
#include "sim/metrics/recording.hpp"
#include "sim/simulation/replicas.hpp"
#include "sim/simulation/run_notes.hpp"
#include "sim/simulation/simulated_job.hpp"
#include "sim/simulation/site.hpp"

namespace clustersim {
namespace {

/// The term and the lead time are the whole job's, and a scripted fault strikes once.
Scenario scenario_of_phase(Scenario scenario, std::size_t index, Seconds elapsed) {
  const PhaseSpec phase = scenario.job->phases[index];
  scenario.name = phase.name;
  scenario.job = phase.job;
  scenario.assumptions = scenario.warnings = {};
  if (scenario.operations && index > 0) scenario.operations->batch_ramp.reset();
  if (scenario.prices) {
    scenario.prices->minimum_term.reset();
    scenario.prices->lead_time = {};
  }
  if (!scenario.reliability) return scenario;
  std::vector<FaultEvent>& script = scenario.reliability->script;
  std::erase_if(script, [&](const FaultEvent& event) { return event.at < elapsed; });
  for (FaultEvent& event : script) event.at -= elapsed;
  return scenario;
}

/// Luck that was not drawn comes in one order for every phase, so each is turned by one place.
std::vector<double> summed_draws(const std::vector<std::vector<double>>& phases) {
  std::vector<double> sums(std::ranges::max(phases, {}, &std::vector<double>::size).size());
  for (std::size_t phase = 0; phase < phases.size(); ++phase) {
    for (std::size_t draw = 0; draw < sums.size(); ++draw)
      sums[draw] += phases[phase][(draw + phase) % phases[phase].size()];
  }
  return sums;
}

void add_faults(FaultFigures& whole, const FaultFigures& part, double share) {
  for (std::size_t kind = 0; kind < fault_kinds; ++kind) whole.by_kind[kind] += part.by_kind[kind];
  whole.job_mtbf = part.job_mtbf;
  whole.nodes_drained += part.nodes_drained;
  whole.restarts_from_start += part.restarts_from_start;
  NodesDown& down = whole.nodes_down;
  down.mean += part.nodes_down.mean * share;
  down.short_share += part.nodes_down.short_share * share;
  down.p99 = std::max(down.p99, part.nodes_down.p99);
  down.peak = std::max(down.peak, part.nodes_down.peak);
  down.short_probability = 1 - (1 - down.short_probability) * (1 - part.nodes_down.short_probability);
}

void add_phase(RunResult& whole, const RunResult& part, double share) {
  for (const auto total :
       {&RunResult::steps, &RunResult::samples, &RunResult::gpu_seconds, &RunResult::useful_gpu_seconds,
        &RunResult::failures, &RunResult::checkpoints, &RunResult::stops, &RunResult::incidents})
    whole.*total += part.*total;
  for (const auto mean : {&RunResult::goodput, &RunResult::gpu_utilization})
    whole.*mean += part.*mean * share;
  for (const auto& [figure, weight] :
       {std::pair(&RunResult::tokens, 1.0), {&RunResult::mfu, share}, {&RunResult::mfu_bf16, share}}) {
    whole.*figure = whole.*figure && part.*figure ? std::optional(*(whole.*figure) + *(part.*figure) * weight)
                                                  : std::nullopt;
  }
  whole.breakdown.add(part.breakdown);
  whole.time_preempted += part.time_preempted;
  whole.replicas = part.replicas;
  whole.random = whole.random || part.random;
  add_faults(whole.faults, part.faults, share);
}

void add_phase(EnergyResult& whole, const EnergyResult& part, double share) {
  whole.time += part.time;
  for (std::size_t consumer = 0; consumer < part.mean.parts.size(); ++consumer)
    whole.mean.parts[consumer] += part.mean.parts[consumer] * share;
  whole.mean_gpu += part.mean_gpu * share;
  whole.peak = part.peak;
  whole.limit = part.limit;
}

void add_phase(TierResult& whole, const TierResult& part, double share, Seconds start) {
  const Bytes read = whole.read_bytes + part.read_bytes;
  if (part.hit_rate && read > Bytes{})
    whole.hit_rate =
        (whole.read_bytes * whole.hit_rate.value_or(0) + part.read_bytes * *part.hit_rate) / read;
  whole.name = part.name;
  whole.capacity = part.capacity;
  whole.read_bytes = read;
  whole.written_bytes += part.written_bytes;
  whole.egress_bytes += part.egress_bytes;
  whole.requests += part.requests;
  whole.saturated += part.saturated;
  whole.held_for += part.held_for;
  whole.peak_used_bytes = std::max(whole.peak_used_bytes, part.peak_used_bytes);
  whole.mean_used_bytes += part.mean_used_bytes * share;
  whole.utilization += part.utilization * share;
  append(whole.hit_rate_by_epoch, part.hit_rate_by_epoch);
  for (TierSample sample : part.timeline) {
    sample.start += start;
    whole.timeline.push_back(sample);
  }
}

void add_phase(RunRecording& whole, RunRecording part) {
  const Seconds start = whole.slices.empty() ? Seconds{} : whole.slices.back().end;
  const double steps = whole.slices.empty() ? 0 : whole.slices.back().steps_kept;
  for (RunSpanRecord& span : part.spans) {
    span.start += start;
    span.end += start;
    span.steps += steps;
  }
  for (FaultRecord& fault : part.faults) fault.at += start;
  for (RunSlice& slice : part.slices) {
    slice.start += start;
    slice.end += start;
    slice.steps_kept += steps;
  }
  append(whole.slices, part.slices);
  if (whole.cut_short) return;
  append(whole.spans, part.spans);
  append(whole.faults, part.faults);
  whole.cut_short = part.cut_short;
}

/// The nodes are billed for the whole time. What a term adds to that, the phases share by their time.
Bill share_out_bill(const Site& site, Result& whole, const std::vector<double>& wall_times_s) {
  const RunResult& run = whole.run;
  PricesSpec by_the_hour = site.prices;
  by_the_hour.minimum_term.reset();
  Bill of_term;
  for (const double time : wall_times_s) {
    const Tenancy tenancy{{time}, run.time_preempted * (time / run.wall_time.si)};
    Bill with_term;
    Bill without;
    bill_nodes(site.cluster, site.prices, tenancy, with_term);
    bill_nodes(site.cluster, by_the_hour, tenancy, without);
    for (std::size_t item = 0; item < bill_items; ++item)
      of_term.items[item] +=
          (with_term.items[item] - without.items[item]) / static_cast<double>(wall_times_s.size());
  }
  Bill bill;
  for (Result& phase : whole.phases) {
    Bill own = phase.cost.bill;
    for (std::size_t item = 0; item < bill_items; ++item) {
      own.items[item] += of_term.items[item] * (phase.run.wall_time / run.wall_time);
      bill.items[item] += own.items[item];
    }
    phase.cost = cost_of(own, phase.run);
    bill.priced = bill.priced || own.priced;
    for (const std::string& what : own.unpriced) bill.charge(BillItem::gpus, 1, {}, what);
  }
  return bill;
}

Bottleneck bottleneck_of_phases(const Result& whole) {
  const RunResult& run = whole.run;
  const std::optional<Cause> cause = largest_stall(run.breakdown, run.wall_time);
  if (!cause) return {.summary = no_stall};
  const auto worst = std::ranges::max_element(
      whole.phases, {}, [&](const Result& phase) { return phase.run.breakdown[*cause]; });
  return {cause, fmt::format("The largest stall is {}, at {} of the time; phase {} has the most.",
                             in_words(*cause), percent(run.breakdown[*cause] / run.wall_time), worst->name)};
}

/// The first phase's, or the first that does not fit.
StepResult step_of_phases(const std::vector<Result>& phases) {
  const auto unfit =
      std::ranges::find(phases, false, [](const Result& phase) { return phase.step.fits_in_memory; });
  if (unfit == phases.end()) return phases.front().step;
  StepResult step = unfit->step;
  for (std::string& way : step.ways_to_fit)
    boost::replace_all(way, "job.", fmt::format("job.phases.{}.", unfit - phases.begin()));
  return step;
}

/// The phases' errors are taken to go the same way.
void add_phase(ForecastInputs& whole, const ForecastInputs& part, double share) {
  const double weight = part.exposure.total() * share;
  if (weight == 0) return;
  for (const auto each : {&Exposure::free, &Exposure::starved, &Exposure::slack})
    whole.exposure.*each += part.exposure.*each * share;
  const auto blend = [&](double& mean, double value) {
    mean = std::lerp(mean, value, weight / whole.exposure.total());
  };
  whole.allowance.basis = part.allowance.basis;
  blend(whole.allowance.step_spread, part.allowance.step_spread);
  blend(whole.allowance.team.median, part.allowance.team.median);
  blend(whole.allowance.team.spread, part.allowance.team.spread);
}

SimulatedJob sum_of(const Scenario& scenario, const Options& options, std::vector<SimulatedJob> phases) {
  SimulatedJob job{blank_result(scenario, options),
                   summed_draws(mapped(phases, &SimulatedJob::wall_times_s))};
  job.doubts.wall_times_s =
      summed_draws(mapped(phases, [](const SimulatedJob& phase) { return phase.doubts.wall_times_s; }));
  Result& whole = job.result;
  const Site site(scenario);
  whole.run.wall_time = summed(phases, [](const SimulatedJob& phase) { return phase.result.run.wall_time; });
  whole.run.lead_time = site.prices.lead_time;
  whole.run.tokens = whole.run.mfu = whole.run.mfu_bf16 = 0.0;
  whole.storage.tiers.resize(phases.front().result.storage.tiers.size());
  Seconds start;
  for (SimulatedJob& phase : phases) {
    const Result& part = whole.phases.emplace_back(std::move(phase.result));
    const double share = part.run.wall_time / whole.run.wall_time;
    add_phase(whole.run, part.run, share);
    add_phase(whole.energy, part.energy, share);
    add_phase(job.doubts, phase.doubts, share);
    for (std::size_t tier = 0; tier < part.storage.tiers.size(); ++tier)
      add_phase(whole.storage.tiers.at(tier), part.storage.tiers[tier], share, start);
    start += Seconds{phase.wall_times_s.front()};
    for (const std::string& warning : part.warnings) add_text(whole.warnings, "{}: {}", part.name, warning);
    if (!part.step.fits_in_memory) add_text(whole.warnings, "{}: it does not fit in GPU memory.", part.name);
  }
  if (scenario.reliability && !scenario.reliability->script.empty() && phases.size() > 1)
    whole.warnings.emplace_back(
        "reliability.events: a repair or a straggler ends with its phase, since each phase starts on healthy "
        "nodes.");
  whole.step = step_of_phases(whole.phases);
  whole.bottleneck = bottleneck_of_phases(whole);
  add_spread_of_replicas(*scenario.job, job.wall_times_s, whole.run);
  const Bill bill = share_out_bill(site, whole, job.wall_times_s);
  const BillSlope slope = slope_of(bill, whole.run);
  const auto totals =
      mapped(job.wall_times_s, [&](double time) { return invoice_at(scenario, slope, {time}).si; });
  whole.cost = site.cost_forecast(bill, whole.run, job.wall_times_s, totals, scenario.job->confidence);
  return job;
}

}  // namespace

SimulatedJob simulate_phases(const Scenario& scenario, const Options& options, Recording* recording) {
  if (options.run_replicas)
    throw InputError("job.phases",
                     "replicas of a job with phases cannot be split into shards; run them on one machine");
  std::vector<SimulatedJob> phases;
  Recording all;
  Seconds elapsed;
  for (std::size_t index = 0; index < scenario.job->phases.size(); ++index) {
    Recording own;
    try {
      phases.push_back(simulate_job(scenario_of_phase(scenario, index, elapsed), options,
                                    recording ? &own : nullptr, {index, elapsed}));
    } catch (InputError& error) {
      for (Problem& problem : error.problems) problem.message += fmt::format(" (in job.phases.{})", index);
      throw InputError(std::move(error.problems));
    } catch (const Infeasible& error) {
      throw Infeasible("job.phases.{}: {}", index, error.what());
    }
    elapsed += phases.back().result.run.wall_time;
    if (index == 0) all.step = std::move(own.step);
    add_phase(all.run, std::move(own.run));
  }
  SimulatedJob job = sum_of(scenario, options, std::move(phases));
  all.wall_times_s = job.wall_times_s;
  if (recording) *recording = std::move(all);
  return job;
}

}  // namespace clustersim
