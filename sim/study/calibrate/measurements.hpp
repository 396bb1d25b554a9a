#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sim/scenario/scenario.hpp"
#include "sim/scenario/text/input_files.hpp"

namespace clustersim {

enum class Measured { step, collective, kernel, generation };
constexpr std::array<std::string_view, 4> names_of(Measured) {
  return {"steps", "collectives", "kernels", "rounds"};
}

/// One measured time, and the simulation of the same thing.
struct Measurement {
  Measured kind = Measured::step;
  std::string id;
  std::string source;
  Seconds time;
  std::function<Seconds(const Calibration&)> predict;
  std::shared_ptr<const Scenario> scenario;  // Of a step.
};

/// What fills the columns that a table of steps leaves out.
struct MeasuredScenario {
  std::optional<std::string> file;
  std::vector<std::string> sets;
  InputFiles files;
  std::function<void(const std::string&)> left_out = nullptr;  // Told of each row that is no measurement.
};

/// A CSV file of training steps, nccl-tests rows, matmuls or attention kernels, told apart by its columns.
/// Runs that ran out of memory have no time, and are left out. Throws InputError with each bad row's line.
std::vector<Measurement> parse_measurements(const std::string& text, const std::string& path,
                                            const MeasuredScenario& base);

}  // namespace clustersim
