#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sim/study/runner/measure.hpp"
#include "sim/study/runner/study_runner.hpp"

namespace clustersim {

/// One change, simulated alone. Savings do not add up.
struct Suggestion {
  std::string summary;
  Trial trial;  // Its sets apply the change.
  Saving saving;
  /// What it adds or removes has no price in the scenario: for a purchase, the saving is the most to pay.
  bool unpriced = false;
  bool close_to_next = false;  // Too close to call against the one ranked below it.
};

/// How the run answers to one input that is `input_swing` lower, and as much higher. None where it cannot
/// work.
struct Sensitivity {
  std::string path;
  std::string value;
  std::optional<Saving> lower;
  std::optional<Saving> higher;

  /// The largest share by which time or cost moves.
  [[nodiscard]] double swing() const;
};

inline constexpr double input_swing = 0.2;
/// The most that a cut may add to the wall time.
inline constexpr double tolerated_slowdown = 0.01;

struct Advice {
  Trial design;
  std::vector<Suggestion> changes;  // Best first: by dollars saved, and then by time.
  std::vector<Suggestion> overbuilt;
  std::vector<Sensitivity> sensitivities;  // Largest first.
  std::size_t simulated = 0;
  Invocation invocation;
};

/// Leaves the model, batch, sequence length and precision alone. Throws InputError, and Infeasible if the
/// design does not work as it is.
Advice advise(const ScenarioSource& source, const StudyRunner& runner);

}  // namespace clustersim
