#include "models/workload/generation/trainer.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "models/units/lists.hpp"
#include "models/workload/generation/lengths.hpp"

namespace clustersim {
namespace {

double rounded_up(double count, double unit) { return std::ceil(count / unit) * unit; }

/// Dynamic batching: a replica's samples, sorted by length, fill micro-batches of `budget` tokens, in which
/// each is padded to the longest. Returns all their tokens over their own.
double padding_of(const std::vector<int>& responses, double prompt, double budget) {
  double padded = 0;
  for (auto left = std::ssize(responses); left > 0;) {
    const double longest = prompt + responses[left - 1];
    const auto taken = std::clamp<std::ptrdiff_t>(static_cast<std::ptrdiff_t>(budget / longest), 1, left);
    padded += longest * static_cast<double>(taken);
    left -= taken;
  }
  return padded / summed(responses, [&](int response) { return prompt + response; });
}

}  // namespace

bool splits_only_by_node(const ClusterSpec& cluster) {
  return cluster.fabric && (!cluster.fabric->faults.empty() || !cluster.fabric->node_list.empty());
}

ClusterSpec part_of(ClusterSpec cluster, int gpus) {
  NodeSpec& node = cluster.node;
  const int each = std::gcd(gpus, node.gpus);
  if (each < node.gpus) {
    if (node.gpu.nvlink.switched && node.gpu.nvlink.bandwidth > Bandwidth{})
      cluster.nvlink.domain = std::lcm(cluster.gpus_per_domain(), each);
    node.nics.count = (node.nics.count * each + node.gpus - 1) / node.gpus;
    if (cluster.fabric) {
      for (const auto count :
           {&FabricSpec::nodes_per_leaf, &FabricSpec::nodes_per_pod, &FabricSpec::total_nodes}) {
        if (std::optional<int>& nodes = *cluster.fabric.*count) *nodes *= node.gpus / each;
      }
    }
    node.gpus = each;
  }
  cluster.nodes = gpus / each;
  if (cluster.fabric) {
    std::vector<int>& places = cluster.fabric->node_list;
    places.resize(std::ssize(places) < cluster.nodes ? 0 : cluster.nodes);
  }
  return cluster;
}

RlTrainer::RlTrainer(const JobSpec& job, const ClusterSpec& whole, const GenerationConstants& constants)
    : cluster(part_of(whole, job.training_gpus(whole.gpus()))), job_(job), constants_(constants) {
  constexpr int quantiles = 256;
  const GenerationSpec& generation = *job.generation;
  const double variance = summed(response_lengths(generation, constants, quantiles), [&](int length) {
    return std::pow(length - generation.response_tokens, 2) / quantiles;
  });
  const double mean = *job.tokens_per_sample();
  samples_ = {mean, std::sqrt(variance) / mean};
}

double RlTrainer::updates() const { return std::max(1.0, job_.samples_per_step() / *job_.global_batch); }

/// They fill as few sequences as the replicas can share evenly, and so each a little less than full.
JobSpec RlTrainer::over(double samples) const {
  JobSpec job = job_;
  job.keep_only_the_step();
  job.generation.reset();
  job.rl.reset();
  job.purpose = Purpose::reinforce;
  job.documents = samples_;
  const ParallelismSpec& split = job.parallelism;
  const double replicas = std::ceil(cluster.gpus() / split.gpus_per_replica());
  double tokens = samples * samples_.mean_length;
  if (job_.pads_documents()) {
    const auto each = static_cast<int>(std::ceil(samples / replicas));
    tokens *= padding_of(response_lengths(*job_.generation, constants_, each), job_.generation->prompt_tokens,
                         1.0 * job.micro_batch * *job.sequence_length);
  }
  const int in_a_row = split.schedule == Schedule::dualpipe ? 2 * split.pipeline
                       : split.virtual_stages > 1           ? split.pipeline
                                                            : 1;
  const double sequences = rounded_up(tokens / *job.sequence_length, replicas * job.micro_batch * in_a_row);
  job.global_batch = static_cast<int>(std::min(sequences, 2e9));
  job.sequence_length =
      std::min(*job.sequence_length, static_cast<int>(rounded_up(tokens / sequences, split.context)));
  return job;
}

JobSpec RlTrainer::update() const { return over(job_.samples_per_step() / updates()); }

JobSpec RlTrainer::scoring() const {
  JobSpec job = over(job_.samples_per_step());
  job.purpose = Purpose::score;
  job.recompute = Recompute::none;
  job.offload = {};
  job.stack.overlap_experts = false;
  job.parallelism.schedule = Schedule::one_f_one_b;
  if (job.parallelism.zero < 3) job.parallelism.zero = 0;
  return job;
}

JobSpec RlTrainer::fullest_update() const {
  JobSpec job = update();
  job.sequence_length = job_.sequence_length;
  return job;
}

}  // namespace clustersim
