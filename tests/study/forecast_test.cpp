#include <cmath>
#include <random>

#include <fmt/format.h>

#include "tests/study/study_support.hpp"

using namespace clustersim::testing;
using Catch::Contains;

namespace {

constexpr double z_of_p90 = 1.2815515655;

double width_of(const nlohmann::json& result) {
  return number_at(result, "/forecast/wall_time_s/p90") / number_at(result, "/forecast/wall_time_s/p10");
}

}  // namespace

TEST_CASE("with nothing random, the forecast is the log-normal of its allowance", "[forecast]") {
  const Words sets{R"(calibration.teams.described={"median": 1.25, "spread": 0.2})", "job.deadline=5 h"};
  const auto result = run_json(tiny_transformer, sets);
  const double wall = number_at(result, "/run/wall_time_s");
  const double step = std::log1p(number_at(result, "/step/error_band"));
  const double spread = std::hypot(0.2, step);
  const auto& forecast = result["forecast"];
  CHECK(forecast["basis"] == "described");
  CHECK(forecast["wall_time_s"]["p50"] == Approx(wall * 1.25));
  CHECK(forecast["wall_time_s"]["p90"] == Approx(wall * 1.25 * std::exp(z_of_p90 * spread)));
  CHECK(forecast["cost"]["p10"] == Approx(8 * wall / 3600 * 1.25 * std::exp(-z_of_p90 * spread)));
  CHECK(forecast["sources"][1]["share"] == Approx(std::pow(step / spread, 2)));
  CHECK(forecast["finish"]["p50"].is_null());

  const double p90 = forecast["wall_time_s"]["p90"];
  const auto tight = run_json(tiny_transformer, joined(sets, {fmt::format("job.deadline={} s", p90)}));
  CHECK(tight["forecast"]["deadline_probability"] == Approx(0.9));
  CHECK(tight["run"]["deadline_probability"] == 1);
  CHECK(tight["run"]["wall_time_s"] == wall);
  CHECK(tight["forecast"]["window"]["at_confidence"]["length_s"] == Approx(p90));
}

TEST_CASE("no forecast is sooner than the storage allows", "[forecast]") {
  // 30,518 steps read 16 MB each.
  const auto result =
      run_json(tiny_transformer, {R"(storage.files={"kind": "parallel-fs", "read_bandwidth": "10 MB/s"})",
                                  R"(job.data={"from": "files", "sample_size": "1 MB"})"});
  CHECK(result["forecast"]["wall_time_s"]["p10"] == Approx(30518 * 1.6).epsilon(0.01));
  CHECK(result["forecast"]["wall_time_s"]["p90"] == Approx(30518 * 1.6).epsilon(0.01));
}

TEST_CASE("a slower run meets the maintenance that the simulated one just misses", "[forecast]") {
  const Words saving{R"(storage.files={"kind": "parallel-fs", "read_bandwidth": "1 TB/s"})",
                     R"(job.checkpoint={"to": "files", "every": "1 d"})"};
  const auto plain = run_json(tiny_transformer, saving)["forecast"]["wall_time_s"];
  const double p50 = plain["p50"];
  const auto result = run_json(
      tiny_transformer,
      joined(saving, {fmt::format(R"(operations.maintenance={{"every": "{} s", "takes": "1e5 s"}})", p50),
                      "job.deadline=1 d"}));
  CHECK(result["run"]["stops"] == 0);
  CHECK(result["forecast"]["deadline_probability"] == Approx(0.5).epsilon(0.001));
  CHECK(result["forecast"]["wall_time_s"]["p90"] == Approx(plain["p90"].get<double>() + 1e5));
}

TEST_CASE("one draw forecasts the luck that many replicas show", "[forecast]") {
  const Words sets{
      R"(job.checkpoint={"to": "shared", "every": "10 min"})", "job.data=null",
      GENERATE(as<std::string>(), "reliability.node_mtbf=10 h", "reliability.node_mtbf=100 min")};
  const auto one = run_json(fed_job, sets);
  const auto many = run_json(fed_job, sets, {"--replicas", "400"});
  CHECK(many["forecast"]["wall_time_s"]["p90"] == many["run"]["percentiles"]["wall_time_s"]["p90"]);
  CHECK(number_at(one, "/forecast/wall_time_s/p50") ==
        Approx(number_at(many, "/forecast/wall_time_s/p50")).epsilon(0.06));
  CHECK(std::log(width_of(one)) == Approx(std::log(width_of(many))).epsilon(0.5));
  CHECK(one["forecast"]["sources"][0]["share"] == 1);
}

