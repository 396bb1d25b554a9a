#include <algorithm>
#include <cmath>

#include <boost/algorithm/string/replace.hpp>

#include "models/fields/codec.hpp"
#include "models/units/lists.hpp"
#include "models/units/readable.hpp"
#include "models/workload/generation/generator.hpp"
#include "sim/report/result_parts.hpp"
#include "sim/report/result_report.hpp"

namespace clustersim {
namespace {

constexpr double bar_width = 30;
constexpr double least_shown = 0.0005;

std::string memory_text(const StepResult& step) {
  const MemoryUse& memory = step.model->memory;
  const StageMemory& fullest = memory.stages[memory.fullest_stage];
  if (step.round && step.round->shows_generator()) {
    return fmt::format("{} of the generator's {}: {} weights, {} KV cache", readable_memory(memory.peak()),
                       readable_memory(memory.usable), readable_memory(fullest.weights),
                       readable_memory(fullest.activations));
  }
  return fmt::format("{} of {} usable{}: {} state, {} activations", readable_memory(memory.peak()),
                     readable_memory(memory.usable),
                     memory.stages.size() > 1 ? fmt::format(" on stage {}", memory.fullest_stage) : "",
                     readable_memory(fullest.weights + fullest.gradients + fullest.optimizer),
                     readable_memory(fullest.activations + fullest.logits));
}

std::vector<Fact> round_facts(const JobSpec& job, const RoundFigures& round) {
  const auto& [generation, logprob, training, sync] = round.phases;
  std::vector<Fact> facts;
  if (job.rl) {
    facts.push_back(
        {"Round", fmt::format("generation {}, {} log-probabilities {} and training {}, then weight sync {}",
                              readable(generation), job.rl->rounds_ahead() > 0 ? "overlapping" : "then",
                              readable(logprob), readable(training), readable(sync))});
  }
  const GenerationFigures& figures = round.generation;
  facts.push_back(
      {"Batches",
       fmt::format(
           "up to {} responses at once, the longest of {} tokens; the KV cache of {} per GPU {}{}",
           with_commas(figures.largest_batch), with_commas(figures.longest_response),
           readable_memory(figures.cache_size), figures.cache_was_full ? "limits the batch" : "is not full",
           figures.evictions > 0
               ? fmt::format(", with {} evictions per step", with_commas(std::ceil(figures.evictions)))
               : "")});
  return facts;
}

std::string generator_text(const JobSpec& job, int gpus) {
  const GenerationSpec generation = effective_generation(job);
  return fmt::format("{} generates on {} GPUs, as {} replicas x tensor {}{}", name_of(generation.engine),
                     with_commas(gpus), with_commas(1.0 * gpus / generation.tensor), generation.tensor,
                     generation.expert > 1 ? fmt::format(", expert {}", generation.expert) : "");
}

std::vector<Fact> headline_facts(const Scenario& scenario, const Result& result) {
  const StepResult& step = result.step;
  const RunResult& run = result.run;
  std::vector<Fact> facts;
  const bool phased = !result.phases.empty();
  if (phased && run.mfu) {
    facts.push_back({"MFU", percent(*run.mfu) + " over the run"});
  } else if (step.model && !phased) {
    facts.push_back(
        {"MFU", fmt::format("{} over the run, {} in a healthy step (of the dense {} peak, {})",
                            percent(run.mfu.value_or(0)), percent(step.model->mfu),
                            name_of(scenario.job->rated_precision()),
                            scenario.job->model.vision ? "full attention FLOPs" : "causal attention FLOPs")});
  }
  facts.push_back({"Time", fmt::format("{} for {} {}, at {} goodput", readable(run.wall_time),
                                       readable_count(run.tokens.value_or(run.samples)),
                                       run.tokens ? "tokens" : "samples", percent(run.goodput))});
  append(facts, cost_facts(result.cost));
  if (phased) return facts;
  const std::string band = step.error_band > 0 ? fmt::format(" ±{:.0f}%", 100 * step.error_band) : "";
  const double rate = step.tokens_per_s.value_or(step.samples_per_s);
  facts.push_back({"Step", fmt::format("{0}{1}, {2} {3}/s ({4} {3}/s per GPU)", readable(step.timing.time),
                                       band, readable_count(rate), step.tokens_per_s ? "tokens" : "samples",
                                       readable_count(rate / scenario.cluster.gpus()))});
  if (step.model) {
    facts.push_back({"Memory", memory_text(step)});
    facts.push_back({"Layout", layout_text(scenario, *step.model)});
  }
  if (step.round) append(facts, round_facts(*scenario.job, *step.round));
  return facts;
}

std::string stall_bars(const Result& result, Terminal terminal) {
  const Breakdown& breakdown = result.run.breakdown;
  auto causes = each<Cause>();
  std::ranges::stable_sort(causes, std::greater{}, [&](Cause cause) { return breakdown[cause].si; });
  std::string text = terminal.bold("Where the time goes") + "\n";
  for (const Cause cause : causes) {
    if (breakdown[cause] <= result.run.wall_time * least_shown) break;
    const double share = breakdown[cause] / result.run.wall_time;
    std::string bar;
    for (long cell = std::lround(share * bar_width); cell > 0; --cell) bar += "█";
    if (bar.empty()) bar = "▏";
    const std::string dollars =
        result.cost.by_cause ? fmt::format("{:>10}", readable((*result.cost.by_cause)[cause])) : "";
    text += fmt::format("  {:<{}}{:>6}{}  {}\n", name_of(cause), result.step.round ? 21 : 19, percent(share),
                        dollars, is_useful(cause) ? terminal.good(bar) : terminal.warning(bar));
  }
  return text;
}

std::string listed(const std::string& heading, const std::vector<std::string>& items) {
  std::string text = items.empty() ? "" : "\n" + heading + "\n";
  for (const std::string& item : items) text += wrapped(printable(item), "  - ");
  return text;
}

}  // namespace

std::string verdict_lines(const std::string& verdict, const Result& result, Terminal terminal) {
  if (!result.step.fits_in_memory) return terminal.bad(verdict) + "\n";
  std::string text = terminal.bold(verdict) + "\n";
  for (const std::string& sentence : lead_sentences(result)) text += wrapped(printable(sentence));
  return text;
}

std::vector<std::string> lead_sentences(const Result& result) {
  const Forecast& forecast = result.forecast;
  std::vector<std::string> sentences{finish_text(forecast), "", result.bottleneck.summary};
  if (!result.shared) {
    sentences[1] = well_tuned_text(result);
  } else if (forecast.exposure.total() * forecast.allowance.spread() > 0) {
    sentences[1] =
        fmt::format("Allowing for step time error and variation between teams, it likely takes {}.",
                    likely_text(forecast));
  }
  std::erase(sentences, "");
  return sentences;
}

std::string verdict_text(const Result& result) {
  if (!result.step.fits_in_memory)
    return "It does not fit in GPU memory; the figures below assume that it does.";
  if (!result.forecast.uncertain()) return fmt::format("It finishes in {}.", run_in_words(result));
  const bool partly_priced = result.cost.total && leaves_out_gpus(result.cost.bill.unpriced);
  return fmt::format("It likely takes {}{}.", likely_text(result.forecast),
                     partly_priced ? ", excluding the GPUs" : "");
}

std::string run_in_words(const Result& result) {
  const std::string mfu = result.run.mfu ? fmt::format(" at {} MFU", percent(*result.run.mfu)) : "";
  const std::string cost =
      result.cost.total
          ? fmt::format(", for {}{}", readable(*result.cost.total),
                        leaves_out_gpus(result.cost.bill.unpriced) ? ", excluding the GPUs" : "")
          : "";
  return fmt::format("{}{}{}", readable(result.run.wall_time), mfu, cost);
}

std::string layout_text(const Scenario& scenario, const ModelFigures& model) {
  const JobSpec& job = *scenario.job;
  const ParallelismSpec& parallelism = job.parallelism;
  const int gpus = scenario.cluster.gpus();
  const std::string generator = job.generation ? "; " + generator_text(job, job.generating_gpus(gpus)) : "";
  std::string text = fmt::format("{} parameters", readable_count(model.parameters));
  if (job.only_generates()) return text + generator;
  if (job.adapter)
    text += fmt::format(", frozen, plus {} of {} adapters,", readable_count(trained_parameters(job)),
                        job.quantizes_weights() ? "QLoRA" : "LoRA");
  text += fmt::format(" on {} GPUs: ", with_commas(job.training_gpus(gpus)));
  for (const auto& [name, degree] :
       {std::pair("tensor", parallelism.tensor), std::pair("context", parallelism.context),
        std::pair("pipeline", parallelism.pipeline)}) {
    if (degree > 1) text += fmt::format("{} {} x ", name, degree);
  }
  text += fmt::format("data {}", model.data_parallel);
  if (parallelism.expert > 1) text += fmt::format(", expert {}", parallelism.expert);
  return text + fmt::format(", ZeRO {}", parallelism.zero) + generator;
}

std::string result_text(const Scenario& scenario, const Result& result, Terminal terminal) {
  const std::string notes = listed(terminal.warning("Warnings"), result.warnings) +
                            listed(terminal.bold("Assumptions"), result.assumptions);
  if (result.shared) return shared_text(result, terminal) + notes;
  std::vector<Fact> details = forecast_facts(scenario, result);
  append(details, run_facts(scenario, result));
  append(details, storage_facts(result.storage));
  if (result.step.trains_layers() && result.phases.empty()) append(details, fabric_facts(result.step.fabric));
  return terminal.bold(printable(result.name)) + "\n" +
         verdict_lines(verdict_text(result), result, terminal) + "\n" +
         terminal.facts(headline_facts(scenario, result)) + "\n" +
         (result.phases.empty() ? "" : terminal.table(phase_table(result), phase_alignment) + "\n") +
         stall_bars(result, terminal) + (details.empty() ? "" : "\n" + terminal.facts(details)) + notes;
}

std::string out_of_memory_text(const Result& result) {
  std::string text =
      fmt::format("the job does not fit in GPU memory: it needs {}\n", memory_text(result.step));
  if (result.step.ways_to_fit.empty())
    return text + "No simple change makes it fit: it needs more GPUs, or larger ones.";
  text += "It would fit with any one of:";
  for (const std::string& way : result.step.ways_to_fit)
    text += "\n  --set " + boost::replace_all_copy(way, " ", " --set ");
  return text;
}

}  // namespace clustersim
