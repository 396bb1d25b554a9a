#pragma once

#include <cstddef>
#include <string>

#include "sim/report/html/result_panels.hpp"
#include "sim/study/runner/measure.hpp"

// What the pages of the studies share.

namespace clustersim {

/// Bars past this many are left to the table.
inline constexpr std::size_t most_designs_drawn = 30;

ChartAxis axis_of(const Measure& measure);
/// The wall time, stacked by cause.
BarRow breakdown_row(const std::string& label, const Headline& headline);
/// A panel for each section from `first` on.
Html section_panels(const Page& page, std::size_t first);

/// One design of a study: its tiles, and what closes the page.
struct Featured {
  Html tiles;
  Html closing;
};
/// `prefix` says where its result is in the study's JSON.
Featured featured(const Trial& trial, const std::string& prefix, const std::string& which);

}  // namespace clustersim
