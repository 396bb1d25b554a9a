#include "sim/study/init/tasks.hpp"

#include <algorithm>
#include <cmath>

namespace clustersim {

void assume_fine_tuning(bool with_adapter, Draft& draft) {
  if (with_adapter)
    draft.assume_fields("job.adapter", {{"kind", "lora"}, {"rank", 16}, {"targets", "all"}},
                        "LoRA of rank 16 on every matrix; --set job.adapter=null trains all the weights.");
  if (const std::optional<ModelSpec> model = draft.model(); !model || model->vision) return;
  draft.assume("job.sequence_length", 4096, "a usual length, in tokens.");
  const double mean = std::min(512.0, draft.number("job.sequence_length").value_or(512));
  draft.assume_fields("job.documents", {{"mean_length", mean}, {"spread", 1}},
                      fmt::format("examples of varying length, {} tokens on average.", mean));
  draft.assume("job.target", {{"epochs", 3}}, "a usual length for fine-tuning.");
  if (draft.find("job.target.epochs") && !draft.find("job.data.size"))
    draft.assume("job.documents.count", 100'000, "the number of examples.");
}

/// The sizes of NeMo RL's recipes for GRPO.
void assume_rl(Draft& draft) {
  if (!draft.find("job.rl.generation_gpus") && !draft.find("job.rl.steps_ahead"))
    draft.assume("job.rl.placement", "co-located",
                 "the generator and the trainer take turns on the same GPUs.");
  draft.fill("job.rl.placement", "separate");
  const double sequence = draft.number("job.sequence_length").value_or(4096);
  const double longest = draft.number("job.generation.max_response_tokens").value_or(sequence);
  draft.assume_fields("job.generation",
                      {{"prompts", 64},
                       {"samples_per_prompt", 32},
                       {"prompt_tokens", std::ceil(std::min(128.0, sequence / 8))},
                       {"response_tokens", std::ceil(longest / 4)}},
                      "a typical GRPO round on math problems; the response length matters most.");
  const double samples = draft.number("job.generation.prompts").value_or(1) *
                         draft.number("job.generation.samples_per_prompt").value_or(1);
  draft.assume("job.global_batch", std::min(512.0, samples), "samples per optimizer update.");
  draft.assume("job.target", {{"steps", 500}}, "a step is one round of RL.");
}

}  // namespace clustersim
