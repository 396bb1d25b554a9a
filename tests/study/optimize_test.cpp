#include <algorithm>
#include <mutex>
#include <random>

#include <fmt/format.h>

#include "models/units/lists.hpp"
#include "models/workload/parallelism/memory.hpp"
#include "sim/api/api.hpp"
#include "sim/components/step/step_simulation.hpp"
#include "sim/scenario/load.hpp"
#include "sim/study/optimize/layout_search.hpp"
#include "sim/study/optimize/step_bound.hpp"
#include "sim/study/optimize/tuning.hpp"
#include "tests/study/study_support.hpp"

using namespace clustersim;
using namespace clustersim::testing;
using Catch::Contains;

namespace {

Seconds step_of(const Scenario& scenario, const Layout& layout) {
  return simulate_step(layout, scenario.cluster, scenario.calibration, {}, {}).timing.time;
}

LayoutChoice random_member(const Scenario& scenario, const std::vector<LayoutChoice>& families,
                           std::mt19937& random) {
  const auto members =
      LayoutSpace{}.members(*scenario.job, families[random() % families.size()], scenario.cluster);
  return members[random() % members.size()];
}

Scenario random_scenario(std::mt19937& random) {
  const auto pick = [&](const Words& choices) { return choices[random() % choices.size()]; };
  return parse_scenario(
      tiny_transformer,
      {"cluster.nodes=" + pick({"2", "4", "6"}), "job.global_batch=" + pick({"24", "96"}),
       "cluster.node.nics.bandwidth=" + pick({"25 Gb/s", "400 Gb/s"}),
       "job.precision=" + pick({"bf16", "fp8"}), "job.parallelism.zero=" + pick({"1", "3"}),
       "job.stack=" + pick({"megatron-core", "megatron-legacy", "pytorch-eager", "pytorch-compile"}),
       "job.parallelism.schedule=" + pick({"1f1b", "1f1b", "gpipe", "zero-bubble"}),
       "job.parallelism.order=" + pick({"tp-cp-dp-pp", "tp-cp-pp-dp", "pp-tp-cp-dp"}),
       "job.model=" + pick({R"({"layers": 7})", R"({"layers": 12, "hidden": 1024, "tied_embeddings": true})",
                            R"({"experts": 4, "top_k": 2})"})});
}

/// The least `figure` among a sweep's points that work and stay within `most` of `limited`.
double best_of(const nlohmann::json& sweep, const std::string& figure, const std::string& limited = "/seed",
               double most = unlimited) {
  double best = unlimited;
  for (const auto& point : sweep["points"]) {
    if (point.contains("result") && number_at(point["result"], limited) <= most)
      best = std::min(best, number_at(point["result"], figure));
  }
  return best;
}

/// A point's sets give tensor, pipeline, virtual_stages, zero, micro_batch and overlap_pipeline in turn, for
/// a batch of 4 on 4 GPUs.
bool megatron_runs(const nlohmann::json& sets) {
  const auto value = [&](int axis) { return sets[axis].get<std::string>().back() - '0'; };
  const int pipeline = value(1);
  const bool interleaves = value(2) > 1;
  const int micro_batches = value(0) * pipeline / value(4);
  const bool overlaps = sets[5].get<std::string>().ends_with("true");
  return pipeline == 1 ||
         (value(3) <= 1 && overlaps == interleaves && (!interleaves || micro_batches % pipeline == 0));
}

}  // namespace

TEST_CASE("no simulated step beats a bound of the search", "[study][optimize]") {
  std::mt19937 random(8);  // NOLINT(cert-msc*): the cases must repeat.
  for (int scenarios = 0; scenarios < 30; ++scenarios) {
    // The first is large enough for only an excerpt of it to be routed.
    const Scenario scenario =
        scenarios == 0 ? parse_scenario(tiny_transformer, {"cluster.nodes=1024", "job.global_batch=2048"})
                       : random_scenario(random);
    const auto families = LayoutSpace{}.families(*scenario.job, scenario.cluster);
    StepBound bound(scenario, 1);
    for (int layouts = 0; layouts < 8; ++layouts) {
      const LayoutChoice& family = families[random() % families.size()];
      const auto members = LayoutSpace{}.members(*scenario.job, family, scenario.cluster);
      const LayoutChoice& member = members[random() % members.size()];
      CAPTURE(scenarios, member.summary());
      const JobSpec job = member.applied_to(*scenario.job);
      const Layout layout(job, scenario.cluster.gpus());
      const double step = step_of(scenario, layout).si * (1 + 1e-4);
      CHECK(bound.of_split(job).si <= step);
      CHECK(bound.of_family(family.applied_to(*scenario.job)).si <= step);
      CHECK(bound.of_interleaving(job).si <= step);
      CHECK(bound.of_layout(layout).si <= step);
      CHECK(bound.rehearsed(layout).si <= step);
    }
  }
}

