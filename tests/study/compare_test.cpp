#include "tests/study/study_support.hpp"

using namespace clustersim::testing;
using Catch::Contains;

namespace {

/// Designs that each patch one base.
class Designs {
 public:
  explicit Designs(const char* base) { folder_.write("base.json", base); }

  Designs& add(const std::string& name, const std::string& patch = "{}") {
    nlohmann::json json = nlohmann::json::parse(patch);
    json["extends"] = "base.json";
    words_.push_back(folder_.write(name + ".json", json.dump()));
    return *this;
  }
  [[nodiscard]] nlohmann::json compare(const Words& flags = {}, int exit_code = 0) const {
    return study_json(joined(words_, flags), "", exit_code);
  }

 private:
  Scratch folder_;
  Words words_{"compare"};
};

}  // namespace

TEST_CASE("equal targets are ranked by the invoice, and results keep their order", "[study][compare]") {
  Designs designs(fed_job);
  designs.add("starved", R"({"storage": {"shared": {"read_bandwidth": "1.6 GB/s"}}})")
      .add("dear", R"({"prices": {"gpu_hour": 3}, "job": {"model": {"step_time": "0.9 s"}}})")
      .add("plain");
  const auto json = designs.compare();
  CHECK(json["ranked_by"] == "cost.total");
  CHECK(json["ranking"] == Words{"plain", "dear", "starved"});
  CHECK(number_at(json, "/results/0/cost/total") == Approx(1280).epsilon(1e-3));
  CHECK(number_at(json, "/results/1/cost/total") == Approx(864).epsilon(1e-3));
  CHECK(json["results"][0]["bottleneck"]["cause"] == "data_wait");
  CHECK(json["too_close_to_call"].empty());
  CHECK(json["incomparable"].empty());

  CHECK(designs.compare({"--by", "run.wall_time_s"})["ranking"] == Words{"dear", "plain", "starved"});
  CHECK(designs.compare({"--by", "step.samples_per_s"})["ranking"][0] == "dear");
  CHECK_THROWS_WITH(designs.compare({"--by", "run.wall_tim_s"}),
                    Contains("exit 2") && Contains("wall_time_s"));
}

TEST_CASE("unequal targets are ranked by the sample, never by the step", "[study][compare]") {
  // Its steps and its run cost less, and its samples 50% more.
  Designs designs(fed_job);
  designs.add("small", R"({"job": {"global_batch": 160, "model": {"step_time": "0.75 s"}}})").add("plain");
  const auto json = designs.compare();
  CHECK(json["ranked_by"] == "cost.per_million_samples");
  CHECK(json["ranking"][0] == "plain");
  CHECK_THAT(json["incomparable"][0].get<std::string>(), Contains("global batch"));
}

TEST_CASE("a design without a price does not look free", "[study][compare]") {
  Designs designs(fed_job);
  designs.add("unpriced", R"({"prices": null, "cluster": {"spares": 1}})").add("plain");
  const auto json = designs.compare();
  CHECK(json["ranked_by"] == "gpu_seconds");
  CHECK(json["ranking"][0] == "plain");
  CHECK(number_at(json, "/designs/0/value") == Approx(40 * 36000).epsilon(1e-3));
  CHECK_THAT(json["incomparable"][0].get<std::string>(), Contains("priced"));
}

TEST_CASE("a design that does not fit or is late comes last, however cheap", "[study][compare]") {
  Designs designs(tiny_transformer);
  designs
      .add("cramped", R"({"cluster": {"node": {"gpu": {"memory": "4 GiB"}}}, "prices": {"gpu_hour": 0.1}})")
      .add("late", R"({"job": {"deadline": "1 min"}, "prices": {"gpu_hour": 0.1}})")
      .add("plain");
  CHECK(designs.compare()["ranking"] == Words{"plain", "late", "cramped"});
  CHECK_THAT(designs.compare({"--set", "cluster.node.gpu.memory=4 GiB"}, 3)["verdict"].get<std::string>(),
             Contains("No design wins"));
}

TEST_CASE("a lead inside the error band is too close to call, and one in price alone is not",
          "[study][compare]") {
  const Words band{"--set", "calibration.validated.error_band=0.05"};
  Designs hardware(tiny_transformer);
  hardware.add("plain").add("faster", R"({"cluster": {"node": {"nics": {"bandwidth": "420 Gb/s"}}}})");
  CHECK_THAT(hardware.compare(band)["verdict"].get<std::string>(), Contains("too close to call"));
  Designs quotes(tiny_transformer);
  quotes.add("plain").add("cheaper", R"({"prices": {"gpu_hour": 1.98}})");
  Designs spares(tiny_transformer);
  spares.add("plain").add("spare", R"({"cluster": {"spares": 1}, "job": {"target": {"tokens": "1.1B"}}})");
  CHECK(spares.compare({"--set", "calibration.validated.error_band=0.9"})["too_close_to_call"].empty());
  CHECK_THAT(quotes.compare(band)["verdict"].get<std::string>(), Contains("cheaper wins"));
}

TEST_CASE("replicas settle what one draw of failures cannot", "[study][compare]") {
  Designs designs(fed_job);
  designs.add("plain").add("slower", R"({"job": {"model": {"step_time": "1.08 s"}}})");
  const Words failing = setting({"job.data=null", R"(job.checkpoint={"to": "shared", "every": "1 h"})",
                                 R"(reliability={"node_mtbf": "10 h", "repair_time": "5 min"})"});
  CHECK(designs.compare(failing)["too_close_to_call"].size() == 1);
  CHECK(designs.compare(joined(failing, {"--replicas", "200"}))["too_close_to_call"].empty());
}

TEST_CASE("the three designs of one job are ranked by their hardware", "[.][full-size]") {
  const auto json = study_json({"compare", "scenarios/network-starved.json", "scenarios/compute-heavy.json",
                                "scenarios/balanced.json"});
  CHECK(json["ranking"][0] == json["results"][2]["name"]);
  CHECK(json["results"][0]["bottleneck"]["cause"] == "data_parallel_comm");
  CHECK(json["results"][1]["bottleneck"]["cause"] == "data_wait");
  CHECK(json["incomparable"].empty());
}

TEST_CASE("prices are listed first, and unit costs say what they leave out", "[study][compare]") {
  // Ten hours on 32 GPUs: $640 at $2, or $320 used of a term of $1,536 at $1.
  const Scratch folder;
  folder.write("hourly.json", fed_job);
  folder.write("term.json", R"({"extends": "hourly.json", "cluster": {"node": "oci-h200"},
                                "prices": {"gpu_hour": 1, "minimum_term": "48 h"}})");
  const Words compare{"compare", folder.path("hourly.json"), folder.path("term.json")};
  const auto json = study_json(compare);
  CHECK(json["ranking"][0] == "hourly");
  CHECK(number_at(json, "/results/1/cost/per_step") < number_at(json, "/results/0/cost/per_step"));
  CHECK_THAT(json["notes"].dump(), Contains("leave out unused commitment") && Contains("$1,216 for term"));
  CHECK_THAT(study(compare).out,
             Contains("term: prices.gpu_hour 2 -> 1; prices.minimum_term") && Contains("unused commitment"));
}
