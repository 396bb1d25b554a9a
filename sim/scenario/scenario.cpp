#include "sim/scenario/scenario.hpp"

#include "models/fields/fields.hpp"

namespace clustersim {

int guesses_in(const Scenario& scenario) {
  return scenario.assumed.contains("job.parallelism") + scenario.assumed.contains("job.stack");
}

void describe(Scenario& scenario, Fields& field) {
  field(scenario.version, {.key = "version", .help = "Version of the scenario format.", .min = 1, .max = 1});
  field(
      scenario.name,
      {"name", "The scenario's name; the file name without its extension if left out. It is not inherited."});
  field(scenario.description, {"description", "Free text, for the reader. It is not inherited."});
  field(scenario.cluster, {.key = "cluster", .help = "The GPUs and their networks.", .required = true});
  field(scenario.storage, {"storage", "Storage tiers, each under a name of your choice."});
  field(scenario.storage_load, {"storage_load", "A read benchmark for the `storage` command to run."});
  field(scenario.model_load,
        {"model_load",
         "A benchmark for the `storage` command, in which every node loads one model's weights."});
  field(scenario.job, {"job", "The training or generation job."});
  describe_sections(scenario.shared, field);
  field(scenario.reliability,
        {"reliability", "Failures, stragglers and repairs. Nothing fails if left out."});
  field(scenario.operations, {"operations",
                              "Stops other than component failures: crashes, loss spikes, evaluation and "
                              "maintenance; none if left out."});
  field(
      scenario.start,
      {"start",
       "The date on which the cluster is ordered, before any lead time. With it, the forecast gives dates."});
  field(scenario.prices, {"prices", "Rental or purchase prices. Costs are null if left out."});
  field(scenario.power, {"power", "Power draw and limits; typical draw and no limits if left out."});
  field(scenario.calibration,
        {"calibration", "The fitted constants, or the .json file that `calibrate` wrote."});
  field(
      scenario.expect,
      {"expect", "Bounds on results, by result path. `run` warns when one is exceeded, and `check` fails."});
  field(scenario.audit, {"audit", "Declared facts, thresholds and waivers, for `audit`."});
  field(scenario.assumed, {"assumed",
                           "Fields that are guesses, each by its path with the reason. Reports list one "
                           "until a later file or --set gives the field."});
}

}  // namespace clustersim
