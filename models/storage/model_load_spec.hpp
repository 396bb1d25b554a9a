#pragma once

#include <optional>
#include <string>

#include "models/workload/job_spec.hpp"

namespace clustersim {

/// Every node loads the same weights.
struct ModelLoadSpec {
  std::string from;
  std::optional<Bytes> size;
  std::optional<ModelSpec> model;
  std::optional<Precision> precision;
  int streams_per_node = 16;
  std::optional<Bandwidth> stream_bandwidth;
  Seconds engine_start;

  /// Of a valid one.
  [[nodiscard]] Bytes weights() const;
};

void describe(ModelLoadSpec& load, Fields& field);

}  // namespace clustersim
