#include "sim/study/sweep/sweep.hpp"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <functional>

#include "models/units/errors.hpp"
#include "sim/api/api.hpp"
#include "sim/scenario/text/text_scan.hpp"
#include "tests/study/study_support.hpp"

using namespace clustersim;
using namespace clustersim::testing;
using Catch::Contains;

namespace {

Words values_of(const std::string& text) { return parse_axes({"path=" + text}).front().values; }

/// Over 1, 2, 4 and so on to 128; zero for none.
double knee_of(const std::function<double(double)>& y) {
  std::vector<CurvePoint> curve;
  curve.reserve(8);
  for (int power = 0; power < 8; ++power) curve.push_back({std::exp2(power), y(std::exp2(power))});
  const auto knee = find_knee(curve);
  return knee ? curve[knee->point].x : 0;
}

Words grid() {
  return {"sweep", "-", "--vary", "cluster.spares=0..2", "--vary", "job.global_batch=320,7,640"};
}

}  // namespace

TEST_CASE("values come as lists and ranges, with units", "[study][sweep]") {
  CHECK(values_of("1..3,8") == Words{"1", "2", "3", "8"});
  CHECK(values_of("0.1..0.3:0.1") == Words{"0.1", "0.2", "0.3"});
  CHECK(values_of("200 Gb/s..0.8 Tb/s:x2") == Words{"200 Gb/s", "400 Gb/s", "800 Gb/s"});
  CHECK(values_of("30 min..1 h:15 min") == Words{"30 min", "45 min", "60 min"});
  CHECK(values_of(R"({"a":1,"b":2}, "x,y" ,../model.json)") ==
        Words{R"({"a":1,"b":2})", R"("x,y")", "../model.json"});
  for (const char* bad : {"1,,2", "8..1", "1..8:0", "0..8:x2", "1 GB..2 h", "1..1e9"}) {
    CAPTURE(bad);
    CHECK_THROWS_AS(values_of(bad), InputError);
  }
}

TEST_CASE("the knee is where a curve stops paying", "[study][sweep]") {
  CHECK(knee_of([](double x) { return std::max(1.0, 16 / x); }) == 16);
  CHECK(knee_of([](double x) { return std::max(1.0, x / 4); }) == 4);
  CHECK(knee_of([](double x) { return x + 64 / x; }) == 8);
  CHECK(knee_of([](double x) { return 1 / x; }) == 0);
  CHECK(knee_of([](double) { return 3; }) == 0);
}

TEST_CASE("a sweep marks the bandwidth that the job needs", "[study][sweep]") {
  const auto json =
      study_json({"sweep", "-", "--vary", "storage.shared.read_bandwidth=0.4 GB/s..25.6 GB/s:x2"}, fed_job);
  REQUIRE(json["points"].size() == 7);
  for (std::size_t at = 0; at < 7; ++at) {
    const auto& point = json["points"][at];
    CHECK(number_at(point, "/result/run/wall_time_s") ==
          Approx(36000 * std::max(1.0, 8 / std::exp2(at))).epsilon(0.01));
    CHECK(point["knee"] == (at == 3));
  }
  CHECK(json["points"][5]["too_close_to_call"] == true);
}

TEST_CASE("a point is what run gives, or a row with its reason", "[study][sweep]") {
  const Words sweep{
      "sweep", "-", "--vary", "job.parallelism.tensor=2,3", "--vary", "cluster.node.gpu.memory=80 GiB,4 GiB"};
  const auto points = study_json(sweep, tiny_transformer)["points"];
  REQUIRE(points.size() == 4);
  CHECK(points[0]["result"] == run_json(tiny_transformer, points[0]["set"]));
  CHECK_THAT(points[1]["error"].get<std::string>(), Contains("does not fit"));
  CHECK_THAT(points[2]["error"].get<std::string>(), Contains("does not divide"));
  CHECK_FALSE(points[2].contains("result"));
  const std::string csv = study(joined(sweep, {"--format", "csv"}), tiny_transformer).out;
  CHECK(std::ranges::count(csv, '\n') == 5);
  CHECK_THAT(csv, Contains("does not fit"));
}

TEST_CASE("axes joined by & move together", "[study][sweep]") {
  const auto json = study_json({"sweep", "-", "--vary", "cluster.nodes=1,2 & prices.gpu_hour=3,1"}, fed_job);
  REQUIRE(json["points"].size() == 2);
  CHECK(number_at(json, "/points/1/result/cost/total") == Approx(160).epsilon(1e-3));
  CHECK(json["best"] == 1);
}

