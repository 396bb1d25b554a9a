#include <cmath>

#include "models/catalog/traits.hpp"
#include "models/units/lists.hpp"
#include "models/units/readable.hpp"
#include "models/workload/generation/generator.hpp"
#include "models/workload/generation/trainer.hpp"
#include "sim/scenario/validate/validate.hpp"

namespace clustersim {
namespace {

void settle_lengths(Scenario& scenario, const FieldProblems& refuse) {
  constexpr double usual_cut = 4;
  JobSpec& job = *scenario.job;
  GenerationSpec& generation = *job.generation;
  const auto prompt = static_cast<int>(std::ceil(generation.prompt_tokens));
  if (job.sequence_length && *job.sequence_length < prompt + generation.response_tokens) {
    return refuse("sequence_length",
                  "cannot hold a prompt and a mean response, {} tokens; raise it, or leave it out",
                  with_commas(prompt + generation.response_tokens));
  }
  if (!generation.max_response_tokens) {
    generation.max_response_tokens =
        job.sequence_length
            ? *job.sequence_length - prompt
            : static_cast<int>(std::ceil(std::min(generation.response_tokens * usual_cut, 0x1p24)));
    add_text(scenario.assumptions,
             "No job.generation.max_response_tokens: responses are truncated at {} tokens.",
             with_commas(*generation.max_response_tokens));
  }
  const int longest = prompt + *generation.max_response_tokens;
  const int context = job.parallelism.context;
  if (*generation.max_response_tokens < generation.response_tokens) {
    refuse("generation.max_response_tokens", "is less than the mean, {}; raise it",
           generation.response_tokens);
  } else if (!job.sequence_length) {
    job.sequence_length = (longest + context - 1) / context * context;
  } else if (*job.sequence_length < longest) {
    add_text(scenario.warnings,
             "job.sequence_length is under the {} tokens of the longest samples, which are simulated in "
             "full; lower max_response_tokens.",
             with_commas(longest));
  } else if (*job.sequence_length > longest && !job.rl) {
    scenario.warnings.emplace_back("job.sequence_length does nothing, since max_response_tokens is given.");
  }
  if (*generation.max_response_tokens == generation.response_tokens) {
    if (generation.response_spread > 0)
      scenario.warnings.emplace_back(
          "job.generation.response_spread does nothing, since every response has the maximum length.");
  } else if (!generation.response_spread) {
    add_text(scenario.assumptions,
             "No job.generation.response_spread: lengths are log-normal, with a spread of {:.2g}.",
             scenario.calibration.compute.generation.response_spread);
  }
}

void refuse_training_fields(const JobSpec& job, const FieldProblems& refuse) {
  for (const auto& [key, given] :
       {std::pair("parallelism", job.parallelism != ParallelismSpec{}),
        {"global_batch", job.global_batch != job.samples_per_step()},
        {"micro_batch", job.micro_batch > 1},
        {"recompute", job.recompute != Recompute::none},
        {"recompute_modules", !job.recompute_modules.empty()},
        {"recompute_layers", job.recompute_layers.has_value()},
        {"flash_attention", !job.flash_attention},
        {"bf16_layers", job.bf16_layers > 0},
        {"expert_routing", job.expert_routing != ExpertRouting::learned},
        {"adapter", job.adapter.has_value()},
        {"optimizer", job.optimizer.kind != OptimizerKind::adam || job.optimizer.moment_bytes != 4},
        {"offload", job.offload.optimizer || job.offload.activation_layers > 0},
        {"documents", job.documents && (job.pads_documents() || !job.documents->count)}}) {
    if (given) refuse(key, "is for training, and this job only generates; remove it, or add job.rl");
  }
}

void check_placement(Scenario& scenario, const FieldProblems& refuse) {
  const JobSpec& job = *scenario.job;
  const RlSpec& rl = *job.rl;
  const int gpus = scenario.cluster.gpus();
  if (rl.separate() && rl.generation_gpus.value_or(gpus) >= gpus)
    refuse("rl.generation_gpus",
           "a separate generator needs some, but not all, of the {} GPUs; give a number", gpus);
  if (rl.generation_gpus.value_or(0) % scenario.cluster.node.gpus != 0 &&
      splits_only_by_node(scenario.cluster))
    refuse("rl.generation_gpus",
           "a node split between generator and trainer is not modelled with the fabric's faults or "
           "node_list; use whole nodes");
  if (!rl.separate() && rl.generation_gpus)
    refuse("rl.generation_gpus",
           R"(a co-located generator uses every GPU; remove it, or set placement to "separate")");
  if (!rl.separate() && rl.rounds_ahead() > 0)
    refuse(
        "rl.steps_ahead",
        R"(a co-located generator cannot run while the trainer does; remove it, or set placement to "separate")");
  if (job.global_batch > job.samples_per_step())
    add_text(
        scenario.warnings,
        "job.global_batch is more than a round's {} samples, so each round makes one update with that many.",
        job.samples_per_step());
}

}  // namespace

void validate_generation(Scenario& scenario, Problems& problems) {
  JobSpec& job = *scenario.job;
  const FieldProblems refuse{problems, "job."};
  if (!job.generation)
    return refuse("generation",
                  "is missing, and job.rl needs it; give prompts, prompt_tokens and response_tokens");
  if (job.model.emulated() || job.model.vision)
    return refuse("generation", "needs a language model with layers; remove it, or name one");
  const GenerationSpec& generation = *job.generation;
  if (const double responses = generation.samples() * std::max(1, job.rl ? job.rl->rounds_ahead() : 1);
      responses > most_responses) {
    return refuse("generation.prompts",
                  "{} concurrent responses exceed the limit of {}; use fewer per step, and more steps",
                  with_commas(responses), with_commas(most_responses));
  }
  if (!job.global_batch) {
    job.global_batch = static_cast<int>(generation.samples());
    if (job.rl) scenario.assumptions.emplace_back("No job.global_batch: a round makes one update.");
  }
  if (job.documents && (job.documents->mean_length > 0 || job.documents->spread > 0))
    refuse("documents", "the responses have their own lengths; remove mean_length and spread");
  if (generation.precision) {
    if (const std::string why = why_unsupported(*generation.precision, scenario.cluster.node.gpu);
        !why.empty())
      problems.push_back({"job.generation.precision", why});
    if (!job.rl && job.precision != Precision::bf16 && job.precision != generation.precision)
      scenario.warnings.emplace_back("job.precision does nothing, since nothing trains.");
  }
  settle_lengths(scenario, refuse);
  if (job.rl) {
    check_placement(scenario, refuse);
  } else {
    refuse_training_fields(job, refuse);
  }
  if (problems.empty()) problems = generator_problems(job, job.generating_gpus(scenario.cluster.gpus()));
  if (!generation.data_parallel_attention && effective_generation(job).tensor != generation.tensor)
    scenario.assumptions.emplace_back(
        "No job.generation.data_parallel_attention: it is on, since a tensor group would duplicate the KV "
        "cache.");
  if (generation.data_parallel_attention == true && generation.tensor == 1)
    scenario.warnings.emplace_back("job.generation.data_parallel_attention does nothing, since tensor is 1.");
}

}  // namespace clustersim
