#include "models/compute/compute_constants.hpp"

#include "models/catalog/traits.hpp"
#include "models/fields/fields.hpp"

namespace clustersim {
namespace {

Field within(double min, double max, std::string_view key, std::string_view help) {
  return {.key = key, .help = help, .min = min, .max = max};
}

/// Of young software, narrow formats, experts and newer layers.
void describe_techniques(ComputeConstants& constants, Fields& field) {
  field(constants.immature_matmul,
        within(0, 0.6, "immature_matmul",
               "Fraction of matmul speed lost to immature software at a GPU's launch."));
  field(constants.immature_attention,
        within(0, 0.8, "immature_attention",
               "Fraction of attention speed lost to immature software at a GPU's launch."));
  field(constants.immature_host,
        within(0, 4, "immature_host", "Extra host time per operator at a GPU's launch, as a fraction."));
  field(constants.maturing_months,
        within(3, 36, "maturing_months",
               "Months in which the three `immature_` penalties shrink by a factor of e."));
  field(constants.block_scaled_matmul,
        within(0.5, 1, "block_scaled_matmul",
               "Speed of block-scaled FP8 matmuls, relative to per-tensor scaling."));
  field(constants.fp4_matmul,
        within(0.4, 1.2, "fp4_matmul", "Efficiency (fraction of peak) of a 4-bit matmul, relative to FP8."));
  field(constants.block_cast_traffic,
        within(0.2, 4, "block_cast_traffic", "Like `fp8_cast_traffic`, for block-scaled formats."));
  field(constants.fp8_attention,
        within(0.4, 1, "fp8_attention",
               "Efficiency (fraction of peak) of FP8 attention, relative to 16-bit attention."));
  field(constants.softmax_share, within(0, 0.7, "softmax_share",
                                        "Added to `narrow_head` on Blackwell, and in proportion to "
                                        "tensor-core FLOP/s per SM on other GPUs."));
  field(constants.grouped_matmul,
        within(0.4, 1, "grouped_matmul",
               "Speed of the experts' grouped matmuls, relative to one batched matmul."));
  field(constants.permute_traffic,
        within(0.3, 4, "permute_traffic",
               "Multiplier on the modelled memory traffic of sorting tokens by expert."));
  field(constants.scan_traffic,
        within(0.3, 8, "scan_traffic",
               "Multiplier on the modelled memory traffic of Mamba and linear attention."));
  field(constants.routing_skew, within(0, 1, "routing_skew",
                                       "Load imbalance between experts under learned routing, relative to "
                                       "all tokens choosing the same experts."));
  field(constants.routing_launches,
        within(0, 300, "routing_launches", "Operators that the host launches for one layer's router."));
  field(
      constants.dispatch_launches,
      within(0, 200, "dispatch_launches", "Operators that the host launches around one layer's all-to-all."));
  field(constants.latent_launches,
        within(0, 200, "latent_launches",
               "Operators that the host launches between latent attention's projections."));
  field(constants.expert_bias_cost,
        within(0.1, 8, "expert_bias_cost",
               "Multiplier on the modelled memory traffic and operator count of expert biases."));
  field(constants.expert_launches,
        within(0, 2, "expert_launches", "Host time per expert in a grouped matmul, in operator launches."));
  field(constants.host_sync_us,
        within(0, 3000, "host_sync_us", "Microseconds that a GPU idles while the host reads token counts."));
  field(constants.graph_gap,
        within(0.1, 1, "graph_gap", "Fraction of `kernel_gap_us` that remains inside a CUDA graph."));
  field(constants.superchip_launch,
        within(0.7, 3, "superchip_launch",
               "A Grace CPU's time to launch an operator, as a multiple of `launch_us`."));
}

}  // namespace

std::vector<ArchitectureConstants> generation_priors() {
  std::vector<ArchitectureConstants> priors(choices_of(Architecture{}).size());
  for (std::size_t index = 0; index < priors.size(); ++index) {
    const Generation& generation = traits_of(static_cast<Architecture>(index));
    priors[index] = {generation.matmul, generation.attention};
  }
  return priors;
}

void describe(ArchitectureConstants& constants, Fields& field) {
  field(constants.matmul,
        within(0.1, 1, "matmul", "Fraction of peak FLOP/s that a large 16-bit matmul sustains."));
  field(constants.attention,
        within(0.1, 1, "attention",
               "Fraction of peak FLOP/s that the fastest attention kernel sustains in the forward pass."));
}

void describe(EngineConstants& constants, Fields& field) {
  field(constants.layer_us,
        within(0, 500, "layer_us", "Host time per layer in each forward pass, in microseconds."));
  field(constants.sequence_us,
        within(0, 500, "sequence_us", "Extra host time for each response being decoded, in microseconds."));
}

void describe(GenerationConstants& constants, Fields& field) {
  field(constants.weight_efficiency,
        within(0.3, 1, "weight_efficiency", "Fraction of HBM bandwidth reached when reading weights."));
  field(constants.cache_efficiency,
        within(0.3, 1, "cache_efficiency", "Fraction of HBM bandwidth reached when reading the KV cache."));
  field(constants.kernel_gap_us,
        within(0, 20, "kernel_gap_us", "Fixed GPU time per kernel during generation, in microseconds."));
  field(constants.matmul_speed,
        within(0.5, 1.4, "matmul_speed", "Speed of the inference engine's matmuls, relative to training's."));
  field(constants.expert_spread,
        within(0, 4, "expert_spread",
               "Standard deviation of the experts' popularity, as a fraction of the mean."));
  field(constants.python_engine, {"python_engine", "Host overhead of vLLM and SGLang."});
  field(constants.compiled_engine,
        {"compiled_engine", "Host overhead of TensorRT-LLM, which hides most of it."});
  field(constants.detokenize_us,
        within(0, 500, "detokenize_us",
               "Detokenization time per token in vLLM and SGLang, in microseconds. RL skips it."));
  field(constants.response_spread,
        within(0, 10, "response_spread",
               "Standard deviation of response lengths as a fraction of their mean, before truncation."));
  field(constants.logprob_passes,
        within(0, 200, "logprob_passes",
               "Memory passes over the 16-bit logits to compute RL's log-probabilities and loss."));
  field(constants.conversion_gb_per_s,
        within(1, 500, "conversion_gb_per_s",
               "Rate of resharding weights for a co-located generator, in GB/s."));
  field(constants.sending_gb_per_s,
        within(1, 500, "sending_gb_per_s",
               "Rate of resharding weights for a separate generator, in GB/s. It overlaps their broadcast."));
  field(constants.sample_ms, within(0, 100, "sample_ms",
                                    "RL controller time per training sample, in milliseconds. Scoring a "
                                    "sample takes a third as long."));
  field(constants.handover_s,
        within(0, 60, "handover_s",
               "Seconds per RL round to transfer samples, and to pause and resume the engines."));
}

void describe(ComputeConstants& constants, Fields& field) {
  for (std::size_t index = 0; index < constants.architectures.size(); ++index) {
    field(constants.architectures[index],
          {choices_of(Architecture{})[index], "Kernel efficiencies of this GPU generation."});
  }
  field(constants.superchip, {"superchip", "Kernel efficiencies of a liquid-cooled Grace Blackwell GPU."});
  field(constants.untuned_matmul,
        within(0.7, 1, "untuned_matmul",
               "Speed of PyTorch's matmuls relative to Transformer Engine's, on GPUs after Ampere."));
  field(constants.fp8_matmul,
        within(0.4, 1, "fp8_matmul", "Efficiency (fraction of peak) of an FP8 matmul, relative to 16-bit."));
  field(constants.matmul_ramp,
        within(0, 1000, "matmul_ramp",
               "Fixed cost of starting and storing a matmul tile, as extra length of the K dimension."));
  field(constants.small_tile,
        within(0.5, 1, "small_tile",
               "Fraction of matmul speed that remains each time the tile size is halved."));
  field(constants.wave_quantisation,
        within(0, 1, "wave_quantisation",
               "Fraction of the last wave's idle SM slots that counts as lost time."));
  field(constants.power_exponent,
        within(0.2, 1, "power_exponent",
               "Speed under a power cap is (cap / rated power) raised to this exponent."));

  field(constants.attention_backward,
        within(0.4, 1, "attention_backward",
               "Efficiency of attention's backward pass, relative to its forward pass."));
  field(constants.attention_ramp,
        within(0, 2000, "attention_ramp",
               "Fixed cost of starting a block of queries, as a number of extra keys."));
  field(constants.narrow_head,
        within(0, 1, "narrow_head", "Fraction of attention time spent in softmax at head dimension 128."));
  field(constants.flash1,
        within(0.2, 1, "flash1", "Speed of FlashAttention-1, relative to FlashAttention-2."));
  field(constants.flash2_on_later_gpus,
        within(0.3, 1, "flash2_on_later_gpus",
               "Speed of FlashAttention-2 on Hopper, relative to the fastest kernel."));

  field(constants.memory_efficiency,
        within(0.3, 1, "memory_efficiency",
               "Fraction of HBM bandwidth that a matmul or attention kernel reaches."));
  field(constants.streaming_efficiency,
        within(0.3, 1.3, "streaming_efficiency",
               "Fraction of HBM bandwidth that a pointwise operator reaches, with help from the L2 cache."));
  field(constants.unfused_traffic,
        within(0.2, 3, "unfused_traffic",
               "Multiplier on the modelled extra memory traffic of unfused operators."));
  field(constants.score_traffic,
        within(0.3, 3, "score_traffic",
               "Multiplier on the modelled memory traffic of softmax and dropout without flash attention."));
  field(constants.fp8_cast_traffic,
        within(0.2, 4, "fp8_cast_traffic",
               "Multiplier on the modelled memory traffic of scaling and casting to FP8."));

  field(constants.kernel_gap_us,
        within(0, 20, "kernel_gap_us", "Fixed GPU time per kernel, in microseconds."));
  field(constants.launch_us,
        within(0, 200, "launch_us", "Host time to launch an operator, in microseconds."));
  field(constants.step_overhead_ms,
        within(0, 200, "step_overhead_ms", "Host time between two steps, in milliseconds."));

  field(constants.overlap_slowdown,
        within(0, 1, "overlap_slowdown", "Extra time for kernels that overlap a collective, as a fraction."));
  field(constants.tensor_overlap_share,
        within(0, 1, "tensor_overlap_share",
               "Fraction of a matmul that can overlap its own tensor-parallel communication."));
  field(constants.busy_traffic_delay,
        within(0, 10, "busy_traffic_delay",
               "Extra time for a collective that overlaps compute, as HBM copies of its buffer."));
  field(constants.speed_spread,
        within(0, 0.1, "speed_spread",
               "Standard deviation of the GPUs' sustained speeds, as a fraction of the mean."));
  field(constants.replica_spread,
        within(0, 0.1, "replica_spread",
               "Standard deviation of the fraction of time that a host pauses, without `manual_gc`."));
  field(constants.jitter_us, within(0, 20, "jitter_us",
                                    "Kernel timing jitter: the variance of a sequence of kernels divided by "
                                    "its duration, in microseconds."));
  describe_techniques(constants, field);
  field(constants.generation, {"generation", "Constants for generation and RL."});
}

}  // namespace clustersim
