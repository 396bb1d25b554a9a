#include <algorithm>
#include <numeric>
#include <random>
#include <set>

#include <catch2/catch.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "models/network/collective.hpp"
#include "models/workload/parallelism/memory.hpp"
#include "models/workload/schedules/schedule.hpp"
#include "tests/step/step_support.hpp"
#include "tests/support/cli.hpp"

namespace clustersim::testing {
namespace {

std::vector<std::string> with_experts(const std::vector<std::string>& more) {
  std::vector<std::string> sets{"job.model.experts=64", "job.model.top_k=8", "job.model.expert_ffn=512",
                                "job.model.layers=8", "job.parallelism.expert=16"};
  sets.insert(sets.end(), more.begin(), more.end());
  return sets;
}

StepTiming expert_step(const std::vector<std::string>& more) {
  return step_of(small_gpt(with_experts(more)));
}

}  // namespace

TEST_CASE("PyTorch's selective recompute keeps nothing of the routed experts, and runs them again",
          "[experts]") {
  const auto job = [](int width) {
    return small_gpt(with_experts({"job.stack=pytorch-eager", "job.recompute=selective",
                                   fmt::format("job.model.expert_ffn={}", width)}));
  };
  const Scenario narrow = job(512);
  const Scenario wide = job(4096);
  CHECK(kept_activations(layout_of(wide), {.sparse = true}, Recompute::selective) ==
        kept_activations(layout_of(narrow), {.sparse = true}, Recompute::selective));
  CHECK(step_of(wide).breakdown[Cause::recompute] > step_of(narrow).breakdown[Cause::recompute] * 1.5);
}

TEST_CASE("a token visits as many holders of experts as a draw of its experts does", "[step]") {
  const auto [groups, top_groups, holders] =
      GENERATE(table<int, int, int>({{1, 1, 8}, {1, 1, 2}, {8, 4, 8}, {8, 4, 64}, {8, 4, 2}}));
  std::mt19937 random(groups + holders);
  constexpr int draws = 4000;
  double visited = 0;
  std::vector<int> order(groups);
  std::iota(order.begin(), order.end(), 0);
  for (int draw = 0; draw < draws; ++draw) {
    std::ranges::shuffle(order, random);
    std::set<int> experts;
    while (experts.size() < 8)
      experts.insert(order[random() % top_groups] * (256 / groups) +
                     static_cast<int>(random() % (256 / groups)));
    std::set<int> reached;
    for (const int expert : experts) reached.insert(expert * holders / 256);
    visited += static_cast<double>(reached.size()) / draws;
  }
  const Fanout fanout{256, 8, groups, top_groups};
  CHECK(fanout.holders_visited(holders) == Approx(visited).epsilon(0.02));
}

TEST_CASE("one copy a node crosses two nodes four times as fast as eight copies", "[step]") {
  const auto exposed = [](const char* dispatcher) {
    return expert_step({"cluster.node.nics.bandwidth=25 Gb/s", "job.stack.overlap_gradients=false",
                        "job.stack.overlap_weights=false",
                        fmt::format("job.stack.dispatcher={}", dispatcher)})
        .breakdown[Cause::expert_comm];
  };
  CHECK(exposed("all-to-all") / exposed("deepep") == Approx(4).epsilon(0.05));
  CHECK(exposed("hybridep") / exposed("deepep") == Approx(1).epsilon(0.01));
  CHECK(exposed("all-gather") / exposed("deepep") ==
        Approx(15.0 / 8).epsilon(0.1));  // A ring of 16, over 8 NICs.
}

TEST_CASE("overlap hides a dispatch only behind another micro-batch", "[step]") {
  const auto exposed = [](int batch, bool overlap) {
    return expert_step({"job.stack.dispatcher=deepep", fmt::format("job.global_batch={}", batch),
                        fmt::format("job.stack.overlap_experts={}", overlap)})
        .breakdown[Cause::expert_comm];
  };
  CHECK(exposed(16, true) == exposed(16, false));
  CHECK(exposed(512, true) < exposed(512, false) * 0.6);
}

TEST_CASE("each graph scope lifts more of the host's floor", "[step]") {
  const auto waited = [](const std::string& stack) {
    return expert_step({"job.sequence_length=128", "job.stack=" + stack}).host_wait.si;
  };
  const double layers = waited(R"({"cuda_graphs": true, "graph_scope": "layers"})");
  CHECK(waited("{}") > 2 * layers);
  CHECK(layers > 0);
  CHECK(waited(R"({"cuda_graphs": true})") == 0);
}

TEST_CASE("DualPipe runs every pass once, after those it needs, and holds one more than its stages",
          "[step]") {
  // DeepSeek-V3, arXiv:2412.19437, table 2.
  const int stages = GENERATE(2, 4, 16);
  const int micro_batches = 2 * stages + GENERATE(0, 2, 20);
  for (int stage = 0; stage < stages; ++stage) {
    std::array<std::array<int, 2>, 2> counts{};  // Started and finished, by chunk.
    int most = 0;
    for (const Pass& pass :
         schedule_of({.pipeline = stages, .schedule = Schedule::dualpipe}, stage, micro_batches)) {
      if (pass.kind == PassKind::forward) ++counts[0][pass.chunk];
      if (pass.finishes()) ++counts[1][pass.chunk];
      REQUIRE(pass.micro_batch < counts[0][pass.chunk]);
      most = std::max(most, counts[0][0] + counts[0][1] - counts[1][0] - counts[1][1]);
    }
    CHECK(counts[0] == std::array{micro_batches / 2, micro_batches / 2});
    CHECK(counts[1] == counts[0]);
    CHECK(most == stages + 1);
  }
}

TEST_CASE("folded and exact steps agree on random dispatchers and schedules", "[step]") {
  std::mt19937 random(GENERATE(range(0U, 24U)));
  const auto pick = [&]<class T>(std::initializer_list<T> choices) {
    return *(choices.begin() + random() % choices.size());
  };
  const int pipeline = pick({1, 2, 4});
  const std::string schedule = pipeline > 1 ? pick({"1f1b", "dualpipe", "zero-bubble"}) : "1f1b";
  const std::vector<std::string> sets = with_experts(
      {"job.parallelism.expert=4", fmt::format("job.parallelism.pipeline={}", pipeline),
       "job.parallelism.schedule=" + schedule,
       fmt::format("job.parallelism.virtual_stages={}",
                   schedule == "1f1b" && pipeline > 1 ? pick({1, 2}) : 1),
       fmt::format("job.parallelism.zero={}", schedule == "dualpipe" ? pick({0, 1}) : pick({1, 2, 3})),
       fmt::format("job.global_batch={}", 16 * pick({2, 3, 12})),
       fmt::format("job.model.mtp_layers={}", pick({0, 1})),
       fmt::format("job.offload.activation_layers={}", pick({0, 0, 1})),
       fmt::format("job.stack.overlap_experts={}", pick({true, true, false})),
       fmt::format("job.stack.dispatcher={}", pick({"all-to-all", "all-gather", "deepep", "hybridep"}))});
  INFO(fmt::format("{}", fmt::join(sets, " ")));
  const Scenario scenario = small_gpt(sets);
  const StepTiming exact = step_of(scenario, {false, false, false});
  CHECK(step_of(scenario).time.si == Approx(exact.time.si).epsilon(0.01));
  CHECK(exact.breakdown.total().si == Approx(exact.time.si).epsilon(1e-9));
}

TEST_CASE("DeepSeek-V3 as published fits, and steps in about 19.9 s with its dispatch mostly hidden",
          "[step]") {
  const nlohmann::json step =
      cli({"run", "scenarios/experts/deepseek-v3.json", "--format", "json"}).json()["step"];
  CHECK(step["fits_in_memory"] == true);
  CHECK(step["time_s"].get<double>() == Approx(19.9).epsilon(0.15));
  CHECK(step["breakdown_s"]["expert_comm"].get<double>() < 0.1 * step["time_s"].get<double>());
}

}  // namespace clustersim::testing
