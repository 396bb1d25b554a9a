#include "sim/report/study/common.hpp"

#include "models/fields/codec.hpp"
#include "models/units/lists.hpp"
#include "models/units/readable.hpp"

namespace clustersim {
namespace {

std::string bottleneck_in_words(const Headline& headline) {
  for (const Cause cause : each<Cause>()) {
    if (name_of(cause) == headline.bottleneck) return std::string(in_words(cause));
  }
  return headline.bottleneck;  // "none", or "idle".
}

}  // namespace

OutputJson study_json(const char* study) { return {{"version", 1}, {"study", study}}; }

OutputJson result_of(const Trial& trial) { return OutputJson::parse(trial.result); }

OutputJson changes_json(const std::vector<InputChange>& changes) {
  OutputJson json = OutputJson::array();
  for (const InputChange& change : changes)
    json.push_back({{"path", change.path}, {"before", change.before}, {"after", change.after}});
  return json;
}

void add_headline_headings(TableRow& row) {
  row.insert(row.end(), {"Step", "Wall time", "MFU", "Cost", "Bottleneck"});
}

void add_headline(const Trial& trial, TableRow& row) {
  if (!trial.works()) {
    row.insert(row.end(), {"-", "-", "-", "-", "-"});
    return;
  }
  const Headline& headline = trial.headline;
  row.insert(row.end(), {headline.step_time > Seconds{} ? readable(headline.step_time) : "-",
                         readable(headline.wall_time), headline.mfu ? percent(*headline.mfu) : "-",
                         headline.cost ? readable(*headline.cost) : "-", bottleneck_in_words(headline)});
}

const std::vector<std::string>& csv_paths() {
  static const std::vector<std::string> paths = [] {
    std::vector<std::string> all{"step.time_s",
                                 "step.mfu",
                                 "step.peak_memory_bytes",
                                 "run.wall_time_s",
                                 "run.mfu",
                                 "run.goodput",
                                 "run.failures",
                                 "cost.total",
                                 "cost.per_billion_tokens",
                                 "cost.per_million_samples",
                                 "bottleneck.cause"};
    for (const std::string_view cause : names_of(Cause{})) add_text(all, "run.breakdown_s.{}", cause);
    return all;
  }();
  return paths;
}

void add_figures(const Trial& trial, Csv& csv) {
  if (!trial.works()) {
    for (std::size_t column = 0; column < csv_paths().size(); ++column) csv.text("");
    return;
  }
  const Headline& is = trial.headline;
  const auto of_one_job = [&](Seconds time) { return is.cluster ? std::nullopt : std::optional(time.si); };
  csv.number(of_one_job(is.step_time))
      .number(is.step_mfu)
      .number(si_of(is.peak_memory))
      .number(is.wall_time.si)
      .number(is.mfu)
      .number(is.goodput)
      .number(is.failures);
  for (const auto& cost : {is.money.total, is.money.per_billion_tokens, is.money.per_million_samples})
    csv.number(si_of(cost));
  csv.text(is.bottleneck);
  for (const Seconds time : is.breakdown.amounts) csv.number(of_one_job(time));
}

std::string changes_in_words(const std::vector<InputChange>& changes, std::size_t most) {
  std::vector<std::string> parts;
  for (const bool prices : {true, false}) {  // They decide a ranking by cost, so none is left out.
    for (const InputChange& change : changes) {
      const bool is_price = change.path.find("prices") != std::string::npos &&
                            !change.path.ends_with(".source") && !change.path.starts_with("assumed.");
      if (is_price == prices && (prices || parts.size() < most))
        add_text(parts, "{} {} -> {}", change.path, change.before, change.after);
    }
  }
  if (parts.size() < changes.size()) add_text(parts, "and {} more", changes.size() - parts.size());
  return joined_by(parts, "; ");
}

std::string saving_in_words(const Saving& saving, double sign) {
  const std::string time = readable(saving.time * sign + Seconds{});  // The sum turns -0 into 0.
  if (!saving.dollars) return fmt::format("{} ({})", time, percent(saving.time_share * sign + 0.0));
  if (saving.dollars->si * sign < 0)
    return fmt::format("{}, but costs {} more", time, readable(*saving.dollars * -sign));
  if (saving.time.si * sign < 0)
    return fmt::format("{} ({}), but takes {} longer", readable(*saving.dollars * sign),
                       percent(saving.share * sign), readable(saving.time * -sign));
  return fmt::format("{} and {} ({})", time, readable(*saving.dollars * sign + Dollars{}),
                     percent(saving.share * sign + 0.0));
}

std::string doubt_in_words(double band, double chance) {
  if (chance == 0) return band > 0 ? "the model's error band" : "the model's precision";
  return fmt::format("{}the randomness of failures, which more --replicas reduce",
                     band > 0 ? "the model's error band and " : "");
}

}  // namespace clustersim
