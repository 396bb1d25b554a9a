#include "sim/simulation/forecasting.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include <boost/math/tools/roots.hpp>

#include "models/units/lists.hpp"

namespace clustersim {
namespace {

constexpr std::array percentiles{&Spread::p10, &Spread::p50, &Spread::p90, &Spread::at_confidence};
constexpr std::size_t most_draws = 128;
constexpr std::size_t draws_sampled = 16;
constexpr int factors_a_draw = 64;

/// The middles of that many equally likely parts.
std::vector<double> thinned(std::vector<double> draws, std::size_t count) {
  if (draws.size() <= count) return draws;
  std::ranges::sort(draws);
  std::vector<double> kept(count);
  for (std::size_t part = 0; part < count; ++part)
    kept[part] = draws[(2 * part + 1) * draws.size() / (2 * count)];
  return kept;
}

double log_spread(const std::vector<double>& draws) {
  const auto [least, most] = std::ranges::minmax(draws);
  if (least == most || least <= 0) return 0;
  const auto count = static_cast<double>(draws.size());
  const double mean = summed(draws, [](double draw) { return std::log(draw); }) / count;
  return std::sqrt(summed(draws, [&](double draw) { return std::pow(std::log(draw) - mean, 2); }) / count);
}

/// Maintenance comes in lumps, of which a slower run may meet one more.
struct Calendar {
  double every = 0;
  double takes = 0;

  [[nodiscard]] double with_stops(double running) const {
    return takes > 0 ? running + (std::ceil(running / every - 1e-9) - 1) * takes : running;
  }
  [[nodiscard]] double running_within(double time) const {
    if (takes == 0) return time;
    const double stops = std::floor(time / (every + takes));
    return std::min(time - stops * takes, (stops + 1) * every);
  }
};

/// The wall time is one of the draws, stretched by the allowance's factor.
class WallTimes {
 public:
  WallTimes(const Forecast& forecast, const ForecastInputs& inputs)
      : allowance_(forecast.allowance),
        exposure_(forecast.exposure),
        smooth_(exposure_.total() * allowance_.spread() > 0),
        draws_(smooth_ ? thinned(inputs.wall_times_s, most_draws) : inputs.wall_times_s) {
    if (inputs.maintenance && exposure_.total() > 0 && (smooth_ || allowance_.team.median != 1))
      set_stops_apart(*inputs.maintenance);
    if (!smooth_) draws_ = samples_of(draws_, 1);
  }

  [[nodiscard]] double chance_within(double time) const {
    if (smooth_) return time > 0 ? chance_of_running_within(calendar_.running_within(time)) : 0;
    return static_cast<double>(
               std::ranges::count_if(draws_, [&](double draw) { return draw <= time * (1 + 1e-9); })) /
           static_cast<double>(draws_.size());
  }

  [[nodiscard]] Spread spread(double confidence) const {
    if (!smooth_) {
      const Spread drawn = spread_of(draws_, confidence);
      return {drawn.p10, drawn.p50, drawn.p90, drawn.at_confidence};
    }
    const auto at = [&](double chance) { return calendar_.with_stops(running_quantile(chance)); };
    return {at(0.1), at(0.5), at(0.9), at(confidence)};
  }

  [[nodiscard]] std::vector<double> samples() const {
    return smooth_ ? samples_of(thinned(draws_, draws_sampled), factors_a_draw) : draws_;
  }

 private:
  /// The draws and the exposure become those of the time between the stops.
  void set_stops_apart(const PauseSpec& maintenance) {
    calendar_ = {maintenance.every.si, maintenance.takes.si};
    const double whole = summed(draws_);
    for (double& draw : draws_) draw = calendar_.running_within(draw);
    const double running = summed(draws_) / whole;
    const double kept = std::max(1e-9, 1 - (1 - running) / exposure_.total());
    exposure_ = {exposure_.free * kept / running, exposure_.starved * kept / running,
                 exposure_.slack / running};
  }

  [[nodiscard]] double chance_of_running_within(double time) const {
    const auto chance = [&](double draw) -> double {
      const double factor = exposure_.factor_within(time / draw);
      if (factor <= 0) return 0;
      return std::erfc(std::log(allowance_.team.median / factor) / allowance_.spread() /
                       std::numbers::sqrt2) /
             2;
    };
    return summed(draws_, chance) / static_cast<double>(draws_.size());
  }

  [[nodiscard]] std::vector<double> samples_of(const std::vector<double>& draws, int factors) const {
    std::vector<double> all;
    for (int part = 0; part < factors; ++part) {
      const double stretch = exposure_.stretch(allowance_.factor((part + 0.5) / factors));
      for (const double draw : draws) all.push_back(calendar_.with_stops(draw * stretch));
    }
    return all;
  }

  /// It lies between those of the luckiest draw and the unluckiest.
  [[nodiscard]] double running_quantile(double chance) const {
    chance = std::clamp(chance, least_chance, 1 - least_chance);
    const double stretch = exposure_.stretch(allowance_.factor(chance));
    const auto [least, most] = std::ranges::minmax(draws_);
    const auto excess = [&](double time) { return chance_of_running_within(time) - chance; };
    if (least == most || excess(least * stretch) >= 0) return least * stretch;
    if (excess(most * stretch) <= 0) return most * stretch;
    return boost::math::tools::bisect(excess, least * stretch, most * stretch,
                                      boost::math::tools::eps_tolerance<double>(32))
        .second;
  }

