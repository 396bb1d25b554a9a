#include "sim/study/optimize/rehearsal.hpp"

#include "sim/components/step/gpus.hpp"

namespace clustersim {

Seconds rehearse(const std::vector<Program>& programs, const CallTime& call_time,
                 const ComputeConstants& constants) {
  const int stages = static_cast<int>(programs.size());
  std::vector<RankClass> ranks(stages);
  for (int stage = 0; stage < stages; ++stage)
    ranks[stage] = {
        .stage = stage, .size = 1, .next = (stage + 1) % stages, .previous = (stage + stages - 1) % stages};
  Engine engine;
  try {
    return Gpus(engine, call_time, ranks, programs, constants).step(0).time;
  } catch (const Infeasible&) {
    return engine.now();  // The step goes on past the longest that is simulated.
  }
}

}  // namespace clustersim
