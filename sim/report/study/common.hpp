#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sim/report/csv.hpp"
#include "sim/report/json.hpp"
#include "sim/report/page.hpp"
#include "sim/study/runner/measure.hpp"

// What the reports of the studies share. For the .cpp files of this folder alone.

namespace clustersim {

/// The keys that every study's JSON starts with.
OutputJson study_json(const char* study);
OutputJson result_of(const Trial& trial);
OutputJson changes_json(const std::vector<InputChange>& changes);

/// Step, wall time, MFU, cost and bottleneck: four columns to the right and one to the left.
void add_headline_headings(TableRow& row);
void add_headline(const Trial& trial, TableRow& row);
inline constexpr const char* headline_alignment = "rrrrl";

/// The main result paths, and then the run's whole breakdown.
const std::vector<std::string>& csv_paths();
void add_figures(const Trial& trial, Csv& csv);

/// "a: 1 -> 2; b: ...", cut short after `most`.
std::string changes_in_words(const std::vector<InputChange>& changes, std::size_t most);
/// "3.2 days and $410,000 (8.1%)", each times `sign`.
std::string saving_in_words(const Saving& saving, double sign = 1);
/// What `resolution` allows for, such as "the model's error band".
std::string doubt_in_words(double band, double chance);

}  // namespace clustersim
