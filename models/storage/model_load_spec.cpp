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
  field(load.from, {.key = "from", .help = "Name of the storage tier that is read.", .required = true});
  field(load.size, {.key = "size", .help = "Size of the weights.", .min = 1, .max = 1e18});
  field(load.model, {"model", "The model whose weights are loaded, in place of `size`."});
  field(load.precision, {"precision", "Precision of that model's files; bf16 if left out."});
  field(load.streams_per_node,
        {.key = "streams_per_node", .help = "Concurrent reads per node.", .min = 1, .max = 1e6});
  field(load.stream_bandwidth,
        {.key = "stream_bandwidth",
         .help =
             "The loader's maximum bandwidth per stream; if left out, only the tier's connections limit it.",
         .min = 1,
         .max = 1e24});
  field(load.engine_start, {.key = "engine_start",
                            .help = "Engine start-up time, from the last byte read until the node is ready.",
                            .max = days(1).si});
}

}  // namespace clustersim
