#pragma once

#include <map>
#include <string>

#include "sim/scenario/text/csv_table.hpp"
#include "sim/scenario/text/input_files.hpp"
#include "sim/study/benchmark/collective.hpp"
#include "sim/study/calibrate/measurements.hpp"

namespace clustersim {

/// One measured row of nccl-tests, on all the GPUs of its cluster.
struct CollectiveMeasurement {
  std::string source;
  ClusterSpec cluster;
  CollectiveOp op = CollectiveOp::all_reduce;
  Bytes size;
  Seconds time;

  [[nodiscard]] Seconds predicted(const NetworkConstants& constants) const;
};

/// From the columns gpu, gpus, gpus_per_node, collective, bytes and time_us; across nodes also network_kind,
/// nics_per_node and nic_gbps; and where known source, nvlink_domain, nvls and sharp. Throws InputError, with
/// the column or scenario field as its path.
CollectiveMeasurement collective_measurement(const std::map<std::string, std::string>& row,
                                             const InputFiles& files = {});

/// The scenario that a row of measured runs describes. Throws InputError.
Scenario scenario_of_row(const CsvTable& table, const CsvRow& row, const MeasuredScenario& base);

/// Refuses a column that would have no effect, such as a misspelt one.
void check_step_columns(const CsvTable& table);

}  // namespace clustersim