TEST_CASE("no step beats a bound with any of the techniques", "[study][optimize]") {
  const Scenario scenario = parse_scenario(tiny_transformer, {"cluster.nodes=4", "job.global_batch=32",
                                                              R"(job.model={"experts": 8, "top_k": 2})"});
  const LayoutSpace space{.tunes = true};
  const Tuning tuning(scenario, space);
  const auto families = space.families(*scenario.job, scenario.cluster);
  StepBound bound(scenario, 1);
  std::mt19937 random(3);  // NOLINT(cert-msc*): the cases must repeat.
  for (int draws = 0; draws < 40; ++draws) {
    const LayoutChoice usual = tuning.usual(families[random() % families.size()]);
    std::vector<LayoutChoice> all = tuning.partly_recomputed(usual);
    all.push_back(tuning.overlapped(usual).value_or(usual));
    for (const LayoutChoice& family : all) {
      const auto members = space.members(*scenario.job, family, scenario.cluster);
      const LayoutChoice& member = members[random() % members.size()];
      CAPTURE(member.summary());
      const JobSpec job = member.applied_to(*scenario.job);
      const Layout layout(job, scenario.cluster.gpus());
      const double step = step_of(scenario, layout).si * (1 + 1e-4);
      CHECK(bound.of_split(job).si <= step);
      CHECK(bound.of_family(family.applied_to(*scenario.job)).si <= step);
      CHECK(bound.of_interleaving(job).si <= step);
      CHECK(bound.of_layout(layout).si <= step);
      CHECK(bound.rehearsed(layout).si <= step);
    }
  }
}

TEST_CASE("a bound does not depend on the layouts bounded before it", "[study][optimize]") {
  const Scenario scenario = parse_scenario(
      tiny_transformer, {"cluster.nodes=4", "job.global_batch=64",
                         fmt::format(R"(job.documents={{"mean_length": 300, "spread": 1, "packed": {}}})",
                                     GENERATE(true, false))});
  const auto families = LayoutSpace{}.families(*scenario.job, scenario.cluster);
  StepBound bound(scenario, 1);
  for (const LayoutChoice& family : families) bound.of_family(family.applied_to(*scenario.job));
  std::mt19937 random(2);  // NOLINT(cert-msc*): the cases must repeat.
  for (int draws = 0; draws < 40; ++draws) {
    const LayoutChoice member = random_member(scenario, families, random);
    CAPTURE(member.summary());
    const JobSpec job = member.applied_to(*scenario.job);
    const Layout layout(job, scenario.cluster.gpus());
    const double step = step_of(scenario, layout).si * (1 + 1e-4);
    CHECK(bound.of_layout(layout).si == Approx(StepBound(scenario, 1).of_layout(layout).si));
    CHECK(bound.of_split(job).si <= step);
    CHECK(bound.of_interleaving(job).si <= step);
    CHECK(bound.of_layout(layout).si <= step);
  }
}

TEST_CASE("a rehearsal sees a degraded NIC, and no step beats it", "[study][optimize]") {
  const Words sets{"cluster.nodes=8", "job.global_batch=32", "cluster.node.nics.bandwidth=100 Gb/s",
                   "job.parallelism.order=" + GENERATE(as<std::string>{}, "tp-cp-dp-pp", "tp-cp-pp-dp")};
  const Scenario healthy = parse_scenario(tiny_transformer, sets);
  const Scenario scenario = parse_scenario(
      tiny_transformer,
      joined(sets, {R"(cluster.fabric.faults=[{"link": "nic", "at": 5, "index": 1, "capacity": 0.1}])"}));
  const auto families = LayoutSpace{}.families(*scenario.job, scenario.cluster);
  StepBound bound(scenario, 1);
  StepBound healthy_bound(healthy, 1);
  std::mt19937 random(5);  // NOLINT(cert-msc*): the cases must repeat.
  int slowed = 0;
  for (int draws = 0; draws < 40; ++draws) {
    const LayoutChoice member = random_member(scenario, families, random);
    CAPTURE(member.summary());
    const JobSpec job = member.applied_to(*scenario.job);
    const Layout layout(job, scenario.cluster.gpus());
    const double step = step_of(scenario, layout).si * (1 + 1e-4);
    CHECK(bound.of_layout(layout).si <= step);
    CHECK(bound.rehearsed(layout).si <= step);
    slowed += bound.rehearsed(layout) > healthy_bound.rehearsed(layout) * 1.5 ? 1 : 0;
  }
  CHECK(slowed >= 20);
}

