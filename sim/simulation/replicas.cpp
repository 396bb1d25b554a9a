#include "sim/simulation/replicas.hpp"

#include <algorithm>
#include <atomic>

#include "sim/engine/parallel.hpp"
#include "sim/metrics/energy.hpp"
#include "sim/metrics/storage_bill.hpp"

namespace clustersim {
namespace {

using Numbers = std::vector<double>;

struct Replica {
  RunOutcome outcome;
  Bill bill;
};

Replica run_and_bill(const RunPlan& plan, const PricesSpec& prices, const SitePower& power,
                     std::size_t index) {
  Replica replica{run_replica(plan, index)};
  const RunTally& tally = replica.outcome.tally;
  bill_nodes(plan.cluster, prices, {tally.wall_time(), tally.time_preempted}, replica.bill);
  bill_energy(energy_of(power, tally.breakdown, plan.healthy).total(), prices, replica.bill);
  bill_storage(replica.outcome.storage, plan.tiers, replica.bill);
  return replica;
}

/// Everything that is averaged, in a fixed order; the list whose length varies comes last.
template <class Visit>
void each_number(Replica& replica, Visit visit) {
  RunTally& tally = replica.outcome.tally;
  each_mean(tally, visit);
  for (Dollars& item : replica.bill.items) visit(item.si);
  each_mean(replica.outcome.storage, visit);
  for (Seconds& time : tally.time_with_nodes_down) visit(time.si);
}

Numbers packed(Replica replica) {
  Numbers numbers;
  each_number(replica, [&](double number) { numbers.push_back(number); });
  return numbers;
}

/// Into a replica of the same run, which has the names and the shape.
void unpack(const Numbers& numbers, Replica& replica) {
  std::vector<Seconds>& by_nodes_down = replica.outcome.tally.time_with_nodes_down;
  std::size_t shape = 0;
  each_number(replica, [&](double) { ++shape; });
  ensure(numbers.size() + by_nodes_down.size() >= shape, "a replica's numbers are cut short");
  by_nodes_down.resize(numbers.size() + by_nodes_down.size() - shape);
  auto next = numbers.begin();
  each_number(replica, [&](double& number) { number = *next++; });
}

}  // namespace

std::vector<Numbers> run_each_replica(const Options& options, bool random,
                                      const std::function<Numbers(std::size_t)>& work) {
  if (options.run_replicas) return options.run_replicas(static_cast<std::size_t>(options.replicas), work);
  const auto count = static_cast<std::size_t>(random ? options.replicas : 1);
  std::vector<Numbers> all(count);
  std::atomic<int> done = 0;
  parallel_for(
      count,
      [&](std::size_t index) {
        all[index] = work(index);
        if (options.progress && count > 1) options.progress(++done, options.replicas);
      },
      options.threads);
  return all;
}

/// As the first plus the mean difference from it, so that a figure that never varies comes out exactly.
Numbers mean_of(const std::vector<Numbers>& all) {
  const std::size_t longest = std::ranges::max(all, {}, &Numbers::size).size();
  Numbers mean = all.front();
  mean.resize(longest);
  for (std::size_t place = 0; place < longest; ++place) {
    double differences = 0;
    for (const Numbers& numbers : all)
      differences += (place < numbers.size() ? numbers[place] : 0) - mean[place];
    mean[place] += differences / static_cast<double>(all.size());
  }
  return mean;
}

Replicas run_replicas(const RunPlan& plan, const PricesSpec& prices, const SitePower& power) {
  Replica replica = run_and_bill(plan, prices, power, 0);
  const Numbers first = packed(replica);
  const std::function<Numbers(std::size_t)> work = [&](std::size_t index) {
    return index == 0 || !plan.random ? first : packed(run_and_bill(plan, prices, power, index));
  };
  const std::vector<Numbers> all = run_each_replica(plan.options, plan.random, work);
  Replicas replicas;
  const auto spares = static_cast<std::size_t>(all_spares(plan.cluster));
  double short_replicas = 0;
  for (const Numbers& numbers : all) {
    unpack(numbers, replica);
    replicas.wall_times_s.push_back(replica.outcome.tally.wall_time().si);
    replicas.totals.push_back(replica.bill.total().si);
    if (replica.outcome.tally.time_with_nodes_down.size() > spares + 1) ++short_replicas;
  }
  replicas.short_probability = short_replicas / static_cast<double>(all.size());
  unpack(mean_of(all), replica);
  replicas.mean = std::move(replica.outcome);
  replicas.bill = std::move(replica.bill);
  return replicas;
}

}  // namespace clustersim
