#include "models/compute/compute_constants.hpp"

#include "models/catalog/traits.hpp"
#include "models/fields/fields.hpp"

namespace clustersim {
namespace {

Field within(double min, double max, std::string_view key, std::string_view help) {
  return {.key = key, .help = help, .min = min, .max = max};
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
        within(0, 1, "narrow_head", "Share of attention at width 128 that a narrower head keeps."));
  field(constants.flash1,
        within(0.2, 1, "flash1", "First-generation flash attention's speed over the second's."));
  field(constants.flash2_on_later_gpus,
        within(0.3, 1, "flash2_on_later_gpus",
               "FlashAttention-2's speed over the fastest kernel's, after Ampere."));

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
               "The same for data-parallel replicas, whose hosts and samples differ."));
  field(constants.jitter_us,
        within(0, 20, "jitter_us", "Variance of a stretch of kernels over its length, in microseconds."));
}

}  // namespace clustersim
