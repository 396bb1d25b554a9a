#pragma once

#include <optional>
#include <string_view>

#include "models/network/cluster_spec.hpp"
#include "models/workload/job_spec.hpp"

namespace clustersim {

struct Layout;

// Where a layout's groups lie among the racks and the sites.

enum class ParallelDimension { tensor, context, data, pipeline };
constexpr std::array<std::string_view, 4> names_of(ParallelDimension) {
  return {"tensor", "context", "data", "pipeline"};
}

/// The distance between GPUs that are neighbours in one dimension, of `gpus` in all.
int stride_of(const ParallelismSpec& layout, int gpus, ParallelDimension dimension);
int stride_of(const Layout& layout, ParallelDimension dimension);

/// Groups lie in runs of this many GPUs, so they stay inside NVLink domains if it divides one.
int tensor_span(const ParallelismSpec& layout, int gpus);
int expert_span(const ParallelismSpec& layout, int gpus);

/// Whether NVLink joins several nodes into racks, and the tensor or expert groups do not all fit in one.
bool leaves_racks(const ParallelismSpec& layout, const ClusterSpec& cluster);

struct StraddlingGroups {
  std::string_view field;  // Of `job.parallelism`.
  int span = 1;
};
/// The groups that neither tile a rack nor fill whole ones, so that some have most of their traffic on NVLink
/// and the rest on the fabric.
std::optional<StraddlingGroups> straddling_racks(const ParallelismSpec& layout, const ClusterSpec& cluster);

/// The outermost dimension with more than one rank, which is the one that crosses between sites.
ParallelDimension outermost_dimension(const ParallelismSpec& layout, int gpus);

}  // namespace clustersim
