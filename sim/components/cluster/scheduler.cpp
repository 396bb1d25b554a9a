#include "sim/components/cluster/scheduler.hpp"

#include <algorithm>
#include <tuple>

#include "sim/components/cluster/node_plan.hpp"

namespace clustersim {

void Scheduler::submit(Ticket ticket) {
  if (spec_.order == QueueOrder::fifo) ticket.priority = 0;
  queue_.insert(ticket);
}

void Scheduler::set_end(Holder& holder, Ticks until) {
  ends_[holder.until] -= holder.ticket.nodes;
  if (ends_[holder.until] == 0) ends_.erase(holder.until);
  holder.until = until;
  if (until != Ticks::max()) ends_[until] += holder.ticket.nodes;
}

void Scheduler::release(JobId job) {
  set_end(holders_.at(job), Ticks::max());
  holders_.erase(job);
  leaving_.erase(job);
}

Scheduler::Queue::iterator Scheduler::start(Queue::iterator ticket, Ticks now, int& free,
                                            SchedulerDecision& decision) {
  holders_[ticket->job] = {*ticket, now, now + ticket->estimate};
  ends_[now + ticket->estimate] += ticket->nodes;
  free -= ticket->nodes;
  decision.starts.emplace_back(ticket->job, ticket != queue_.begin());
  return queue_.erase(ticket);
}

SchedulerDecision Scheduler::decide(Ticks now, int free) {
  nodes_back_.erase(nodes_back_.begin(), nodes_back_.upper_bound(now));
  SchedulerDecision decision;
  while (!queue_.empty() && queue_.begin()->nodes <= free) start(queue_.begin(), now, free, decision);
  if (queue_.empty()) return decision;
  if (spec_.preemption) decision.victims = make_way(*queue_.begin(), now, free);
  if (!spec_.backfill || !decision.victims.empty() || free <= 0) return decision;
  if (spec_.backfill_policy == BackfillPolicy::slurm) {
    backfill_as_slurm(now, free, decision);
  } else {
    backfill(now, free, decision);
  }
  return decision;
}

/// The lowest priorities go first, and of those the youngest, which lose the least. None goes in vain.
std::vector<JobId> Scheduler::make_way(const Ticket& first, Ticks now, int free) {
  std::vector<Holder*> candidates;
  int missing = first.nodes - free;
  for (auto& [job, holder] : holders_) {
    if (leaving_.contains(job) || (holder.until >= now && holder.until <= now + on_time)) {
      missing -= holder.ticket.nodes;
    } else if (holder.ticket.preemptible && holder.ticket.priority < first.priority) {
      candidates.push_back(&holder);
    }
  }
  std::ranges::sort(candidates, {}, [](const Holder* holder) {
    return std::tuple(holder->ticket.priority, -holder->since, ~holder->ticket.turn);
  });
  auto chosen = candidates.begin();
  while (missing > 0 && chosen != candidates.end()) missing -= (*chosen++)->ticket.nodes;
  std::vector<JobId> victims;
  while (missing <= 0 && chosen != candidates.begin()) {
    Holder& holder = **--chosen;
    if (missing + holder.ticket.nodes <= 0) {
      missing += holder.ticket.nodes;
      continue;
    }
    victims.push_back(holder.ticket.job);
    leaving_.insert(holder.ticket.job);
    set_end(holder, std::min(holder.until, now + to_ticks(spec_.grace_time)));
  }
  return victims;
}

/// EASY backfilling (Lifka, 1995): the first in line is promised the time by which enough nodes will be free.
/// A later job starts if it ends by then, or needs only nodes that the first will leave over.
void Scheduler::backfill(Ticks now, int free, SchedulerDecision& decision) {
  Ticks promised = now;
  int left_over = free - queue_.begin()->nodes;
  auto end = ends_.begin();
  auto repair = nodes_back_.begin();
  while (end != ends_.end() || repair != nodes_back_.end()) {
    const bool job_first = repair == nodes_back_.end() || (end != ends_.end() && end->first < repair->first);
    const auto [when, nodes] = job_first ? *end++ : *repair++;
    if (left_over >= 0 && when > promised + on_time) break;
    promised = std::max(promised, when);
    left_over += nodes;
  }
  auto ticket = std::next(queue_.begin());
  for (int seen = 0; seen < spec_.backfill_depth && ticket != queue_.end() && free > 0; ++seen) {
    const bool in_time = now + ticket->estimate <= promised + on_time;
    if (ticket->nodes > free || (!in_time && ticket->nodes > left_over)) {
      ++ticket;
      continue;
    }
    if (!in_time) left_over -= ticket->nodes;
    ticket = start(ticket, now, free, decision);
  }
}

/// Slurm's sched/backfill (https://slurm.schedmd.com/sched_config.html): each waiting job in turn is given
/// the earliest time at which it fits around those before it, and starts if that is now.
void Scheduler::backfill_as_slurm(Ticks now, int free, SchedulerDecision& decision) {
  std::vector<Queue::iterator> tickets;
  for (auto ticket = queue_.begin(); ticket != queue_.end() && std::ssize(tickets) <= spec_.backfill_depth;)
    tickets.push_back(ticket++);
  // Reservations only take nodes away, so the plan can stop at the last job that could still start.
  while (!tickets.empty() && tickets.back()->nodes > free) tickets.pop_back();
  if (tickets.empty()) return;
  NodePlan plan(now, free, {&ends_, &nodes_back_});
  for (std::size_t next = 0; next < tickets.size(); ++next) {
    if (plan.reserve(tickets[next]->nodes, tickets[next]->estimate))
      start(tickets[next], now, free, decision);
    while (tickets.size() > next + 1 && !plan.fits_now(tickets.back()->nodes, tickets.back()->estimate))
      tickets.pop_back();
  }
}

}  // namespace clustersim
