#include "sim/simulation/step_library.hpp"

#include <utility>

#include <fmt/format.h>

#include "sim/components/step/steps.hpp"
#include "sim/scenario/spec_json.hpp"

namespace clustersim {

std::shared_ptr<KnownSteps> StepLibrary::steps_of(const Scenario& scenario, const Options& options) {
  // Fields are struck out of the job, not picked from it, so that a new one counts until it is known not to.
  Scenario essence{.cluster = scenario.cluster, .job = scenario.job, .calibration = scenario.calibration};
  JobSpec& job = *essence.job;
  job.target = {};
  job.completed.reset();
  job.deadline.reset();
  job.confidence = 1;
  job.data.reset();
  job.checkpoint.reset();
  std::string key = fmt::format("{} {} {} {}", options.seed, options.shortcuts.fold, options.shortcuts.skip,
                                scenario_text(essence));
  const std::scoped_lock lock(mutex_);
  std::shared_ptr<KnownSteps>& known = known_[std::move(key)];
  if (!known) known = std::make_shared<KnownSteps>();
  return known;
}

}  // namespace clustersim
