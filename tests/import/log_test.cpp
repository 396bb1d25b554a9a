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
  CHECK_THAT(import_cli("all-to-all-cut.log").err, Contains("truncated"));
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

TEST_CASE("the logs of NeMo, Hugging Face's Trainer and current torchtitan give their step and batch",
          "[input]") {
  const auto [name, seconds, batch] = GENERATE(table<std::string, double, double>(
      {{"nemo.log", 12.5, 256}, {"trainer.log", 8.0, 128}, {"titan-tokens.log", 2.56, 16}}));
  INFO(name);
  const LoggedSteps steps = import_sample(name).logged_steps.at(0);
  CHECK(steps.median.si == Approx(seconds));
  CHECK(steps.global_batch == batch);
}

TEST_CASE("what a log states is not missing, and its step is judged as its own trainer's", "[input]") {
  const Finished titan =
      import_cli("titan-tokens.log", {"--model", "llama3-8b", "--gpu", "h100", "--format", "text"});
  CHECK_THAT(titan.err, !Contains("missing") && Contains("pytorch-eager") && Contains("zero = 3") &&
                            Contains("131,072 tokens"));
  CHECK_THAT(titan.out, Contains("A step should take"));
}

TEST_CASE("Trainer's closing line gives the mean step, as finely as its figures allow", "[input]") {
  const auto closing = [](const std::string& rates) { return "{'train_runtime': 950.0, " + rates + "}\n"; };
  const std::string quick = closing("'train_samples_per_second': 25.6, 'train_steps_per_second': 0.4");
  const LoggedSteps mean = import_files({{"log", quick}}, {}).logged_steps.at(0);
  CHECK((mean.median.si == 2.5 && mean.global_batch == 64));
  CHECK_THAT(cli({"import", "-", "--format", "text"}, quick).out,
             Contains("2.5 s per step, from one log line"));

  const std::string slow = closing("'train_samples_per_second': 1.28, 'train_steps_per_second': 0.003");
  CHECK_THAT(outcome_of({slow}).notes, Contains("is rounded"));
  CHECK(import_files({{"log", slow}}, {.sets = {"job.global_batch=512"}}).logged_steps.at(0).median.si ==
        Approx(400));
}

TEST_CASE("nccl-tests output is read with its ranks abridged, or its time column renamed", "[input]") {
  const std::string time = GENERATE("time", "cputime");
  std::string log;
  for (const int rank : {0, 1, 14, 15})
    log += fmt::format("#  Rank {} Group 0 Pid 1 on node{} device 0 [0x0f] NVIDIA H100 80GB HBM3\n", rank,
                       rank / 8);
  log += fmt::format("# size count type redop root {0} algbw busbw #wrong {0} algbw busbw #wrong\n", time);
  log += "1000000000 250000000 float sum -1 10000 100.0 187.5 0 10000 100.0 187.5 0\n";
  const NcclTable table = import_files({{"log", log}}, {.gpus = 16}).nccl_tables.at(0);
  CHECK((table.ranks == 16 && table.hosts == 2 && table.op == CollectiveOp::all_reduce));
  CHECK(table.rows.at(0).time.si == Approx(0.01));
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
  CHECK_THAT(network.err, Contains("reference server's NICs are assumed"));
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
  CHECK_THAT(stale.err, Contains("job.sequence_length is 4096 in the log") && Contains("gpus is 16"));
  CHECK_THAT(cli({"import", scratch.path("right.sh"), log, "--sequence-length", "1024"}).err,
             Contains("1024 on the command line, which is kept"));
  CHECK_THAT(right.err, !Contains("in the log") && !Contains("missing"));
}

}  // namespace clustersim::testing
