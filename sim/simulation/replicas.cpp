#include "sim/simulation/replicas.hpp"

#include <algorithm>
#include <atomic>

#include "models/units/readable.hpp"
#include "sim/engine/parallel.hpp"
#include "sim/metrics/cost_result.hpp"
#include "sim/metrics/energy.hpp"
#include "sim/simulation/shared_replicas.hpp"

namespace clustersim {
namespace {

using Numbers = std::vector<double>;

struct Replica {
  RunOutcome outcome;
  Bill bill;
};

constexpr double most_job_replicas = 1e6;

/// The reported jobs that are not drawn at random.
std::size_t jobs_in_every_replica(const SharedPlan& plan) {
  std::size_t jobs = plan.shared.traced.size();
  if (plan.shared.jobs) {
    for (const ListedJob& job : *plan.shared.jobs) jobs += job.count;
  }
  return std::min<std::size_t>(jobs, plan.scheduler.jobs_reported);
}

Bill bill_of(const auto& plan, const PricesSpec& prices, const Tenancy& tenancy, const EnergyResult& energy,
             const StorageResult& storage) {
  Bill bill;
  bill_nodes(plan.cluster, prices, tenancy, bill);
  bill_energy(energy.total(), prices, bill);
  bill_storage(storage, plan.tiers, bill);
  return bill;
}

Replica run_and_bill(const RunPlan& plan, const PricesSpec& prices, const SitePower& power,
                     std::size_t index) {
  Replica replica{run_replica(plan, index)};
  const RunTally& tally = replica.outcome.tally;
  replica.bill = bill_of(plan, prices, {tally.wall_time(), tally.time_preempted},
                         energy_of(power, tally.breakdown, plan.healthy), replica.outcome.storage);
  return replica;
}

BilledCluster run_and_bill(const SharedPlan& plan, const PricesSpec& prices, const SitePower& power,
                           std::size_t index) {
  BilledCluster replica{run_shared_replica(plan, index)};
  const SharedOutcome& outcome = replica.outcome;
  replica.figures =
      cluster_figures(outcome.nodes, outcome.jobs, plan.cluster.nodes + all_spares(plan.cluster));
  replica.figures.wall_time = outcome.wall_time;
  replica.figures.failures = outcome.failures;
  Bill& bill = replica.bill = bill_of(plan, prices, {outcome.wall_time},
                                      cluster_energy(plan, power, replica.figures), outcome.storage);
  for (const JobTally& job : outcome.jobs) {
    const Dollars cpu_nodes = job.traffic[BillItem::cpu_nodes];
    if (cpu_nodes > Dollars{}) bill.charge(BillItem::cpu_nodes, 1, cpu_nodes, "");
    for (const std::string& what : job.traffic.unpriced) bill.charge(BillItem::cpu_nodes, 1, {}, what);
  }
  replica.completed.resize(jobs_in_every_replica(plan));
  for (std::size_t job = 0; job < replica.completed.size(); ++job)
    replica.completed[job] = outcome.jobs[job].state == JobState::completed ? 1 : 0;
  return replica;
}

/// Everything that is averaged, in a fixed order; the list whose length varies comes last.
void each_number(Replica& replica, auto visit) {
  RunTally& tally = replica.outcome.tally;
  each_mean(tally, visit);
  for (Dollars& item : replica.bill.items) visit(item.si);
  each_mean(replica.outcome.storage, visit);
  for (Seconds& time : tally.time_with_nodes_down) visit(time.si);
}

void each_number(BilledCluster& replica, auto visit) {
  each_mean(replica.figures, visit);
  each_mean(replica.outcome.storage, visit);
  for (Dollars& item : replica.bill.items) visit(item.si);
  for (std::size_t index = 0; index < replica.completed.size(); ++index) {
    JobTally& job = replica.outcome.jobs[index];
    each_mean(job.run, visit);
    for (Dollars& item : job.traffic.items) visit(item.si);
    for (double* number : {&job.first_wait.si, &job.starts, &job.preemptions, &job.backfills,
                           &job.spread_time.si, &job.useful.si, &replica.completed[index]})
      visit(*number);
  }
}

Numbers packed(auto&& replica) {
  Numbers numbers;
  each_number(replica, [&](double number) { numbers.push_back(number); });
  return numbers;
}

/// Into a replica of the same run, which has the names and the shape.
void unpack(const Numbers& numbers, auto& replica) {
  if constexpr (requires { replica.outcome.tally; }) {
    std::vector<Seconds>& by_nodes_down = replica.outcome.tally.time_with_nodes_down;
    by_nodes_down.clear();
    by_nodes_down.resize(numbers.size() - std::min(numbers.size(), packed(replica).size()));
  }
  std::size_t next = 0;
  each_number(replica, [&](double& number) { number = numbers.at(next++); });
}

/// The mean of a plan's billed replicas, for one job or many. `note` sees each of them, in order.
auto mean_replica(const auto& plan, const PricesSpec& prices, const SitePower& power, auto note) {
  auto replica = run_and_bill(plan, prices, power, 0);
  const Numbers first = packed(replica);
  const std::vector<Numbers> all = run_each_replica(plan.options, plan.random, [&](std::size_t index) {
    return index == 0 || !plan.random ? first : packed(run_and_bill(plan, prices, power, index));
  });
  for (const Numbers& numbers : all) {
    unpack(numbers, replica);
    note(replica);
  }
  unpack(mean_of(all), replica);
  return replica;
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
  Replicas replicas;
  const auto spares = static_cast<std::size_t>(all_spares(plan.cluster));
  Replica mean = mean_replica(plan, prices, power, [&](const Replica& replica) {
    replicas.wall_times_s.push_back(replica.outcome.tally.wall_time().si);
    replicas.totals.push_back(replica.bill.total().si);
    if (replica.outcome.tally.time_with_nodes_down.size() > spares + 1) ++replicas.short_probability;
  });
  replicas.short_probability /= static_cast<double>(replicas.totals.size());
  replicas.mean = std::move(mean.outcome);
  replicas.bill = std::move(mean.bill);
  return replicas;
}

EnergyResult cluster_energy(const SharedPlan& plan, const SitePower& power, const ClusterFigures& figures) {
  Breakdown time;
  time.add(figures.drawing, 1 + static_cast<double>(all_spares(plan.cluster)) / plan.cluster.nodes);
  time[Cause::queued] = std::max(Seconds{}, figures.wall_time - time.total());
  return energy_of(power, time, {});
}

SharedReplicas run_shared_replicas(const SharedPlan& plan, const PricesSpec& prices, const SitePower& power) {
  const auto averaged = static_cast<double>(jobs_in_every_replica(plan));
  if (plan.random && averaged * plan.options.replicas > most_job_replicas) {
    throw InputError(
        "scheduler.jobs_reported", "{} jobs in each of {} replicas exceed the limit of {}; lower either",
        with_commas(averaged), with_commas(plan.options.replicas), with_commas(most_job_replicas));
  }
  SharedReplicas replicas{.job_wall_times_s = std::vector<Numbers>(jobs_in_every_replica(plan))};
  replicas.mean = mean_replica(plan, prices, power, [&](const BilledCluster& replica) {
    replicas.wall_times_s.push_back(replica.figures.wall_time.si);
    replicas.totals.push_back(replica.bill.total().si);
    for (std::size_t job = 0; job < replica.completed.size(); ++job)
      replicas.job_wall_times_s[job].push_back(replica.outcome.jobs[job].run.wall_time().si);
  });
  return replicas;
}

}  // namespace clustersim
