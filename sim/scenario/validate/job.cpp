#include <cmath>
#include <numeric>

#include "models/catalog/traits.hpp"
#include "models/units/lists.hpp"
#include "models/units/readable.hpp"
#include "models/workload/generation/trainer.hpp"
#include "models/workload/parallelism/layout.hpp"
#include "models/workload/parallelism/placement.hpp"
#include "sim/scenario/validate/validate.hpp"

namespace clustersim {
namespace {

void check_shape(const ModelSpec& model, Problems& problems) {
  const FieldProblems refuse{problems, "job.model."};
  constexpr const char* missing =
      "is missing; give it, or name a preset, or emulate the model with step_time";
  if (!model.layers) refuse("layers", missing);
  if (!model.hidden) refuse("hidden", missing);
  if (!model.heads) refuse("heads", missing);
  if (!model.vocab && !model.vision) refuse("vocab", missing);
  if (!problems.empty()) return;

  if (!model.head_dim && *model.hidden % *model.heads != 0) {
    refuse("heads", "{} does not divide hidden, {}; change it, or give head_dim", *model.heads,
           *model.hidden);
  }
  if (model.kv_heads && *model.heads % *model.kv_heads != 0) {
    refuse("kv_heads", "{} does not divide the {} heads; use a divisor", *model.kv_heads, *model.heads);
  }
  const int experts = model.experts.value_or(0);
  if (experts > 0 && model.top_k.value_or(experts + 1) > experts) {
    refuse("top_k", "give a number from 1 to the {} experts", experts);
  }
  if (experts == 0 && model.shared_experts.value_or(0) > 0) {
    refuse("shared_experts", "the model has no routed experts; give experts, or widen ffn");
  }
  if (model.dense_layers.value_or(0) > *model.layers) {
    refuse("dense_layers", "is more than the {} layers; lower it", *model.layers);
  }
  if (!model.vision) return;
  if (model.vocab || model.tied_embeddings.value_or(false) || model.learned_positions) {
    refuse("vision", "an image encoder has no vocab, tied_embeddings or learned_positions; remove them");
  }
  if (model.vision->image_size % model.vision->patch_size != 0 || model.vision->tokens() > 1 << 26) {
    refuse("vision.patch_size", "must divide the image_size of {} into at most 8,191 patches per side",
           model.vision->image_size);
  }
}

void settle_sequence_length(JobSpec& job, Problems& problems) {
  if (job.model.vision) {
    const int tokens = job.model.vision->tokens();
    if (job.sequence_length.value_or(tokens) != tokens) {
      add_problem(problems, "job.sequence_length", "an image makes {} tokens; leave it out", tokens);
    }
    job.sequence_length = tokens;
  } else if (!job.sequence_length) {
    add_problem(problems, "job.sequence_length", "is missing; give the tokens per sample, such as 8192");
  }
}

void settle_global_batch(Scenario& scenario, Problems& problems) {
  JobSpec& job = *scenario.job;
  if (job.global_batch) return;
  const double batch =
      std::ceil(scenario.cluster.gpus() / job.parallelism.gpus_per_replica()) * job.micro_batch;
  if (batch > 2e9) {
    add_problem(problems, "job.micro_batch",
                "makes the global batch exceed the limit of 2 billion; lower it");
    return;
  }
  job.global_batch = static_cast<int>(batch);
  add_text(scenario.assumptions, "No job.global_batch: one micro-batch per replica, {} samples per step.",
           batch);
}

void check_emulated(const Scenario& scenario, Problems& problems) {
  const JobSpec& job = *scenario.job;
  if (job.model.layers || job.model.hidden || job.model.heads || job.model.vocab || job.model.vision) {
    add_problem(problems, "job.model.step_time",
                "emulates the model, so its shape would have no effect; give one or the other");
  }
  for (const auto& [key, given] : {std::pair("documents", job.documents.has_value()),
                                   {"offload", job.offload.optimizer || job.offload.activation_layers > 0},
                                   {"optimizer", job.optimizer.state_size() != OptimizerSpec{}.state_size() ||
                                                     job.optimizer.kind != OptimizerKind::adam},
                                   {"recompute_modules", !job.recompute_modules.empty()},
                                   {"recompute_layers", job.recompute_layers.has_value()},
                                   {"expert_routing", job.expert_routing != ExpertRouting::learned},
                                   {"adapter", job.adapter.has_value()},
                                   {"bf16_layers", job.bf16_layers > 0}}) {
    if (given)
      add_problem(problems, fmt::format("job.{}", key),
                  "needs a model with layers, and this one is emulated; remove it");
  }
  if (std::fmod(scenario.cluster.gpus(), job.parallelism.gpus_per_replica()) != 0) {
    add_problem(problems, "job.parallelism",
                "tensor x pipeline x context must divide the {} GPUs; change one of them",
                scenario.cluster.gpus());
  }
}

void check_precision(const Scenario& scenario, Problems& problems) {
  if (const std::string why = why_unsupported(scenario.job->precision, scenario.cluster.node.gpu);
      !why.empty())
    problems.push_back({"job.precision", why});
}

void warn_of_straddling(Scenario& scenario) {
  const ClusterSpec& cluster = scenario.cluster;
  const auto groups = straddling_racks(scenario.job->parallelism, cluster);
  if (!groups) return;
  const int rack = cluster.gpus_per_domain();
  const int tiled = rack / groups->span * groups->span;
  const bool whole_trays = tiled > 0 && tiled % cluster.node.gpus == 0;
  add_text(
      scenario.warnings,
      "job.parallelism.{}: groups that span {} GPUs straddle racks of {}, so some send their traffic over "
      "the fabric and the rest wait for them. Use groups that span {}{}.",
      groups->field, groups->span, rack, std::gcd(rack, groups->span),
      whole_trays ? fmt::format(", or train on {} GPUs of each rack (cluster.nvlink.domain)", tiled) : "");
}

void check_training(Scenario& scenario, Problems& problems) {
  if (problems.empty()) problems = layout_problems(*scenario.job, scenario.cluster);
  check_precision(scenario, problems);
  if (problems.empty()) validate_techniques(scenario, problems);
  if (problems.empty()) warn_of_straddling(scenario);
}

void check_generating(Scenario& scenario, Problems& problems) {
  const JobSpec& job = *scenario.job;
  if (!job.model.emulated()) validate_shape(job.model, "job.model", problems, scenario.warnings);
  if (problems.empty()) validate_generation(scenario, problems);
  if (!problems.empty()) return;
  if (!job.rl) return check_precision(scenario, problems);
  const RlTrainer trainer(job, scenario.cluster, scenario.calibration.compute.generation);
  Scenario training{.cluster = trainer.cluster, .job = trainer.fullest_update()};
  check_training(training, problems);
  // The trainer's documents are made from the responses, and are no field of the user's.
  std::erase_if(training.warnings,
                [](const std::string& warning) { return warning.starts_with("job.documents"); });
  append(scenario.warnings, training.warnings);
}

}  // namespace

void validate_shape(const ModelSpec& model, const std::string& path, Problems& problems,
                    std::vector<std::string>& warnings) {
  Problems found;
  check_shape(model, found);
  if (model.experts.value_or(0) == 0 && (model.top_k || model.expert_ffn))
    add_text(warnings, "{} has no experts, so it is dense, and top_k and expert_ffn do nothing.", path);
  if (found.empty()) validate_layers(model, found, warnings);
  for (Problem& problem : found) problem.path.replace(0, std::string_view("job.model").size(), path);
  append(problems, found);
}

void validate_job(Scenario& scenario, Problems& problems) {
  JobSpec& job = *scenario.job;
  if (job.generation || job.rl) return check_generating(scenario, problems);
  if (job.documents && job.documents->mean_length < 1)
    return add_problem(problems, "job.documents.mean_length",
                       "is missing, or under 1; give the mean tokens per document");
  settle_global_batch(scenario, problems);
  if (constexpr double unheard_of = 1e9; problems.empty() && job.tokens_per_step() > unheard_of) {
    add_text(scenario.warnings, "job.global_batch counts samples and not tokens, so a step is {} tokens.",
             readable_count(*job.tokens_per_step()));
  }
  if (job.model.emulated()) return check_emulated(scenario, problems);

  validate_shape(job.model, "job.model", problems, scenario.warnings);
  settle_sequence_length(job, problems);
  check_training(scenario, problems);
}

}  // namespace clustersim
