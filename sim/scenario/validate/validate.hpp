#pragma once

#include <string>

#include "models/units/errors.hpp"
#include "sim/scenario/scenario.hpp"
#include "sim/scenario/text/input_files.hpp"

namespace clustersim {

// Rules that span fields. Each may fill in a default that depends on other fields, and note an assumption.
// The cluster is checked first, and then the job; the rest run only where those two are sound.
/// Of `cluster.fabric`'s sites, buffers and windows.
void validate_congestion(Scenario& scenario, Problems& problems);
void validate_cluster(Scenario& scenario, Problems& problems);
/// A transformer's shape. `path` is that of the model.
void validate_shape(const ModelSpec& model, const std::string& path, Problems& problems,
                    std::vector<std::string>& warnings);
/// The same once it has its four sizes.
void validate_layers(const ModelSpec& model, Problems& problems, std::vector<std::string>& warnings);
/// How a job that can be laid out trains: its formats, recomputation, offload, documents and dispatch.
void validate_techniques(Scenario& scenario, Problems& problems);
/// Of a job with `generation` or `rl`, and a sound model. Its trainer is then checked as any job is.
void validate_generation(Scenario& scenario, Problems& problems);
void validate_job(Scenario& scenario, Problems& problems);
void validate_storage(Scenario& scenario, Problems& problems);
void validate_model_load(Scenario& scenario, Problems& problems);
void validate_cost(Scenario& scenario, Problems& problems);
void validate_run(Scenario& scenario, Problems& problems, const InputFiles& files = {});
void validate_operations(Scenario& scenario, Problems& problems);
/// Last, since each job is held to the rules above.
void validate_shared(Scenario& scenario, Problems& problems, const InputFiles& files = {});

/// The tier that the field at `path` names, or none after reporting it.
const TierSpec* named_tier(const TierSpecs& tiers, const std::string& name, const std::string& path,
                           Problems& problems);
/// Throws InputError if the scenario has several, which `what` cannot take.
void refuse_several_jobs(const Scenario& scenario, const std::string& what);
/// The same, or if its job has phases.
void refuse_phases(const Scenario& scenario, const std::string& what);

/// The rules of one tier, apart from the tiers that it names. Fills in the defaults of its kind.
void validate_tier(Scenario& scenario, const std::string& name, Problems& problems);

}  // namespace clustersim
