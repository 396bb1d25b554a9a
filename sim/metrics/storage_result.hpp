#pragma once

#include <optional>
#include <string>
#include <vector>

#include "models/units/units.hpp"

namespace clustersim {

/// Means over one stretch of the run.
struct TierSample {
  Seconds start;
  Seconds length;
  Bandwidth read;
  Bandwidth written;
  double utilization = 0;  // Of the tightest of the tier's own limits.
  std::optional<double> hit_rate;
  std::optional<Seconds> latency;  // Of the loader's requests, to the last byte, queueing included.
};

struct TierResult {
  std::string name;
  Bytes read_bytes;  // Of a cache, hits and misses.
  Bytes written_bytes;
  Bytes peak_used_bytes;
  std::optional<double> hit_rate;
  std::vector<double> hit_rate_by_epoch;
  double utilization = 0;
  Seconds saturated;
  std::optional<Seconds> latency;
  std::vector<TierSample> timeline;

  // What the bill needs.
  Bytes capacity;         // May be unlimited.
  Seconds held_for;       // How long the tier, its workers and its circuit were needed.
  Bytes mean_used_bytes;  // Over that time.
  double requests = 0;
  Bytes egress_bytes;
  int dedicated_workers = 0;
  bool has_circuit = false;
};

/// One thing that data crosses.
struct HopResult {
  std::string id;    // "storage.bucket.server", "node.frontend_in".
  std::string name;  // For a sentence.
  double utilization = 0;
  Seconds saturated;
};

/// Something that kept the GPUs waiting for data.
struct DataLimit {
  std::string id;  // A hop's, or "readers", "latency_tail", "no_prefetch", "handoff", "first_batch".
  Seconds wait;
  std::optional<double> capacity;  // In `unit`.
  std::optional<double> needed;    // The capacity that would clear it.
  std::string unit;                // "bytes_per_s", "requests_per_s", "cores" or "readers_per_gpu".
  std::string summary;
};

struct LoaderResult {
  Bytes read_bytes;
  double epochs = 0;
  Bandwidth demand;      // With no wait.
  Bandwidth throughput;  // Over the time spent in steps and waiting for them.
  double samples_per_s = 0;
  double accelerator_utilization = 0;  // As MLPerf Storage has it: without the wait for the first batch.
  std::vector<double> wait_share_by_epoch;
  std::vector<DataLimit> limits;  // Longest wait first.
};

struct IngestStage {
  std::string name;  // "transfer", "preprocess" or "stage".
  Seconds time;
  Bytes bytes;
  std::string limit;            // The hop that set its pace.
  std::optional<Dollars> cost;  // Of the CPU nodes, egress and requests; none where nothing is priced.
  std::optional<Dollars> waiting_cost;  // Its share of what the cluster costs while it waits for the ingest.
};

struct IngestResult {
  std::vector<IngestStage> stages;
  Seconds time;
  bool gpus_wait = true;
  Seconds cpu_node_time;                 // Summed over the machines.
  std::optional<Dollars> cpu_node_cost;  // Not in any tier's bill.

  void share_out(Dollars waiting_cost) {
    if (!gpus_wait || time == Seconds{}) return;
    for (IngestStage& stage : stages) stage.waiting_cost = waiting_cost * (stage.time / time);
  }
};

struct StorageResult {
  std::vector<TierResult> tiers;  // By name.
  std::vector<HopResult> hops;    // Those that carried something.
  std::optional<LoaderResult> loader;
  std::optional<IngestResult> ingest;
};

/// The figures that are averaged over replicas. The lists are the first replica's.
template <class Visit>
void each_mean(StorageResult& storage, Visit visit) {
  for (TierResult& tier : storage.tiers) {
    double absent = 0;
    for (double* figure :
         {&tier.read_bytes.si, &tier.written_bytes.si, &tier.peak_used_bytes.si, &tier.egress_bytes.si,
          &tier.requests, &tier.utilization, &tier.saturated.si, tier.hit_rate ? &*tier.hit_rate : &absent,
          tier.latency ? &tier.latency->si : &absent}) {
      visit(*figure);
    }
  }
  if (!storage.loader) return;
  LoaderResult& loader = *storage.loader;
  for (double* figure : {&loader.read_bytes.si, &loader.epochs, &loader.demand.si, &loader.throughput.si,
                         &loader.samples_per_s, &loader.accelerator_utilization}) {
    visit(*figure);
  }
}

/// One sentence: what starved the GPUs most, and what would clear it. Empty if nothing did.
inline std::string data_verdict(const StorageResult& storage) {
  return storage.loader && !storage.loader->limits.empty() ? storage.loader->limits.front().summary : "";
}

/// Half a sentence on the ingest's longest stage.
inline std::string ingest_verdict(const StorageResult& storage) {
  if (!storage.ingest || storage.ingest->stages.empty()) return "";
  const IngestStage* longest = storage.ingest->stages.data();
  for (const IngestStage& stage : storage.ingest->stages) {
    if (stage.time > longest->time) longest = &stage;
  }
  return "it is limited by " + longest->limit + "; job.data.ingest.ahead does it before the GPUs are rented";
}

}  // namespace clustersim
