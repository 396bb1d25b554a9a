#include "models/workload/parallelism/placement.hpp"

#include <algorithm>

#include "models/fields/codec.hpp"
#include "models/units/lists.hpp"
#include "models/workload/parallelism/layout.hpp"

namespace clustersim {
namespace {

int degree_of(const ParallelismSpec& layout, int gpus, ParallelDimension dimension) {
  const std::array degrees{layout.tensor, layout.context,
                           gpus / layout.tensor / layout.context / layout.pipeline, layout.pipeline};
  return degrees[static_cast<std::size_t>(dimension)];
}

std::size_t place_in_order(const ParallelismSpec& layout, ParallelDimension dimension) {
  constexpr std::array short_names{"tp", "cp", "dp", "pp"};
  return name_of(layout.order).find(short_names[static_cast<std::size_t>(dimension)]);
}

/// Of the first `ranks` of a stage, which count by tensor rank, then context rank, then replica.
int span_of_first(int ranks, const ParallelismSpec& layout, int gpus) {
  int span = 1;
  for (const auto dimension :
       {ParallelDimension::tensor, ParallelDimension::context, ParallelDimension::data}) {
    const int degree = std::max(1, degree_of(layout, gpus, dimension));
    const int taken = std::min(ranks, degree);
    if (taken > 1) span = std::max(span, taken * stride_of(layout, gpus, dimension));
    ranks = (ranks + degree - 1) / degree;
  }
  return span;
}

bool has_racks(const ClusterSpec& cluster) { return cluster.nodes_per_domain() > 1 && cluster.domains() > 1; }

}  // namespace

int stride_of(const ParallelismSpec& layout, int gpus, ParallelDimension dimension) {
  int stride = 1;
  for (const ParallelDimension other : each<ParallelDimension>()) {
    if (place_in_order(layout, other) < place_in_order(layout, dimension))
      stride *= degree_of(layout, gpus, other);
  }
  return stride;
}

int stride_of(const Layout& layout, ParallelDimension dimension) {
  return stride_of(layout.job.parallelism, layout.gpus, dimension);
}

int tensor_span(const ParallelismSpec& layout, int gpus) {
  return span_of_first(layout.tensor, layout, gpus);
}

int expert_span(const ParallelismSpec& layout, int gpus) {
  return layout.expert == 1 ? 1 : span_of_first(layout.expert * expert_tensor_of(layout, gpus), layout, gpus);
}

bool leaves_racks(const ParallelismSpec& layout, const ClusterSpec& cluster) {
  const int rack = cluster.gpus_per_domain();
  return has_racks(cluster) &&
         (rack % tensor_span(layout, cluster.gpus()) != 0 || rack % expert_span(layout, cluster.gpus()) != 0);
}

std::optional<StraddlingGroups> straddling_racks(const ParallelismSpec& layout, const ClusterSpec& cluster) {
  const int rack = cluster.gpus_per_domain();
  for (const StraddlingGroups groups : {StraddlingGroups{"tensor", tensor_span(layout, cluster.gpus())},
                                        StraddlingGroups{"expert", expert_span(layout, cluster.gpus())}}) {
    if (has_racks(cluster) && rack % groups.span != 0 && groups.span % rack != 0) return groups;
  }
  return std::nullopt;
}

ParallelDimension outermost_dimension(const ParallelismSpec& layout, int gpus) {
  return std::ranges::max(each<ParallelDimension>(), {}, [&](ParallelDimension dimension) {
    return stride_of(layout, gpus, dimension) * (degree_of(layout, gpus, dimension) > 1 ? 1 : 0);
  });
}

}  // namespace clustersim
