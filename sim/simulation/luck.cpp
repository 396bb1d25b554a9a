#include <algorithm>
#include <cmath>

#include "models/units/lists.hpp"
#include "sim/simulation/replicas.hpp"

namespace clustersim {
namespace {

constexpr std::size_t enough_draws = 16;
constexpr std::size_t draws_for_rare_events = 128;
/// A sum of so many losses is near enough to normal.
constexpr double enough_events = 30;
constexpr double tolerated_error = 0.01;  // In the mean wall time.

struct Losses {
  double events = 0;
  Seconds time;

  /// Of the total. Each loss is taken as exponential, so n of them vary by the root of 2 / n.
  [[nodiscard]] double deviation() const { return time.si * std::sqrt(2 / events); }
  [[nodiscard]] bool need_more_than(const std::vector<double>& draws) const {
    if (events < enough_events) return draws.size() < draws_for_rare_events;
    return draws.size() < enough_draws && deviation() > tolerated_error * summed(draws);
  }

  void add(const RunTally& tally, double runs) {
    using enum Cause;
    events += (summed(tally.faults) + tally.incidents) * runs;
    for (const Cause cause : {lost_work, restart, waiting_for_nodes, straggler})
      time += tally.breakdown[cause] * runs;
    if (tally.incidents > 0) time += tally.breakdown[stopped] * runs;
  }
};

}  // namespace

/// A run in which little happens is cheap to draw again. One in which much does has a Poisson sum of losses.
std::vector<double> luck_of(const RunPlan& plan, const Replicas& replicas) {
  std::vector<double> draws = replicas.wall_times_s;
  if (!plan.random || plan.span.duration) return draws;
  Losses losses;
  losses.add(replicas.mean.tally, static_cast<double>(draws.size()));
  const std::optional<Seconds> gap = plan.faults.mean_gap([](FaultKind) { return true; });
  const double expected = draws.front() * ((gap ? 1 / gap->si : 0) + plan.operations.incident_rate());
  // A user's component is started once for each replica that was asked for.
  const bool worth_drawing = expected * draws_for_rare_events > 0.25 && plan.options.components.empty();
  try {
    while (worth_drawing && losses.need_more_than(draws)) {
      const RunTally tally = run_replica(plan, draws.size()).tally;
      draws.push_back(tally.wall_time().si);
      losses.add(tally, 1);
    }
  } catch (const Infeasible&) {  // NOLINT(bugprone-empty-catch): the draws that were asked for did end.
  }
  if (draws.size() >= enough_draws || losses.events == 0) return draws;
  const auto runs = static_cast<double>(draws.size());
  const double mean = summed(draws) / runs;
  const double lost = losses.time.si / runs;
  // One run's own, and that of the mean.
  const double deviation = losses.deviation() * std::sqrt(runs + 1) / runs;
  draws.resize(enough_draws);
  for (std::size_t draw = 0; draw < enough_draws; ++draw) {
    // Out of order, so that the sums of several phases' draws do not pair like with like.
    const double chance = (static_cast<double>(draw * 7 % enough_draws) + 0.5) / enough_draws;
    draws[draw] = mean + std::max(-lost, deviation * normal_quantile(chance));
  }
  return draws;
}

}  // namespace clustersim
