#include "sim/study/runner/study_runner.hpp"

#include <atomic>
#include <utility>

#include "models/units/lists.hpp"
#include "models/units/read_number.hpp"
#include "sim/engine/parallel.hpp"
#include "sim/scenario/spec_json.hpp"
#include "sim/study/runner/trial_line.hpp"

namespace clustersim {
namespace {

/// fmt writes the shortest digits that read back as the same number.
std::string numbers_as_line(const std::vector<double>& numbers) { return joined_by(numbers, " "); }

std::vector<double> numbers_of_line(const std::string& line) {
  std::vector<double> numbers;
  const char* const end = line.data() + line.size();
  for (const char* at = line.data(); at < end;) {
    const auto [next, error] = read_number(at, end, numbers.emplace_back());
    ensure(error == std::errc{}, "a replica's line holds only numbers");
    at = next + 1;
  }
  return numbers;
}

}  // namespace

/// FNV-1a, since std::hash has only 32 bits in WebAssembly.
std::string digest(const std::string& text) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const unsigned char byte : text) hash = (hash ^ byte) * 0x100000001b3;
  return fmt::format("{:016x}", hash);
}

Options StudyRunner::with_replicas_as_tasks(const Scenario& scenario) const {
  Options shared = options;
  shared.run_replicas = [this, of = identity(scenario)](std::size_t count, const auto& work) {
    const auto line_of = [&](std::size_t index) { return numbers_as_line(work(index)); };
    return mapped(run_tasks({"replicas", of, count, line_of}), numbers_of_line);
  };
  return shared;
}

std::string StudyRunner::identity(const Scenario& scenario) const {
  const Shortcuts& shortcuts = options.shortcuts;
  std::string text = fmt::format("{} {} {} {} {} {} {} {}", options.seed, options.replicas, shortcuts.fold,
                                 shortcuts.reuse, shortcuts.skip, scenario_text(scenario),
                                 fmt::join(scenario.assumptions, "\n"), fmt::join(scenario.warnings, "\n"));
  for (const Submission& job : scenario.shared.traced) {
    text += fmt::format(" {} {} {} {} {} {}", job.name, job.submit.si, job.nodes, job.priority,
                        job.duration->si, job.time_limit.value_or(Seconds{}).si);
  }
  if (!scenario.reliability) return digest(text);
  for (const FaultEvent& event : scenario.reliability->script) {  // A trace is only named by the scenario.
    text += fmt::format(" {} {} {} {} {}", event.at.si, static_cast<int>(event.kind), event.node,
                        event.repair_time.value_or(Seconds{-1}).si, event.slowdown.value_or(0));
  }
  return digest(text);
}

std::vector<std::string> StudyRunner::run_tasks(const Tasks& tasks) const {
  if (runner) {
    std::vector<std::string> lines = runner(tasks);
    if (!tasks.restore) return lines;
    const auto restore = [&](std::size_t index) {
      if (!tasks.restore(index, lines[index])) tasks.work(index);
    };
    parallel_for(lines.size(), restore, options.threads);
    return {};
  }
  std::vector<std::string> lines(tasks.restore ? 0 : tasks.count);
  std::atomic<std::size_t> done = 0;
  const auto work = [&](std::size_t index) {
    std::string line = tasks.work(index);
    if (!tasks.restore) lines[index] = std::move(line);
    if (progress) progress(tasks.things, ++done, tasks.count);
  };
  if (progress) progress(tasks.things, 0, tasks.count);
  parallel_for(tasks.count, work, options.threads);
  return lines;
}

Trial StudyRunner::run(const ScenarioSource& source, Sets sets) const {
  Trial trial = prepare_trial(source, std::move(sets));
  fill_trial(trial, trial_line(*this, trial));
  return trial;
}

void StudyRunner::run_all(std::vector<Trial>& trials, const std::string& things) const {
  std::vector<std::string> identities(runner ? trials.size() : 0);  // Only a runner keeps lines.
  parallel_for(
      identities.size(),
      [&](std::size_t index) {
        if (trials[index].scenario) identities[index] = identity(*trials[index].scenario);
      },
      options.threads);
  const auto work = [&](std::size_t index) { return trial_line(*this, trials[index]); };
  const auto records = run_tasks({things, joined_by(identities, " "), trials.size(), work});
  parallel_for(
      trials.size(), [&](std::size_t index) { fill_trial(trials[index], records[index]); }, options.threads);
}

std::vector<Trial> StudyRunner::prepare(const ScenarioSource& source,
                                        const std::vector<Sets>& designs) const {
  std::vector<Trial> trials(designs.size());
  parallel_for(
      designs.size(), [&](std::size_t index) { trials[index] = prepare_trial(source, designs[index]); },
      options.threads);
  return trials;
}

std::vector<Trial> StudyRunner::run_all(const ScenarioSource& source, const std::vector<Sets>& designs,
                                        const std::string& things) const {
  std::vector<Trial> trials = prepare(source, designs);
  run_all(trials, things);
  return trials;
}

}  // namespace clustersim
