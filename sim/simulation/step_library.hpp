#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "sim/engine/options.hpp"
#include "sim/scenario/scenario.hpp"

namespace clustersim {

class KnownSteps;

/// Lets the designs of a study share their steps where they differ only in what no step depends on, such as
/// storage, checkpoints, failures and prices.
class StepLibrary {
 public:
  StepLibrary() = default;
  /// Starts again once it holds the steps of that many designs.
  explicit StepLibrary(std::size_t most_designs) : most_designs_(most_designs) {}

  /// Of the scenario's one job. Many threads may call it.
  std::shared_ptr<KnownSteps> steps_of(const Scenario& scenario, const Options& options);

 private:
  std::optional<std::size_t> most_designs_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<KnownSteps>> known_;
};

}  // namespace clustersim
