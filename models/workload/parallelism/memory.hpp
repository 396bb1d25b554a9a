#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "models/workload/parallelism/layout.hpp"

namespace clustersim {

/// What one GPU of a stage has allocated at its peak.
struct StageMemory {
  Bytes weights;
  Bytes gradients;
  Bytes optimizer;
  Bytes activations;
  Bytes logits;
  Bytes buffers;  // Gathered weights, unsharded gradients, and the temporaries of one layer.
  Bytes on_host;  // Offloaded, and so not in the total.

  [[nodiscard]] Bytes total() const {
    return weights + gradients + optimizer + activations + logits + buffers;
  }
};

struct MemoryUse {
  std::vector<StageMemory> stages;
  int fullest_stage = 0;
  Bytes usable;  // The GPU's memory, less room for the runtime and fragmentation.

  [[nodiscard]] Bytes peak() const { return stages[fullest_stage].total(); }
  [[nodiscard]] Bytes most_on_host() const {
    return std::ranges::max(stages, {}, &StageMemory::on_host).on_host;
  }
  [[nodiscard]] bool fits() const { return peak() <= usable; }
};

MemoryUse memory_use(const Layout& average, const GpuSpec& gpu);
/// Of a transformer's job with no layout_problems().
inline MemoryUse peak_memory(const JobSpec& job, const ClusterSpec& cluster) {
  return memory_use(Layout(job, cluster.gpus()), cluster.node.gpu);
}

/// What one layer keeps of a micro-batch for its backward pass, on one GPU.
Bytes kept_activations(const Layout& layout, LayerKind kind, Recompute recompute);

/// What one micro-batch through each chunk sends to the host, and fetches back.
std::vector<Bytes> offloaded_by_chunk(const Layout& layout);

/// Changes that each make the job fit, as PATH=VALUE settings separated by spaces; the mildest first.
std::vector<std::string> ways_to_fit(const JobSpec& job, const ClusterSpec& cluster);

}  // namespace clustersim
