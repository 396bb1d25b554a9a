#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>
#include <map>
#include <random>
#include <set>
#include <sstream>
#include <utility>

#include <catch2/catch.hpp>

#include "sim/metrics/recording.hpp"
#include "sim/metrics/sliced_totals.hpp"
#include "sim/scenario/text/text_scan.hpp"
#include "tests/report/scenarios.hpp"
#include "tests/support/cli.hpp"

namespace clustersim::testing {
namespace {

using nlohmann::json;
using Rows = std::vector<json>;

Rows lines_of(const std::string& path) {
  Rows rows;
  std::istringstream lines(read_text_file(path));
  for (std::string line; std::getline(lines, line);) rows.push_back(json::parse(line));
  return rows;
}

double length_of(const json& row) { return row["end_s"].get<double>() - row["start_s"].get<double>(); }

struct Recorded {
  json result;
  std::string messages;
  Rows events;
  Rows series;

  Recorded(const std::string& scenario, Words flags) {
    const Scratch scratch;
    flags.insert(flags.begin(), {"run", "-", "--format", "json", "--events", scratch.path("e.jsonl"),
                                 "--series", scratch.path("s.jsonl")});
    const Finished finished = cli(flags, scenario);
    INFO(finished.err);
    REQUIRE(finished.exit_code == 0);
    result = finished.json();
    messages = finished.err;
    events = lines_of(scratch.path("e.jsonl"));
    series = lines_of(scratch.path("s.jsonl"));
  }

  [[nodiscard]] Rows values(const std::string& name, const std::string& subject = "") const {
    Rows found;
    for (const json& row : series) {
      if (row["series"] == name && row.value("subject", "").starts_with(subject)) found.push_back(row);
    }
    REQUIRE_FALSE(found.empty());
    return found;
  }