  Allowance allowance_;
  Exposure exposure_;
  bool smooth_;
  std::vector<double> draws_;
  Calendar calendar_;
};

/// The same model on the same GPU, or one of its kind with a layout and a stack that the user chose.
bool is_measured(const Scenario& scenario, const JobSpec& job) {
  return std::ranges::any_of(scenario.calibration.validated.own_runs, [&](const OwnRun& measured) {
    const OwnRun own = OwnRun::of(scenario.cluster.node.gpu, job);
    return own == measured ||
           (own.gpu == measured.gpu && own.experts == measured.experts && guesses_in(scenario) == 0);
  });
}

/// The share of the epochs whose pace the data sets. Some waits only add to a step, however long that is.
double starved_share(const StorageResult& storage) {
  constexpr double least_wait = 0.02;
  if (!storage.loader || storage.loader->limits.empty()) return 0;
  const std::string& limit = storage.loader->limits.front().id;
  if (limit == "no_prefetch" || limit == "handoff" || limit == "first_batch") return 0;
  std::vector<double> waits = storage.loader->wait_share_by_epoch;
  if (waits.empty()) waits.push_back(1 - storage.loader->accelerator_utilization);
  return static_cast<double>(std::ranges::count_if(waits, [](double wait) { return wait > least_wait; })) /
         static_cast<double>(waits.size());
}

}  // namespace

BillSlope slope_of(const Bill& bill, const RunResult& run) {
  using enum BillItem;
  if (run.wall_time == Seconds{}) return {bill.total()};
  return {
      .fixed = bill[requests] + bill[egress] + bill[cpu_nodes],
      .each_second = (bill[storage] + bill[cache_nodes] + bill[circuits] + bill[energy]) / run.wall_time.si,
      .nodes_preempted = run.time_preempted / run.wall_time};
}

Allowance allowance_for(const Scenario& scenario, const JobSpec& job, double error_band, bool covered) {
  if (job.model.emulated()) return {};
  const Calibration& calibration = scenario.calibration;
  if (is_measured(scenario, job)) {
    // What is left is how far the error moves from the measured run to this one.
    const double band = std::min(error_band, calibration.validated.pair_bands.same_gpu * (covered ? 1 : 2));
    return {Basis::measured, std::log1p(band), calibration.teams.measured};
  }
  const int guesses = guesses_in(scenario);
  return {guesses > 0 ? Basis::assumed : Basis::described, std::log1p(error_band),
          calibration.teams.*TeamGaps::by_guesses.at(guesses)};
}

Exposure exposure_of(const JobSpec& job, const Result& result) {
  const RunResult& run = result.run;
  if (job.target.duration || run.wall_time == Seconds{}) return {};
  const Breakdown& time = run.breakdown;
  Seconds apart = time[Cause::data_wait] + time[Cause::startup] + time[Cause::queued] + time[Cause::ingest];
  // Scripted faults strike once, however long the run.
  if (!run.faults.job_mtbf) apart += time[Cause::waiting_for_nodes] + time[Cause::restart];
  const double all = std::clamp(1 - apart / run.wall_time, 0.0, 1.0);
  const double starved = all * starved_share(result.storage);
  return {all - starved, starved, starved > 0 ? time[Cause::data_wait] / run.wall_time : 0};
}

Dollars invoice_at(const Scenario& scenario, const BillSlope& slope, Seconds time) {
  Bill nodes;
  bill_nodes(scenario.cluster, scenario.prices.value_or(PricesSpec{}), {time, time * slope.nodes_preempted},
             nodes);
  return nodes.total() + slope.fixed + slope.each_second * time.si;
}

Forecast forecast_time(const Scenario& scenario, const ForecastInputs& inputs) {
  Forecast forecast{.allowance = inputs.allowance,
                    .exposure = inputs.exposure,
                    .luck_spread = log_spread(inputs.wall_times_s),
                    .start = scenario.start,
                    .lead_time = scenario.prices ? scenario.prices->lead_time : Seconds{}};
  const WallTimes times(forecast, inputs);
  forecast.simulated_mean = {summed(inputs.wall_times_s) / static_cast<double>(inputs.wall_times_s.size())};
  forecast.wall_time = times.spread(inputs.confidence);
  if (inputs.deadline)
    forecast.deadline_probability = times.chance_within((*inputs.deadline - forecast.lead_time).si);
  return forecast;
}

Forecast forecast_of(const Scenario& scenario, const Result& result, const ForecastInputs& inputs) {
  Forecast forecast = forecast_time(scenario, inputs);
  forecast.bill = slope_of(result.cost.bill, result.run);
  if (result.cost.total) {
    // An invoice never falls as the run grows, so it has the same percentiles.
    Spread& cost = forecast.cost.emplace();
    for (const auto percentile : percentiles)
      cost.*percentile = invoice_at(scenario, forecast.bill, {forecast.wall_time.*percentile}).si;
  }
  if (const PricesSpec prices = scenario.prices.value_or(PricesSpec{}); !prices.purchase) {
    const WallTimes times(forecast, inputs);
    Windows& windows =
        forecast.windows.emplace(windows_for(times.samples(), {forecast.wall_time.at_confidence},
                                             committed_gpus(scenario.cluster, prices), prices));
    windows.at_confidence.fits_probability = times.chance_within(windows.at_confidence.length.si);
    if (windows.reserved)
      windows.reserved->fits_probability = times.chance_within(windows.reserved->length.si);
  }
  return forecast;
}

}  // namespace clustersim
