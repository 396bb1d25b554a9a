#include <algorithm>

#include "models/fields/codec.hpp"
#include "models/units/lists.hpp"
#include "models/units/readable.hpp"
#include "models/workload/parallelism/placement.hpp"
#include "sim/report/result_parts.hpp"
#include "sim/report/study/common.hpp"
#include "sim/report/study/study_reports.hpp"
#include "sim/scenario/spec_json.hpp"

namespace clustersim {
namespace {

std::string cluster_in_words(const Contender& contender) { return joined_by(contender.choice, ", "); }

std::string limits_in_words(const Optimum& optimum) {
  std::vector<std::string> limits;
  if (optimum.budget) limits.push_back(readable(*optimum.budget));
  if (optimum.deadline) limits.push_back(readable(*optimum.deadline));
  return limits.empty() ? "" : fmt::format(" within {}", fmt::join(limits, " and "));
}

std::string no_winner(const Optimum& optimum) {
  const Contender& first = optimum.contenders.front();
  if (!first.time) return fmt::format("No design works: {}.", first.ruled_out);
  const auto cheapest = std::ranges::min_element(
      optimum.contenders, {}, [](const Contender& c) { return c.cost.value_or(unlimited); });
  const Forecast& forecast = first.trial.headline.forecast;
  const std::string chance = forecast.uncertain() && forecast.deadline_probability
                                 ? fmt::format(" and has {} chance of meeting the deadline",
                                               readable_chance(*forecast.deadline_probability))
                                 : "";
  return fmt::format(
      "No design finishes{}: the fastest takes {}{}, and the cheapest {}. --vary gives other choices.",
      limits_in_words(optimum), optimum.time_measure.readable(*first.time), chance,
      optimum.cost_measure.readable(cheapest->cost.value_or(0)));
}

std::string optimize_verdict(const Optimum& optimum) {
  if (!optimum.best) return no_winner(optimum);
  const Contender& best = optimum.contenders[*optimum.best];
  const Headline& headline = best.trial.headline;
  const std::string gpus = with_commas(best.trial.scenario->cluster.gpus());
  std::string text =
      optimum.goal == Goal::layout
          ? fmt::format("The best layout on {} GPUs is {}: {} per step", gpus, best.layout,
                        readable(headline.step_time))
          : fmt::format("The {} design{} has {} GPUs ({}): {} per step", name_of(optimum.goal),
                        limits_in_words(optimum), gpus, cluster_in_words(best), readable(headline.step_time));
  text += fmt::format(", {} in total{}.", readable(best.wall_time),
                      best.invoice ? ", for " + readable(*best.invoice) : "");
  const ClusterSpec& cluster = best.trial.scenario->cluster;
  if (cluster.racks) {
    text += fmt::format(" Each rack trains on {} GPUs, and keeps {}.", cluster.gpus_per_domain(),
                        counted(cluster.nvlink.spares_per_domain, "spare tray"));
  }
  if (cluster.sites() > 1) {
    text += fmt::format(" Its {} parallelism crosses between the sites.",
                        name_of(outermost_dimension(best.trial.scenario->job->parallelism, cluster.gpus())));
  }
  const auto close =
      static_cast<std::size_t>(std::ranges::count_if(optimum.contenders, &Contender::close_to_best));
  return close == 0 ? text
                    : fmt::format("{} It is too close to call against {}.", text, counted(close, "other"));
}

/// The stall that a runner-up has most in excess of the best's.
std::string why_it_lost(const Headline& loser, const Headline& winner) {
  std::size_t worst = 0;
  const auto excess = [&](std::size_t cause) {
    return loser.breakdown.amounts[cause] - winner.breakdown.amounts[cause];
  };
  for (std::size_t cause = 1; cause < loser.breakdown.amounts.size(); ++cause) {
    if (excess(cause) > excess(worst)) worst = cause;
  }
  return fmt::format("slower: {}", in_words(static_cast<Cause>(worst)));
}

std::string marks(const Optimum& optimum, std::size_t index) {
  const Contender& contender = optimum.contenders[index];
  std::vector<std::string> all;
  if (optimum.best == index) all.emplace_back("<- best");
  if (optimum.goal != Goal::layout && contender.on_front) all.emplace_back("front");
  if (!contender.ruled_out.empty()) all.push_back(contender.ruled_out);
  if (optimum.goal == Goal::layout && contender.ruled_out.empty() && optimum.best != index)
    all.push_back(why_it_lost(contender.trial.headline, optimum.contenders[*optimum.best].trial.headline));
  if (contender.close_to_best) all.emplace_back("too close to call");
  return joined_by(all, ", ");
}

std::vector<std::string> notes(const Optimum& optimum) {
  std::vector<std::string> lines;
  const auto generates = [](const Contender& contender) {
    return contender.trial.scenario && contender.trial.scenario->job->generation;
  };
  const bool on_racks = std::ranges::any_of(optimum.contenders, [](const Contender& contender) {
    return contender.trial.scenario && contender.trial.scenario->cluster.nodes_per_domain() > 1;
  });
  if (std::ranges::any_of(optimum.contenders, generates)) {
    add_text(lines,
             "Simulated {} of the generator, and of the trainer if there is one. The search is not "
             "exhaustive, so a faster one may exist.",
             counted(optimum.simulated, "layout"));
  } else if (optimum.simulated > 0) {
    add_text(
        lines, "Simulated {}. {}", counted(optimum.simulated, "layout"),
        optimum.open_gap == 0
            ? fmt::format("Every other layout runs out of memory, {}or provably has no faster step.",
                          on_racks ? "splits a tensor or expert group across racks, " : "")
            : fmt::format("An untried layout could be at most {} faster; a larger --effort narrows that.",
                          percent(optimum.open_gap)));
  }
  if (!optimum.best) return lines;
  const Headline& best = optimum.contenders[*optimum.best].trial.headline;
  if (const Forecast& forecast = best.forecast; forecast.uncertain()) {
    const std::optional<double> chance = forecast.deadline_probability;
    add_text(
        lines, "These times and costs are as simulated{}. The best likely takes {}{}.",
        optimum.contenders[*optimum.best].wall_time == best.wall_time ? ""
                                                                      : ", averaged over random failures",
        likely_text(forecast),
        chance ? fmt::format(", and has {} chance of meeting the deadline", readable_chance(*chance)) : "");
  }
  if (std::ranges::count(optimum.contenders[*optimum.best].trial.sets, "job.stack.overlap_pipeline=false") >
      0)
    lines.emplace_back(
        "Its pipeline sends are blocking, since Megatron-Core overlaps them only with an interleaved "
        "schedule.");
  if (const auto& present = optimum.present) {
    add_text(lines, "With its current layout, the scenario takes {} per step, and {}{} in total.",
             readable(present->headline.step_time), readable(present->headline.wall_time),
             present->headline.cost ? " for " + readable(*present->headline.cost) : "");
  }
  if (optimum.goal == Goal::layout) {
    if (best.forecast.deadline_probability.value_or(1) <
        optimum.contenders[*optimum.best].trial.scenario->job->confidence)
      lines.emplace_back("Even so it may miss job.deadline; --deadline also searches the number of nodes.");
    return lines;
  }
  add_text(lines,
           R"("front" marks the Pareto front: no other design is as good in both {} and {}. A choice that )"
           "has no price counts as free.",
           optimum.time_measure.label(), optimum.cost_measure.label());
  return lines;
}

Section contenders_table(const Optimum& optimum) {
  Section section{.table = {{"Layout", "Step", "Memory", "MFU", "Wall time", "Cost"}},
                  .alignment = "lrrrrrl",
                  .notes = notes(optimum)};
  const auto split = [](const std::string& set) {
    return std::pair(set.substr(0, set.find('=')), set.substr(set.find('=') + 1));
  };
  const Sets& widest = std::ranges::max_element(optimum.contenders, {}, [](const Contender& c) {
                         return c.choice.size();
                       })->choice;
  for (std::size_t at = 0; at < widest.size(); ++at) {
    section.table[0].insert(section.table[0].begin() + static_cast<std::ptrdiff_t>(at),
                            split(widest[at]).first);
    section.alignment.insert(0, "r");
  }
  for (std::size_t index = 0; index < optimum.contenders.size(); ++index) {
    const Contender& contender = optimum.contenders[index];
    const Headline& headline = contender.trial.headline;
    TableRow row = mapped(contender.choice, [&](const std::string& set) { return split(set).second; });
    row.resize(widest.size());
    row.push_back(contender.layout);
    if (contender.trial.works()) {
      row.insert(row.end(), {readable(headline.step_time),
                             headline.peak_memory ? readable_memory(*headline.peak_memory) : "-",
                             headline.mfu ? percent(*headline.mfu) : "-", readable(contender.wall_time),
                             contender.invoice ? readable(*contender.invoice) : "-"});
    }
    row.resize(section.alignment.size() - 1, "-");
    row.push_back(marks(optimum, index));
    section.table.push_back(std::move(row));
  }
  return section;
}

OutputJson contender_json(const Contender& contender) {
  const Trial& trial = contender.trial;
  OutputJson json{{"set", trial.sets}, {"layout", contender.layout}};
  if (!trial.works()) {
    json["error"] = trial.error;
    return json;
  }
  json["gpus"] = trial.scenario->cluster.gpus();
  json["step_time_s"] = trial.headline.step_time;
  json["wall_time_s"] = trial.headline.wall_time;
  json["cost"] = or_null(trial.headline.cost);
  json["mean_wall_time_s"] = contender.wall_time;
  json["mean_cost"] = or_null(contender.invoice);
  json["deadline_probability"] = or_null(trial.headline.forecast.deadline_probability);
  json["ruled_out"] = contender.ruled_out.empty() ? OutputJson() : OutputJson(contender.ruled_out);
  json["too_close_to_call"] = contender.close_to_best;
  if (trial.scenario->job->model.emulated() || trial.scenario->job->generation) return json;
  const MegatronFlags megatron = megatron_flags(*trial.scenario);
  json["megatron_flags"] = joined_by(megatron.flags, " ");
  json["megatron_environment"] = megatron.environment;
  json["megatron_caveats"] = megatron.caveats;
  return json;
}

}  // namespace

Page optimize_page(const Optimum& optimum) {
  Page page{optimize_verdict(optimum), {contenders_table(optimum)}};
  if (!optimum.best) return page;
  const Trial& best = optimum.contenders[*optimum.best].trial;
  page.sections.push_back({.heading = "As flags for clustersim", .code = set_flags(best.sets)});
  if (!best.scenario->job->model.emulated() && !best.scenario->job->generation) {
    MegatronFlags megatron = megatron_flags(*best.scenario);
    add_text(megatron.caveats, "Launch with {} in the environment.", joined_by(megatron.environment, " "));
    page.sections.push_back({.heading = "As flags for Megatron-LM",
                             .notes = megatron.caveats,
                             .code = joined_by(megatron.flags, " \\\n")});
  }
  page.sections.push_back({.heading = "As a scenario", .code = optimum.written, .folded = true});
  return page;
}

std::string optimize_json(const Optimum& optimum) {
  OutputJson json = study_json("optimize");
  json["goal"] = name_of(optimum.goal);
  json["verdict"] = optimize_verdict(optimum);
  json["deadline_s"] = or_null(optimum.deadline);
  json["budget"] = or_null(optimum.budget);
  json["layouts_simulated"] = optimum.simulated;
  json["open_gap"] = optimum.open_gap;
  json["best"] = nullptr;
  if (optimum.best) {
    const Contender& best = optimum.contenders[*optimum.best];
    json["best"] = contender_json(best);
    json["best"]["scenario"] = scenario_json(*best.trial.scenario);
    json["best"]["result"] = result_of(best.trial);
  }
  json["pareto"] = OutputJson::array();
  for (const Contender& contender : optimum.contenders) {
    if (contender.on_front) json["pareto"].push_back(contender_json(contender));
    json["designs"].push_back(contender_json(contender));
  }
  json["notes"] = notes(optimum);
  return json_text(json);
}

std::string optimize_csv(const Optimum& optimum) {
  Csv csv;
  csv.texts({"set", "layout"})
      .texts(csv_paths())
      .texts({"best", "front", "too_close_to_call", "ruled_out"})
      .end_row();
  for (std::size_t index = 0; index < optimum.contenders.size(); ++index) {
    const Contender& contender = optimum.contenders[index];
    csv.text(joined_by(contender.trial.sets, " ")).text(contender.layout);
    add_figures(contender.trial, csv);
    csv.number(optimum.best == index)
        .number(contender.on_front)
        .number(contender.close_to_best)
        .text(contender.ruled_out)
        .end_row();
  }
  return csv.str();
}

}  // namespace clustersim
