#include "sim/study/advise/advise.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "models/units/lists.hpp"
#include "sim/scenario/validate/validate.hpp"
#include "sim/study/advise/levers.hpp"
#include "sim/study/optimize/round_search.hpp"

namespace clustersim {
namespace {

using Kind = Lever::Kind;

constexpr double least_saving = 0.001;
/// A larger purchase is passed over unless it saves this much more of the run.
constexpr double worth_buying_more = 0.01;

/// Dollars first. Under a committed term, a faster run saves none.
std::pair<double, double> merit(const Suggestion& suggestion) {
  return {suggestion.saving.share, suggestion.saving.time_share};
}

/// With fewer GPUs in each rack, the old layout seldom fits or divides the batch.
Lever fewer_trays_lever(const Scenario& scenario, const StudyRunner& runner) {
  Lever lever;
  for (const int domain : usual_rack_domains(scenario.cluster.node)) {
    if (domain >= scenario.cluster.gpus_per_domain()) continue;
    Change change{fmt::format("Train on {} GPUs of each rack, and keep the rest as spares", domain),
                  {fmt::format("cluster.nvlink.domain={}", domain)}};
    lever.steps.push_back(change);
    if (scenario.job->model.emulated() || scenario.job->generation) continue;
    Scenario fewer = scenario;
    fewer.cluster.nvlink.domain = domain;
    fill_racks(fewer.cluster);
    if (const auto layout =
            best_layout(fewer, runner.options, {.spare_memory = usual_spare_memory}, runner.progress)) {
      change.summary += ", with another layout: " + layout->summary();
      append(change.sets, layout->sets_over(fewer));
      lever.steps.push_back(std::move(change));
    }
  }
  return lever;
}

std::vector<Lever> levers_for(const Trial& design, const StudyRunner& runner) {
  std::vector<Lever> levers = network_levers(design);
  if (design.scenario->cluster.racks && stalls_on(design, {Cause::waiting_for_nodes}))
    levers.push_back(fewer_trays_lever(*design.scenario, runner));
  for (const auto& more : {power_levers(*design.scenario), data_levers(design), resilience_levers(design)})
    append(levers, more);
  if (design.scenario->job->model.emulated()) return levers;
  if (design.scenario->job->generation) {
    append(levers, generation_levers(design, runner.options, runner.progress));
    return levers;
  }
  append(levers, software_levers(*design.scenario));
  if (const auto layout = best_layout(*design.scenario, runner.options,
                                      {.spare_memory = usual_spare_memory, .tunes = true}, runner.progress))
    levers.push_back(
        {Kind::setting, {{"Another layout: " + layout->summary(), layout->sets_over(*design.scenario)}}});
  return levers;
}

std::optional<Suggestion> choose_improvement(const std::vector<Suggestion>& steps) {
  if (steps.empty()) return std::nullopt;
  const Suggestion& best = *std::ranges::max_element(steps, {}, merit);
  const double slack =
      best.unpriced ? std::min(worth_buying_more, best.saving.time_share / 10) : least_saving / 10;
  const auto enough = std::ranges::find_if(steps, [&](const Suggestion& step) {
    return &step == &best || (step.saving.share >= best.saving.share - slack &&
                              step.saving.time_share >= best.saving.time_share - slack);
  });
  const Saving& saving = enough->saving;
  const bool pays = saving.share >= least_saving ||
                    saving.time_share >= (saving.share < 0 ? worth_buying_more : least_saving);
  return pays ? std::optional(*enough) : std::nullopt;
}

bool is_harmless(const Trial& design, const Suggestion& cut) {
  const bool newly_late = cut.trial.headline.misses_deadline && !design.headline.misses_deadline;
  return cut.saving.time_share >= -tolerated_slowdown && !newly_late;
}

/// A cut that is on the invoice must pay for the time that it loses.
std::optional<Suggestion> choose_cut(const std::vector<Suggestion>& harmless) {
  std::optional<Suggestion> chosen;
  for (const Suggestion& step : harmless) {
    if (step.unpriced || step.saving.share > (chosen ? chosen->saving.share : 0)) chosen = step;
  }
  return chosen;
}

/// A change of several parts is dropped where one of its parts does as well alone.
bool is_redundant(const Suggestion& whole, const std::vector<Suggestion>& all) {
  const auto field = [](const std::string& set) { return set.substr(0, set.find('=')); };
  return std::ranges::any_of(all, [&](const Suggestion& part) {
    const bool inside = part.trial.sets.size() < whole.trial.sets.size() &&
                        std::ranges::all_of(
                            part.trial.sets,
                            [&](const std::string& set) {
                              return std::ranges::count(whole.trial.sets, field(set), field) > 0;
                            });
    return inside && part.saving.share >= whole.saving.share - worth_buying_more &&
           part.saving.time_share >= whole.saving.time_share - worth_buying_more;
  });
}

void rank_changes(std::vector<Suggestion>& changes) {
  const std::vector<Suggestion> all = changes;
  std::erase_if(changes, [&](const Suggestion& change) { return is_redundant(change, all); });
  std::ranges::stable_sort(changes, std::greater{}, merit);
  for (std::size_t at = 0; at + 1 < changes.size(); ++at) {
    const Saving lead = saving_of(changes[at + 1].trial, changes[at].trial);
    changes[at].close_to_next = lead.too_close_to_call || merit(changes[at]) == merit(changes[at + 1]);
  }
}

struct Adviser {
  const ScenarioSource& source;
  const StudyRunner& runner;
  Advice& advice;

