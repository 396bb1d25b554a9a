#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sim/study/runner/trial.hpp"

namespace clustersim {

/// What designs are ranked by.
struct Measure {
  enum class Amount { result_path, wall_time, gpu_time };
  /// Designs that do different amounts of work are held to the same unit of it, which is never a step.
  enum class Per { run, billion_tokens, million_samples, useful_gpu_hour };

  std::string name;  // A result path where there is one.
  Amount amount = Amount::result_path;
  Per per = Per::run;

  /// None for a trial that has no result, or a null there.
  [[nodiscard]] std::optional<double> of(const Trial& trial) const;
  /// Negated where more is better, so that less always is.
  [[nodiscard]] double badness(double value) const;
  [[nodiscard]] std::string label() const;
  [[nodiscard]] std::string readable(double value) const;
};

/// Dollars for equal work; GPU time unless every design that ran has a price.
Measure cost_measure(std::span<const Trial> trials);
/// Wall time for equal work.
Measure time_measure(std::span<const Trial> trials);
struct DefaultMeasures {
  Measure cost;
  Measure time;
};
/// Both of those, from the trials that work.
DefaultMeasures default_measures(const std::vector<const Trial*>& working);
/// Throws InputError, naming `flag`, unless some trial has a number at `path`.
Measure path_measure(std::span<const Trial> trials, const std::string& path, const std::string& flag);

/// The wider of two error bands. Zero if the designs share one step that sets their pace, since an error in
/// it moves both alike.
double band_between(const Headline& a, const Headline& b);
/// The least relative difference between two designs that means something: that band, plus what the draws of
/// failures leave open. Zero if they run alike, so that only prices part them.
double resolution(const Headline& a, const Headline& b);
/// As a fraction of the smaller.
double relative_gap(double a, double b);
inline bool too_close_to_call(double a, double b, double resolution) {
  return a == b || relative_gap(a, b) < resolution;
}

/// What a changed design saves over the original; negative where it loses.
struct Saving {
  Seconds time;
  std::optional<Dollars> dollars;  // Off the invoice, so net of whatever the scenario prices.
  double time_share = 0;
  double share = 0;  // Of the invoice, or without one, of the GPU time.
  bool too_close_to_call = false;
};

/// Both must work. A job that runs for a fixed time saves what the original would need for the extra work.
Saving saving_of(const Trial& original, const Trial& changed);

}  // namespace clustersim
