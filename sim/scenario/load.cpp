#include "sim/scenario/load.hpp"

#include <nlohmann/json.hpp>

#include "models/fields/fields.hpp"
#include "models/units/lists.hpp"
#include "sim/scenario/catalog.hpp"
#include "sim/scenario/document.hpp"
#include "sim/scenario/phases.hpp"
#include "sim/scenario/spec_json.hpp"
#include "sim/scenario/text/text_scan.hpp"
#include "sim/scenario/validate/moot.hpp"
#include "sim/scenario/validate/validate.hpp"

namespace clustersim {
namespace {

void validate_expectations(const Scenario& scenario, Problems& problems) {
  for (const auto& [path, expectation] : scenario.expect) {
    if (!expectation.min && !expectation.max && !expectation.max_increase && !expectation.max_decrease) {
      add_problem(problems, "expect." + path, "sets no bound; give min, max, max_increase or max_decrease");
    }
    if (unit_of(path) == PathUnit::date && (expectation.max_increase || expectation.max_decrease))
      add_problem(problems, "expect." + path,
                  "a date cannot change by a fraction; bound the drift of forecast.wall_time_s");
    try {
      const double min = expectation.min ? expectation.min->in_base_units(path) : -unlimited;
      const double max = expectation.max ? expectation.max->in_base_units(path) : unlimited;
      if (min > max) add_problem(problems, "expect." + path, "min is above max; swap them");
    } catch (const BadValue& error) {
      problems.push_back({"expect." + path, error.what()});
    }
  }
}

void warn_of_another_gpus_price(const Json& written, Scenario& scenario) {
  const std::string prices = preset_at(written, "prices", "prices");
  if (prices.empty() || find_path(written, "prices.gpu_hour")) return;
  const std::string priced = find_preset("prices", prices).value("gpu", "");
  const std::string gpu = gpu_preset_of(written);
  if (priced.empty() || gpu.empty() || priced == gpu) return;
  add_text(scenario.warnings, "prices: {} is the price of {}, but the GPU is {}; give prices.gpu_hour.",
           prices, priced, gpu);
}

/// `resolve` writes the racks beside what they come to, so those may be given if they agree. They follow a
/// `--set` of the racks or their domain.
void settle_racks(const Json& written, const std::vector<std::string>& sets, ClusterSpec& cluster,
                  Problems& problems) {
  const FieldProblems refuse{problems, "cluster."};
  const std::optional<int> rack = cluster.node.gpu.rack_gpus;
  if (!rack) {
    return refuse("racks",
                  "this GPU does not come in NVLink racks; give nodes, or cluster.node.gpu.rack_gpus");
  }
  const int domain = cluster.nvlink.domain.value_or(*rack);
  if (*rack % cluster.node.gpus != 0)
    return refuse("node.gpus", "trays of {} do not fill a rack of {}; use a divisor", cluster.node.gpus,
                  *rack);
  if (domain > *rack || domain % cluster.node.gpus != 0) {
    return refuse("nvlink.domain",
                  "{} GPUs are not whole trays of a rack of {}; use a multiple of {} up to that", domain,
                  *rack, cluster.node.gpus);
  }
  fill_racks(cluster);
  const auto is_set = [&](const char* key) {
    return std::ranges::any_of(
        sets, [&](const std::string& set) { return set.starts_with(fmt::format("cluster.{}=", key)); });
  };
  const bool resized = is_set("racks") || is_set("nvlink.domain");
  for (const auto& [key, filled] :
       {std::pair("nodes", cluster.nodes), {"nvlink.spares_per_domain", cluster.nvlink.spares_per_domain}}) {
    const Json* given = find_path(written, fmt::format("cluster.{}", key));
    if (!given || given->is_null() || *given == filled || (resized && !is_set(key))) continue;
    refuse(key, "cluster.racks makes it {}, with {} training GPUs per rack; set one of the two to null",
           filled, domain);
  }
}

/// "16", or for a section "(oci-lustre-500, capacity 32 TB)".
std::string value_in_words(const Json& value) {
  constexpr std::size_t most_fields = 6;
  if (!value.is_structured()) return value.is_string() ? value.get<std::string>() : value.dump();
  if (value.size() == 1 && value.contains("preset")) return value_in_words(value["preset"]);
  std::vector<std::string> fields;
  for (const auto& [key, item] : value.items()) {
    if (key == "preset") {
      fields.insert(fields.begin(), value_in_words(item));
    } else if (!item.is_null()) {
      add_text(fields, "{} {}", key, value_in_words(item));
    }
  }
  if (fields.size() > most_fields + 1) {
    fields[most_fields] = fmt::format("and {} more", fields.size() - most_fields);
    fields.resize(most_fields + 1);
  }
  return fmt::format("({})", fmt::join(fields, ", "));
}

/// Each with its value: as written, or else from a preset or a default.
void note_guesses(const Json& written, Scenario& scenario) {
  Json resolved;
  for (const auto& [field, why] : scenario.assumed) {
    const Json* value = find_path(written, field);
    if (!value) {
      if (resolved.is_null()) resolved = scenario_json(scenario);
      value = find_path(resolved, field);
      if (value && value->is_structured()) value = nullptr;  // A whole section of defaults is too long.
    }
    add_text(scenario.assumptions, "{}{}: {}", field,
             value && !value->is_null() ? " = " + value_in_words(*value) : "", why);
  }
}

void validate(Scenario& scenario, Problems& problems, const InputFiles& files) {
  if (scenario.calibration.validated.revision < step_revision) {
    scenario.warnings.emplace_back(
        "calibration was fitted by an earlier release, whose step model differs; run calibrate again on the "
        "same measurements, without this calibration.");
  }
  if (const std::size_t rivals = scenario.calibration.validated.rival_causes.size(); rivals > 0) {
    add_text(scenario.warnings,
             "calibration: other causes ({}) would also explain the runs that it was fitted to, and may give "
             "a different step time here; `clustersim diagnose` lists tests that tell them apart.",
             rivals);
  }
  validate_cluster(scenario, problems);
  if (problems.empty() && scenario.job) validate_job(scenario, problems);
  if (problems.empty()) {
    validate_storage(scenario, problems);
    validate_cost(scenario, problems);
    validate_run(scenario, problems, files);
    validate_operations(scenario, problems);
  }
  if (problems.empty()) validate_shared(scenario, problems, files);
  validate_expectations(scenario, problems);
}

}  // namespace

std::vector<std::string> without_racks(const ClusterSpec& cluster) {
  if (!cluster.racks) return {};
  return {"cluster.racks=null", fmt::format("cluster.nvlink.domain={}", cluster.gpus_per_domain())};
}

Scenario load_scenario(const std::string& path, const std::vector<std::string>& sets,
                       const InputFiles& files) {
  return parse_scenario(files.read(path), sets, path, files);
}

Scenario parse_scenario(const std::string& text, const std::vector<std::string>& sets,
                        const std::string& path, const InputFiles& files) {
  const Document document(text, path, sets, files);
  const auto read = [&](const Json& written, Problems& problems) {
    Scenario scenario;
    scenario.file = shown_path(path);
    read_spec(written, *slot_of(scenario), "", problems, files);
    if (problems.empty() && scenario.cluster.racks) settle_racks(written, sets, scenario.cluster, problems);
    if (problems.empty()) note_guesses(written, scenario);
    if (problems.empty()) validate(scenario, problems, files);
    return scenario;
  };
  Problems problems;
  const Json* phases = find_path(document.merged(), "job.phases");
  Scenario scenario = phases && !phases->is_null() ? read_phases(document.merged(), read, problems)
                                                   : read(document.merged(), problems);
  if (problems.empty()) {
    warn_of_another_gpus_price(document.merged(), scenario);
    warn_of_moot_fields(scenario);
    return scenario;
  }
  document.locate(problems);
  throw InputError(std::move(problems));
}

}  // namespace clustersim
