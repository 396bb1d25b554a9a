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
  field(
      constants.immature_matmul,
      within(0, 0.6, "immature_matmul", "Share of a matmul's speed that software lacks at a GPU's launch."));
  field(constants.immature_attention, within(0, 0.8, "immature_attention", "The same for attention."));
  field(constants.immature_host,
        within(0, 4, "immature_host", "How much longer the host then takes to issue an operator."));
  field(constants.maturing_months,
        within(3, 36, "maturing_months", "Months in which those three shrink by a factor of e."));
  field(constants.block_scaled_matmul,
        within(0.5, 1, "block_scaled_matmul", "Speed of FP8 with a scale a block, over one a tensor."));
  field(constants.fp4_matmul,
        within(0.4, 1.2, "fp4_matmul", "A 4-bit matmul's share of its peak, over an FP8 one's."));
  field(constants.block_cast_traffic,
        within(0.2, 4, "block_cast_traffic", "`fp8_cast_traffic` for the formats with a scale a block."));
  field(constants.fp8_attention,
        within(0.4, 1, "fp8_attention", "FP8 attention's share of its peak, over 16-bit attention's."));
  field(constants.softmax_share,
        within(0, 0.7, "softmax_share",
               "What Blackwell's tensor cores add to `narrow_head`; less for smaller ones."));
  field(constants.grouped_matmul,
        within(0.4, 1, "grouped_matmul", "Speed of the experts' matmuls over one batched kernel's."));
  field(constants.permute_traffic,
        within(0.3, 4, "permute_traffic", "Bytes that sorting tokens by expert moves, over our count."));
  field(constants.scan_traffic,
        within(0.3, 8, "scan_traffic", "Bytes that Mamba and linear attention move, over our count."));
  field(constants.routing_skew,
        within(0, 1, "routing_skew",
               "Spread of the experts' loads under learned routing, over that if all tokens chose alike."));
  field(constants.routing_launches,
        within(0, 300, "routing_launches", "Operators that the host issues for a layer's router."));
  field(constants.dispatch_launches, within(0, 200, "dispatch_launches", "The same around its all-to-all."));
  field(constants.latent_launches,
        within(0, 200, "latent_launches", "The same between latent attention's projections."));
  field(constants.expert_bias_cost,
        within(0.1, 8, "expert_bias_cost", "Bytes and operators that experts' biases take, over our count."));
  field(constants.expert_launches,
        within(0, 2, "expert_launches", "Host time for each expert of a grouped kernel, in operators."));
  field(constants.host_sync_us,
        within(0, 3000, "host_sync_us", "Microseconds that a GPU idles when the host reads token counts."));
  field(constants.graph_gap,
        within(0.1, 1, "graph_gap", "Share of `kernel_gap_us` that is left in a graph."));
  field(constants.superchip_launch,
        within(0.7, 3, "superchip_launch", "A Grace CPU's time to issue an operator, over `launch_us`."));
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
  field(constants.matmul, within(0.1, 1, "matmul", "Share of the peak that a large 16-bit matmul sustains."));
  field(constants.attention,
        within(0.1, 1, "attention", "The same for the fastest attention's forward pass."));
}

void describe(EngineConstants& constants, Fields& field) {
  field(constants.layer_us,
        within(0, 500, "layer_us", "Microseconds of host work in each pass, for each layer."));
  field(constants.sequence_us, within(0, 500, "sequence_us", "More for each response that it decodes."));
}

void describe(GenerationConstants& constants, Fields& field) {
  field(constants.weight_efficiency,
        within(0.3, 1, "weight_efficiency", "Share of the memory bandwidth at which weights are read."));
  field(constants.cache_efficiency, within(0.3, 1, "cache_efficiency", "The same for the KV cache."));
  field(constants.kernel_gap_us,
        within(0, 20, "kernel_gap_us", "Microseconds that any kernel of a pass takes."));
  field(constants.matmul_speed,
        within(0.5, 1.4, "matmul_speed", "Of an engine's matmuls, over those of training."));
  field(constants.expert_spread,
        within(0, 4, "expert_spread", "Standard deviation of the experts' popularity, over the mean."));
  field(constants.python_engine, {"python_engine", "The host's work in vLLM and SGLang."});
  field(constants.compiled_engine, {"compiled_engine", "The same in TensorRT-LLM, which hides most of it."});
  field(constants.detokenize_us,
        within(0, 500, "detokenize_us",
               "Microseconds more for each token that vLLM or SGLang turns into text, which RL skips."));
  field(constants.response_spread,
        within(0, 10, "response_spread",
               "Standard deviation of responses' lengths over their mean, before the cut."));
  field(constants.logprob_passes,
        within(0, 200, "logprob_passes",
               "Times that RL's log-probabilities and loss move the logits, in 16 bits."));
  field(constants.conversion_gb_per_s,
        within(1, 500, "conversion_gb_per_s",
               "The rate at which weights are rearranged for a co-located generator."));
  field(constants.sending_gb_per_s,
        within(1, 500, "sending_gb_per_s", "The same for a separate one, beside their broadcast."));
  field(constants.sample_ms,
        within(0, 100, "sample_ms",
               "Milliseconds of the controller's for each sample that trains; a third of that to score it."));
  field(constants.handover_s,
        within(0, 60, "handover_s",
               "Seconds in each round to hand over samples, and to pause and wake the engines."));
}

