#include <algorithm>
#include <cmath>
#include <numeric>

#include "models/units/lists.hpp"
#include "models/workload/layers/mixers.hpp"
#include "models/workload/parallelism/layout.hpp"

namespace clustersim {
namespace {

/// The divisors of `whole` on either side of `wanted`.
std::string nearest_divisors(int whole, int wanted) {
  int below = std::min(wanted, whole);
  while (whole % below != 0) --below;
  int above = wanted;
  while (above < whole && whole % above != 0) ++above;
  return above > whole || above == below ? fmt::format("{}", below) : fmt::format("{} or {}", below, above);
}

void check_divides(Problems& problems, std::string_view key, int degree, int whole, std::string_view what) {
  if (whole % degree == 0) return;
  add_problem(problems, fmt::format("job.parallelism.{}", key), "{} does not divide the {} {}; use {}",
              degree, whole, what, nearest_divisors(whole, degree));
}

void check_chunks(const ParallelismSpec& parallelism, int layers, Problems& problems) {
  const double chunks = 1.0 * parallelism.pipeline * parallelism.virtual_stages;
  if (parallelism.pipeline == 1 && parallelism.virtual_stages > 1) {
    add_problem(problems, "job.parallelism.virtual_stages",
                "interleaving needs pipeline parallelism, and there is none; use 1");
  } else if (chunks > layers + 2) {
    add_problem(
        problems,
        parallelism.pipeline > layers + 2 ? "job.parallelism.pipeline" : "job.parallelism.virtual_stages",
        "pipeline x virtual_stages is {}, but {} layers, the embedding and the loss fill only {} "
        "slots; lower one of them",
        chunks, layers, layers + 2);
  } else if (const auto& stated = parallelism.chunk_layers) {
    const double sum = std::accumulate(stated->begin(), stated->end(), 0.0);
    if (static_cast<double>(stated->size()) != chunks || sum != layers) {
      add_problem(problems, "job.parallelism.chunk_layers",
                  "has {} entries that add up to {}; give {} that add up to {}", stated->size(), sum, chunks,
                  layers);
    }
  }
}

void check_experts(const JobSpec& job, const Transformer& model, int gpus, Problems& problems) {
  const ParallelismSpec& parallelism = job.parallelism;
  if (model.experts == 0 && parallelism.expert > 1)
    return add_problem(problems, "job.parallelism.expert", "the model has no experts; use 1");
  check_divides(problems, "expert", parallelism.expert, model.experts, "experts");
  const int splitting = expert_tensor_of(parallelism, gpus);
  if (splitting != 1 && splitting != parallelism.tensor) {
    return add_problem(problems, "job.parallelism.expert_tensor",
                       "only 1, or the tensor group's {}, is modelled; use one of them", parallelism.tensor);
  }
  check_divides(problems, "expert", parallelism.expert, gpus / parallelism.pipeline / splitting,
                splitting > 1 ? "tensor groups of a stage" : "GPUs of a stage");
}

void check_batch(const JobSpec& job, int replicas, Problems& problems) {
  const double unit = 1.0 * replicas * job.micro_batch;
  const double whole = std::floor(job.samples_per_step() / unit);
  if (whole * unit == job.samples_per_step()) return;
  add_problem(problems, "job.global_batch",
              "{} does not divide among {} data-parallel replicas with a micro_batch of {}; use {} or {}",
              *job.global_batch, replicas, job.micro_batch, std::max(whole, 1.0) * unit,
              (std::max(whole, 1.0) + 1) * unit);
}

void check_dualpipe(const JobSpec& job, int replicas, Problems& problems) {
  const ParallelismSpec& parallelism = job.parallelism;
  const FieldProblems refuse{problems, "job.parallelism."};
  const int micro_batches = *job.global_batch / replicas / job.micro_batch;
  if (parallelism.pipeline % 2 != 0)
    refuse("pipeline", "dualpipe pairs each stage with its mirror image; use an even number");
  if (parallelism.virtual_stages > 1) refuse("virtual_stages", "dualpipe does not interleave; use 1");
  if (parallelism.zero > 1) refuse("zero", "dualpipe is modelled only with unsharded gradients; use 0 or 1");
  if (micro_batches % 2 != 0 || micro_batches < 2 * parallelism.pipeline) {
    add_problem(problems, "job.global_batch",
                "gives {} micro-batches per replica, but dualpipe needs an even number, {} or more; raise it",
                micro_batches, 2 * parallelism.pipeline);
  }
}

void check_heads(const JobSpec& job, const Transformer& model, Problems& problems) {
  const ParallelismSpec& parallelism = job.parallelism;
  check_divides(problems, "tensor", parallelism.tensor, model.heads, "attention heads");
  if (problems.empty() && !job.model.latent_attention && parallelism.tensor % model.kv_heads != 0)
    check_divides(problems, "tensor", parallelism.tensor, model.kv_heads, "key and value heads");
  if (problems.empty() && parallelism.context_kind == ContextKind::all_to_all)
    check_divides(problems, "context", parallelism.context, model.heads / parallelism.tensor,
                  "attention heads per GPU");
  for (const Mixer& mixer : mixers().subspan(1)) {
    const std::string_view heads = mixer.fields.front().key;
    if (!problems.empty() || job.model.mixer_pattern.value_or("").find(mixer.letter) == std::string::npos)
      continue;
    const int count = *job.model.mixer_size(heads);
    check_divides(problems, "tensor", parallelism.tensor, count, heads);
    if (problems.empty())
      check_divides(problems, "context", parallelism.context, count / parallelism.tensor,
                    fmt::format("{} per GPU", heads));
  }
}

}  // namespace

Problems layout_problems(const JobSpec& job, const ClusterSpec& cluster) {
  const ParallelismSpec& parallelism = job.parallelism;
  const Transformer model(job.model);
  Problems problems;
  check_heads(job, model, problems);
  check_divides(problems, "context", parallelism.context, *job.sequence_length, "tokens of a sequence");
  check_chunks(parallelism, model.layers, problems);

  const double replica = parallelism.gpus_per_replica();
  if (std::fmod(cluster.gpus(), replica) != 0) {
    add_problem(problems, "job.parallelism",
                "tensor x pipeline x context is {}, which does not divide the {} GPUs; change one of "
                "them, or cluster.nodes",
                replica, cluster.gpus());
    return problems;
  }
  const int replicas = cluster.gpus() / static_cast<int>(replica);
  check_batch(job, replicas, problems);
  check_experts(job, model, cluster.gpus(), problems);
  if (parallelism.schedule == Schedule::dualpipe) check_dualpipe(job, replicas, problems);
  if (parallelism.shard_group) {
    check_divides(problems, "shard_group", *parallelism.shard_group, replicas, "data-parallel replicas");
  }
  return problems;
}

}  // namespace clustersim
