// Traces, bad input, the other commands and the scenarios.

#include "tests/cluster/cluster_support.hpp"
#include "tests/support/cli.hpp"

namespace clustersim::testing {
namespace {

using Catch::Contains;

Scenario with_trace(const std::string& text, const Sets& sets = {}) {
  const Scratch scratch;
  return parse_scenario(round_job, Sets{"job=null", "trace.file=" + scratch.write("jobs.txt", text)} + sets);
}

/// A job a line: its name, submit time, nodes, duration and limit.
std::string jobs_in(const Scenario& scenario) {
  std::string text;
  for (const Submission& job : scenario.shared.traced)
    text += fmt::format("{} {} {} {} {}\n", job.name, job.submit.si, job.nodes, job.duration->si,
                        job.time_limit.value_or(Seconds{}).si);
  return text;
}

const std::string two_jobs = R"({"cluster": {"nodes": 4, "node": "dgx-h100"}, "prices": {"gpu_hour": 2},
  "jobs": [{"name": "a", "nodes": 4, "model": {"step_time": "1 s"}, "target": {"steps": 3600}},
           {"name": "=b", "nodes": 2, "duration": "1 h"}]})";

}  // namespace

TEST_CASE("sacct's output is read as Slurm means it", "[cluster]") {
  const Scenario scenario = with_trace(
      "JobID|JobName|Submit|Start|End|Elapsed|Timelimit|AllocTRES|State\n"
      "7|a|b|2024-02-28T23:00:00|2024-02-28T23:10:00|2024-03-01T01:10:00|1-02:00:00|2-00:00:00|gres/"
      "gpu:h100=16,gres/gpu=16,node=2|NODE_FAIL\n"
      "7.batch|batch|2024-02-28T23:10:00|2024-02-28T23:10:00|2024-03-01T01:10:00|1-02:00:00||gres/"
      "gpu=8,node=1|CANCELLED\n"
      "7|a|2024-03-01T01:10:00|2024-03-01T01:10:00|Unknown|05:30|UNLIMITED|gres/gpu:a=8,gres/gpu:b=4,gres/"
      "gpumem=80G,node=2|RUNNING\n"
      "8_3|c|2024-02-29T00:00:00|None|2024-02-29T00:30:00|00:00:00|UNLIMITED||CANCELLED by 1207\n"
      "9|cpu|2024-02-29T00:00:00|2024-02-29T00:00:00|2024-02-29T01:00:00|01:00:00|01:00:00|cpu=4,node=1|"
      "COMPLETED\n"
      "10+0|d|2024-02-29T00:00:00|2024-02-29T00:00:00|2024-02-29T01:00:20|01:00:20|01:00:00|gres/"
      "gpu=8,node=1|TIMEOUT\n"
      "11|huge|2024-02-29T00:00:00|2024-02-29T00:00:00|2024-02-29T01:00:00|01:00:00|01:00:00|gres/"
      "gpu=1K,node=128|COMPLETED\n");
  CHECK(jobs_in(scenario) == "7 0 2 93600 172800\n10+0 3600 1 3620 3620\n7#2 94200 2 330 0\n");
  CHECK(scenario.shared.recorded_mean_wait->si == exactly(200));
  CHECK_THAT(list_of(scenario.warnings), Contains("no GPUs are left out: 1") &&
                                             Contains("4 nodes are left out: 1") && Contains("whole nodes"));
}

TEST_CASE("a trace as people save it reads like a clean one", "[cluster]") {
  const std::string text = GENERATE(
      as<std::string>{}, "JobID|Submit|ElapsedRaw|TimelimitRaw|NNodes\n1|2025-01-01T00:00:00|90|2|3\n",
      "\xEF\xBB\xBFJobID|Submit|ElapsedRaw|TimelimitRaw|NNodes|\r\n\r\n1|2025-01-01T00:00:00|90|2|3|\r\n",
      "Jobs submitted in March,,\nJobID,Submit,ElapsedRaw,TimelimitRaw,NNodes\n1.0,2025-03-01 08:05,90,2,3\n",
      "$ sacct -P -o JobID,Submit\nnnodes|timelimitraw|elapsedraw|submit|jobid\n3|2|90|1735689600|1",
      "JobID,Submit,Elapsed,Timelimit,AllocTRES\n1,2025-01-01 00:00:00,01:30,02:00,\"cpu=4,node=3\"\n,,,,\n",
      "JobID|Submit|ElapsedRaw|TimelimitRaw|NNodes\n1|1000|60|2|3\nJobID|Submit|ElapsedRaw|TimelimitRaw|"
      "NNodes\n1|1000|90|2|3\n");
  CHECK(jobs_in(with_trace(text)) == "1 0 3 90 120\n");
}

