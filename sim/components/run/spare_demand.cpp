#include <algorithm>

#include "sim/components/run/job_nodes.hpp"
#include "sim/components/run/run.hpp"

namespace clustersim {

std::vector<Seconds> nodes_down_without_waits(const RunPlan& plan, Seconds length) {
  constexpr int most_draws = 20'000;
  const int replicas = plan.random ? std::max(20, plan.options.replicas) : 1;
  const Ticks end = to_ticks(length);
  std::vector<Seconds> all;
  int draws = 0;
  for (int replica = 0; replica < replicas && draws < most_draws; ++replica) {
    FaultStream faults(plan.faults, plan.options.seed, replica);
    JobNodes job_nodes(plan);
    for (Ticks now{}; now < end && draws < most_draws; ++draws) {
      now = std::min({end, faults.next_scripted(), faults.next_random(), job_nodes.next_change(now)});
      job_nodes.drain(now);
      if (now != faults.next_scripted() && now != faults.next_random()) continue;
      const Fault fault = now == faults.next_scripted() ? faults.take_scripted() : faults.take_random();
      if (fault.kind != FaultKind::preemption || job_nodes.is_there(fault)) job_nodes.suffer(fault, {});
    }
    const std::vector<Seconds>& times = job_nodes.time_with_nodes_down();
    all.resize(std::max(all.size(), times.size()));
    for (std::size_t down = 0; down < times.size(); ++down) all[down] += times[down];
  }
  return all;
}

}  // namespace clustersim
