#pragma once

#include <functional>
#include <string>
#include <vector>

#include "models/units/errors.hpp"

namespace clustersim {

struct CsvTable;
struct FaultEvent;
struct MeasuredScenario;
struct Measurement;

[[deprecated("use ProblemCollector")]] void keep_problems(Problems& problems,
                                                          const std::function<void()>& read);
[[deprecated("use parse_csv")]] CsvTable read_csv(const std::string& path,
                                                  const std::vector<std::string>& known);
[[deprecated("use parse_fault_trace")]] std::vector<FaultEvent> read_fault_trace(const std::string& path,
                                                                                 int nodes);
[[deprecated("use parse_measurements")]] std::vector<Measurement> read_measurements(
    const std::string& path, const MeasuredScenario& base);

}  // namespace clustersim