TEST_CASE("an SWF log is read by its specification", "[cluster]") {
  const std::string log =
      "; MaxProcs: 128\n"
      "7 3600 120 5400 64 -1 -1 64 7200 -1 1 3 1 -1 1 -1 -1 -1\n"
      "7 3600 120 5000 64 -1 -1 64 7200 -1 2 3 1 -1 1 -1 -1 -1\n"
      "7 -1 9 400 64 -1 -1 64 7200 -1 3 3 1 -1 1 -1 -1 -1\n"
      "8 3700 -1 0.5 -1 -1 -1 32 -1 -1 0 3 1 -1 1 -1 -1 -1\n"
      "9 3800 5 0 32 -1 -1 32 60 -1 5 3 1 -1 1 -1 -1 -1\n"
      "10 3900 0 10 32 -1 -1 32 -1 -1 2 3 1 -1 1 -1 -1 -1\n"
      "10 -1 0 20 32 -1 -1 32 -1 -1 3 3 1 -1 1 -1 -1 -1\n";
  CHECK(jobs_in(with_trace(log, {"trace.gpus_per_processor=0.25", "trace.load=2"})) ==
        "7 0 2 5400 7200\n8 50 1 0.5 0\n10 150 1 30 0\n");
  CHECK_THROWS_WITH(with_trace(log), Contains("trace.gpus_per_processor"));
}

TEST_CASE("a bad trace is refused, with its line", "[cluster]") {
  const auto [text, message] = GENERATE(table<std::string, std::string>(
      {{"", "is empty"},
       {"1|2025-01-01T00:00:00|90|3\n", "has no header"},
       {"JobID|Submit|NNodes\n1|5|3\n", "no column ElapsedRaw"},
       {"JobID|Submit|Elapsed|NNodes\n", "no job that ran"},
       {"JobID|Submit|Elapsed|NNodes\n1|2025-02-30T00:00:00|01:00|3\n", "jobs.txt:2"},
       {"JobID|Submit|Elapsed|NNodes\n1|5|soon|3\n", "a span like"},
       {"JobID|Submit|Elapsed|NNodes\n1|5|soon|3\n2|5|late|3\n", "jobs.txt:3"},
       {"JobID|Submit|Elapsed|NNodes\n1|5|01:00|x\n1|5|01:00|x\n", "jobs.txt:3"},
       {"JobID;Submit;ElapsedRaw;NNodes\n1;5;108.000;3\n", "no thousands separators"},
       {"JobID,Submit,ElapsedRaw,NNodes\n1,45717.375,90,3\n", "count of days"},
       {"JobID|Submit|Elapsed|NNodes\n1|5|01:00\n", "has 3 fields"},
       {"JobID|Submit|Elapsed|NNodes\n1|5|01:00|300\n", "raise cluster.nodes"},
       {"JobID|Submit|Elapsed|NNodes\n1|5|01:00|1\n2|1e10|01:00|1\n", "exceeds the limit"},
       {"; log\n1 0 0 5 8 -1 -1\n", "jobs.txt:2"}}));
  CHECK_THROWS_WITH(with_trace(text, {"trace.gpus_per_processor=1"}), Contains(message));
}

TEST_CASE("bad jobs are refused by their path", "[cluster]") {
  const auto [set, message] = GENERATE(table<std::string, std::string>(
      {{"jobs=[]", "jobs: is empty"},
       {"jobs.1.nodes=5", "jobs.1.nodes"},
       {"jobs.1.name=a", "jobs.1.name"},
       {"jobs.1.duration=null", "jobs.1.model"},
       {"jobs.1.target.steps=5", "jobs.1.target"},
       {"jobs.0.checkpoint.to=nowhere", "jobs.0.checkpoint.to"},
       {"jobs.0.parallelism.tensor=5", "jobs.0.parallelism"},
       {"jobs.0.data_set=x", "jobs.0.data_set"},
       {"jobs.0.target.steps=1e12", "jobs.0.target"},
       {"job.model.step_time=1 s", "move it into jobs"},
       {R"(scheduler={"order": "fifo", "preemption": true})", "scheduler.preemption"},
       {"cluster.fabric.placement=scattered", "scheduler.placement"},
       {R"(arrivals={"mean_interval": "1 s", "mix": [{"duration": "1 s"}]})", "arrivals.until"},
       {R"(arrivals={"mean_interval": "1 s", "until": "365 d", "mix": [{"duration": "1 s"}]})",
        "exceed the limit"}}));
  CHECK_THROWS_WITH(simulate(parse_scenario(two_jobs, {set})), Contains(message));
}

