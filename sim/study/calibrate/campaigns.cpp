#include "sim/study/calibrate/campaigns.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <map>
#include <numbers>
#include <span>

#include <boost/math/tools/minima.hpp>

#include "models/units/lists.hpp"
#include "sim/engine/parallel.hpp"
#include "sim/simulation/simulate.hpp"
#include "sim/study/calibrate/fitted_tables.hpp"

namespace clustersim {
namespace {

constexpr int replicas = 16;
constexpr double usual_scatter = 0.1;
constexpr double prior_deviation = 0.5;
constexpr double widest_gap = 2;  // As a logarithm.

/// From the most knowledge to the least.
constexpr std::array levels{&TeamGaps::measured, &TeamGaps::described, &TeamGaps::one_guess,
                            &TeamGaps::two_guesses};
constexpr std::array level_names{"measured", "described", "one_guess", "two_guesses"};

struct Sample {
  const Campaign* campaign = nullptr;
  std::size_t level = 0;
  double log_gap = 0;         // Real over simulated.
  double other_variance = 0;  // What the step's error and luck account for.
  double weight = 0;
};

std::vector<Sample> samples_of(const Campaign& campaign, const Calibration& calibration) {
  Scenario scenario = campaign.scenario;
  scenario.calibration = calibration;
  scenario.calibration.validated.own_runs.clear();
  const Result result = simulate(scenario, {.replicas = replicas, .threads = 1});
  const double gpus = scenario.cluster.gpus();
  const double log_gap = std::log(campaign.gpu_time / (result.run.wall_time * gpus));
  const double luck = std::pow(result.forecast.luck_spread, 2);
  const int guesses = guesses_in(scenario);
  std::vector<Sample> samples{{&campaign, static_cast<std::size_t>(1 + guesses), log_gap,
                               luck + std::pow(result.forecast.allowance.step_spread, 2)}};
  if (campaign.steady_tokens_per_s && result.step.tokens_per_s) {
    samples.push_back({&campaign, 0,
                       log_gap + std::log(*campaign.steady_tokens_per_s * gpus / *result.step.tokens_per_s),
                       luck});
  }
  return samples;
}

/// The unknowns are the two gaps of a known job, and what each guess adds, which is never less than nothing.
double log_median(std::size_t level, const Point& point) {
  return level == 0 ? point[0] : summed(std::span(point).subspan(1, level));
}

/// By maximum likelihood, from the errors on sources that were left out.
double spread_of_level(const std::vector<Sample>& samples, const std::vector<double>& errors,
                       std::size_t level) {
  const auto misfit = [&](double spread) {
    double sum = 0;
    for (std::size_t row = 0; row < samples.size(); ++row) {
      const double variance = spread * spread + samples[row].other_variance + 1e-8;
      if (samples[row].level == level)
        sum += samples[row].weight * (std::log(variance) + errors[row] * errors[row] / variance);
    }
    return sum;
  };
  return boost::math::tools::brent_find_minima(misfit, 0.0, widest_gap, 20).first;
}

FittedTable table_of_level(const std::vector<Sample>& samples, const Solution& solution, std::size_t level) {
  std::vector<FittedRow> rows;
  for (std::size_t row = 0; row < samples.size(); ++row) {
    const Campaign& campaign = *samples[row].campaign;
    if (samples[row].level == level)
      rows.push_back({campaign.id, campaign.source, campaign.gpu_time, errors_in(solution, row)});
  }
  FittedTable table = table_of(std::move(rows), Measured::step);
  table.holds_out_sources = true;
  return table;
}

}  // namespace

void fit_team_gaps(const std::vector<Campaign>& campaigns, CalibrationStudy& study,
                   const TaskProgress& progress) {
  std::vector<std::vector<Sample>> by_campaign(campaigns.size());
  std::atomic<std::size_t> done = 0;
  parallel_for(campaigns.size(), [&](std::size_t index) {
    by_campaign[index] = samples_of(campaigns[index], study.calibration);
    if (progress) progress("finished runs", ++done, campaigns.size());
  });
  std::vector<Sample> samples;
  for (const std::vector<Sample>& own : by_campaign) append(samples, own);

  std::map<std::pair<std::string, std::size_t>, double> counts;
  for (const Sample& sample : samples) ++counts[{sample.campaign->source, sample.level}];
  std::map<std::string, int> folds;
  std::vector<Observation> observations;
  for (Sample& sample : samples) {
    sample.weight = weight_among_sources(counts[{sample.campaign->source, sample.level}]);
    observations.push_back({sample.weight / (usual_scatter * usual_scatter),
                            folds.try_emplace(sample.campaign->source, folds.size()).first->second});
  }
  if (folds.size() < fewest_sources_to_hold_out) {
    throw InputError(
        "source",
        "finished runs of {} teams are too few to estimate the variation between teams; give at least {}",
        folds.size(), fewest_sources_to_hold_out);
  }
  const Unknown gap{-widest_gap, widest_gap, prior_deviation};
  const Unknown guess{0, widest_gap, prior_deviation};
  const Solution solution = fit_least_squares(
      {gap, gap, guess, guess}, observations,
      [&](std::size_t row, const Point& point) {
        return log_median(samples[row].level, point) - samples[row].log_gap;
      },
      [](std::size_t, std::size_t) {});

  const auto rounded = [](double value) { return std::round(value * 1000) / 1000; };
  TeamGaps& gaps = study.calibration.teams;
  std::array<FittedTable, levels.size()> tables;
  for (std::size_t level = 0; level < levels.size(); ++level) {
    tables[level] = table_of_level(samples, solution, level);
    if (tables[level].rows.empty()) continue;
    gaps.*levels[level] = {rounded(std::clamp(std::exp(log_median(level, solution.best)), 0.1, 10.0)),
                           rounded(spread_of_level(samples, solution.held_out, level))};
  }
  // Knowing less never narrows a forecast. Where too few teams show what one guess adds, it is half of two.
  gaps.described.spread = std::max(gaps.described.spread, gaps.measured.spread);
  gaps.two_guesses.spread = std::max(gaps.two_guesses.spread, gaps.described.spread);
  gaps.one_guess.spread =
      tables[2].sources.size() < fewest_sources_to_hold_out
          ? rounded(std::hypot(gaps.described.spread, gaps.two_guesses.spread) / std::numbers::sqrt2)
          : std::clamp(gaps.one_guess.spread, gaps.described.spread, gaps.two_guesses.spread);
  for (std::size_t level = 0; level < levels.size(); ++level) {
    if (!tables[level].rows.empty())
      study.campaigns.push_back({level_names[level], tables[level], gaps.*levels[level]});
  }
}

}  // namespace clustersim