TEST_CASE("the search finds the fastest of all the layouts that fit", "[study][optimize]") {
  std::mt19937 random(GENERATE(range(0U, 6U)));
  Scenario scenario = random_scenario(random);
  scenario.cluster.nodes = 2;
  scenario.job->global_batch = 8;
  const LayoutSpace space{.kept = {LayoutField::sequence_parallel}};
  const int gpus = scenario.cluster.gpus();
  std::vector<JobSpec> jobs;
  for (const LayoutChoice& family : space.families(*scenario.job, scenario.cluster)) {
    for (const LayoutChoice& member : space.members(*scenario.job, family, scenario.cluster))
      jobs.push_back(member.applied_to(*scenario.job));
  }
  // Memory is cut until only a tenth of them fit, so that it decides.
  std::vector<Bytes> peaks =
      mapped(jobs, [&](const JobSpec& job) { return peak_memory(job, scenario.cluster).peak(); });
  std::ranges::sort(peaks);
  while (peak_memory(jobs.front(), scenario.cluster).usable * 0.95 > peaks[peaks.size() / 10])
    scenario.cluster.node.gpu.memory = scenario.cluster.node.gpu.memory * 0.99;
  double fastest = unlimited;
  for (const JobSpec& job : jobs) {
    if (peak_memory(job, scenario.cluster).fits())
      fastest = std::min(fastest, step_of(scenario, Layout(job, gpus)).si);
  }
  const LayoutSearch search = search_layouts(scenario, {}, space);
  REQUIRE(search.best.size() == 1);
  CHECK(search.best.front().step_time.si == fastest);
  CHECK(search.open_gap == 0);
}

TEST_CASE("each command that searches reports progress that moves", "[study][optimize]") {
  std::mutex mutex;
  std::set<std::size_t> counts;
  api::Context context{InputFiles({{"tiny.json", tiny_transformer}}, InputFiles::Disk::hidden)};
  context.progress = [&](const std::string& things, std::size_t done, std::size_t all) {
    const std::scoped_lock lock(mutex);
    if (things.starts_with("layouts") && done <= all) counts.insert(done);
  };
  const api::JobFlags flags{.model = "llama3-8b", .gpu = "h100-sxm", .gpus = "16"};
  SECTION("init") { api::init(flags, "", context); }
  SECTION("run") { api::run({.job = flags}, context); }
  SECTION("advise") { api::advise({"tiny.json"}, context); }
  SECTION("optimize") { api::optimize({{"tiny.json"}}, context); }
  CHECK(counts.size() >= 2);
}

TEST_CASE("the winner's dispatcher, overlap and graphs are the best of a sweep over them",
          "[study][optimize]") {
  const Words job =
      setting({"cluster.nodes=4", "job.global_batch=64", "job.parallelism.expert=8",
               R"(job.model={"experts": 8, "top_k": 4})", "cluster.node.nics.bandwidth=50 Gb/s"});
  const std::string layout = "tensor,pipeline,context,expert,zero,shard_group,micro_batch,recompute";
  const auto all =
      study_json(joined({"sweep", "-", "--set", "job.stack.graph_scope=layers", "--vary",
                         "job.stack.dispatcher=all-to-all,deepep,hybridep",
                         "job.stack.overlap_experts=false,true", "job.stack.cuda_graphs=false,true"},
                        job),
                 tiny_transformer);
  const auto best = [&](const std::string& kept, const Words& more = {}) {
    return number_at(
        study_json(joined(joined({"optimize", "-", "--keep", kept}, job), more), tiny_transformer),
        "/best/result/step/time_s");
  };
  const double untuned = number_at(all, "/points/0/result/step/time_s");
  CHECK(best(layout) == best_of(all, "/step/time_s"));
  CHECK(best(layout) < untuned * 0.9);
  CHECK(best(layout + ",dispatcher,overlap_experts,cuda_graphs") == untuned);
  CHECK(best(layout, {"--set", "job.stack.release=2024-06"}) > untuned * 0.99);
}

