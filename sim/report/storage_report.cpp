
#include "models/units/lists.hpp"
#include "models/units/readable.hpp"
#include "sim/report/json.hpp"
#include "sim/report/result_parts.hpp"
#include "sim/study/benchmark/storage_load.hpp"

namespace clustersim {
namespace {

/// In columns, so that a chart can take each as it is.
OutputJson timeline_json(const std::vector<TierSample>& samples) {
  OutputJson json = OutputJson::object();
  for (const TierSample& sample : samples) {
    json["start_s"].push_back(sample.start);
    json["length_s"].push_back(sample.length);
    json["read_bytes_per_s"].push_back(sample.read);
    json["written_bytes_per_s"].push_back(sample.written);
    json["utilization"].push_back(sample.utilization);
    json["hit_rate"].push_back(or_null(sample.hit_rate));
    json["latency_s"].push_back(or_null(sample.latency));
  }
  return json;
}

OutputJson tier_json(const TierResult& tier) {
  return {{"read_bytes", tier.read_bytes},
          {"written_bytes", tier.written_bytes},
          {"peak_used_bytes", tier.peak_used_bytes},
          {"hit_rate", or_null(tier.hit_rate)},
          {"hit_rate_by_epoch", tier.hit_rate_by_epoch},
          {"requests", tier.requests},
          {"egress_bytes", tier.egress_bytes},
          {"utilization", tier.utilization},
          {"saturated_s", tier.saturated},
          {"latency_s", or_null(tier.latency)},
          {"timeline", timeline_json(tier.timeline)}};
}

OutputJson loader_json(const LoaderResult& loader) {
  OutputJson limits = OutputJson::array();
  for (const DataLimit& limit : loader.limits) {
    limits.push_back({{"id", limit.id},
                      {"wait_s", limit.wait},
                      {"capacity", or_null(limit.capacity)},
                      {"needed", or_null(limit.needed)},
                      {"unit", limit.unit.empty() ? OutputJson() : OutputJson(limit.unit)},
                      {"summary", limit.summary}});
  }
  return {{"read_bytes", loader.read_bytes},
          {"epochs", loader.epochs},
          {"demand_bytes_per_s", loader.demand},
          {"throughput_bytes_per_s", loader.throughput},
          {"samples_per_s", loader.samples_per_s},
          {"accelerator_utilization", loader.accelerator_utilization},
          {"wait_share_by_epoch", loader.wait_share_by_epoch},
          {"limits", limits}};
}

OutputJson ingest_json(const IngestResult& ingest) {
  OutputJson stages = OutputJson::array();
  for (const IngestStage& stage : ingest.stages) {
    stages.push_back({{"name", stage.name},
                      {"time_s", stage.time},
                      {"bytes", stage.bytes},
                      {"limit", stage.limit},
                      {"cost", or_null(stage.cost)},
                      {"waiting_cost", or_null(stage.waiting_cost)}});
  }
  return {{"time_s", ingest.time},
          {"gpus_wait", ingest.gpus_wait},
          {"cpu_node_s", ingest.cpu_node_time},
          {"cpu_node_cost", or_null(ingest.cpu_node_cost)},
          {"stages", stages}};
}

/// Empty where the first epoch and the last read the same.
std::string first_and_last(const std::vector<double>& epochs, fmt::format_string<std::string> phrase) {
  if (epochs.empty() || percent(epochs.front()) == percent(epochs.back())) return "";
  return fmt::format(phrase, fmt::format("{} in epoch 1, {} in epoch {}", percent(epochs.front()),
                                         percent(epochs.back()), epochs.size()));
}

std::string tier_text(const TierResult& tier) {
  std::string text =
      fmt::format("{}: {} read, {} written, {} stored at peak", printable(tier.name),
                  readable(tier.read_bytes), readable(tier.written_bytes), readable(tier.peak_used_bytes));
  if (tier.utilization > 0) text += fmt::format("; {} busy", percent(tier.utilization));
  if (tier.latency) text += fmt::format("; {} per request", readable(*tier.latency));
  if (tier.hit_rate) text += fmt::format("; {} hits", percent(*tier.hit_rate));
  return text + first_and_last(tier.hit_rate_by_epoch, " ({})");
}

std::string loader_text(const LoaderResult& loader) {
  return fmt::format("needs {} and gets {}; accelerator utilisation {}{}", readable(loader.demand),
                     readable(loader.throughput), percent(loader.accelerator_utilization),
                     first_and_last(loader.wait_share_by_epoch, "; waits {}"));
}

std::string ingest_text(const IngestResult& ingest) {
  std::string text = fmt::format("{}, {}", readable(ingest.time),
                                 ingest.gpus_wait ? "with the GPUs waiting" : "before the GPUs are rented");
  for (const IngestStage& stage : ingest.stages) {
    text += fmt::format("; {} {}, limited by {}", stage.name, readable(stage.time), printable(stage.limit));
    if (stage.cost) text += ", " + readable(*stage.cost);
    if (stage.waiting_cost)
      text += fmt::format(", {} for the waiting cluster", readable(*stage.waiting_cost));
  }
  return text;
}

}  // namespace

void add_storage_json(OutputJson& json, const StorageResult& storage) {
  json["storage"] = OutputJson::object();
  for (const TierResult& tier : storage.tiers) json["storage"][tier.name] = tier_json(tier);
  json["storage_hops"] = OutputJson::array();
  for (const HopResult& hop : storage.hops) {
    json["storage_hops"].push_back(
        {{"id", hop.id}, {"utilization", hop.utilization}, {"saturated_s", hop.saturated}});
  }
  if (storage.loader) json["data"] = loader_json(*storage.loader);
  if (storage.ingest) json["ingest"] = ingest_json(*storage.ingest);
}

std::vector<Fact> storage_facts(const StorageResult& storage) {
  std::vector<Fact> facts;
  if (storage.ingest) facts.push_back({"Ingest", ingest_text(*storage.ingest)});
  if (storage.loader) facts.push_back({"Data", loader_text(*storage.loader)});
  for (const TierResult& tier : storage.tiers) {
    facts.push_back({&tier == storage.tiers.data() ? "Storage" : "", tier_text(tier)});
  }
  return facts;
}

std::string storage_load_json(const StorageLoadResult& result) {
  OutputJson json{{"version", 1},
                  {"name", result.name},
                  {"connections", result.connections},
                  {"iops", result.iops},
                  {"throughput_bytes_per_s", result.throughput},
                  {"latency_s", result.latency},
                  {"latency_p99_s", or_null(result.latency_p99)},
                  {"limit", result.limit}};
  if (const std::optional<ModelLoadResult>& load = result.model_load) {
    for (const char* of_requests : {"iops", "latency_s", "latency_p99_s"}) json.erase(of_requests);
    json["model_load"] = {{"size_bytes", load->size},
                          {"loading_s", load->loading},
                          {"first_ready_s", load->ready},
                          {"last_ready_s", load->ready}};
  }
  add_storage_json(json, result.storage);
  json["assumptions"] = result.assumptions;
  json["warnings"] = result.warnings;
  return json_text(json);
}

namespace {

std::vector<Fact> model_load_facts(const StorageLoadResult& result) {
  const ModelLoadResult& load = *result.model_load;
  return {{"Ready", fmt::format("after {}, {} of it loading", readable(load.ready), readable(load.loading))},
          {"Weights", fmt::format("{} to each node, at {}; {} over all {}", readable(load.size),
                                  readable(result.throughput / load.nodes), readable(result.throughput),
                                  with_commas(load.nodes))}};
}

std::vector<Fact> request_facts(const StorageLoadResult& result) {
  std::string latency = readable(result.latency) + " on average";
  if (result.latency_p99)
    latency += fmt::format(", {} at the 99th percentile", readable(*result.latency_p99));
  return {{"Requests",
           fmt::format("{} per second, over {} connections",
                       result.iops < 100 ? fmt::format("{:.3g}", result.iops) : with_commas(result.iops),
                       with_commas(result.connections))},
          {"Throughput", fmt::format("{} ({}/s)", readable(result.throughput),
                                     readable_memory(result.throughput * Seconds{1}))},
          {"Latency", latency}};
}

}  // namespace

std::string storage_load_text(const StorageLoadResult& result, Terminal terminal) {
  std::vector<Fact> facts = result.model_load ? model_load_facts(result) : request_facts(result);
  facts.push_back({"Limited by", printable(result.limit_name)});
  append(facts, storage_facts(result.storage));
  for (const std::string& warning : result.warnings) facts.push_back({"Warning", printable(warning)});
  for (const std::string& assumption : result.assumptions)
    facts.push_back({"Assumed", printable(assumption)});
  return terminal.bold(printable(result.name)) + "\n" + terminal.facts(facts);
}

}  // namespace clustersim
