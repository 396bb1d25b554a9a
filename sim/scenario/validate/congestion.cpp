#include "models/fields/codec.hpp"
#include "models/fields/fields.hpp"
#include "models/network/buffers.hpp"
#include "models/network/fabric_layout.hpp"
#include "models/network/transport.hpp"
#include "models/units/lists.hpp"
#include "models/units/readable.hpp"
#include "sim/scenario/spec_json.hpp"
#include "sim/scenario/validate/validate.hpp"

namespace clustersim {
namespace {

constexpr const char* usual_switch = "tomahawk-5";

void validate_sites(Scenario& scenario, Problems& problems) {
  const ClusterSpec& cluster = scenario.cluster;
  const FabricSpec& fabric = *cluster.fabric;
  const SitesSpec& sites = *fabric.sites;
  const FieldProblems refuse{problems, "cluster.fabric."};
  if (sites.distance && sites.round_trip) refuse("sites.round_trip", "replaces distance; give only one");
  if (sites.count == 1) {
    scenario.warnings.emplace_back("cluster.fabric.sites changes nothing: there is one site.");
    return;
  }
  if (!sites.distance && !sites.round_trip)
    refuse("sites.distance", R"(is missing; give it, such as "40 km", or a round_trip)");
  if (sites.count > cluster.domains()) {
    refuse("sites.count", "{} sites need an NVLink domain each, and there are {}; use fewer sites",
           sites.count, cluster.domains());
  }
  for (const auto& [key, given] : {std::pair("total_nodes", fabric.total_nodes.has_value()),
                                   {"node_list", !fabric.node_list.empty()},
                                   {"placement", fabric.placement != NodePlacement::packed}}) {
    if (given)
      refuse(key, "is not modelled with sites, which the nodes fill in rank order; remove one of them");
  }
  if (scenario.shared.any()) refuse("sites", "is not modelled for several jobs; give one job, or one site");
  if (scenario.job && scenario.job->rl && scenario.job->rl->separate())
    refuse("sites", "is not modelled with a separate generator; co-locate it, or give one site");
  if (!problems.empty()) return;
  if (cluster.domains() % sites.count != 0) {
    add_text(scenario.warnings,
             "cluster.fabric.sites: {} NVLink domains do not divide among {} sites, so some have one more.",
             cluster.domains(), sites.count);
  }
  if (!scenario.storage.empty() || scenario.reliability)
    scenario.assumptions.emplace_back("Storage and spares are treated as local to every site.");
}

void note_buffers(Scenario& scenario, Problems& problems) {
  ClusterSpec& cluster = scenario.cluster;
  FabricSpec& fabric = *cluster.fabric;
  if (!fabric.switches) {
    read_spec(usual_switch, *slot_of(fabric.switches), "cluster.fabric.switch", problems, {});
    add_text(scenario.assumptions, "No cluster.fabric.switch: it is a {}, with a buffer of {}.", usual_switch,
             readable(fabric.switches->buffer));
  }
  const Bandwidth port = layout_of(cluster).nic_bandwidth;
  const Meters reach = lossless_distance(*fabric.switches, port);
  const Meters cable = longest_cable(cluster);
  if (cable <= reach) return;
  add_text(
      scenario.warnings,
      "cluster.fabric.switch.headroom is lossless up to {}, so a PFC pause over the {} {} drops packets. "
      "Retransmission is not modelled, and the step may be much slower; use a switch with {} of headroom.",
      readable(reach), readable(cable),
      cable > site_distance(cluster) ? "across a hall" : "between the sites",
      readable(headroom_needed(*fabric.switches, port, cable)));
}

}  // namespace

void validate_congestion(Scenario& scenario, Problems& problems) {
  const ClusterSpec& cluster = scenario.cluster;
  const FabricSpec& fabric = *cluster.fabric;
  const FieldProblems refuse{problems, "cluster.fabric."};
  if (fabric.sites) validate_sites(scenario, problems);
  const Transport transport = transport_of(cluster);
  if (fabric.congestion_control && transport.kind != FabricKind::roce) {
    refuse("congestion_control",
           "{} applies to RoCE, and the congestion control of {} is not modelled; leave it out",
           name_of(*fabric.congestion_control), name_of(transport.kind));
  }
  if (fabric.ecn && fabric.ecn->min > fabric.ecn->max) refuse("ecn.min", "is above ecn.max; swap them");
  if (fabric.switches && fabric.switches->headroom > fabric.switches->buffer) {
    refuse("switch.headroom",
           "{} for one port is more than the switch's whole buffer of {}; use a switch with a larger buffer",
           readable(fabric.switches->headroom), readable(fabric.switches->buffer));
  }
  if (!problems.empty()) return;

  const auto moot = [&](bool applies, const char* field, const char* why) {
    if (applies) add_text(scenario.warnings, "cluster.fabric.{} changes nothing: {}.", field, why);
  };
  const bool windows_count = cluster.sites() > 1 || fabric.congestion_control || fabric.window;
  const bool flows_count = windows_count || transport.routing == Routing::ecmp;
  constexpr const char* no_flows =
      "the number of flows matters only with ECMP, congestion_control, sites or a window";
  moot(fabric.queue_pairs && !flows_count, "queue_pairs", no_flows);
  moot(fabric.channels && !flows_count, "channels", no_flows);
  moot(fabric.window && cluster.domains() == 1, "window", "no traffic leaves NVLink");
  moot(fabric.ecn && fabric.congestion_control != CongestionControl::dcqcn, "ecn",
       "only the dcqcn congestion_control marks packets");
  moot(fabric.switches && !fabric.congestion_control, "switch",
       "without a congestion_control, no buffer fills; only `audit` reads it");
  moot(fabric.congestion_control && cluster.domains() == 1, "congestion_control", "no traffic leaves NVLink");
  if (fabric.congestion_control) note_buffers(scenario, problems);
}

}  // namespace clustersim