TEST_CASE("the winner recomputes no more layers than it takes to fit", "[study][optimize]") {
  const Words job{"job.stack=megatron-legacy", "job.micro_batch=4", "job.model.layers=16",
                  "cluster.node.gpu.memory=44 GiB"};
  const auto best =
      study_json(joined({"optimize", "-", "--keep", "tensor,pipeline,context,zero,shard_group,micro_batch"},
                        setting(job)),
                 tiny_transformer)["best"];
  const int layers = best["scenario"]["job"]["recompute_layers"];
  const auto fullness = [&](int count) {
    const Scenario scenario = parse_scenario(
        tiny_transformer, joined(job, {"job.recompute=full", fmt::format("job.recompute_layers={}", count)}));
    const MemoryUse memory =
        memory_use(Layout(*scenario.job, scenario.cluster.gpus()), scenario.cluster.node.gpu);
    return memory.peak() / memory.usable;
  };
  CHECK(fullness(layers) <= 1 - usual_spare_memory);
  CHECK(fullness(layers - 1) > 1 - usual_spare_memory);
}

TEST_CASE("a bound allows for the gradient sums that FSDP is spared", "[study][optimize]") {
  const Scenario scenario =
      parse_scenario(tiny_transformer, {"job.stack=pytorch-eager", "job.sequence_length=256",
                                        "cluster.nodes=1", "cluster.node.gpu.nvlink.bandwidth=100 TB/s"});
  StepBound bound(scenario, 1);
  const Seconds of_family = bound.of_family(*scenario.job);
  const Seconds unsharded = bound.of_layout(Layout(*scenario.job, 2));
  JobSpec job = *scenario.job;
  job.parallelism.zero = 2;
  const Layout sharded(job, 2);
  CHECK(bound.of_layout(sharded).si < unsharded.si);
  CHECK(of_family.si <= bound.of_layout(sharded).si);
  CHECK(bound.of_layout(sharded).si <= step_of(scenario, sharded).si);
}

TEST_CASE("the best layout is the best of a sweep over them all", "[study][optimize]") {
  const bool megatron = GENERATE(false, true);
  const Words sets =
      setting({GENERATE("cluster.node.nics.bandwidth=25 Gb/s", "cluster.node.gpu.memory=10 GiB"),
               "job.global_batch=4", fmt::format("job.stack.tuned_matmuls={}", megatron)});
  auto all = study_json(
      joined({"sweep", "-", "--vary", "job.parallelism.tensor=1,2,4", "job.parallelism.pipeline=1,2,4",
              "job.parallelism.virtual_stages=1..3", "job.parallelism.zero=0..3", "job.micro_batch=1,2,4",
              megatron ? "job.stack.overlap_pipeline=true,false" : "job.stack.overlap_pipeline=true"},
             sets),
      tiny_transformer);
  for (auto& point : all["points"]) {
    if (megatron && !megatron_runs(point["set"])) point.erase("result");
  }
  const auto json = study_json(
      joined({"optimize", "-", "--keep", "context,shard_group,sequence_parallel,tensor_overlap,recompute"},
             sets),
      tiny_transformer);
  CHECK(number_at(json, "/best/result/step/time_s") == best_of(all, "/step/time_s"));
  CHECK(json["open_gap"] == 0);
}

TEST_CASE("finalists are ranked by the whole run, and not by the step", "[study][optimize]") {
  // With one writer, a layout that spreads its state over more nodes writes a checkpoint sooner.
  const Words sets =
      setting({"job.parallelism.zero=0", "cluster.node.frontend_bandwidth=10 Gb/s",
               R"(storage.files={"kind": "parallel-fs"})", "job.global_batch=64",
               R"(job.checkpoint={"to": "files", "every": "10 steps", "parallel_save": false})"});
  const auto json = study_json(joined({"optimize", "-", "--keep", "zero,context"}, sets), tiny_transformer);
  double fastest_step = unlimited;
  for (const auto& design : json["designs"]) {
    CHECK(json["best"]["cost"] <= design["cost"]);
    fastest_step = std::min(fastest_step, number_at(design, "/step_time_s"));
  }
  CHECK(fastest_step < number_at(json, "/best/result/step/time_s"));
}

