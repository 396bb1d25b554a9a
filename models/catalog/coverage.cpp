#include <algorithm>
#include <array>

#include "models/catalog/calibration.hpp"
#include "models/catalog/traits.hpp"
#include "models/fields/codec.hpp"
#include "models/units/lists.hpp"
#include "models/units/readable.hpp"
#include "models/workload/layers/mixers.hpp"
#include "models/workload/layers/transformer.hpp"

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

/// What has a mechanism of its own, which only runs that use it can check.
std::vector<std::string> features_of(const ClusterSpec& cluster, const JobSpec& job) {
  const ParallelismSpec& parallelism = job.parallelism;
  std::vector<std::string> features;
  const auto add = [&](bool used, std::string feature) {
    if (used) features.push_back(std::move(feature));
  };
  add(traits_of(job.precision).is_cast(), std::string(name_of(job.precision)));
  add(cluster.gpus() > 1 && cluster.node.gpu.nvlink.bandwidth == Bandwidth{}, "GPUs without NVLink");
  add(parallelism.splits_backward(), fmt::format("a {} schedule", name_of(parallelism.schedule)));
  add(parallelism.context > 1 && parallelism.context_kind != ContextKind::ring,
      fmt::format("{} context parallelism", name_of(parallelism.context_kind)));
  add(parallelism.expert > 1 && job.stack.dispatcher != Dispatcher::all_to_all,
      fmt::format("the {} dispatcher", name_of(job.stack.dispatcher)));
  add(cluster.sites() > 1, "several sites");
  add(cluster.domains() > 1 && cluster.fabric && cluster.fabric->congestion_control,
      "switch buffers and congestion control");
  add(job.model.latent_attention.has_value(), "latent attention");
  add(job.model.sparse_attention.has_value(), "sparse attention");
  add(job.model.vision.has_value(), "an image encoder");
  add(job.documents.has_value(), "documents shorter than a sequence");
  add(job.quantizes_weights(), "QLoRA");
  if (const auto& generation = job.generation) {
    add(true, fmt::format("generation in {}", name_of(generation->engine)));
    add(generation->expert > 1, "a generator that splits its experts");
    add(job.rl && generation->samples() > 10'000, "over 10,000 responses in a round");
    add(job.rl && job.rl->rounds_ahead() > 1, "a generator several rounds ahead");
  }
  for (const Mixer& mixer : mixers().subspan(1))
    add(job.model.mixer_pattern.value_or("").find(mixer.letter) != std::string::npos,
        fmt::format("layers of kind {}", mixer.letter));
  return features;
}

template <class Item>
bool lacks(const std::vector<Item>& list, const Item& item) {
  return std::ranges::count(list, item) == 0;
}

}  // namespace

double BandFactors::* BandFactors::of(const JobSpec& job) {
  if (job.generation) return job.rl ? &BandFactors::rl : &BandFactors::generation;
  const bool narrow = traits_of(job.precision).is_cast();
  if (job.model.experts.value_or(0) > 0) return narrow ? &BandFactors::experts_narrow : &BandFactors::experts;
  return narrow ? &BandFactors::dense_narrow : &BandFactors::dense;
}

std::string kind_of_gpu(const GpuSpec& gpu) {
  return fmt::format("{} GPUs of {:g} TFLOP/s, {:g} GB/s and {:g} W", name_of(gpu.architecture),
                     gpu.bf16_flops.si / 1e12, gpu.memory_bandwidth.si / 1e9, gpu.power.si);
}

OwnRun OwnRun::of(const GpuSpec& gpu, const JobSpec& job) {
  return {kind_of_gpu(gpu), Transformer(job.model).parameters(), job.model.experts > 0};
}

void cover(Validation& validated, const ClusterSpec& cluster, const JobSpec& job) {
  const auto take_in = [](auto& list, const auto& item) {
    if (lacks(list, item)) list.push_back(item);
  };
  for (const std::string& feature : features_of(cluster, job)) take_in(validated.features, feature);
  if (job.generation) return;  // Such a run says too little of training on its hardware.
  for (const Extent& extent : extents_of(cluster, job))
    validated.*extent.most = std::max(validated.*extent.most, extent.found);
  validated.slowest_network = std::min(validated.slowest_network, fabric_per_gpu(cluster));
  take_in(validated.architectures, cluster.node.gpu.architecture);
  take_in(validated.gpu_kinds, kind_of_gpu(cluster.node.gpu));
}

std::vector<std::string> uncovered(const Validation& validated, const ClusterSpec& cluster,
                                   const JobSpec& job) {
  std::vector<std::string> ways;
  if (lacks(validated.architectures, cluster.node.gpu.architecture)) {
    add_text(ways, "{} GPUs", name_of(cluster.node.gpu.architecture));
  } else if (std::string kind = kind_of_gpu(cluster.node.gpu); lacks(validated.gpu_kinds, kind)) {
    ways.push_back(std::move(kind));
  }
  for (const Extent& extent : extents_of(cluster, job)) {
    if (extent.found <= validated.*extent.most) continue;
    add_text(ways, "more than {} {}", with_commas(validated.*extent.most), extent.what);
  }
  if (fabric_per_gpu(cluster) < validated.slowest_network) {
    add_text(ways, "less than {:g} Gb/s of fabric bandwidth per GPU",
             validated.slowest_network / gigabits_per_second(1));
  }
  for (const std::string& feature : features_of(cluster, job)) {
    if (lacks(validated.features, feature)) ways.push_back(feature);
  }
  return ways;
}

}  // namespace clustersim
