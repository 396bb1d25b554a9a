
#include "models/units/lists.hpp"
#include "models/units/readable.hpp"
#include "sim/report/result_parts.hpp"
#include "sim/report/study/common.hpp"
#include "sim/report/study/study_reports.hpp"

namespace clustersim {
namespace {

std::string compare_verdict(const Comparison& comparison) {
  const Measure& measure = comparison.measure;
  const ComparedDesign& first = comparison.designs[comparison.ranking[0]];
  const ComparedDesign& second = comparison.designs[comparison.ranking[1]];
  if (!first.disqualified.empty()) return "No design wins: each is ruled out.";
  const std::string value = measure.readable(*first.value);
  if (!second.disqualified.empty())
    return fmt::format("{} wins, at a {} of {}: no other design qualifies.", first.name, measure.label(),
                       value);
  const auto& calls = comparison.close_calls;
  if (!calls.empty() && calls.front().better == comparison.ranking[0]) {
    const ComparedDesign& rival = comparison.designs[calls.front().worse];
    return fmt::format("{} and {} are too close to call on {}: {} against {}.", first.name, rival.name,
                       measure.label(), value, measure.readable(*rival.value));
  }
  return fmt::format("{} wins on {}: {}, against {} ({}) for {}.", first.name, measure.label(), value,
                     measure.readable(*second.value), relative_change(*first.value, *second.value),
                     second.name);
}

std::string verdict_with_chance(const Comparison& comparison) {
  const ComparedDesign& first = comparison.designs[comparison.ranking[0]];
  const bool in_doubt = std::ranges::any_of(comparison.designs, [](const ComparedDesign& design) {
    return design.trial.headline.forecast.uncertain();
  });
  if (!in_doubt || !first.win_chance || !comparison.designs[comparison.ranking[1]].disqualified.empty())
    return compare_verdict(comparison);
  return fmt::format("{} The chance that {} wins in practice is {}.", compare_verdict(comparison), first.name,
                     readable_chance(*first.win_chance));
}

Section forecasts_section(const Comparison& comparison) {
  Section section{"What a real team should expect"};
  for (const std::size_t index : comparison.ranking) {
    const ComparedDesign& design = comparison.designs[index];
    const Forecast& forecast = design.trial.headline.forecast;
    if (!design.trial.works() || !forecast.uncertain()) continue;
    std::string text = fmt::format("{}: {}", design.name, likely_text(forecast));
    if (design.win_chance) text += fmt::format("; {} chance of winning", readable_chance(*design.win_chance));
    if (forecast.deadline_probability)
      text +=
          fmt::format("; {} chance of meeting its deadline", readable_chance(*forecast.deadline_probability));
    section.notes.push_back(text + ".");
  }
  return section;
}

void note_unused_commitment(const Comparison& comparison, std::vector<std::string>& notes) {
  std::vector<std::string> unused;
  for (const ComparedDesign& design : comparison.designs) {
    const Headline& headline = design.trial.headline;
    if (design.trial.works() && headline.cost && headline.consumed < headline.cost)
      add_text(unused, "{} for {}", readable(*headline.cost - *headline.consumed), design.name);
  }
  if (unused.empty()) return;
  add_text(notes, "Unit costs leave out unused commitment, which the total cost includes: {}.",
           joined_by(unused, "; "));
}

Section ranking_table(const Comparison& comparison) {
  const Measure& measure = comparison.measure;
  const bool own_column = measure.name != "cost.total" && measure.name != "run.wall_time_s";
  Section section{.table = {{"#", "Design"}},
                  .alignment = fmt::format("rl{}r{}", own_column ? "r" : "", headline_alignment)};
  if (own_column) section.table[0].push_back(measure.label());
  section.table[0].emplace_back("Behind");
  add_headline_headings(section.table[0]);
  const auto& best = comparison.designs[comparison.ranking[0]].value;
  for (const std::size_t index : comparison.ranking) {
    const ComparedDesign& design = comparison.designs[index];
    const bool has_value = design.value && design.trial.works();
    TableRow row{std::to_string(section.table.size()), design.name};
    if (own_column) row.push_back(has_value ? measure.readable(*design.value) : "-");
    if (!design.disqualified.empty()) {
      row.emplace_back("ruled out");
      add_text(section.notes, "{} comes last: {}", design.name, design.disqualified);
    } else {
      row.push_back(index == comparison.ranking[0] ? "" : relative_change(*best, *design.value));
    }
    add_headline(design.trial, row);
    section.table.push_back(row);
  }
  add_text(section.notes, "Ranked by {}: {}.", measure.label(), comparison.why_this_measure);
  note_unused_commitment(comparison, section.notes);
  for (const CloseCall& call : comparison.close_calls) {
    const ComparedDesign& better = comparison.designs[call.better];
    const ComparedDesign& worse = comparison.designs[call.worse];
    const std::string why =
        call.gap == 0
            ? "are equal"
            : fmt::format("differ by {}, within the {} of {}", percent(call.gap), percent(call.resolution),
                          doubt_in_words(band_between(better.trial.headline, worse.trial.headline),
                                         better.trial.headline.chance + worse.trial.headline.chance));
    add_text(section.notes, "Too close to call: {} and {} {}.", better.name, worse.name, why);
  }
  for (const std::string& reason : comparison.incomparable)
    section.notes.push_back("Not like for like: " + reason);
  return section;
}

}  // namespace

Page compare_page(const Comparison& comparison) {
  Section bottlenecks{"Largest stall of each design"};
  Section inputs{.heading = "Inputs that differ from " + comparison.designs[comparison.ranking[0]].name,
                 .folded = true};
  for (const std::size_t index : comparison.ranking) {
    const ComparedDesign& design = comparison.designs[index];
    const Headline& headline = design.trial.headline;
    if (design.trial.works()) add_text(bottlenecks.notes, "{}: {}", design.name, headline.bottleneck_summary);
    if (!design.changes.empty())
      add_text(inputs.notes, "{}: {}", design.name, changes_in_words(design.changes, 6));
  }
  return {verdict_with_chance(comparison),
          {ranking_table(comparison), forecasts_section(comparison), bottlenecks, inputs}};
}

std::string compare_json(const Comparison& comparison) {
  OutputJson json = study_json("compare");
  json["ranked_by"] = comparison.measure.name;
  json["verdict"] = verdict_with_chance(comparison);
  json["win_probability"] = or_null(comparison.designs[comparison.ranking.front()].win_chance);
  for (const std::size_t index : comparison.ranking)
    json["ranking"].push_back(comparison.designs[index].name);
  json["too_close_to_call"] = OutputJson::array();
  for (const CloseCall& call : comparison.close_calls) {
    json["too_close_to_call"].push_back(
        {{"designs",
          OutputJson::array({comparison.designs[call.better].name, comparison.designs[call.worse].name})},
         {"difference", call.gap},
         {"resolution", call.resolution}});
  }
  json["incomparable"] = comparison.incomparable;
  std::vector<std::string> notes;
  note_unused_commitment(comparison, notes);
  json["notes"] = notes;
  for (const ComparedDesign& design : comparison.designs) {
    json["designs"].push_back(
        {{"name", design.name},
         {"file", design.trial.scenario->file},
         {"value", or_null(design.value)},
         {"win_probability", or_null(design.win_chance)},
         {"ruled_out", design.disqualified.empty() ? OutputJson() : OutputJson(design.disqualified)},
         {"differs_from_winner", changes_json(design.changes)}});
  }
  for (const ComparedDesign& design : comparison.designs) {
    OutputJson result =
        design.trial.result.empty() ? OutputJson{{"error", design.trial.error}} : result_of(design.trial);
    result["name"] = design.name;
    json["results"].push_back(std::move(result));
  }
  return json_text(json);
}

std::string compare_csv(const Comparison& comparison) {
  Csv csv;
  csv.texts({"rank", "name", "ranked_by", "value", "ruled_out"}).texts(csv_paths()).end_row();
  double rank = 0;
  for (const std::size_t index : comparison.ranking) {
    const ComparedDesign& design = comparison.designs[index];
    csv.number(++rank)
        .text(design.name)
        .text(comparison.measure.name)
        .number(design.value)
        .text(design.disqualified);
    add_figures(design.trial, csv);
    csv.end_row();
  }
  return csv.str();
}

}  // namespace clustersim
