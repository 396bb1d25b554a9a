#include <algorithm>
#include <map>

#include "tests/study/study_support.hpp"

using namespace clustersim::testing;

namespace {

struct Audited {
  int exit_code = 0;
  std::map<std::string, nlohmann::json> rules;
};

Audited audited(const Words& sets, const char* scenario = fed_job) {
  const Finished finished = study(joined({"audit", "-", "--format", "json"}, setting(sets)), scenario);
  INFO(finished.err);
  REQUIRE_FALSE(finished.out.empty());
  Audited audit{finished.exit_code};
  const auto json = finished.json();
  for (const auto& rule : json["rules"]) audit.rules[rule["id"]] = rule;
  return audit;
}

/// Makes `fed_job` keep every rule that can be read from it.
Words by_the_book() {
  return {
      "cluster.node.frontend_bandwidth=400 Gb/s",
      R"(storage={"shared": {"read_bandwidth": "200 GB/s", "gpudirect": true},
                      "bucket": {"kind": "object", "read_bandwidth": "5 GB/s", "write_bandwidth": "5 GB/s"}})",
      R"(job.checkpoint={"to": "shared", "every": "1 h", "drain_to": "bucket", "keep": 3})",
      R"(power={"host": "4.4 kW", "rack": {"nodes": 2, "power": "25 kW"}, "facility": {"power": "1 MW", "cooling": "1 MW"}})",
      "audit.declared.audit_stream=true"};
}

}  // namespace

TEST_CASE("a sound design passes, and what is undeclared is unknown", "[study][audit]") {
  const Audited audit = audited(by_the_book());
  CHECK(audit.exit_code == 0);
  CHECK(audit.rules.at("audit_stream")["status"] == "pass");
  CHECK(audit.rules.at("no_public_ips")["status"] == "unknown");
  CHECK(audit.rules.at("no_public_ips")["found"].is_null());
  CHECK(number_at(audit.rules.at("storage_write"), "/found") == Approx(16e9 / 32).epsilon(1e-3));
  CHECK(number_at(audit.rules.at("node_bandwidth"), "/found") == Approx(3.2e12 / 8));
  CHECK(number_at(audit.rules.at("power"), "/threshold") == Approx(2 * (8 * 700 + 4400)));
}

TEST_CASE("each fault breaks its rule, and the remedy mends it", "[study][audit]") {
  const auto [id, set] = GENERATE(table<std::string, std::string>({
      {"bisection", "cluster.fabric.oversubscription=2"},
      {"node_bandwidth", "cluster.node.nics.count=1"},
      {"storage_read", "storage.shared.read_bandwidth=12 GB/s"},
      {"storage_write", "storage.shared.write_bandwidth=12 GB/s"},
      {"gpudirect", "storage.shared.gpudirect=false"},
      {"gpudirect", "cluster.node.frontend_bandwidth=200 Gb/s"},
      {"pcie_gen5", "cluster.node.host.pcie_bandwidth=32 GB/s"},
      {"power", "power.rack.power=19 kW"},
      {"power", "cluster.node.gpu.power_cap=500 W"},
      {"cooling", "power.facility.cooling=39 kW"},
      {"data_in_region", R"(storage.shared.wan={"bandwidth": "100 Gb/s", "latency": "20 ms"})"},
      {"data_on_flash", "job.data.from=bucket"},
      {"checkpoints_on_flash", R"(job.checkpoint={"to": "bucket", "drain_to": null})"},
      {"object_backed", "job.checkpoint.drain_to=null"},
      {"checkpoints_pruned", "job.checkpoint.keep=all"},
      {"no_public_ips", "audit.declared.no_public_ips=false"},
  }));
  CAPTURE(id, set);
  const Words broken = joined(by_the_book(), {set});
  const Audited audit = audited(broken);
  CHECK(audit.exit_code == 1);
  const auto& rule = audit.rules.at(id);
  CHECK(rule["status"] == "fail");
  if (!rule["remedy"].is_null())
    CHECK(audited(joined(broken, rule["remedy"]["set"])).rules.at(id)["status"] == "pass");
}

TEST_CASE("checkpoints that stay on the nodes are not durable", "[study][audit]") {
  const Words local{"storage.nvme.kind=local-nvme", R"(job.checkpoint={"to": "nvme", "every": "1 h"})"};
  CHECK(audited(local).rules.at("checkpoints_durable")["status"] == "fail");
  CHECK(
      audited(joined(local, {"job.checkpoint.drain_to=shared"})).rules.at("checkpoints_durable")["status"] ==
      "pass");
}

TEST_CASE("a broken rule is priced for this job, and may cost nothing", "[study][audit]") {
  const auto remedy = [](const char* bandwidth) {
    return audited({std::string("storage.shared.read_bandwidth=") + bandwidth})
        .rules.at("storage_read")["remedy"];
  };
  CHECK(number_at(remedy("1.6 GB/s"), "/saves_dollars") == Approx(640).epsilon(0.01));
  CHECK(number_at(remedy("6.4 GB/s"), "/saves_dollars") == Approx(0).margin(0.1));
}

TEST_CASE("a tensor group that leaves NVLink is found and priced", "[study][audit]") {
  const Audited audit = audited({"job.parallelism.tensor=4", "audit.thresholds.mfu=0.9"}, tiny_transformer);
  const auto& rule = audit.rules.at("tensor_in_nvlink");
  CHECK(rule["status"] == "fail");
  CHECK(number_at(rule, "/remedy/saves_s") > 0);
  CHECK(audit.rules.at("mfu")["status"] == "fail");
  CHECK(audit.rules.at("nodes_fit_layout")["status"] == "pass");
  const Audited unfilled = audited({"job.parallelism.pipeline=4", "job.micro_batch=8"}, tiny_transformer);
  CHECK(unfilled.rules.at("nodes_fit_layout")["status"] == "fail");
}

TEST_CASE("a rule can be waived or given another threshold", "[study][audit]") {
  const Words tapered = joined(by_the_book(), {"cluster.fabric.oversubscription=2"});
  const Audited waived = audited(joined(tapered, {"audit.waive.bisection=Rings stay under one leaf"}));
  CHECK(waived.exit_code == 0);
  CHECK(waived.rules.at("bisection")["status"] == "waived");
  CHECK(waived.rules.at("bisection")["found"] == 2);
  CHECK(audited(joined(tapered, {"audit.thresholds.bisection=2"})).exit_code == 0);
  CHECK(study({"audit", "-", "--set", "audit.waive.bisecton=typo"}, fed_job).exit_code == 2);
  CHECK(audited({"cluster.node.gpu.memory=4 GiB"}, tiny_transformer).exit_code == 3);
}

TEST_CASE("the MFU rule does not count FP8 as a loss", "[study][audit]") {
  const auto run = run_json(tiny_transformer, {"job.precision=fp8"})["run"];
  const auto status_at = [](double threshold) {
    return audited({"job.precision=fp8", "audit.thresholds.mfu=" + std::to_string(threshold)},
                   tiny_transformer)
        .rules.at("mfu")["status"];
  };
  const double mfu = run["mfu_bf16"];
  REQUIRE(run["mfu"] < 0.6 * mfu);
  CHECK(status_at(0.99 * mfu) == "pass");
  CHECK(status_at(1.01 * mfu) == "fail");
}
