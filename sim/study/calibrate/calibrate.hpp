#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "sim/study/calibrate/measurements.hpp"
#include "sim/study/diagnose/diagnose.hpp"

namespace clustersim {

/// Relative errors in time: of one row with their signs, or mean absolute ones.
struct FitErrors {
  double before = 0;
  double after = 0;
  std::optional<double> held_out;  // None where there was only one row.
};

struct FittedRow {
  std::string id;
  std::string source;
  Seconds measured;
  FitErrors errors;
};

struct FittedSource {
  std::string name;
  int rows = 0;
  FitErrors errors;
};

struct FittedTable {
  Measured kind = Measured::step;
  bool holds_out_sources = false;  // Or else rows.
  FitErrors errors;                // Each source weighing the same.
  std::vector<FittedSource> sources;
  std::vector<FittedRow> rows;
};

struct FittedConstant {
  std::string path;
  double before = 0;
  double after = 0;
  double uncertainty = 0;  // One standard deviation, relative.
  bool pinned = false;     // The measurements at least halve the prior's variance.
};

/// The finished runs that one of the TeamGaps was fitted on. Their measured times are of all their GPUs.
struct FittedGap {
  std::string level;
  FittedTable table;
  TeamGap gap;
};

struct CalibrationStudy {
  Calibration calibration;
  std::vector<FittedTable> tables;
  std::vector<FittedConstant> constants;
  std::vector<FittedGap> campaigns;
  std::vector<std::string> warnings;
  std::optional<Diagnosis> rivals;  // Where the rows cannot choose between causes.
};

/// Fits the constants, drawn towards `start`. Collectives, where there are any, alone settle the network's.
CalibrationStudy calibrate(const std::vector<Measurement>& measurements, const Calibration& start,
                           const std::function<void(std::size_t done, std::size_t all)>& progress);

/// Throws InputError, naming `file`, if most rows of a table are out of any constant's reach.
void refuse_absurd_fit(const CalibrationStudy& study, const std::string& file);
/// A sentence on each row that the others contradict.
std::vector<std::string> doubtful_rows(const CalibrationStudy& study);

}  // namespace clustersim