  /// By lever, the steps that work, each made on top of `base` and measured against it.
  [[nodiscard]] std::vector<std::vector<Suggestion>> try_out(const std::vector<Lever>& levers,
                                                             const Trial& base) const {
    std::vector<Sets> variants;
    for (const Lever& lever : levers) {
      for (const Change& step : lever.steps) variants.push_back(step.sets);
    }
    const std::vector<Trial> trials = runner.run_all(source.with(base.sets), variants, "changes");
    advice.simulated += trials.size();
    std::vector<std::vector<Suggestion>> all;
    auto trial = trials.begin();
    for (const Lever& lever : levers) {
      std::vector<Suggestion>& steps = all.emplace_back();
      for (const Change& step : lever.steps) {
        if (trial->works())
          steps.push_back({step.summary, *trial, saving_of(base, *trial), lever.unpriced()});
        ++trial;
      }
    }
    return all;
  }

  void find_changes() const {
    for (const auto& steps : try_out(levers_for(advice.design, runner), advice.design)) {
      if (const auto chosen = choose_improvement(steps)) advice.changes.push_back(*chosen);
    }
    rank_changes(advice.changes);
  }

  /// By lever, its steps before the first that harms `base` or cannot work. Deeper ones are not simulated.
  [[nodiscard]] std::vector<std::vector<Suggestion>> cut_until_harmful(const std::vector<Lever>& levers,
                                                                       const Trial& base) const {
    std::vector<std::vector<Suggestion>> harmless(levers.size());
    for (std::size_t depth = 0;; ++depth) {
      std::vector<Lever> next = mapped(levers, [](const Lever& lever) { return Lever{lever.kind}; });
      for (std::size_t at = 0; at < levers.size(); ++at) {
        if (harmless[at].size() == depth && depth < levers[at].steps.size())
          next[at].steps = {levers[at].steps[depth]};
      }
      if (std::ranges::all_of(next, [](const Lever& lever) { return lever.steps.empty(); })) return harmless;
      const auto tried = try_out(next, base);
      for (std::size_t at = 0; at < levers.size(); ++at) {
        if (!tried[at].empty() && is_harmless(base, tried[at].front())) append(harmless[at], tried[at]);
      }
    }
  }

  /// A bottleneck leaves everything else idle, so a cut must also be harmless once the first change is made.
  void find_cuts() const {
    std::vector<Lever> levers = cuts(*advice.design.scenario);
    if (!advice.changes.empty() && advice.changes.front().saving.time_share > tolerated_slowdown) {
      const auto once_mended = cut_until_harmful(levers, advice.changes.front().trial);
      for (std::size_t at = 0; at < levers.size(); ++at) levers[at].steps.resize(once_mended[at].size());
    }
    for (const auto& steps : cut_until_harmful(levers, advice.design)) {
      if (const auto chosen = choose_cut(steps)) advice.overbuilt.push_back(*chosen);
    }
    std::ranges::stable_sort(advice.overbuilt, std::greater{}, merit);
  }

  void find_sensitivities() const {
    const std::vector<NumericInput> inputs = uncertain_inputs(*advice.design.scenario);
    std::vector<Sets> variants;
    for (const NumericInput& input : inputs)
      variants.insert(variants.end(), {Sets{input.set(1 - input_swing)}, Sets{input.set(1 + input_swing)}});
    StudyRunner for_headlines = runner;
    for_headlines.result_json = [](const Result&) { return std::string("{}"); };
    const std::vector<Trial> trials = for_headlines.run_all(source, variants, "inputs");
    advice.simulated += trials.size();
    const auto saving = [&](std::size_t at) {
      return trials[at].works() ? std::optional(saving_of(advice.design, trials[at])) : std::nullopt;
    };
    for (std::size_t at = 0; at < inputs.size(); ++at)
      advice.sensitivities.push_back(
          {inputs[at].path(), inputs[at].text(), saving(2 * at), saving(2 * at + 1)});
    std::ranges::stable_sort(advice.sensitivities, std::greater{}, &Sensitivity::swing);
  }
};

}  // namespace

double Sensitivity::swing() const {
  const auto size = [](const std::optional<Saving>& saving) {
    return saving ? std::max(std::abs(saving->share), std::abs(saving->time_share)) : 0;
  };
  return std::max(size(lower), size(higher));
}

Advice advise(const ScenarioSource& source, const StudyRunner& runner) {
  refuse_phases(source.scenario(), "advise");
  Advice advice{runner.run(source)};
  const Trial& design = advice.design;
  if (design.trouble == Trouble::out_of_memory)
    throw Infeasible("{}: {}; `optimize` searches for a layout that fits", design.scenario->file,
                     design.error);
  design.require_working();
  const Adviser adviser{source, runner, advice};
  adviser.find_changes();
  adviser.find_cuts();
  adviser.find_sensitivities();
  return advice;
}

}  // namespace clustersim
