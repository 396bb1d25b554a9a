#include "sim/study/compare/win_chances.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "models/units/lists.hpp"
#include "sim/engine/random_stream.hpp"
#include "sim/scenario/spec_json.hpp"
#include "sim/simulation/forecasting.hpp"

// Each possible world draws one standard normal number for each thing that may be wrong. Designs that have
// the thing in common get the same number, so that error cancels between them.

namespace clustersim {
namespace {

constexpr int worlds = 10'000;

/// Numbers the things, as they are first named.
class Unknowns {
 public:
  std::size_t operator()(const std::string& name) {
    return places_.try_emplace(name, places_.size()).first->second;
  }
  [[nodiscard]] std::size_t count() const { return places_.size(); }

 private:
  std::map<std::string, std::size_t> places_;
};

struct Term {
  std::size_t unknown = 0;
  double size = 0;
};

double sum_of(const std::vector<Term>& terms, const std::vector<double>& world) {
  return summed(terms, [&](const Term& term) { return term.size * world[term.unknown]; });
}

/// What settles a step's kernels.
std::string kernels_of(const Scenario& scenario) {
  if (!scenario.job) return scenario.name;
  Scenario essence{.job = scenario.job};
  essence.cluster.node.gpu = scenario.cluster.node.gpu;
  essence.job->keep_only_the_step();
  return scenario_text(essence);
}

class Contestant {
 public:
  Contestant(const Trial& trial, const Measure& measure, const TeamGap& team, Unknowns& unknown)
      : trial_(trial),
        value_(*measure.of(trial)),
        is_invoice_(measure.name == "cost.total"),
        team_(trial.headline.error_band > 0 ? team : TeamGap{}) {
    const Scenario& scenario = *trial.scenario;
    const Headline& headline = trial.headline;
    const Forecast& forecast = headline.forecast;
    const Validation& validated = scenario.calibration.validated;
    // Two errors that are correlated by r differ by the root of 2 (1 - r) of either.
    const auto correlation = [&](double pair_band) {
      return std::clamp(1 - std::pow(pair_band / std::max(validated.error_band, 1e-9), 2) / 2, 0.0, 1.0);
    };
    const double on_a_gpu = correlation(validated.pair_bands.same_gpu);
    const double on_any = std::min(on_a_gpu, correlation(validated.pair_bands.other_gpu));
    const double spread = forecast.allowance.step_spread;
    const Breakdown& time = headline.breakdown;
    Seconds traffic;
    for (const Cause cause : {Cause::tensor_comm, Cause::context_comm, Cause::expert_comm,
                              Cause::pipeline_comm, Cause::data_parallel_comm})
      traffic += time[cause];
    step_ = {{unknown("any GPU"), spread * std::sqrt(on_any)},
             {unknown(kind_of_gpu(scenario.cluster.node.gpu)), spread * std::sqrt(on_a_gpu - on_any)},
             {unknown(kernels_of(scenario)), spread * std::sqrt(1 - on_a_gpu)},
             {unknown("traffic"), spread * (traffic / headline.wall_time)},
             {unknown("team"), team_.spread}};
    // The second is how far the simulated draws may have missed the mean.
    run_ = {{unknown("luck"), forecast.luck_spread},
            {unknown(fmt::format("draws of {}", headline.wall_time.si)), headline.chance / 2}};
    of_the_step_ = measure.name.starts_with("step.");
    // In a fixed time, slower steps do less work for the same bill.
    fixed_time_ = scenario.job && scenario.job->target.duration;
    constant_ = fixed_time_ && (is_invoice_ || measure.name == "run.wall_time_s");
    more_is_better_ = measure.badness(1) < 0;
  }

  [[nodiscard]] double badness_in(const std::vector<double>& world) const {
    if (constant_) return value_;
    const Headline& headline = trial_.headline;
    const Forecast& forecast = headline.forecast;
    const double factor = team_.median * std::exp(sum_of(step_, world));
    const double stretch = of_the_step_ ? factor
                                        : (fixed_time_ ? factor : forecast.exposure.stretch(factor)) *
                                              std::exp(sum_of(run_, world));
    if (is_invoice_) return invoice_at(*trial_.scenario, forecast.bill, headline.wall_time * stretch).si;
    return more_is_better_ ? -value_ / stretch : value_ * stretch;
  }

 private:
  const Trial& trial_;
  double value_;
  bool is_invoice_;
  TeamGap team_;
  bool of_the_step_ = false;
  bool fixed_time_ = false;
  bool constant_ = false;
  bool more_is_better_ = false;
  std::vector<Term> step_;
  std::vector<Term> run_;
};

}  // namespace

std::vector<double> win_chances(const std::vector<const Trial*>& designs, const Measure& measure) {
  if (designs.empty() || (measure.amount == Measure::Amount::result_path && !follows_the_step(measure.name)))
    return {};
  // One team would run any of them.
  const TeamGap team = std::ranges::max(
      mapped(designs, [](const Trial* design) { return design->headline.forecast.allowance.team; }), {},
      &TeamGap::spread);
  Unknowns unknowns;
  const auto contestants =
      mapped(designs, [&](const Trial* design) { return Contestant(*design, measure, team, unknowns); });
  RandomStream random(1, "compare");
  std::vector<double> world(unknowns.count());
  std::vector<double> wins(designs.size());
  for (int draw = 0; draw < worlds; ++draw) {
    for (double& number : world) number = random.normal(0, 1);
    const auto badness = mapped(contestants, [&](const Contestant& each) { return each.badness_in(world); });
    const double best = std::ranges::min(badness);
    const auto ties = static_cast<double>(std::ranges::count(badness, best));
    for (std::size_t design = 0; design < wins.size(); ++design)
      wins[design] += badness[design] == best ? 1 / ties : 0;
  }
  return mapped(wins, [](double won) { return won / worlds; });
}

}  // namespace clustersim
