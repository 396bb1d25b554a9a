#include <fmt/format.h>

#include "tests/run/run_support.hpp"

using namespace clustersim;
using namespace clustersim::testing;

namespace {

Sets drained() { return {"job.checkpoint.to=local", "job.checkpoint.drain_to=shared"}; }
Sets with_peers() { return {"job.checkpoint.to=local", "job.checkpoint.peer_copy=true"}; }

const TierResult& tier(const Result& result, const std::string& name) {
  return *std::ranges::find(result.storage.tiers, name, &TierResult::name);
}

}  // namespace

TEST_CASE("a target in any measure becomes whole steps", "[run]") {
  const Sets plain{"job.checkpoint=null", "job.global_batch=32", "job.sequence_length=10"};
  const auto steps = [&](const Sets& sets) { return round_run(plain + sets).steps; };
  CHECK(steps({R"(job.target={"tokens": 3200})"}) == 10);
  CHECK(steps({R"(job.target={"tokens": 3201})"}) == 11);
  CHECK(steps({R"(job.target={"samples": 33})"}) == 2);
  CHECK(steps({R"(job.target={"epochs": 3})",
               R"(job.data={"from": "shared", "size": "320 kB", "sample_size": "1 kB"})"}) == 30);
  CHECK(steps({R"(job.target={"duration": "1 min"})"}) == exactly(60));
  CHECK(steps({R"(job.completed={"samples": 3200})"}) == 900);
  CHECK(steps({R"(job.target={"duration": "1 min"})", R"(job.completed={"duration": "20 s"})"}) ==
        exactly(40));
}

TEST_CASE("a resumed job first reads its checkpoint, and falls back on it", "[run]") {
  const Sets resumed{R"(job.completed={"steps": 500})"};
  const RunResult run = round_run(resumed);
  CHECK(booked(run, Cause::startup) == exactly(5));
  CHECK(run.wall_time.si == exactly(5 + 500 + 5 * 10));
  CHECK(booked(round_run(resumed + events(R"({"at": "50 s"})")), Cause::restart) == exactly(20 + 30 + 5));
}

TEST_CASE("a synchronous checkpoint pauses for its whole write", "[run]") {
  const Result result = round_result({});
  CHECK(result.run.checkpoints == 10);
  CHECK(result.run.wall_time.si == exactly(1100));
  CHECK(booked(result.run, Cause::checkpoint) == exactly(100));
  CHECK(result.run.goodput == exactly(1000.0 / 1100));
  CHECK(tier(result, "shared").written_bytes.si == exactly(1000e9));
  CHECK(round_run({"job.checkpoint.overhead=2 s"}).wall_time.si == exactly(1120));
  CHECK(round_run({"job.target.steps=1001"}).checkpoints == 11);
  CHECK(round_run({"job.checkpoint.every=250 s"}).checkpoints == 4);
}

TEST_CASE("an asynchronous checkpoint pauses for the copy, and slows the steps beside its write", "[run]") {
  const Sets async{"job.checkpoint.mode=async"};
  CHECK(round_run(async).wall_time.si == exactly(1000 + 10 * 0.5 + 10));
  // In the 10 s of a write, steps of 1.25 s get 2 s less done. No steps run beside the last.
  const RunResult slowed = round_run(async + Sets{"job.checkpoint.background_slowdown=0.25"});
  CHECK(booked(slowed, Cause::checkpoint) == exactly(10 * 0.5 + 9 * 2 + 10));
  CHECK_THROWS_AS(round_run(async + Sets{"cluster.node.host.memory=20 GB"}), Infeasible);
}

TEST_CASE("a checkpoint that is not yet written holds the next one back", "[run]") {
  const Result result = round_result({"job.checkpoint.mode=async", "job.checkpoint.every=4 steps"});
  CHECK(result.run.wall_time.si == exactly(4 + 250 * 10.5));
  CHECK(result.run.checkpoint->held_back == 249);
  CHECK_THAT(result.warnings.back(), Catch::Contains("longer than the interval"));
  CHECK(round_run(drained() + Sets{"job.checkpoint.every=4 steps"}).wall_time.si == exactly(4 + 250 * 11));
}

TEST_CASE("a checkpoint counts only once it is complete", "[run]") {
  const auto lost = [](const Sets& sets, int at) {
    return booked(round_run(sets + events(fmt::format(R"({{"at": "{} s"}})", at))), Cause::lost_work);
  };
  CHECK(lost({}, 219) == exactly(100));  // The second write lasts from 210 to 220.
  CHECK(lost({}, 221) == exactly(1));
  const Sets async{"job.checkpoint.mode=async"};  // The second lasts from 201 to 211.
  CHECK(lost(async, 210) == exactly(109));
  CHECK(lost(async, 212) == exactly(11));
  CHECK(lost(drained(), 211) == exactly(109));  // The second drain lasts from 202 to 212.
  CHECK(lost(drained(), 213) == exactly(11));
}

