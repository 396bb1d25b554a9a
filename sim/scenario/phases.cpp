#include "sim/scenario/phases.hpp"

#include <algorithm>

#include <nlohmann/json.hpp>

#include "models/units/lists.hpp"
#include "sim/scenario/document.hpp"
#include "sim/scenario/text/text_scan.hpp"

namespace clustersim {
namespace {

constexpr std::size_t most_phases = 100;
constexpr std::array keys_of_a_phase{"target", "completed"};
constexpr std::array keys_of_the_whole{"deadline", "confidence", "phases"};

bool gives(const Json& object, const std::string& key) {
  return object.contains(key) && !object[key].is_null();
}

void check_phases(const Json& job, Problems& problems) {
  const Json& phases = job["phases"];
  if (!phases.is_array() || phases.empty() || phases.size() > most_phases) {
    return add_problem(
        problems, "job.phases",
        R"(expected a list of 1 to {} objects, like [{{"name": "4K", "target": {{"tokens": "1T"}}}}])",
        most_phases);
  }
  if (gives(job, "completed")) add_problem(problems, "job.completed", "belongs to one phase; move it there");
  std::vector<Json> names;
  for (const Json& phase : phases) {
    const FieldProblems refuse{problems, fmt::format("job.phases.{}.", names.size())};
    names.push_back(gives(phase, "name") ? phase["name"] : Json());
    if (!names.back().is_string() || names.back().get<std::string>().empty()) {
      refuse("name", "is missing; give each phase a name, in quotes");
    } else if (std::ranges::count(names, names.back()) > 1) {
      refuse("name", "is already the name of another phase; use a unique name");
    }
    if (!gives(phase, "target")) refuse("target", R"(is missing; give one, like {{"tokens": "1T"}})");
    for (const char* key : keys_of_the_whole) {
      if (phase.contains(key)) refuse(key, "belongs to the whole job; move it there");
    }
  }
}

/// A field that the phase does not give may still be wrong for that phase alone.
void blame_phase(Problems& problems, const Json& phase, std::size_t index) {
  for (Problem& problem : problems) {
    const std::string inner = problem.path.starts_with("job.") ? problem.path.substr(4) : "";
    if (phase.contains(inner.substr(0, inner.find('.')))) {
      problem.path = fmt::format("job.phases.{}.{}", index, inner);
    } else if (!inner.empty() || index > 0) {
      problem.message += fmt::format(" (in job.phases.{})", index);
    }
  }
}

/// What only some phases say comes after their names.
std::vector<std::string> notes_of(const std::vector<Scenario>& phases,
                                  std::vector<std::string> Scenario::* list) {
  std::vector<std::string> notes;
  for (const Scenario& phase : phases) {
    for (const std::string& note : phase.*list) {
      const bool common =
          std::ranges::all_of(phases, [&](const Scenario& other) { return contains(other.*list, note); });
      if (!contains(notes, note)) notes.push_back(common ? note : fmt::format("{}: {}", phase.name, note));
    }
  }
  return notes;
}

bool every_phase_gives(const Json& job, const std::string& path) {
  return std::ranges::all_of(job["phases"],
                             [&](const Json& phase) { return find_path(phase, path) != nullptr; });
}

void drop_settled_guesses(Json& scenario, const Json& job) {
  if (!scenario.contains("assumed") || !scenario["assumed"].is_object()) return;
  if (every_phase_gives(job, "stack.preset")) scenario["assumed"].erase("job.stack");
  if (std::ranges::all_of(layout_fields,
                          [&](const std::string& path) { return every_phase_gives(job, path.substr(4)); }))
    scenario["assumed"].erase("job.parallelism");
}

void warn_of_overridden(const Json& job, const Json& value, const std::string& path,
                        std::vector<std::string>& warnings) {
  if (value.is_object() && path != "target") {
    for (const auto& [key, item] : value.items())
      warn_of_overridden(job, item, path.empty() ? key : fmt::format("{}.{}", path, key), warnings);
  } else if (!value.is_null() && every_phase_gives(job, path)) {
    add_text(warnings, "job.{} does nothing, since each phase has its own.", path);
  }
}

nlohmann::ordered_json patch_between(const nlohmann::ordered_json& from, const nlohmann::ordered_json& to) {
  if (!from.is_object() || !to.is_object()) return to;
  auto patch = nlohmann::ordered_json::object();
  for (const auto& [key, value] : to.items()) {
    if (!from.contains(key) || from[key] != value)
      patch[key] = patch_between(from.value(key, nlohmann::ordered_json()), value);
  }
  for (const auto& [key, value] : from.items()) {
    if (!to.contains(key)) patch[key] = nullptr;
  }
  return patch;
}

}  // namespace

Scenario read_phases(const Json& written, const ScenarioReader& read, Problems& problems) {
  const Json& job = written["job"];
  check_phases(job, problems);
  std::vector<Scenario> phases;
  while (problems.empty() && phases.size() < job["phases"].size()) {
    Json phase = job["phases"][phases.size()];
    const std::string name = phase["name"];
    phase.erase("name");
    Json alone = written;
    for (const char* key : {"phases", "target"}) alone["job"].erase(key);
    merge_over(alone["job"], phase);
    drop_settled_guesses(alone, job);
    if (!phases.empty() && gives(alone, "operations"))
      merge_over(alone["operations"], {{"batch_ramp", nullptr}});
    phases.push_back(read(alone, problems));
    blame_phase(problems, phase, phases.size() - 1);
    if (phases.size() > 1) phases.back().name = name;
  }
  if (!problems.empty()) return {};
  Scenario whole = phases.front();
  phases.front().name = job["phases"][0]["name"];
  for (Scenario& phase : phases) {
    phase.job->deadline.reset();
    whole.job->phases.push_back({phase.name, *phase.job});
  }
  whole.assumptions = notes_of(phases, &Scenario::assumptions);
  whole.warnings = notes_of(phases, &Scenario::warnings);
  warn_of_overridden(job, job, "", whole.warnings);
  return whole;
}

void shorten_phases(nlohmann::ordered_json& job) {
  for (const char* key : keys_of_a_phase) job.erase(key);
  nlohmann::ordered_json common = job;
  for (const char* key : keys_of_the_whole) common.erase(key);
  for (auto& phase : job["phases"]) {
    for (const char* key : keys_of_the_whole) phase.erase(key);
    phase = patch_between(common, phase);
  }
}

}  // namespace clustersim