TEST_CASE("a job that can never finish is infeasible", "[cluster]") {
  CHECK_THROWS_AS(shared_result(4, fixed("a", 4, 0, 1e7), {"reliability.node_mtbf=20 d"}), Infeasible);
}

TEST_CASE("every command takes several jobs, or says that it does not", "[cluster]") {
  const Scratch scratch;
  const std::string file = scratch.write("two.json", two_jobs);
  const nlohmann::json result = run_json(two_jobs);
  CHECK(result["cluster"]["breakdown_s"]["allocated"].get<double>() == exactly(5400));
  CHECK(result["cluster"]["breakdown_s"]["idle"].get<double>() == exactly(1800));
  CHECK(result["cost"]["total"].get<double>() == exactly(128));
  CHECK(result["jobs"][0]["step"]["time_s"] == 1);
  CHECK(result["jobs"][1]["run"]["breakdown_s"]["queued"].get<double>() == exactly(3600));
  CHECK(result["jobs"][1]["cost"]["total"].get<double>() == exactly(32));
  CHECK(result["jobs"][1]["allocations"][0]["nodes"] == "0-1");
  CHECK_THAT(cli({"run", file}).out, Contains("2 jobs in 2 h at 75.0% utilisation"));
  CHECK_THAT(cli({"run", file, "--format", "csv"}).out, Contains("'=b,completed,2,"));
  CHECK(run_json(two_jobs, {"jobs.0.target.duration=30 min"})["jobs"][0]["run"]["steps"].get<double>() ==
        exactly(1800));
  CHECK(run_json(cli({"resolve", file, "--format", "json"}).out)["cluster"] == result["cluster"]);

  const std::string wider =
      scratch.write("wider.json", R"({"extends": "two.json", "cluster": {"nodes": 6}})");
  CHECK(cli({"compare", file, wider, "--format", "json"}).json()["ranking"] ==
        nlohmann::json({"wider", "two"}));
  CHECK(cli({"sweep", file, "--vary", "cluster.nodes=4,6", "--format", "json"})
            .json()["points"][1]["result"]["cluster"]["utilization"]
            .get<double>() == exactly(1));
  CHECK(cli({"check", file, "--set", R"(expect={"cluster.wait_s.max": {"max": "10 min"}})"}).exit_code == 1);
  for (const char* command : {"audit", "advise", "optimize"}) {
    const Finished refused = cli({command, file});
    CHECK(refused.exit_code == 2);
    CHECK_THAT(refused.err, Contains("is for one job"));
  }
  const Finished too_large =
      cli({"run", file, "--set",
           R"(jobs.0={"model": {"step_time": null, "preset": "llama3-70b"}, "sequence_length": 8192})"});
  CHECK(too_large.exit_code == 3);
  CHECK_THAT(too_large.out, Contains("a: it does not fit"));
}

TEST_CASE("the cluster scenarios show what they are for", "[cluster]") {
  const auto run = [](const std::string& name, const Sets& sets = {}) {
    return simulate(load_scenario(project_file("scenarios/cluster/" + name + ".json"),
                                  sets + Sets{"scheduler.jobs_reported=2"}));
  };
  const Result busy = run("busy");
  const Result quiet = run("quiet");
  CHECK(busy.run.goodput == Approx(0.85).margin(0.03));
  CHECK(quiet.run.goodput == Approx(0.45).margin(0.03));
  CHECK(*busy.cost.total / *quiet.cost.total == Approx(1).margin(0.02));
  CHECK(*quiet.cost.per_useful_gpu_hour / *busy.cost.per_useful_gpu_hour > 1.7);

  const Result aware = run("placement-topology");
  const Result naive = run("placement-naive");
  CHECK(aware.shared->cluster.leaf_spread < naive.shared->cluster.leaf_spread);
  CHECK(aware.shared->cluster[NodeUse::allocated].si * 1.05 < naive.shared->cluster[NodeUse::allocated].si);

  const RunResult noisy = run_of(run("noisy-neighbour"), 0);
  const RunResult apart = run_of(run("noisy-neighbour", {"jobs.1.checkpoint.to=apart"}), 0);
  CHECK(noisy.breakdown[Cause::data_wait] > noisy.wall_time * 0.1);
  CHECK(apart.breakdown[Cause::data_wait] < apart.wall_time * 0.001);
}

}  // namespace clustersim::testing
