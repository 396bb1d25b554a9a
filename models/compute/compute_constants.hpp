#pragma once

#include <array>
#include <vector>

namespace clustersim {

class Fields;

/// What one generation of GPUs sustains, as shares of its dense peak.
struct ArchitectureConstants {
  double matmul = 0.75;
  double attention = 0.6;
};

/// What the host adds to each pass of a generation engine.
struct EngineConstants {
  double layer_us = 30;
  double sequence_us = 10;
};

/// Of generation and RL rounds. They are fitted after the rest, on such runs alone.
struct GenerationConstants {
  double weight_efficiency = 0.8;
  double cache_efficiency = 0.8;
  double kernel_gap_us = 2.5;
  double matmul_speed = 1;
  double expert_spread = 0.7;
  EngineConstants python_engine{50, 20};
  EngineConstants compiled_engine{15, 4};
  double detokenize_us = 40;
  double response_spread = 1.5;
  double logprob_passes = 10;
  double conversion_gb_per_s = 30;
  double sending_gb_per_s = 50;
  double handover_s = 4;
  double sample_ms = 4;
};

/// By Architecture, from the catalog.
std::vector<ArchitectureConstants> generation_priors();

/// Fitted by `clustersim calibrate`. The initialisers are the priors; describe() says what each means.
struct ComputeConstants {
  std::vector<ArchitectureConstants> architectures = generation_priors();
  ArchitectureConstants superchip{0.65, 0.55};
  double untuned_matmul = 0.95;
  double fp8_matmul = 0.88;
  double matmul_ramp = 100;
  double small_tile = 0.9;
  double wave_quantisation = 0.7;
  double power_exponent = 0.5;

  double attention_backward = 0.85;
  double attention_ramp = 400;
  double narrow_head = 0.3;
  double flash1 = 0.55;
  double flash2_on_later_gpus = 0.58;

  double memory_efficiency = 0.8;
  double streaming_efficiency = 0.85;
  double unfused_traffic = 1;
  double score_traffic = 1;
  double fp8_cast_traffic = 1;

  double kernel_gap_us = 3;
  double launch_us = 30;
  double step_overhead_ms = 10;

  double overlap_slowdown = 0.15;
  double tensor_overlap_share = 0.8;
  double busy_traffic_delay = 1;
  double speed_spread = 0.007;
  double replica_spread = 0.01;
  double jitter_us = 0.5;

  double immature_matmul = 0.15;
  double immature_attention = 0.3;
  double immature_host = 0.5;
  double maturing_months = 12;
  double block_scaled_matmul = 0.93;
  double fp4_matmul = 0.85;
  double block_cast_traffic = 1;
  double fp8_attention = 0.65;
  double softmax_share = 0.3;
  double grouped_matmul = 0.85;
  double permute_traffic = 1;
  double scan_traffic = 2;
  double routing_skew = 0.1;
  double routing_launches = 40;
  double dispatch_launches = 15;
  double latent_launches = 25;
  double expert_bias_cost = 1.5;
  double expert_launches = 0.3;
  double host_sync_us = 200;
  double graph_gap = 0.5;
  double superchip_launch = 1.3;
  GenerationConstants generation;
};

void describe(ArchitectureConstants& constants, Fields& field);
void describe(EngineConstants& constants, Fields& field);
void describe(GenerationConstants& constants, Fields& field);
void describe(ComputeConstants& constants, Fields& field);

}  // namespace clustersim