void describe(ComputeConstants& constants, Fields& field) {
  for (std::size_t index = 0; index < constants.architectures.size(); ++index) {
    field(constants.architectures[index],
          {choices_of(Architecture{})[index], "Efficiencies of this generation of GPUs."});
  }
  field(constants.superchip, {"superchip", "Efficiencies of a liquid-cooled Blackwell beside a Grace CPU."});
  field(constants.untuned_matmul,
        within(0.7, 1, "untuned_matmul",
               "Speed of PyTorch's matmuls over Transformer Engine's, after Ampere."));
  field(constants.fp8_matmul,
        within(0.4, 1, "fp8_matmul", "An FP8 matmul's share of its peak, over a 16-bit one's."));
  field(constants.matmul_ramp,
        within(0, 1000, "matmul_ramp", "What starting and storing a tile cost, as extra depth."));
  field(constants.small_tile,
        within(0.5, 1, "small_tile", "Speed that is left each time the tile is halved."));
  field(constants.wave_quantisation,
        within(0, 1, "wave_quantisation", "Share of the last wave's idle slots that is lost."));
  field(constants.power_exponent,
        within(0.2, 1, "power_exponent", "Speed under a power cap is (cap / power) to this."));

  field(constants.attention_backward,
        within(0.4, 1, "attention_backward", "Efficiency over the forward pass's."));
  field(constants.attention_ramp,
        within(0, 2000, "attention_ramp", "What starting a block of queries costs, as extra keys."));
  field(constants.narrow_head,
        within(0, 1, "narrow_head", "Share of attention at width 128 that its softmax takes."));
  field(constants.flash1,
        within(0.2, 1, "flash1", "First-generation flash attention's speed over the second's."));
  field(constants.flash2_on_later_gpus,
        within(0.3, 1, "flash2_on_later_gpus",
               "FlashAttention-2's speed over the fastest kernel's, on Hopper."));

  field(constants.memory_efficiency,
        within(0.3, 1, "memory_efficiency",
               "Share of the memory bandwidth that a matmul or attention reaches."));
  field(constants.streaming_efficiency,
        within(0.3, 1.3, "streaming_efficiency",
               "The same for a pointwise operator, which finds some of its input in the L2 cache."));
  field(constants.unfused_traffic,
        within(0.2, 3, "unfused_traffic", "Bytes that unfused operators add, over our count."));
  field(constants.score_traffic,
        within(0.3, 3, "score_traffic",
               "Bytes that softmax and dropout move without flash attention, over our count."));
  field(constants.fp8_cast_traffic,
        within(0.2, 4, "fp8_cast_traffic", "Bytes that scaling and casting to FP8 move, over our count."));

  field(constants.kernel_gap_us,
        within(0, 20, "kernel_gap_us", "GPU time that any kernel takes, in microseconds."));
  field(constants.launch_us, within(0, 200, "launch_us", "Host time to issue an operator, in microseconds."));
  field(constants.step_overhead_ms,
        within(0, 200, "step_overhead_ms", "Host work between two steps, in milliseconds."));

  field(constants.overlap_slowdown,
        within(0, 1, "overlap_slowdown", "How much longer kernels take beside a collective."));
  field(constants.tensor_overlap_share,
        within(0, 1, "tensor_overlap_share", "Share of a matmul that can hide its own traffic."));
  field(constants.busy_traffic_delay,
        within(0, 10, "busy_traffic_delay",
               "What a collective loses beside kernels, in copies of its data through GPU memory."));
  field(constants.speed_spread,
        within(0, 0.1, "speed_spread", "Standard deviation of GPUs' lasting speeds, over the mean."));
  field(constants.replica_spread,
        within(0, 0.1, "replica_spread",
               "Standard deviation of the share of time that a host pauses, without `manual_gc`."));
  field(constants.jitter_us,
        within(0, 20, "jitter_us", "Variance of a stretch of kernels over its length, in microseconds."));
  describe_techniques(constants, field);
  field(constants.generation, {"generation", "Of generation and RL rounds."});
}

}  // namespace clustersim
