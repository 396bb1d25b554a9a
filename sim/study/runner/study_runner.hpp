#pragma once

#include <string>
#include <vector>

#include "sim/simulation/simulate.hpp"
#include "sim/study/runner/tasks.hpp"
#include "sim/study/runner/trial.hpp"

namespace clustersim {

/// Simulates the designs of a study, all with the same seed.
struct StudyRunner {
  Options options;
  std::string (*result_json)(const Result&) = nullptr;  // For the reports, and the paths that users name.
  TaskRunner runner;      // Without one, tasks run on this machine and nothing is kept.
  TaskProgress progress;  // Of those.
  /// For a study that takes scenarios with no job: runs their reads, and gives the `storage` command's JSON.
  std::string (*storage_json)(const Scenario&) = nullptr;

  /// A design that is invalid or cannot work comes back as a trial with its trouble.
  [[nodiscard]] Trial run(const ScenarioSource& source, Sets sets = {}) const;
  [[nodiscard]] std::vector<Trial> prepare(const ScenarioSource& source,
                                           const std::vector<Sets>& designs) const;
  /// One task a trial, through the runner.
  void run_all(std::vector<Trial>& trials, const std::string& things) const;
  [[nodiscard]] std::vector<Trial> run_all(const ScenarioSource& source, const std::vector<Sets>& designs,
                                           const std::string& things) const;

  [[nodiscard]] std::vector<std::string> run_tasks(const Tasks& tasks) const;

  /// The options under which each replica of the scenario is a task. The runner must outlive them.
  [[nodiscard]] Options with_replicas_as_tasks(const Scenario& scenario) const;

  /// For released programs, in sim/compat: the result's JSON on one line, or why there is none.
  [[nodiscard]] std::string record(const Scenario& scenario) const;
  /// Changes with anything that could change the scenario's result.
  [[nodiscard]] std::string identity(const Scenario& scenario) const;
};

}  // namespace clustersim
