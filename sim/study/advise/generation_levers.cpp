#include "models/units/lists.hpp"
#include "sim/study/advise/levers.hpp"
#include "sim/study/optimize/round_search.hpp"

namespace clustersim {

std::vector<Lever> generation_levers(const Trial& design, const Options& options,
                                     const TaskProgress& progress) {
  const Scenario& scenario = *design.scenario;
  const JobSpec& job = *scenario.job;
  std::vector<Lever> levers = job.rl ? software_levers(trainer_scenario(scenario)) : std::vector<Lever>{};
  // A co-located trainer keeps a part of the memory even while it sleeps.
  const double most = job.rl && !job.rl->separate() ? 0.8 : 0.9;
  levers.push_back({.steps = {{fmt::format("Give the generator {:.0f}% of the memory", 100 * most),
                               {fmt::format("job.generation.memory_fraction={}", most)}}}});
  if (job.generation->max_batch)
    levers.push_back(
        {.steps = {{"Remove the generator's batch size limit", {"job.generation.max_batch=null"}}}});
  if (job.rl && job.rl->separate() && job.rl->rounds_ahead() == 0)
    levers.push_back(
        {.steps = {{"Generate one round ahead, from weights one round old", {"job.rl.steps_ahead=1"}}}});
  const RoundSearch search = search_rounds(scenario, options, {.tunes = true}, {}, progress);
  if (!search.best.empty())
    levers.push_back(
        {.steps = {{"Another layout: " + search.best.front().summary, search.best.front().sets}}});
  return levers;
}

}  // namespace clustersim
