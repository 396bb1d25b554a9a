#include "models/units/lists.hpp"
#include "models/units/readable.hpp"
#include "sim/report/html/panels.hpp"
#include "sim/scenario/expectation.hpp"

namespace clustersim {
namespace {

ChartUnit chart_unit_of(const Measure& measure) {
  if (measure.amount == Measure::Amount::wall_time) return ChartUnit::seconds;
  if (measure.amount == Measure::Amount::gpu_time) return ChartUnit::gpu_time;
  // The text report's choice, read from how it writes a value.
  const std::string sample = measure.readable(1);
  switch (unit_of(measure.name)) {
    case PathUnit::seconds: return ChartUnit::seconds;
    case PathUnit::bytes: return sample.ends_with("GiB") ? ChartUnit::memory : ChartUnit::bytes;
    case PathUnit::bandwidth: return ChartUnit::bandwidth;
    case PathUnit::flop_rate: return ChartUnit::flop_rate;
    case PathUnit::date:
    case PathUnit::none: break;
  }
  if (sample.ends_with('%')) return ChartUnit::share;
  return sample.starts_with('$') ? ChartUnit::dollars : ChartUnit::count;
}

}  // namespace

ChartAxis axis_of(const Measure& measure) {
  const std::string label = measure.label();
  return {label == measure.name ? label : capitalised(label), chart_unit_of(measure)};
}

BarRow breakdown_row(const std::string& label, const Headline& headline) {
  BarRow row{label, readable(headline.wall_time)};
  for (const Cause cause : each<Cause>()) {
    if (headline.breakdown[cause] > headline.wall_time * 0.0005)
      row.stack(headline.breakdown[cause].si, cause_colour(cause), cause_label(cause));
  }
  return row;
}

Html section_panels(const Page& page, std::size_t first) {
  Html panels;
  for (std::size_t at = first; at < page.sections.size(); ++at)
    panels += panel(page.sections[at].heading, {}, section_content(page.sections[at]));
  return panels;
}

Featured featured(const Trial& trial, const std::string& prefix, const std::string& which) {
  std::vector<std::string> caveats = trial.headline.warnings;
  if (!trial.headline.unpriced.empty())
    add_text(caveats, "Not priced: {}.", fmt::join(trial.headline.unpriced, ", "));
  return {joined({tag("h3", which), headline_tiles(*trial.scenario, trial.headline, prefix)}),
          joined({panel("Warnings", {}, html_list(caveats)), assumptions_panel(trial.headline)})};
}

}  // namespace clustersim
