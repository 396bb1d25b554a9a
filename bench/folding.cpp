// Checks folded steps against unfolded ones, on random uneven fabrics and jobs whose traffic is exposed.

#include <algorithm>
#include <cmath>
#include <ctime>
#include <initializer_list>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "models/units/errors.hpp"
#include "models/units/lists.hpp"
#include "sim/engine/random_stream.hpp"
#include "sim/scenario/load.hpp"
#include "sim/simulation/simulate.hpp"

namespace clustersim {
namespace {

constexpr std::size_t trials = 1500;

Scenario random_job(RandomStream& random) {
  std::vector<std::string> sets;
  const auto draw = [&]<class Value>(const char* path, std::initializer_list<Value> values) {
    const Value value = values.begin()[random.below(values.size())];
    sets.push_back(fmt::format("{}={}", path, value));
    return value;
  };
  const int gpus = 8 * draw("cluster.nodes", {8, 12, 16, 32});
  draw("cluster.node.nics.count", {2, 8, 8});
  draw("cluster.node.nics.bandwidth", {"100 Gb/s", "400 Gb/s"});
  draw("cluster.fabric.nodes_per_leaf", {2, 3, 4, 8});
  draw("cluster.fabric.oversubscription", {1, 2, 4});
  draw("cluster.fabric.routing", {"ecmp", "adaptive"});
  draw("cluster.fabric.topology", {"rail-optimized", "fat-tree"});
  draw("cluster.fabric.placement", {"packed", "scattered"});
  const int tensor = draw("job.parallelism.tensor", {1, 2, 4, 8});
  const int passes = gpus / tensor / draw("job.parallelism.context", {1, 1, 1, 2});
  draw("job.global_batch", {passes, 2 * passes, 4 * passes});
  if (draw("job.parallelism.pipeline", {1, 1, 2, 4}) == 1) draw("job.parallelism.zero", {0, 1, 2, 3});
  if (random.below(5) == 0) draw("job.parallelism.order", {"tp-cp-pp-dp", "dp-tp-cp-pp", "pp-tp-cp-dp"});
  if (random.below(3) == 0) {
    sets.emplace_back(R"(job.model={"experts": 16, "top_k": 2})");
    draw("job.parallelism.expert", {2, 4, 8, 16});
  }
  return parse_scenario(R"({"cluster": {"node": "dgx-h100"}, "job": {"sequence_length": 4096,
                            "model": {"layers": 8, "hidden": 4096, "heads": 32, "vocab": 32000}}})",
                        sets);
}

void check_folding() {
  RandomStream random(1, "folding");
  std::vector<double> differences;
  while (differences.size() < trials) {
    try {
      const Scenario scenario = random_job(random);
      const auto step = [&](bool fold) {
        return simulate(scenario, {.shortcuts = {.fold = fold}}).step.timing.time;
      };
      differences.push_back(step(true) / step(false) - 1);
    } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): such a layout is drawn again.
    }
  }
  for (const double limit : {0.005, 0.02, 0.05}) {
    const auto over = std::ranges::count_if(differences, [&](double by) { return std::abs(by) > limit; });
    fmt::print("{:4} of {} steps differ by more than {:.1f}%\n", over, trials, 100 * limit);
  }
  const auto [least, most] = std::ranges::minmax(differences);
  fmt::print("Folded, a step takes {:+.1f}% to {:+.1f}%\n", 100 * least, 100 * most);
}

/// Jobs with so many replicas that only a sample of them is simulated.
void check_sampling() {
  const std::vector<std::vector<std::string>> variants{
      {},
      {"cluster.fabric.oversubscription=1"},
      {"cluster.fabric.oversubscription=8"},
      {"cluster.fabric.topology=fat-tree"},
      {"cluster.fabric.placement=scattered", "cluster.fabric.routing=adaptive"},
      {"cluster.node.nics.bandwidth=400 Gb/s"}};
  for (const std::vector<std::string>& variant : variants) {
    std::vector<std::string> sets{"cluster.node.nics.bandwidth=100 Gb/s", "reliability=null",
                                  R"(cluster.fabric={"oversubscription": 4, "routing": "ecmp"})"};
    append(sets, variant);
    const Scenario scenario = load_scenario("scenarios/llama3-405b.json", sets);
    const std::clock_t start = std::clock();
    const Seconds sampled = simulate(scenario).step.timing.time;
    const double cpu_s = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
    const Seconds whole = simulate(scenario, {.shortcuts = {.fold = false}}).step.timing.time;
    fmt::print(
        "Llama 3 405B, 100 Gb/s, 4:1, ECMP; {}\n  {:.3f} s in {:.1f} s of CPU, {:+.1f}% from {:.3f} s "
        "unfolded\n",
        joined_by(variant, " "), sampled.si, cpu_s, 100 * (sampled / whole - 1), whole.si);
  }
}

}  // namespace
}  // namespace clustersim

int main() {
  clustersim::check_folding();
  clustersim::check_sampling();
}
