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
  field(generation.engine,
        {"engine", "TensorRT-LLM reserves cache for a whole response; the others evict when it is full."});
  field(generation.prompts, up_to(most_responses, "prompts", "In one step.", true));
  field(generation.samples_per_prompt, up_to(most_responses, "samples_per_prompt", "Responses to each."));
  field(generation.prompt_tokens, up_to(most_tokens, "prompt_tokens", "The mean length of a prompt.", true));
  field(generation.response_tokens,
        up_to(most_tokens, "response_tokens", "The mean length of a response.", true));
  field(generation.max_response_tokens,
        up_to(most_tokens, "max_response_tokens",
              "Longer responses are cut; if left out, at the sequence's end, or else at 4 times the mean."));
  field(generation.response_spread,
        {.key = "response_spread",
         .help = "Standard deviation over the mean, before the cut; the calibration's if left out.",
         .max = 10});
  field(generation.tensor, up_to(4096, "tensor", "GPUs that split each layer. Replicas fill the GPUs."));
  field(generation.expert,
        up_to(4096, "expert", "GPUs that split the experts: a divisor or a multiple of `tensor`."));
  field(generation.data_parallel_attention,
        {"data_parallel_attention",
         "Each GPU of a replica attends for responses of its own, and all split the experts; if left out, "
         "where TensorRT-LLM would otherwise copy the KV cache."});
  field(generation.precision, {"precision", "Of the weights and matmuls; the job's if left out."});
  field(generation.memory_fraction,
        {.key = "memory_fraction",
         .help = "Of a GPU's memory, for weights and KV cache; if left out 0.6 co-located, 0.8 separate, and "
                 "alone 0.9, or 0.95 for TensorRT-LLM.",
         .max = 1,
         .positive = true});
  field(generation.max_batch,
        up_to(65536, "max_batch",
              "Responses that a tensor group decodes at once; 1,024 for vLLM if left out, else 2,048."));
  field(generation.kv_bytes,
        up_to(2, "kv_bytes", "Of a cached value; if left out 2, or 1 for TensorRT-LLM in a narrow format."));
}

void describe(RlSpec& rl, Fields& field) {
  field(rl.placement, {"placement", "The generator takes turns with the trainer, or has GPUs of its own."});
  field(rl.generation_gpus, {.key = "generation_gpus",
                             .help = "Of the cluster's, for a separate generator.",
                             .min = 1,
                             .max = most_gpus});
  field(rl.steps_ahead, {.key = "steps_ahead",
                         .help = "Rounds that a separate generator may run ahead; 1 if left out.",
                         .max = 64});
  field(rl.reference_model, {"reference_model", "A frozen model also scores each response."});
}

}  // namespace clustersim