TEST_CASE("a sweep that cannot mean anything is refused", "[study][sweep]") {
  const auto [flags, message] = GENERATE(table<Words, std::string>({
      {{"--vary", "cluster.nodez=1,2"}, R"(did you mean "nodes")"},
      {{"--vary", "cluster.nodes=1,2", "--vary", "cluster.nodes=3"}, "varied twice"},
      {{"--vary", "cluster.nodes=1,2&cluster.spares=1"}, "need the same number of values"},
      {{"--vary", "cluster.nodes=1..1000", "--vary", "cluster.spares=1..1000"}, "the limit"},
      {{"--vary", "cluster.nodes=1,2", "--shard", "2/2"}, "from 0 to N-1"},
      {{"--vary", "cluster.nodes=1,2", "--slurm"}, "cannot read your stdin"},
  }));
  const Finished finished = study(joined({"sweep", "-"}, flags), fed_job);
  CHECK(finished.exit_code == 2);
  CHECK(finished.out.empty());
  CHECK_THAT(finished.err, Contains(message));
}

TEST_CASE("merged shards give the bytes of a local study, and a missing one is named", "[study][shard]") {
  const Words failing =
      setting({R"(job.checkpoint={"to": "shared", "every": "1 h"})", "reliability.node_mtbf=1 d"});
  const auto [command, scenario] = GENERATE_REF(table<Words, const char*>({
      {grid(), fed_job},
      {joined({"run", "-", "--replicas", "7"}, failing), fed_job},
      {{"optimize", "-", "--vary", "cluster.nodes=1..3", "--keep", "zero,recompute,context"},
       tiny_transformer},
  }));
  const Scratch scratch;
  const Words shared = joined(command, {"--work-dir", scratch.path("work"), "--format", "json"});
  for (const char* shard : {"2/3", "0/3"}) {
    const Finished finished = study(joined(shared, {"--shard", shard}), scenario);
    REQUIRE(finished.exit_code == 0);
    CHECK(finished.out.empty());
  }
  const Finished early = study(joined(shared, {"--merge"}), scenario);
  CHECK(early.exit_code == 2);
  CHECK_THAT(early.err, Contains("shard 1/3 is missing") && !Contains("shard 0/3"));

  REQUIRE(study(joined(shared, {"--shard", "1/3"}), scenario).exit_code == 0);
  const Finished local = study(joined(command, {"--format", "json", "--threads", "1"}), scenario);
  REQUIRE(local.exit_code == 0);
  CHECK(study(joined(shared, {"--merge"}), scenario).out == local.out);
  CHECK_THAT(study(joined(shared, {"--merge", "--seed", "2"}), scenario).err,
             Contains("no shard of this study"));
}

TEST_CASE("a sweep that was killed in mid-write keeps every finished point", "[study][shard]") {
  const Scratch scratch;
  const Words sweep = joined(grid(), {"--work-dir", scratch.path("work"), "--threads", "1"});
  const Finished whole = study(sweep, fed_job);
  const auto journal = std::filesystem::directory_iterator(scratch.path("work"))->path();
  const std::string text = read_text_file(journal.string());
  std::size_t four_points = 0;
  for (int line = 0; line <= 4; ++line) four_points = text.find('\n', four_points) + 1;
  std::filesystem::resize_file(journal, four_points + 18);

  const Finished resumed = study(sweep, fed_job);
  CHECK_THAT(resumed.err, Contains("4 of 9 points are already done"));
  CHECK(resumed.out == whole.out);
  CHECK(study(joined(sweep, {"--set", "prices.gpu_hour=3"}), fed_job).err.empty());
}

TEST_CASE("a shard reads only its own points' scenarios", "[study][shard]") {
  const Scratch scratch;
  const std::string output = scratch.write("model.json", R"({"step_time": "1 s"})");
  // Reading a point that names the output as an input is refused when the output is written.
  const InputFiles files;
  api::Context context{.files = files};
  files.reserve_output(output);
  context.run_tasks = [](const Tasks& tasks) -> std::vector<std::string> {
    tasks.work(0);
    throw Infeasible("the other points are another shard's");
  };
  const api::SweepRequest request{{scratch.write("job.json", fed_job)},
                                  {R"(job.model={"step_time": "2 s"},)" + output}};
  CHECK_THROWS_AS(api::sweep(request, context), Infeasible);
  CHECK_NOTHROW(files.check_outputs());
  static_cast<void>(api::sweep(request, {.files = files}));
  CHECK_THROWS_AS(files.check_outputs(), InputError);
}

