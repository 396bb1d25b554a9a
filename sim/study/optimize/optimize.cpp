#include "sim/study/optimize/optimize.hpp"

#include <algorithm>
#include <utility>

#include "models/fields/codec.hpp"
#include "models/units/lists.hpp"
#include "models/units/readable.hpp"
#include "sim/scenario/document.hpp"
#include "sim/scenario/spec_json.hpp"
#include "sim/simulation/forecasting.hpp"
#include "sim/study/optimize/round_search.hpp"
#include "sim/study/runner/trial_line.hpp"

namespace clustersim {
namespace {

Sets joined(Sets first, const Sets& second) {
  for (const std::string& set : second) {
    if (std::ranges::count(first, set) == 0) first.push_back(set);
  }
  return first;
}

std::string why_no_layout(const Scenario& scenario, const LayoutSearch& search) {
  if (search.valid_splits == 0)
    return fmt::format("no layout divides the model evenly over {} GPUs with a batch of {}",
                       scenario.cluster.gpus(), *scenario.job->global_batch);
  return fmt::format("no layout fits in {} per GPU", readable_memory(scenario.cluster.node.gpu.memory));
}

/// First among the layouts that leave memory to spare and, for a job on Megatron-Core, that it launches.
LayoutSearch search_usable(const Scenario& scenario, const Options& options, LayoutSpace given,
                           SearchEffort effort, const TaskProgress& progress) {
  given.as_launched = true;
  LayoutSpace space = given;
  space.megatron_only = given.megatron_only || scenario.job->stack.tuned_matmuls;
  for (const double spare : {usual_spare_memory, given.spare_memory}) {
    space.spare_memory = spare;
    if (LayoutSearch search = search_layouts(scenario, options, space, effort, progress);
        !search.best.empty())
      return search;
  }
  return search_layouts(scenario, options, given, effort, progress);
}

Sets sets_as_launched(const LayoutChoice& choice, const Scenario& scenario) {
  Sets sets = choice.sets_over(scenario);
  if (megatron_blocks_sends(scenario.job->stack, choice.parallelism))
    sets.emplace_back("job.stack.overlap_pipeline=false");
  return sets;
}

/// One task: a cluster's best layouts, each with its whole run.
std::string search_cluster(const ScenarioSource& source, const OptimizePlan& plan, std::size_t layouts,
                           const StudyRunner& runner, const TaskProgress& progress) {
  Json json{{"layouts", Json::array()}, {"simulated", 0}, {"open_gap", 0}};
  const auto add = [&](const Sets& sets, const std::string& summary) {
    json["layouts"].push_back(
        {{"sets", sets}, {"summary", summary}, {"record", trial_line(runner, prepare_trial(source, sets))}});
  };
  try {
    const Scenario scenario = read_with_any_layout(source);
    if (scenario.job->model.emulated()) {
      add({}, "");
    } else if (scenario.job->generation) {
      const auto varies = [&](const char* path) {
        return std::ranges::count(plan.choices.axes, path, &Axis::path) > 0;
      };
      const RoundSearch search =
          search_rounds(scenario, runner.options, plan.space,
                        {varies("job.rl.generation_gpus"),
                         varies("job.generation.tensor") || varies("job.generation.expert")},
                        progress);
      json["simulated"] = search.simulated;
      for (const RoundChoice& choice : std::span(search.best).first(std::min(layouts, search.best.size())))
        add(choice.sets, choice.summary);
      if (search.best.empty())
        json["error"] = "no generator layout, with a trainer layout if there is a trainer, fits in memory";
    } else {
      const LayoutSearch search = search_usable(scenario, runner.options, plan.space,
                                                {layouts, plan.effort.most_simulations}, progress);
      json["simulated"] = search.simulated;
      json["open_gap"] = search.open_gap;
      for (const RankedLayout& ranked : search.best)
        add(sets_as_launched(ranked.choice, scenario), ranked.choice.summary());
      if (search.best.empty()) json["error"] = why_no_layout(scenario, search);
    }
  } catch (const InputError& error) {
    json["error"] = fmt::format("{}: {}", error.problems.front().path, error.problems.front().message);
  }
  return dumped(json);
}

Tasks tasks_for(const ScenarioSource& source, const std::vector<Sets>& choices, const OptimizePlan& plan,
                Goal goal, const StudyRunner& runner) {
  const std::size_t layouts =
      goal == Goal::layout ? (plan.effort.layouts + choices.size() - 1) / choices.size() : 1;
  std::string identity = fmt::format("{} {} {} {}", layouts, plan.effort.most_simulations,
                                     plan.space.megatron_only, plan.space.tunes);
  for (const LayoutField field : plan.space.kept) identity += fmt::format(" {}", name_of(field));
  std::optional<InputError> first_error;
  std::size_t readable_choices = 0;
  for (const Sets& choice : choices) {
    identity += fmt::format(" {}", fmt::join(choice, " "));
    try {
      identity += runner.identity(read_with_any_layout(source.with(choice)));
      ++readable_choices;
    } catch (const InputError& error) {
      if (!first_error) first_error = error;
    }
  }
  if (readable_choices == 0) throw InputError(first_error->problems);
  return {"clusters", identity, choices.size(), [&, layouts](std::size_t index) {
            // The runner counts several clusters itself.
            return search_cluster(source.with(choices[index]), plan, layouts, runner,
                                  choices.size() == 1 ? runner.progress : nullptr);
          }};
}

void add_contenders(Optimum& optimum, const ScenarioSource& source, const Sets& fixed, const Sets& choice,
                    const std::string& line) {
  const Json json = Json::parse(line);
  optimum.simulated += json["simulated"].get<std::size_t>();
  optimum.open_gap = std::max(optimum.open_gap, json["open_gap"].get<double>());
  if (json.contains("error"))
    optimum.contenders.push_back(
        {choice, "", {.sets = choice, .trouble = Trouble::cannot_work, .error = json["error"]}});
  for (const Json& layout : json["layouts"]) {
    Trial trial = prepare_trial(source, joined(joined(fixed, choice), layout["sets"].get<Sets>()));
    fill_trial(trial, layout["record"]);
    optimum.contenders.push_back({choice, layout["summary"], std::move(trial)});
  }
}

std::string why_ruled_out(const Optimum& optimum, const Contender& contender) {
  const Trial& trial = contender.trial;
  if (const std::optional<double> chance = trial.headline.forecast.deadline_probability;
      optimum.goal != Goal::layout && chance && *chance < trial.scenario->job->confidence)
    return trial.headline.misses_deadline ? "misses the deadline"
                                          : readable_chance(*chance) + " chance of the deadline";
  if (!optimum.budget) return "";
  if (!trial.headline.cost) return "has no price";
  // With replicas, the budget must hold as surely as the deadline.
  const std::optional<Spread>& spread = trial.headline.money.total_spread;
  const Dollars cost = spread ? Dollars{spread->at_confidence} : *contender.invoice;
  return cost > *optimum.budget ? "over the budget" : "";
}

/// The forecast has drawn more runs than the one that the result shows.
void average_luck(Contender& contender) {
  Headline& headline = contender.trial.headline;
  const Forecast& forecast = headline.forecast;
  if (headline.wall_time_spread || forecast.luck_spread == 0) return;
  headline.chance /= 4;  // The mean is of 16 draws or more, or is as sure.
  const double longer = forecast.simulated_mean / headline.wall_time;
  contender.wall_time = forecast.simulated_mean;
  if (headline.cost)
    contender.invoice = invoice_at(*contender.trial.scenario, forecast.bill, contender.wall_time);
  *contender.time *= longer;
  *contender.cost *= headline.cost > Dollars{} ? *contender.invoice / *headline.cost : longer;
}

void measure(Optimum& optimum) {
  std::vector<Trial> trials = mapped(optimum.contenders, &Contender::trial);
  optimum.time_measure = time_measure(trials);
  optimum.cost_measure = cost_measure(trials);
  for (Contender& contender : optimum.contenders) {
    contender.ruled_out = contender.trial.error;
    if (!contender.trial.works()) continue;
    contender.wall_time = contender.trial.headline.wall_time;
    contender.invoice = contender.trial.headline.cost;
    contender.time = optimum.time_measure.of(contender.trial);
    contender.cost = optimum.cost_measure.of(contender.trial);
    const bool steps = contender.time && contender.cost;
    if (steps) average_luck(contender);
    contender.ruled_out = steps ? why_ruled_out(optimum, contender) : "finishes no step";
  }
}

void rank_designs(Optimum& optimum) {
  auto& contenders = optimum.contenders;
  const auto time = [](const Contender& contender) { return contender.time.value_or(unlimited); };
  const auto cost = [](const Contender& contender) { return contender.cost.value_or(unlimited); };
  std::ranges::stable_sort(contenders, {}, [&](const Contender& contender) {
    return std::pair(time(contender), cost(contender));
  });
  const auto score = [&](const Contender& contender) {
    return optimum.goal == Goal::cheapest ? cost(contender) : time(contender);
  };
  double cheapest = unlimited;
  for (std::size_t index = 0; index < contenders.size(); ++index) {
    Contender& contender = contenders[index];
    contender.on_front = cost(contender) < cheapest;
    cheapest = std::min(cheapest, cost(contender));
    if (contender.ruled_out.empty() && (!optimum.best || score(contender) < score(contenders[*optimum.best])))
      optimum.best = index;
  }
  if (!optimum.best) return;
  const Contender& best = contenders[*optimum.best];
  for (Contender& contender : contenders) {
    contender.close_to_best = &contender != &best && contender.ruled_out.empty() &&
                              too_close_to_call(score(contender), score(best),
                                                resolution(contender.trial.headline, best.trial.headline));
  }
}

}  // namespace

Optimum optimize(const ScenarioSource& source, const OptimizePlan& plan, const StudyRunner& runner) {
  const Scenario scenario = read_with_any_layout(source);
  Optimum optimum{.deadline = plan.deadline ? plan.deadline : scenario.job->deadline, .budget = plan.budget};
  if (plan.deadline || !plan.choices.axes.empty()) optimum.goal = Goal::cheapest;
  if (plan.budget) optimum.goal = Goal::fastest;
  if (optimum.goal == Goal::layout && scenario.job->model.emulated())
    throw InputError(
        {{"job.model",
          "has a fixed step time, so there is no layout to search; use --vary to compare clusters",
          scenario.file}});
  const Sets fixed = fixed_by(plan, source);
  const ScenarioSource held = source.with(fixed);
  const std::vector<Sets> choices = cluster_choices(plan, held);
  const bool priced = std::ranges::any_of(plan.choices.axes,
                                          [](const Axis& axis) { return axis.path.starts_with("prices"); });
  if (plan.budget && !priced && !(scenario.prices && scenario.prices->prices_gpus()))
    throw InputError({{"prices.gpu_hour", "is missing, and --budget needs it", scenario.file}});

  const std::vector<std::string> lines =
      runner.run_tasks(tasks_for(held, choices, plan, optimum.goal, runner));
  for (std::size_t index = 0; index < choices.size(); ++index)
    add_contenders(optimum, source, fixed, choices[index], lines[index]);
  measure(optimum);
  rank_designs(optimum);
  if (Trial present = runner.run(source); present.works()) optimum.present = std::move(present);
  if (optimum.best) {
    const ScenarioSource winner = source.with(optimum.contenders[*optimum.best].trial.sets);
    optimum.written = compact_text(Document(winner.text, winner.path, winner.sets, winner.files).merged());
  }
  return optimum;
}

}  // namespace clustersim
