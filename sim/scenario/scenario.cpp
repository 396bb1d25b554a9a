#include "sim/scenario/scenario.hpp"

#include "models/fields/fields.hpp"

namespace clustersim {

int guesses_in(const Scenario& scenario) {
  return scenario.assumed.contains("job.parallelism") + scenario.assumed.contains("job.stack");
}

void describe(Scenario& scenario, Fields& field) {
  field(scenario.version, {.key = "version", .help = "Of this format.", .min = 1, .max = 1});
  field(scenario.name, {"name", "The file's stem if left out. It is not inherited."});
  field(scenario.description, {"description", "Free text, for the reader. It is not inherited."});
  field(scenario.cluster, {.key = "cluster", .help = "The GPUs and their networks.", .required = true});
  field(scenario.storage, {"storage", "Tiers, by a name of your choice."});
  field(scenario.storage_load, {"storage_load", "What the `storage` command runs: nodes that only read."});
  field(scenario.model_load, {"model_load", "The same: every node loads one model's weights."});
  field(scenario.job, {"job", "What runs."});
  describe_sections(scenario.shared, field);
  field(scenario.reliability, {"reliability", "Nothing fails if left out."});
  field(scenario.operations, {"operations", "The stops that no failed part causes; none if left out."});
  field(scenario.start,
        {"start", "The day of the order, before any lead time. The forecast then has dates."});
  field(scenario.prices, {"prices", "Costs are null if left out."});
  field(scenario.power, {"power", "Draws and limits. Typical draws, and no limits, if left out."});
  field(scenario.calibration,
        {"calibration", "The fitted constants, or the .json file that `calibrate` wrote."});
  field(scenario.expect,
        {"expect", "Bounds, by result path. `run` warns of a breach, and `check` fails on it."});
  field(scenario.audit, {"audit", "Declared facts, thresholds and waivers, for `audit`."});
  field(scenario.assumed,
        {"assumed",
         "Why a field is a guess, by its path. Reports list it until a later file or --set gives it."});
}

}  // namespace clustersim
