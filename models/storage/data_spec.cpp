#include "models/storage/data_spec.hpp"

#include "models/fields/fields.hpp"

namespace clustersim {
namespace {

constexpr double largest_data_set = 1e21;
constexpr double largest_sample = 1e15;

Field data_set(std::string_view key, std::string_view help) {
  return {.key = key, .help = help, .min = 1, .max = largest_data_set};
}

Field sample(std::string_view key, std::string_view help) {
  return {.key = key, .help = help, .required = true, .min = 1, .max = largest_sample};
}

Field short_time(std::string_view key, std::string_view help) {
  return {.key = key, .help = help, .max = days(1).si};
}

}  // namespace

void describe(CpuNodesSpec& nodes, Fields& field) {
  field(nodes.count,
        {.key = "count", .help = "Number of CPU nodes.", .required = true, .min = 1, .max = 1e7});
  field(nodes.cores, {.key = "cores", .help = "CPU cores per node.", .min = 1, .max = 1e5});
  field(
      nodes.bandwidth,
      {.key = "bandwidth", .help = "Network bandwidth per node, in each direction.", .min = 1, .max = 1e24});
  field(nodes.node_hour, {.key = "node_hour", .help = "Dollars per node-hour.", .max = 1e12});
}

void describe(IngestSpec& ingest, Fields& field) {
  field(ingest.from, {.key = "from", .help = "The tier that holds the raw data.", .required = true});
  field(ingest.via, {"via", "A tier where the raw data lands and is preprocessed, before it is staged."});
  field(ingest.raw_size, data_set("raw_size", "Size before preprocessing; the data set's size if left out."));
  field(ingest.cpu_per_sample, short_time("cpu_per_sample", "CPU core time to preprocess one sample, once."));
  field(ingest.gpu_per_sample,
        short_time("gpu_per_sample", "GPU time to preprocess one sample, on the GPU nodes."));
  field(ingest.cpu_nodes,
        {"cpu_nodes", "CPU-only nodes that do the preprocessing; the GPU nodes do it if left out."});
  field(ingest.ahead,
        {"ahead", "The CPU nodes finish the ingest before the GPUs are rented, so no GPU waits."});
}

void describe(DataSpec& data, Fields& field) {
  field(data.from, {.key = "from", .help = "Name of the storage tier that is read.", .required = true});
  field(data.size, data_set("size", "Size of the data set. If left out, no sample is read twice."));
  field(data.sample_size, sample("sample_size", "Size of one sample, as stored."));
  field(data.samples_per_request, {.key = "samples_per_request",
                                   .help = "Samples per read request: 1 for small files, a shard's samples "
                                           "for shards, a fraction for ranged reads.",
                                   .min = 1e-6,
                                   .max = 1e12});
  field(
      data.readers_per_gpu,
      {.key = "readers_per_gpu",
       .help = "Data loader workers per GPU. Each makes one request at a time, and then decodes its samples.",
       .min = 1,
       .max = 1e6});
  field(data.prefetch, {.key = "prefetch",
                        .help = "Batches fetched ahead. With 0, fetching and computing do not overlap.",
                        .max = 1e6});
  field(data.cpu_per_sample, short_time("cpu_per_sample", "CPU core time to decode and augment one sample."));
  field(data.handoff_time,
        short_time("handoff_time",
                   "Time that each step waits for the loader to hand over a batch that is ready."));
  field(data.order, {"order", "shuffle draws a new order each epoch; zipf draws requests independently."});
  field(data.zipf_exponent,
        {.key = "zipf_exponent",
         .help = "With zipf, the i-th most popular object is drawn with weight 1 / i to this power.",
         .max = 4});
  field(data.ingest,
        {"ingest", "How the data is preprocessed and staged to its tier; it is already there if left out."});
}

void describe(StorageLoadSpec& load, Fields& field) {
  field(load.from, {.key = "from", .help = "Name of the storage tier that is read.", .required = true});
  field(load.object_size, sample("object_size", "Size of one object, which one request reads."));
  field(load.size,
        data_set("size",
                 "Total size of the objects, which are drawn uniformly. If left out, none is read twice."));
  field(load.connections_per_node, {.key = "connections_per_node",
                                    .help = "Connections per node. Each makes one request at a time.",
                                    .required = true,
                                    .min = 1,
                                    .max = 1e6});
  field(load.duration,
        {.key = "duration", .help = "Duration of the test.", .min = 1e-3, .max = years(10).si});
}

}  // namespace clustersim
