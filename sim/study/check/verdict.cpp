#include <cmath>
#include <utility>

#include "models/cost/bill.hpp"
#include "models/units/lists.hpp"
#include "models/units/readable.hpp"
#include "sim/study/check/check.hpp"

namespace clustersim {
namespace {

bool lacks_gpu_cost(const std::string& path, const Figures& result) {
  const bool whole = path == "cost.total" || path == "cost.consumed" || path.starts_with("cost.per") ||
                     path.starts_with("forecast.cost.");
  return whole && leaves_out_gpus(result.texts("cost.unpriced"));
}

/// A phase or a job has a step of its own.
double band_of(const std::string& path, const Figures& result) {
  const bool of_part = path.starts_with("phases.") || path.starts_with("jobs.");
  const std::string part = of_part ? path.substr(0, path.find('.', path.find('.') + 1) + 1) : "";
  return result.number(part + "step.error_band").value_or(0);
}

/// False, with the verdict settled, if the result has no number there.
bool look_up(Verdict& verdict, const Figures& result, const Figures* baseline) {
  if (baseline) verdict.baseline = baseline->number(verdict.path);
  try {
    verdict.value = result.named_number(verdict.path);
    if (verdict.value && !lacks_gpu_cost(verdict.path, result)) return true;
    verdict.status = CheckStatus::fail;
    if (verdict.value) {
      verdict.message = fmt::format("{} leaves out the GPUs; give prices.gpu_hour", verdict.path);
      return false;
    }
    verdict.message = fmt::format(
        "{} is null, so it cannot be checked; a cost needs prices, MFU needs a transformer, a date needs "
        "`start`, and a spread needs --replicas",
        verdict.path);
  } catch (const BadValue& error) {
    verdict.status = CheckStatus::bad_input;
    verdict.message = fmt::format("{} {}", verdict.path, error.what());
  }
  return false;
}

void hold_to_limit(Verdict& verdict, double limit, const std::string& limit_is) {
  const bool upper = verdict.bound == "max" || verdict.bound == "max_increase";
  const double value = *verdict.value;
  const bool holds = upper ? value <= limit : value >= limit;
  verdict.limit = limit;
  verdict.status = holds ? CheckStatus::pass : CheckStatus::fail;
  std::string found = readable_figure(verdict.path, value);
  std::string allowed = readable_figure(verdict.path, limit);
  if (!holds && found == allowed) {  // Rounding would hide the breach.
    found = fmt::format("{}", value);
    allowed = fmt::format("{}", limit);
  }
  const char* side = upper == holds ? "under" : "over";
  const std::string margin = limit == 0 || unit_of(verdict.path) == PathUnit::date
                                 ? ""
                                 : fmt::format("{:.3g}% ", std::abs(value / limit - 1) * 100);
  verdict.message = fmt::format("{} is {}, {} {} of {}", verdict.path, found,
                                value == limit ? "at" : margin + side, limit_is, allowed);
}

}  // namespace

std::vector<Verdict> judge_bounds(const std::map<std::string, Expectation>& expect, const Figures& result,
                                  const Figures* baseline) {
  std::vector<Verdict> verdicts;
  for (const auto& [path, expectation] : expect) {
    for (const auto& [key, bound] : {std::pair("min", expectation.min), std::pair("max", expectation.max)}) {
      if (!bound) continue;
      Verdict& verdict = verdicts.emplace_back(Verdict{path, key});
      if (!look_up(verdict, result, baseline)) continue;
      hold_to_limit(verdict, bound->in_base_units(path), fmt::format("its {}imum", key));
      const double band = band_of(path, result);
      if (verdict.status == CheckStatus::pass && follows_the_step(path) &&
          std::abs(*verdict.limit - *verdict.value) < band * std::abs(*verdict.value))
        verdict.warning =
            fmt::format("{}: less than the step's error band of {}", verdict.message, percent(band));
    }
  }
  return verdicts;
}

std::vector<Verdict> judge_drift(const std::map<std::string, Expectation>& expect, const Figures& result,
                                 const Figures* baseline, const std::string& missing) {
  std::vector<Verdict> verdicts;
  for (const auto& [path, expectation] : expect) {
    for (const bool rise : {true, false}) {
      const auto share = rise ? expectation.max_increase : expectation.max_decrease;
      if (!share) continue;
      Verdict& verdict = verdicts.emplace_back(Verdict{path, rise ? "max_increase" : "max_decrease"});
      if (!look_up(verdict, result, baseline)) continue;
      if (!verdict.baseline) {
        verdict.status = baseline ? CheckStatus::fail : CheckStatus::bad_input;
        verdict.message =
            fmt::format("{} has no baseline: {}", path,
                        baseline ? "the stored result has no number there; run with --update" : missing);
        continue;
      }
      const double before = *verdict.baseline;
      hold_to_limit(verdict, before + (rise ? 1 : -1) * *share * std::abs(before), "its limit");
      verdict.message += fmt::format(" ({:g}% {} the baseline's {})", *share * 100, rise ? "above" : "below",
                                     readable_figure(path, before));
    }
  }
  return verdicts;
}

void warn_of_breaches(const Scenario& scenario, Result& result, std::string (*result_json)(const Result&)) {
  if (scenario.expect.empty()) return;
  for (const Verdict& verdict : judge_bounds(scenario.expect, Figures(result_json(result)))) {
    if (verdict.status != CheckStatus::pass) add_text(result.warnings, "expect: {}.", verdict.message);
  }
}

}  // namespace clustersim
