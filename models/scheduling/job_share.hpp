#pragma once

#include <vector>

#include "models/network/cluster_spec.hpp"
#include "models/storage/tier_spec.hpp"

// The part of a shared cluster that one job sees.

namespace clustersim {

/// On these places, in rank order. It has no spares: those are the cluster's. With `any_switches`, places
/// that differ only in which switches they are under give the same spec, so that its step is simulated once.
ClusterSpec cluster_on(const ClusterSpec& whole, const std::vector<int>& places, bool any_switches);

/// On that many nodes, packed together, with every link sound.
ClusterSpec cluster_at_best(const ClusterSpec& whole, int nodes);

/// Where a place of the cluster lies in the fabric.
inline int fabric_place(const ClusterSpec& whole, int place) {
  return whole.fabric && !whole.fabric->node_list.empty() ? whole.fabric->node_list[place] : place;
}

/// Gives each co-located cache the bandwidth that its workers' drives and NICs allow, as a limit of its own.
/// Those are hops of a job's nodes, on which it would never meet another job.
TierSpecs common_tiers(const ClusterSpec& whole, TierSpecs tiers);

/// For a job on that share of the nodes.
TierSpecs tiers_for_share(TierSpecs tiers, double share);

}  // namespace clustersim
