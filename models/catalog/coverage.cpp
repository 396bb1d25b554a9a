#include <algorithm>
#include <array>

#include "models/catalog/calibration.hpp"
#include "models/fields/codec.hpp"
#include "models/units/lists.hpp"
#include "models/units/readable.hpp"

namespace clustersim {
namespace {

struct Extent {
  int Validation::* most;
  int found;
  std::string_view what;
};

std::array<Extent, 6> extents_of(const ClusterSpec& cluster, const JobSpec& job) {
  return {{{&Validation::gpus, cluster.gpus(), "GPUs"},
           {&Validation::tensor, job.parallelism.tensor, "GPUs in a tensor group"},
           {&Validation::pipeline, job.parallelism.pipeline, "pipeline stages"},
           {&Validation::context, job.parallelism.context, "GPUs in a context group"},
           {&Validation::sequence_length, *job.sequence_length, "tokens in a sequence"},
           {&Validation::experts, job.model.experts.value_or(0), "experts"}}};
}

Bandwidth fabric_per_gpu(const ClusterSpec& cluster) {
  const NicsSpec& nics = cluster.node.nics;
  return cluster.gpus() <= cluster.gpus_per_domain() ? Bandwidth{unlimited}
                                                     : nics.bandwidth * nics.count / cluster.node.gpus;
}

}  // namespace

void cover(Validation& validated, const ClusterSpec& cluster, const JobSpec& job) {
  for (const Extent& extent : extents_of(cluster, job))
    validated.*extent.most = std::max(validated.*extent.most, extent.found);
  validated.slowest_network = std::min(validated.slowest_network, fabric_per_gpu(cluster));
  if (std::ranges::count(validated.architectures, cluster.node.gpu.architecture) == 0) {
    validated.architectures.push_back(cluster.node.gpu.architecture);
  }
}

std::vector<std::string> uncovered(const Validation& validated, const ClusterSpec& cluster,
                                   const JobSpec& job) {
  std::vector<std::string> ways;
  if (std::ranges::count(validated.architectures, cluster.node.gpu.architecture) == 0) {
    add_text(ways, "{} GPUs", name_of(cluster.node.gpu.architecture));
  }
  for (const Extent& extent : extents_of(cluster, job)) {
    if (extent.found <= validated.*extent.most) continue;
    add_text(ways, "more than {} {}", with_commas(validated.*extent.most), extent.what);
  }
  if (fabric_per_gpu(cluster) < validated.slowest_network) {
    add_text(ways, "less than {:g} Gb/s of fabric a GPU", validated.slowest_network / gigabits_per_second(1));
  }
  // A table of measured runs has no column for these.
  if (cluster.gpus() > 1 && cluster.node.gpu.nvlink.bandwidth == Bandwidth{})
    ways.emplace_back("GPUs without NVLink");
  if (job.parallelism.schedule == Schedule::zero_bubble) ways.emplace_back("a zero-bubble schedule");
  if (job.model.latent_attention) ways.emplace_back("latent attention");
  if (job.model.vision) ways.emplace_back("an image encoder");
  return ways;
}

}  // namespace clustersim
