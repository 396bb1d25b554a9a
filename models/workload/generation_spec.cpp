#include "models/workload/generation_spec.hpp"

#include "models/fields/fields.hpp"
#include "models/network/cluster_spec.hpp"
#include "models/workload/job_spec.hpp"

namespace clustersim {

void describe(GenerationSpec& generation, Fields& field) {
  const auto up_to = [](double most, std::string_view key, std::string_view help, bool required = false) {
    return Field{.key = key, .help = help, .required = required, .min = 1, .max = most};
  };
  constexpr double most_tokens = 1 << 24;
  field(generation.engine, {"engine",
                            "The inference engine. TensorRT-LLM reserves KV cache for a whole response; the "
                            "others evict when it is full."});
  field(generation.prompts, up_to(most_responses, "prompts", "Prompts per step.", true));
  field(generation.samples_per_prompt, up_to(most_responses, "samples_per_prompt", "Responses per prompt."));
  field(generation.prompt_tokens,
        up_to(most_tokens, "prompt_tokens", "Mean prompt length, in tokens.", true));
  field(generation.response_tokens,
        up_to(most_tokens, "response_tokens", "Mean response length, in tokens.", true));
  field(generation.max_response_tokens, up_to(most_tokens, "max_response_tokens",
                                              "Longer responses are truncated; if left out, at the end of "
                                              "the sequence, or else at 4 times the mean."));
  field(generation.response_spread, {.key = "response_spread",
                                     .help = "Standard deviation of response length as a fraction of the "
                                             "mean, before truncation; from the calibration if left out.",
                                     .max = 10});
  field(generation.tensor,
        up_to(4096, "tensor",
              "Tensor-parallel size of the generator. Its replicas fill the GPUs that generate."));
  field(generation.expert,
        up_to(4096, "expert", "Expert-parallel size of the generator: a divisor or a multiple of `tensor`."));
  field(generation.data_parallel_attention,
        {"data_parallel_attention",
         "Each GPU of a replica runs attention for its own responses, and the experts are split over all of "
         "them; if left out, on where TensorRT-LLM would otherwise duplicate the KV cache."});
  field(generation.precision,
        {"precision", "Precision of the generator's weights and matmuls; the job's if left out."});
  field(generation.memory_fraction,
        {.key = "memory_fraction",
         .help = "Fraction of GPU memory for weights and KV cache; if left out, 0.6 for co-located RL, 0.8 "
                 "for separate RL, and for generation alone 0.9, or 0.95 with TensorRT-LLM.",
         .max = 1,
         .positive = true});
  field(generation.max_batch, up_to(65536, "max_batch",
                                    "The most responses that a tensor group decodes at once; if left out, "
                                    "1,024 for vLLM and otherwise 2,048."));
  field(
      generation.kv_bytes,
      up_to(2, "kv_bytes", "Bytes per KV cache value; if left out 2, or 1 for TensorRT-LLM in FP8 or FP4."));
}

void describe(RlSpec& rl, Fields& field) {
  field(rl.placement,
        {"placement", "Whether the generator shares the trainer's GPUs in turn, or has its own."});
  field(rl.generation_gpus, {.key = "generation_gpus",
                             .help = "How many of the cluster's GPUs a separate generator uses.",
                             .min = 1,
                             .max = most_gpus});
  field(rl.steps_ahead,
        {.key = "steps_ahead",
         .help = "Rounds that a separate generator may run ahead of the trainer; 1 if left out.",
         .max = 64});
  field(rl.reference_model, {"reference_model", "A frozen reference model also scores each response."});
}

}  // namespace clustersim
