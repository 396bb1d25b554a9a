#include "models/reliability/reliability_spec.hpp"

#include "models/fields/fields.hpp"

namespace clustersim {
namespace {

Field mtbf(std::string_view key, std::string_view help) {
  return {.key = key, .help = help, .positive = true};
}

Field shape(std::string_view key, std::string_view help) {
  return {.key = key, .help = help, .min = 0.2, .max = 100};
}

Field slowdown(std::string_view help) { return {.key = "slowdown", .help = help, .min = 1, .max = 1000}; }

void describe_failures(ReliabilitySpec& spec, Fields& field) {
  field(spec.node_mtbf,
        mtbf("node_mtbf",
             "Mean time between failures (MTBF) of one node. The failure rates of all causes add up."));
  field(spec.gpu_mtbf, mtbf("gpu_mtbf", "MTBF of one GPU. A failure takes its node out."));
  field(spec.nic_mtbf, mtbf("nic_mtbf", "MTBF of one fabric NIC. A failure takes its node out."));
  field(spec.switch_mtbf, mtbf("switch_mtbf", "MTBF of one leaf switch with its cables. No node is lost."));
  field(spec.software_mtbf, mtbf("software_mtbf", "MTBF of the software on one node. No node is lost."));
  field(spec.rack_mtbf, mtbf("rack_mtbf", "MTBF of one rack. A failure takes all its nodes out."));
  field(spec.weibull_shape,
        shape("weibull_shape",
              "Weibull shape of the time between failures: 1 is exponential, and below 1 failures cluster."));
  field(spec.bursts, {"bursts", "Correlated failures, in which several nodes fail together."});
  field(spec.nodes_per_rack, {.key = "nodes_per_rack",
                              .help = "Nodes lost in a rack failure; if left out, power.rack.nodes, an "
                                      "NVLink domain of several nodes, or 4.",
                              .min = 1});
  field(spec.nics_per_switch,
        {.key = "nics_per_switch",
         .help = "NICs per leaf switch, which sets the number of switches that switch_mtbf applies to.",
         .min = 1});
  field(spec.fail_while_idle, {"fail_while_idle", "Nodes also fail while the job is down."});
}

void describe_recovery(ReliabilitySpec& spec, Fields& field) {
  field(spec.detection_time, {"detection_time", "Time to detect a failure; 5 min if left out."});
  field(spec.restart_time,
        {"restart_time", "Time to relaunch the job, before it restores a checkpoint; 10 min if left out."});
  field(spec.repair_time, {"repair_time", "Time from detection until the node is back; zero if left out."});
  field(spec.repair_shape, shape("repair_shape", "Weibull shape of repair times, which keep the same mean."));
  field(spec.rack_repair_time, {"rack_repair_time", "Time to repair a rack; repair_time if left out."});
  field(spec.switch_repair_time,
        {"switch_repair_time",
         "How long the job waits for a switch repair; zero means that traffic is routed around it."});
  field(spec.on_shortage,
        {"on_shortage",
         "What the job does when the spares run out: wait, or continue with fewer data-parallel replicas."});
}

}  // namespace

void describe(BurstSpec& bursts, Fields& field) {
  field(bursts.share,
        {.key = "share",
         .help = "The fraction of the nodes lost to GPU, NIC and node faults that are lost in bursts.",
         .required = true,
         .max = 1});
  field(bursts.nodes, {.key = "nodes", .help = "Nodes lost per burst.", .required = true, .min = 2});
  field(bursts.repair_time,
        {"repair_time", "Time to repair a whole burst; reliability.repair_time if left out."});
}

void describe(StragglerSpec& stragglers, Fields& field) {
  field(stragglers.gpu_mtbf, mtbf("gpu_mtbf", "Mean time until a given GPU becomes a straggler."));
  field(stragglers.node_mtbf, mtbf("node_mtbf", "Mean time until a given node becomes a straggler."));
  field(stragglers.link_mtbf, mtbf("link_mtbf", "Mean time until a given node's fabric links become slow."));
  field(stragglers.slowdown, slowdown("A straggler takes this many times as long."));
  field(stragglers.detection_time,
        {"detection_time", "Time until a straggler is detected and its node is drained."});
  field(stragglers.lasts,
        {"lasts", "A straggler recovers by itself after this time, unless it is drained sooner."});
}

void describe(FaultEvent& event, Fields& field) {
  field(event.at, {.key = "at", .help = "Wall time from the start of the run.", .required = true});
  field(event.kind, {"kind", "What fails, or becomes slow."});
  field(event.node, {"node", "The node's index in the job, from 0."});
  field(event.repair_time,
        {"repair_time", "Time to repair; if left out, the repair time for its kind of fault."});
  field(event.slowdown, slowdown("Slowdown factor, for the slow kinds; stragglers.slowdown if left out."));
}

void describe(ReliabilitySpec& reliability, Fields& field) {
  describe_failures(reliability, field);
  describe_recovery(reliability, field);
  field(reliability.stragglers,
        {"stragglers", "GPUs, nodes or links that become slow and hold up every step."});
  field(reliability.events, {"events", "Scripted faults at stated times, in addition to the random ones."});
  field(reliability.trace, {"trace", "A CSV file of more events, with their field names as its header."});
}

}  // namespace clustersim
