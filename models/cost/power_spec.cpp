#include "models/cost/power_spec.hpp"

#include "models/fields/fields.hpp"

namespace clustersim {
namespace {

Field watts(std::string_view key, std::string_view help) { return {.key = key, .help = help, .max = 1e12}; }

Field fraction(std::string_view key, std::string_view help) { return {.key = key, .help = help, .max = 1}; }

}  // namespace

void describe(RackSpec& rack, Fields& field) {
  field(rack.nodes, {.key = "nodes", .help = "GPU nodes per rack.", .required = true, .min = 1});
  field(rack.power, watts("power", "The power that one rack's feed can deliver to its nodes."));
  field(rack.cooling, watts("cooling", "The cooling capacity of one rack."));
}

void describe(FacilitySpec& facility, Fields& field) {
  field(facility.power, watts("power", "The site's power limit at the meter, including the PUE overhead."));
  field(facility.cooling, watts("cooling", "The site's cooling capacity for nodes, switches and storage."));
}

void describe(PowerSpec& power, Fields& field) {
  field(power.pue, {.key = "pue",
                    .help = "Power usage effectiveness: facility power divided by IT power.",
                    .min = 1,
                    .max = 10});
  field(power.gpu_idle,
        {.key = "gpu_idle", .help = "An idle GPU's power, as a fraction of its rated power.", .max = 0.9});
  field(
      power.kernel_load,
      fraction("kernel_load", "A GPU's power while it runs kernels, from 0 (idle) to 1 (its power limit)."));
  field(power.traffic_load,
        fraction("traffic_load",
                 "A GPU's power while it waits in a collective, on the same scale as `kernel_load`."));
  field(power.host,
        watts("host", "A node's power at full load, without its GPUs; half their rated power if left out."));
  field(power.host_idle,
        fraction("host_idle", "The fraction of `host` that is drawn while the GPUs are idle."));
  field(power.network_switch, watts("switch", "Power of one fabric switch, without optics."));
  field(power.optic, watts("optic", "Power of one optical transceiver (one end of a cable)."));
  field(power.storage_per_tb,
        watts("storage_per_tb", "Power per TB of capacity of the shared storage tiers on the site."));
  field(power.cache_node, watts("cache_node", "Power of one worker node of a dedicated cache."));
  field(power.rack,
        {"rack",
         "Power and cooling limits of a rack. The GPUs are capped so that full load stays within them."});
  field(power.facility, {"facility", "Power and cooling limits of the whole site, applied in the same way."});
}

}  // namespace clustersim
