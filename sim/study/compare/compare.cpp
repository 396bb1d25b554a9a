#include "sim/study/compare/compare.hpp"

#include <algorithm>
#include <numeric>
#include <set>
#include <tuple>

#include "models/fields/codec.hpp"
#include "models/units/lists.hpp"
#include "models/units/readable.hpp"
#include "sim/scenario/spec_json.hpp"
#include "sim/study/compare/win_chances.hpp"

namespace clustersim {
namespace {

std::string distinct_name(const std::vector<Trial>& trials, std::size_t index) {
  const Scenario& own = *trials[index].scenario;
  const auto alike = [&](std::string Scenario::* member) {
    return std::ranges::count_if(trials,
                                 [&](const Trial& other) { return *other.scenario.*member == own.*member; });
  };
  if (alike(&Scenario::name) == 1) return own.name;
  if (alike(&Scenario::file) == 1) return fmt::format("{} ({})", own.name, own.file);
  return fmt::format("{} ({})", own.name, index + 1);
}

std::string why_disqualified(const Trial& trial, const std::optional<double>& value, const Measure& measure) {
  if (!trial.works()) return trial.error;
  if (trial.headline.misses_deadline)
    return fmt::format("misses its deadline of {}", readable(*trial.scenario->job->deadline));
  return value ? "" : fmt::format("has no {}", measure.label());
}

std::string why_measure(const Measure& measure, const std::vector<Trial>& trials) {
  const char* targets =
      measure.per == Measure::Per::run ? "the targets are equal" : "the designs do different amounts of work";
  if (measure.amount != Measure::Amount::gpu_time) return targets;
  const bool some =
      std::ranges::any_of(trials, [](const Trial& trial) { return trial.headline.cost.has_value(); });
  return fmt::format("{}, and {}", targets, some ? "not every design has a price" : "there are no prices");
}

/// An emulated model's step time stands for its hardware, so it does not make another model.
bool is_another_model(const ComparedDesign& design) {
  return std::ranges::any_of(design.changes, [](const InputChange& change) {
    const bool both_emulated =
        change.path == "job.model.step_time" && change.before != "(left out)" && change.after != "(left out)";
    return change.path.starts_with("job.model.") && !both_emulated;
  });
}

/// What one design pays for, and the other uses at no price.
std::vector<std::string> priced_differently(const Headline& a, const Headline& b) {
  const std::set<std::string> first(a.unpriced.begin(), a.unpriced.end());
  const std::set<std::string> second(b.unpriced.begin(), b.unpriced.end());
  std::vector<std::string> items;
  std::ranges::set_symmetric_difference(first, second, std::back_inserter(items));
  return items;
}

std::vector<std::string> differences_in_work(const Measure& measure, const ComparedDesign& winner,
                                             const ComparedDesign& other) {
  if (!winner.trial.scenario->job || !other.trial.scenario->job) {
    const bool other_gpu = std::ranges::any_of(other.changes, [](const InputChange& change) {
      return change.path.starts_with("cluster.node.gpu.");
    });
    if (other_gpu && measure.per == Measure::Per::useful_gpu_hour)
      return {"their jobs and their GPU, whose useful hours are worth different amounts"};
    return {};
  }
  const JobSpec& a = *winner.trial.scenario->job;
  const JobSpec& b = *other.trial.scenario->job;
  std::vector<std::string> reasons;
  if (is_another_model(other)) reasons.emplace_back("model");
  if (a.phases.size() != b.phases.size()) reasons.emplace_back("phases");
  if (a.global_batch != b.global_batch)
    add_text(reasons, "global batch ({} against {})", *a.global_batch, *b.global_batch);
  if (a.sequence_length != b.sequence_length) reasons.emplace_back("sequence length");
  const auto responses = [](const JobSpec& job) {
    const GenerationSpec own = job.generation.value_or(GenerationSpec{});
    return std::tuple(job.rl.has_value(), own.prompts, own.samples_per_prompt, own.prompt_tokens,
                      own.response_tokens, own.max_response_tokens);
  };
  if (responses(a) != responses(b)) reasons.emplace_back("what they generate");
  if (a.rl && b.rl && a.rl->rounds_ahead() != b.rl->rounds_ahead())
    reasons.emplace_back("how stale the samples are");
  if (a.adapter.has_value() != b.adapter.has_value())
    reasons.emplace_back("what trains (adapters against every weight)");
  if (!a.generation && !b.generation && a.sequence_length && a.sequence_length == b.sequence_length &&
      (document_length(a) != document_length(b) || a.pads_documents() != b.pads_documents()))
    reasons.emplace_back("length of documents");
  if (a.expert_routing != b.expert_routing) reasons.emplace_back("expert routing");
  if (a.precision != b.precision)
    add_text(reasons, "precision ({} against {})", name_of(a.precision), name_of(b.precision));
  return reasons;
}

void note_incomparable(Comparison& comparison, const ComparedDesign& winner, const ComparedDesign& other) {
  std::vector<std::string> reasons = differences_in_work(comparison.measure, winner, other);
  const Headline& first = winner.trial.headline;
  const Headline& second = other.trial.headline;
  if (winner.trial.works() && other.trial.works() && (first.cost || second.cost)) {
    const auto items = priced_differently(first, second);
    if (!items.empty() || !first.cost || !second.cost)
      add_text(reasons, "what is priced (unpriced in only one: {})", fmt::join(items, ", "));
  }
  if (reasons.empty()) return;
  add_text(comparison.incomparable, "{} and {} differ in {}.", winner.name, other.name,
           fmt::join(reasons, ", "));
}

void rank(Comparison& comparison) {
  comparison.ranking.resize(comparison.designs.size());
  std::iota(comparison.ranking.begin(), comparison.ranking.end(), 0);
  std::ranges::stable_sort(comparison.ranking, {}, [&](std::size_t index) {
    const ComparedDesign& design = comparison.designs[index];
    return std::tuple(!design.trial.works(), !design.disqualified.empty(),
                      design.value ? comparison.measure.badness(*design.value) : unlimited);
  });
}

void find_close_calls(Comparison& comparison) {
  const auto& ranking = comparison.ranking;
  for (std::size_t first = 0; first < ranking.size(); ++first) {
    for (std::size_t second = first + 1; second < ranking.size(); ++second) {
      const ComparedDesign& a = comparison.designs[ranking[first]];
      const ComparedDesign& b = comparison.designs[ranking[second]];
      if (!a.disqualified.empty() || !b.disqualified.empty()) continue;
      const double least = resolution(a.trial.headline, b.trial.headline);
      if (too_close_to_call(*a.value, *b.value, least))
        comparison.close_calls.push_back(
            {ranking[first], ranking[second], relative_gap(*a.value, *b.value), least});
    }
  }
}

void weigh_chances(Comparison& comparison) {
  std::vector<const Trial*> running;
  for (const ComparedDesign& design : comparison.designs) {
    if (design.disqualified.empty()) running.push_back(&design.trial);
  }
  const std::vector<double> chances = win_chances(running, comparison.measure);
  auto chance = chances.begin();
  for (ComparedDesign& design : comparison.designs) {
    if (design.disqualified.empty() && chance != chances.end()) design.win_chance = *chance++;
  }
}

}  // namespace

Comparison compare(const std::vector<ScenarioSource>& sources, const std::optional<std::string>& by,
                   const StudyRunner& runner) {
  std::vector<Trial> trials;
  trials.reserve(sources.size());
  for (const ScenarioSource& source : sources) {
    trials.push_back(prepare_trial(source, {}));
    trials.back().require_working();
  }
  runner.run_all(trials, "designs");
  for (const Trial& trial : trials) {
    if (trial.trouble == Trouble::bad_input) trial.require_working();
  }
  Comparison comparison{.measure = by ? path_measure(trials, *by, "--by") : cost_measure(trials)};
  const Measure& measure = comparison.measure;
  comparison.why_this_measure =
      by ? fmt::format("{} is better", more_is_better(*by) ? "more" : "less") : why_measure(measure, trials);
  for (std::size_t index = 0; index < trials.size(); ++index) {
    const auto value = measure.of(trials[index]);
    comparison.designs.push_back({distinct_name(trials, index), trials[index], value,
                                  why_disqualified(trials[index], value, measure)});
  }
  rank(comparison);
  find_close_calls(comparison);
  weigh_chances(comparison);
  const ComparedDesign& winner = comparison.designs[comparison.ranking.front()];
  const Figures winning_inputs(scenario_text(*winner.trial.scenario));
  for (ComparedDesign& design : comparison.designs) {
    design.changes = changed_inputs(winning_inputs, Figures(scenario_text(*design.trial.scenario)));
    note_incomparable(comparison, winner, design);
  }
  return comparison;
}

}  // namespace clustersim
