#include "sim/simulation/shared_replicas.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "models/units/readable.hpp"
#include "sim/metrics/storage_bill.hpp"
#include "sim/simulation/replicas.hpp"

namespace clustersim {
namespace {

constexpr double most_job_replicas = 1e6;

/// The reported jobs that are not drawn at random.
std::size_t jobs_in_every_replica(const SharedPlan& plan) {
  std::size_t jobs = plan.shared.traced.size();
  if (plan.shared.jobs) {
    for (const ListedJob& job : *plan.shared.jobs) jobs += job.count;
  }
  return std::min<std::size_t>(jobs, plan.scheduler.jobs_reported);
}

BilledCluster run_and_bill_cluster(const SharedPlan& plan, const PricesSpec& prices, const SitePower& power,
                                   std::size_t index) {
  BilledCluster replica{run_shared_replica(plan, index)};
  const SharedOutcome& outcome = replica.outcome;
  replica.figures =
      cluster_figures(outcome.nodes, outcome.jobs, plan.cluster.nodes + all_spares(plan.cluster));
  replica.figures.wall_time = outcome.wall_time;
  replica.figures.failures = outcome.failures;
  Bill& bill = replica.bill;
  bill_nodes(plan.cluster, prices, {.time = outcome.wall_time}, bill);
  bill_energy(cluster_energy(plan, power, replica.figures).total(), prices, bill);
  bill_storage(outcome.storage, plan.tiers, bill);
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

template <class Visit>
void each_mean(BilledCluster& replica, Visit visit) {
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

std::vector<double> numbers_of(BilledCluster& replica) {
  std::vector<double> numbers;
  each_mean(replica, [&](double number) { numbers.push_back(number); });
  return numbers;
}

void take_numbers(const std::vector<double>& numbers, BilledCluster& replica) {
  std::size_t next = 0;
  each_mean(replica, [&](double& number) { number = numbers.at(next++); });
}

}  // namespace

EnergyResult cluster_energy(const SharedPlan& plan, const SitePower& power, const ClusterFigures& figures) {
  Breakdown time;
  time.add(figures.drawing, 1 + static_cast<double>(all_spares(plan.cluster)) / plan.cluster.nodes);
  time[Cause::queued] = std::max(Seconds{}, figures.wall_time - time.total());
  return energy_of(power, time, {});
}

SharedReplicas run_shared_replicas(const SharedPlan& plan, const PricesSpec& prices, const SitePower& power) {
  const auto averaged = static_cast<double>(jobs_in_every_replica(plan));
  if (plan.random && averaged * plan.options.replicas > most_job_replicas) {
    throw InputError("scheduler.jobs_reported",
                     fmt::format("{} jobs in each of {} replicas are past the limit of {}; lower either",
                                 with_commas(averaged), with_commas(plan.options.replicas),
                                 with_commas(most_job_replicas)));
  }
  SharedReplicas replicas{run_and_bill_cluster(plan, prices, power, 0)};
  BilledCluster& mean = replicas.mean;
  const std::vector<double> first = numbers_of(mean);
  const std::vector<std::vector<double>> all =
      run_each_replica(plan.options, plan.random, [&](std::size_t index) {
        if (index == 0 || !plan.random) return std::vector(first);
        BilledCluster replica = run_and_bill_cluster(plan, prices, power, index);
        return numbers_of(replica);
      });
  replicas.job_wall_times_s.resize(mean.completed.size());
  for (const std::vector<double>& numbers : all) {
    take_numbers(numbers, mean);
    replicas.wall_times_s.push_back(mean.figures.wall_time.si);
    replicas.totals.push_back(mean.bill.total().si);
    for (std::size_t job = 0; job < mean.completed.size(); ++job)
      replicas.job_wall_times_s[job].push_back(mean.outcome.jobs[job].run.wall_time().si);
  }
  take_numbers(mean_of(all), mean);
  return replicas;
}

}  // namespace clustersim
