#include "sim/study/diagnose/diagnose.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <span>

#include <boost/math/tools/toms748_solve.hpp>

#include "models/units/lists.hpp"
#include "models/units/readable.hpp"
#include "sim/engine/parallel.hpp"
#include "sim/scenario/load.hpp"
#include "sim/scenario/spec_json.hpp"
#include "sim/simulation/simulate.hpp"
#include "sim/simulation/step_library.hpp"
#include "sim/study/diagnose/suspects.hpp"

namespace clustersim {
namespace {

/// Enough that the wait for the first batch hardly counts.
constexpr double steps_timed = 500;
constexpr std::size_t most_rivals = 32;

/// A job that only takes steps.
class Stepper {
 public:
  Stepper(Scenario scenario, Options options) : options_(std::move(options)) {
    JobSpec& job = *scenario.job;
    const std::optional<DataSpec> data = job.data;
    job.keep_only_the_step();
    job.data = data;
    if (data) job.data->ingest.reset();
    job.target.steps = Count{steps_timed};
    text_ = scenario_text({.cluster = scenario.cluster,
                           .storage = scenario.storage,
                           .job = job,
                           .power = scenario.power,
                           .calibration = scenario.calibration});
  }

  [[nodiscard]] Result run(const Sets& sets) const { return simulate(parse_scenario(text_, sets), options_); }

  /// None where the job cannot run so, since a measured one did.
  [[nodiscard]] std::optional<Seconds> pace(const Sets& sets, bool must_fit) const {
    try {
      const Result result = run(sets);
      if (result.step.fits_in_memory || !must_fit) return pace_of(result);
    } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): the change does not suit this job.
    } catch (const Infeasible&) {  // NOLINT(bugprone-empty-catch)
    }
    return std::nullopt;
  }

  static Seconds pace_of(const Result& result) { return result.run.wall_time / result.run.steps; }

 private:
  Options options_;
  std::string text_;
};

struct MeasuredJob {
  Stepper job;
  Seconds measured;
  bool fits = true;  // As described.
};

/// The logarithms of predicted over measured time.
struct Misfit {
  double mean = 0;
  double root_mean_square = 0;
};

std::optional<Misfit> misfit_of(const std::vector<MeasuredJob>& all, const Sets& sets) {
  Misfit misfit;
  for (const MeasuredJob& row : all) {
    const std::optional<Seconds> pace = row.job.pace(sets, row.fits);
    if (!pace) return std::nullopt;
    const double error = std::log(*pace / row.measured);
    misfit.mean += error / static_cast<double>(all.size());
    misfit.root_mean_square += error * error / static_cast<double>(all.size());
  }
  misfit.root_mean_square = std::sqrt(misfit.root_mean_square);
  return misfit;
}

/// At which the mean misfit is none, or else the furthest that is plausible.
double best_severity(const Suspect& suspect, const std::vector<MeasuredJob>& all, double unexplained) {
  const double furthest = unexplained < 0 ? suspect.worst : suspect.best;
  if (furthest == 1) return 1;
  const auto mean_at = [&](double log_severity) {
    // A part so bad that the job cannot run is too bad.
    const std::optional<Misfit> misfit = misfit_of(all, suspect.change(std::exp(log_severity)).sets);
    return misfit ? misfit->mean : -unexplained;
  };
  const double far = std::log(furthest);
  const double at_far = mean_at(far);
  if (at_far * unexplained >= 0) return furthest;
  std::uintmax_t most_tries = 20;
  const auto close_enough = [](double low, double high) { return high - low < 0.002; };
  const auto [low, high] = far > 0 ? boost::math::tools::toms748_solve(mean_at, 0.0, far, unexplained, at_far,
                                                                       close_enough, most_tries)
                                   : boost::math::tools::toms748_solve(mean_at, far, 0.0, at_far, unexplained,
                                                                       close_enough, most_tries);
  return std::exp((low + high) / 2);
}

}  // namespace

Diagnosis diagnose(const std::vector<Measurement>& steps, const Scenario& target,
                   const TaskProgress& progress) {
  if (steps.size() > most_diagnosed_rows)
    throw InputError("MEASUREMENTS", "{} rows exceed the limit of {}; remove some", steps.size(),
                     most_diagnosed_rows);
  const Options options{.threads = 1, .step_library = std::make_shared<StepLibrary>()};
  Diagnosis diagnosis{.target_gpus = target.cluster.gpus()};
  std::vector<MeasuredJob> all;
  for (const Measurement& row : steps) {
    if (progress) progress("rows", all.size(), steps.size());
    MeasuredJob& measured = all.emplace_back(MeasuredJob{{*row.scenario, options}, row.time});
    const Result result = measured.job.run({});
    measured.fits = result.step.fits_in_memory;
    diagnosis.rows.push_back({row.id, row.time, Stepper::pace_of(result), result.step.error_band});
    if (std::abs(row.time / Stepper::pace_of(result) - 1) > result.step.error_band)
      diagnosis.inside_band = false;
  }
  const Stepper at_scale(target, options);
  diagnosis.target_step = Stepper::pace_of(at_scale.run({}));
  if (diagnosis.inside_band) return diagnosis;

  const Misfit unexplained = *misfit_of(all, {});
  const double band = std::ranges::min(mapped(diagnosis.rows, &DiagnosedRow::error_band));
  const double tolerance = std::min(band, unexplained.root_mean_square) / 2;
  const auto largest = std::ranges::max_element(
      steps, {}, [](const Measurement& row) { return row.scenario->cluster.gpus(); });
  const std::vector<Suspect> suspects =
      suspects_for(*largest->scenario, diagnosis.rows[largest - steps.begin()].expected);
  std::vector<std::optional<RivalCause>> found(suspects.size());
  std::atomic<std::size_t> done = 0;
  if (progress) progress("possible causes", 0, suspects.size());
  parallel_for(suspects.size(), [&](std::size_t index) {
    const Suspect& suspect = suspects[index];
    const Change change = suspect.change(best_severity(suspect, all, unexplained.mean));
    const std::optional<Misfit> left = misfit_of(all, change.sets);
    if (progress) progress("possible causes", ++done, suspects.size());
    if (!left || left->root_mean_square > tolerance) return;
    found[index] = {suspect.area, change.summary,         change.sets,
                    suspect.test, left->root_mean_square, at_scale.pace(change.sets, false)};
  });
  for (const std::optional<RivalCause>& cause : found) {
    if (cause) diagnosis.causes.push_back(*cause);
  }
  return diagnosis;
}

void warn_of_rival_causes(const Scenario& scenario, Result& result) {
  const std::vector<StoredCause>& rivals = scenario.calibration.validated.rival_causes;
  if (rivals.empty() || !scenario.job || result.forecast.allowance.basis != Basis::measured) return;
  const Stepper job(scenario, {.step_library = std::make_shared<StepLibrary>()});
  const std::optional<Seconds> fitted = job.pace({}, false);
  for (const StoredCause& rival : std::span(rivals).first(std::min(rivals.size(), most_rivals))) {
    Sets sets{"calibration=default"};
    append(sets, rival.sets);
    const std::optional<Seconds> pace = job.pace(sets, false);
    if (!pace || !fitted || std::abs(std::log(*pace / *fitted)) <= result.forecast.allowance.step_spread)
      continue;
    add_text(result.warnings, "calibration: if the cause is {}, a step takes {} instead of {}.",
             rival.summary, readable(*pace), readable(*fitted));
  }
}

}  // namespace clustersim