TEST_CASE("the forecast never narrows as knowledge is taken away", "[forecast]") {
  std::mt19937 random(5);  // NOLINT(cert-msc*): the cases must repeat.
  const auto pick = [&](const Words& choices) { return choices[random() % choices.size()]; };
  const Scratch scratch;
  for (int jobs = 0; jobs < 5; ++jobs) {
    const Words sets{"cluster.nodes=" + pick({"1", "2", "4"}), "job.precision=" + pick({"bf16", "fp8"}),
                     "job.model=" + pick({"{}", R"({"experts": 4, "top_k": 2})"}),
                     "operations=" + pick({"null", R"({"crash_every": "3 h", "response_time": "10 min"})"})};
    CAPTURE(sets);
    const std::string file =
        scratch.write("job.json", study(joined({"resolve", "-"}, setting(sets)), tiny_transformer).out);
    const auto with = [&](const Words& more) { return study_json(joined({"run", file}, setting(more))); };
    const auto described = with({});
    const std::string rows = scratch.write(
        "rows.csv",
        fmt::format("step_time_s\n{}\n", number_at(described, "/step/time_s") * (jobs % 2 == 0 ? 1.3 : 1)));
    REQUIRE(study({"calibrate", rows, "--scenario", file, "--save", scratch.path("own.json")}).exit_code ==
            0);
    const auto measured = with({"calibration=" + scratch.path("own.json")});
    const auto one_guess = with({pick({"assumed.job.stack=guess", "assumed.job.parallelism=guess"})});
    const auto two_guesses = with({"assumed.job.stack=guess", "assumed.job.parallelism=guess"});
    CHECK(measured["forecast"]["basis"] == "measured");
    CHECK(with({"calibration=" + scratch.path("own.json"), "job.model.layers=2",
                "assumed.job.stack=guess"})["forecast"]["basis"] == "assumed");
    CHECK(one_guess["forecast"]["basis"] == "assumed");
    // Slower steps meet more crashes, so there only the allowance is compared.
    if (sets.back() == "operations=null") CHECK(width_of(measured) < width_of(described));
    CHECK(measured["forecast"]["team_gap"]["spread"] <= described["forecast"]["team_gap"]["spread"]);
    CHECK(width_of(described) < width_of(one_guess));
    CHECK(width_of(one_guess) < width_of(two_guesses));
    CHECK(two_guesses["step"] == described["step"]);
    CHECK(two_guesses["run"] == described["run"]);
  }
}

TEST_CASE("init's guesses stay guesses until the user gives the layout and the stack", "[forecast]") {
  const Words init{"init", "--model", "llama3.2-1b",      "--gpu", "h100", "--gpus", "8", "--tokens",
                   "1B",   "--set",   "job.micro_batch=1"};
  const Words given{"job.parallelism.tensor=1", "job.parallelism.pipeline=1", "job.stack=pytorch-compile"};
  const std::string guessed = study(init).out;
  const auto basis = [](const std::string& text, const Words& sets) {
    return run_json(text, sets)["forecast"]["basis"];
  };
  CHECK(basis(guessed, {}) == "assumed");
  CHECK(basis(guessed, {given[0], given[2]}) == "assumed");
  CHECK(basis(guessed, joined(given, {"job.parallelism.virtual_stages=1", "job.micro_batch=1"})) ==
        "described");
  CHECK(basis(study(joined(init, setting(given))).out, {}) == "described");
  CHECK(nlohmann::json::parse(guessed)["operations"] == "typical");
  CHECK_FALSE(
      nlohmann::json::parse(study(joined(init, {"--set", "operations=null"})).out).contains("operations"));
  CHECK(nlohmann::json::parse(
            study(joined(init, {"--set", "operations.response_time=1 h"})).out)["operations"]["preset"] ==
        "typical");
  CHECK(number_at(run_json(guessed), "/run/checkpoint/pause_s") > 6);
}