  [[nodiscard]] double integral(const std::string& name, const std::string& subject = "") const {
    double sum = 0;
    for (const json& row : values(name, subject)) sum += row.value("value", 0.0) * length_of(row);
    return sum;
  }
};

}  // namespace

TEST_CASE("a step's spans add up to its ledger, cause by cause", "[trace]") {
  const std::string layout =
      GENERATE(R"({"tensor": 2, "pipeline": 4})", R"({"tensor": 1, "pipeline": 1, "zero": 3})",
               R"({"virtual_stages": 2, "tensor_overlap": true})", R"({"schedule": "zero-bubble"})");
  CAPTURE(layout);
  json scenario = json::parse(eventful_run);
  scenario["job"]["parallelism"].update(json::parse(layout));
  scenario["job"]["target"]["steps"] = 10;
  const Recorded recorded(scenario.dump(), {"--scope", "step", "--no-skip"});
  const json& step = recorded.result["step"];

  std::map<std::string, double> booked;
  std::map<std::string, double> reached;
  std::map<std::string, double> share_of_gpus;
  bool end_to_end = true;
  double passes = 0;
  for (const json& event : recorded.events) {
    if (event["stream"] != "compute") continue;
    end_to_end &= std::exchange(reached[event["track"]], event["end_s"]) == event["start_s"];
    const double share = share_of_gpus[event["track"]] = event["gpus"].get<double>() / 32;
    const double slowdown = event.value("slowdown_s", 0.0);
    const double imbalance = event.value("imbalance_s", 0.0);
    booked[event["cause"]] += share * (length_of(event) - slowdown - imbalance);
    booked["slowdown"] += share * slowdown;
    booked["imbalance"] += share * imbalance;
    passes = std::max(passes, event.value("micro_batch", 0.0) + 1);
  }
  CHECK(end_to_end);
  CHECK(passes == step["micro_batches"]);
  for (const auto& [cause, seconds] : step["breakdown_s"].items()) {
    CAPTURE(cause);
    CHECK(booked[cause] == Approx(seconds.get<double>()).margin(1e-8));
  }
  double busy = 0;
  for (const auto& [track, end] : reached) {
    CHECK(end == Approx(step["time_s"].get<double>()));
    busy += share_of_gpus[track] * recorded.integral("gpu_utilization", track);
  }
  CHECK(busy == Approx(step["breakdown_s"]["compute"].get<double>()));

  // The hottest link's counter, over time, gives what the fabric counted from its finished transfers.
  double hottest = 0;
  std::set<std::string> link_classes;
  for (const json& row : recorded.values("link_utilization")) link_classes.insert(row["subject"]);
  for (const std::string& links : link_classes)
    hottest = std::max(hottest, recorded.integral("link_utilization", links));
  CHECK(hottest / step["time_s"].get<double>() ==
        Approx(step["fabric"]["hottest_link"]["utilization"].get<double>()).epsilon(1e-4));
}

TEST_CASE("a run's series add up to its result, and recording changes no figure", "[trace]") {
  Words flags{"--seed", std::to_string(GENERATE(1, 2)),  "--set", "job.target.steps=6000",
              "--set",  "job.checkpoint.every=5 min",    "--set", "reliability.node_mtbf=1 h",
              "--set",  "reliability.repair_time=10 min"};
  if (GENERATE(false, true)) flags.insert(flags.end(), {"--no-skip", "--set", "job.checkpoint.mode=async"});
  const json plain = run_json(eventful_run, {}, flags);
  flags.insert(flags.end(), {"--scope", "run"});
  const Recorded recorded(eventful_run, flags);
  CHECK(recorded.result == plain);
  const json& run = plain["run"];
  REQUIRE(run["failures"] > 0);

  CHECK(recorded.values("steps_kept").back()["value"] == run["steps"]);
  CHECK(recorded.values("failures").back()["value"] == run["failures"]);
  CHECK(recorded.values("checkpoints").back()["value"] == run["checkpoints"]);
  CHECK(recorded.integral("time_share") == Approx(run["wall_time_s"].get<double>()));
  CHECK(recorded.integral("time_share", "restart") == Approx(run["breakdown_s"]["restart"].get<double>()));
  CHECK(recorded.integral("read_bytes_per_s", "cache") ==
        Approx(plain["storage"]["cache"]["read_bytes"].get<double>()).epsilon(1e-3));
  double reached = 0;
  double faults = 0;
  for (const json& event : recorded.events) {
    if (event["stream"] == "faults") ++faults;
    if (event["stream"] == "state") CHECK(std::exchange(reached, event["end_s"]) == event["start_s"]);
  }
  CHECK(reached == Approx(run["wall_time_s"].get<double>()));
  CHECK(faults == run["failures"]);
}

TEST_CASE("skipped checkpoint cycles leave the series that going through them does", "[trace]") {
  const Words flags{"--set", "job.data=null"};
  const Recorded skipped(emulated_run, flags);
  const Recorded whole(emulated_run, {flags[0], flags[1], "--no-skip"});
  CHECK(skipped.events.size() < whole.events.size() / 4);
  // Within a cycle of 100 steps and a pause, skipping spreads the progress evenly.
  for (const auto& [name, margin] : {std::pair("steps_kept", 10.0), std::pair("checkpoints", 1.0)}) {
    const Rows expected = whole.values(name);
    const Rows found = skipped.values(name);
    REQUIRE(found.size() == expected.size());
    for (std::size_t slice = 0; slice < found.size(); ++slice)
      CHECK(found[slice]["value"].get<double>() ==
            Approx(expected[slice]["value"].get<double>()).margin(margin));
  }
  for (const json& row : whole.values("step_time_s")) CHECK(row["value"].get<double>() == Approx(1));
}

TEST_CASE("a shared cluster's events are its jobs, and its series their nodes", "[trace]") {
  const Recorded recorded(two_jobs, {});
  CHECK(recorded.integral("nodes_allocated") == Approx(3 * 7200 + 2 * 3600));
  CHECK(recorded.integral("jobs_queued") == Approx(7200));
  REQUIRE(recorded.events.size() == 3);
  CHECK(recorded.events[1]["name"] == "queued");
  CHECK(recorded.events[2]["gpus"] == 16);
  CHECK(length_of(recorded.events[2]) == Approx(3600));
}

TEST_CASE("a trace has named tracks, counters, and no spans that overlap", "[trace]") {
  const Scratch scratch;
  REQUIRE(cli({"run", "-", "--trace", scratch.path("trace.json")}, eventful_run).exit_code == 0);
  const json trace = json::parse(read_text_file(scratch.path("trace.json")));
  std::map<int, std::string> names;
  std::map<int, double> reached;
  std::set<std::string> tracks;
  bool in_order = true;
  for (const json& event : trace["traceEvents"]) {
    const int process = event["pid"];
    if (event["name"] == "process_name") names[process] = event["args"]["name"];
    if (event["name"] == "thread_name") names[event["tid"]] = event["args"]["name"];
    if (event["ph"] == "C") tracks.insert(names.at(process) + "/" + event["name"].get<std::string>());
    if (event["ph"] != "X" && event["ph"] != "i") continue;
    tracks.insert(names.at(process) + "/" + names.at(event["tid"]));
    const double start = event["ts"];
    in_order &= std::exchange(reached[event["tid"]], start + event.value("dur", 0.0)) <= start;
  }
  CHECK(in_order);
  CHECK_THAT(Words(tracks.begin(), tracks.end()),
             Catch::Contains(Words{"step: stage 0 class 0/compute", "step: stage 3 class 6/to_previous",
                                   "step: stage 1 class 2/layer", "step: stage 1 class 2/gpu_utilization",
                                   "run: job/state", "run: job/faults", "run: job/step_time_s",
                                   "run: links/link_utilization nic", "run: tier cache/hit_rate",
                                   "run: tier bucket/latency_s"}));
  CHECK(tracks.lower_bound("step: links/link_utilization nvlink")
            ->starts_with("step: links/link_utilization nvlink"));
}

TEST_CASE("a long run and a long step are bounded in size, and say what they leave out", "[trace]") {
  const Scratch scratch;
  const auto lines = [&](const char* name) {
    return static_cast<std::size_t>(std::ranges::count(read_text_file(scratch.path(name)), '\n'));
  };
  const Finished run = cli(
      {"run", "-", "--no-skip", "--set", "job.data=null", "--set", "job.checkpoint.every=1 steps", "--set",
       "job.target.steps=26000", "--events", scratch.path("e.csv"), "--series", scratch.path("s.csv")},
      emulated_run);
  CHECK_THAT(run.err, Catch::Contains("first 50,000 events"));
  CHECK(lines("e.csv") == RunRecording::most_events + 1);
  CHECK(lines("s.csv") < 10 * SlicedTotals::most_slices);
  CHECK_THAT(read_text_file(scratch.path("s.csv")),
             Catch::StartsWith("scope,series,subject,start_s,end_s,value\n") && Catch::Contains(",26000\n"));

  const Finished step = cli({"run", "-", "--set", "job.global_batch=65536", "--set", "job.target.steps=1",
                             "--set", "job.data=null", "--series", scratch.path("s.csv"), "--scope", "step"},
                            eventful_run);
  CHECK_THAT(step.err, Catch::Contains("of the 16,384 micro-batches") && !Catch::Contains("Only the first"));
}

TEST_CASE("files that cannot be written are refused before any is", "[trace]") {
  const Scratch scratch;
  const std::string scenario = scratch.write("scenario.json", emulated_run);
  const std::string file = scratch.path("out");
  const auto [flags, message] = GENERATE_COPY(
      table<Words, std::string>({{{"--series", "missing/s.csv"}, "cannot be written"},
                                 {{"--series", "out"}, "already used by --trace"},
                                 {{"-o", "./out"}, "already used by the report"},
                                 {{"--events", "scenario.json"}, "already used by the scenario"},
                                 {{"--events", "e.json"}, ".csv or .jsonl"}}));
  const Finished refused = cli({"run", scenario, "--trace", file, flags[0], scratch.path(flags[1])});
  CHECK(refused.exit_code == 2);
  CHECK_THAT(refused.err, Catch::Contains(message));
  CHECK_FALSE(std::filesystem::exists(file));
}

TEST_CASE("a scope that cannot be had is refused", "[trace]") {
  CHECK_THAT(cli({"run", "-", "--scope", "run"}, emulated_run).err, Catch::Contains("has no effect"));
  CHECK_THAT(cli({"run", "-", "--trace", "/dev/null", "--scope", "step"}, emulated_run).err,
             Catch::Contains("use --scope run"));
  CHECK_THAT(cli({"run", "-", "--trace", "-"}, emulated_run).err, Catch::Contains("stdout is already used"));
}

TEST_CASE("sliced totals lie on the line between any two observations", "[trace]") {
  std::mt19937_64 random(GENERATE(range(1, 9)));
  SlicedTotals totals;
  std::map<double, double> exact{{0, 0}};
  for (int observation = 0; observation < 300; ++observation) {
    const auto [time, total] = *exact.rbegin();
    const double later = time + std::ldexp(1.1, static_cast<int>(random() % 20) - 15);
    exact[later] = total + static_cast<double>(random() % 100);
    totals.observe(Seconds{later}, std::array{exact[later]});
  }
  const std::vector<SlicedTotals::Slice> slices = totals.slices();
  CHECK(slices.size() >= SlicedTotals::most_slices / 2);
  CHECK(slices.size() <= SlicedTotals::most_slices);
  CHECK(slices.back().end.si == exact.rbegin()->first);
  for (const SlicedTotals::Slice& slice : slices) {
    const auto after = exact.lower_bound(slice.end.si);
    const auto before = std::prev(after);
    CHECK(slice.after[0] ==
          Approx(std::lerp(before->second, after->second,
                           (slice.end.si - before->first) / (after->first - before->first))));
  }
}

}  // namespace clustersim::testing
