#include <algorithm>

#include "tests/run/run_support.hpp"
#include "tests/support/cli.hpp"

using namespace clustersim;
using namespace clustersim::testing;

TEST_CASE("an impossible run is refused by its field", "[run][input]") {
  const auto [sets, message] = GENERATE(table<Sets, std::string>({
      {{R"(job.target={"steps": 1, "samples": 1})"}, "several units"},
      {{R"(job.target={"tokens": 100})"}, "job.sequence_length"},
      {{R"(job.target={"epochs": 1})"}, "job.data.size"},
      {{"job.target.steps=0"}, "nothing to run"},
      {{"job.completed.steps=1000"}, "job.completed"},
      {{"job.completed.duration=1 h"}, "job.completed.duration"},
      {{"job.checkpoint.to=shard"}, R"(did you mean "shared")"},
      {{"job.checkpoint.drain_to=local"}, "job.checkpoint.drain_to"},
      {{"job.checkpoint.every=0 s"}, "more than zero"},
      {{"job.checkpoint.every=30"}, "500 steps"},
      {{"job.model.state_size=null"}, "job.model.state_size"},
      {{R"(reliability.events=[{"at": "1 s", "node": 4}])"}, "expected a node index from 0 to 3"},
      {{R"(reliability.events=[{"at": "1 s", "slowdown": 2}])"}, "slow-node"},
      {{R"(reliability.events=[{"at": "1 s", "kind": "burst"}])"}, "reliability.bursts"},
      {{R"(job.target={"duration": "3000 d"})", "reliability.node_mtbf=1 s"}, "exceeds the limit"},
      {{"prices.extension_gpu_hour=3"}, "prices.gpu_hour"},
  }));
  CAPTURE(sets);
  CHECK_THROWS_AS(round_run(sets), InputError);
  CHECK_THROWS_WITH(round_run(sets), Catch::Contains(message));
}

TEST_CASE("each section left out is listed as an assumption", "[run][input]") {
  const Sets assumed = round_result({"reliability=null", "job.checkpoint=null"}).assumptions;
  for (const std::string section : {"reliability", "job.checkpoint", "job.data", "prices"}) {
    CAPTURE(section);
    CHECK(std::ranges::count_if(assumed, [&](const std::string& line) {
            return line.starts_with("No " + section + ":");
          }) == 1);
  }
}

TEST_CASE("a trace replays like the same events", "[run][input]") {
  const Scratch scratch;
  const auto replayed = [&](const std::string& csv) {
    return round_run({"reliability.trace=" + scratch.write("faults.csv", csv)});
  };
  const RunResult scripted = round_run(
      {R"(reliability.events=[{"at": "4.5 min", "kind": "gpu", "node": 2, "repair_time": "90 s"}, {"at": "10 min", "kind": "software"}])"});
  CHECK(scripted.failures == 2);
  CHECK(
      replayed("at,kind,node,repair_time,note\n10 min,software,,,OOM\n270 s,gpu,2,90 s,Xid 79\n").wall_time ==
      scripted.wall_time);
  CHECK(replayed("At min;Kind;Node;Repair time s\r\n4,5;gpu;2;90\r\n10;software;;\r\n").wall_time ==
        scripted.wall_time);

  CHECK_THROWS_WITH(replayed("at,kind\n1 h,gpu\n2,gpu\n"),
                    Catch::Contains("faults.csv") && Catch::Contains("3"));
  CHECK_THROWS_WITH(replayed("at,kind\n1 h,gpus\n"), Catch::Contains(R"(did you mean "gpu")"));
  CHECK_THROWS_WITH(replayed("at,repair_tme\n1 h,1 h\n"), Catch::Contains(R"(did you mean "repair_time")"));
  CHECK_THROWS_WITH(replayed("kind,node\ngpu,1\n"), Catch::Contains("is missing"));
}

TEST_CASE("the command line reports replicas, and a job that never finishes", "[run][cli]") {
  const nlohmann::json result =
      run_json(round_job, {"reliability.node_mtbf=1 h", "prices.gpu_hour=2", "job.deadline=25 min"},
               {"--replicas", "30"});
  const nlohmann::json& wall = result["run"]["percentiles"]["wall_time_s"];
  CHECK(wall["p10"] < wall["p90"]);
  CHECK(result["cost"]["percentiles"]["total"]["p90"].get<double>() ==
        exactly(wall["p90"].get<double>() * 32 * 2 / 3600));
  CHECK(result["run"]["deadline_probability"] > 0.5);
  CHECK(run_json(round_job)["cost"]["total"].is_null());

  const Finished hopeless =
      cli({"run", "-", "--set", "reliability.node_mtbf=20 s", "--replicas", "1000"}, round_job);
  CHECK(hopeless.exit_code == 3);
  CHECK_THAT(hopeless.err, Catch::Contains("never finishes"));
  CHECK(cli({"run", "-", "--replicas", "0"}, round_job).exit_code == 2);
}
