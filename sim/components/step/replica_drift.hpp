#pragma once

#include "models/workload/parallelism/layout.hpp"

// Folded replicas move in lock step, so every hop takes as long as the unluckiest replica's. Real ones meet
// different collisions and drift apart until the step ends, which takes less time.

namespace clustersim {

/// Whether the fabric can treat one replica's own traffic unlike another's.
bool replicas_may_drift(const Layout& layout, const ClusterSpec& cluster);

/// The same nodes, packed, on a fabric with no faults, hashing or oversubscription.
ClusterSpec evened(ClusterSpec cluster);

/// Into how many parts to cut each stage, if one part costs `passes`: its ranks or else its replicas where
/// that is affordable, and 1 where the parts would be too large to gain much.
int affordable_parts(const Layout& layout, double passes);

}  // namespace clustersim
