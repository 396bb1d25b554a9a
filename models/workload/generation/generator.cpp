#include "models/workload/generation/generator.hpp"

#include <algorithm>
#include <cmath>

#include "models/catalog/traits.hpp"
#include "models/workload/generation/lengths.hpp"
#include "models/workload/parallelism/model_state.hpp"

namespace clustersim {
namespace {

/// Graphs, and the activations of a chunk of prompts.
constexpr Bytes engine_workspace = gibibytes(1.5);

bool is_compiled(const GenerationSpec& generation) {
  return generation.engine == GenerationEngine::tensorrt_llm;
}

const EngineConstants& host_of(const GenerationSpec& generation, const GenerationConstants& constants) {
  return is_compiled(generation) ? constants.compiled_engine : constants.python_engine;
}

int cached_value_bytes(const GenerationSpec& generation, Precision precision) {
  return generation.kv_bytes.value_or(is_compiled(generation) && traits_of(precision).is_cast() ? 1 : 2);
}

/// The fractions of NeMo RL's recipes, and the engines' own.
double memory_fraction_of(const JobSpec& job) {
  const double alone = is_compiled(*job.generation) ? 0.95 : 0.9;
  return job.generation->memory_fraction.value_or(!job.rl ? alone : job.rl->separate() ? 0.8 : 0.6);
}

/// An engine has fused kernels and graphs, whatever the trainer has. Any adapters are merged into the
/// weights.
JobSpec engine_job(const JobSpec& job, bool has_fp8) {
  const GenerationSpec generation = effective_generation(job);
  JobSpec engine{.model = job.model,
                 .stack = {.cuda_graphs = true, .fused_experts = true, .release = job.stack.release},
                 .precision = generation.precision.value_or(job.precision),
                 .sequence_length = static_cast<int>(generation.prompt_tokens + generation.response_tokens),
                 .global_batch = generation.gpus_per_replica() / generation.tensor,
                 .parallelism = {.tensor = generation.tensor,
                                 .expert = generation.expert,
                                 .zero = 0,
                                 .sequence_parallel = false,
                                 .expert_tensor = std::max(1, generation.tensor / generation.expert)},
                 .purpose = Purpose::generate};
  engine.model.mtp_layers.reset();
  engine.stack.fp8_attention = has_fp8 && cached_value_bytes(generation, engine.precision) == 1;
  return engine;
}

/// The router, the sorting of tokens and the preparation of latent attention are a kernel or two each.
ComputeConstants engine_constants(ComputeConstants constants) {
  const GenerationConstants& own = constants.generation;
  constants.memory_efficiency = own.weight_efficiency;
  constants.kernel_gap_us = own.kernel_gap_us;
  constants.graph_gap = constants.permute_traffic = 1;
  constants.routing_launches = constants.latent_launches = 2;
  for (ArchitectureConstants& generation : constants.architectures) generation.matmul *= own.matmul_speed;
  constants.superchip.matmul *= own.matmul_speed;
  return constants;
}

Seconds forward_time(const Operation& operation) {
  return operation.kernels.forward.time + operation.kernels.forward.throttled;
}

bool attends(const Operation& operation) { return operation.recall.values > 0; }

/// What lies in a window, as a straight line in the context, so that passes can be summed in one jump.
struct Windowed {
  double share_of_context = 1;
  double tokens = 0;
};

/// It has the right total over all the passes of all the responses.
Windowed windowed(const GenerationSpec& generation, const GenerationConstants& constants, double window) {
  constexpr int quantiles = 256;
  const double prompt = generation.prompt_tokens;
  if (window >= prompt + *generation.max_response_tokens) return {};
  const auto context_over = [&](double passes) { return passes * (prompt + passes / 2); };
  double all = 0;
  double inside = 0;
  double passes_beyond = 0;
  for (const int length : response_lengths(generation, constants, quantiles)) {
    const double passes_inside = std::clamp<double>(window - prompt, 0, length);
    all += context_over(length);
    inside += context_over(passes_inside);
    passes_beyond += length - passes_inside;
  }
  return {inside / all, window * passes_beyond / (generation.response_tokens * quantiles)};
}

/// Engines keep graphs for some sizes of batch. Between two of ours, the time is taken as linear.
Seconds interpolated(std::map<double, Seconds>& known, double size, const auto& time_at) {
  const auto at = [&](double point) {
    const auto [place, added] = known.try_emplace(point);
    if (added) place->second = time_at(point);
    return place->second;
  };
  const double spacing = std::max(1.0, std::exp2(std::floor(std::log2(size)) - 1));
  const double below = std::floor(size / spacing) * spacing;
  return size == below ? at(below)
                       : at(below) + (at(below + spacing) - at(below)) * ((size - below) / spacing);
}

}  // namespace

/// TensorRT-LLM's recipes turn it on for the mixtures of experts whose cache a tensor group cannot split.
GenerationSpec effective_generation(const JobSpec& job) {
  GenerationSpec generation = *job.generation;
  const Transformer model(job.model);
  const int replica = generation.gpus_per_replica();
  const bool copies_cache = generation.tensor > (job.model.latent_attention ? 1 : model.kv_heads);
  const bool usual =
      is_compiled(generation) && copies_cache && model.experts > 0 && model.experts % replica == 0;
  if (!generation.data_parallel_attention.value_or(usual)) return generation;
  generation.tensor = 1;
  generation.expert = replica;
  return generation;
}

Problems generator_problems(const JobSpec& job, int gpus) {
  const GenerationSpec& generation = *job.generation;
  Problems problems;
  const FieldProblems refuse{problems, "job.generation."};
  const int replica = generation.gpus_per_replica();
  if (replica % generation.tensor != 0 || replica % generation.expert != 0) {
    refuse("expert", "{} is neither a divisor nor a multiple of tensor, {}; change one", generation.expert,
           generation.tensor);
  } else if (generation.data_parallel_attention == true && job.model.experts.value_or(0) == 0) {
    refuse("data_parallel_attention", "needs a model with experts; remove it, and lower tensor");
  } else if (gpus % replica != 0) {
    refuse(generation.expert > generation.tensor ? "expert" : "tensor",
           "replicas of {} GPUs do not fill the {} that generate; use a divisor", replica, gpus);
  } else {
    JobSpec engine = engine_job(job, false);
    engine.parallelism.expert_tensor = 1;
    problems = layout_problems(engine, {.node = {.gpus = replica}});
    for (Problem& problem : problems)
      problem.path = "job.generation" + problem.path.substr(problem.path.rfind('.'));
  }
  return problems;
}

Generator::Generator(const JobSpec& job, const NodeSpec& node, const ComputeConstants& constants)
    : spec_(effective_generation(job)),
      job_(engine_job(job, node.gpu.fp8_flops.has_value())),
      constants_(engine_constants(constants)),
      kernels_(node, constants_, job_.stack.release),
      layout_(job_, spec_.gpus_per_replica()),
      budget_(node.gpu.memory * memory_fraction_of(job)),
      limits_{
          .most_responses = spec_.max_batch.value_or(spec_.engine == GenerationEngine::vllm ? 1024 : 2048),
          .reserves = is_compiled(spec_)} {
  for (const LayerKind kind : layout_.kinds) ++layers_[kind];
  for (const auto& [kind, count] : layers_) {
    for (const Operation& operation : layer_part(layout_, kind, &kernels_).operations) {
      add_recall(operation.recall, count);
      if (attends(operation))
        attention_.per_prefilled_square +=
            forward_time(operation) * count / (layout_.sequence * layout_.sequence);
    }
  }
  const EngineConstants& host = host_of(spec_, constants_.generation);
  attention_.per_response += microseconds(
      host.sequence_us + (job.rl || is_compiled(spec_) ? 0 : constants_.generation.detokenize_us));
}

/// Decoding reads the whole cache for each token.
void Generator::add_recall(const Recall& recall, double layers) {
  const GpuSpec& gpu = kernels_.gpu();
  const double efficiency = constants_.generation.cache_efficiency;
  const Bytes size{recall.values * cached_value_bytes(spec_, job_.precision) * layers};
  const FlopRate peak = job_.stack.fp8_attention ? *gpu.fp8_flops : gpu.bf16_flops;
  const Seconds each =
      std::max(size / gpu.memory_bandwidth, Flops{2 * recall.multiplies * layers} / peak) / efficiency;
  const Windowed read = windowed(spec_, constants_.generation, recall.most_read);
  attention_.per_cached_token += each * read.share_of_context;
  attention_.per_response += each * read.tokens;
  const Windowed kept = windowed(spec_, constants_.generation, recall.most_kept);
  limits_.per_token += size * kept.share_of_context;
  limits_.per_response += size * kept.tokens;
  limits_.per_response += recall.state * layers;
  attention_.per_response += recall.state * (2 * layers) / gpu.memory_bandwidth / efficiency;
}

MemoryUse Generator::memory(Bytes cached) const {
  const Bytes weights = weight_size * stored_weights(layout_, layout_.held_by_stage(0)).total();
  return {.stages = {{.weights = weights, .activations = cached, .buffers = engine_workspace}},
          .usable = budget_};
}

Bytes Generator::least_cache() const {
  return limits_.per_response +
         limits_.per_token * (std::round(spec_.prompt_tokens) + *spec_.max_response_tokens);
}

BatchLimits Generator::limits() const {
  BatchLimits limits = limits_;
  limits.cache = fits() ? budget_ - memory({}).peak() : Bytes{unlimited};
  return limits;
}

/// Each half of a layer ends in an all-reduce. Tokens travel to experts only outside their tensor group.
Seconds Generator::layers_time(double tokens, const CallTimer& time_of) {
  layout_.sequence = tokens;
  const Exchange sum{Peers::tensor, CollectiveOp::all_reduce, Bytes{2 * tokens * layout_.model.hidden}};
  const Seconds summing = layout_.tensor > 1 ? time_of(sum) : Seconds{};
  Seconds time = summing + summed(embedding_part(layout_, &kernels_).operations, forward_time);
  for (const auto& [kind, count] : layers_) {
    Seconds layer = summing * (static_cast<int>(kind.has_mixer) + static_cast<int>(kind.has_mlp));
    for (const Operation& operation : layer_part(layout_, kind, &kernels_).operations) {
      layer += attends(operation) ? kernels_.streaming({}, 2).time : forward_time(operation);
      if (operation.role == Operation::Role::dispatch && layout_.expert > layout_.tensor)
        layer += time_of(*operation.forward);
    }
    time += layer * count;
  }
  return time;
}

Seconds Generator::head_time(double responses, const CallTimer& time_of) {
  layout_.sequence = responses;
  const Exchange logits{Peers::tensor, CollectiveOp::all_gather, Bytes{2 * responses * layout_.model.vocab}};
  return summed(head_part(layout_, &kernels_).operations, forward_time) +
         (layout_.tensor > 1 ? time_of(logits) : Seconds{});
}

Seconds Generator::pass_time(double tokens, double responses, const CallTimer& time_of) {
  return microseconds(host_of(spec_, constants_.generation).layer_us) * layout_.model.layers +
         interpolated(layers_times_, tokens, [&](double size) { return layers_time(size, time_of); }) +
         interpolated(head_times_, responses, [&](double size) { return head_time(size, time_of); });
}

std::vector<std::string> ways_to_fit_generator(JobSpec job, const NodeSpec& node, int gpus,
                                               const ComputeConstants& constants) {
  std::vector<std::string> ways;
  const auto fits = [&](const JobSpec& changed) {
    return generator_problems(changed, gpus).empty() && Generator(changed, node, constants).fits();
  };
  for (const auto& [key, member] :
       {std::pair("tensor", &GenerationSpec::tensor), {"expert", &GenerationSpec::expert}}) {
    JobSpec wider = job;
    int& degree = *wider.generation.*member;
    while (degree < std::min(gpus, 256) && !fits(wider)) ++degree;
    if (fits(wider)) add_text(ways, "job.generation.{}={}", key, degree);
  }
  job.generation->memory_fraction = 0.9;
  if (fits(job)) ways.emplace_back("job.generation.memory_fraction=0.9");
  return ways;
}

}  // namespace clustersim
