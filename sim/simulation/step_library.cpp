#include "sim/simulation/step_library.hpp"

#include <utility>

#include <fmt/format.h>

#include "sim/components/step/steps.hpp"
#include "sim/scenario/spec_json.hpp"

namespace clustersim {

std::shared_ptr<KnownSteps> StepLibrary::steps_of(const Scenario& scenario, const Options& options) {
  Scenario essence{.cluster = scenario.cluster, .job = scenario.job, .calibration = scenario.calibration};
  essence.job->keep_only_the_step();
  std::string key = fmt::format("{} {} {} {}", options.seed, options.shortcuts.fold, options.shortcuts.skip,
                                scenario_text(essence));
  const std::scoped_lock lock(mutex_);
  if (known_.size() == most_designs_ && !known_.contains(key)) known_.clear();
  std::shared_ptr<KnownSteps>& known = known_[std::move(key)];
  if (!known) known = std::make_shared<KnownSteps>();
  return known;
}

}  // namespace clustersim