TEST_CASE("the finish is a day of the calendar, which check can bound", "[forecast]") {
  // Ten hours after 29 days and 15 hours, in a leap year.
  const Words sets{"start=2028-01-30", "prices.lead_time=711 h"};
  CHECK(run_json(fed_job, sets)["forecast"]["finish"]["p90"] == "2028-02-29");
  CHECK_THAT(study(joined({"run", "-"}, setting(sets)), fed_job).out, Contains("it ends on 2028-02-29"));
  const auto check = [&](const std::string& bound) {
    return study(joined({"check", "-"}, setting(joined(sets, {"expect.forecast.finish.p90.max=" + bound}))),
                 fed_job)
        .exit_code;
  };
  CHECK(check("2028-02-29") == 0);
  CHECK(check("2028-02-28") == 1);
  CHECK(check("40") == 2);
  for (const char* day :
       {"2027-02-29", "2027-1-15", "15/01/2027", "2027-13-01", "20270115", "2027-01-15T09:00"})
    CHECK_THAT(study({"run", "-", "--set", fmt::format("start={}", day)}, fed_job).err,
               Contains("like \"2027-01-15\""));
}

TEST_CASE("check warns of a bound that holds by less than the error band", "[forecast]") {
  const auto result = run_json(tiny_transformer);
  const auto warning = [&](const std::string& path, const std::string& pointer, double margin) {
    return study_json(
        {"check", "-", "--set", fmt::format("expect.{}.max={}", path, number_at(result, pointer) * margin)},
        tiny_transformer)["scenarios"][0]["checks"][0]["warning"];
  };
  CHECK_THAT(warning("run.wall_time_s", "/run/wall_time_s", 1.05).get<std::string>(), Contains("error band"));
  CHECK(warning("run.wall_time_s", "/run/wall_time_s", 1.5).is_null());
  CHECK(warning("forecast.cost.p90", "/forecast/cost/p90", 1.05).is_null());
}

TEST_CASE("errors that two designs share cancel in the chance of winning", "[forecast]") {
  const Scratch scratch;
  const std::string base = scratch.write("base.json", tiny_transformer);
  const auto chance_against = [&](const std::string& patch) {
    const std::string other =
        scratch.write("other.json", fmt::format(R"({{"extends": "base.json", {}}})", patch));
    return number_at(study_json({"compare", base, other}), "/designs/0/win_probability");
  };
  CHECK(chance_against(R"("prices": {"gpu_hour": 2.01})") == 1);
  CHECK(chance_against(
            R"("prices": {"gpu_hour": 2.01}, "assumed": {"job.stack": "a", "job.parallelism": "b"})") == 1);
  CHECK(chance_against(R"("description": "the same")") == 0.5);
  CHECK(chance_against(R"("cluster": {"node": {"nics": {"bandwidth": "100 Gb/s"}}})") > 0.99);

  // On another GPU, priced to cost a tenth more, the errors are independent.
  const auto own = run_json(tiny_transformer);
  const auto other = run_json(tiny_transformer, {"cluster.node.gpu=h200-sxm"});
  const double price = 2 * 1.1 * number_at(own, "/cost/total") / number_at(other, "/cost/total");
  const double spread = std::sqrt(2) * std::log1p(number_at(own, "/step/error_band"));
  CHECK(chance_against(fmt::format(
            R"("cluster": {{"node": {{"gpu": "h200-sxm"}}}}, "prices": {{"gpu_hour": {}}})", price)) ==
        Approx(std::erfc(-std::log(1.1) / spread / std::sqrt(2)) / 2).margin(0.02));
}

TEST_CASE("calibrate finds the gap that finished runs were given", "[forecast]") {
  const Scratch scratch;
  std::string table = "source,gpu_hours,hours_kind,buyer\n";
  const auto result = run_json(
      study({"init", "--model", "llama3.2-1b", "--gpu", "h100", "--gpus", "1", "--set", "operations=null",
             "--set", "job.target.steps=10", "--batch", "4", "--sequence-length", "128"})
          .out);
  for (const double gap : {1.2, 1.5, 1.5, 1.5, 1.875}) {
    table += fmt::format(
        R"(team {},{},busy,"[""--model"",""llama3.2-1b"",""--gpu"",""h100"",""--gpus"",""1"",""--set"",""job.target.steps=10"",""--batch"",""4"",""--sequence-length"",""128""]"
)",
        table.size(), number_at(result, "/run/wall_time_s") / 3600 * gap);
  }
  const auto fit = study_json({"calibrate", scratch.write("finished.csv", table)});
  CHECK(number_at(fit, "/calibration/teams/two_guesses/median") == Approx(1.5).epsilon(0.01));
  CHECK(number_at(fit, "/fit/campaigns/two_guesses/error_held_out") ==
        Approx((0.25 + 0.2) / 5).margin(0.015));
  CHECK_THAT(study({"calibrate", scratch.write("bad.csv", "source,gpu_hours,buyer\na,5,[1]\n")}).err,
             Contains("bad.csv:2") && Contains("buyer"));
}
