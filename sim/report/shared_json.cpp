#include <fmt/format.h>

#include "models/fields/codec.hpp"
#include "sim/report/csv.hpp"
#include "sim/report/json.hpp"
#include "sim/report/result_parts.hpp"
#include "sim/simulation/shared_result.hpp"

namespace clustersim {
namespace {

/// "0-3,8"
std::string node_ranges(const std::vector<int>& places) {
  std::string text;
  for (auto first = places.begin(); first != places.end();) {
    auto last = std::adjacent_find(first, places.end(), [](int a, int b) { return b != a + 1; });
    if (last == places.end()) --last;
    text += fmt::format("{}{}", text.empty() ? "" : ",", *first);
    if (last != first) text += fmt::format("-{}", *last);
    first = last + 1;
  }
  return text;
}

OutputJson waits_json(const WaitFigures& waits) {
  return {{"mean", waits.mean}, {"p50", waits.p50}, {"p95", waits.p95}, {"max", waits.longest}};
}

OutputJson idle_windows_json(const SharedResult& shared) {
  constexpr std::array<const char*, idle_window_bounds.size()> keys{"under_10_min", "under_1_h", "under_1_d",
                                                                    "longer"};
  const ClusterFigures& figures = shared.cluster;
  Timed all;
  OutputJson by_length;
  for (std::size_t kind = 0; kind < keys.size(); ++kind) {
    const Timed& windows = figures.idle_windows[kind];
    by_length[keys[kind]] = {{"count", windows.count}, {"idle_s", windows.total / shared.nodes}};
    all = {all.count + windows.count, all.total + windows.total};
  }
  return {{"count", all.count},
          {"mean_s", all.mean_or({})},
          {"longest_s", figures.longest_idle_window},
          {"by_length", by_length}};
}

OutputJson cluster_json(const SharedResult& shared) {
  const ClusterFigures& figures = shared.cluster;
  const std::optional<ClusterCost>& cost = shared.cost;
  OutputJson json{{"gpus", shared.gpus}, {"utilization", figures[NodeUse::allocated] / figures.wall_time}};
  json["breakdown_s"] = by_name_json<NodeUse>(figures.breakdown);
  json["cost"] = by_name_json<NodeUse>(cost.value_or(ClusterCost{}).by_use, cost.has_value());
  json["cost"]["storage"] = cost ? OutputJson(cost->storage) : OutputJson();
  json["cost"]["unused_commitment"] = cost ? OutputJson(cost->unused_commitment) : OutputJson();
  json["allocated_s"] = by_cause_json(figures.allocated);
  OutputJson counts{{"submitted", figures.waits.jobs}};
  counts.update(by_name_json<JobState>(figures.jobs_by_state));
  counts.update({{"waited", figures.jobs_that_waited},
                 {"backfills", figures.backfills},
                 {"preemptions", figures.preemptions},
                 {"requeues", figures.requeues},
                 {"reported", shared.reported.size()}});
  json["jobs"] = counts;
  json["wait_s"] = waits_json(figures.waits);
  json["wait_s"]["recorded_mean"] = or_null(shared.recorded_mean_wait);
  json["wait_by_size"] = OutputJson::array();
  for (std::size_t size = 0; size < job_size_classes; ++size) {
    const WaitFigures& waits = figures.waits_by_size[size];
    if (waits.jobs == 0) continue;
    json["wait_by_size"].push_back(
        {{"up_to_nodes", 1 << size}, {"jobs", waits.jobs}, {"wait_s", waits_json(waits)}});
  }
  json["fragmentation"] = {{"idle_while_queued_s", figures.idle_while_queued},
                           {"share", figures.idle_while_queued / figures.wall_time},
                           {"leaf_spread", figures.leaf_spread}};
  json["idle_windows"] = idle_windows_json(shared);
  return json;
}

OutputJson job_json(const JobRecord& record, const ReportedJob& job) {
  OutputJson json{{"name", record.name},
                  {"state", name_of(record.state)},
                  {"completed_probability", job.completed_probability},
                  {"nodes", record.nodes},
                  {"priority", record.priority},
                  {"submit_s", record.submit},
                  {"start_s", record.start},
                  {"end_s", record.end},
                  {"wait_s", record.wait},
                  {"held_s", record.held},
                  {"backfills", record.backfills},
                  {"preemptions", record.preemptions},
                  {"requeues", record.requeues},
                  {"leaf_spread", record.leaf_spread},
                  {"allocations", OutputJson::array()}};
  add_step_json(job.result, json);
  add_run_json(job.result, json);
  if (job.best_step) {
    json["step"]["best_time_s"] = *job.best_step;
    json["forecast"] = forecast_json(job.result.forecast);
    for (const char* of_cluster : {"cost", "window"}) json["forecast"].erase(of_cluster);
  } else {
    json["step"] = json["forecast"] = json["run"]["steps"] = json["run"]["samples"] = nullptr;
  }
  json["run"].erase("nodes_down");
  for (const char* of_cluster : {"window", "percentiles", "mean_95_interval"}) json["cost"].erase(of_cluster);
  OutputJson storage;
  add_storage_json(storage, job.result.storage);
  for (const TierResult& tier : job.result.storage.tiers) {
    if (tier.hit_rate) storage["data"]["hit_rate"][tier.name] = *tier.hit_rate;
  }
  for (const char* key : {"data", "ingest"}) {
    if (storage.contains(key)) json[key] = storage[key];
  }
  const Bottleneck& bottleneck = job.result.bottleneck;
  json["bottleneck"] = {{"cause", bottleneck.cause ? name_of(*bottleneck.cause) : "none"},
                        {"summary", bottleneck.summary}};
  return json;
}

OutputJson only(const OutputJson& json, std::initializer_list<const char*> keys) {
  OutputJson kept;
  for (const char* key : keys) kept[key] = json.at(key);
  return kept;
}

}  // namespace

void make_shared_json(const Result& result, OutputJson& json) {
  const SharedResult& shared = *result.shared;
  json.erase("model");
  json["step"] = only(json["step"], {"error_band", "fits_in_memory", "peak_memory_bytes", "ways_to_fit"});
  json["run"] = only(
      json["run"], {"wall_time_s", "lead_time_s", "finish_s", "gpu_seconds", "useful_gpu_seconds", "goodput",
                    "gpu_utilization", "failures", "replicas", "percentiles", "mean_95_interval"});
  if (shared.mostly_idle) json["bottleneck"]["cause"] = name_of(NodeUse::idle);
  json["cluster"] = cluster_json(shared);
  OutputJson& jobs = json["jobs"] = OutputJson::array();
  for (std::size_t job = 0; job < shared.reported.size(); ++job)
    jobs.push_back(job_json(shared.jobs[job], shared.reported[job]));
  for (const Allocation& stay : shared.allocations) {
    jobs[stay.job]["allocations"].push_back(
        {{"start_s", stay.start}, {"end_s", stay.end}, {"nodes", node_ranges(stay.places)}});
  }
}

std::string shared_csv(const Result& result) {
  Csv csv;
  csv.texts({"name", "state", "nodes", "priority", "submit_s", "start_s", "end_s", "wait_s", "held_s",
             "useful_s", "backfills", "preemptions", "requeues", "failures", "leaf_spread", "cost"})
      .end_row();
  for (const JobRecord& job : result.shared->jobs) {
    csv.text(job.name).text(std::string(name_of(job.state))).number(job.nodes).number(job.priority);
    for (const Seconds time : {job.submit, job.start, job.end, job.wait, job.held, job.useful})
      csv.number(time.si);
    for (const double figure : {job.backfills, job.preemptions, job.requeues, job.failures, job.leaf_spread})
      csv.number(figure);
    csv.number(si_of(job.cost)).end_row();
  }
  return csv.str();
}

}  // namespace clustersim
