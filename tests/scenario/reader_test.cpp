#include <algorithm>
#include <cmath>
#include <random>

#include <boost/algorithm/string/replace.hpp>
#include <catch2/catch.hpp>

#include "models/units/quantity_text.hpp"
#include "sim/scenario/load.hpp"
#include "sim/scenario/spec_json.hpp"
#include "tests/support/cli.hpp"
#include "tests/support/expect_error.hpp"

namespace clustersim::testing {
namespace {

using Catch::Contains;

const std::string clean_file = R"({
  "name": "A run",
  "cluster": {"nodes": 2, "node": {"gpu": "h100-sxm", "nics": {"bandwidth": "400 Gb/s"}}},
  "job": {"model": "llama3-70b", "sequence_length": 8192, "target": {"tokens": 1.5e12}, "deadline": "30 min"}
}
)";

std::string edited(const std::string& from, const std::string& to) {
  REQUIRE(clean_file.find(from) != std::string::npos);
  return boost::replace_all_copy(clean_file, from, to);
}

std::string in_utf16(const std::string& text, bool little_endian) {
  std::string bytes = little_endian ? "\xFF\xFE" : "\xFE\xFF";
  for (const char letter : text)
    bytes += little_endian ? std::string{letter, '\0'} : std::string{'\0', letter};
  return bytes;
}

std::string scenario_refusal(const std::string& text, const std::vector<std::string>& sets = {}) {
  return refusal_of([&] { parse_scenario(text, sets, "a.json"); });
}

}  // namespace

TEST_CASE("bits and bytes, and powers of ten and of two, are kept apart", "[input]") {
  CHECK(parse<Bandwidth>("400 Gb/s").si == 50e9);
  CHECK(parse<Bandwidth>("400 GB/s").si == 400e9);
  CHECK(parse<Bytes>("912 GiB").si == 912.0 * 1024 * 1024 * 1024);
  CHECK(parse<Bytes>("912 GB").si == 912e9);
  CHECK(parse<Seconds>("1 mo").si == 730 * 3600);
  CHECK(parse<Seconds>("3 ms").si == 0.003);
  CHECK(parse_count("15.6T") == 15.6e12);
}

TEST_CASE("a quantity that could mean two things is refused with the cause", "[input]") {
  CHECK_THAT(refusal_of([] { parse<Bandwidth>("400 gb/s"); }),
             Contains("b is bits") && Contains("GB/s or Gb/s"));
  CHECK_THAT(refusal_of([] { parse<Bytes>("1,500 GB"); }), Contains("decimals or thousands"));
  CHECK_THAT(refusal_of([] { parse<Bytes>("80"); }), Contains("needs a unit"));
  CHECK_THAT(refusal_of([] { parse<Bytes>("80 Gb"); }), Contains("b is bits"));
  for (const char* text : {"nan s", "inf s", "1e400 s", "", "s", "5 GB"})
    CHECK(refusal_of([&] { parse<Seconds>(text); }) != "accepted");
}

TEST_CASE("every quantity is written so that it reads back exactly", "[input]") {
  std::mt19937_64 random(5);
  for (int draw = 0; draw < 500; ++draw) {
    const double si = std::ldexp(static_cast<double>(random() >> (11 + random() % 52)),
                                 static_cast<int>(random() % 80) - 60);
    REQUIRE(parse<Seconds>(exact_text(Seconds{si})).si == si);
    REQUIRE(parse<Bandwidth>(exact_text(Bandwidth{si})).si == si);
  }
}

TEST_CASE("a file as people save it reads as the clean one does", "[input]") {
  const Scratch scratch;
  const std::string expected = scenario_text(parse_scenario(clean_file));
  for (const std::string& saved :
       {"\xEF\xBB\xBF" + clean_file, "```json\n" + clean_file + "```\n", in_utf16(edited("\n", "\r\n"), true),
        in_utf16(clean_file, false), edited("\n", "\r"),
        edited("},\n", "},  // The cluster.\n  /* The job: */\n"), edited("\"}\n}", "\",},\n}"),
        edited("400 Gb/s", "400Gbps"), edited("400 Gb/s", "400 Gbit/s"), edited("400 Gb/s", "50 GB/s"),
        edited("1.5e12", "\"1.5T\""), edited("30 min", "30m"), edited("h100-sxm", "H100"),
        edited("llama3-70b", "Llama-3-70B")}) {
    CAPTURE(saved);
    CHECK(scenario_text(load_scenario(scratch.write("saved.json", saved))) == expected);
  }
}

