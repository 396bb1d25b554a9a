#include "models/reliability/target_spec.hpp"

#include "models/fields/fields.hpp"

namespace clustersim {

void describe(TargetSpec& target, Fields& field) {
  field(target.tokens, {"tokens", "A number of tokens, rounded up to whole steps."});
  field(target.samples, {"samples", "A number of samples, rounded up to whole steps."});
  field(target.steps, {"steps", "Optimizer steps."});
  field(target.epochs, {"epochs", "Passes over job.data, rounded up to whole steps."});
  field(target.duration,
        {.key = "duration", .help = "Wall time, including stalls and failures.", .max = longest_run.si});
}

}  // namespace clustersim
