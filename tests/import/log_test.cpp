#include <fmt/format.h>

#include "tests/import/import_support.hpp"

namespace clustersim::testing {

using Catch::Contains;

TEST_CASE("nccl-tests output gives its out-of-place rows, in each of its formats", "[input]") {
  const NcclTable recent = import_sample("all-reduce.log").nccl_tables.at(0);
  CHECK((recent.op == CollectiveOp::all_reduce && recent.ranks == 24 && recent.hosts == 3 &&
         recent.gpu == "h100-sxm"));
  REQUIRE(recent.rows.size() == 5);
  CHECK(recent.rows.back().size.si == 8'589'934'592);
  CHECK(recent.rows.back().time.si == Approx(85939.35e-6));

  const NcclTable old = import_sample("all-reduce-old.log").nccl_tables.at(0);
  CHECK((old.op == CollectiveOp::all_reduce && old.ranks == 8 && old.hosts == 2 && old.rows.size() == 3));

  const NcclTable split = import_sample("all-to-all-cut.log").nccl_tables.at(0);
  CHECK((split.op == CollectiveOp::all_to_all && split.ranks == 2 && split.groups == 8 &&
         split.rows.size() == 3));
  CHECK_THAT(import_cli("all-to-all-cut.log").err, Contains("cut short"));
}

TEST_CASE("a cluster falls short only of hardware that should give more", "[input]") {
  // The log reaches a busbw of 192 GB/s, which is what eight NICs of 200 Gb/s give.
  CHECK_THAT(import_cli("all-reduce.log").err, Contains("falls short"));
  CHECK_THAT(import_cli("all-reduce.log", {"--set", "cluster.node.nics.bandwidth=200 Gb/s"}).err,
             !Contains("falls short"));
}

TEST_CASE("a training log gives the median step, less its warm-up", "[input]") {
  const LoggedSteps megatron = import_sample("megatron.log").logged_steps.at(0);
  CHECK(megatron.count == 5);
  CHECK(megatron.median.si == Approx(3.02));
  CHECK(megatron.global_batch == 128);

  // 32 samples of 8,192 tokens, at 4,096 tokens a second on each of 32 GPUs.
  const nlohmann::json titan = import_cli("torchtitan.log", {sample("torchtitan.toml"), "--gpus", "32",
                                                             "--gpu", "h100", "--format", "json"})
                                   .json();
  CHECK(titan["steps"][0]["count"] == 3);
  CHECK(titan["steps"][0]["time_s"]["p50"] == Approx(2.0));
  CHECK(titan["steps"][0]["expected_time_s"] > 0.5);
  CHECK_THAT(refusal_of([] { import_sample("torchtitan.log"); }), Contains("needs the batch"));
}

TEST_CASE("a log's unit is read, and it is split at a restart", "[input]") {
  std::string log;
  for (const int step : {1, 2, 3, 4, 2, 3, 4, 5})
    log += fmt::format(" iteration {}/ 9 | elapsed time per iteration (s): {} |\n", step,
                       log.size() < 200 ? 105.0 : 110.0);
  const std::vector<LoggedSteps> stretches = import_files({{"log", log}}, {}).logged_steps;
  REQUIRE(stretches.size() == 2);
  CHECK(stretches[0].median.si == 105);
  CHECK(stretches[1].median.si == 110);
}

TEST_CASE("calibrate fits logs as they are, and nothing of the imported job is lost on the way", "[input]") {
  const Scratch scratch;
  const std::string small = scratch.write("run.sh", R"(#SBATCH -N 1 --gres=gpu:h100:8
    python pretrain_gpt.py --num-layers 4 --hidden-size 2048 --num-attention-heads 16 --vocab-size 32000 --bf16 \
      --seq-length 2048 --micro-batch-size 8 --global-batch-size 64 --no-gradient-accumulation-fusion)");
  const std::string scenario = scratch.write("run.json", cli({"import", small}).out);
  const auto step_time = [&](const std::vector<std::string>& sets) {
    return run_json(read_text_file(scenario), sets)["step"]["time_s"].get<double>();
  };
  const double measured = step_time({}) * 1.25;
  std::string lines;
  for (int step = 1; step < 6; ++step)
    lines += fmt::format(" iteration {}/ 9 | elapsed time per iteration (ms): {} |\n", step, measured * 1e3);
  const std::string log = scratch.write("train.log", lines);
  CHECK_THAT(cli({"import", small, log, "--format", "text"}).out, Contains("25") && Contains("falls short"));

  const Finished fitted = cli({"calibrate", small, log, "--save", scratch.path("fit.json")});
  INFO(fitted.err);
  REQUIRE(fitted.exit_code == 0);
  CHECK(step_time({"calibration=" + scratch.path("fit.json")}) == Approx(measured).epsilon(0.1));
  const std::string table = scratch.write("train.csv", cli({"import", small, log, "--format", "csv"}).out);
  CHECK(cli({"calibrate", table}).out == fitted.out);

  CHECK_THAT(cli({"calibrate", log}).err, Contains("Import the launch script"));
  const Finished network = cli({"calibrate", sample("all-reduce-old.log")});
  CHECK(network.exit_code == 0);
  CHECK_THAT(network.err, Contains("NICs are taken to be"));
}

TEST_CASE("a log is set beside the job that it states, whatever the script says", "[input]") {
  const Scratch scratch;
  const auto script = [&](const std::string& name, int nodes, int sequence) {
    return scratch.write(name, fmt::format(R"(#SBATCH -N {} --gres=gpu:h100:8
      python pretrain_gpt.py --num-layers 4 --hidden-size 2048 --num-attention-heads 16 --vocab-size 32000 --bf16 \
        --seq-length {} --global-batch-size 64 --save saved --save-interval 100)",
                                           nodes, sequence));
  };
  const std::string log = scratch.write("train.log",
                                        "  world_size ........ 16\n  seq_length ........ 4096\n"
                                        " iteration 1/ 9 | elapsed time per iteration (ms): 100 |\n");
  const Finished stale = cli({"import", script("stale.sh", 1, 2048), log, "--format", "text"});
  const Finished right = cli({"import", script("right.sh", 2, 4096), log, "--format", "text"});
  CHECK_THAT(stale.out, Contains("A step should take"));
  CHECK(stale.out == right.out);
  CHECK_THAT(stale.err, Contains("job.sequence_length is 4096 by the log") && Contains("gpus is 16"));
  CHECK_THAT(cli({"import", scratch.path("right.sh"), log, "--sequence-length", "1024"}).err,
             Contains("1024 on the command line, which is kept"));
  CHECK_THAT(right.err, !Contains("by the log") && !Contains("missing"));
}

}  // namespace clustersim::testing