TEST_CASE("all of a file's errors come at once, each with its line, field and fix", "[input]") {
  const Finished finished = cli({"run", "-"}, R"({
  "cluster": {"nodes": 2,
    "node": {"gpu": "h100-sxm", "frontend_bandwidth": 100}},
  "job": {"model": "llama3-80b",
    "sequence_lenght": 8192,
    "micro_batch": 0}
})");
  CHECK(finished.exit_code == 2);
  CHECK(finished.out.empty());
  CHECK_THAT(
      finished.err,
      Contains("stdin:3: cluster.node.frontend_bandwidth: got 100, expected a bandwidth with its unit"));
  CHECK_THAT(finished.err,
             Contains("stdin:4: job.model: no model preset") && Contains("did you mean \"llama3-"));
  CHECK_THAT(finished.err,
             Contains(R"(stdin:5: job.sequence_lenght: unknown field; did you mean "sequence_length"?)"));
  CHECK_THAT(finished.err, Contains("stdin:6: job.micro_batch: got 0, expected at least 1"));
}

TEST_CASE("faults of syntax and past the limits are named", "[input]") {
  CHECK_THAT(scenario_refusal(edited("\"job\"", "\"name\": \"B\", \"job\"")),
             Contains("a.json:4: name: is given twice, first on line 2"));
  CHECK_THAT(scenario_refusal(edited("\"A run\",", "\"A run\"")), Contains("a.json:3") && Contains("comma"));
  CHECK_THAT(scenario_refusal(edited("\"A run\"", "“A run”")), Contains("curly"));
  CHECK_THAT(scenario_refusal(std::string(200'000, '[')), Contains("nested more than 32 deep"));
  CHECK_THAT(scenario_refusal(" \n"), Contains("is empty"));
  CHECK_THAT(scenario_refusal(edited("1.5e12", "1e999")), Contains("a.json:4"));
  CHECK_THAT(scenario_refusal(clean_file, {"cluster.nodes=1000000"}), Contains("exceed the limit"));
  CHECK_THAT(scenario_refusal(clean_file, {"version=2"}), Contains("version"));

  const Scratch scratch;
  const std::string huge = scratch.write("huge.json", "");
  std::filesystem::resize_file(huge, (64 << 20) + 1);
  CHECK_THAT(refusal_of([&] { load_scenario(huge); }), Contains("limit of 64 MiB"));
  CHECK_THAT(refusal_of([&] { load_scenario(scratch.path("none.json")); }),
             Contains("none.json: cannot be opened"));
}

TEST_CASE("extends merges over a base that is found beside the file", "[input]") {
  const Scratch scratch;
  scratch.write("bases/base.json", clean_file);
  const Scenario scenario = load_scenario(scratch.write("designs/wide.json", R"({
    "extends": "../bases/base.json", "cluster": {"nodes": 4},
    "job": {"model": {"layers": 40}, "target": {"steps": 7}, "deadline": null}})"));
  CHECK(scenario.name == "wide");
  CHECK(scenario.cluster.gpus() == 32);
  CHECK(scenario.job->model.layers == 40);
  CHECK(scenario.job->model.hidden == 8192);
  CHECK_FALSE(scenario.job->target.tokens);
  CHECK_FALSE(scenario.job->deadline);

  scratch.write("bad.json", edited("\"nodes\": 2", "\"nodes\": 2.5"));
  CHECK_THAT(refusal_of([&] { load_scenario(scratch.write("child.json", R"({"extends": "bad.json"})")); }),
             Contains("bad.json:3: cluster.nodes"));
  scratch.write("b.json", R"({"extends": "./a.json"})");
  CHECK_THAT(refusal_of([&] { load_scenario(scratch.write("a.json", R"({"extends": "b.json"})")); }),
             Contains("cycle"));
}

TEST_CASE("a --set takes JSON or text, reaches into presets and lists, and is blamed for its errors",
          "[input]") {
  const Scenario scenario = parse_scenario(
      clean_file, {"job.model.layers=4", "job.parallelism.pipeline=2", "job.parallelism.chunk_layers=[2, 1]",
                   "job.parallelism.chunk_layers.1=2", "job.target.steps=5", "cluster.node.gpu.memory=1 TB",
                   "expect.run.mfu.min=0.3"});
  CHECK(scenario.job->model.vocab == 128256);
  CHECK(scenario.job->parallelism.chunk_layers == std::vector{2, 2});
  CHECK_FALSE(scenario.job->target.tokens);
  CHECK(scenario.cluster.node.gpu.memory.si == 1e12);
  CHECK(scenario.cluster.node.gpu.multiprocessors == 132);
  CHECK(scenario.expect.contains("run.mfu"));
  CHECK_THAT(scenario_refusal(clean_file, {"job.paralelism.tensor=8"}),
             Contains("--set job.paralelism") && Contains("\"parallelism\"?"));
  CHECK_THAT(scenario_refusal(clean_file, {"job.micro_batch"}), Contains("expected PATH=VALUE"));
}

TEST_CASE("a GPU alone brings its reference server, and fields override it", "[input]") {
  CHECK(parse_scenario(clean_file, {"cluster.node.gpu=gb200"}).cluster.node.gpus == 4);
  const NodeSpec node = parse_scenario(clean_file, {"cluster.node.nics.count=2"}).cluster.node;
  CHECK(node.gpus == 8);
  CHECK(node.nics.count == 2);
  CHECK(node.host.cores == 112);
}

TEST_CASE("null removes an override, or else the preset's own field", "[input]") {
  const auto model = [](const std::vector<std::string>& sets) {
    return parse_scenario(clean_file, sets).job->model;
  };
  CHECK(model({"job.model.kv_heads=16", "job.model.kv_heads=null"}).kv_heads == 8);
  CHECK_FALSE(model({"job.model.kv_heads=null"}).kv_heads);
  CHECK_FALSE(model({"job.model.kv_heads=null", "job.model.kv_heads=null"}).kv_heads);
  CHECK(model({"job.model.kv_heads=null", "job.model.kv_heads=4"}).kv_heads == 4);
  CHECK_FALSE(parse_scenario(clean_file, {"cluster.node=oci-h100", "cluster.node.gpu.fp8_flops=null"})
                  .cluster.node.gpu.fp8_flops);
}

TEST_CASE("a guess is reported until something gives its field", "[input]") {
  const std::string guessed = edited("\"name\"", R"("assumed": {"job.deadline": "soon"}, "name")");
  CHECK(std::ranges::count(parse_scenario(guessed).assumptions, "job.deadline = 30 min: soon") == 1);
  CHECK(parse_scenario(guessed, {"job.deadline=2 d"}).assumed.empty());
  const std::string list_price = R"(assumed={"prices": "a list price"})";
  CHECK(parse_scenario(guessed, {"prices=oci-h100", list_price}).assumed.size() == 2);
  CHECK(parse_scenario(guessed, {"prices=oci-h100", list_price, "prices.gpu_hour=2"}).assumed.size() == 1);
}

TEST_CASE("a price of the user's own is not credited to the preset that it overrides", "[input]") {
  const auto said_of = [](const std::string& price) {
    const auto all = parse_scenario(clean_file, {"prices=oci-h100", "prices.gpu_hour=" + price}).assumptions;
    const auto line = std::ranges::find_if(all, [](const auto& text) { return text.starts_with("Prices"); });
    return line == all.end() ? "" : *line;
  };
  CHECK(said_of("2") == "Prices: $2.00 per GPU-hour.");
  CHECK_THAT(said_of("10"), Catch::Contains("OCI's list price"));
}

}  // namespace clustersim::testing
