#include <cmath>

#include "models/fields/codec.hpp"
#include "models/units/lists.hpp"
#include "models/units/readable.hpp"
#include "sim/report/result_parts.hpp"

namespace clustersim {
namespace {

template <class Q>
std::string range_text(const Spread& spread) {
  const std::string low = readable(Q{spread.p10});
  const std::string high = readable(Q{spread.p90});
  const std::string middle = readable(Q{spread.p50});
  return low == high ? middle : fmt::format("{} ({} to {})", middle, low, high);
}

std::string window_text(const WindowChoice& window) {
  std::string text = fmt::format("{}, with {} chance that the run fits", readable(window.length),
                                 readable_chance(window.fits_probability));
  if (!window.too_short || !window.too_long) return text;
  return text + fmt::format("; on average {} for unused time and {} extra for extending it",
                            readable(*window.too_long), readable(*window.too_short));
}

void add_windows(const PricesSpec& prices, const Forecast& forecast, std::vector<Fact>& facts) {
  const Windows& windows = *forecast.windows;
  if (forecast.uncertain() && (prices.minimum_term || windows.cheapest)) {
    if (windows.reserved) facts.push_back({"Reserved", window_text(*windows.reserved)});
    facts.push_back({"Safe window", window_text(windows.at_confidence)});
    if (windows.cheapest) facts.push_back({"Cheapest", window_text(*windows.cheapest)});
  }
  if (!windows.break_even_use) return;
  facts.push_back({"Break-even", fmt::format("a commitment is cheaper than on-demand once {} of it is used",
                                             percent(*windows.break_even_use))});
}

std::string range_sources(const Forecast& forecast) {
  constexpr std::array words{"random failures and stops", "step time error", "variation between teams"};
  const std::array shares = forecast.shares();
  std::vector<std::string> parts;
  for (std::size_t doubt = shares.size(); doubt-- > 0;) {
    if (shares[doubt] >= 0.005) add_text(parts, "{:.0f}% from {}", 100 * shares[doubt], words[doubt]);
  }
  const Allowance& allowance = forecast.allowance;
  constexpr std::array narrower{"; giving the parallel layout and the software stack narrows it",
                                "; calibrating on a run of your own narrows it", ""};
  return fmt::format("P10 to P90: {}{}", fmt::join(parts, ", "),
                     allowance.spread() > 0 ? narrower[static_cast<std::size_t>(allowance.basis)] : "");
}

}  // namespace

OutputJson forecast_json(const Forecast& forecast) {
  const Allowance& allowance = forecast.allowance;
  OutputJson json{{"basis", name_of(allowance.basis)}};
  json["wall_time_s"] = percentiles_json([&](auto at) { return OutputJson(forecast.wall_time.*at); });
  json["cost"] = percentiles_json(
      [&](auto at) { return forecast.cost ? OutputJson((*forecast.cost).*at) : OutputJson(); });
  json["finish"] = percentiles_json(
      [&](auto at) { return forecast.start ? OutputJson(readable(*forecast.finish(at))) : OutputJson(); });
  json["deadline_probability"] = or_null(forecast.deadline_probability);
  json["team_gap"] = {{"median", allowance.team.median}, {"spread", allowance.team.spread}};
  for (const Doubt doubt : each<Doubt>())
    json["sources"].push_back(
        {{"name", name_of(doubt)}, {"share", forecast.shares()[static_cast<std::size_t>(doubt)]}});
  json["window"] = windows_json(forecast.windows);
  return json;
}

std::string likely_text(const Forecast& forecast) {
  std::string text = range_text<Seconds>(forecast.wall_time);
  if (forecast.cost) text += ", for " + range_text<Dollars>(*forecast.cost);
  return text;
}

std::string finish_text(const Forecast& forecast) {
  if (!forecast.start) return "";
  const auto day = [&](auto at) { return readable(*forecast.finish(at)); };
  const std::string order = fmt::format(
      "Ordered on {}{}", readable(*forecast.start),
      forecast.lead_time > Seconds{} ? fmt::format(", with a lead time of {}", readable(forecast.lead_time))
                                     : "");
  if (day(&Spread::p10) == day(&Spread::p90))
    return fmt::format("{}, it ends on {}.", order, day(&Spread::p50));
  return fmt::format("{}, it ends around {} ({} to {}).", order, day(&Spread::p50), day(&Spread::p10),
                     day(&Spread::p90));
}

std::string well_tuned_text(const Result& result) {
  const Forecast& forecast = result.forecast;
  const TeamGap& gap = forecast.allowance.team;
  if (!forecast.uncertain()) return "";
  const bool by_luck =
      result.run.replicas == 1 && std::abs(result.run.wall_time / forecast.simulated_mean - 1) > 0.02;
  const bool allowed = gap.median != 1 || gap.spread > 0;
  if (!allowed)
    return fmt::format("{}, it takes {}.", by_luck ? "In this one random run" : "As simulated",
                       run_in_words(result));
  const std::string tuned =
      by_luck ? fmt::format("If well tuned, it takes {} on average; the one random run below takes {}",
                            readable(forecast.simulated_mean), run_in_words(result))
              : "If well tuned, as simulated below, it takes " + run_in_words(result);
  constexpr std::array knowing{"when the layout or the stack was guessed",
                               "when their layout and stack were known", "when their step time was measured"};
  return fmt::format(
      "{}. Real teams' runs took a median {:.2f} times as long as simulated, {}. The forecast allows for "
      "that; the breakdown does not.",
      tuned, gap.median, knowing[static_cast<std::size_t>(forecast.allowance.basis)]);
}

std::vector<Fact> forecast_facts(const Scenario& scenario, const Result& result) {
  const JobSpec& job = *scenario.job;
  const Forecast& forecast = result.forecast;
  std::vector<Fact> facts;
  if (forecast.uncertain()) facts.push_back({"Range", range_sources(forecast)});
  if (forecast.lead_time > Seconds{}) {
    facts.push_back(
        {"Lead time", fmt::format("{}, so it {}ends {} after the order", readable(forecast.lead_time),
                                  forecast.uncertain() ? "likely " : "",
                                  readable(forecast.lead_time + Seconds{forecast.wall_time.p50}))});
  }
  if (const std::optional<double> chance = forecast.deadline_probability) {
    const bool certain = !forecast.uncertain() && (chance == 0 || (chance == 1 && !result.run.random));
    const std::string outcome = !certain      ? fmt::format("{} chance of meeting it, {} required",
                                                            readable_chance(*chance), percent(job.confidence))
                                : chance == 1 ? "met"
                                              : "missed";
    facts.push_back({"Deadline", fmt::format("{}: {}", readable(*job.deadline), outcome)});
  }
  if (forecast.windows && scenario.prices) add_windows(*scenario.prices, forecast, facts);
  return facts;
}

std::vector<TableRow> phase_table(const Result& result) {
  std::vector<TableRow> rows{{"Phase", "Step", "Memory", "MFU", "Wall time", "Cost", "Bottleneck"}};
  for (const Result& phase : result.phases) {
    const std::optional<ModelFigures>& model = phase.step.model;
    rows.push_back({printable(phase.name), readable(phase.step.timing.time),
                    model ? readable_memory(model->memory.peak()) : "-",
                    phase.run.mfu ? percent(*phase.run.mfu) : "-", readable(phase.run.wall_time),
                    phase.cost.total ? readable(*phase.cost.total) : "-",
                    std::string(phase.bottleneck.cause ? in_words(*phase.bottleneck.cause) : "none")});
  }
  return rows;
}

}  // namespace clustersim
