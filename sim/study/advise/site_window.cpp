#include <algorithm>
#include <cmath>

#include "models/network/buffers.hpp"
#include "models/network/topology.hpp"
#include "models/units/readable.hpp"
#include "models/workload/parallelism/placement.hpp"
#include "sim/study/advise/levers.hpp"

namespace clustersim {

// Where the pipeline crosses, one stage of each site sends to the next; otherwise all its NICs do.
SiteWindow site_window(const Scenario& scenario) {
  constexpr int most_queue_pairs = 128;
  ClusterSpec cluster = scenario.cluster;
  const Topology topology(cluster, scenario.calibration.network, {});
  const ParallelismSpec layout = scenario.job ? scenario.job->parallelism : ParallelismSpec{};
  const bool sends = outermost_dimension(layout, cluster.gpus()) == ParallelDimension::pipeline;
  const CallKind kind = sends ? CallKind::send : CallKind::collective;
  const double nics =
      1.0 * cluster.nodes * topology.layout().nics / std::max(cluster.sites(), sends ? layout.pipeline : 1);
  const Bandwidth share =
      std::min(topology.healthy_capacity(LinkKind::nic), topology.healthy_capacity(LinkKind::site) / nics);
  SiteWindow window{connection_window(cluster, kind), share * topology.round_trip(true)};

  FabricSpec& fabric = *cluster.fabric;
  fabric.window = std::max(fabric.window.value_or(mebibytes(4)), mebibytes(4));
  fabric.queue_pairs = topology.transport().queue_pairs / fabric.channels.value_or(1);
  while (connection_window(cluster, kind) < window.needed && *fabric.queue_pairs < most_queue_pairs) {
    fabric.queue_pairs = std::min(most_queue_pairs, 2 * *fabric.queue_pairs);
    fabric.window =
        std::max(*fabric.window, transport_of(cluster).payload * packets_in_flight * *fabric.queue_pairs);
  }
  window.remedy = {fmt::format("Wider windows between the sites: {} per channel, over {} queue pairs",
                               readable(*fabric.window), *fabric.queue_pairs),
                   {"cluster.fabric.window=" + exact_text(*fabric.window),
                    fmt::format("cluster.fabric.queue_pairs={}", *fabric.queue_pairs)}};
  return window;
}

}  // namespace clustersim
