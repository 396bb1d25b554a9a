#include <catch2/catch.hpp>
#include <fmt/format.h>

#include "sim/api/api.hpp"
#include "sim/scenario/text/text_scan.hpp"
#include "tests/support/cli.hpp"
#include "tests/support/expect_error.hpp"

namespace clustersim::testing {
namespace {

/// A scenario that names a file of every kind.
const std::map<std::string, std::string> linked_files{
    {"top.json",
     R"({"extends": "base.json", "reliability": {"trace": "faults.csv"}, "calibration": "fit.json",
                     "expect": {"step.mfu": {"min": 0.01}}})"},
    {"base.json", R"({"cluster": {"nodes": 1, "node": {"gpu": "h100-sxm"}},
                      "job": {"model": {"huggingface": "config.json"}, "sequence_length": 512, "global_batch": 8}})"},
    {"config.json",
     R"({"model_type": "llama", "num_hidden_layers": 4, "hidden_size": 1024, "vocab_size": 32000,
                        "num_attention_heads": 8, "intermediate_size": 4096})"},
    {"fit.json", R"({"calibration": {"preset": "default", "compute": {"hopper": {"matmul": 0.5}}}})"},
    {"faults.csv", "at,kind,node\n1 s,gpu,0\n"},
    {"other.json", R"({"extends": "top.json", "job": {"global_batch": 16}})"},
    {"queue.json",
     R"({"cluster": {"nodes": 2, "node": {"gpu": "h100-sxm"}}, "trace": {"file": "jobs.swf", "gpus_per_processor": 1}})"},
    {"jobs.swf", "1 0 0 100 8 -1 -1 8 200 -1 1 1 1 1 1 1 -1 -1\n"},
    {"broken.json", R"({"extends": "top.json", "job": {)"},
    {"orphan.json", R"({"extends": "gone.json", "calibration": "fit.json"})"},
    {"matmuls.csv", "gpu,m,n,k,time_us\nh100-sxm,4096,4096,4096,200\n"},
    {"times.csv", "scenario,step_time_s\nbase.json,0.05\n"}};

/// Runs a command on those files. A word with a dot in it names one.
Finished on_files(const Scratch& scratch, const std::string& command) {
  std::vector<std::string> arguments;
  for (const std::string_view word : words_of(command))
    arguments.push_back(word.find('.') == word.npos || word.find('=') != word.npos
                            ? std::string(word)
                            : scratch.path(std::string(word)));
  return cli(arguments);
}

}  // namespace

TEST_CASE("no output replaces an input", "[input]") {
  using Names = std::vector<std::string>;
  const Names named{"top.json", "base.json", "config.json", "fit.json", "faults.csv", "link.txt"};
  const auto [command, inputs] = GENERATE_REF(table<std::string, Names>({
      {"run top.json -o", named},
      {"run top.json --trace", named},
      {"run top.json --events", {"faults.csv"}},
      {"run top.json --series", {"faults.csv"}},
      {"run queue.json -o", {"jobs.swf"}},
      {"check top.json --junit", named},
      {"check top.json --markdown", named},
      {"check broken.json --junit", named},
      {"check orphan.json --junit", {"fit.json"}},
      {"calibrate matmuls.csv --from-priors --scenario top.json --save", named},
      {"compare other.json base.json -o", {"other.json", "fit.json"}},
      {"sweep top.json --vary cluster.spares=0,1 -o", {"top.json", "faults.csv"}},
      {"audit top.json -o", {"config.json"}},
      {"advise top.json -o", {"config.json"}},
      {"optimize top.json --effort 1 -o", {"top.json"}},
      {"collective top.json -o", {"base.json"}},
      {"resolve top.json -o", named},
      {"import top.json config.json -o", {"top.json", "base.json", "config.json"}},
      {"init --gpu h100 --gpus 8 --model config.json -o", {"config.json"}},
      {"calibrate times.csv --save", {"times.csv", "base.json", "config.json"}},
  }));
  CAPTURE(command);
  const Scratch scratch;
  for (const auto& [name, text] : linked_files) scratch.write(name, text);
  std::filesystem::create_symlink("base.json", scratch.path("link.txt"));
  for (const std::string& input : inputs) {
    CAPTURE(input);
    const Finished finished = on_files(scratch, fmt::format("{} {}", command, input));
    CHECK(finished.exit_code == 2);
    CHECK_THAT(finished.err,
               Catch::Contains("is also an input") || Catch::Contains("is already used by the scenario"));
  }
  for (const auto& [name, text] : linked_files) CHECK(read_text_file(scratch.path(name)) == text);
}

