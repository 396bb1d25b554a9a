#include "models/units/lists.hpp"
#include "sim/scenario/validate/validate.hpp"

namespace clustersim {

void validate_model_load(Scenario& scenario, Problems& problems) {
  const ModelLoadSpec& load = *scenario.model_load;
  const FieldProblems refuse{problems, "model_load"};
  if (scenario.storage_load) refuse("", "`storage` runs one load; remove it, or storage_load");
  if (load.size.has_value() == load.model.has_value()) refuse(".size", "give either it or model_load.model");
  if (load.precision && !load.model)
    refuse(".precision", "applies only to model_load.model; remove it when a size is given");
  if (load.model) validate_shape(*load.model, "model_load.model", problems, scenario.warnings);
  named_tier(scenario.storage, load.from, "model_load.from", problems);
  if (load.engine_start == Seconds{})
    scenario.assumptions.emplace_back(
        "No model_load.engine_start: a node is ready once its last byte is read, though vLLM takes from 20 s "
        "to minutes more.");
  if (!load.stream_bandwidth)
    scenario.assumptions.emplace_back(
        "No model_load.stream_bandwidth: the loader is assumed to keep up with the tier, though many loaders "
        "do not.");
}

}  // namespace clustersim
