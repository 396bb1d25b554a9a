#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "models/catalog/calibration.hpp"
#include "models/cost/window.hpp"
#include "models/units/date.hpp"
#include "sim/metrics/spread.hpp"

namespace clustersim {

enum class Basis { assumed, described, measured };
constexpr std::array<std::string_view, 3> names_of(Basis) { return {"assumed", "described", "measured"}; }

/// The statistical part of a forecast: a log-normal factor on the time that steps take. Nothing in it is
/// simulated.
struct Allowance {
  Basis basis = Basis::described;
  double step_spread = 0;  // The standard deviation of the logarithm, as in a TeamGap.
  TeamGap team;

  [[nodiscard]] double spread() const;
  /// The factor that is not passed with that chance.
  [[nodiscard]] double factor(double chance) const;
};

/// How a run's length follows its step's, in shares of its wall time.
struct Exposure {
  double free = 0;     // It grows and shrinks with the step.
  double starved = 0;  // Data sets its pace, so it never shrinks,
  double slack = 0;    // and grows only once it has used up this wait.

  /// The wall time over the scenario's own, when steps take `factor` times as long.
  [[nodiscard]] double stretch(double factor) const;
  /// The largest factor that stretches it no further; zero or less if none does.
  [[nodiscard]] double factor_within(double most) const;
  [[nodiscard]] double total() const { return free + starved; }
};

/// What an invoice holds besides the nodes, and how it would change with the wall time.
struct BillSlope {
  Dollars fixed;
  Dollars each_second;
  double nodes_preempted = 0;  // On average.
};

enum class Doubt { failures, step_error, team_gap };
constexpr std::array<std::string_view, 3> names_of(Doubt) { return {"failures", "step_error", "team_gap"}; }

/// What a real team should expect of the run.
struct Forecast {
  Allowance allowance;
  Exposure exposure;
  double luck_spread = 0;  // Of the logarithm of the wall time.
  Seconds simulated_mean;  // By luck alone.
  BillSlope bill;
  Spread wall_time;  // Here and in the cost, only the percentiles are set.
  std::optional<Spread> cost;
  std::optional<Date> start;
  Seconds lead_time;
  std::optional<double> deadline_probability;
  std::optional<Windows> windows;

  [[nodiscard]] bool uncertain() const { return wall_time.p90 > wall_time.p10; }
  /// By Doubt, of the variance. All are zero where nothing is in doubt.
  [[nodiscard]] std::array<double, 3> shares() const;
  [[nodiscard]] std::optional<Date> finish(double Spread::* percentile) const;
};

}  // namespace clustersim