TEST_CASE("a saved point is done again once a file that only it reads has changed", "[study][shard]") {
  const Scratch scratch;
  const auto model = [&](const char* name, int seconds) {
    return scratch.write(name, fmt::format(R"({{"step_time": "{} s"}})", seconds));
  };
  const Words sweep{"sweep", "-", "--vary", "job.model=" + model("a.json", 1) + "," + model("b.json", 2)};
  const Words kept = joined(sweep, {"--work-dir", scratch.path("work")});
  CHECK(number_at(study_json(kept, fed_job), "/points/1/result/step/time_s") == 2);
  model("b.json", 3);
  CHECK_THAT(study(joined(kept, {"--merge"}), fed_job).err, Contains("is missing 1 of its points"));
  const Finished resumed = study(joined(kept, {"--format", "json"}), fed_job);
  CHECK_THAT(resumed.err, Contains("1 of 2 points are already done"));
  CHECK(number_at(resumed.json(), "/points/1/result/step/time_s") == 3);
  CHECK(study(joined(kept, {"--merge", "--format", "json"}), fed_job).out == resumed.out);
}

TEST_CASE("a sweep for one format holds less, and renders the same", "[study][sweep]") {
  static const Scratch scratch;  // The generated requests outlive one pass.
  const std::string job = scratch.write("job.json", fed_job);
  api::SweepRequest request = GENERATE_REF(
      api::SweepRequest{{job}, {"cluster.spares=0..2", "job.global_batch=320,7,640"}},
      api::SweepRequest{{job, {"prices=null"}}, {"cluster.nodes=1,2,4", "job.target.steps=100,200"}},
      api::SweepRequest{
          {job}, {"storage.shared.read_bandwidth=1 GB/s..8 GB/s:x2"}, "run.breakdown_s.data_wait"},
      api::SweepRequest{{project_file("scenarios/cluster/busy.json"), {"arrivals.until=2 d"}},
                        {"cluster.nodes=128,256,512"}},
      api::SweepRequest{{project_file("scenarios/storage/warp-object-small.json")},
                        {"storage_load.connections_per_node=1,4,64"}});
  const Sweep whole = api::sweep(request);
  for (const SweepPoint& point : whole.points) CHECK((point.trial.scenario || !point.trial.works()));
  for (const char* format : {"text", "json", "csv", "markdown", "html"}) {
    CAPTURE(request.vary, format);
    request.format = format;
    const Sweep brief = api::sweep(request);
    CHECK(api::render(brief, {format}).text == api::render(whole, {format}).text);
    const auto has_scenario = [](const SweepPoint& point) { return point.trial.scenario != nullptr; };
    const auto has_result = [](const SweepPoint& point) { return point.trial.result.size() > 200; };
    CHECK(std::ranges::count_if(brief.points, has_scenario) <= 2);
    if (request.format != "json") CHECK(std::ranges::count_if(brief.points, has_result) == 1);
  }
}

TEST_CASE("a mistaken --by gets its hint though the points hold no whole result", "[study][sweep]") {
  CHECK_THAT(study(joined(grid(), {"--by", "run.goodpt"}), fed_job).err,
             Contains(R"(did you mean "run.goodput")"));
}

TEST_CASE("a task runner of the caller's may compute a sweep's lines elsewhere", "[study][shard]") {
  const Scratch scratch;
  const api::SweepRequest request{{scratch.write("job.json", fed_job)}, {"job.global_batch=320,7,640"}};
  std::vector<std::string> lines;
  const auto compute = [&](const Tasks& tasks) {
    for (std::size_t task = 0; task < tasks.count; ++task) lines.push_back(tasks.work(task));
    return lines;
  };
  const std::string local = api::render(api::sweep(request), {"json"}).text;
  CHECK(api::render(api::sweep(request, {.run_tasks = compute}), {"json"}).text == local);
  CHECK(api::render(api::sweep(request, {.run_tasks = [&](const Tasks&) { return lines; }}), {"json"}).text ==
        local);
}

TEST_CASE("a digest is the 64-bit FNV-1a hash", "[study][shard]") {
  CHECK(digest("") == "cbf29ce484222325");
  CHECK(digest("foobar") == "85944171f73967e8");
}

TEST_CASE("a sweep of a storage test gives what the storage command does", "[study][sweep]") {
  constexpr const char* reads = R"({"cluster": {"nodes": 2, "node": "oci-h100"},
    "storage": {"bucket": {"kind": "object", "read_bandwidth": "2 GB/s", "latency": "10 ms"}},
    "storage_load": {"from": "bucket", "object_size": "1 MB", "connections_per_node": 1}})";
  const Words sweep{"sweep", "-", "--vary", "storage_load.connections_per_node=1,4,64"};
  const auto json = study_json(sweep, reads);
  for (const auto& point : json["points"])
    CHECK(point["result"] == study_json(joined({"storage", "-"}, setting(point["set"])), reads));
  CHECK(json["best"] == 2);
  CHECK(number_at(json, "/points/2/value") == Approx(2e9).epsilon(0.01));
  CHECK(study_json(joined(sweep, {"--by", "latency_s"}), reads)["best"] == 0);
  for (const char* format : {"text", "csv", "markdown", "html"})
    CHECK_THAT(study(joined(sweep, {"--format", format}), reads).out, Catch::Contains("iops"));
}
