#include "tests/import/import_support.hpp"

namespace clustersim::testing {
namespace {

using Catch::Contains;

Finished with_small_job(const std::string& command, const std::vector<std::string>& more = {}) {
  std::vector<std::string> words{command,  "--model", "Llama-3.2-1B", "--gpu", "H100",
                                 "--gpus", "8",       "--tokens",     "2B"};
  words.insert(words.end(), more.begin(), more.end());
  return cli(words);
}

}  // namespace

TEST_CASE("init writes a whole scenario that fits, and run takes the same flags", "[input]") {
  const Finished written = with_small_job("init", {"--batch", "16"});
  INFO(written.err);
  REQUIRE(written.exit_code == 0);
  const nlohmann::json scenario = written.json();
  CHECK_THAT(scenario["$schema"].get<std::string>(), Catch::EndsWith("scenario.schema.json"));
  for (const char* path : {"job.parallelism", "job.sequence_length", "job.data", "job.checkpoint.every",
                           "storage.shared", "reliability.preset", "prices"}) {
    CAPTURE(path);
    CHECK(scenario["assumed"].contains(path));
  }
  CHECK_FALSE(scenario["assumed"].contains("job.global_batch"));

  const nlohmann::json result = run_json(written.out);
  CHECK(result["step"]["fits_in_memory"] == true);
  CHECK(result["run"]["tokens"] == Approx(2e9).epsilon(1e-3));
  CHECK(result["cost"]["breakdown"]["gpus"] ==
        Approx(8 * 10 * result["run"]["wall_time_s"].get<double>() / 3600));
  CHECK(with_small_job("run", {"--batch", "16", "--format", "json"}).json() == result);
}

TEST_CASE("init keeps what it is told", "[input]") {
  const nlohmann::json scenario =
      with_small_job("init", {"--batch", "4", "--gpu-hour", "$2.5", "--set", "job.parallelism.tensor=4",
                              "--set", "job.recompute=full"})
          .json();
  check_holds(scenario, R"({"job": {"global_batch": 4, "recompute": "full", "parallelism": {"tensor": 4}},
                            "prices": {"gpu_hour": 2.5}, "assumed": {"prices": null}})");
}

TEST_CASE("init completes the data, checkpoints and storage that are set in part", "[input]") {
  const Finished written = with_small_job(
      "init", {"--batch", "4", "--set", "job.checkpoint.mode=sync", "--set", "job.data.size=1 TB", "--set",
               "job.data.from=shared", "--set", "storage.shared.capacity=100 TB"});
  INFO(written.err);
  REQUIRE(written.exit_code == 0);
  check_holds(written.json(), R"({
      "job": {"checkpoint": {"to": "shared", "mode": "sync", "every": "1 h"},
              "data": {"size": "1 TB", "sample_size": "32 KiB"}},
      "storage": {"shared": {"preset": "oci-lustre-500", "capacity": "100 TB", "prices": "oci-lustre-500"}}})");
  const nlohmann::json assumed = written.json()["assumed"];
  CHECK(assumed.contains("job.data.sample_size"));
  CHECK(assumed.contains("storage.shared.preset"));
  CHECK_FALSE(assumed.contains("job.data.size"));
  CHECK_FALSE(assumed.contains("job.checkpoint.mode"));
}

TEST_CASE("the flags also change a scenario file", "[input]") {
  const std::string scenario =
      R"({"cluster": {"nodes": 1, "node": {"gpu": "gb200"}}, "job": {"model": {"step_time": "1 s"}}})";
  const nlohmann::json result =
      cli({"run", "-", "--gpus", "12", "--gpu-hour", "36", "--format", "json"}, scenario).json();
  CHECK(result["cost"]["total"] == Approx(12 * 100 * 36 / 3600.0));
}

TEST_CASE("init names the flag that is wrong, or the size that would fit", "[input]") {
  const Finished bare = cli({"init"});
  CHECK(bare.exit_code == 2);
  CHECK_THAT(bare.err, Contains("--model") && Contains("--gpu:") && Contains("--gpus"));
  CHECK_THAT(cli({"init", "--model", "llama3-8b", "--gpu", "h100", "--gpus", "100"}).err,
             Contains("use 96 or 104"));
  CHECK_THAT(cli({"init", "--model", "llama3-8b", "--gpu", "h100-smx", "--gpus", "8k"}).err,
             Contains("\"h100-sxm\"?") && Contains("multiples of 1,000 or of 1,024"));
  const Finished cramped =
      cli({"init", "--model", "llama3-8b", "--gpu", "a100-40gb", "--gpus", "1", "--batch", "8"});
  CHECK(cramped.exit_code == 3);
  CHECK_THAT(cramped.err, Contains("it fits with --gpus"));
}

TEST_CASE("another GPU over a file keeps the count, and brings its own price and title", "[input]") {
  const Scratch scratch;
  const std::string file =
      scratch.write("job.json", cli({"init", "--model", "llama3-8b", "--gpu", "h100", "--gpus", "16"}).out);
  const auto run = [&](const std::vector<std::string>& more) {
    std::vector<std::string> words{"run", file, "--format", "json", "--set", "reliability=null"};
    words.insert(words.end(), more.begin(), more.end());
    return cli(words).json();
  };
  const nlohmann::json trays = run({"--gpu", "gb200"});
  CHECK(trays["name"] == "llama3-8b on 16 gb200");
  CHECK(trays["cost"]["total"] == run({"--set", "cluster.node.gpu=gb200", "--set", "cluster.nodes=4", "--set",
                                       "prices=oci-gb200"})["cost"]["total"]);
  CHECK_THAT(run({"--set", "cluster.node.gpu=b200"})["warnings"].dump(),
             Catch::Contains("the price of h100-sxm"));
  CHECK_THAT(cli({"run", file, "--gpu", "a100"}).err,
             Catch::Contains("a100-40gb") && Catch::Contains("a100-80gb"));
}

}  // namespace clustersim::testing
