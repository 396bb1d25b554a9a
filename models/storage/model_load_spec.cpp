#include "models/storage/model_load_spec.hpp"

#include "models/catalog/traits.hpp"
#include "models/fields/fields.hpp"
#include "models/workload/layers/transformer.hpp"

namespace clustersim {

Bytes ModelLoadSpec::weights() const {
  return size
             ? *size
             : Bytes{traits_of(precision.value_or(Precision::bf16)).bytes * Transformer(*model).parameters()};
}

void describe(ModelLoadSpec& load, Fields& field) {
  field(load.from, {.key = "from", .help = "The tier that is read, by name.", .required = true});
  field(load.size, {.key = "size", .help = "Of the weights.", .min = 1, .max = 1e18});
  field(load.model, {"model", "Whose weights they are, in place of `size`."});
  field(load.precision, {"precision", "Of that model's files; bf16 if left out."});
  field(load.streams_per_node,
        {.key = "streams_per_node", .help = "Reads that each node has under way.", .min = 1, .max = 1e6});
  field(load.stream_bandwidth,
        {.key = "stream_bandwidth",
         .help = "The most that the loader moves in one; only the tier's connections limit it if left out.",
         .min = 1,
         .max = 1e24});
  field(load.engine_start,
        {.key = "engine_start", .help = "From the last byte until the node is ready.", .max = days(1).si});
}

}  // namespace clustersim