TEST_CASE("a checkpoint on a dead node's drives is gone, unless a peer holds a copy", "[run]") {
  const Sets local{"job.checkpoint.to=local"};
  const RunResult alone = round_run(local + events(R"({"at": "555 s"})"));
  CHECK(booked(alone, Cause::lost_work) == exactly(550));
  CHECK(alone.faults.restarts_from_start == 1);
  CHECK(booked(round_run(local + events(R"({"at": "555 s", "kind": "software"})")), Cause::lost_work) ==
        exactly(50));

  const auto lost = [](const std::string& list) {
    return booked(round_run(with_peers() + events(list)), Cause::lost_work);
  };
  CHECK(lost(R"({"at": "555 s", "node": 1})") == exactly(50));
  CHECK(lost(R"({"at": "555 s", "node": 1}, {"at": "556 s", "node": 2})") == exactly(50));
  CHECK(lost(R"({"at": "555 s", "node": 1}, {"at": "556 s", "node": 3})") == exactly(550));
  CHECK(lost(R"({"at": "555 s", "kind": "rack"})") == exactly(550));
}

TEST_CASE("the restore reads from the nearest tier that still has the checkpoint", "[run]") {
  CHECK(booked(round_run(drained() + events(R"({"at": "555 s", "kind": "software"})")), Cause::restart) ==
        exactly(50 + 1));
  const Result result = round_result(drained() + events(R"({"at": "555 s", "kind": "gpu"})"));
  CHECK(booked(result.run, Cause::restart) == exactly(50 + 5));
  CHECK(tier(result, "shared").read_bytes.si == exactly(100e9));
}

TEST_CASE("a drain that a lost node broke off is done again", "[run]") {
  const RunResult whole = round_run(drained() + with_peers());
  const RunResult run = round_run(drained() + with_peers() +
                                  events(fmt::format(R"({{"at": "{} s"}})", whole.wall_time.si - 5)));
  CHECK(booked(run, Cause::lost_work) == 0);
  CHECK(booked(run, Cause::checkpoint) == exactly(booked(whole, Cause::checkpoint) + 5));
}

TEST_CASE("old checkpoints are pruned, and a full tier is reported with its day", "[run]") {
  CHECK(tier(round_result({"job.checkpoint.keep=2"}), "shared").peak_used_bytes.si == exactly(300e9));
  CHECK(tier(round_result({"job.checkpoint.keep=all"}), "shared").peak_used_bytes.si == exactly(1000e9));
  // The 2,001st begins at 2,000 x 110 + 100 s, which is 2.55 days.
  const Sets unpruned{"job.checkpoint.keep=all", "job.target.steps=1000000",
                      "storage.shared.capacity=200 TB"};
  CHECK_THROWS_WITH(round_run(unpruned), Catch::Contains("storage.shared is full on day 3") &&
                                             Catch::Contains("2,000 checkpoints"));
  CHECK_THROWS_AS(round_run({"job.checkpoint.keep=1", "storage.shared.capacity=150 GB"}), Infeasible);
}

TEST_CASE("a drain takes bandwidth from the loader", "[run]") {
  // The loader needs 19.2 of the 20 GB/s that the first tier can read.
  const Sets hungry{R"(storage.far={"kind": "parallel-fs", "write_bandwidth": "10 GB/s"})",
                    R"(job.data={"from": "shared", "sample_size": "10 MB"})", "job.global_batch=1920"};
  const double alone = booked(round_run(hungry), Cause::data_wait);
  CHECK(booked(round_run(hungry + Sets{"job.checkpoint.drain_to=far"}), Cause::data_wait) > alone + 10);
}

TEST_CASE("saves and loads match MLPerf Storage v2.0", "[run][published]") {
  // github.com/mlcommons/storage_results_v2.0, closed/Oracle and closed/Alluxio: hosts with one 50 Gb/s NIC.
  const std::string lustre =
      R"({"kind": "parallel-fs", "read_bandwidth": "67.6 GB/s", "write_bandwidth": "67.6 GB/s"})";
  const auto cache = [](int workers) {
    return fmt::format(R"({{"kind": "cache", "backend": "shared", "placement": "dedicated", "workers": {},
                           "worker_bandwidth": "50 Gb/s", "capacity": "{} TB"}})",
                       workers, 30 * workers);
  };
  const auto [spec, hosts, size_gb, save_s, load_s] =
      GENERATE_COPY(table<std::string, int, double, double, double>({{lustre, 1, 112.43, 20.86, 20.72},
                                                                     {lustre, 32, 5682.5, 80.68, 84.76},
                                                                     {cache(2), 1, 112.43, 22.99, 23.71},
                                                                     {cache(10), 8, 978.41, 24.73, 26.56}}));
  const RunResult run = round_run(
      {"storage.tested=" + spec, "job.checkpoint.to=tested", "cluster.node.frontend_bandwidth=50 Gb/s",
       fmt::format("cluster.nodes={}", hosts), fmt::format("job.model.state_size={} GB", size_gb)});
  CHECK_THAT(run.checkpoint->pause.si, Catch::WithinRel(save_s, 0.13));
  CHECK_THAT(run.checkpoint->restore_time.si, Catch::WithinRel(load_s, 0.13));
}
