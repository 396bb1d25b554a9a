#pragma once

#include <string>
#include <vector>

#include <nlohmann/json_fwd.hpp>

#include "sim/metrics/fabric_report.hpp"
#include "sim/metrics/storage_result.hpp"
#include "sim/report/json.hpp"
#include "sim/report/terminal.hpp"
#include "sim/scenario/scenario.hpp"
#include "sim/simulation/result.hpp"

namespace clustersim {

/// The verdict, and under it the forecast's sentences and the largest stall of a job that fits.
std::string verdict_lines(const std::string& verdict, const Result& result, Terminal terminal);
/// The sentences under the verdict.
std::vector<std::string> lead_sentences(const Result& result);
/// The lines on checkpoints, failures, stops, spares and the replicas; only those that apply.
std::vector<Fact> run_facts(const Scenario& scenario, const Result& result);

/// "76.5 days at 36.8% MFU, for $303M", as simulated.
std::string run_in_words(const Result& result);
/// The forecast's time and cost, each with its range.
std::string likely_text(const Forecast& forecast);
/// A sentence on the dates, and one on the simulated run beside the forecast. Each is empty where it is moot.
std::string finish_text(const Forecast& forecast);
std::string well_tuned_text(const Result& result);
/// What the range comes from, the deadline, and the windows to reserve.
std::vector<Fact> forecast_facts(const Scenario& scenario, const Result& result);
std::vector<TableRow> phase_table(const Result& result);
inline constexpr const char* phase_alignment = "lrrrrrl";

/// The invoice with its items, the unit cost, and what has no price.
std::vector<Fact> cost_facts(const CostResult& cost);

// For the .cpp files of this folder alone.

OutputJson forecast_json(const Forecast& forecast);
OutputJson windows_json(const std::optional<Windows>& windows);
OutputJson fabric_json(const FabricReport& report);
std::vector<Fact> fabric_facts(const FabricReport& report);

struct StorageLoadResult;

/// Adds `storage`, by tier, and `data` and `ingest` where the job has them.
void add_storage_json(nlohmann::ordered_json& json, const StorageResult& storage);
std::vector<Fact> storage_facts(const StorageResult& storage);

std::string storage_load_json(const StorageLoadResult& result);
std::string storage_load_text(const StorageLoadResult& result, Terminal terminal);

// Of a result that has several jobs.

/// Turns the JSON of a one-job result into the cluster's: adds `cluster` and `jobs`, and drops what only a
/// job has.
void make_shared_json(const Result& result, nlohmann::ordered_json& json);
std::string shared_verdict(const Result& result);
std::vector<Fact> queue_facts(const Result& result);
struct ClusterFigures;
std::vector<TableRow> wait_table(const ClusterFigures& figures);
/// Of the first `most` jobs.
std::vector<TableRow> job_table(const SharedResult& shared, std::size_t most);
/// Without the warnings and the assumptions.
std::string shared_text(const Result& result, Terminal terminal);
/// A row for each job.
std::string shared_csv(const Result& result);

}  // namespace clustersim
