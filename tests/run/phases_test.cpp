#include <fmt/format.h>

#include "sim/metrics/recording.hpp"
#include "sim/scenario/spec_json.hpp"
#include "tests/run/run_support.hpp"

using namespace clustersim;
using namespace clustersim::testing;

namespace {

const Sets two_phases{"job.target=null", R"(job.phases=[{"name": "short", "target": {"steps": 1000}},
    {"name": "long", "target": {"steps": 300}, "model": {"step_time": "4 s"}, "checkpoint": {"every": "50 steps"}}])"};
const Sets second_phase{"job.target.steps=300", "job.model.step_time=4 s", "job.checkpoint.every=50 steps"};

}  // namespace

TEST_CASE("phases equal their runs one by one", "[run][phases]") {
  const Sets common{"prices.gpu_hour=2", "prices.per_kwh=0.1", "storage.shared.prices.per_tb_month=100",
                    "job.checkpoint.overhead=3 s"};
  const Options options{.replicas = 5};
  const Result whole = round_result(common + two_phases, options);
  const Result first = round_result(common, options);
  const Result second = round_result(common + second_phase, options);
  REQUIRE(whole.phases.size() == 2);
  CHECK(whole.phases[1].name == "long");
  CHECK(whole.phases[1].run.wall_time == second.run.wall_time);
  CHECK(whole.phases[1].cost.total->si == exactly(second.cost.total->si));
  for (std::size_t cause = 0; cause < run_causes; ++cause) {
    CHECK(whole.run.breakdown.amounts[cause].si ==
          exactly((first.run.breakdown.amounts[cause] + second.run.breakdown.amounts[cause]).si));
  }
  CHECK(whole.run.steps == 1300);
  CHECK(whole.run.goodput == exactly(2200 / whole.run.wall_time.si));
  CHECK(whole.cost.total->si == exactly((*first.cost.total + *second.cost.total).si));
  CHECK(whole.energy.total().si == exactly((first.energy.total() + second.energy.total()).si));
}

TEST_CASE("each phase has luck of its own, and on average that of its run alone", "[run][phases]") {
  const Sets failing{"reliability.node_mtbf=1 h"};
  const Sets twins{
      R"(job.phases=[{"name": "a", "target": {"steps": 1000}}, {"name": "b", "target": {"steps": 1000}}])"};
  const Result whole = round_result(failing + twins, {.replicas = 400});
  const RunResult alone = round_run(failing, {.replicas = 400});
  CHECK(whole.phases[0].run.wall_time == alone.wall_time);
  CHECK(whole.phases[1].run.wall_time != alone.wall_time);
  CHECK(whole.phases[1].run.wall_time.si == Approx(alone.wall_time.si).epsilon(0.03));
}

TEST_CASE("maintenance keeps its calendar from one phase to the next", "[run][phases]") {
  const Result result =
      round_result(two_phases + Sets{R"(operations.maintenance={"every": "1500 s", "takes": "50 s"})"});
  CHECK(result.phases[0].run.stops == 0);
  CHECK(result.phases[1].run.stops == 1);
}

TEST_CASE("a phase can drop a section, and a field that all phases override warns", "[run][phases]") {
  const Result result =
      round_result(two_phases + Sets{"job.phases.0.checkpoint=null", "job.phases.0.model.step_time=2 s"});
  CHECK(result.phases[0].run.wall_time.si == exactly(2000));
  CHECK_THAT(result.warnings.at(0), Catch::Contains("job.model.step_time does nothing"));
}

TEST_CASE("phases share one term, one lead time and one deadline", "[run][phases]") {
  const Sets priced =
      two_phases + Sets{"prices.gpu_hour=2", "prices.extension_gpu_hour=3", "prices.lead_time=100 s"};
  const double seconds = 1100 + 1260;
  const Result inside = round_result(priced + Sets{"prices.minimum_term=1 h", "job.deadline=2461 s"});
  CHECK(inside.cost.total->si == exactly(64));
  CHECK((*inside.phases[0].cost.total + *inside.phases[1].cost.total).si == exactly(64));
  CHECK(inside.forecast.deadline_probability == 1);
  const Result over = round_result(priced + Sets{"prices.minimum_term=30 min", "job.deadline=2459 s"});
  CHECK(over.cost.total->si == exactly(32 + 32 * 3 * (seconds - 1800) / 3600));
  CHECK(over.forecast.cost->p50 == exactly(over.cost.total->si));
  CHECK(over.forecast.deadline_probability == 0);
}

TEST_CASE("a scripted fault strikes the one phase that it falls in", "[run][phases]") {
  Recording recording;
  const Result result = simulate(
      parse_scenario(round_job, two_phases + events(R"({"at": "50 s"}, {"at": "1500 s"}, {"at": "1700 s"})")),
      {}, &recording);
  CHECK(result.phases[0].run.failures == 1);
  CHECK(result.phases[1].run.failures == 2);
  CHECK(recording.run.faults.at(2).at.si == exactly(1700));
  CHECK(recording.run.slices.back().steps_kept == exactly(1300));
}

TEST_CASE("a resolved scenario keeps what each phase gives and removes", "[run][phases]") {
  const Scenario scenario = parse_scenario(
      round_job,
      two_phases +
          Sets{"job.phases.1.checkpoint=null",
               R"(job.phases.2={"name": "last", "target": {"duration": "1 min"}, "global_batch": 64})",
               "job.deadline=1 d", "job.confidence=0.5"});
  const Scenario again = parse_scenario(scenario_text(scenario));
  CHECK(scenario_text(again) == scenario_text(scenario));
  CHECK(simulate(again).run.wall_time == simulate(scenario).run.wall_time);
  const Scenario unsaved = parse_scenario(round_job, {R"(job.phases=[{"name": "a", "target": {"steps": 1}},
      {"name": "b", "target": {"steps": 1}, "checkpoint": null}])"});
  CHECK_FALSE(parse_scenario(scenario_text(unsaved)).job->phases[1].job.checkpoint);
}

TEST_CASE("a phase's mistake is named by its place", "[run][phases]") {
  const auto [set, message] =
      GENERATE(std::pair("job.phases.1.name=short", "job.phases.1.name: is already the name of another"),
               std::pair("job.phases.1.target=null", "job.phases.1.target: is missing"),
               std::pair("job.phases.1.deadline=1 d", "belongs to the whole job"),
               std::pair("job.phases.1.checkpoint.to=nowhere", "job.phases.1.checkpoint.to"),
               std::pair("job.phases.0.micro_bach=2", "job.phases.0.micro_bach: unknown"),
               std::pair("job.phases=[3]", "job.phases.0.name"),
               std::pair("job.phases=[]", "expected a list of 1 to"));
  CHECK_THROWS_WITH(round_result(two_phases + Sets{set}), Catch::Contains(message));
}
