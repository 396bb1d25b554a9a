#include <cmath>

#include "models/units/lists.hpp"
#include "models/units/readable.hpp"
#include "sim/report/study/common.hpp"
#include "sim/report/study/study_reports.hpp"
#include "sim/simulation/run_notes.hpp"

namespace clustersim {
namespace {

constexpr double least_swing = 0.001;

std::string advise_verdict(const Advice& advice) {
  const Headline& headline = advice.design.headline;
  const std::string now =
      fmt::format("{} takes {}{}.", advice.design.scenario->name, readable(headline.wall_time),
                  headline.cost ? " and " + readable(*headline.cost) : "");
  if (advice.changes.empty())
    return fmt::format("{} None of the {} tried saves anything.", now, counted(advice.simulated, "variant"));
  const Suggestion& first = advice.changes.front();
  return fmt::format("{} The best change saves {}{}. {}.", now, saving_in_words(first.saving),
                     first.saving.too_close_to_call ? ", which is too close to call" : "", first.summary);
}

/// The most that an unpriced purchase may add to each GPU-hour of the shorter run.
std::optional<Dollars> break_even(const Suggestion& change) {
  if (!change.unpriced || !change.saving.dollars || change.saving.dollars->si <= 0) return std::nullopt;
  return *change.saving.dollars /
         (change.trial.headline.wall_time / hours(1) * change.trial.scenario->cluster.gpus());
}

std::string remarks(const Suggestion& change, bool is_cut) {
  std::vector<std::string> all;
  if (const auto price = is_cut ? std::nullopt : break_even(change)) {
    add_text(all, "unpriced: worth it if it adds under {} per GPU-hour", readable(*price));
  } else if (change.unpriced) {
    all.emplace_back(is_cut ? "not counting the lower price" : "unpriced");
  }
  if (!is_cut && change.saving.too_close_to_call) {
    all.emplace_back("too close to call");
  } else if (change.close_to_next) {
    all.emplace_back("too close to call against the next");
  }
  return joined_by(all, "; ");
}

Section suggestions(const std::string& heading, const std::vector<Suggestion>& changes, bool is_cut) {
  Section section{heading};
  for (const Suggestion& change : changes) {
    const std::string remark = remarks(change, is_cut);
    section.steps.push_back(
        {fmt::format("{}. {} {}{}.", change.summary, is_cut && change.saving.share < 0 ? "Loses" : "Saves",
                     saving_in_words(change.saving, is_cut && change.saving.share < 0 ? -1 : 1),
                     remark.empty() ? "" : fmt::format(" ({})", remark)),
         set_flags(change.trial.sets)});
  }
  return section;
}

Section sensitivities(const Advice& advice) {
  const std::string swing = fmt::format("{:g}%", input_swing * 100);
  const bool priced = advice.design.headline.cost.has_value();
  Section section{.heading = "Sensitivity to the inputs",
                  .table = {{"Input", "Now", "Time at -" + swing, "at +" + swing}},
                  .alignment = priced ? "lrrrrr" : "lrrr"};
  if (priced) section.table[0].insert(section.table[0].end(), {"Cost at -" + swing, "at +" + swing});
  std::vector<std::string> moot;
  for (const Sensitivity& input : advice.sensitivities) {
    if (input.swing() < least_swing && input.lower && input.higher) {
      moot.push_back(input.path);
      continue;
    }
    const auto change = [](const std::optional<Saving>& saving, double Saving::* share) {
      return saving ? relative_change(1, 1 - (*saving).*share) : "cannot run";
    };
    TableRow row{input.path, input.value, change(input.lower, &Saving::time_share),
                 change(input.higher, &Saving::time_share)};
    if (priced)
      row.insert(row.end(), {change(input.lower, &Saving::share), change(input.higher, &Saving::share)});
    section.table.push_back(std::move(row));
  }
  if (section.table.size() == 1) section.table.clear();
  if (!moot.empty()) add_text(section.notes, "Under {}: {}.", percent(least_swing), fmt::join(moot, ", "));
  return section;
}

OutputJson suggestions_json(const std::vector<Suggestion>& changes, bool is_cut) {
  OutputJson json = OutputJson::array();
  for (const Suggestion& change : changes) {
    json.push_back({{"summary", change.summary},
                    {"set", change.trial.sets},
                    {"saves_dollars", or_null(change.saving.dollars)},
                    {"saves_s", change.saving.time},
                    {"unpriced", change.unpriced},
                    {"break_even_gpu_hour", or_null(is_cut ? std::nullopt : break_even(change))},
                    {"too_close_to_call", change.saving.too_close_to_call},
                    {"too_close_to_next", change.close_to_next},
                    {"result", result_of(change.trial)}});
  }
  return json;
}

OutputJson effect_json(const std::optional<Saving>& saving) {
  if (!saving) return nullptr;
  return {{"saves_s", saving->time}, {"saves_dollars", or_null(saving->dollars)}};
}

bool has_two_sides(const Advice& advice) {
  const std::optional<RlSpec>& rl = advice.design.scenario->job->rl;
  return rl && rl->separate();
}

}  // namespace

Page advise_page(const Advice& advice) {
  const Headline& headline = advice.design.headline;
  Section context{.notes = {headline.bottleneck_summary}};
  if (has_two_sides(advice)) {
    const std::string side = starving_side(*advice.design.scenario->job, headline.phases);
    if (headline.bottleneck_summary.find(side) == std::string::npos)
      add_text(context.notes, "Currently, {}.", side);
  }
  if (!advice.changes.empty())
    context.notes.emplace_back("Each change was simulated alone, so the savings do not add up.");
  if (headline.chance > 0) {
    add_text(context.notes, "A saving under {} is too close to call, given {}.",
             percent(std::hypot(headline.chance, headline.chance)), doubt_in_words(0, headline.chance));
  }
  if (headline.error_band > 0) {
    add_text(context.notes,
             "A change to the step time or the data wait must also exceed the model's error band of {}.",
             percent(headline.error_band));
  }
  return {advise_verdict(advice),
          {context, suggestions("Changes, best first", advice.changes, false),
           suggestions(fmt::format("Over-provisioned: cuts that add under {:g}% to the wall time",
                                   tolerated_slowdown * 100),
                       advice.overbuilt, true),
           sensitivities(advice)}};
}

std::string advise_json(const Advice& advice) {
  OutputJson json = study_json("advise");
  json["name"] = advice.design.scenario->name;
  json["verdict"] = advise_verdict(advice);
  if (has_two_sides(advice))
    json["starving"] = advice.design.headline.phases.trainer_starves() ? "trainer" : "generator";
  json["changes"] = suggestions_json(advice.changes, false);
  json["overbuilt"] = suggestions_json(advice.overbuilt, true);
  json["input_swing"] = input_swing;
  json["sensitivities"] = OutputJson::array();
  for (const Sensitivity& input : advice.sensitivities) {
    json["sensitivities"].push_back({{"path", input.path},
                                     {"value", input.value},
                                     {"swing", input.swing()},
                                     {"lower", effect_json(input.lower)},
                                     {"higher", effect_json(input.higher)}});
  }
  json["result"] = result_of(advice.design);
  return json_text(json);
}

std::string advise_csv(const Advice& advice) {
  Csv csv;
  csv.texts({"kind", "summary", "set", "saves_dollars", "saves_s", "unpriced", "too_close_to_call"})
      .end_row();
  for (const bool is_cut : {false, true}) {
    for (const Suggestion& change : is_cut ? advice.overbuilt : advice.changes) {
      const Saving& saving = change.saving;
      csv.texts({is_cut ? "overbuilt" : "change", change.summary, joined_by(change.trial.sets, " ")});
      csv.number(saving.dollars ? std::optional(saving.dollars->si) : std::nullopt).number(saving.time.si);
      csv.number(change.unpriced).number(saving.too_close_to_call).end_row();
    }
  }
  return csv.str();
}

}  // namespace clustersim
