// Times a year of a shared cluster, from reading its trace to writing the JSON, and checks the queue against
// M/M/c.

#include <algorithm>
#include <chrono>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "models/units/readable.hpp"
#include "sim/engine/random_stream.hpp"
#include "sim/report/result_report.hpp"
#include "sim/scenario/load.hpp"
#include "sim/simulation/shared_result.hpp"
#include "sim/simulation/simulate.hpp"

namespace clustersim {
namespace {

constexpr int year_jobs = 100'000;

/// An SWF log in nodes: each size up to 1,024 is 0.55 times as common as the one of half its size, run times
/// are lognormal, and users ask for up to four times what they need.
void write_year(const std::filesystem::path& file) {
  RandomStream random(1, "bench");
  std::ofstream log(file);
  double submit = 0;
  for (int job = 1; job <= year_jobs; ++job) {
    int nodes = 1;
    while (nodes < 1024 && random.uniform() < 0.55) nodes *= 2;
    const double run = std::ceil(std::min(days(14).si, hours(7.2).si * std::exp(random.normal(0, 1.2))));
    log << fmt::format("{} {:.0f} -1 {} {} -1 -1 {} {:.0f} -1 1 1 1 -1 1 -1 -1 -1\n", job, submit, run, nodes,
                       nodes, run * (1 + 3 * random.uniform()));
    submit += random.exponential(years(1).si / year_jobs);
  }
}

void time_year(std::string_view what, const std::filesystem::path& file, std::vector<std::string> sets) {
  sets.push_back("trace.file=" + file.string());
  const auto start = std::chrono::steady_clock::now();
  const Result result = simulate(parse_scenario(
      R"({"cluster": {"nodes": 2048, "node": "dgx-h100"}, "trace": {"gpus_per_processor": 8}, "prices": {"gpu_hour": 3}})",
      sets));
  const std::size_t bytes = result_json(result).size();
  const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
  const ClusterFigures& figures = result.shared->cluster;
  fmt::print("{:<30}{:>9}  ({}, {} allocated, mean wait {}, {} requeues, {} of JSON)\n", what,
             readable(Seconds{took.count()}), readable(figures.wall_time),
             percent(figures[NodeUse::allocated] / figures.wall_time), readable(figures.waits.mean),
             with_commas(figures.requeues), readable(Bytes{static_cast<double>(bytes)}));
}

void time_years() {
  const std::filesystem::path file = std::filesystem::temp_directory_path() / "clustersim-bench-year.swf";
  write_year(file);
  fmt::print("A year of {} jobs on 2,048 nodes\n", with_commas(year_jobs));
  time_year("backfill, topology-aware", file, {});
  time_year("FIFO, random placement", file, {"scheduler.backfill=false", "scheduler.placement=random"});
  time_year("fat tree of 512 leaves", file, {"cluster.fabric.topology=fat-tree"});
  time_year("three times the load", file, {"trace.load=3"});
  // Traced jobs keep no checkpoints, so the widest would never finish at a usual rate of failures.
  time_year("with rare failures", file, {"reliability.node_mtbf=30 y", "reliability.repair_time=1 d"});
  std::filesystem::remove(file);
}

void check_against_erlang() {
  fmt::print(
      "\nMean wait of 2 million one-node jobs against M/M/c, in service times\n{:>6}{:>7}{:>10}{:>11}\n",
      "nodes", "load", "Erlang C", "simulated");
  for (const auto& [servers, load] : {std::pair(1, 0.8), {4, 3.0}, {8, 6.4}, {16, 14.4}}) {
    double blocking = 1;
    for (int server = 1; server <= servers; ++server) blocking = load * blocking / (server + load * blocking);
    const double expected = blocking / (1 - load / servers * (1 - blocking)) / (servers - load);
    const std::string text = fmt::format(
        R"({{"cluster": {{"nodes": {}, "node": "dgx-h100"}}, "scheduler": {{"jobs_reported": 0}},
             "arrivals": {{"mean_interval": "{} min", "count": 200000,
                           "mix": [{{"nodes": 1, "duration": "1 min", "distribution": "exponential"}}]}}}})",
        servers, 1 / load);
    const Seconds wait = simulate(parse_scenario(text), {.replicas = 10}).shared->cluster.waits.mean;
    fmt::print("{:>6}{:>7}{:>10.4f}{:>11.4f}\n", servers, load, expected, wait / minutes(1));
  }
}

}  // namespace
}  // namespace clustersim

int main() {
  clustersim::time_years();
  clustersim::check_against_erlang();
}
