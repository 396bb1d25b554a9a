#include "sim/metrics/energy.hpp"

namespace clustersim {
namespace {

Seconds in_kernels(const Breakdown& time) {
  return time[Cause::compute] + time[Cause::recompute] + time[Cause::optimizer] + time[Cause::slowdown] +
         time[Cause::generation];
}

/// A GPU that waits for another spins in a collective's kernel, or in a receive.
Seconds in_collectives(const Breakdown& time) {
  Seconds in_steps = time[Cause::generation] + time[Cause::weight_sync];
  for (std::size_t cause = 0; cause < step_causes; ++cause) in_steps += time.amounts[cause];
  return in_steps - in_kernels(time) + time[Cause::straggler];
}

}  // namespace

EnergyResult energy_of(const SitePower& power, const Breakdown& time, const StepTiming& healthy) {
  const Seconds all = time.total();
  Breakdown done = time;
  if (healthy.time > Seconds{}) done.add(healthy.breakdown, time[Cause::lost_work] / healthy.time);
  const Watts gpu =
      all > Seconds{} ? power.gpu(in_kernels(done) / all, in_collectives(done) / all) : power.idle_gpu();
  return {.time = all,
          .mean = power.site(gpu),
          .mean_gpu = gpu,
          .peak = power.site_peak().total(),
          .limit = power.tightest_limit()};
}

}  // namespace clustersim
