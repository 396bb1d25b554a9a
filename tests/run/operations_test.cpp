#include <cmath>
#include <random>

#include <fmt/format.h>

#include "tests/run/run_support.hpp"

using namespace clustersim;
using namespace clustersim::testing;

// Daly, Future Generation Computer Systems 22 (2006), with a wait D in which nothing can strike: an interval
// T and its checkpoint C take (M + D) exp(R / M) (exp((T + C) / M) - 1).
TEST_CASE("crashes alone match the renewal process", "[run][operations]") {
  const double gap = GENERATE(300.0, 2000.0);
  const double wait = GENERATE(0.0, 400.0);
  const RunResult run = round_run({"job.target.steps=50000", fmt::format("operations.crash_every={} s", gap),
                                   fmt::format("operations.response_time={} s", wait)},
                                  {.replicas = 40});
  const double crashes = 500 * std::exp(35 / gap) * std::expm1(110 / gap);
  CHECK(run.stops == Approx(crashes).epsilon(3 / std::sqrt(crashes * 40)));
  CHECK(run.wall_time.si == Approx(crashes * (gap + wait)).epsilon(0.015));
  CHECK(run.failures == 0);
  CHECK(booked(run, Cause::restart) == 0);
  CHECK(booked(run, Cause::stopped) > run.stops * wait);
}

TEST_CASE("an evaluation pauses training, and loses nothing", "[run][operations]") {
  const RunResult run =
      round_run({"job.checkpoint=null", R"(operations.evaluation={"every": "90.5 s", "takes": "7 s"})"});
  CHECK(run.stops == 11);
  CHECK(booked(run, Cause::stopped) == exactly(77));
  CHECK(run.wall_time.si == exactly(1077));
  CHECK_FALSE(run.random);
}

TEST_CASE("an evaluation that a failure breaks off goes on where it was", "[run][operations]") {
  const RunResult run = round_run(events(R"({"at": "900 s"})") +
                                  Sets{R"(operations.evaluation={"every": "800 s", "takes": "300 s"})"});
  CHECK(run.failures == 1);
  CHECK(booked(run, Cause::stopped) == exactly(300));
}

TEST_CASE("maintenance saves, waits, relaunches and restores", "[run][operations]") {
  // At 600.5 s, five checkpoints are written and step 551 is under way.
  const RunResult run = round_run({R"(operations.maintenance={"every": "600.5 s", "takes": "50 s"})"});
  CHECK(run.stops == 1);
  CHECK(run.checkpoints == 11);
  CHECK(booked(run, Cause::stopped) == exactly(50 + 30 + 5));
  CHECK(booked(run, Cause::lost_work) == exactly(0));
  CHECK(run.wall_time.si == exactly(1000 + 110 + 85));
}

TEST_CASE("a loss spike loses its rollback and, on average, half an interval", "[run][operations]") {
  const RunResult run = round_run({"job.target.steps=200000", "storage.shared.write_bandwidth=1000 TB/s",
                                   "cluster.node.frontend_bandwidth=1e6 Gb/s",
                                   R"(operations.loss_spikes={"every": "5000 s", "rollback": "330 s"})"},
                                  {.replicas = 20});
  const double pause = run.checkpoint->pause.si;
  CHECK(booked(run, Cause::lost_work) / run.stops == Approx((330 + 50) * (1 + pause / 100)).epsilon(0.03));
  CHECK(run.steps == 200000);
}

TEST_CASE("skipping changes no run with stops, and its ledger holds every step", "[run][operations]") {
  std::mt19937 random(17);  // NOLINT(cert-msc*): the cases must repeat.
  const auto time = [&](unsigned least, unsigned most) { return least + random() % (most - least); };
  for (std::uint64_t seed = 1; seed <= 30; ++seed) {
    const Sets sets{"job.target.steps=20000",
                    seed % 2 == 0 ? "job.checkpoint.mode=async" : "reliability.node_mtbf=8 h",
                    fmt::format(R"(operations={{"crash_every": "{} s", "response_time": "{} s",
                        "loss_spikes": {{"every": "{} s", "rollback": "{} s"}},
                        "evaluation": {{"every": "{}.3 s", "takes": "{} s"}},
                        "maintenance": {{"every": "{}.6 s", "takes": "{} s"}}}})",
                                time(2000, 9000), time(0, 500), time(5000, 20000), time(0, 900),
                                time(50, 4000), time(0, 200), time(500, 9000), time(0, 400))};
    CAPTURE(sets);
    const RunResult skipped = round_run(sets, {.seed = seed});
    const RunResult stepped = round_run(sets, {.seed = seed, .shortcuts = {.skip = false}});
    CHECK(skipped.stops == stepped.stops);
    for (const Cause cause : {Cause::stopped, Cause::lost_work, Cause::checkpoint, Cause::restart})
      CHECK(booked(skipped, cause) == exactly(booked(stepped, cause)));
    CHECK(booked(skipped, Cause::compute) == exactly(20000));
  }
}

TEST_CASE("a batch ramp costs what its steps cost one by one", "[run][operations]") {
  const auto result = [](int batch, const Sets& more) {
    return simulate(parse_scenario(R"({"cluster": {"nodes": 1, "node": {"gpu": "h100-sxm"}},
        "job": {"model": "llama3.2-1b", "sequence_length": 1024, "parallelism": {"pipeline": 8}}})",
                                   Sets{fmt::format("job.global_batch={}", batch)} + more));
  };
  constexpr double samples = 56000;
  double by_hand = 0;
  for (int batch = 8; batch <= 64; ++batch)
    by_hand += result(batch, {}).step.timing.time.si / batch * 1000 * (batch == 8 || batch == 64 ? 0.5 : 1);
  const Result ramped =
      result(64, {fmt::format("job.target.samples={}", samples),
                  fmt::format(R"(operations.batch_ramp={{"start_batch": 8, "samples": {}}})", samples)});
  CHECK(ramped.run.wall_time.si == Approx(by_hand).epsilon(0.01));
  CHECK(booked(ramped.run, Cause::stopped) > by_hand * 0.03);
}

TEST_CASE("the presets of operations keep what their sources kept", "[run][operations]") {
  const auto [preset, kept] = GENERATE(std::pair("typical", 0.82), std::pair("troubled", 0.59));
  const RunResult run =
      round_run({fmt::format("operations={}", preset), "job.target.steps=5e6", "cluster.nodes=64",
                 "job.checkpoint.every=1 h", "reliability=null", "reliability=meta-llama3"},
                {.replicas = 40});
  CHECK(run.goodput == Approx(kept).margin(0.03));
}

TEST_CASE("operations that cannot be simulated are refused, and moot ones warn", "[run][operations]") {
  using Catch::Contains;
  CHECK_THROWS_WITH(round_run({R"(operations.batch_ramp={"start_batch": 1, "samples": 10})"}),
                    Contains("needs a transformer"));
  CHECK_THROWS_WITH(round_run({"operations.crash_every=1 s", "job.target.steps=1e7"}),
                    Contains("exceed the limit"));
  CHECK_THROWS_WITH(round_run({"operations.crash_every=20 s", "job.checkpoint=null"}),
                    Contains("add job.checkpoint"));
  CHECK_THAT(round_result({"operations.response_time=1 h"}).warnings.at(0), Contains("does nothing"));
}