TEST_CASE("the best cluster is the best of a sweep, by deadline and by budget", "[study][optimize]") {
  const Words choices{"-", "--vary", "cluster.nodes=1,2,4,8",
                      "cluster.node.nics.bandwidth=50 Gb/s,400 Gb/s & prices.gpu_hour=1.9,2"};
  const auto all = study_json(joined({"sweep"}, choices), tiny_transformer);
  const Words optimize = joined(joined({"optimize"}, choices),
                                {"--keep", "tensor,pipeline,context,zero,shard_group,micro_batch,recompute"});
  const double deadline = best_of(all, "/forecast/wall_time_s/p90") * 2;
  const auto cheapest =
      study_json(joined(optimize, {"--deadline", fmt::format("{} s", deadline)}), tiny_transformer);
  CHECK(number_at(cheapest, "/best/cost") ==
        best_of(all, "/cost/total", "/forecast/wall_time_s/p90", deadline));

  const double budget = best_of(all, "/cost/total") * 1.3;
  const auto fastest =
      study_json(joined(optimize, {"--budget", fmt::format("{}", budget)}), tiny_transformer);
  CHECK(number_at(fastest, "/best/wall_time_s") == best_of(all, "/run/wall_time_s", "/cost/total", budget));

  const auto& front = fastest["pareto"];
  for (const auto& design : fastest["designs"]) {
    const double cheapest_as_fast = best_of(all, "/cost/total", "/run/wall_time_s", design["wall_time_s"]);
    CHECK((std::ranges::count(front, design) == 1) == (design["cost"] == cheapest_as_fast));
  }
  CHECK(study_json(joined(optimize, {"--deadline", "1 s"}), tiny_transformer, 3)["best"].is_null());
}

TEST_CASE("clusters are judged by their average luck, and not by one draw's", "[study][optimize]") {
  const Words sets{R"(operations={"crash_every": "8 h", "response_time": "2 h"})", "job.target.tokens=5e8"};
  const double mean = number_at(run_json(tiny_transformer, sets, {"--replicas", "2000"}), "/cost/total");
  for (const char* seed : {"1", "2", "3"}) {
    const auto json =
        study_json(joined({"optimize", "-", "--vary", "cluster.nodes=2,4", "--seed", seed, "--keep",
                           "tensor,pipeline,context,zero,shard_group,micro_batch,recompute"},
                          setting(sets)),
                   tiny_transformer);
    for (const auto& design : json["designs"]) {
      CHECK(json["best"]["mean_cost"] <= design["mean_cost"]);
      if (design["gpus"] == 4) CHECK(design["mean_cost"] == Approx(mean).epsilon(0.15));
    }
  }
}

TEST_CASE("init keeps the techniques that it chose under a named stack", "[study][optimize]") {
  const Words init{"init",
                   "--model",
                   "mixtral-8x7b",
                   "--gpu",
                   "h100",
                   "--gpus",
                   "32",
                   "--batch",
                   "32",
                   "--sequence-length",
                   "1024",
                   "--set",
                   "job.model.layers=2",
                   "--set",
                   "job.parallelism.expert=8"};
  CHECK(run_json(study(joined(init, {"--set", "job.stack=megatron-core"})).out)["step"] ==
        run_json(study(init).out)["step"]);
}

TEST_CASE("the winner runs as printed, on the same batch, even from a layout that is invalid",
          "[study][optimize]") {
  const Words optimize{"optimize", "-", "--set", "job.parallelism.tensor=3", "--keep", "context,recompute"};
  const auto best = study_json(optimize, tiny_transformer)["best"];
  CHECK(best["scenario"]["job"]["global_batch"] == 16);
  CHECK(run_json(best["scenario"].dump())["step"] == best["result"]["step"]);
  CHECK(run_json(study(joined(optimize, {"--format", "scenario"}), tiny_transformer).out)["step"] ==
        best["result"]["step"]);
}

TEST_CASE("Megatron's flags follow the layout", "[study][optimize]") {
  const Words optimize{
      "optimize",
      "-",
      "--keep",
      "tensor,pipeline,virtual_stages,zero,micro_batch,recompute",
      "--set",
      R"(job={"parallelism": {"tensor": 2, "pipeline": 2, "virtual_stages": 2}, "recompute": "full"})"};
  CHECK_THAT(study_json(optimize, tiny_transformer)["best"]["megatron_flags"].get<std::string>(),
             Catch::StartsWith("--tensor-model-parallel-size 2 --pipeline-model-parallel-size 2 "
                               "--num-layers-per-virtual-pipeline-stage 1 ") &&
                 Contains("--recompute-granularity full") && Contains("--global-batch-size 16"));
  CHECK_THAT(study_json(joined(optimize, {"--set", "job.model.layers=6"}),
                        tiny_transformer)["best"]["megatron_flags"]
                 .get<std::string>(),
             Contains("--pipeline-model-parallel-layout 'Et|tt|tt|tL'"));
}

TEST_CASE("a job that no layout fits cannot work", "[study][optimize]") {
  const auto json =
      study_json({"optimize", "-", "--set", "cluster.node.gpu.memory=3 GiB"}, tiny_transformer, 3);
  CHECK_THAT(json["verdict"].get<std::string>(), Contains("no layout fits"));
}
