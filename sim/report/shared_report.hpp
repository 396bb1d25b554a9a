#pragma once

#include <string>
#include <vector>

#include <nlohmann/json_fwd.hpp>

#include "sim/report/terminal.hpp"
#include "sim/simulation/result.hpp"

// Of a result that has several jobs.

namespace clustersim {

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
