#pragma once

#include "models/workload/parallelism/memory.hpp"

namespace clustersim {

/// The memory of the fuller of the first two stages. The peak is never less, and is seldom elsewhere, so a
/// search can rule layouts out without going through every stage's schedule.
StageMemory memory_floor(const Layout& layout);

/// As MemoryUse::usable.
Bytes usable_memory(const JobSpec& job, const GpuSpec& gpu);

}  // namespace clustersim