TEST_CASE("a report replaces neither the baseline nor another report", "[input]") {
  const Scratch scratch;
  for (const auto& [name, text] : linked_files) scratch.write(name, text);
  REQUIRE(on_files(scratch, "check top.json --baseline kept.json --update").exit_code == 0);
  const std::string kept = read_text_file(scratch.path("kept.json"));
  CHECK(on_files(scratch, "check top.json --baseline kept.json --junit kept.json").exit_code == 2);
  CHECK(on_files(scratch, "check other.json --baseline kept.json --update -o kept.json").exit_code == 2);
  CHECK(read_text_file(scratch.path("kept.json")) == kept);
  CHECK(on_files(scratch, "check top.json --junit out.txt --markdown out.txt").exit_code == 2);
  CHECK_FALSE(std::filesystem::exists(scratch.path("out.txt")));
}

TEST_CASE("a broken scenario's report replaces the last report", "[input]") {
  const Scratch scratch;
  for (const auto& [name, text] : linked_files) scratch.write(name, text);
  scratch.write("report.xml", "stale");
  CHECK(on_files(scratch, "check broken.json --junit report.xml").exit_code == 2);
  CHECK_THAT(read_text_file(scratch.path("report.xml")), Catch::Contains("broken.json"));
}

TEST_CASE("the API gives from files in memory what the program gives from the disk", "[input]") {
  const Scratch scratch;
  for (const auto& [name, text] : linked_files) scratch.write(name, text);
  const api::Context memory{InputFiles(linked_files, InputFiles::Disk::hidden)};
  const auto same = [&](const auto& result, const std::string& command, const std::string& format) {
    CAPTURE(command);
    CHECK(api::render(result, {format}).text == on_files(scratch, command + " --format " + format).out);
  };
  const api::Run run = api::run({"top.json"}, memory);
  CHECK(run.result.run.failures == 1);
  same(run, "run top.json", "json");
  same(api::run({"queue.json"}, memory), "run queue.json", "csv");
  same(api::compare({{"top.json", "other.json"}}, memory), "compare top.json other.json", "csv");
  same(api::sweep({{"top.json"}, {"job.global_batch=8,16"}}, memory),
       "sweep top.json --vary job.global_batch=8,16", "csv");
  same(api::check({{"top.json"}}, memory), "check top.json", "junit");
  same(api::audit({"top.json"}, memory), "audit top.json", "csv");
  same(api::advise({"top.json"}, memory), "advise top.json", "csv");
  same(api::optimize({.scenario = {"top.json"}, .effort = "2"}, memory), "optimize top.json --effort 2",
       "csv");
  same(api::calibrate({{"times.csv"}}, memory), "calibrate times.csv", "json");
}

TEST_CASE("with the disk hidden, the API reads nothing from it", "[input]") {
  const std::string path = project_file("scenarios/balanced.json");
  const api::Context memory{InputFiles({}, InputFiles::Disk::hidden)};
  CHECK(refusal_of([&] { api::resolve({path}); }) == "accepted");
  CHECK_THAT(refusal_of([&] { api::resolve({path}, memory); }), Catch::Contains("is not among the files"));
}

}  // namespace clustersim::testing
